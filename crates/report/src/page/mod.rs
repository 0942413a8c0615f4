//! Draws `report.html` from the templates, which escape every value.

mod cloud;
mod drill;
mod format;
mod issues;
mod quote;

use std::cell::RefCell;
use std::collections::BTreeSet;

use askama::Template;
use chrono::{Datelike, NaiveDate};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::entry::{Entry, Reviewed};
use crate::stats::collection::Sign;
use crate::stats::lengths::Histogram;
use crate::stats::mix::Mix;
use crate::stats::overview::{Change, Sentiment, StarLevel};
use crate::stats::products::{Product, Products};
use crate::stats::trend::{Rise, Trend};
use crate::stats::words::Keyword;
use crate::stats::{Findings, Group, MIN_REVIEWS, Share, Unit};
use crate::topic::Topic;
use crate::{Language, Polarity, Result, Summary};
use drill::Drill;
pub use quote::Reasons;
use quote::{Passage, Quote, Run};

/// The rest of the ranking is folded.
const OPEN_ISSUES: usize = 10;

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    summary: &'a Summary,
    found: &'a Findings,
    reviewed: &'a Reviewed,
    language: Language,
    zh: bool,
    drill: Drill,
    /// How many products go by each.
    short_names: HashMap<String, usize>,
    /// The report numbers of the reviews that have been drawn.
    quoted: RefCell<BTreeSet<usize>>,
    /// Absent in a rehearsal.
    reasons: Option<Reasons>,
}

impl<'a> Page<'a> {
    pub fn new(summary: &'a Summary, reviewed: &'a Reviewed, language: Language) -> Self {
        let mut short_names = HashMap::default();
        for name in reviewed.products.par_iter().map(|name| format::short_name(name)).collect::<Vec<_>>() {
            *short_names.entry(name).or_default() += 1;
        }
        Self {
            summary,
            found: &summary.findings,
            reviewed,
            language,
            zh: language == Language::Chinese,
            drill: Drill::default(),
            short_names,
            quoted: RefCell::default(),
            reasons: None,
        }
    }

    /// The reviews that the page will quote, found by a rehearsal.
    pub fn quoted(&self) -> Result<Vec<&'a Entry>> {
        self.render()?;
        let quoted = self.quoted.borrow();
        Ok(self.reviewed.entries.iter().filter(|entry| quoted.contains(&entry.row)).collect())
    }

    pub fn draw(self, reasons: Reasons) -> Result<String> {
        Ok(Self { reasons: Some(reasons), ..self }.render()?)
    }
}

