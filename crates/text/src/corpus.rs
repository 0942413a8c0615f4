//! Many texts as numbered tokens, from which vocabularies and word vectors are made.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::{clean, is_stop_word, words};

const TEXTS_PER_TASK: usize = 1024;

/// What a token is, for a model with no pretrained encoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Characters,
    /// As jieba cuts them.
    Words,
}

/// Cleaned texts as places in `tokens`.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    /// Commonest first; ties in code point order.
    pub tokens: Vec<String>,
    pub counts: Vec<u64>,
    ids: Vec<u32>,
    /// Where each text ends in `ids`.
    ends: Vec<usize>,
}

impl Corpus {
    pub fn texts(&self) -> impl Iterator<Item = &[u32]> {
        std::iter::once(&0).chain(&self.ends).zip(&self.ends).map(|(&start, &end)| &self.ids[start..end])
    }

    /// How many of the first `tokens` occur at least `count` times.
    pub fn at_least(&self, count: u64) -> usize {
        self.counts.partition_point(|&found| found >= count)
    }
}

/// Takes texts a few thousand at a time, so that they need not all be in memory.
pub struct CorpusBuilder {
    unit: Unit,
    drop_stop_words: bool,
    places: HashMap<String, u32>,
    ids: Vec<u32>,
    ends: Vec<usize>,
}

impl CorpusBuilder {
    pub fn new(unit: Unit, drop_stop_words: bool) -> Self {
        Self { unit, drop_stop_words, places: HashMap::default(), ids: Vec::new(), ends: Vec::new() }
    }

    /// Works in parallel: each task numbers its own tokens, and only the distinct ones are looked up again.
    pub fn add(&mut self, texts: &[impl AsRef<str> + Sync]) {
        let number = |texts: &[_]| {
            let mut part = Self::new(self.unit, self.drop_stop_words);
            texts.iter().for_each(|text: &_| part.add_text(AsRef::<str>::as_ref(text)));
            part
        };
        for part in texts.par_chunks(TEXTS_PER_TASK).map(number).collect::<Vec<_>>() {
            let mut places = vec![0; part.places.len()];
            part.places.iter().for_each(|(token, &id)| places[id as usize] = self.place(token));
            self.ends.extend(part.ends.iter().map(|end| self.ids.len() + end));
            self.ids.extend(part.ids.iter().map(|&id| places[id as usize]));
        }
    }

    fn add_text(&mut self, text: &str) {
        let cleaned = clean(text);
        let mut pieces = vec![cleaned.text()];
        if self.unit == Unit::Words || self.drop_stop_words {
            let words = words(cleaned.text()).into_iter().map(|word| word.text);
            pieces = words.filter(|word| !(self.drop_stop_words && is_stop_word(word))).collect();
        }
        let ends_token = |_| self.unit == Unit::Characters;
        for token in pieces.iter().flat_map(|piece| piece.split_inclusive(ends_token)).collect::<Vec<_>>() {
            let place = self.place(token);
            self.ids.push(place);
        }
        self.ends.push(self.ids.len());
    }

    fn place(&mut self, token: &str) -> u32 {
        self.places.get(token).copied().unwrap_or_else(|| {
            let place = self.places.len() as u32;
            self.places.insert(token.into(), place);
            place
        })
    }

    pub fn finish(mut self) -> Corpus {
        let mut counts = vec![0; self.places.len()];
        self.ids.iter().for_each(|&id| counts[id as usize] += 1);
        let mut ranked: Vec<_> =
            self.places.into_iter().map(|(token, id)| (Reverse(counts[id as usize]), token, id)).collect();
        ranked.par_sort_unstable();
        let mut ranks = vec![0; ranked.len()];
        ranked.iter().zip(0..).for_each(|((_, _, id), rank)| ranks[*id as usize] = rank);
        self.ids.iter_mut().for_each(|id| *id = ranks[*id as usize]);
        let (counts, tokens) = ranked.into_iter().map(|(Reverse(count), token, _)| (count, token)).unzip();
        Corpus { tokens, counts, ids: self.ids, ends: self.ends }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corpus(unit: Unit, drop_stop_words: bool, texts: &[&str]) -> Corpus {
        let mut builder = CorpusBuilder::new(unit, drop_stop_words);
        builder.add(texts);
        builder.finish()
    }

    #[test]
    fn tokens_are_cleaned_and_ranked_by_count() {
        let corpus = corpus(Unit::Characters, false, &["好好Bb差", "", "好Aa"].repeat(800));
        assert_eq!(corpus.tokens, ["好", "a", "b", "差"]);
        assert_eq!((corpus.at_least(1600), corpus.counts[0]), (3, 2400));
        assert!(corpus.texts().eq([&[0, 0, 2, 2, 3][..], &[], &[0, 1, 1]].repeat(800)));
    }

    #[test]
    fn dropping_stop_words_keeps_those_that_carry_sentiment() {
        let corpus = corpus(Unit::Words, true, &["这个空调的效果一般，但是没有噪音。"]);
        let words: Vec<_> = corpus.texts().flatten().map(|&id| &corpus.tokens[id as usize]).collect();
        assert_eq!(words, ["空调", "效果", "一般", "但是", "没有", "噪音"]);
    }
}
