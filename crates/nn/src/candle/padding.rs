//! Lays spans side by side, so that one call works on them all.
//!
//! Spans of like length share a bucket, so one long review does not make every other as long. Shapes: S spans
//! in a bucket, L its length, P the parts that each row is split into (attention's heads).

use std::cmp::Reverse;

use candle_core::{Device, Result, Tensor};

use super::rows::{NO_ROW, Rows};
use crate::Spans;

/// Up to this length, another bucket's calls would cost more than the padding that it saves.
const SHORT: usize = 64;
/// Added to padding before a softmax or a maximum. It is finite, so that no gradient is NaN.
const HIDDEN: f32 = -1e30;

pub(super) struct Bucket {
    /// The index of each of its spans.
    pub spans: Vec<usize>,
    pub length: usize,
    /// (S·P, L, 1): 0 at a token, and far below any value at padding.
    pub offsets: Tensor,
    rows: Rows,
}

impl Bucket {
    /// (S·P, L, D/P), with zeros for padding.
    pub fn pad(&self, input: &Tensor) -> Result<Tensor> {
        self.rows.take(input)?.reshape((self.offsets.dim(0)?, self.length, ()))
    }

    /// (S·P, L, 1): 1 at a token, and 0 at padding.
    pub fn presence(&self) -> Result<Tensor> {
        self.offsets.exp()
    }

    /// (S·P, 1, D): the mean over each span's tokens, given that `padded` is zero elsewhere.
    pub fn mean(&self, padded: &Tensor) -> Result<Tensor> {
        padded.sum_keepdim(1)?.broadcast_div(&self.presence()?.sum_keepdim(1)?)
    }
}

pub(super) struct Padding {
    pub buckets: Vec<Bucket>,
    tokens: usize,
    to_tokens: Rows,
    to_spans: Rows,
}

/// The spans' indices, from the longest to the shortest.
pub(super) fn longest_first(spans: &Spans) -> Vec<usize> {
    let mut order: Vec<_> = (0..spans.count()).collect();
    order.sort_by_key(|&index| Reverse(spans.get(index).len()));
    order
}

impl Padding {
    /// Buckets follow the lengths in `like`, so that queries can share those of their keys.
    pub fn new(spans: &Spans, like: &Spans, parts: usize, device: &Device) -> Result<Self> {
        let order = longest_first(like);
        let (mut buckets, mut all_sources, mut rest) = (Vec::new(), Vec::new(), &order[..]);
        while let Some(&first) = rest.first() {
            let longest = like.get(first).len();
            let members;
            (members, rest) =
                rest.split_at(rest.partition_point(|&index| longest <= SHORT || 2 * like.get(index).len() > longest));
            let length = members.iter().map(|&index| spans.get(index).len()).fold(0, usize::max);
            let mut sources = Vec::with_capacity(members.len() * parts * length);
            for (span, part) in members.iter().flat_map(|&index| (0..parts).map(move |part| (spans.get(index), part))) {
                let tokens = span.map(|token| (token * parts + part) as u32);
                sources.extend(tokens.chain(std::iter::repeat(NO_ROW)).take(length));
            }
            let offsets = sources.iter().map(|&source| if source == NO_ROW { HIDDEN } else { 0.0 }).collect();
            buckets.push(Bucket {
                spans: members.into(),
                length,
                offsets: Tensor::from_vec(offsets, ((), length, 1), device)?,
                rows: Rows::new(&sources, spans.total() * parts, device)?,
            });
            all_sources.extend(sources);
        }
        let order: Vec<_> = order.iter().map(|&index| index as u32).collect();
        Ok(Self {
            buckets,
            tokens: spans.total(),
            to_tokens: Rows::new(&all_sources, spans.total() * parts, device)?.opposite(),
            to_spans: Rows::new(&order, order.len(), device)?.opposite(),
        })
    }

    /// (N, D), from what `work` gives for each bucket and its index: (S·P, L, D/P).
    pub fn per_token(&self, work: impl Fn(&Bucket, usize) -> Result<Tensor>) -> Result<Tensor> {
        self.to_tokens.take(&self.join(work)?)?.reshape((self.tokens, ()))
    }

    /// A row for each span, from what `work` gives for each bucket: (S, 1, D).
    pub fn per_span(&self, work: impl Fn(&Bucket) -> Result<Tensor>) -> Result<Tensor> {
        self.to_spans.take(&self.join(|bucket, _| work(bucket))?)
    }

    fn join(&self, work: impl Fn(&Bucket, usize) -> Result<Tensor>) -> Result<Tensor> {
        let parts = self.buckets.iter().zip(0..).map(|(bucket, index)| work(bucket, index)?.flatten_to(1));
        Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_span_does_not_lengthen_the_others() {
        let spans = Spans::from_iter([3, 5000, 64, 100, 1, 90]);
        let padding = Padding::new(&spans, &spans, 1, &Device::Cpu).unwrap();
        let buckets: Vec<_> = padding.buckets.iter().map(|bucket| (bucket.length, &bucket.spans[..])).collect();
        assert_eq!(buckets, [(5000, &[1][..]), (100, &[3, 5, 2]), (3, &[0, 4])]);
    }
}
