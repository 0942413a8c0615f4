//! Cuts a stream into JSON values, so that only one is in memory at a time.

use std::ops::Range;

use crate::format::text::Text;
use crate::{Error, Place, Result, limits};

/// A top-level object, or one element of a top-level array.
pub struct Frame {
    pub json: String,
    pub place: Place,
    pub read: u64,
    /// Whether it is the argument of a JSONP call.
    pub in_call: bool,
    keys: Option<Vec<Range<usize>>>,
}

impl Frame {
    /// The keys as they are written, up to their colons, if no value holds others. This takes no parsing.
    pub fn flat_keys(&self) -> Option<impl Iterator<Item = &str>> {
        Some(self.keys.as_ref()?.iter().map(|key| &self.json[key.clone()]))
    }
}

pub struct Frames<'a> {
    text: Text<'a>,
    /// The line on which the open top-level array began.
    array: Option<u64>,
    arrays_seen: usize,
    in_call: bool,
}

/// Whether `text` may stand before a value: nothing, or the JavaScript of JSONP, as in
/// `); fetchJSON_comment98(`.
pub fn is_wrapper(text: &str) -> bool {
    let call = text.trim_matches(|c: char| c.is_whitespace() || ");,\u{feff}".contains(c));
    let is_script = |c: char| c.is_ascii_alphanumeric() || "_$.(=/*& ".contains(c);
    call.is_empty() || (call.ends_with(['(', '=']) && call.chars().all(is_script))
}

impl<'a> Frames<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self { text, array: None, arrays_seen: 0, in_call: false }
    }

    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        loop {
            let Some(next) = self.skip_separators()? else {
                return match self.array {
                    Some(line) => Err(self.invalid(line, "the file ends before this array does")),
                    None => Ok(None),
                };
            };
            let line = self.text.line;
            match (next, self.array) {
                (']', Some(_)) => {
                    self.array = None;
                    self.text.advance(1);
                }
                ('[', None) => {
                    self.array = Some(line);
                    self.arrays_seen += 1;
                    self.text.advance(1);
                }
                ('{' | '[', _) | ('"', None) => return self.read_value().map(Some),
                // An array on each line would be a row of cells, not a list of reviews.
                ('"' | 'n', Some(_)) if self.arrays_seen == 1 => {
                    return self.read_value().map(Some);
                }
                (_, Some(_)) => {
                    return Err(self.invalid(line, "expected a review, as in {\"text\": \"…\"}"));
                }
                (_, None) => self.skip_wrapper()?,
            }
        }
    }

    fn skip_separators(&mut self) -> Result<Option<char>> {
        loop {
            let ready = self.text.peek()?;
            let rest = ready.trim_start_matches(|c: char| c.is_whitespace() || ",);\u{feff}".contains(c));
            let (skipped, next) = (ready.len() - rest.len(), rest.chars().next());
            self.text.advance(skipped);
            if next.is_some() || skipped == 0 {
                return Ok(next);
            }
        }
    }

    fn skip_wrapper(&mut self) -> Result<()> {
        let line = self.text.line;
        let mut wrapper = String::new();
        while let Some(next) = self.text.peek()?.chars().next() {
            if matches!(next, '{' | '[') && is_wrapper(&wrapper) {
                self.in_call = next == '{';
                return Ok(());
            } else if wrapper.len() > 200 {
                break;
            }
            wrapper.push(next);
            self.text.advance(next.len_utf8());
        }
        let found = crate::error::quoted(wrapper.lines().next().unwrap_or(""));
        Err(self.invalid(line, &format!("expected an object or an array, found {found}")))
    }

    fn read_value(&mut self) -> Result<Frame> {
        let place = self.text.place(self.text.line);
        let mut json = String::new();
        let mut scanner = Scanner { keys: Some(Vec::with_capacity(16)), ..Scanner::default() };
        loop {
            let ready = self.text.peek()?;
            let end = scanner.find_end(ready.as_bytes());
            let length = end.map_or(ready.len(), |end| ready.ceil_char_boundary(end + 1));
            json.push_str(&ready[..length]);
            self.text.advance(length);
            if scanner.depth > limits::JSON_DEPTH {
                let what = format!("JSON nested more than {} levels deep", limits::JSON_DEPTH);
                return Err(Error::too_large(place, what));
            } else if json.len() > limits::JSON_OBJECT_BYTES {
                let megabytes = limits::JSON_OBJECT_BYTES / limits::MEGABYTE;
                return Err(Error::too_large(place, format!("a JSON value of more than {megabytes} MB")));
            } else if scanner.commas > limits::JSON_OBJECT_VALUES {
                let what = format!("a JSON object of more than {} values", limits::JSON_OBJECT_VALUES);
                return Err(Error::too_large(place, what));
            } else if end.is_some() {
                break;
            } else if length == 0 {
                return Err(self.invalid(place.line, "the value that starts here is never closed"));
            }
        }
        if !scanner.not_numbers.is_empty() {
            json = with_nulls(&json, &scanner.not_numbers);
            scanner.keys = None;
        }
        let keys = scanner.keys.filter(|keys| !keys.is_empty());
        Ok(Frame { json, place, read: self.text.bytes_read, in_call: std::mem::take(&mut self.in_call), keys })
    }

    fn invalid(&self, line: u64, cause: &str) -> Error {
        Error::Json { place: self.text.place(line), cause: cause.to_owned() }
    }
}

