//! File formats, each brought to one shape: tables that yield rows of cells.

mod delimited;
mod json;
mod parquet;
mod text;
mod unpacked;
mod workbook;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use text::{read_lines, read_text};

use crate::input::{Input, Pass};
use crate::{Cell, Error, Place, ReadOptions, Result, Source, limits};

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub line: u64,
    pub cells: Vec<Cell>,
    /// Whether a cell stood in quotes. If so, no separator in the row is a stray one.
    pub quoted: bool,
    /// Bytes of the table's `size` that lie behind this row.
    pub read: u64,
}

impl Row {
    pub fn cell(&self, column: usize) -> &Cell {
        self.cells.get(column).unwrap_or(&Cell::Empty)
    }

    pub fn filled(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| !cell.is_blank())
    }

    /// The count of cells up to the last one that is not blank.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
    }

    fn text_bytes(&self) -> usize {
        let length = |cell: &Cell| {
            if let Cell::Text(text) = cell { text.len() } else { 0 }
        };
        self.cells.iter().map(length).sum()
    }

    /// Roughly the memory that the row takes.
    pub fn weight(&self) -> usize {
        self.text_bytes() + size_of_val(&self.cells[..])
    }
}

/// Why a scan ends early.
pub enum Stop {
    Enough,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Flow<T = ()> = std::result::Result<T, Stop>;

trait Format: Send {
    /// Hands every row to `emit`, from the first.
    fn scan(&mut self, pass: Pass, emit: &mut dyn FnMut(Row) -> Flow) -> Flow;

    /// The column names seen so far, if the format keeps them apart from the rows.
    fn keys(&self) -> &[String] {
        &[]
    }
}

/// What the later steps need to know of a format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Every cell is text. With no separator, a row is one cell.
    Delimited {
        separator: Option<char>,
        width: usize,
    },
    /// Any record may bring a new key.
    Json,
    Sheet,
    Parquet,
}

/// A file, or one sheet of a workbook.
pub struct Table {
    pub name: Arc<str>,
    /// Its share of the file's bytes.
    pub size: Option<u64>,
    pub style: Style,
    format: Box<dyn Format>,
}

impl Table {
    /// Hands `emit` every row but the blank ones, from the first, until it says [`Stop::Enough`].
    pub fn scan(&mut self, pass: Pass, mut emit: impl FnMut(Row) -> Flow) -> Result<()> {
        let (name, style) = (&self.name, self.style);
        let mut checked = |row: Row| {
            let place = || Place { file: name.clone(), line: row.line };
            if row.text_bytes() > limits::ROW_BYTES {
                return Err(row_too_long(place()).into());
            }
            // A record with no values is still a record, and `""` is how CSV writes a lone empty cell.
            let stated = matches!(style, Style::Json | Style::Parquet) || (row.quoted && row.cells.len() == 1);
            if stated || row.extent() > 0 { emit(row) } else { Ok(()) }
        };
        match guarded(name, || Ok(self.format.scan(pass, &mut checked)))? {
            Ok(()) | Err(Stop::Enough) => Ok(()),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    pub fn keys(&self) -> &[String] {
        self.format.keys()
    }

    pub fn place(&self, line: u64) -> Place {
        Place { file: self.name.clone(), line }
    }
}

/// The tables of a source. The format is told from the content, since names often lie.
pub fn open(source: &Source, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Vec<Table>> {
    let mut input = Input::open(source)?;
    let name = input.name.clone();
    let head = input.head(text::HEAD_BYTES)?;
    match &head[..] {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => guarded(&name, || workbook::open(input, notes)),
        [b'P', b'A', b'R', b'1', ..] => guarded(&name, || Ok(vec![parquet::open(input)?])),
        _ => {
            let mut file = text::TextFile::new(input, &head)?;
            if file.starts_as_markup() {
                let what = "a web page or XML, which Excel can open";
                Err(Error::Unsupported { file: name.to_string(), what })
            } else if json::is_json(&file) {
                Ok(vec![json::open(file, options)])
            } else {
                let dialect = delimited::sniff(&mut file, options)?;
                Ok(vec![delimited::open(file, dialect)])
            }
        }
    }
}

/// The workbook and Parquet libraries panic on some damaged files.
fn guarded<T>(file: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(Error::damaged(file, "a table", "its structure is broken")))
}

fn row_too_long(place: impl ToString) -> Error {
    let megabytes = limits::ROW_BYTES / limits::MEGABYTE;
    Error::too_large(place, format!("a cell or row of more than {megabytes} MB"))
}

fn too_many_columns(at: impl ToString) -> Error {
    Error::too_large(at, format!("more than {} columns", limits::COLUMNS))
}

/// `size` shared out in proportion.
fn share(size: u64, part: u64, whole: u64) -> u64 {
    (u128::from(size) * u128::from(part.min(whole)) / u128::from(whole.max(1))) as u64
}
