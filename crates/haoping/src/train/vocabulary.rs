//! The tokens of a model that has no encoder, and the vectors that it starts from.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use haoping_text::{Corpus, CorpusBuilder, Tokenizer, clean};
use haoping_vectors::Vectors;

use super::{Settings, VectorSource};
use crate::{Dataset, Error, Result, Unit};

/// Rarer tokens share the unknown token, which is how that token gets trained.
const LEAST_COUNT: u64 = 2;
/// Below this many rows, even a token seen once is worth keeping.
const SMALL_SET: usize = 1000;
const LARGEST_VOCABULARY: usize = 200_000;
/// A file of vectors also gives this many of its first, and so commonest, words, seen in training or not.
const COMMON_WORDS: usize = 50_000;
/// The root mean square that vectors are brought to, whatever made them.
const SPREAD: f32 = 0.3;

/// What the last run on some training rows made of them, which the next need not make again.
#[derive(Default)]
pub(crate) struct Reused {
    /// By its unit, and whether it drops stop words.
    corpus: Option<((Unit, bool), Arc<Corpus>)>,
    /// Of that corpus, by their width and seed, with the time that they took.
    vectors: Option<((usize, u64), Vectors, Duration)>,
    /// What reused vectors would have cost, which counts as if it had been spent.
    pub spared: Duration,
    has_later_runs: bool,
}

impl Reused {
    pub fn for_several_runs() -> Self {
        Self { has_later_runs: true, ..Self::default() }
    }

    /// A run has its first weights, and needs no more of this.
    pub fn release(&mut self) {
        if !self.has_later_runs {
            *self = Self::default();
        }
    }

    /// Unlabelled rows count too.
    fn corpus(&mut self, settings: &Settings, train: &Dataset) -> Arc<Corpus> {
        let key = (settings.tokens, settings.drop_stop_words);
        if self.corpus.take_if(|(known, _)| *known != key).is_some() {
            self.vectors = None;
        }
        let (_, corpus) = self.corpus.get_or_insert_with(|| {
            let mut corpus = CorpusBuilder::new(settings.tokens, settings.drop_stop_words);
            corpus.add(&train.texts().collect::<Vec<_>>());
            (key, corpus.finish().into())
        });
        corpus.clone()
    }

    fn vectors(&mut self, corpus: &Corpus, width: usize, seed: u64) -> Result<Vectors> {
        if let Some((_, vectors, time)) = self.vectors.as_ref().filter(|(known, ..)| *known == (width, seed)) {
            self.spared += *time;
            return Ok(vectors.clone());
        }
        let started = Instant::now();
        let settings = haoping_vectors::Settings { width, seed, min_count: LEAST_COUNT, ..Default::default() };
        let vectors = haoping_vectors::train(corpus, &settings, &|_| {})?;
        self.vectors = Some(((width, seed), vectors.clone(), started.elapsed()));
        Ok(vectors)
    }
}

pub(super) struct Vocabulary {
    tokens: Vec<String>,
    corpus: Arc<Corpus>,
    from_file: Option<Vectors>,
}

impl Vocabulary {
    pub fn new(settings: &Settings, train: &Dataset, reused: &mut Reused) -> Result<Self> {
        let corpus = reused.corpus(settings, train);
        let least = if train.rows() < SMALL_SET || settings.architecture.is_counted() { 1 } else { LEAST_COUNT };
        let mut tokens = corpus.tokens[..corpus.at_least(least).min(LARGEST_VOCABULARY)].to_vec();
        let mut from_file = None;
        if let VectorSource::File(path) = &settings.vectors {
            let vectors = read(path, &corpus, settings.tokens)?;
            let known: HashSet<_> = tokens.iter().cloned().collect();
            tokens.extend(vectors.words.iter().filter(|word| !known.contains(*word)).cloned());
            from_file = Some(vectors);
        }
        Ok(Self { tokens, corpus, from_file })
    }

    pub fn tokenizer(&self, settings: &Settings) -> Tokenizer {
        Tokenizer::from_tokens(settings.tokens, &self.tokens)
    }

    pub fn width(&self, settings: &Settings) -> usize {
        self.from_file.as_ref().map_or(settings.embedding_size, |vectors| vectors.width)
    }

    /// Replaces the random rows of `table` for the tokens that have vectors.
    pub fn fill(&self, table: &mut [f32], settings: &Settings, reused: &mut Reused) -> Result<()> {
        let mut vectors = match (&self.from_file, &settings.vectors) {
            (Some(vectors), _) => vectors.clone(),
            (None, VectorSource::Trained) if self.corpus.at_least(LEAST_COUNT) > 1 => {
                reused.vectors(&self.corpus, settings.embedding_size, settings.seed)?
            }
            _ => return Ok(()),
        };
        standardise(&mut vectors);
        let rows: HashMap<_, _> = vectors.iter().collect();
        for (token, row) in self.tokens.iter().zip(table.chunks_exact_mut(vectors.width).skip(1)) {
            rows.get(token.as_str()).into_iter().for_each(|values| row.copy_from_slice(values));
        }
        Ok(())
    }
}

fn read(path: &Path, corpus: &Corpus, unit: Unit) -> Result<Vectors> {
    let (seen, mut taken): (HashSet<_>, _) = (corpus.tokens.iter().map(String::as_str).collect(), HashSet::default());
    let keep = |place, word: &str| {
        // Reviews are cleaned, so `iPhone` is looked up as `iphone`.
        let token = clean(word).into_text();
        let fits = if unit == Unit::Characters { token.chars().count() == 1 } else { !token.is_empty() };
        (fits && (place < COMMON_WORDS || seen.contains(&*token)) && taken.insert(token.clone())).then_some(token)
    };
    let vectors = Vectors::read(File::open(path).map_err(Error::io(path))?, keep)
        .map_err(|cause| Error::bad_file(path, cause))?;
    if !vectors.words.iter().any(|word| seen.contains(word.as_str())) {
        return Err(Error::bad_file(path, "none of its words is in the training text"));
    }
    Ok(vectors)
}

/// Takes out the mean, which word2vec makes large and which tells no word from another, and sets the spread.
fn standardise(vectors: &mut Vectors) {
    let mut mean = vec![0.0; vectors.width];
    for (_, row) in vectors.iter().filter(|_| vectors.words.len() > 1) {
        mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / vectors.words.len() as f32);
    }
    vectors.values.iter_mut().zip(mean.iter().cycle()).for_each(|(value, mean)| *value -= mean);
    let squares: f64 = vectors.values.iter().map(|&value| f64::from(value).powi(2)).sum();
    let factor = SPREAD / ((squares / vectors.values.len() as f64).sqrt() as f32).max(1e-12);
    vectors.values.iter_mut().for_each(|value| *value *= factor);
}
