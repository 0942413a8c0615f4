//! xlsx, xls and ods. Each visible sheet is a table.

use std::io::Cursor;
use std::sync::{Arc, Mutex, PoisonError};

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions, Xlsx, XlsxError};
use chrono::{NaiveDate, NaiveDateTime};

use super::unpacked::{self, Package};
use super::{Flow, Format, Row, Style, Table, row_too_long, share, too_many_columns};
use crate::error::quoted;
use crate::input::{Input, Pass};
use crate::{Cell, Error, Place, Result, limits};

type Book = Sheets<Cursor<Vec<u8>>>;

struct Sheet {
    file: Arc<str>,
    book: Arc<Mutex<Book>>,
    name: String,
    size: u64,
}

pub fn open(mut input: Input, notes: &mut Vec<String>) -> Result<Vec<Table>> {
    let file = input.name.clone();
    if input.size.is_some_and(|size| size > limits::WORKBOOK_BYTES) {
        return Err(unpacked::too_many_bytes(&file));
    }
    let book = open_book(&file, input.head(limits::WORKBOOK_BYTES)?)?;
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let (visible, hidden): (Vec<_>, Vec<_>) = sheets.cloned().partition(|sheet| sheet.visible == SheetVisible::Visible);
    notes.extend(hidden.iter().map(|sheet| format!("{file}: left out the hidden sheet {}", quoted(&sheet.name))));

    let book = Arc::new(Mutex::new(book));
    let size = input.size.map(|size| share(size, 1, visible.len() as u64));
    let table = |sheet: &calamine::Sheet| Table {
        name: match visible.len() {
            1 => file.clone(),
            _ => format!("{file}, sheet {}", quoted(&sheet.name)).into(),
        },
        size,
        style: Style::Sheet,
        format: Box::new(Sheet {
            file: file.clone(),
            book: book.clone(),
            name: sheet.name.clone(),
            size: size.unwrap_or(0),
        }),
    };
    Ok(visible.iter().map(table).collect())
}

fn open_book(file: &str, bytes: Vec<u8>) -> Result<Book> {
    if bytes.starts_with(b"PK") {
        return match unpacked::check(file, &bytes)? {
            Package::Xlsx => Xlsx::new(Cursor::new(bytes)).map(Sheets::Xlsx).map_err(|cause| damaged(file, cause)),
            Package::Ods => Ods::new(Cursor::new(bytes)).map(Sheets::Ods).map_err(|cause| damaged(file, cause)),
        };
    }
    let locked = || Error::Unsupported { file: file.to_owned(), what: "protected by a password" };
    // An encrypted xlsx comes in the container of an xls.
    if matches!(Xlsx::new(Cursor::new(&bytes)), Err(XlsxError::Password)) {
        return Err(locked());
    }
    let mut options = XlsOptions::default();
    options.max_cells = limits::WORKBOOK_CELLS;
    match Xls::new_with_options(Cursor::new(bytes), options) {
        Ok(book) => Ok(Sheets::Xls(book)),
        Err(XlsError::Password) => Err(locked()),
        Err(XlsError::CellLimitExceeded { .. }) => Err(unpacked::too_many_cells(file)),
        Err(cause) => Err(damaged(file, cause)),
    }
}

fn damaged(file: &str, cause: impl ToString) -> Error {
    Error::damaged(file, "a workbook", cause)
}

