//! The tree of hierarchical softmax, in which common words lie near the root.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// For each word, the inner nodes from it to the root, each with the side, 0 or 1, that leads to it.
pub(crate) fn paths(counts: &[u64]) -> Vec<Vec<(u32, f32)>> {
    let mut waiting: BinaryHeap<_> = counts.iter().copied().zip(0..).map(Reverse).collect();
    // Words come first, then inner nodes in the order they are made.
    let mut parents = vec![None; 2 * counts.len()];
    let mut inner = 0;
    while let (Some(Reverse(left)), Some(Reverse(right))) = (waiting.pop(), waiting.pop()) {
        (parents[left.1], parents[right.1]) = (Some((inner, 0.0)), Some((inner, 1.0)));
        waiting.push(Reverse((left.0 + right.0, counts.len() + inner as usize)));
        inner += 1;
    }
    let up = |&(node, _): &(u32, f32)| parents[counts.len() + node as usize];
    (0..counts.len()).map(|word| std::iter::successors(parents[word], up).collect()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn common_words_get_short_paths() {
        let expected = [
            vec![(2, 1.0)],
            vec![(1, 1.0), (2, 0.0)],
            vec![(0, 1.0), (1, 0.0), (2, 0.0)],
            vec![(0, 0.0), (1, 0.0), (2, 0.0)],
        ];
        assert_eq!(super::paths(&[10, 4, 2, 1]), expected);
    }
}
