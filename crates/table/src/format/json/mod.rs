//! JSON arrays, JSON Lines, and saved comment pages: JSON, JSONP or HAR.

mod frames;
mod node;
mod records;
mod text_keys;

use foldhash::HashMap;
use serde::de::IgnoredAny;

use super::text::TextFile;
use super::{Flow, Format, Row, Style, Table, too_many_columns};
use crate::input::Pass;
use crate::{Cell, ReadOptions, limits};
use frames::Frames;
use records::{Finder, Record};
use text_keys::TextKeys;

/// A review may start with a bracket too, as `[赞]` does, so the next character counts.
pub fn is_json(file: &TextFile) -> bool {
    file.input.has_extension(&["json", "jsonl", "ndjson", "jsonp", "har"]) || opens_as_json(&file.opening)
}

fn opens_as_json(text: &str) -> bool {
    let Some(bracket) = text.find(['{', '[']) else {
        return false;
    };
    let inside = text[bracket + 1..].trim_start();
    frames::is_wrapper(&text[..bracket])
        && match text.as_bytes()[bracket] {
            b'{' => inside.starts_with(['"', '\'', '}']),
            _ => inside.starts_with(['{', '"', ']']) || inside.starts_with("[\""),
        }
}

struct Json {
    file: TextFile,
    text_keys: TextKeys,
    keys: Vec<String>,
    columns: HashMap<String, usize>,
}

pub fn open(file: TextFile, options: &ReadOptions) -> Table {
    Table {
        name: file.input.name.clone(),
        size: file.input.size,
        style: Style::Json,
        format: Box::new(Json {
            file,
            text_keys: TextKeys::new(options.text_column.as_deref()),
            keys: Vec::new(),
            columns: HashMap::default(),
        }),
    }
}

impl Format for Json {
    fn scan(&mut self, pass: Pass, emit: &mut dyn FnMut(Row) -> Flow) -> Flow {
        let name = self.file.input.name.clone();
        let mut frames = Frames::new(self.file.text(pass)?);
        let mut last_keys: Vec<String> = Vec::new();
        while let Some(frame) = frames.next_frame()? {
            // A row that may be too long is read whole, to be refused at once.
            let keys_only = pass == Pass::Keys && frame.json.len() <= limits::ROW_BYTES;
            let flat_keys = || frame.flat_keys().filter(|_| keys_only);
            // Most records are like the one before. A broken one is still refused before any is scored.
            if flat_keys().is_some_and(|keys| keys.eq(&last_keys))
                && serde_json::from_str::<IgnoredAny>(&frame.json).is_ok()
            {
                continue;
            }
            let mut emit_record = |line, record: Record| {
                last_keys = flat_keys().into_iter().flatten().map(Into::into).collect();
                let cells = match record {
                    Record::Listed(cells) => cells,
                    Record::Keyed(fields) => {
                        let mut cells = Vec::with_capacity(fields.len());
                        for (key, cell) in fields {
                            let column = self.columns.get(&*key).copied().unwrap_or_else(|| {
                                self.columns.insert(key.to_string(), self.keys.len());
                                self.keys.push(key.into());
                                self.keys.len() - 1
                            });
                            cells.resize(cells.len().max(column + 1), Cell::Empty);
                            cells[column] = cell;
                        }
                        cells
                    }
                };
                if cells.len() > limits::COLUMNS {
                    return Err(too_many_columns(&name).into());
                }
                emit(Row { line, cells, quoted: true, read: frame.read })
            };
            let mut finder = Finder::new(&frame, &self.text_keys, &mut emit_record);
            finder.keys_only = keys_only;
            finder.run()?;
        }
        Ok(())
    }

    fn keys(&self) -> &[String] {
        &self.keys
    }
}
