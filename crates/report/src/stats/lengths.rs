//! How long the reviews are.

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
        let length = |entry: &Entry| entry.text.trim().chars().count();
        let mut lengths: Vec<usize> = rows.members(entries).map(|(_, e)| length(e)).collect();
        lengths.sort_unstable();
        let bin = |entry: &Entry| SHORTEST.iter().rposition(|&least| least <= length(entry));
        Self { median: lengths.get(lengths.len() / 2).copied(), counts: rows.split(entries, SHORTEST.len(), bin) }
    }
}
