//! Parts of a text, by code points.

use haoping_text::Span;

/// Takes spans that mostly come in order, and so walks the text once.
pub(crate) struct Excerpts<'a> {
    text: &'a str,
    /// The start of the last span, in code points and in bytes.
    place: (usize, usize),
}

impl<'a> Excerpts<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, place: (0, 0) }
    }

    pub fn get(&mut self, span: &Span) -> &'a str {
        let bytes = |text: &str, characters| text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at);
        let (character, byte) = if span.start < self.place.0 { (0, 0) } else { self.place };
        self.place = (span.start, byte + bytes(&self.text[byte..], span.start - character));
        let rest = &self.text[self.place.1..];
        &rest[..bytes(rest, span.len())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_count_code_points_in_any_order() {
        let mut excerpts = Excerpts::new("a好😀差b");
        assert_eq!([1..3, 3..5, 0..2, 4..9].map(|span| excerpts.get(&span)), ["好😀", "差b", "a好", "b"]);
    }
}
