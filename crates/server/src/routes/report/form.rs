//! An upload: review files, and the options of `haoping analyze`.

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::header;
use haoping_report::{Collected, Language, Options, first_day, last_day};

use crate::failure::{Failure, Kind};
use crate::limits::{UPLOAD_BYTES, UPLOAD_FILES};
use crate::{Config, body};

const OPTION_BYTES: usize = 1024;
const MOST_OPTIONS: usize = 100;

#[derive(Default)]
pub struct Form {
    /// Each with its name.
    pub files: Vec<(String, Bytes)>,
    pub options: Options,
}

impl Form {
    pub async fn read(request: Request, config: &Config) -> Result<Self, Failure> {
        let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let boundary = multer::parse_boundary(content_type.unwrap_or_default()).map_err(malformed)?;
        let mut parts =
            multer::Multipart::new(body::chunks(request.into_body(), UPLOAD_BYTES, config.timeout), boundary);
        let (mut form, mut options) = (Self::default(), 0);
        form.options.read = config.read.clone();
        while let Some(part) = parts.next_field().await.map_err(malformed)? {
            let (name, file_name) = (part.name().unwrap_or_default().to_owned(), part.file_name().map(str::to_owned));
            let bytes = part.bytes().await.map_err(malformed)?;
            if name == "file" {
                form.files.push((file_name.ok_or_else(no_file)?, bytes));
            } else {
                options += 1;
                let value = str::from_utf8(&bytes).ok().filter(|value| value.len() <= OPTION_BYTES);
                let not_text = || invalid(format!("`{name}` is no short text; send files under the name `file`"));
                form.set(&name, value.ok_or_else(not_text)?.trim())?;
            }
            if form.files.len() > UPLOAD_FILES || options > MOST_OPTIONS {
                let message = format!("an upload may hold at most {UPLOAD_FILES} files and {MOST_OPTIONS} options");
                return Err(Kind::TooLarge.because(message));
            }
        }
        if form.files.is_empty() { Err(no_file()) } else { Ok(form) }
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        let Options { language, scope, collected, read, .. } = &mut self.options;
        match (name.replace('-', "_").as_str(), value.to_lowercase().as_str()) {
            // A box of a form that was left blank.
            (_, "") => {}
            ("lang", "zh") => *language = Language::Chinese,
            ("lang", "en") => *language = Language::English,
            ("collected", "auto") => *collected = Collected::Auto,
            ("collected", "together") => *collected = Collected::Together,
            ("collected", "by-rating") => *collected = Collected::ByRating,
            ("since", _) => scope.since = Some(first_day(value).map_err(super::refusal)?),
            ("until", _) => scope.until = Some(last_day(value).map_err(super::refusal)?),
            ("product", _) => scope.products.push(value.into()),
            ("text_column", _) => read.text_column = Some(value.into()),
            ("stars_column", _) => read.stars_column = Some(value.into()),
            ("date_column", _) => read.date_column = Some(value.into()),
            ("product_column", _) => read.product_column = Some(value.into()),
            ("id_column", _) => read.id_column = Some(value.into()),
            _ => return Err(invalid(format!("{name}={value} is no option; /openapi.json lists them"))),
        }
        Ok(())
    }
}

fn invalid(message: String) -> Failure {
    Kind::Validation.because(message)
}

fn no_file() -> Failure {
    Kind::Empty.because("the form holds no file; send one as curl -F file=@reviews.csv does")
}

fn malformed(error: multer::Error) -> Failure {
    match &error {
        multer::Error::StreamReadFailed(cause) if let Some(failure) = cause.downcast_ref::<Failure>() => {
            failure.clone()
        }
        _ => invalid(format!("{error}; send a multipart form, as curl -F file=@reviews.csv does")),
    }
}
