//! Where every row went, and the shares of sentiment and stars.

use chrono::NaiveDate;
use haoping_text::Status;
use serde::Serialize;

use super::group::{Group, Share};
use super::significance::MIN_REVIEWS;
use crate::entry::{Band, Entry, Polarity};

/// Each row read is in exactly one of the fields after `rows`.
#[derive(Clone, Debug, Serialize)]
pub struct Accounting {
    /// The rows in scope without their repeats: analysed, placeholder, empty and too long.
    pub rows: Group,
    pub analysed: Group,
    pub placeholder: Group,
    pub empty: Group,
    pub too_long: Group,
    pub repeats: Group,
    /// A plain number: a narrowed report holds none of their text.
    pub outside_scope: usize,
}

impl Accounting {
    pub(crate) fn new(all: &Group, entries: &[Entry]) -> Self {
        let rows = all.filter(entries, |entry| entry.in_scope && !entry.repeat);
        let repeats = all.filter(entries, |entry| entry.in_scope && entry.repeat);
        let with = |status| rows.filter(entries, |entry| entry.verdict.status == status);
        Self {
            analysed: with(Status::Ok),
            placeholder: with(Status::Placeholder),
            empty: with(Status::Empty),
            too_long: with(Status::TooLong),
            outside_scope: all.len() - rows.len() - repeats.len(),
            repeats,
            rows,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Sentiment {
    pub positive: Share,
    pub neutral: Share,
    pub negative: Share,
    /// The part of `neutral` that is nearer to negative than to positive.
    pub neutral_leaning_negative: Group,
}

impl Sentiment {
    pub(crate) fn new(analysed: &Group, entries: &[Entry], fair: bool) -> Self {
        let of = |polarity| share(analysed, entries, fair, |entry| entry.verdict.is(polarity));
        Self {
            positive: of(Polarity::Positive),
            neutral: of(Polarity::Neutral),
            negative: of(Polarity::Negative),
            neutral_leaning_negative: analysed.filter(entries, |e| e.verdict.leans_negative()),
        }
    }

    pub fn by_polarity(&self) -> [(Polarity, &Share); 3] {
        [(Polarity::Positive, &self.positive), (Polarity::Neutral, &self.neutral), (Polarity::Negative, &self.negative)]
    }
}

fn share(rows: &Group, entries: &[Entry], fair: bool, keep: impl Fn(&Entry) -> bool + Sync) -> Share {
    let share = Share::new(rows.filter(entries, keep), rows.len());
    if fair { share } else { share.without_interval() }
}

/// Over all counted rows that have stars: a buyer who wrote nothing still gave a rating.
#[derive(Clone, Debug, Serialize)]
pub struct Stars {
    pub rated: Group,
    /// Absent for a file collected by rating.
    pub mean: Option<f64>,
    /// From five down, with half stars where the file has them.
    pub levels: Vec<StarLevel>,
    /// Of the analysed rows with high or low stars, those that the model puts on the other side.
    pub opposed_by_model: Share,
    /// So many are opposed that the model, and not the buyers, is the likelier cause.
    pub model_in_doubt: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct StarLevel {
    pub stars: f32,
    #[serde(flatten)]
    pub share: Share,
    pub positive: Group,
    pub neutral: Group,
    pub negative: Group,
    pub not_analysed: Group,
}

impl Stars {
    pub(crate) fn new(rows: &Group, entries: &[Entry], fair: bool) -> Option<Self> {
        let rated = rows.filter(entries, |entry| entry.stars.is_some());
        if rated.is_empty() {
            return None;
        }
        let level = |halves: u8| {
            let share = share(&rated, entries, fair, |entry| {
                entry.stars.is_some_and(|stars| (stars * 2.0).round() == f32::from(halves))
            });
            let with = |polarity| share.count.filter(entries, |e| e.verdict.polarity == polarity);
            StarLevel {
                stars: f32::from(halves) / 2.0,
                positive: with(Some(Polarity::Positive)),
                neutral: with(Some(Polarity::Neutral)),
                negative: with(Some(Polarity::Negative)),
                not_analysed: with(None),
                share,
            }
        };
        let shown = |level: &StarLevel| level.stars.fract() == 0.0 || !level.share.count.is_empty();
        let sum: f64 = rated.members(entries).filter_map(|(_, e)| e.stars).map(f64::from).sum();
        let opposite = |entry: &Entry| match entry.band()? {
            Band::High => Some(Polarity::Negative),
            Band::Middle => None,
            Band::Low => Some(Polarity::Positive),
        };
        let decided = rated.filter(entries, |entry| entry.is_analysed() && opposite(entry).is_some());
        let opposed_by_model = share(&decided, entries, true, |entry| entry.verdict.polarity == opposite(entry));
        Some(Self {
            model_in_doubt: decided.len() >= MIN_REVIEWS && opposed_by_model.rate().value() >= 0.1,
            opposed_by_model,
            mean: fair.then(|| sum / rated.len() as f64),
            levels: (1..=10).rev().map(level).filter(shown).collect(),
            rated,
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PeriodBefore {
    pub since: NaiveDate,
    pub until: NaiveDate,
    pub analysed: Group,
    pub sentiment: Sentiment,
    /// How the share of complaints has moved since then.
    pub complaints: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Up,
    Down,
    NoClearChange,
    TooFewReviews,
}

impl PeriodBefore {
    pub(crate) fn new(since: NaiveDate, until: NaiveDate, analysed: Group, entries: &[Entry], now: &Sentiment) -> Self {
        let sentiment = Sentiment::new(&analysed, entries, true);
        let (then, now) = (sentiment.negative.rate(), now.negative.rate());
        let complaints = if then.of.min(now.of) < MIN_REVIEWS {
            Change::TooFewReviews
        } else if now.clearly_above(then, 1) {
            Change::Up
        } else if then.clearly_above(now, 1) {
            Change::Down
        } else {
            Change::NoClearChange
        };
        Self { since, until, analysed, sentiment, complaints }
    }
}
