use std::fs;

use chrono::{Days, NaiveDate};
use haoping::Prediction;
use haoping_report::{Classifier, ModelCard, Options, Polarity, Result, Summary, analyze, first_day};
use haoping_table::{ReadOptions, Reviews, Source};
use haoping_text::Status;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

pub const PRAISE: &str = "制冷很快，满意";
pub const COMPLAINT: &str = "噪音很大，失望";
pub const LUKEWARM: &str = "还没用";
/// A complaint so mild that the model calls it neutral.
pub const MILD_COMPLAINT: &str = "遥控器不太灵";
pub const PLACEHOLDER: &str = "此用户未填写评价内容";

/// Finds no aspects and no alerts.
pub struct Keywords;

impl Classifier for Keywords {
    fn card(&self) -> Result<ModelCard> {
        Ok(ModelCard { name: "keywords".to_owned(), labels: Polarity::ALL.into(), ..ModelCard::default() })
    }

    fn classify(&self, texts: &[&str]) -> Result<Vec<Prediction>> {
        let predict = |text: &&str| {
            let status = Status::of(text);
            let scores = match status {
                Status::Ok if text.contains("失望") => vec![0.0, 0.1, 0.9],
                Status::Ok if text.contains("不太灵") => vec![0.1, 0.5, 0.4],
                Status::Ok if text.contains("还没用") => vec![0.3, 0.6, 0.1],
                Status::Ok => vec![0.9, 0.1, 0.0],
                _ => Vec::new(),
            };
            Prediction { status, scores, ..Prediction::default() }
        };
        Ok(texts.iter().map(predict).collect())
    }

    fn explain(&self, _: &[&str], _: &mut [Prediction]) -> Result<()> {
        unreachable!("no test asks it to")
    }
}

/// A finished analysis and its files.
pub struct Run {
    pub summary: Summary,
    pub folder: TempDir,
}

impl Run {
    pub fn of(csv: &str) -> Self {
        Self::with(csv, Options::default()).unwrap()
    }

    pub fn with(csv: &str, options: Options) -> Result<Self> {
        Self::from_sources(&[Source::bytes("评论.csv", csv)], options)
    }

    pub fn from_sources(sources: &[Source], options: Options) -> Result<Self> {
        Self::by(&Keywords, sources, options)
    }

    pub fn by(model: &impl Classifier, sources: &[Source], options: Options) -> Result<Self> {
        let folder = TempDir::new().unwrap();
        let options = Options { output: folder.path().to_owned(), ..options };
        Ok(Self { summary: analyze(sources, model, &options, |_| ())?, folder })
    }

    pub fn page(&self) -> String {
        fs::read_to_string(self.folder.path().join("report.html")).unwrap()
    }

    pub fn section(&self, id: &str) -> String {
        let page = self.page();
        let (_, start) = page.split_once(&format!("<section id=\"{id}\">")).unwrap();
        start.split_once("</section>").unwrap().0.to_owned()
    }

    pub fn workbook(&self) -> Reviews {
        let options = ReadOptions { keep_cells: true, ..ReadOptions::default() };
        Reviews::open(&[Source::Path(self.folder.path().join("reviews.xlsx"))], &options).unwrap()
    }

    /// The workbook's cells under `header`.
    pub fn column(&self, header: &str) -> Vec<String> {
        let book = self.workbook();
        let column = book.headers().iter().position(|found| found == header).unwrap();
        book.map(|review| review.unwrap().cells.get(column).map(|cell| cell.as_text().into()).unwrap_or_default())
            .collect()
    }
}

#[derive(Clone)]
pub struct Row {
    pub text: String,
    pub stars: u8,
    pub date: NaiveDate,
    pub product: &'static str,
}

/// A row whose text agrees with its stars, `day` days into 2024.
pub fn row(stars: u8, day: u64, product: &'static str) -> Row {
    let text = match stars {
        ..=2 => COMPLAINT,
        3 => LUKEWARM,
        _ => PRAISE,
    };
    Row { text: text.to_owned(), stars, date: date("2024") + Days::new(day), product }
}

pub fn date(text: &str) -> NaiveDate {
    first_day(text).unwrap()
}

pub fn csv(rows: &[Row]) -> String {
    let line = |r: &Row| format!("{},{},{},{}\n", r.text, r.stars, r.date, r.product);
    format!("评论内容,星级,评论时间,商品名称\n{}", rows.iter().map(line).collect::<String>())
}

pub fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A shop's complete export over 360 days, in date order, in which `unhappy` gives the chance of
/// three stars or fewer on each day for each product.
pub fn shop(seed: u64, rows: u64, unhappy: impl Fn(u64, &str) -> f64) -> Vec<Row> {
    let mut random = random(seed);
    let draw = |at| {
        let (day, product) = (at * 360 / rows, ["甲", "乙", "丙", "丁"][random.random_range(0..4)]);
        let ratings = if random.random_bool(unhappy(day, product)) { [1, 1, 1, 2, 3] } else { [4, 5, 5, 5, 5] };
        row(ratings[random.random_range(0..5)], day, product)
    };
    (0..rows).map(draw).collect()
}
