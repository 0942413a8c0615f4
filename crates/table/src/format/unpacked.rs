//! Refuses a zipped workbook that would unpack to too much, before any of it is held in memory.

use std::io::{self, BufReader, Cursor, Read};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::row_too_long;
use crate::limits::{
    MEGABYTE, ROW_BYTES, SMALL_WORKBOOK_BYTES, WORKBOOK_BYTES, WORKBOOK_CELLS, WORKBOOK_HELD_BYTES, WORKBOOK_RATIO,
};
use crate::{Error, Result};

pub enum Package {
    Xlsx,
    Ods,
}

pub fn check(file: &str, bytes: &[u8]) -> Result<Package> {
    let damaged = |cause: &dyn std::fmt::Display| Error::damaged(file, "a workbook", cause);
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    let (mut total, mut dense, mut has_workbook) = (0_u64, 0_u64, false);
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index).map_err(|cause| damaged(&cause))?;
        has_workbook |= part.name_raw().to_ascii_lowercase().ends_with(b"workbook.xml");
        total = total.saturating_add(part.size());
        if part.size() / WORKBOOK_RATIO > part.compressed_size() {
            dense = dense.saturating_add(part.size());
        }
    }
    if total > WORKBOOK_BYTES {
        return Err(too_many_bytes(file));
    } else if dense > SMALL_WORKBOOK_BYTES {
        let what = format!("a workbook that unpacks to more than {WORKBOOK_RATIO} times its size");
        return Err(Error::too_large(file, what));
    }
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|cause| damaged(&cause))?;
        let name = part.name_raw().to_ascii_lowercase();
        if !name.ends_with(b".xml") && !name.ends_with(b".rels") {
            continue;
        }
        // Only the sheets of an xlsx are streamed.
        let is_streamed = name.starts_with(b"xl/worksheets/") && name.ends_with(b".xml");
        let stated = part.size();
        if !is_streamed && stated > WORKBOOK_HELD_BYTES {
            let megabytes = WORKBOOK_HELD_BYTES / MEGABYTE as u64;
            return Err(Error::too_large(file, format!("a workbook with more than {megabytes} MB to hold in memory")));
        }
        // The stated size may be a lie.
        match measure(part.take(stated + 1)).map_err(|cause| damaged(&cause))? {
            None => return Err(row_too_long(file)),
            Some(size) if size > stated => return Err(damaged(&"a part is larger than it says")),
            Some(_) => {}
        }
    }
    if has_workbook {
        return Ok(Package::Xlsx);
    }
    let Ok(content) = archive.by_name("content.xml") else {
        let what = "a zip archive but not an xlsx or ods workbook";
        return Err(Error::Unsupported { file: file.to_owned(), what });
    };
    let (cells, text) = ods_extent(content).map_err(|cause| damaged(&cause))?;
    if cells > WORKBOOK_CELLS as u64 {
        Err(too_many_cells(file))
    } else if text > total.max(SMALL_WORKBOOK_BYTES) {
        Err(Error::too_large(file, "cells that are repeated to many times the workbook's size"))
    } else {
        Ok(Package::Ods)
    }
}

/// The size of some XML, or `None` on meeting more text between two tags than a row may hold.
fn measure(mut xml: impl Read) -> io::Result<Option<u64>> {
    let mut buffer = vec![0; 64 * 1024];
    let (mut size, mut untagged) = (0, 0);
    while untagged <= ROW_BYTES {
        let count = xml.read(&mut buffer)?;
        if count == 0 {
            return Ok(Some(size));
        }
        size += count as u64;
        untagged = if buffer[..count].contains(&b'<') { 0 } else { untagged + count };
    }
    Ok(None)
}

pub fn too_many_bytes(file: &str) -> Error {
    let megabytes = WORKBOOK_BYTES / MEGABYTE as u64;
    Error::too_large(file, format!("a workbook that unpacks to more than {megabytes} MB"))
}

pub fn too_many_cells(file: &str) -> Error {
    Error::too_large(file, format!("a workbook of more than {WORKBOOK_CELLS} cells"))
}

/// The cells and the bytes of text in an ods file, once its repeated rows and cells are written out.
fn ods_extent(content: impl Read) -> quick_xml::Result<(u64, u64)> {
    fn count(tag: &BytesStart, attribute: &str) -> u64 {
        let found = tag.try_get_attribute(attribute).ok().flatten();
        found.and_then(|found| found.value.parse::<u64>().ok()).unwrap_or(1).min(1 << 20)
    }
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    let mut buffer = Vec::new();
    let (mut cells, mut text) = (0_u64, 0_u64);
    let (mut row, mut column, mut height, mut width) = (0_u64, 0_u64, 0_u64, 0_u64);
    let (mut row_repeats, mut cell_repeats) = (1, 1);
    loop {
        buffer.clear();
        let written = match xml.read_event_into(&mut buffer)? {
            Event::Start(tag) | Event::Empty(tag) => match tag.name().as_ref() {
                "table:table" => {
                    cells = cells.saturating_add(height.saturating_mul(width));
                    (row, height, width) = (0, 0, 0);
                    0
                }
                "table:table-row" => {
                    row_repeats = count(&tag, "table:number-rows-repeated");
                    (row, column) = (row + row_repeats, 0);
                    0
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    cell_repeats = count(&tag, "table:number-columns-repeated");
                    column += cell_repeats;
                    let is_value = |key: &str| key.starts_with("office:") || key == "table:formula";
                    let values: Vec<_> =
                        tag.attributes().flatten().filter(|found| is_value(found.key.as_ref())).collect();
                    if !values.is_empty() {
                        (height, width) = (row, width.max(column));
                    }
                    values.iter().map(|found| found.value.len() as u64).sum()
                }
                "text:s" => count(&tag, "text:c"),
                _ => 0,
            },
            Event::Text(piece) => piece.trim().len() as u64,
            Event::CData(piece) => piece.len() as u64,
            Event::GeneralRef(_) => 1,
            Event::Eof => return Ok((cells.saturating_add(height.saturating_mul(width)), text)),
            _ => 0,
        };
        text = text.saturating_add(written.saturating_mul(row_repeats * cell_repeats));
    }
}
