//! A review as the page shows it.

use std::collections::HashMap;

use chrono::NaiveDate;
use haoping_text::{Span, clean};
use serde::Serialize;

use crate::entry::{Entry, Verdict};
use crate::topic::{Clause, Topic};
use crate::{Language, Polarity, private};

/// The workbook has the rest. A quote runs on to its last complaint or alert.
const MAX_CHARS: usize = 1500;
/// What an excerpt shows before its marked clause, at least.
const LEAD_IN_CHARS: usize = 24;

/// By report number, the words that drove the verdicts on a row's text and follow-up, weightiest first.
pub type Reasons = HashMap<usize, [Vec<Span>; 2]>;

/// The keys are short because the page holds tens of thousands of these.
#[derive(Serialize)]
pub struct Quote {
    #[serde(rename = "n")]
    pub row: usize,
    #[serde(flatten)]
    pub review: Passage,
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    pub stars: Option<f32>,
    #[serde(rename = "d", skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
    /// An index into the page's list of products.
    #[serde(rename = "p", skip_serializing_if = "Option::is_none")]
    pub product: Option<usize>,
    #[serde(rename = "f", skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<Passage>,
}

/// A review's text or its follow-up. Offsets count code points of `text`.
#[derive(Serialize)]
pub struct Passage {
    #[serde(rename = "t")]
    text: String,
    /// An index into [`tags`].
    #[serde(rename = "v")]
    pub verdict: usize,
    /// Each with its topic's key.
    #[serde(rename = "c", skip_serializing_if = "Vec::is_empty")]
    clauses: Vec<(String, usize, usize)>,
    #[serde(rename = "r", skip_serializing_if = "Vec::is_empty")]
    reasons: Vec<(usize, usize)>,
}

/// A stretch of an excerpt that is all drawn alike.
#[derive(Debug, Default, PartialEq)]
pub struct Run {
    pub text: String,
    pub in_clause: bool,
    pub is_reason: bool,
}

impl Quote {
    pub fn new(entry: &Entry, reasons: &Reasons) -> Self {
        let topics = entry.topics();
        let passage = |part: usize, text, verdict, clauses: &[Clause]| {
            let counted: Vec<_> = clauses.iter().filter(|clause| topics.contains(&clause.topic)).collect();
            Passage::new(text, verdict, &counted, reasons.get(&entry.row).map_or(&[], |reasons| &reasons[part]))
        };
        Self {
            row: entry.row,
            review: passage(0, &entry.text, &entry.verdict, &entry.clauses),
            stars: entry.stars,
            date: entry.date,
            product: entry.product,
            follow_up: entry.follow_up.as_ref().map(|later| passage(1, &later.text, &later.verdict, &later.clauses)),
        }
    }
}

impl Passage {
    fn new(text: &str, verdict: &Verdict, clauses: &[&Clause], reasons: &[Span]) -> Self {
        let needed = clauses.iter().filter(|clause| !matches!(clause.topic, Topic::Praise { .. }));
        let needed = needed.map(|clause| clause.span().end).chain(reasons.iter().map(|reason| reason.end));
        let (text, origins) = readable(text, needed.fold(MAX_CHARS, usize::max));
        let shown = |span: &Span| {
            let [start, end] = [span.start, span.end].map(|at| origins.partition_point(|&origin| origin < at));
            (start < end).then_some((start, end))
        };
        let clauses = clauses.iter().filter_map(|clause| {
            let (start, end) = shown(&clause.span())?;
            Some((clause.topic.to_string(), start, end))
        });
        Self {
            text,
            verdict: tag_of(verdict),
            clauses: clauses.collect(),
            reasons: reasons.iter().filter_map(shown).collect(),
        }
    }

