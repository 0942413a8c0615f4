//! A sheet's rows below its header, as XML.

use std::fmt::{self, Write};
use std::io;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use rayon::prelude::*;
use rust_xlsxwriter::utility::column_number_to_name;

use super::deflated::{Block, Deflated};
use crate::{Cell, Timestamp};

/// The workbook's styles from 1 on.
pub const NUMBER_FORMATS: [&str; 3] = ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "0"];
const DAY: &str = r#" s="1""#;
const MOMENT: &str = r#" s="2""#;
const ALL_DIGITS: &str = r#" s="3""#;

/// Each block is compressed by itself, and a smaller one would compress worse. Blocks depend on the rows alone, so
/// any number of threads writes the same file.
const BLOCK_BYTES: usize = 1 << 19;
const BLOCKS_PER_THREAD: usize = 4;
/// About what a cell takes beside its text.
const CELL_BYTES: usize = 32;

pub struct Rows {
    /// With the header.
    count: u32,
    column_names: Vec<String>,
    waiting: Vec<Waiting>,
    deflated: Deflated,
}

/// The rows of one block.
struct Waiting {
    /// Counts from 1.
    first: u32,
    rows: Vec<Vec<Cell>>,
    bytes: usize,
}

impl Rows {
    pub fn new() -> Self {
        Self { count: 1, column_names: Vec::new(), waiting: Vec::new(), deflated: Deflated::new() }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    /// Up to the last that has a value.
    pub fn columns(&self) -> usize {
        self.column_names.len()
    }

    pub fn push(&mut self, mut cells: Vec<Cell>) -> io::Result<()> {
        self.count += 1;
        if self.waiting.last().is_none_or(|block| block.bytes >= BLOCK_BYTES) {
            if self.waiting.len() >= BLOCKS_PER_THREAD * rayon::current_num_threads() {
                self.flush()?;
            }
            self.waiting.push(Waiting { first: self.count, rows: Vec::new(), bytes: 0 });
        }
        while cells.pop_if(|cell| *cell == Cell::Empty).is_some() {}
        let name = |column: usize| column_number_to_name(column.try_into().unwrap_or(u16::MAX - 1));
        self.column_names.extend((self.column_names.len()..cells.len()).map(name));
        let text_bytes = cells.iter().map(|cell| if let Cell::Text(text) = cell { text.len() } else { 0 });
        let last = self.waiting.len() - 1;
        self.waiting[last].bytes += text_bytes.sum::<usize>() + CELL_BYTES * (cells.capacity() + 1);
        self.waiting[last].rows.push(cells);
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let block = |Waiting { first, rows, bytes }| {
            let mut xml = String::with_capacity(bytes);
            for (number, cells) in (first..).zip(rows) {
                write_row(&mut xml, number, &cells, &self.column_names).expect("a string takes any text");
            }
            Block::new(&xml)
        };
        let blocks: Vec<_> = self.waiting.par_drain(..).with_max_len(1).map(block).collect::<io::Result<_>>()?;
        blocks.iter().try_for_each(|block| self.deflated.push(block))
    }

    pub fn finish(mut self) -> io::Result<Deflated> {
        self.flush().map(|()| self.deflated)
    }
}

fn write_row(xml: &mut String, number: u32, cells: &[Cell], column_names: &[String]) -> fmt::Result {
    let number = number.to_string();
    xml.extend([r#"<row r=""#, &number, r#"">"#]);
    for (cell, column) in cells.iter().zip(column_names).filter(|(cell, _)| **cell != Cell::Empty) {
        xml.extend([r#"<c r=""#, column, &number, r#"""#]);
        match *cell {
            // Excel shows 12 digits as 1.2E+11, and keeps only 15.
            Cell::Integer(value) if value.unsigned_abs() < 10_u64.pow(11) => write!(xml, "><v>{value}</v>"),
            Cell::Integer(value) if value.unsigned_abs() < 10_u64.pow(15) => write!(xml, "{ALL_DIGITS}><v>{value}</v>"),
            Cell::Number(value) if value == 0.0 || (1e-9..1e15).contains(&value.abs()) => {
                write!(xml, "><v>{value}</v>")
            }
            Cell::Number(value) if value.is_finite() => write!(xml, "><v>{value:E}</v>"),
            Cell::Bool(value) => write!(xml, r#" t="b"><v>{}</v>"#, u8::from(value)),
            Cell::Date(date) if (1901..10_000).contains(&date.day.year()) => {
                write!(xml, "{}><v>{}</v>", if date.time.is_some() { MOMENT } else { DAY }, serial(date))
            }
            _ => write_text(xml, &cell.as_text()),
        }?;
        xml.push_str("</c>");
    }
    xml.write_str("</row>")
}

fn write_text(xml: &mut String, text: &str) -> fmt::Result {
    const SPACES: [char; 3] = [' ', '\t', '\n'];
    let keep_spaces = if text.starts_with(SPACES) || text.ends_with(SPACES) { r#" xml:space="preserve""# } else { "" };
    xml.extend([r#" t="inlineStr"><is><t"#, keep_spaces, ">"]);
    let mut written = 0;
    for (at, character) in text.char_indices() {
        let escaped = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            // Excel's own escape, for what XML cannot hold and for text that looks like such an escape.
            '\0'..='\x08' | '\x0B'..='\x1F' | '\u{FFFE}' | '\u{FFFF}' => &format!("_x{:04X}_", u32::from(character)),
            '_' if starts_an_escape(&text[at..]) => "_x005F_",
            _ => continue,
        };
        xml.extend([&text[written..at], escaped]);
        written = at + character.len_utf8();
    }
    xml.push_str(&text[written..]);
    xml.write_str("</t></is>")
}

/// The closing `_` may come from the escape of the next character.
fn starts_an_escape(text: &str) -> bool {
    let Some([b'_', b'x', digits @ .., next]) = text.as_bytes().first_chunk::<7>() else { return false };
    digits.iter().all(u8::is_ascii_hexdigit) && matches!(next, b'_' | ..b' ' | 0xEF)
}

/// Days since Excel's day 0.
fn serial(date: Timestamp) -> f64 {
    let origin = NaiveDateTime::from(NaiveDate::from_ymd_opt(1899, 12, 30).unwrap_or_default());
    let moment = date.day.and_time(date.time.unwrap_or(NaiveTime::MIN));
    (moment - origin).num_milliseconds() as f64 / 86_400_000.0
}
