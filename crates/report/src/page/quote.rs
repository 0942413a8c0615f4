//! A review as the page shows it.

use chrono::NaiveDate;
use haoping_text::clean;
use serde::Serialize;

use crate::entry::{Entry, Verdict};
use crate::{Language, Polarity, private};

/// The workbook has the rest.
const MAX_CHARS: usize = 1500;

/// The keys are short because the page holds tens of thousands of these.
#[derive(Serialize)]
pub struct Quote {
    #[serde(rename = "n")]
    pub row: usize,
    #[serde(rename = "t")]
    pub text: String,
    /// An index into [`tags`].
    #[serde(rename = "v")]
    pub verdict: usize,
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    pub stars: Option<f32>,
    #[serde(rename = "d", skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
    /// An index into the page's list of products.
    #[serde(rename = "p", skip_serializing_if = "Option::is_none")]
    pub product: Option<usize>,
    #[serde(rename = "f", skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<(String, usize)>,
}

impl Quote {
    pub fn new(entry: &Entry) -> Self {
        Self {
            row: entry.row,
            text: readable(&entry.text),
            verdict: tag_of(&entry.verdict),
            stars: entry.stars,
            date: entry.date,
            product: entry.product,
            follow_up: entry.follow_up.as_ref().map(|f| (readable(&f.text), tag_of(&f.verdict))),
        }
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
/// letter case, punctuation and script. Masking the cleaned text catches every spelling of a digit.
fn readable(review: &str) -> String {
    // Twice what is shown, so that the cut cannot split a number that is then not recognised.
    let original: Vec<char> = review.chars().take(2 * MAX_CHARS).collect();
    let cleaned = clean(&String::from_iter(&original));
    let masked = private::mask(cleaned.text());
    let mut chars = masked.chars().enumerate().map(|(at, plain)| match original[cleaned.original(at..at + 1)] {
        [own] if plain != '*' && !plain.is_whitespace() => own,
        _ => plain,
    });
    let mut shown: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_some() || review.chars().nth(original.len()).is_some() {
        shown.push('…');
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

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
