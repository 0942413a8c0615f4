//! How long the reviews are.

use rayon::prelude::*;
use serde::Serialize;

use super::group::Group;
use super::overview::Sentiment;
use crate::entry::Entry;

const SHORTEST: [usize; 6] = [1, 11, 21, 51, 101, 201];

#[derive(Clone, Debug, Serialize)]
pub struct Lengths {
    /// The least length of each bin, in characters.
    pub bins: [usize; 6],
    pub positive: Histogram,
    pub neutral: Histogram,
    pub negative: Histogram,
}

#[derive(Clone, Debug, Serialize)]
pub struct Histogram {
    pub median: Option<usize>,
    pub counts: Vec<Group>,
}

impl Lengths {
    pub(crate) fn new(sentiment: &Sentiment, entries: &[Entry]) -> Self {
        let [positive, neutral, negative] =
            sentiment.by_polarity().map(|(_, share)| Histogram::new(&share.count, entries));
        Self { bins: SHORTEST, positive, neutral, negative }
    }
}

impl Histogram {
    fn new(rows: &Group, entries: &[Entry]) -> Self {
        let length = |&row: &u32| entries[row as usize].text.trim().chars().count();
        let mut lengths: Vec<usize> = rows.indices().par_iter().map(length).collect();
        let mut bins = vec![Vec::new(); SHORTEST.len()];
        for (&row, &length) in rows.indices().iter().zip(&lengths) {
            SHORTEST.iter().rposition(|&least| least <= length).into_iter().for_each(|bin| bins[bin].push(row));
        }
        let middle = lengths.len() / 2;
        let median = (!lengths.is_empty()).then(|| *lengths.select_nth_unstable(middle).1);
        Self { median, counts: bins.into_iter().map(Group::from_iter).collect() }
    }
}
