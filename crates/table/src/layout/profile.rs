//! What the first rows show of one column.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::Cell;
use crate::format::Row;
use crate::value::{Kind, is_chinese};

pub struct Profile<'a> {
    /// The cells that hold a value.
    pub values: Vec<&'a Cell>,
    /// The commonest kind among them.
    pub kind: Kind,
}

impl<'a> Profile<'a> {
    pub fn new(rows: &[&'a Row], column: usize) -> Self {
        let cells = rows.iter().map(|row| row.cell(column)).map(|cell| (cell, Kind::of(cell)));
        let (values, kinds): (Vec<_>, Vec<_>) = cells.filter(|(_, kind)| *kind != Kind::Missing).unzip();
        let count = |kind: &Kind| kinds.iter().filter(|found| *found == kind).count();
        let commonest = Kind::ALL.into_iter().max_by_key(count).filter(|_| !values.is_empty());
        Self { values, kind: commonest.unwrap_or(Kind::Missing) }
    }

    /// Whether the column has values and four in five of them pass `test`.
    pub fn mostly(&self, test: impl Fn(&Cell) -> bool) -> bool {
        let passed = self.values.iter().filter(|cell| test(cell)).count();
        passed > 0 && passed * 5 >= self.values.len() * 4
    }

    pub fn distinct(&self) -> HashSet<Cow<'a, str>> {
        self.values.iter().map(|cell| cell.as_text()).collect()
    }

    pub fn prose_share(&self) -> f64 {
        let prose = self.values.iter().filter(|cell| reads_as_prose(&cell.as_text())).count();
        prose as f64 / self.values.len().max(1) as f64
    }

    /// How much varied writing the column holds. Names, titles and sellers' replies count for less.
    pub fn writing(&self) -> usize {
        let weigh = |text: &Cow<str>| {
            let words = text.chars().filter(|c| is_chinese(*c)).count() + text.trim().matches(' ').count();
            let addresses_buyer = ["您", "亲，", "亲爱的"].iter().any(|word| text.contains(word));
            words.min(60) * if reads_as_prose(text) && !addresses_buyer { 10 } else { 1 }
        };
        if self.kind == Kind::Text { self.distinct().iter().map(weigh).sum() } else { 0 }
    }
}

/// Whether `text` has the marks or the little words of a sentence.
pub fn reads_as_prose(text: &str) -> bool {
    text.contains(|c| "，。！？!很不了太挺还没真就都也吧啊".contains(c))
}
