//! Cuts a long run of tokens into windows that a model can read.

use crate::{Span, clauses};

/// How good a place the gap before a token is for a cut, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    InWord,
    BetweenWords,
    BetweenClauses,
}

/// The gap before each token, given the tokens' spans in `text`.
pub(crate) fn gaps(text: &str, spans: &[Span]) -> Vec<Gap> {
    let in_word: Vec<bool> = text.chars().map(|c| c.is_ascii_alphanumeric()).collect();
    let mut clause_ends = clauses(text).into_iter().map(|clause| clause.span.end).peekable();
    let gap_at = |start: usize| {
        if std::iter::from_fn(|| clause_ends.next_if(|&end| end <= start)).count() > 0 {
            Gap::BetweenClauses
        } else if start > 0 && in_word.get(start - 1..=start) == Some(&[true, true]) {
            Gap::InWord
        } else {
            Gap::BetweenWords
        }
    };
    spans.iter().map(|span| span.start).map(gap_at).collect()
}

/// The lengths of windows of at most `capacity` tokens that cover one token for each of `gaps`.
pub(crate) fn window_lengths(mut gaps: &[Gap], capacity: usize) -> Vec<usize> {
    let mut lengths = Vec::new();
    while gaps.len() > capacity {
        let count = gaps.len().div_ceil(capacity);
        let even = gaps.len().div_ceil(count);
        // A cut may stray by half a window to reach a clause's end, and no further, so that
        // neither this window nor the last is a scrap.
        let least = even.div_ceil(2);
        let adds_no_window = |cut: usize| gaps.len() - cut <= (count - 1) * capacity;
        let cut = (least..=capacity.min(gaps.len() - least))
            .max_by_key(|&cut| {
                let nearness = std::cmp::Reverse(cut.abs_diff(even));
                (gaps[cut], adds_no_window(cut), nearness)
            })
            .unwrap_or(even);
        lengths.push(cut);
        gaps = &gaps[cut..];
    }
    lengths.push(gaps.len());
    lengths
}
