//! Batches without padding.

use std::ops::Range;

/// Ranges laid end to end from zero. None is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Spans(Vec<usize>);

impl Default for Spans {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl FromIterator<usize> for Spans {
    fn from_iter<I: IntoIterator<Item = usize>>(lengths: I) -> Self {
        let mut spans = Self::default();
        lengths.into_iter().for_each(|length| spans.push(length));
        spans
    }
}

impl Spans {
    pub(crate) fn push(&mut self, length: usize) {
        assert!(length > 0, "a span cannot be empty");
        self.0.push(self.total() + length);
    }

    /// Each span's start, and then the end of the last.
    pub fn bounds(&self) -> &[usize] {
        &self.0
    }

    pub fn count(&self) -> usize {
        self.0.len() - 1
    }

    pub fn total(&self) -> usize {
        self.0[self.count()]
    }

    pub fn get(&self, index: usize) -> Range<usize> {
        self.0[index]..self.0[index + 1]
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        (0..self.count()).map(|index| self.get(index))
    }
}

/// Reviews as flat token ids. A review is one or more windows, which are read apart and pooled together.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(crate) ids: Vec<u32>,
    /// In tokens.
    pub(crate) windows: Spans,
    /// In windows.
    pub(crate) reviews: Spans,
    /// In tokens. Only a network with tags reads them.
    pub(crate) clauses: Spans,
}

impl Batch {
    /// Adds a review. It needs a window, each window needs a token, and the lengths add up to the ids'.
    pub fn push(&mut self, ids: &[u32], window_lengths: &[usize]) {
        self.ids.extend(ids);
        window_lengths.iter().for_each(|&length| self.windows.push(length));
        self.reviews.push(window_lengths.len());
        assert_eq!(self.ids.len(), self.windows.total(), "the windows do not cover the ids");
    }

    /// Cuts the last review into clauses, whose lengths add up to its own.
    pub fn push_clauses(&mut self, lengths: impl IntoIterator<Item = usize>) {
        lengths.into_iter().for_each(|length| self.clauses.push(length));
    }

    pub fn tokens(&self) -> usize {
        self.ids.len()
    }

    pub fn windows(&self) -> usize {
        self.windows.count()
    }

    pub fn reviews(&self) -> usize {
        self.reviews.count()
    }

    /// The reviews, in tokens.
    pub(crate) fn review_tokens(&self) -> Spans {
        let bounds = self.windows.bounds();
        self.reviews.iter().map(|windows| bounds[windows.end] - bounds[windows.start]).collect()
    }
}

/// Whole windows in groups of at most `budget` tokens, or of one window.
pub(crate) fn window_groups<'i>(all_ids: &'i [u32], windows: &Spans, budget: usize) -> Vec<(&'i [u32], Spans)> {
    let mut groups: Vec<(&[u32], Spans)> = Vec::new();
    for window in windows.iter() {
        match groups.last_mut() {
            Some((ids, spans)) if ids.len() + window.len() <= budget => {
                *ids = &all_ids[window.start - ids.len()..window.end];
                spans.push(window.len());
            }
            _ => groups.push((&all_ids[window.clone()], Spans::from_iter([window.len()]))),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_hold_whole_windows_in_order() {
        let mut batch = Batch::default();
        batch.push(&[1, 2, 3, 4, 5], &[2, 3]);
        batch.push(&[6], &[1]);
        let expected: [(&[u32], _); 2] = [(&[1, 2], Spans::from_iter([2])), (&[3, 4, 5, 6], Spans::from_iter([3, 1]))];
        assert_eq!(window_groups(&batch.ids, &batch.windows, 4), expected);
        assert_eq!(batch.review_tokens().bounds(), [0, 5, 6]);
    }
}