impl Format for Sheet {
    fn scan(&mut self, _: Pass, emit: &mut dyn FnMut(Row) -> Flow) -> Flow {
        let file = &self.file;
        let mut rows = Rows { sheet: self, emit, row: Row::default(), height: 0, bytes: 0, row_bytes: 0 };
        match &mut *self.book.lock().unwrap_or_else(PoisonError::into_inner) {
            // Cell by cell, since a whole sheet would be held as a full rectangle.
            Sheets::Xlsx(book) => {
                let mut cells = book.worksheet_cells_reader(&self.name).map_err(|cause| damaged(file, cause))?;
                rows.height = u64::from(cells.dimensions().end.0) + 1;
                while let Some(cell) = cells.next_cell().map_err(|cause| damaged(file, cause))? {
                    let (row, column) = cell.get_position();
                    rows.put(row.into(), column as usize, cell.get_value().clone().into())?;
                }
            }
            book => {
                let range = book.worksheet_range(&self.name).map_err(|cause| damaged(file, cause))?;
                let (top, left) = range.start().unwrap_or_default();
                rows.height = u64::from(top) + range.height() as u64;
                for (row, column, value) in range.used_cells() {
                    rows.put(u64::from(top) + row as u64, left as usize + column, value.clone())?;
                }
            }
        }
        rows.flush()
    }
}

/// Gathers cells into rows.
struct Rows<'a> {
    sheet: &'a Sheet,
    emit: &'a mut dyn FnMut(Row) -> Flow,
    row: Row,
    height: u64,
    /// Counted because a small file can share one string among many cells, or set cells far apart.
    bytes: u64,
    row_bytes: usize,
}

impl Rows<'_> {
    fn put(&mut self, row: u64, column: usize, value: Data) -> Flow {
        let cell = to_cell(value);
        if cell == Cell::Empty {
            return Ok(());
        } else if column >= limits::COLUMNS {
            return Err(too_many_columns(&self.sheet.file).into());
        }
        if self.row.line != row + 1 {
            self.flush()?;
            self.row.line = row + 1;
        }
        if let Cell::Text(text) = &cell {
            self.row_bytes += text.len();
            self.bytes += text.len() as u64;
        }
        if self.row_bytes > limits::ROW_BYTES {
            return Err(row_too_long(Place { file: self.sheet.file.clone(), line: row + 1 }).into());
        } else if self.bytes > limits::WORKBOOK_BYTES {
            return Err(unpacked::too_many_bytes(&self.sheet.file).into());
        }
        let cells = &mut self.row.cells;
        cells.resize(cells.len().max(column + 1), Cell::Empty);
        cells[column] = cell;
        Ok(())
    }

    fn flush(&mut self) -> Flow {
        let mut row = std::mem::take(&mut self.row);
        self.row_bytes = 0;
        self.bytes += 8 * row.cells.len() as u64;
        row.read = share(self.sheet.size, row.line, self.height);
        (self.emit)(row)
    }
}

fn to_cell(value: Data) -> Cell {
    match value {
        Data::Empty => Cell::Empty,
        Data::String(text) | Data::DurationIso(text) => text.into(),
        Data::Int(integer) => integer.into(),
        Data::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => (number as i64).into(),
        Data::Float(number) => number.into(),
        Data::Bool(value) => Cell::Bool(value),
        Data::Error(error) => error.to_string().into(),
        Data::DateTimeIso(text) => {
            let day = || text.parse::<NaiveDate>().map(NaiveDateTime::from);
            text.parse::<NaiveDateTime>()
                .or_else(|_| day())
                .map_or_else(|_| text.as_str().into(), |moment| Cell::Date(moment.into()))
        }
        Data::DateTime(value) if value.is_duration() || value.as_f64() < 1.0 => {
            let seconds = (value.as_f64() * 86_400.0).round() as i64;
            format!("{}:{:02}:{:02}", seconds / 3600, seconds.abs() / 60 % 60, seconds.abs() % 60).into()
        }
        Data::DateTime(value) => {
            let (year, month, day, hour, minute, second, milli) = value.to_ymd_hms_milli();
            NaiveDate::from_ymd_opt(year.into(), month.into(), day.into())
                .and_then(|day| day.and_hms_milli_opt(hour.into(), minute.into(), second.into(), milli.into()))
                .map_or(value.as_f64().into(), |moment| Cell::Date(moment.into()))
        }
    }
}