    /// At most `most` characters, with the clauses about `topic` marked. They hold the first of these, or else
    /// the weightiest reason.
    pub fn excerpt(&self, topic: Option<Topic>, most: usize) -> Vec<Run> {
        let key = topic.map(|topic| topic.to_string());
        let about = self.clauses.iter().filter(|(found, ..)| Some(found) == key.as_ref());
        let clauses: Vec<_> = about.map(|&(_, start, end)| (start, end)).collect();
        let length = self.text.chars().count();
        let from = match clauses.first().or(self.reasons.first()) {
            Some(&(start, end)) if end > most => start.saturating_sub(LEAD_IN_CHARS).min(length - most),
            _ => 0,
        };
        let within = |spans: &[(usize, usize)], at| spans.iter().any(|&(start, end)| (start..end).contains(&at));
        let shown = self.text.chars().enumerate().skip(from).take(most);
        let shown = shown.map(|(at, character)| (character, [within(&clauses, at), within(&self.reasons, at)]));
        let cut = |is_cut: bool| is_cut.then_some(('…', [false; 2]));
        let characters: Vec<_> = cut(from > 0).into_iter().chain(shown).chain(cut(from + most < length)).collect();
        let runs = characters.chunk_by(|a, b| a.1 == b.1).map(|run| {
            let [in_clause, is_reason] = run[0].1;
            Run { text: run.iter().map(|(character, _)| character).collect(), in_clause, is_reason }
        });
        runs.collect()
    }
}

/// The class and wording of each kind of verdict.
pub fn tags(language: Language) -> [(&'static str, &'static str); 5] {
    [
        ("positive", language.polarity(Polarity::Positive)),
        ("neutral", language.polarity(Polarity::Neutral)),
        ("negative", language.polarity(Polarity::Negative)),
        ("neutral", language.pick("中性偏负", "Leans negative")),
        ("silent", language.pick("未分析", "Not analysed")),
    ]
}

fn tag_of(verdict: &Verdict) -> usize {
    match verdict.polarity {
        _ if verdict.leans_negative() => 3,
        Some(Polarity::Positive) => 0,
        Some(Polarity::Neutral) => 1,
        Some(Polarity::Negative) => 2,
        None => 4,
    }
}

/// The text without markup, invisible characters and private numbers, but in the buyer's own
/// letter case, punctuation and script, and where each of its characters stood in `review`.
/// Masking the cleaned text catches every spelling of a digit.
fn readable(review: &str, most: usize) -> (String, Vec<usize>) {
    // Twice what is shown, so that the cut cannot split a number that is then not recognised.
    let original: Vec<char> = review.chars().take(2 * most).collect();
    let cleaned = clean(&String::from_iter(&original));
    let masked = private::mask(cleaned.text());
    let mut chars = masked.chars().enumerate().map(|(at, plain)| {
        let origin = cleaned.original(at..at + 1);
        match original[origin.clone()] {
            [own] if plain != '*' && !plain.is_whitespace() => (own, origin.start),
            _ => (plain, origin.start),
        }
    });
    let (mut shown, origins): (String, Vec<usize>) = chars.by_ref().take(most).unzip();
    if chars.next().is_some() || review.chars().nth(original.len()).is_some() {
        shown.push('…');
    }
    (shown, origins)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readable(review: &str) -> String {
        super::readable(review, MAX_CHARS).0
    }

    #[test]
    fn a_quote_keeps_its_spelling_and_loses_its_markup() {
        assert_eq!(readable("這個iPhone，很好！&amp;<br>\u{202e}快"), "這個iPhone，很好！&\n快");
    }

    #[test]
    fn a_number_is_masked_in_any_spelling() {
        for phone in ["１３８１２３４５６７８", "138<b>1234</b>5678", "138\u{200b}1234567&#56;"] {
            assert_eq!(readable(&format!("电话{phone}。")), "电话***********。");
        }
    }

    #[test]
    fn a_long_review_is_cut_with_a_mark() {
        assert_eq!(readable(&"好".repeat(9000)), "好".repeat(MAX_CHARS) + "…");
    }
}
