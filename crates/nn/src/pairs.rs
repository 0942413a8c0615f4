//! Vectors for pairs of neighbouring tokens, which give a character model most of what words would.
//! Pairs are hashed into a fixed number of rows. The hash is part of the saved format.

use haoping_kernels::Dropout;

use crate::Spans;

/// For each token, the row of the pair that it begins: one of `count` rows from `first` on.
/// `dropout` hides whole pairs, so that the tokens learn to do without them.
pub(crate) fn rows(ids: &[u32], windows: &Spans, first: usize, count: usize, dropout: Option<Dropout>) -> Vec<u32> {
    let row = |token: u32, next: u32| {
        let pair = (u64::from(token) << 32 | u64::from(next)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let hash = (pair ^ pair >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32;
        (first as u64 + ((hash * count as u64) >> 32)) as u32
    };
    let mut rows = Vec::with_capacity(ids.len());
    for window in windows.iter().map(|window| &ids[window]) {
        let following = window[1..].iter().copied().chain([u32::MAX]);
        rows.extend(window.iter().zip(following).map(|(&token, next)| row(token, next)));
    }
    if let Some(dropout) = dropout {
        let mut kept = vec![1.0; rows.len()];
        dropout.apply(0, &mut kept);
        rows.iter_mut().zip(kept).filter(|(_, kept)| *kept == 0.0).for_each(|(row, _)| *row = first as u32);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_has_one_row_and_ends_with_its_window() {
        let rows = rows(&[1, 2, 1, 2, 1, 2], &Spans::from_iter([4, 1, 1]), 10, 1 << 16, None);
        assert_eq!((rows[0], rows[3]), (rows[2], rows[5]));
        assert!(rows[0] != rows[1] && rows[0] != rows[4]);
        assert!(rows.iter().all(|row| (10..10 + (1 << 16)).contains(row)));
    }
}
