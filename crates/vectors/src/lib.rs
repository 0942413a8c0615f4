//! word2vec: training word vectors, and the two file formats that they come in.

mod format;
mod huffman;
mod table;
mod train;

pub use format::Format;
pub use train::{Objective, Prediction, Settings, train};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Setting(&'static str),
    #[error("no word occurs {min_count} times or more; give more text, or lower --min-count")]
    NoWords { min_count: u64 },
    #[error("the vectors are not finite; try a lower --learning-rate")]
    Diverged,
    #[error("it does not start with word2vec's header, the number of words and their width (at most {0})")]
    NoHeader(usize),
    #[error("word {number} is not followed by {width} finite numbers")]
    BadEntry { number: usize, width: usize },
    #[error("it ends after {found} of its {promised} words")]
    CutShort { found: usize, promised: usize },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

const WIDEST: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Vectors {
    pub words: Vec<String>,
    pub width: usize,
    /// A row of `width` for each word.
    pub values: Vec<f32>,
}

impl Vectors {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[f32])> {
        self.words.iter().map(String::as_str).zip(self.values.chunks_exact(self.width))
    }
}
