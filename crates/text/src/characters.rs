//! One token for each character, for small models.

use crate::Span;

pub(crate) const UNKNOWN: u32 = 0;

#[derive(Clone, Debug)]
pub(crate) struct Characters {
    /// Indexed by code point, up to the highest in the vocabulary.
    ids: Vec<u32>,
}

impl Characters {
    /// The characters of `vocabulary` take the ids from 1 on.
    pub fn new(vocabulary: &str) -> Self {
        let length = vocabulary.chars().max().map_or(0, |c| c as usize + 1);
        let mut ids = vec![UNKNOWN; length];
        for (c, id) in vocabulary.chars().zip(1..) {
            ids[c as usize] = id;
        }
        Self { ids }
    }

    pub fn vocab_size(&self) -> usize {
        self.ids.iter().max().map_or(1, |&id| id as usize + 1)
    }

    pub fn tokens(&self, text: &str) -> (Vec<u32>, Vec<Span>) {
        let id = |c: char| self.ids.get(c as usize).copied().unwrap_or(UNKNOWN);
        let mut ids = Vec::with_capacity(text.chars().count());
        ids.extend(text.chars().map(id));
        let spans = (0..ids.len()).map(|at| at..at + 1).collect();
        (ids, spans)
    }
}