// Askama passes most arguments by reference.
impl Page<'_> {
    fn t<'s>(&self, chinese: &'s str, english: &'s str) -> &'s str {
        self.language.pick(chinese, english)
    }

    fn link(&self, group: &Group) -> usize {
        self.drill.link(group)
    }

    /// Must come last in the page, after every `link`.
    fn data(&self) -> String {
        let json = |reasons| self.drill.json(self.reviewed, self.language, self.topic_names(), reasons);
        self.reasons.as_ref().map(json).unwrap_or_default()
    }

    fn is_explained(&self) -> bool {
        self.reasons.as_ref().is_some_and(|reasons| !reasons.is_empty())
    }

    /// Drawn into the page, since a phone's file preview may run no script.
    fn quote(&self, entry: &Entry) -> Quote {
        self.quoted.borrow_mut().insert(entry.row);
        Quote::new(entry, self.reasons.as_ref().unwrap_or(&Reasons::new()))
    }

    /// The `most` newest, clearest first.
    fn clearest(&self, group: &Group, most: usize) -> Vec<&Entry> {
        let newest = drill::newest(group, most, self.reviewed).into_iter();
        let mut recent: Vec<&Entry> = newest.map(|row| &self.reviewed.entries[row as usize]).collect();
        recent.sort_by(|a, b| b.clarity().total_cmp(&a.clarity()));
        recent
    }

    fn quotes(&self, group: &Group, most: &usize) -> Vec<Quote> {
        let mut chosen = self.clearest(group, 8 * most);
        chosen.truncate(*most);
        chosen.sort_by_key(|entry| (std::cmp::Reverse(entry.date), entry.row));
        chosen.into_iter().map(|entry| self.quote(entry)).collect()
    }

    fn excerpt(&self, passage: &Passage, topic: &Option<Topic>) -> Vec<Run> {
        passage.excerpt(*topic, if topic.is_some() { 90 } else { 140 })
    }

    fn tag(&self, verdict: &usize) -> (&'static str, &'static str) {
        quote::tags(self.language)[*verdict]
    }

    fn product(&self, index: &usize) -> String {
        self.short(&self.reviewed.products[*index])
    }

    fn clip(&self, text: &str, most: usize) -> String {
        format::clip(text, most)
    }

    fn number(&self, number: &usize) -> String {
        format::thousands(*number)
    }

    fn count(&self, group: &Group) -> String {
        format::thousands(group.len())
    }

    fn percent(&self, share: &f64) -> String {
        format::percent(*share)
    }

    fn share(&self, share: &Share) -> String {
        share.share.map_or("–".to_owned(), format::percent)
    }

    fn interval(&self, share: &Share) -> String {
        let shown = |[low, high]: [f64; 2]| format!("{:.1}–{:.1}%", low * 100.0, high * 100.0);
        share.interval.map(shown).unwrap_or_default()
    }

    /// A CSS length: `part` as a percentage of `whole`.
    fn extent(&self, part: &f64, whole: &f64) -> String {
        format!("{:.2}%", 100.0 * part / whole)
    }

    fn width(&self, part: &Group, whole: &Group) -> String {
        self.extent(&self.fraction(part, whole), &1.0)
    }

    fn fraction(&self, part: &Group, whole: &Group) -> f64 {
        part.len() as f64 / whole.len().max(1) as f64
    }

    /// A bar's share and the ends of its interval as CSS variables, on a scale that ends at `top`.
    fn bar(&self, share: &Share, top: &f64) -> String {
        let [low, high] = share.interval.unwrap_or_default();
        let [value, low, high] = [share.share.unwrap_or(0.0), low, high].map(|at| self.extent(&at, top));
        format!("--value:{value};--low:{low};--high:{high}")
    }

    fn enough(&self, group: &Group) -> bool {
        group.len() >= MIN_REVIEWS
    }

    fn class(&self, polarity: &Polarity) -> String {
        Language::English.polarity(*polarity).to_lowercase()
    }

    fn polarity(&self, polarity: &Polarity) -> &'static str {
        self.language.polarity(*polarity)
    }

    /// The three polarities with a value for each, or two for a model that has no neutral.
    fn by_polarity<T>(&self, values: [T; 3]) -> Vec<(Polarity, T)> {
        let all = [Polarity::Positive, Polarity::Neutral, Polarity::Negative].into_iter();
        all.zip(values).filter(|(polarity, _)| self.summary.model.has(*polarity)).collect()
    }

    fn shares<'s>(&self, sentiment: &'s Sentiment) -> Vec<(Polarity, &'s Share)> {
        self.by_polarity(sentiment.by_polarity().map(|(_, share)| share))
    }

    fn star_parts<'s>(&self, level: &'s StarLevel) -> Vec<(Polarity, &'s Group)> {
        self.by_polarity([&level.positive, &level.neutral, &level.negative])
    }

    /// Each polarity's reviews and their lengths, where it has any.
    fn histograms(&self) -> Vec<(Polarity, (&Group, &Histogram))> {
        let (sentiment, lengths) = (&self.found.sentiment, &self.found.lengths);
        let mut all = self.by_polarity([
            (&sentiment.positive.count, &lengths.positive),
            (&sentiment.neutral.count, &lengths.neutral),
            (&sentiment.negative.count, &lengths.negative),
        ]);
        all.retain(|(_, (rows, _))| !rows.is_empty());
        all
    }

    fn length_bin(&self, bin: &usize) -> String {
        let (bins, bin) = (&self.found.lengths.bins, *bin);
        match bins.get(bin + 1) {
            Some(next) => format!("{}–{}", bins[bin], next - 1),
            None => format!("{}+", bins[bin]),
        }
    }

    fn inputs(&self) -> String {
        const NAMED: usize = 3;
        let inputs = &self.summary.inputs;
        let named = inputs[..inputs.len().min(NAMED)].join(self.t("、", ", "));
        match inputs.len() {
            ..=NAMED => named,
            all if self.zh => format!("{named} 等 {all} 个文件"),
            all => format!("{named} and {} more", all - NAMED),
        }
    }

    fn short(&self, name: &str) -> String {
        let short = format::short_name(name);
        if self.short_names.get(&short) > Some(&1) { format::clip(name, format::MAX_NAME_CHARS) } else { short }
    }

    fn period(&self, start: &NaiveDate, unit: &Unit) -> String {
        format::period(*start, *unit, self.language)
    }

    fn rise_period(&self, rise: &Rise, trend: &Trend) -> String {
        let [first, last] = [rise.first_period, rise.last_period].map(|p| self.period(&p, &trend.unit));
        if first == last { first } else { format!("{first}{}{last}", self.t("至", " to ")) }
    }

    /// The axis label of each period and, under the first of each year, the year. Labels are
    /// thinned to fit a phone.
    fn ticks(&self, trend: &Trend) -> Vec<(String, String)> {
        let every = trend.periods.len().div_ceil(8);
        let mut last_year = None;
        let labelled = trend.periods.iter().enumerate().map(|(at, period)| {
            if at % every != 0 {
                return Default::default();
            }
            let year = period.start.year();
            let new_year = last_year.replace(year) != Some(year) && trend.unit != Unit::Year;
            let tick = format::tick(period.start, trend.unit, self.language);
            (tick, if new_year { year.to_string() } else { String::new() })
        });
        labelled.collect()
    }

    fn trend_top(&self, trend: &Trend) -> f64 {
        let drawn = trend.periods.iter().filter(|period| self.enough(&period.analysed));
        scale_top(drawn.map(|period| &period.negative))
    }

    fn has_thin_periods(&self, trend: &Trend) -> bool {
        trend.periods.iter().any(|period| (1..MIN_REVIEWS).contains(&period.analysed.len()))
    }

    fn products_top(&self, products: &Products) -> f64 {
        scale_top(products.listed.iter().map(|product| &product.negative))
    }

    fn worse_products(&self) -> Vec<&Product> {
        let listed = self.found.products.iter().flat_map(|products| &products.listed);
        listed.filter(|product| product.worse_than_others).collect()
    }

    fn rises(&self) -> Vec<(&Rise, &Trend)> {
        let trends = self.found.trend.iter();
        trends.flat_map(|trend| trend.rises.iter().rev().map(move |rise| (rise, trend))).collect()
    }

    fn keywords_top(&self, words: &[Keyword]) -> f64 {
        words.iter().map(|word| word.share).fold(0.0, f64::max)
    }

    /// The largest share in the table, which gets the darkest cell.
    fn mix_top(&self, mix: &Mix) -> f64 {
        let before = mix.period_before.iter().map(|row| (&row.mentions, &row.reviews));
        let periods = mix.by_period.iter().map(|row| (&row.mentions, &row.reviews));
        let products = mix.by_product.iter().map(|row| (&row.mentions, &row.reviews));
        let rows = periods.chain(products).chain(before).chain([(&mix.overall.mentions, &mix.overall.reviews)]);
        let shares = rows.flat_map(|(parts, all)| parts.iter().map(|part| self.fraction(part, all)));
        shares.fold(0.0, f64::max)
    }
}

/// A round end for an axis, with round halves, that holds every interval.
fn scale_top<'s>(shares: impl Iterator<Item = &'s Share>) -> f64 {
    let most = shares.filter_map(|share| share.interval).map(|[_, high]| high).fold(0.0, f64::max);
    let tops = [0.02, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8];
    tops.into_iter().find(|&top| top >= most).unwrap_or(1.0)
}
