//! Cleaning, clauses, words and tokenisers for Chinese reviews.
//!
//! Every offset counts Unicode code points, end excluded. A function that splits a text gives
//! offsets into the text it was handed; [`Cleaned::original`] takes them back to the review.

mod characters;
mod clauses;
mod clean;
mod corpus;
mod markup;
mod prompts;
mod simplify;
mod status;
mod token_clauses;
mod tokenizer;
mod windows;
mod wordpiece;
mod words;

pub use clauses::clauses;
pub use clean::{Cleaned, clean};
pub use corpus::{Corpus, CorpusBuilder, Unit};
pub use prompts::without_form_prompts;
pub use status::{MAX_CHARS, Status};
pub use token_clauses::Clause;
pub use tokenizer::{Encoded, Error, TextSettings, Tokenizer};
pub use wordpiece::WordPieceOptions;
pub use words::{is_stop_word, words};

/// A stretch of a text in code points, end excluded.
pub type Span = std::ops::Range<usize>;

/// A clause or a word, and where it stands in the text that was split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// Whether `c` is in the main block of Chinese characters, which holds all those in common use.
fn is_han(c: char) -> bool {
    matches!(c, '\u{4E00}'..='\u{9FFF}')
}
