//! Lines to cells. The `csv` crate reads on past a broken quote and merges rows; this does not.

use std::collections::VecDeque;

use super::{Dialect, Quotes};
use crate::format::text::Text;
use crate::format::{Row, row_too_long, too_many_columns};
use crate::value::Kind;
use crate::{Cell, Error, Result, limits};

pub struct Splitter<'a> {
    text: Text<'a>,
    dialect: Dialect,
    /// Lines that were read ahead for a quote that turned out to open nothing.
    returned: VecDeque<String>,
    next_line: u64,
}

/// A row's text as far as it has been read.
struct Record {
    text: String,
    /// Where each line but the first starts in `text`.
    breaks: Vec<usize>,
}

impl<'a> Splitter<'a> {
    pub fn new(text: Text<'a>, dialect: Dialect) -> Self {
        Self { text, dialect, returned: VecDeque::new(), next_line: 1 }
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        let line = self.next_line;
        let Some(text) = self.take_line()? else {
            return Ok(None);
        };
        let mut record = Record { text, breaks: Vec::new() };
        let mut row = self.split(&mut record, line, self.dialect.quotes)?;
        if self.swallows_rows(&record) {
            self.return_lines(&mut record, 0);
            if self.dialect.quotes == Quotes::Expected {
                let quote = record.text.rfind('"').unwrap_or(0);
                return Err(self.broken_quote(line, &record.text[quote..]));
            }
            row = self.split(&mut record, line, Quotes::Literal)?;
        }
        Ok(Some(row))
    }

    fn split(&mut self, record: &mut Record, line: u64, quotes: Quotes) -> Result<Row> {
        let mut row = Row { line, read: self.text.bytes_read, ..Row::default() };
        row.cells.reserve(self.dialect.width);
        // Files that were joined end to end have a byte-order mark before each header.
        let mut start = record.text.len() - record.text.trim_start_matches('\u{feff}').len();
        let mut stray_quote = None;
        loop {
            let rest = &record.text[start..];
            let indent = rest.len() - rest.trim_start_matches(' ').len();
            let opens = quotes != Quotes::Literal && rest[indent..].starts_with('"');
            let lines_before = record.breaks.len();
            let closed = if opens { self.quoted_cell(record, start + indent + 1, line)? } else { None };
            let end = if let Some((text, end)) = closed {
                row.cells.push(text.into());
                row.quoted = true;
                end
            } else {
                self.return_lines(record, lines_before);
                let end = self.cell_end(&record.text, start);
                let text = &record.text[start..end];
                if opens {
                    let quote_line = line + lines_before as u64;
                    // `"神器"果然好用` from a writer that quotes nothing has its quotes in pairs.
                    if quotes == Quotes::Expected && text.matches('"').count() % 2 == 1 {
                        return Err(self.broken_quote(quote_line, text));
                    }
                    stray_quote.get_or_insert((quote_line, start..end));
                }
                row.cells.push(text.into());
                end
            };
            if row.cells.len() > limits::COLUMNS {
                return Err(too_many_columns(self.text.place(line)));
            }
            match self.dialect.separator {
                Some(separator) if record.text[end..].starts_with(separator) => {
                    start = end + separator.len_utf8();
                }
                _ => break,
            }
        }
        match stray_quote {
            Some((line, cell)) if row.cells.len() < self.dialect.width => {
                Err(self.broken_quote(line, &record.text[cell]))
            }
            _ => Ok(row),
        }
    }

    /// The text of the quoted cell whose content begins at `from`, and the cell's end. `None` if
    /// its quote is never closed, or is closed in the middle of a cell.
    fn quoted_cell(&mut self, record: &mut Record, mut from: usize, line: u64) -> Result<Option<(String, usize)>> {
        let mut text = String::new();
        loop {
            let rest = &record.text[from..];
            if let Some(quote) = rest.find('"') {
                text.push_str(&rest[..quote]);
                from += quote + 1;
                if record.text[from..].starts_with('"') {
                    text.push('"');
                    from += 1;
                    continue;
                }
                let end = self.cell_end(&record.text, from);
                let ends_cell = record.text[from..end].bytes().all(|byte| byte == b' ');
                return Ok(ends_cell.then_some((text, end)));
            }
            text.push_str(rest);
            from = record.text.len();
            if from > limits::ROW_BYTES {
                // An open quote in a long file is far likelier than a cell of this size.
                return if record.breaks.len() > 1000 { Ok(None) } else { Err(row_too_long(self.text.place(line))) };
            }
            let Some(next) = self.take_line()? else {
                return Ok(None);
            };
            record.breaks.push(from);
            record.text.push_str(&next);
        }
    }

    fn cell_end(&self, text: &str, start: usize) -> usize {
        let rest = &text[start..];
        let separator = self.dialect.separator.and_then(|separator| rest.find(separator));
        start + separator.unwrap_or_else(|| rest.trim_end_matches(['\r', '\n']).len())
    }

    /// Two stray quotes can pair up into what looks like one cell of many lines. Each of those
    /// lines is then a whole row by itself.
    fn swallows_rows(&self, record: &Record) -> bool {
        let Some(separator) = self.dialect.separator.filter(|_| !record.breaks.is_empty()) else {
            return false;
        };
        let lines = || record.text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
        if lines().count() < 2 || lines().any(|line| line.split(separator).count() != self.dialect.width) {
            return false;
        }
        let kinds = |line: &str| line.split(separator).map(|cell| Kind::of(&Cell::from(cell))).collect();
        let shapes: Vec<Vec<Kind>> = lines().map(kinds).collect();
        let (first, last) = (&shapes[0], &shapes[shapes.len() - 1]);
        let shared = first.iter().zip(last).filter(|(a, b)| a.is_typed() && a == b).count();
        if separator == '\t' {
            return shared > 0 || !first.iter().chain(last).any(|kind| kind.is_typed());
        }
        // A review may well be a numbered list, so sound CSV needs more evidence against it.
        let enough = if first.last().is_some_and(|kind| kind.is_typed()) { 1 } else { 2 };
        shared >= enough && shapes.iter().all(|shape| shape == first)
    }

    fn take_line(&mut self) -> Result<Option<String>> {
        let line = match self.returned.pop_front() {
            Some(line) => Some(line),
            None => self.text.next_line()?,
        };
        self.next_line += u64::from(line.is_some());
        Ok(line)
    }

    /// Gives back the record's last lines, until `breaks` line breaks remain inside it.
    fn return_lines(&mut self, record: &mut Record, breaks: usize) {
        for start in record.breaks.drain(breaks..).rev() {
            self.returned.push_front(record.text.split_off(start));
            self.next_line -= 1;
        }
    }

    fn broken_quote(&self, line: u64, cell: &str) -> Error {
        let text = cell.trim().trim_start_matches('"').to_owned();
        Error::BrokenQuote { place: self.text.place(line), text }
    }
}
