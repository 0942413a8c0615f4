//! A workbook of original cells and results.

use std::io::{self, Write};

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use rust_xlsxwriter::utility::{quote_sheet_name, row_col_to_cell};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::output_failed;
use crate::layout::is_named;
use crate::{Cell, Error, Result, Role, Timestamp};

const SHEET_ROWS: u32 = 1_048_576;
/// What Excel holds in one cell, in UTF-16 units.
const CELL_UNITS: usize = 32_767;
/// Past this, a sheet needs the zip extension for large files, which some programs reject.
const PLAIN_ZIP_BYTES: u64 = 3 << 30;
const OVERFLOW_SHEET: &str = "超长单元格 Long cells";

/// Writes an xlsx workbook row by row, in constant memory.
///
/// Every sheet has a frozen header and a filter, and a full one is followed by another. Text that
/// is too long for a cell goes on in a last sheet, beside that cell's address.
pub struct WorkbookWriter<W: Write + Send> {
    output: W,
    book: Workbook,
    originals: usize,
    results: usize,
    main: Sheets,
    overflow: Sheets,
    formats: Formats,
    /// No less than the bytes of XML so far.
    bytes: u64,
}

impl<W: Write + Send> WorkbookWriter<W> {
    /// Starts a sheet whose header is `original` followed by `results`. A result that is called as
    /// an original column is gets a number, as in `label (2)`.
    pub fn new(output: W, sheet: &str, original: &[impl AsRef<str>], results: &[impl AsRef<str>]) -> Result<Self> {
        let mut header: Vec<String> = original.iter().map(|name| name.as_ref().to_owned()).collect();
        for name in results.iter().map(AsRef::as_ref) {
            let mut candidates = (1..).map(|count| numbered(name, count));
            header.extend(candidates.find(|candidate| !header.contains(candidate)));
        }
        let overflow_header = ["单元格 Cell", "段 Part", "续文 Continued text"].map(String::from);
        let mut book = Workbook::new();
        // The default level takes several times as long.
        book.set_zip_compression_level(2);
        let mut main = Sheets::new(sheet, header);
        main.start_sheet(&mut book).map_err(failed)?;
        Ok(Self {
            output,
            book,
            originals: original.len(),
            results: results.len(),
            main,
            overflow: Sheets::new(OVERFLOW_SHEET, overflow_header.to_vec()),
            formats: Formats::new(),
            bytes: 0,
        })
    }

    /// `original` is [`Review::cells`](crate::Review::cells); values beyond its header go after
    /// the results.
    pub fn write_row(&mut self, original: &[Cell], results: &[Cell]) -> Result<()> {
        let (named, surplus) = original.split_at(original.len().min(self.originals));
        let after_results = self.originals + self.results.max(results.len());
        let cells = (0..).zip(named).chain((self.originals..).zip(results)).chain((after_results..).zip(surplus));
        self.write_cells(cells).map_err(failed)
    }

    fn write_cells<'a>(&mut self, cells: impl Iterator<Item = (usize, &'a Cell)>) -> Result<(), XlsxError> {
        let row = self.main.next_row(&mut self.book)?;
        for (column, cell) in cells {
            let column = u16::try_from(column).unwrap_or(u16::MAX);
            self.bytes += 64;
            let Cell::Text(text) = cell else {
                self.formats.write(self.main.sheet(), row, column, cell)?;
                continue;
            };
            self.bytes += 2 * text.len() as u64;
            let (first, mut rest) = cut(text);
            self.main.sheet().write_string(row, column, first)?;
            let mut part = 1;
            while !rest.is_empty() {
                let address =
                    format!("{}!{}", quote_sheet_name(&self.main.sheet().name()), row_col_to_cell(row, column));
                let piece;
                (piece, rest) = cut(rest);
                part += 1;
                let at = self.overflow.next_row(&mut self.book)?;
                self.overflow
                    .sheet()
                    .write_string(at, 0, address)?
                    .write_number(at, 1, part)?
                    .write_string(at, 2, piece)?;
            }
        }
        Ok(())
    }

    /// Completes the workbook, and gives the output back.
    pub fn finish(mut self) -> Result<W> {
        for sheets in [self.main, self.overflow] {
            sheets.add_to(&mut self.book).map_err(failed)?;
        }
        self.book.use_zip_large_file(self.bytes > PLAIN_ZIP_BYTES);
        self.book.save_to_writer(&mut self.output).map_err(failed)?;
        self.output.flush().map_err(output_failed)?;
        Ok(self.output)
    }
}

/// Sheets with one header, each going on from the one before.
struct Sheets {
    name: String,
    header: Vec<String>,
    /// Each sheet, and how many rows it has.
    sheets: Vec<(Worksheet, u32)>,
    capacity: u32,
}

impl Sheets {
    fn new(name: &str, header: Vec<String>) -> Self {
        Self { name: name.to_owned(), header, sheets: Vec::new(), capacity: SHEET_ROWS }
    }

