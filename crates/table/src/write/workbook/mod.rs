//! A workbook of original cells and results.
//!
//! rust_xlsxwriter writes and compresses a sheet on one thread, which many cores would wait for. So it makes only the
//! frame, which is all but the rows. Those are written (`rows`) and compressed (`deflated`) in blocks, on any thread.

mod deflated;
mod rows;

use std::io::{self, Cursor, Write};

use rust_xlsxwriter::utility::{quote_sheet_name, row_col_to_cell};
use rust_xlsxwriter::{Format, Workbook, XlsxError};
use zip::{ZipArchive, ZipWriter};

use super::output_failed;
use crate::layout::is_named;
use crate::{Cell, Result, Role};
use rows::{NUMBER_FORMATS, Rows};

const SHEET_ROWS: u32 = 1_048_576;
/// What Excel holds in one cell, in UTF-16 units.
const CELL_UNITS: usize = 32_767;
const OVERFLOW_SHEET: &str = "超长单元格 Long cells";

/// Writes an xlsx workbook row by row, in constant memory, on the current rayon pool.
///
/// Every sheet has a frozen header and a filter, and a full one is followed by another. Text that
/// is too long for a cell goes on in a last sheet, beside that cell's address.
pub struct WorkbookWriter<W: Write> {
    output: W,
    originals: usize,
    main: Sheets,
    overflow: Sheets,
}

impl<W: Write> WorkbookWriter<W> {
    /// Starts a sheet whose header is `original` followed by `results`. A result that is called as
    /// an original column is gets a number, as in `label (2)`.
    pub fn new(output: W, sheet: &str, original: &[impl AsRef<str>], results: &[impl AsRef<str>]) -> Result<Self> {
        let mut header: Vec<String> = original.iter().map(|name| name.as_ref().to_owned()).collect();
        for name in results.iter().map(AsRef::as_ref) {
            let mut candidates = (1..).map(|count| numbered(name, count));
            header.extend(candidates.find(|candidate| !header.contains(candidate)));
        }
        let overflow_header = ["单元格 Cell", "段 Part", "续文 Continued text"].map(String::from);
        let main = Sheets { sheets: vec![Rows::new()], ..Sheets::new(sheet, header) };
        // A name or a header that Excel cannot hold is refused before any work.
        frame([&main]).map_err(|cause| output_failed(io::Error::other(cause)))?;
        Ok(Self {
            output,
            originals: original.len(),
            main,
            overflow: Sheets::new(OVERFLOW_SHEET, overflow_header.into()),
        })
    }

    /// `original` is [`Review::cells`](crate::Review::cells); values beyond its header go after
    /// the results.
    pub fn write_row(&mut self, original: Vec<Cell>, results: Vec<Cell>) -> Result<()> {
        let mut cells = original;
        let surplus = cells.split_off(cells.len().min(self.originals));
        cells.resize(self.originals, Cell::Empty);
        cells.extend(results);
        if !surplus.is_empty() {
            cells.resize(cells.len().max(self.main.header.len()), Cell::Empty);
            cells.extend(surplus);
        }
        self.write_cells(cells).map_err(output_failed)
    }

    fn write_cells(&mut self, mut cells: Vec<Cell>) -> io::Result<()> {
        let row = self.main.with_room()?.count();
        for (column, cell) in (0..=u16::MAX).zip(&mut cells) {
            let Cell::Text(text) = cell else { continue };
            let (first, mut rest) = cut(text);
            let mut part = 1;
            while !rest.is_empty() {
                let sheet = quote_sheet_name(&numbered(&self.main.name, self.main.sheets.len()));
                let address = format!("{sheet}!{}", row_col_to_cell(row, column));
                let piece;
                (piece, rest) = cut(rest);
                part += 1;
                self.overflow.with_room()?.push(vec![address.into(), Cell::Integer(part), piece.into()])?;
            }
            text.truncate(first.len());
        }
        self.main.with_room()?.push(cells)
    }

    /// Completes the workbook, and gives the output back.
    pub fn finish(mut self) -> Result<W> {
        fill_frame(&mut self.output, self.main, self.overflow).map_err(output_failed)?;
        Ok(self.output)
    }
}

