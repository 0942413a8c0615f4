//! Words, and which of them say nothing.

use std::collections::HashSet;
use std::sync::LazyLock;

use jieba_rs::Jieba;

use crate::{Piece, is_han};

static JIEBA: LazyLock<Jieba> = LazyLock::new(Jieba::new);

/// The words and punctuation marks of `text` as jieba cuts them, without its white space. The
/// dictionary is loaded by the first call.
pub fn words(text: &str) -> Vec<Piece<'_>> {
    let tokens = JIEBA.cut(text, true).into_iter();
    tokens
        .filter(|token| !token.word.trim().is_empty())
        .map(|token| Piece { text: token.word, span: token.start..token.end })
        .collect()
}

/// The public lists drop 不, 没有, 一般 and 但是, so this one is our own.
static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("stop_words.txt").split_whitespace().collect());

/// Whether a cleaned word is a function word, a number or punctuation. Negations, contrasts and
/// verdicts (不, 没有, 但是, 居然, 一般, 可以) carry sentiment and are not.
pub fn is_stop_word(word: &str) -> bool {
    !word.chars().any(|c| is_han(c) || c.is_alphabetic()) || STOP_WORDS.contains(word)
}

/// For each character of a cleaned text, whether it is white space or part of a stop word.
pub(crate) fn stopped_characters(text: &str) -> Vec<bool> {
    let mut stopped = vec![true; text.chars().count()];
    words(text).into_iter().filter(|word| !is_stop_word(word.text)).for_each(|word| stopped[word.span].fill(false));
    stopped
}
