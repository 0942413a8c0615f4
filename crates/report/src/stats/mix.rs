//! How often each period's and each product's reviews mention some issues or words. Taken within
//! the complaints, this does not depend on how many good reviews were collected.

use chrono::NaiveDate;
use foldhash::HashMap;
use serde::Serialize;

use super::group::Group;
use super::overview::PeriodBefore;
use super::periods::{Periods, Unit};
use super::postings::rows_by_term;
use super::significance::MIN_REVIEWS;
use super::words::Keyword;
use crate::entry::Reviewed;

const MAX_ROWS: usize = 12;
const MAX_MONTHS: usize = 24;

#[derive(Clone, Debug, Serialize)]
pub struct Mix {
    /// The words, or the ids of the issues.
    pub columns: Vec<String>,
    pub overall: MixRow<()>,
    /// With its first and last day.
    pub period_before: Option<MixRow<(NaiveDate, NaiveDate)>>,
    pub unit: Option<Unit>,
    pub by_period: Vec<MixRow<NaiveDate>>,
    /// The largest products, in order of name: this is no ranking.
    pub by_product: Vec<MixRow<String>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MixRow<K> {
    pub key: K,
    pub reviews: Group,
    /// Those of them that mention each of the columns.
    pub mentions: Vec<Group>,
}

/// The periods and products that hold enough of some reviews, where there are two or more.
pub(super) struct Parts {
    unit: Option<Unit>,
    pub periods: Vec<(NaiveDate, Group)>,
    /// Largest first.
    pub products: Vec<(String, Group)>,
}

impl Parts {
    pub fn new(rows: &Group, reviewed: &Reviewed) -> Self {
        let entries = &reviewed.entries;
        let large = |rows: &Group| rows.len() >= MIN_REVIEWS;
        let months = Periods::full_months(rows, entries, MAX_MONTHS).map(|months| (Unit::Month, months));
        let cut = months.or_else(|| Periods::cut(rows, entries, MAX_ROWS).map(|cut| (cut.unit, cut.periods)));
        let (unit, periods) = cut.unzip();

        let groups = rows.split(entries, reviewed.products.len(), |entry| entry.product);
        let products = reviewed.products.iter().zip(groups).filter(|(_, rows)| large(rows));
        let mut products: Vec<_> = products.map(|(name, rows)| (name.clone(), rows)).collect();
        products.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
        if products.len() < 2 {
            products.clear();
        }
        Self { unit, periods: periods.into_iter().flatten().filter(|(_, rows)| large(rows)).collect(), products }
    }
}

impl Mix {
    pub(super) fn new(
        reviews: &Group,
        columns: &[(&str, &Group)],
        parts: &Parts,
        period_before: Option<MixRow<(NaiveDate, NaiveDate)>>,
    ) -> Option<Self> {
        let mut products: Vec<_> = parts.products.iter().take(MAX_ROWS).collect();
        products.sort_by_key(|(name, _)| name);
        (reviews.len() >= MIN_REVIEWS && !columns.is_empty()).then(|| Self {
            columns: columns.iter().map(|&(name, _)| name.to_owned()).collect(),
            overall: MixRow::new((), reviews, columns),
            period_before,
            unit: parts.unit,
            by_period: parts.periods.iter().map(|(start, rows)| MixRow::new(*start, rows, columns)).collect(),
            by_product: products.into_iter().map(|(name, rows)| MixRow::new(name.clone(), rows, columns)).collect(),
        })
    }

    pub(crate) fn of_words(
        complaints: &Group,
        before: Option<&PeriodBefore>,
        words: &[Keyword],
        reviewed: &Reviewed,
    ) -> Option<Self> {
        let before = before.filter(|before| before.sentiment.negative.count.len() >= MIN_REVIEWS).map(|before| {
            let reviews = before.sentiment.negative.count.clone();
            let mut found = HashMap::from_iter(rows_by_term(reviews.indices(), &reviewed.entries));
            let mentions = words.iter().map(|keyword| found.remove(&keyword.word).into_iter().flatten().collect());
            MixRow { key: (before.since, before.until), reviews, mentions: mentions.collect() }
        });
        let columns: Vec<_> = words.iter().map(|keyword| (keyword.word.as_str(), &keyword.count)).collect();
        Self::new(complaints, &columns, &Parts::new(complaints, reviewed), before)
    }

    /// Whether it has any row but the overall one.
    pub(super) fn compares(&self) -> bool {
        self.period_before.is_some() || !self.by_period.is_empty() || !self.by_product.is_empty()
    }
}

impl<K> MixRow<K> {
    fn new(key: K, reviews: &Group, columns: &[(&str, &Group)]) -> Self {
        Self {
            key,
            reviews: reviews.clone(),
            mentions: columns.iter().map(|(_, rows)| rows.intersect(reviews)).collect(),
        }
    }
}