/// Sheets with one header, each going on from the one before.
struct Sheets {
    name: String,
    header: Vec<String>,
    sheets: Vec<Rows>,
    capacity: u32,
}

impl Sheets {
    fn new(name: &str, header: Vec<String>) -> Self {
        Self { name: name.to_owned(), header, sheets: Vec::new(), capacity: SHEET_ROWS }
    }

    /// The sheet that takes the next row.
    fn with_room(&mut self) -> io::Result<&mut Rows> {
        if self.sheets.last().is_none_or(|rows| rows.count() == self.capacity) {
            self.sheets.last_mut().map_or(Ok(()), Rows::flush)?;
            self.sheets.push(Rows::new());
        }
        let last = self.sheets.len() - 1;
        Ok(&mut self.sheets[last])
    }
}

/// The workbook with its headers. A number in each sheet's last cell gives the sheet its size.
fn frame<'a>(all: impl IntoIterator<Item = &'a Sheets>) -> Result<Vec<u8>, XlsxError> {
    let (mut book, bold) = (Workbook::new(), Format::new().set_bold());
    NUMBER_FORMATS.iter().for_each(|pattern| book.register_format(&Format::new().set_num_format(*pattern)));
    let last_of = |columns: usize| u16::try_from(columns.saturating_sub(1)).unwrap_or(u16::MAX);
    for Sheets { name, header, sheets, .. } in all {
        for (number, rows) in (1..).zip(sheets) {
            let mut sheet = book.new_worksheet_with_constant_memory()?;
            sheet.set_name(numbered(name, number))?.set_freeze_panes(1, 0)?;
            // Even a header with no names is a row.
            sheet.write_blank(0, 0, &bold)?;
            for (column, name) in (0..=u16::MAX).zip(header) {
                let is_review = [Role::Text, Role::FollowUp].iter().any(|role| is_named(name, *role));
                sheet.set_column_width(column, if is_review { 60 } else { 20 })?;
                sheet.write_string_with_format(0, column, cut(name).0, &bold)?;
            }
            if rows.count() > 1 {
                sheet.write_number(rows.count() - 1, last_of(rows.columns()), 0)?;
            }
            sheet.autofilter(0, 0, rows.count() - 1, last_of(header.len()))?;
            book.push_worksheet(sheet);
        }
    }
    book.save_to_buffer()
}

fn fill_frame(output: &mut impl Write, main: Sheets, overflow: Sheets) -> io::Result<()> {
    let mut frame = ZipArchive::new(Cursor::new(frame([&main, &overflow]).map_err(io::Error::other)?))?;
    let paths = (1..).map(|number| format!("xl/worksheets/sheet{number}.xml"));
    let mut sheets: Vec<_> = paths.zip(main.sheets.into_iter().chain(overflow.sheets)).collect();
    let mut archive = ZipWriter::new_stream(&mut *output);
    for index in 0..frame.len() {
        let part = frame.by_index(index)?;
        let Some(at) = sheets.iter().position(|(path, _)| path.as_bytes() == part.name_raw()) else {
            archive.raw_copy_file(part)?;
            continue;
        };
        let (xml, (path, rows)) = (io::read_to_string(part)?, sheets.remove(at));
        // Only the number that marks the last cell stands between the header and the end of the rows.
        let start = xml.find("</row>").expect("a sheet has a header") + "</row>".len();
        let end = xml.find("</sheetData>").expect("a sheet's rows end");
        rows.finish()?.add_to(&mut archive, &path, &xml[..start], &xml[end..])?;
    }
    archive.finish()?;
    output.flush()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ReadOptions, Reviews, Source};

    #[test]
    fn rows_past_a_full_sheet_go_on_in_the_next() {
        let mut writer = WorkbookWriter::new(Vec::new(), "评论", &["评论内容"], &["结果"]).unwrap();
        writer.main.capacity = 3;
        for index in 0..5 {
            writer.write_row(vec![format!("第{index}条").into()], vec!["ok".into()]).unwrap();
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
