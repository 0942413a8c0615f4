//! word2vec's files: a line `count width`, then each word, a space and its numbers, as text or as
//! little-endian floats.

use std::io::{BufRead, BufReader, Read, Write};

use rayon::prelude::*;

use crate::{Error, Vectors, WIDEST};

/// Far more than an entry of the widest vectors takes.
const LONGEST_ENTRY: u64 = 1 << 18;
const WORDS_PER_WRITE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Binary,
}

impl Vectors {
    /// Reads either format. `keep` sees each word with its place in the file, and gives the name to
    /// keep it under; the others are skipped unparsed, and so are words that are not UTF-8.
    pub fn read(mut input: impl Read, mut keep: impl FnMut(usize, &str) -> Option<String>) -> Result<Self, Error> {
        let mut start = Vec::new();
        input.by_ref().take(LONGEST_ENTRY).read_to_end(&mut start)?;
        let mut lines = start.splitn(2, |&byte| byte == b'\n');
        let (promised, width) = lines.next().and_then(parse_header).ok_or(Error::NoHeader(WIDEST))?;
        let first_entries = lines.next().unwrap_or_default();
        let format = guess_format(first_entries, width);

        let mut input = BufReader::new(first_entries.chain(input));
        let mut vectors = Self { words: Vec::new(), width, values: Vec::new() };
        let (mut word, mut numbers) = (Vec::new(), Vec::new());
        for found in 0..promised {
            word.clear();
            numbers.clear();
            // Only the ASCII space ends a word: a word may be, or hold, any other white space.
            input.by_ref().take(LONGEST_ENTRY).read_until(b' ', &mut word)?;
            let whole = match format {
                Format::Text => input.by_ref().take(LONGEST_ENTRY).read_until(b'\n', &mut numbers)? > 0,
                Format::Binary => input.by_ref().take(4 * width as u64).read_to_end(&mut numbers)? == 4 * width,
            };
            if !whole || word.pop() != Some(b' ') {
                return Err(Error::CutShort { found, promised });
            }
            let word = str::from_utf8(word.strip_prefix(b"\n").unwrap_or(&word)).ok();
            let Some(name) = word.and_then(|word| keep(found, word)) else { continue };
            let values = match format {
                Format::Text => parse_numbers(&numbers),
                Format::Binary => Some(numbers.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()),
            };
            let values = values.filter(|values| values.len() == width && values.iter().all(|value| value.is_finite()));
            vectors.values.extend(values.ok_or(Error::BadEntry { number: found + 1, width })?);
            vectors.words.push(name);
        }
        Ok(vectors)
    }

    pub fn write(&self, mut output: impl Write, format: Format) -> std::io::Result<()> {
        writeln!(output, "{} {}", self.words.len(), self.width)?;
        let entry = |(word, values): (&String, &[f32])| {
            let mut bytes = word.clone().into_bytes();
            match format {
                Format::Text => values.iter().try_for_each(|value| write!(bytes, " {value}"))?,
                Format::Binary => {
                    bytes.extend([b' '].into_iter().chain(values.iter().flat_map(|value| value.to_le_bytes())))
                }
            }
            bytes.push(b'\n');
            Ok(bytes)
        };
        for (words, values) in self.words.chunks(WORDS_PER_WRITE).zip(self.values.chunks(WORDS_PER_WRITE * self.width))
        {
            let entries = words.par_iter().zip(values.par_chunks(self.width)).map(entry);
            output.write_all(&entries.collect::<std::io::Result<Vec<_>>>()?.concat())?;
        }
        output.flush()
    }
}

fn parse_header(line: &[u8]) -> Option<(usize, usize)> {
    let (count, width) = str::from_utf8(line).ok()?.trim_start_matches('\u{FEFF}').trim().split_once([' ', '\t'])?;
    Some((count.parse().ok()?, width.trim().parse().ok().filter(|width| (1..=WIDEST).contains(width))?))
}

fn parse_numbers(text: &[u8]) -> Option<Vec<f32>> {
    str::from_utf8(text).ok()?.split_ascii_whitespace().map(|number| number.parse().ok()).collect()
}

/// The formats share their header. In text, numbers fill the rest of the first word's line, and take
/// at least two bytes each; floats that pass for that are all but impossible.
fn guess_format(entries: &[u8], width: usize) -> Format {
    let after_word = entries.splitn(2, |&byte| byte == b' ').nth(1).unwrap_or_default();
    let line = after_word.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let plausible = parse_numbers(line).is_some_and(|numbers| numbers.len() >= width.min(2));
    if plausible { Format::Text } else { Format::Binary }
}
