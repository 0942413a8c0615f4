//! Bytes to text, piece by piece, with line numbers.

use std::io::Read;
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{BIG5, Decoder, DecoderResult, Encoding, GBK, UTF_8};

use super::row_too_long;
use crate::input::{Input, Pass};
use crate::{Error, Place, Result, Source, limits};

/// How much of a file tells its format and encoding.
pub const HEAD_BYTES: u64 = 64 * 1024;

pub fn guess_encoding(head: &[u8]) -> &'static Encoding {
    if let Some((encoding, _)) = Encoding::for_bom(head) {
        return encoding;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(head, false);
    // Any other guess for Chinese text means damage, which decoding then reports with its line.
    // Of the regions that the detector knows, Singapore favours GBK without ruling out Big5.
    Some(detector.guess(Some(b"sg"), Utf8Detection::Allow)).filter(|guess| [GBK, BIG5].contains(guess)).unwrap_or(UTF_8)
}

pub struct TextFile {
    pub input: Input,
    /// The first characters, from the first that is not white space.
    pub opening: String,
    encoding: &'static Encoding,
    /// Whether a carriage return alone ends a line. Elsewhere it is a stray one inside a review.
    mac_lines: bool,
}

impl TextFile {
    pub fn new(input: Input, head: &[u8]) -> Result<Self> {
        let encoding = guess_encoding(head);
        let (text, ..) = encoding.decode(head);
        let controls = text.bytes().filter(|byte| *byte < b'\t').count();
        if controls > 2 && controls * 100 > text.len() {
            let what = "not a text file, a workbook or Parquet";
            return Err(Error::Unsupported { file: input.name.to_string(), what });
        }
        let mut lines = text.split('\n').map(|line| line.trim_end_matches('\r'));
        let first = lines.next().unwrap_or("");
        let mac_lines = first.contains('\r')
            && (!text.contains('\n') || first.contains('"') || first.matches('\r').count() > lines.count());
        Ok(Self { input, opening: text.trim_start().to_owned(), encoding, mac_lines })
    }

    pub fn starts_as_markup(&self) -> bool {
        let start: String = self.opening.chars().take(9).collect();
        let start = start.to_ascii_lowercase();
        ["<!doctype", "<html", "<head", "<meta", "<table", "<?xml"].iter().any(|tag| start.starts_with(tag))
    }

    pub fn text(&mut self, pass: Pass) -> Result<Text<'_>> {
        self.opening = String::new();
        let name = self.input.name.clone();
        let mut text = Text::new(name, self.input.reader(pass)?, self.encoding);
        text.mac_lines = self.mac_lines;
        Ok(text)
    }
}

/// All of a text file that is no table, decoded as review files are.
pub fn read_text(source: &Source) -> Result<String> {
    let mut input = Input::open(source)?;
    let head = input.head(HEAD_BYTES)?;
    let mut file = TextFile::new(input, &head)?;
    let (mut text, mut whole) = (file.text(Pass::Last)?, String::new());
    while let Some(line) = text.next_line()? {
        whole.extend([line.trim_end_matches(['\r', '\n']), "\n"]);
    }
    Ok(whole)
}

/// The lines of a small file, trimmed, without the blank ones.
pub fn read_lines(source: &Source) -> Result<Vec<String>> {
    Ok(read_text(source)?.lines().map(str::trim).filter(|line| !line.is_empty()).map(Into::into).collect())
}

pub struct Text<'a> {
    name: Arc<str>,
    reader: Box<dyn Read + 'a>,
    decoder: Decoder,
    raw: Vec<u8>,
    decoded: String,
    taken: usize,
    state: State,
    mac_lines: bool,
    /// The line that the next character is on.
    pub line: u64,
    pub bytes_read: u64,
}

#[derive(PartialEq)]
enum State {
    Reading,
    /// Reported once the text before the bad bytes is used up, so that the line is right.
    Malformed,
    Ended,
}

impl<'a> Text<'a> {
    pub fn new(name: Arc<str>, reader: Box<dyn Read + 'a>, encoding: &'static Encoding) -> Self {
        Self {
            name,
            reader,
            decoder: encoding.new_decoder(),
            raw: vec![0; 32 * 1024],
            decoded: String::new(),
            taken: 0,
            state: State::Reading,
            mac_lines: false,
            line: 1,
            bytes_read: 0,
        }
    }

    pub fn place(&self, line: u64) -> Place {
        Place { file: self.name.clone(), line }
    }

    /// The text that is ready. Empty only at the end.
    pub fn peek(&mut self) -> Result<&str> {
        while self.taken == self.decoded.len() && self.state != State::Ended {
            if self.state == State::Malformed {
                let encoding = self.decoder.encoding().name();
                return Err(Error::Encoding { place: self.place(self.line), encoding });
            }
            self.decode_more()?;
        }
        Ok(&self.decoded[self.taken..])
    }

    /// Moves past `length` bytes of what [`peek`](Self::peek) gave.
    pub fn advance(&mut self, length: usize) {
        let passed = &self.decoded.as_bytes()[self.taken..self.taken + length];
        self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
        self.taken += length;
    }

    fn decode_more(&mut self) -> Result<()> {
        let count = self.reader.read(&mut self.raw).map_err(|cause| Error::read(&self.name, cause))?;
        self.bytes_read += count as u64;
        self.decoded.clear();
        self.taken = 0;
        let room = self.decoder.max_utf8_buffer_length_without_replacement(count);
        self.decoded.reserve(room.unwrap_or_default());
        let (outcome, _) =
            self.decoder.decode_to_string_without_replacement(&self.raw[..count], &mut self.decoded, count == 0);
        if outcome != DecoderResult::InputEmpty {
            self.state = State::Malformed;
        } else if count == 0 {
            self.state = State::Ended;
        }
        Ok(())
    }

    /// The next line, with its line end.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        let mut line = String::new();
        let mac_lines = self.mac_lines;
        loop {
            let ready = self.peek()?;
            let end = if mac_lines { ready.find(['\r', '\n']) } else { memchr::memchr(b'\n', ready.as_bytes()) };
            let length = end.map_or(ready.len(), |end| end + 1);
            line.push_str(&ready[..length]);
            self.taken += length;
            if line.len() > limits::ROW_BYTES {
                return Err(row_too_long(self.place(self.line)));
            }
            if end.is_some() || length == 0 {
                break;
            }
        }
        self.line += 1;
        if line.ends_with('\r') && self.peek()?.starts_with('\n') {
            line.push('\n');
            self.taken += 1;
        }
        Ok(Some(line).filter(|line| !line.is_empty()))
    }
}
