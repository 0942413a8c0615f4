//! Shares a review's tokens out among its clauses.

use crate::{Span, clauses};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    /// Without the punctuation around it, unless that is all there is.
    pub span: Span,
    pub tokens: usize,
}

/// Every token goes to the last clause that starts at or before it. There is always a clause.
pub(crate) fn token_clauses(text: &str, tokens: &[Span]) -> Vec<Clause> {
    let pieces = clauses(text);
    let (mut found, mut taken) = (Vec::with_capacity(pieces.len()), 0);
    for (index, piece) in pieces.iter().enumerate() {
        let next_start = pieces.get(index + 1).map_or(usize::MAX, |next| next.span.start);
        let count = tokens[taken..].iter().take_while(|token| token.start < next_start).count();
        taken += count;
        if count > 0 {
            found.push(Clause { span: piece.without_stops(), tokens: count });
        }
    }
    if found.is_empty() {
        found.push(Clause { span: 0..0, tokens: tokens.len() });
    }
    found
}

/// Counts each window's `[CLS]` and `[SEP]` with the clause of the token beside it.
pub(crate) fn add_marks(clauses: &mut [Clause], window_lengths: &[usize]) {
    let starts = window_lengths.iter().scan(0, |next, length| Some(std::mem::replace(next, *next + length)));
    let mut neighbours =
        starts.zip(window_lengths).flat_map(|(start, length)| [start, (start + length).saturating_sub(1)]).peekable();
    let mut end = 0;
    for clause in clauses {
        end += clause.tokens;
        clause.tokens += std::iter::from_fn(|| neighbours.next_if(|&token| token < end.max(1))).count();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_token_each(text: &str) -> Vec<Clause> {
        token_clauses(text, &(0..text.chars().count()).map(|at| at..at + 1).collect::<Vec<_>>())
    }

    #[test]
    fn punctuation_counts_as_tokens_and_stays_out_of_the_span() {
        let expected = [Clause { span: 0..2, tokens: 4 }, Clause { span: 4..8, tokens: 6 }];
        assert_eq!(one_token_each("好看， 物流太慢！！"), expected);
        assert_eq!(one_token_each("。。"), [Clause { span: 0..2, tokens: 2 }]);
    }

    #[test]
    fn marks_join_the_clause_beside_them() {
        let mut clauses = one_token_each("好，很好，太好了");
        add_marks(&mut clauses, &[3, 5]);
        assert_eq!(clauses.iter().map(|clause| clause.tokens).collect::<Vec<_>>(), [3, 5, 4]);
        let mut nothing = one_token_each("");
        add_marks(&mut nothing, &[0]);
        assert_eq!(nothing, [Clause { span: 0..0, tokens: 2 }]);
    }
}
