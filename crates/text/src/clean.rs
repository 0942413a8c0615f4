//! One spelling for each way of writing the same review.

use crate::markup::{self, Sourced};
use crate::simplify::simplify;
use crate::{Span, is_han};

/// A cleaned text that remembers where each of its characters came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cleaned {
    text: String,
    origins: Vec<Span>,
}

impl Cleaned {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// The code points of the original that became `span`, itself in code points of
    /// [`text`](Self::text). What lies past the end of the text is ignored.
    pub fn original(&self, span: Span) -> Span {
        let end = span.end.min(self.origins.len());
        if span.start < end {
            return self.origins[span.start].start..self.origins[end - 1].end;
        }
        let position = match self.origins.get(span.start) {
            Some(origin) => origin.start,
            None => self.origins.last().map_or(0, |origin| origin.end),
        };
        position..position
    }

    #[inline(always)]
    fn push(&mut self, ch: char, origin: Span) {
        self.text.push(ch);
        self.origins.push(origin);
    }
}

/// Cleans a review.
///
/// - HTML entities are decoded, tags are dropped, and a written-out `\n` is a line break.
/// - Full-width forms (`，` and `：` too), curly quotes, dashes and `…` become ASCII.
/// - Letters become lower case, and traditional characters simplified.
/// - Invisible characters go. A run of white space becomes one line break if it holds any, else
///   one space, and nothing at either end.
pub fn clean(text: &str) -> Cleaned {
    let empty = Cleaned { text: String::with_capacity(text.len()), origins: Vec::with_capacity(text.chars().count()) };
    match markup::resolve(text) {
        Some(chars) => fill(empty, chars),
        None => fill(empty, markup::verbatim(text)),
    }
}

fn fill(mut cleaned: Cleaned, chars: impl IntoIterator<Item = Sourced>) -> Cleaned {
    let mut gap: Option<(char, Span)> = None;
    for Sourced { ch, start, end } in chars {
        if is_han(ch) && gap.is_none() {
            cleaned.push(ch, start..end);
        } else if ch.is_whitespace() {
            let (space, origin) = gap.get_or_insert((' ', start..end));
            origin.end = end;
            if is_line_break(ch) {
                *space = '\n';
            }
        } else if !is_invisible(ch) {
            if let Some((space, origin)) = gap.take()
                && !cleaned.text.is_empty()
            {
                cleaned.push(space, origin);
            }
            for lower in plain_form(ch).to_lowercase() {
                cleaned.push(lower, start..end);
            }
        }
    }
    cleaned.text = simplify(cleaned.text);
    cleaned
}

pub(crate) fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Controls, joiners, direction marks, variation selectors and blank fillers.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{180B}'..='\u{180F}'
            | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{2800}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}'
            | '\u{FFF9}'..='\u{FFFC}' | '\u{E0000}'..='\u{E0FFF}')
}

/// The ordinary form of a full-width, half-width or typographic character.
pub(crate) fn plain_form(c: char) -> char {
    match c {
        '！'..='～' => char::from((c as u32 - '！' as u32) as u8 + b'!'),
        '“' | '”' | '„' | '〝' | '〞' => '"',
        '‘' | '’' => '\'',
        '‐'..='―' => '-',
        '…' | '⋯' => '.',
        '〜' => '~',
        '｡' => '。',
        '､' => '、',
        '￥' => '¥',
        _ => c,
    }
}
