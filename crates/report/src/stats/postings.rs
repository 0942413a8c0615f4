//! The rows that use each term, gathered on all threads.
//!
//! Terms are dealt into shards by their hashes. Threads first cut rows into terms, and then each fills the tables of
//! some shards, so no table is ever merged with another.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::terms::for_each_term;
use crate::entry::Entry;

const SHARDS: usize = 64;
/// Bounds the terms that wait for their tables.
const ROWS_PER_ROUND: usize = 1 << 14;

/// Terms end to end, and for each its row and its length.
#[derive(Clone, Default)]
struct Uses {
    terms: String,
    places: Vec<(u32, u32)>,
}

/// Each term, in no order, with those of `rows` that use it, in theirs.
pub(super) fn rows_by_term(rows: &[u32], entries: &[Entry]) -> Vec<(String, Vec<u32>)> {
    let (hasher, mut tables) = (RandomState::default(), vec![HashMap::<String, Vec<u32>>::default(); SHARDS]);
    let deal = |mut shards: Vec<Uses>, &row: &u32| {
        for_each_term(&entries[row as usize].text, |term| {
            let shard = &mut shards[(hasher.hash_one(term) >> 32) as usize % SHARDS];
            shard.terms.push_str(term);
            shard.places.push((row, term.len() as u32));
        });
        shards
    };
    for round in rows.chunks(ROWS_PER_ROUND) {
        let parts: Vec<_> = round.par_iter().fold(|| vec![Uses::default(); SHARDS], deal).collect();
        let tables = tables.par_iter_mut().enumerate();
        tables.for_each(|(shard, table)| parts.iter().for_each(|part| part[shard].add_to(table)));
    }
    tables.into_iter().flatten().collect()
}

impl Uses {
    fn add_to(&self, table: &mut HashMap<String, Vec<u32>>) {
        let mut rest = self.terms.as_str();
        for &(row, length) in &self.places {
            let term;
            (term, rest) = rest.split_at(length as usize);
            match table.get_mut(term) {
                Some(rows) if rows.last() == Some(&row) => {}
                Some(rows) => rows.push(row),
                None => drop(table.insert(term.to_owned(), vec![row])),
            }
        }
    }
}
