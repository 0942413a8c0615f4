//! CSV that a spreadsheet can open safely.

use std::io::{self, Write};

use super::output_failed;
use crate::{Cell, Result};

/// Writes UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading `'`.
pub struct CsvWriter<W: Write> {
    csv: csv::Writer<W>,
}

impl<W: Write> CsvWriter<W> {
    /// For pipes: no byte-order mark.
    pub fn new(output: W) -> Self {
        Self { csv: csv::WriterBuilder::new().flexible(true).from_writer(output) }
    }

    /// For files: Chinese Excel reads CSV as GBK unless it starts with a byte-order mark.
    pub fn with_bom(mut output: W) -> Result<Self> {
        output.write_all("\u{feff}".as_bytes()).map_err(output_failed)?;
        Ok(Self::new(output))
    }

    pub fn write_header(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        let cells: Vec<Cell> = names.iter().map(|name| name.as_ref().into()).collect();
        self.write_row(&cells)
    }

    pub fn write_row<'a>(&mut self, cells: impl IntoIterator<Item = &'a Cell>) -> Result<()> {
        let fields = cells.into_iter().map(|cell| match cell {
            Cell::Text(text) if is_formula(text) => format!("'{text}").into_bytes(),
            _ => cell.as_text().into_owned().into_bytes(),
        });
        self.csv.write_record(fields).map_err(|error| {
            // The plain conversion would hide a closed pipe behind `ErrorKind::Other`.
            output_failed(match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            })
        })
    }

    /// Flushes, and gives the output back.
    pub fn finish(self) -> Result<W> {
        self.csv.into_inner().map_err(|error| output_failed(error.into_error()))
    }
}

/// Excel in East Asian locales also takes the full-width signs.
fn is_formula(text: &str) -> bool {
    const SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(SIGNS)
}
