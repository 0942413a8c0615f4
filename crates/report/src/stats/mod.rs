//! Everything that the report says, as figures.

pub mod alerts;
pub mod attention;
pub mod collection;
mod group;
pub mod issues;
pub mod lengths;
pub mod mix;
pub mod overview;
mod periods;
mod phrases;
mod postings;
pub mod products;
mod significance;
mod terms;
pub mod trend;
pub mod words;

use chrono::NaiveDate;
use serde::Serialize;

pub use group::{Group, Share};
pub use periods::Unit;
pub use phrases::Phrase;
pub use significance::MIN_REVIEWS;

use crate::entry::{Entry, Reviewed};
use crate::{ModelCard, Scope};
use alerts::Alerts;
use attention::Attention;
use collection::{Collected, Collection};
use issues::Issues;
use lengths::Lengths;
use mix::Mix;
use overview::{Accounting, PeriodBefore, Sentiment, Stars};
use products::Products;
use trend::Trend;
use words::{WordIndex, Words};

#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    pub counted: Accounting,
    /// The first and last day among the counted rows.
    pub dates: Option<(NaiveDate, NaiveDate)>,
    pub collection: Collection,
    /// Absent for a model that does not look for them.
    pub alerts: Option<Alerts>,
    /// Absent for a model that knows no aspects.
    pub issues: Option<Issues>,
    pub sentiment: Sentiment,
    pub stars: Option<Stars>,
    /// Never for a file collected by rating.
    pub period_before: Option<PeriodBefore>,
    /// Never for a file collected by rating.
    pub trend: Option<Trend>,
    /// Never for a file collected by rating.
    pub products: Option<Products>,
    /// Of words. Only for a file collected by rating, and only if the issues have no mix.
    pub complaint_mix: Option<Mix>,
    pub attention: Attention,
    pub words: Words,
    pub lengths: Lengths,
}

impl Findings {
    pub(crate) fn new(reviewed: &Reviewed, model: &ModelCard, scope: &Scope, collected: Collected) -> Self {
        let entries = &reviewed.entries;
        let all = Group::all(entries);
        let counted = Accounting::new(&all, entries);
        let (rows, analysed) = (&counted.rows, &counted.analysed);
        let wanted = scope.product_mask(reviewed);
        let of_products = all.filter(entries, |entry| wanted(entry.product));
        // Never judged on a narrowed period, which can cut off the dates that give it away.
        let views = [&of_products, &all];
        let views = &views[usize::from(scope.products.is_empty())..];
        let (collection, index) =
            rayon::join(|| Collection::judge(reviewed, views, collected), || WordIndex::new(analysed, reviewed));
        let fair = !collection.by_rating;

        let days = rows.members(entries).filter_map(|(_, entry)| entry.date);
        let dates = days.clone().min().zip(days.max());
        let sentiment = Sentiment::new(analysed, entries, fair);
        let before = dates.and_then(|(_, last)| scope.period_before(last)).map(|(first, last)| {
            let within = |entry: &Entry| entry.date.is_some_and(|d| (first..=last).contains(&d));
            ((first, last), of_products.filter(entries, |entry| within(entry) && !entry.repeat))
        });
        let issues = || Issues::new(rows, before.as_ref().map(|(days, rows)| (*days, rows)), reviewed, fair);
        let trend = || fair.then(|| Trend::new(analysed, entries, &index)).flatten();
        let products = || fair.then(|| Products::new(analysed, reviewed, &index)).flatten();
        let ((issues, words), (trend, products)) = rayon::join(
            || rayon::join(|| (!model.taxonomy.aspects.is_empty()).then(issues), || index.words()),
            || rayon::join(trend, products),
        );
        let before = before.map(|((first, last), rows)| {
            PeriodBefore::new(first, last, rows.filter(entries, Entry::is_analysed), entries, &sentiment)
        });

        let mix = || Mix::of_words(&sentiment.negative.count, before.as_ref(), &words.complaint_subjects, reviewed);
        let complaint_mix = (!fair && issues.as_ref().is_none_or(|issues| issues.mix.is_none())).then(mix).flatten();
        Self {
            dates,
            alerts: model.finds_alerts.then(|| Alerts::new(rows, entries)),
            issues,
            stars: Stars::new(rows, entries, fair),
            period_before: before.filter(|_| fair),
            trend,
            products,
            complaint_mix,
            attention: Attention::new(rows, entries),
            lengths: Lengths::new(&sentiment, entries),
            words,
            sentiment,
            collection,
            counted,
        }
    }
}
