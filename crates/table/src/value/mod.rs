//! What a cell's value means, however it is spelled.

pub mod date;
pub mod follow_up;
pub mod stars;

use std::borrow::Cow;

pub use date::BEIJING;

use crate::Cell;

/// What exports write where they have no value.
const MISSING: &[&str] = &[
    "",
    "-",
    "--",
    "—",
    "/",
    "?",
    "[]",
    "\\n",
    "na",
    "n/a",
    "nan",
    "nat",
    "<na>",
    "nil",
    "none",
    "null",
    "undefined",
    "unknown",
    "无",
    "暂无",
    "空",
    "未知",
    "未评分",
    "无评分",
    "暂无评分",
    "未评价",
    "未打分",
    "未填写",
];

/// The kind of value in a cell, as far as the cell alone shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Missing,
    Number,
    Date,
    /// Stars spelled out, such as `star5`.
    Stars,
    /// A word such as `positive` or `差评`.
    Polarity,
    Text,
}

impl Kind {
    pub const ALL: [Self; 6] = [Self::Missing, Self::Number, Self::Date, Self::Stars, Self::Polarity, Self::Text];

    pub fn of(cell: &Cell) -> Self {
        match cell {
            Cell::Date(_) => return Self::Date,
            Cell::Text(text) if text.trim().len() > 80 => return Self::Text,
            _ => {}
        }
        let Some(text) = plain(cell) else {
            return Self::Missing;
        };
        if number(&text).is_some() {
            Self::Number
        } else if polarity(&text).is_some() {
            Self::Polarity
        } else if stars::parse(&text).is_some() {
            Self::Stars
        } else if date::parse(&text).is_some() {
            Self::Date
        } else {
            Self::Text
        }
    }

    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Missing | Self::Text)
    }
}

/// The cell's text without padding, and without what protects it from Excel (`="5"`) or is left of
/// a scraper's list (`['5']`). `None` if it stands for no value.
pub fn bare(cell: &Cell) -> Option<Cow<'_, str>> {
    let Cell::Text(text) = cell else {
        return Some(cell.as_text()).filter(|text| !text.is_empty());
    };
    let trim = |text| str::trim_matches(text, |c: char| c.is_whitespace() || c.is_control() || c == '\u{200b}');
    let text = trim(text);
    let unwrapped = [("=\"", "\""), ("['", "']"), ("[\"", "\"]"), ("'", "'"), ("'", "")]
        .iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    let text = trim(unwrapped.unwrap_or(text));
    let spreadsheet_error = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"].contains(&text);
    let missing = spreadsheet_error || MISSING.iter().any(|marker| text.eq_ignore_ascii_case(marker));
    (!missing).then_some(text.into())
}

/// [`bare`], in lower case and without full-width forms.
pub fn plain(cell: &Cell) -> Option<Cow<'_, str>> {
    let text = bare(cell)?;
    if text.chars().all(|c| fold(c) == c) { Some(text) } else { Some(text.chars().map(fold).collect()) }
}

pub fn fold(character: char) -> char {
    let narrow = match character {
        '！'..='～' => char::from((character as u32 - 0xfee0) as u8),
        '−' => '-',
        _ => character,
    };
    narrow.to_ascii_lowercase()
}

pub fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A whole number, also where a data frame wrote it as `1.0`.
pub fn integer(cell: &Cell) -> Option<i64> {
    let number = number(&plain(cell)?)?;
    (number.fract() == 0.0).then_some(number as i64)
}

/// A number that is not whole.
pub fn fraction(cell: &Cell) -> Option<f64> {
    number(&plain(cell)?).filter(|value| value.fract() != 0.0)
}

pub fn rating(cell: &Cell) -> Option<stars::Rating> {
    stars::parse(&plain(cell)?)
}

/// `positive`, `neutral` or `negative`, if `label` is a usual word for one of them.
pub fn polarity(label: &str) -> Option<&'static str> {
    const WORDS: [(&str, &[&str]); 3] = [
        ("positive", &["positive", "pos", "好评", "好評", "正面", "正向", "积极", "積極"]),
        ("neutral", &["neutral", "neu", "中评", "中評", "中性", "中立"]),
        ("negative", &["negative", "neg", "差评", "差評", "负面", "負面", "负向", "消极", "消極"]),
    ];
    let matches = |words: &[&str]| words.iter().any(|word| label.eq_ignore_ascii_case(word));
    WORDS.iter().find(|(_, words)| matches(words)).map(|(name, _)| *name)
}

pub fn is_chinese(character: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&character)
}
