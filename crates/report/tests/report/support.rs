use std::fs;

use chrono::{Days, NaiveDate};
use haoping_report::{Classifier, ModelCard, Options, Polarity, Result, Summary, Verdict, analyze, first_day};
use haoping_table::Source;
use haoping_text::Status;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

pub const PRAISE: &str = "制冷很快，满意";
pub const COMPLAINT: &str = "噪音很大，失望";
pub const LUKEWARM: &str = "还没用";
/// A complaint that a model trained on stars calls neutral.
pub const MILD_COMPLAINT: &str = "遥控器不太灵";
pub const PLACEHOLDER: &str = "此用户未填写评价内容";

pub struct Keywords;

impl Classifier for Keywords {
    fn card(&self) -> Result<ModelCard> {
        Ok(ModelCard { name: "keywords".to_owned(), has_neutral: true, ..ModelCard::default() })
    }

    fn classify(&self, texts: &[&str]) -> Result<Vec<Verdict>> {
        let verdict = |text: &&str| {
            let (polarity, [positive, neutral, negative]) = match Status::of(text) {
                Status::Ok if text.contains("失望") => (Polarity::Negative, [0.0, 0.1, 0.9]),
                Status::Ok if text.contains("不太灵") => (Polarity::Neutral, [0.1, 0.5, 0.4]),
                Status::Ok if text.contains("还没用") => (Polarity::Neutral, [0.3, 0.6, 0.1]),
                Status::Ok => (Polarity::Positive, [0.9, 0.1, 0.0]),
                other => return Verdict::unscored(other),
            };
            Verdict { status: Status::Ok, polarity: Some(polarity), positive, neutral, negative }
        };
        Ok(texts.iter().map(verdict).collect())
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
        let folder = TempDir::new().unwrap();
        let options = Options { output: folder.path().to_owned(), ..options };
        Ok(Self { summary: analyze(sources, &Keywords, &options, |_| ())?, folder })
    }

    pub fn page(&self) -> String {
        fs::read_to_string(self.folder.path().join("report.html")).unwrap()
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
