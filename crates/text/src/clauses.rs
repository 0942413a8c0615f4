//! Splits a text where its writer paused.

use crate::clean::{is_line_break, plain_form};
use crate::{Piece, Span, is_han};

/// The clauses of `text`, cleaned or not, each with its closing punctuation and without the white
/// space around it.
///
/// A clause ends after `，。！？；…～` in either width, at a line break, and at a space between
/// Chinese characters, which many buyers type for a comma. `1.5`, `1,000`, `3~5` and `jd.com`
/// stay whole.
pub fn clauses(text: &str) -> Vec<Piece<'_>> {
    let mut clauses = Vec::with_capacity(16);
    // Positions are (byte, code point).
    let mut close = |start: (usize, usize), end: (usize, usize)| {
        clauses.push(Piece { text: &text[start.0..end.0], span: start.1..end.1 });
    };
    let mut start = None;
    let mut end = (0, 0);
    let mut last = ' ';
    let (mut has_words, mut ended) = (false, false);
    for (index, (byte, c)) in text.char_indices().enumerate() {
        if c.is_whitespace() {
            ended |= has_words && is_line_break(c);
            continue;
        }
        let after = byte + c.len_utf8();
        let spaced = end.1 < index;
        // Most characters only go on with the clause.
        if is_han(c) && has_words && !ended && !spaced {
            (end, last) = ((after, index + 1), c);
            continue;
        }
        let stop = is_stop(c) && !joins(last, c, text[after..].chars().next());
        let closing = stop || (!spaced && is_closing_bracket(c));
        ended |= has_words && spaced && !last.is_ascii() && !c.is_ascii();
        if ended && !closing {
            close(start.take().unwrap_or(end), end);
            (has_words, ended) = (false, false);
        }
        start.get_or_insert((byte, index));
        end = (after, index + 1);
        last = c;
        has_words |= !closing;
        ended |= has_words && stop;
    }
    if let Some(start) = start {
        close(start, end);
    }
    clauses
}

impl Piece<'_> {
    /// A clause's span without the punctuation around it, unless that is all there is.
    pub fn without_stops(&self) -> Span {
        let (Self { text, span }, is_filler) = (self, |c: &char| is_stop(*c) || c.is_whitespace());
        let before = text.chars().take_while(is_filler).count();
        if before == span.len() {
            return span.clone();
        }
        span.start + before..span.end - text.chars().rev().take_while(is_filler).count()
    }
}

fn is_stop(c: char) -> bool {
    matches!(plain_form(c), ',' | '.' | '!' | '?' | ';' | '~' | '。')
}

fn is_closing_bracket(c: char) -> bool {
    matches!(c, '"' | '”' | '’' | ')' | '）' | ']' | '】' | '》' | '」' | '』')
}

/// Whether `mark` is part of a number, a range or a name.
fn joins(before: char, mark: char, after: Option<char>) -> bool {
    let between = |test: fn(&char) -> bool| test(&plain_form(before)) && after.is_some_and(|c| test(&plain_form(c)));
    match mark {
        '.' | '．' => between(char::is_ascii_alphanumeric),
        ',' | '~' | '～' => between(char::is_ascii_digit),
        _ => false,
    }
}
