//! A workbook of original cells and results.

use std::io::{self, Write};

use rust_xlsxwriter::Workbook;

use super::output_failed;
use crate::{Cell, Result};

/// Writes an xlsx workbook row by row, in constant memory.
pub struct WorkbookWriter<W: Write + Send> {
    output: W,
    book: Workbook,
    originals: usize,
    row: u32,
}

impl<W: Write + Send> WorkbookWriter<W> {
    /// Starts a sheet whose header is `original` followed by `results`.
    pub fn new(
        output: W,
        sheet: &str,
        original: &[impl AsRef<str>],
        results: &[impl AsRef<str>],
    ) -> Result<Self> {
        let mut book = Workbook::new();
        book.add_worksheet_with_constant_memory()
            .map_err(failed)?
            .set_name(sheet)
            .map_err(failed)?;
        let mut writer = Self {
            output,
            book,
            originals: original.len(),
            row: 0,
        };
        let original: Vec<Cell> = original.iter().map(|name| name.as_ref().into()).collect();
        let results: Vec<Cell> = results.iter().map(|name| name.as_ref().into()).collect();
        writer.write_row(&original, &results)?;
        Ok(writer)
    }

    /// `original` is [`Review::cells`](crate::Review::cells); values beyond its header go after the results.
    pub fn write_row(&mut self, original: &[Cell], results: &[Cell]) -> Result<()> {
        let sheet = self.book.worksheet_from_index(0).map_err(failed)?;
        for (column, cell) in original
            .iter()
            .take(self.originals)
            .chain(results)
            .enumerate()
        {
            sheet
                .write_string(self.row, column as u16, cell.as_text())
                .map_err(failed)?;
        }
        self.row += 1;
        Ok(())
    }

    /// Completes the workbook, and gives the output back.
    pub fn finish(mut self) -> Result<W> {
        self.book.save_to_writer(&mut self.output).map_err(failed)?;
        Ok(self.output)
    }
}

fn failed(error: rust_xlsxwriter::XlsxError) -> crate::Error {
    output_failed(io::Error::other(error))
}
