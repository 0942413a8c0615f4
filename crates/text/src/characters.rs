//! One token for each character, for small models.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::{Span, clean};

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

    /// An empty text is one unknown token, since a network needs something to pool.
    pub fn tokens(&self, text: &str) -> (Vec<u32>, Vec<Span>) {
        if text.is_empty() {
            return (vec![UNKNOWN], vec![Span::default()]);
        }
        let id = |c: char| self.ids.get(c as usize).copied().unwrap_or(UNKNOWN);
        let ids: Vec<u32> = text.chars().map(id).collect();
        let spans = (0..ids.len()).map(|at| at..at + 1).collect();
        (ids, spans)
    }
}

/// The commonest characters of the cleaned texts, commonest first and ties by code point.
pub(crate) fn commonest<'a>(texts: impl Iterator<Item = &'a str>, min_count: usize, limit: usize) -> String {
    let mut counts = HashMap::<char, usize>::new();
    for text in texts {
        for c in clean(text).text().chars() {
            *counts.entry(c).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().filter(|&(_, n)| n >= min_count).collect();
    counts.sort_unstable_by_key(|&(c, count)| (Reverse(count), c));
    counts.into_iter().take(limit).map(|(c, _)| c).collect()
}
