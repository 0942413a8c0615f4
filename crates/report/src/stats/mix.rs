//! What the complaints are about, by period and by product. Unlike the share of complaints, this
//! does not depend on how many good reviews were collected.

use chrono::NaiveDate;
use serde::Serialize;

use super::group::Group;
use super::overview::PeriodBefore;
use super::periods::{Periods, Unit};
use super::significance::MIN_REVIEWS;
use super::words::{Keyword, rows_by_term};
use crate::entry::Reviewed;

const MAX_ROWS: usize = 12;

#[derive(Clone, Debug, Serialize)]
pub struct Mix {
    pub words: Vec<String>,
    pub overall: MixRow<()>,
    /// With its first and last day.
    pub period_before: Option<MixRow<(NaiveDate, NaiveDate)>>,
    pub unit: Option<Unit>,
    pub by_period: Vec<MixRow<NaiveDate>>,
    /// The products with most complaints in the file, in order of name: this is no ranking.
    pub by_product: Vec<MixRow<String>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MixRow<K> {
    pub key: K,
    pub complaints: Group,
    /// The complaints that use each of the words.
    pub mentions: Vec<Group>,
}

impl Mix {
    pub(crate) fn new(
        complaints: &Group,
        before: Option<&PeriodBefore>,
        words: &[Keyword],
        reviewed: &Reviewed,
    ) -> Option<Self> {
        if complaints.len() < MIN_REVIEWS || words.is_empty() {
            return None;
        }
        let entries = &reviewed.entries;
        let large = |rows: &Group| rows.len() >= MIN_REVIEWS;

        let cut = Periods::cut(complaints, entries, MAX_ROWS);
        let periods = cut.iter().flat_map(|cut| &cut.periods).filter(|(_, rows)| large(rows));

        let groups = complaints.split(entries, reviewed.products.len(), |entry| entry.product);
        let mut products: Vec<_> = reviewed.products.iter().zip(&groups).filter(|(_, rows)| large(rows)).collect();
        products.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
        products.truncate(if products.len() < 2 { 0 } else { MAX_ROWS });
        products.sort_by_key(|(name, _)| *name);

        let period_before = before.filter(|before| large(&before.sentiment.negative.count)).map(|before| {
            let complaints = before.sentiment.negative.count.clone();
            let mut found = rows_by_term(complaints.indices(), entries);
            let mentions = words.iter().map(|keyword| found.remove(&keyword.word).into_iter().flatten().collect());
            MixRow { key: (before.since, before.until), complaints, mentions: mentions.collect() }
        });

        Some(Self {
            period_before,
            overall: MixRow::new((), complaints, words),
            unit: cut.as_ref().map(|cut| cut.unit),
            by_period: periods.map(|(start, rows)| MixRow::new(*start, rows, words)).collect(),
            by_product: products.into_iter().map(|(name, rows)| MixRow::new(name.clone(), rows, words)).collect(),
            words: words.iter().map(|keyword| keyword.word.clone()).collect(),
        })
    }
}

impl<K> MixRow<K> {
    fn new(key: K, complaints: &Group, words: &[Keyword]) -> Self {
        let mentions = words.iter().map(|keyword| keyword.count.intersect(complaints)).collect();
        Self { key, complaints: complaints.clone(), mentions }
    }
}
