//! What the reader passed over or mended, counted so that the user can be told.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddity {
    Title,
    RepeatedHeader,
    Footer,
    Short,
    Surplus,
    Rejoined,
    PartialDate,
}

impl Oddity {
    fn description(self) -> &'static str {
        match self {
            Self::Title => "skipped as a title",
            Self::RepeatedHeader => "skipped as a repeat of the header",
            Self::Footer => "skipped as a total or footer",
            Self::Short => "with fewer cells than the table has columns",
            Self::Surplus => "with more cells than the table has columns",
            Self::Rejoined => "with an unquoted separator, which was kept in the text",
            Self::PartialDate => "left undated, because the date names no certain day",
        }
    }
}

/// For each oddity of one table, its first line and its count.
#[derive(Default)]
pub struct Tally(BTreeMap<Oddity, (u64, u64)>);

impl Tally {
    pub fn add(&mut self, oddity: Oddity, line: u64) {
        self.0.entry(oddity).or_insert((line, 0)).1 += 1;
    }

    pub fn notes(&self, file: &str) -> Vec<String> {
        let note = |(oddity, &(line, count)): (&Oddity, &(u64, u64))| match count {
            1 => format!("{file}: 1 row {} (line {line})", oddity.description()),
            _ => format!("{file}: {count} rows {} (the first at line {line})", oddity.description()),
        };
        self.0.iter().map(note).collect()
    }
}
