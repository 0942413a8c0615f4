//! CSV, TSV and one review a line.

mod sniff;
mod split;

pub use sniff::sniff;

use super::text::TextFile;
use super::{Flow, Format, Row, Style, Table};
use crate::input::Pass;
use split::Splitter;

#[derive(Clone, Copy)]
pub struct Dialect {
    /// With none, a row is one cell.
    separator: Option<char>,
    quotes: Quotes,
    /// The cells in a sound row.
    width: usize,
}

/// What a quote at the start of a cell means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quotes {
    /// It opens a quoted cell, as in CSV.
    Expected,
    /// It does where that works out. Most tab-separated files are written with no quoting.
    Possible,
    /// It is part of the review.
    Literal,
}

struct Delimited {
    file: TextFile,
    dialect: Dialect,
}

pub fn open(file: TextFile, dialect: Dialect) -> Table {
    Table {
        name: file.input.name.clone(),
        size: file.input.size,
        style: Style::Delimited { separator: dialect.separator, width: dialect.width },
        format: Box::new(Delimited { file, dialect }),
    }
}

impl Format for Delimited {
    fn scan(&mut self, pass: Pass, emit: &mut dyn FnMut(Row) -> Flow) -> Flow {
        let mut splitter = Splitter::new(self.file.text(pass)?, self.dialect);
        while let Some(row) = splitter.next_row()? {
            emit(row)?;
        }
        Ok(())
    }
}
