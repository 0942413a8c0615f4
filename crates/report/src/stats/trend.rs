//! The share of complaints over time, with unusual rises marked.

use chrono::NaiveDate;
use serde::Serialize;

use super::group::{Group, Share};
use super::periods::{Periods, Unit};
use super::significance::{MIN_REVIEWS, Rate};
use super::words::{Keyword, WordIndex};
use crate::entry::Entry;

const MAX_PERIODS: usize = 37;
/// How many earlier periods say what is usual, if they hold enough reviews.
const BASELINE_PERIODS: usize = 6;
const BASELINE_REVIEWS: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct Trend {
    pub unit: Unit,
    pub periods: Vec<Period>,
    pub rises: Vec<Rise>,
    /// Analysed reviews with no date, or with one far from all the others.
    pub left_out: Group,
}

#[derive(Clone, Debug, Serialize)]
pub struct Period {
    pub start: NaiveDate,
    pub analysed: Group,
    pub negative: Share,
    pub unusual_rise: bool,
}

/// One marked period, or several in a row.
#[derive(Clone, Debug, Serialize)]
pub struct Rise {
    pub first_period: NaiveDate,
    pub last_period: NaiveDate,
    pub last_day: NaiveDate,
    pub negative: Share,
    pub usual_share: f64,
    /// What these complaints say more often than the other complaints.
    pub words: Vec<Keyword>,
}

impl Trend {
    pub(crate) fn new(analysed: &Group, entries: &[Entry], words: &WordIndex) -> Option<Self> {
        let cut = Periods::cut(analysed, entries, MAX_PERIODS)?;
        let comparisons = cut.periods.iter().filter(|(_, rows)| rows.len() >= MIN_REVIEWS).count();
        let mut periods: Vec<Period> = Vec::new();
        let mut baselines = Vec::new();
        for (start, analysed) in cut.periods {
            let negative = Share::of_complaints(&analysed, entries);
            let usual = usual_rate(&periods);
            let unusual_rise = negative.rate().clearly_above(usual, comparisons);
            baselines.push(usual);
            periods.push(Period { start, analysed, negative, unusual_rise });
        }

        let with_baselines: Vec<_> = periods.iter().zip(baselines).collect();
        let runs = with_baselines.chunk_by(|a, b| a.0.unusual_rise == b.0.unusual_rise);
        let rises = runs.filter(|run| run[0].0.unusual_rise).map(|run| {
            let complaints = Group::union(run.iter().map(|(period, _)| &period.negative.count));
            let of = run.iter().map(|(period, _)| period.analysed.len()).sum();
            let negative = Share::new(complaints, of);
            Rise {
                first_period: run[0].0.start,
                last_period: run[run.len() - 1].0.start,
                last_day: cut.unit.last_day(run[run.len() - 1].0.start),
                usual_share: run[0].1.value(),
                words: words.peculiar_to(&negative.count),
                negative,
            }
        });
        Some(Self { unit: cut.unit, rises: rises.collect(), periods, left_out: cut.left_out })
    }
}

/// Marked periods stay out, so that a fault that lasts does not become the usual.
fn usual_rate(earlier: &[Period]) -> Rate {
    let mut usual = Rate::default();
    for (taken, period) in earlier.iter().rev().filter(|p| !p.unusual_rise).enumerate() {
        if taken >= BASELINE_PERIODS && usual.of >= BASELINE_REVIEWS {
            break;
        }
        usual = usual + period.negative.rate();
    }
    usual
}
