//! `/v1/report`: files in, and progress and the report out, in one exchange. Nothing is left to fetch or to expire.

mod advice;
mod form;

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use haoping::Model;
use haoping_report::{Error, REPORT_FILE, Step, Summary, WORKBOOK_FILE};
use haoping_table::Source;
use serde::Serialize;
use tokio::sync::mpsc::{self, UnboundedSender};
use utoipa::ToSchema;

use self::form::Form;
use super::{Shared, openapi};
use crate::failure::{Failure, Kind};
use crate::limits::UPLOADS;

/// One line of the answer. The last is `done` or `failed`.
#[derive(Serialize, ToSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    /// `share` is how much of the files has been read, from 0 to 1.
    Scored {
        rows: usize,
        share: f64,
    },
    Writing,
    Done {
        /// `summary.json`
        #[schema(value_type = Object)]
        summary: Box<Summary>,
        /// `report.html`
        report: String,
        /// `reviews.xlsx`, in Base64
        workbook: String,
    },
    Failed(Failure),
}

/// A line of JSON, or a failure that may still become the status.
type Line = Result<Vec<u8>, Failure>;

/// The report, workbook and summary of `haoping analyze`, after lines of progress.
#[utoipa::path(
    post, path = "/v1/report",
    request_body(content = openapi::ReportForm, content_type = "multipart/form-data"),
    responses(
        (status = 200, description = "An event on each line", body = Event, content_type = "application/x-ndjson"),
        (status = "4XX", description = "The request was refused", body = Failure),
    ),
)]
pub async fn report(State(app): Shared, request: Request) -> Result<Response, Failure> {
    let busy = |_| Kind::Overloaded.because(format!("{UPLOADS} uploads are being analysed; try again later"));
    // Held by the work and by the answer, since each takes memory until it ends.
    let place = Arc::new(app.uploads.clone().try_acquire_owned().map_err(busy)?);
    let form = Form::read(request, &app.config).await?;

    let (sender, mut lines) = mpsc::unbounded_channel();
    let place_of_work = place.clone();
    tokio::task::spawn_blocking(move || {
        let _place = place_of_work;
        let last = write_report(app.scorer.model(), &app.config.scratch, form, &sender);
        // The client may have left.
        let _ = sender.send(last.map(|done| done.line()));
    });
    let first = lines.recv().await.ok_or_else(Failure::crashed)??;
    let rest = stream::poll_fn(move |context| {
        let _place = &place;
        lines.poll_recv(context)
    });
    let rest = rest.map(|line| line.unwrap_or_else(|failure| Event::Failed(failure).line()));
    let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

fn write_report(
    model: &Model,
    scratch: &Path,
    Form { files, mut options }: Form,
    lines: &UnboundedSender<Line>,
) -> Result<Event, Failure> {
    let no_disk = |cause| Kind::Backend.because(format!("cannot use the server's temporary folder: {cause}"));
    let folder = private_folder(scratch).map_err(no_disk)?;
    options.output = folder.path().into();
    let sources: Vec<_> = files.into_iter().map(|(name, bytes)| Source::bytes(name, bytes)).collect();
    let progress = |step| {
        if lines.send(Ok(Event::from(step).line())).is_err() {
            // The client has left. Unwinding ends the analysis and removes the folder, and prints nothing.
            std::panic::resume_unwind(Box::new(()));
        }
    };
    let summary = haoping_report::analyze(&sources, model, &options, progress).map_err(refusal)?;
    Ok(Event::Done {
        summary: summary.into(),
        report: fs::read_to_string(folder.path().join(REPORT_FILE)).map_err(no_disk)?,
        workbook: BASE64_STANDARD.encode(fs::read(folder.path().join(WORKBOOK_FILE)).map_err(no_disk)?),
    })
}

/// Removed when dropped.
fn private_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    folder.prefix("haoping-").tempdir_in(parent)
}

fn refusal(error: Error) -> Failure {
    let is_ours = matches!(
        error,
        Error::Model(_) | Error::Write { .. } | Error::Draw(_) | Error::Table(haoping_table::Error::Write { .. })
    );
    let kind = if is_ours { Kind::Backend } else { Kind::Validation };
    kind.because(&error).with_advice(advice::for_page(&error))
}

impl Event {
    fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("an event has only string keys");
        line.push(b'\n');
        line
    }
}

impl From<Step> for Event {
    fn from(step: Step) -> Self {
        match step {
            Step::Scored { rows, input } => {
                Self::Scored { rows, share: input.total.map_or(0.0, |total| input.done as f64 / total.max(1) as f64) }
            }
            Step::Writing => Self::Writing,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_report_that_nobody_waits_for_is_given_up() {
        let (model, scratch) = (Model::builtin(&Default::default()).unwrap(), tempfile::tempdir().unwrap());
        let form = Form { files: vec![("a.csv".into(), "评论内容\n制冷很快\n".into())], ..Form::default() };
        let (lines, _) = mpsc::unbounded_channel();
        let outcome = catch_unwind(AssertUnwindSafe(|| write_report(&model, scratch.path(), form, &lines)));
        assert!(outcome.is_err_and(|cause| cause.is::<()>()));
        assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    }
}