/// Follows brackets and strings just far enough to see where a value ends. Parsing comes later.
#[derive(Default)]
struct Scanner {
    seen: usize,
    depth: usize,
    commas: usize,
    in_string: bool,
    escaped: bool,
    /// Where an `N` stands outside a string.
    not_numbers: Vec<usize>,
    string_start: usize,
    /// `None` once the value is known to be nested, or too wide for a row.
    keys: Option<Vec<Range<usize>>>,
}

impl Scanner {
    /// Where the value ends, if it does in these next bytes.
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < bytes.len() {
            if self.in_string && !self.escaped {
                // All that counts before the next quote or line break is the backslashes beside it.
                let rest = &bytes[at..];
                let text = &rest[..memchr::memchr2(b'"', b'\n', rest).unwrap_or(rest.len() - 1)];
                self.escaped = text.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
                self.seen += text.len();
                at += text.len();
            }
            if self.ends_with(bytes[at]) {
                return Some(at);
            }
            at += 1;
        }
        None
    }

    fn ends_with(&mut self, byte: u8) -> bool {
        self.seen += 1;
        if self.in_string {
            self.in_string = byte != b'"' || self.escaped;
            self.escaped = byte == b'\\' && !self.escaped;
            // No string spans lines: stop here, and let the parser name the fault.
            return byte == b'\n' || (!self.in_string && self.depth == 0);
        }
        match byte {
            b'"' => (self.in_string, self.string_start) = (true, self.seen),
            b':' => {
                self.keys.take_if(|keys| keys.len() > limits::COLUMNS);
                self.keys.iter_mut().for_each(|keys| keys.push(self.string_start..self.seen));
            }
            b',' => self.commas += 1,
            b'{' | b'[' => {
                self.keys.take_if(|_| self.depth > 0);
                self.depth += 1;
            }
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            b'N' if self.not_numbers.last().is_none_or(|last| last + 3 < self.seen) => {
                self.not_numbers.push(self.seen - 1);
            }
            _ => {}
        }
        let in_null = self.seen < "null".len() && byte.is_ascii_lowercase();
        self.depth > limits::JSON_DEPTH || (self.depth == 0 && !self.in_string && !in_null)
    }
}

/// Python writes a missing number as `NaN`, which JSON does not have.
fn with_nulls(json: &str, positions: &[usize]) -> String {
    let mut mended = String::with_capacity(json.len() + positions.len());
    let mut copied = 0;
    for &position in positions.iter().filter(|at| json[**at..].starts_with("NaN")) {
        mended.push_str(&json[copied..position]);
        mended.push_str("null");
        copied = position + "NaN".len();
    }
    mended + &json[copied..]
}
