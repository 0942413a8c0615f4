//! A figure in the report is the set of rows that it counts, so a number and the reviews shown
//! behind it cannot disagree.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::significance::{Rate, wilson_interval};
use crate::entry::Entry;

/// For work of a few nanoseconds a row.
const ROWS_PER_TASK: usize = 8192;

/// Ascending indices into the file's entries. It serialises as its size.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group(Arc<[u32]>);

impl Group {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn all(entries: &[Entry]) -> Self {
        (0..entries.len() as u32).collect()
    }

    pub(crate) fn indices(&self) -> &[u32] {
        &self.0
    }

    pub(crate) fn members<'a>(&'a self, entries: &'a [Entry]) -> impl Iterator<Item = (u32, &'a Entry)> + Clone {
        self.0.iter().map(|&i| (i, &entries[i as usize]))
    }

    pub(crate) fn filter(&self, entries: &[Entry], keep: impl Fn(&Entry) -> bool + Sync) -> Self {
        let kept = self.0.par_iter().with_min_len(ROWS_PER_TASK).filter(|&&index| keep(&entries[index as usize]));
        Self(kept.copied().collect::<Vec<_>>().into())
    }

    /// Deals the members into `parts` groups; one that `part_of` places nowhere is left out.
    pub(crate) fn split(
        &self,
        entries: &[Entry],
        parts: usize,
        part_of: impl Fn(&Entry) -> Option<usize>,
    ) -> Vec<Self> {
        let mut split = vec![Vec::new(); parts];
        for (index, entry) in self.members(entries) {
            if let Some(part) = part_of(entry) {
                split[part].push(index);
            }
        }
        split.into_iter().map(Self::from_iter).collect()
    }

    pub(crate) fn union<'a>(groups: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut indices: Vec<u32> = groups.into_iter().flat_map(Self::indices).copied().collect();
        // This sort merges runs that are already in order.
        indices.sort();
        indices.dedup();
        Self::from_iter(indices)
    }

    /// At most `most` members, evenly spread.
    pub(crate) fn sample(&self, most: usize) -> Self {
        let taken = self.len().min(most);
        (0..taken).map(|turn| self.0[turn * self.len() / taken]).collect()
    }

    pub(crate) fn intersect(&self, other: &Self) -> Self {
        let (small, large) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        let shared = small.0.iter().filter(|i| large.0.binary_search(i).is_ok());
        shared.copied().collect()
    }
}

impl FromIterator<u32> for Group {
    fn from_iter<I: IntoIterator<Item = u32>>(indices: I) -> Self {
        let indices: Arc<[u32]> = indices.into_iter().collect();
        debug_assert!(indices.is_sorted());
        Self(indices)
    }
}

impl Serialize for Group {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.len().serialize(serializer)
    }
}

/// Some rows out of `of`. With nothing to divide by, the share is absent.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub count: Group,
    pub of: usize,
    pub share: Option<f64>,
    /// The 95% Wilson interval; absent where the rows are no sample of anything.
    pub interval: Option<[f64; 2]>,
}

impl Share {
    pub(crate) fn new(count: Group, of: usize) -> Self {
        let rate = Rate::new(count.len(), of);
        Self { count, of, share: (of > 0).then(|| rate.value()), interval: (of > 0).then(|| wilson_interval(rate)) }
    }

    /// The complaints among `analysed` rows.
    pub(crate) fn of_complaints(analysed: &Group, entries: &[Entry]) -> Self {
        Self::new(analysed.filter(entries, Entry::is_complaint), analysed.len())
    }

    pub(crate) fn without_interval(self) -> Self {
        Self { interval: None, ..self }
    }

    pub(crate) fn rate(&self) -> Rate {
        Rate::new(self.count.len(), self.of)
    }
}