    fn start_sheet(&mut self, book: &mut Workbook) -> Result<(), XlsxError> {
        let mut sheet = book.new_worksheet_with_constant_memory()?;
        sheet.set_name(numbered(&self.name, self.sheets.len() + 1))?.set_freeze_panes(1, 0)?;
        let bold = Format::new().set_bold();
        for (column, name) in (0..=u16::MAX).zip(&self.header) {
            let is_review = [Role::Text, Role::FollowUp].iter().any(|role| is_named(name, *role));
            sheet.set_column_width(column, if is_review { 60 } else { 20 })?;
            sheet.write_string_with_format(0, column, cut(name).0, &bold)?;
        }
        self.sheets.push((sheet, 1));
        Ok(())
    }

    fn next_row(&mut self, book: &mut Workbook) -> Result<u32, XlsxError> {
        if self.sheets.last().is_none_or(|(_, rows)| *rows == self.capacity) {
            self.start_sheet(book)?;
        }
        let last = self.sheets.len() - 1;
        self.sheets[last].1 += 1;
        Ok(self.sheets[last].1 - 1)
    }

    /// The sheet of the row that [`next_row`](Self::next_row) gave.
    fn sheet(&mut self) -> &mut Worksheet {
        let last = self.sheets.len() - 1;
        &mut self.sheets[last].0
    }

    fn add_to(self, book: &mut Workbook) -> Result<(), XlsxError> {
        for (mut sheet, rows) in self.sheets {
            sheet.autofilter(0, 0, rows - 1, self.header.len().saturating_sub(1) as u16)?;
            book.push_worksheet(sheet);
        }
        Ok(())
    }
}

struct Formats {
    day: Format,
    moment: Format,
    all_digits: Format,
}

impl Formats {
    fn new() -> Self {
        let format = |pattern| Format::new().set_num_format(pattern);
        Self { day: format("yyyy-mm-dd"), moment: format("yyyy-mm-dd hh:mm:ss"), all_digits: format("0") }
    }

    fn write(&self, sheet: &mut Worksheet, row: u32, column: u16, cell: &Cell) -> Result<(), XlsxError> {
        match *cell {
            Cell::Empty => return Ok(()),
            // Excel shows 12 digits as 1.2E+11, and keeps only 15.
            Cell::Integer(value) if value.unsigned_abs() < 10_u64.pow(11) => {
                sheet.write_number(row, column, value as f64)
            }
            Cell::Integer(value) if value.unsigned_abs() < 10_u64.pow(15) => {
                sheet.write_number_with_format(row, column, value as f64, &self.all_digits)
            }
            Cell::Number(value) if value.is_finite() => sheet.write_number(row, column, value),
            Cell::Bool(value) => sheet.write_boolean(row, column, value),
            Cell::Date(date) if (1901..10_000).contains(&date.day.year()) => {
                let format = if date.time.is_some() { &self.moment } else { &self.day };
                sheet.write_number_with_format(row, column, serial(date), format)
            }
            _ => sheet.write_string(row, column, cell.as_text()),
        }?;
        Ok(())
    }
}

/// Days since Excel's day 0.
fn serial(date: Timestamp) -> f64 {
    let origin = NaiveDateTime::from(NaiveDate::from_ymd_opt(1899, 12, 30).unwrap_or_default());
    let moment = date.day.and_time(date.time.unwrap_or(NaiveTime::MIN));
    (moment - origin).num_milliseconds() as f64 / 86_400_000.0
}

/// What fits in one cell, and the rest.
fn cut(text: &str) -> (&str, &str) {
    if text.len() <= CELL_UNITS {
        return (text, "");
    }
    let mut units = 0;
    let end = text.find(|character: char| {
        units += character.len_utf16();
        units > CELL_UNITS
    });
    text.split_at(end.unwrap_or(text.len()))
}

fn numbered(name: &str, count: usize) -> String {
    if count == 1 { name.to_owned() } else { format!("{name} ({count})") }
}

fn failed(error: XlsxError) -> Error {
    output_failed(match error {
        XlsxError::IoError(cause) => cause,
        other => io::Error::other(other),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ReadOptions, Reviews, Source};

    #[test]
    fn rows_past_a_full_sheet_go_on_in_the_next() {
        let mut writer = WorkbookWriter::new(Vec::new(), "评论", &["评论内容"], &["结果"]).unwrap();
        writer.main.capacity = 3;
        for index in 0..5 {
            writer.write_row(&[format!("第{index}条").into()], &["ok".into()]).unwrap();
        }
        let file = Source::bytes("a.xlsx", writer.finish().unwrap());
        let reviews = Reviews::open(&[file], &ReadOptions::default()).unwrap();
        let found: Vec<String> =
            reviews.map(Result::unwrap).map(|review| format!("{} {}", review.place, review.text)).collect();
        let expected = [
            "a.xlsx, sheet \"评论\", line 2 第0条",
            "a.xlsx, sheet \"评论\", line 3 第1条",
            "a.xlsx, sheet \"评论 (2)\", line 2 第2条",
            "a.xlsx, sheet \"评论 (2)\", line 3 第3条",
            "a.xlsx, sheet \"评论 (3)\", line 2 第4条",
        ];
        assert_eq!(found, expected);
    }
}
