//! Skip-gram and CBOW, with negative sampling or hierarchical softmax.

use haoping_kernels::word2vec::{Contrast, ROW_MULTIPLE};
use haoping_kernels::{Buffer, vector};
use haoping_text::Corpus;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::weighted::WeightedAliasIndex;
use rayon::prelude::*;

use crate::table::{Copies, Table};
use crate::{Error, Vectors, WIDEST, huffman};

/// Words that a thread reads between merges: at most this many, and fewer in a small corpus.
const ROUND_WORDS: usize = 1 << 15;
const LEAST_ROUNDS: usize = 16;
/// The rate falls in a line to this share of its start.
const FINAL_RATE: f32 = 0.004;
/// Negative samples are drawn in proportion to this power of a word's count.
const SAMPLING_POWER: f64 = 0.75;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prediction {
    /// Each neighbour predicts the word.
    SkipGram,
    /// The mean of the neighbours does.
    Cbow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// This many for each word, shared by its neighbours.
    NegativeSamples(usize),
    HierarchicalSoftmax,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub width: usize,
    /// The farthest neighbour on each side.
    pub window: usize,
    pub epochs: usize,
    pub min_count: u64,
    /// Words with a larger share of the corpus are skipped at times; 0 keeps all.
    pub sample: f64,
    pub learning_rate: f32,
    pub prediction: Prediction,
    pub objective: Objective,
    pub seed: u64,
}

impl Default for Settings {
    /// The second paper's width, passes and skip-gram, and word2vec's usual values for the rest.
    fn default() -> Self {
        Self {
            width: 100,
            window: 5,
            epochs: 8,
            min_count: 5,
            sample: 1e-3,
            learning_rate: 0.025,
            prediction: Prediction::SkipGram,
            objective: Objective::NegativeSamples(5),
            seed: 1,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), Error> {
        let rules = [
            ((1..=WIDEST).contains(&self.width), "--size must be from 1 to 4096"),
            ((1..=100).contains(&self.window), "--window must be from 1 to 100"),
            ((1..=100_000).contains(&self.epochs), "--epochs must be from 1 to 100000"),
            (self.sample >= 0.0, "--sample must be at least 0"),
            (self.learning_rate > 0.0 && self.learning_rate.is_finite(), "--learning-rate must be above 0"),
            (!matches!(self.objective, Objective::NegativeSamples(0 | 101..)), "--negative must be from 1 to 100"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::Setting(rule)))
    }
}

enum Targets {
    Sampled(WeightedAliasIndex<f32>, usize),
    Paths(Vec<Vec<(u32, f32)>>),
}

/// What all threads read during a round.
struct Shared<'a> {
    settings: &'a Settings,
    /// For each word, the chance that it is not skipped.
    keep: Vec<f32>,
    targets: Targets,
    inputs: Table,
    outputs: Table,
}

struct Worker {
    rng: ChaCha8Rng,
    inputs: Copies,
    outputs: Copies,
    /// The neighbours' vectors, and then their changes.
    context: Buffer,
    targets: Vec<(usize, f32)>,
    scratch: Vec<f32>,
}

/// Gives vectors for the corpus's first tokens, those that reach `min_count`. The same seed and
/// number of threads give the same vectors. `progress` hears the share that is done.
pub fn train(corpus: &Corpus, settings: &Settings, progress: &(dyn Fn(f32) + Sync)) -> Result<Vectors, Error> {
    settings.check()?;
    let counts = &corpus.counts[..corpus.at_least(settings.min_count)];
    if counts.is_empty() {
        return Err(Error::NoWords { min_count: settings.min_count });
    }
    let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
    let mut shared = Shared::new(counts, settings, &mut rng);
    let mut workers: Vec<_> = (0..rayon::current_num_threads()).map(|_| Worker::new(&shared, rng.random())).collect();

    let mut texts: Vec<_> = corpus.texts().filter(|text| text.len() > 1).collect();
    let words: usize = texts.iter().map(|text| text.len()).sum();
    let share = (words / (workers.len() * LEAST_ROUNDS)).min(ROUND_WORDS);
    let texts_per_worker = (share * texts.len() / words.max(1)).max(1);
    let (mut done, total) = (0, texts.len() * settings.epochs);
    for _ in 0..settings.epochs {
        // Exports often come sorted by product or by stars.
        rand::seq::SliceRandom::shuffle(&mut texts[..], &mut rng);
        for round in texts.chunks(texts_per_worker * workers.len()) {
            let rate = settings.learning_rate * (1.0 - (1.0 - FINAL_RATE) * done as f32 / total as f32);
            let active = &mut workers[..round.len().div_ceil(texts_per_worker)];
            active.par_iter_mut().zip(round.par_chunks(texts_per_worker)).for_each(|(worker, texts)| {
                worker.inputs.forget();
                worker.outputs.forget();
                texts.iter().for_each(|text| worker.learn(&shared, text, rate));
            });
            shared.inputs.merge(&active.iter().map(|worker| &worker.inputs).collect::<Vec<_>>());
            shared.outputs.merge(&active.iter().map(|worker| &worker.outputs).collect::<Vec<_>>());
            done += round.len();
            progress(done as f32 / total as f32);
        }
    }
    let rows = shared.inputs.values.chunks_exact(shared.inputs.width);
    let values: Vec<_> = rows.flat_map(|row| &row[..settings.width]).copied().collect();
    if !values.iter().all(|value| value.is_finite()) {
        return Err(Error::Diverged);
    }
    Ok(Vectors { words: corpus.tokens[..counts.len()].to_vec(), width: settings.width, values })
}

impl<'a> Shared<'a> {
    fn new(counts: &[u64], settings: &'a Settings, rng: &mut ChaCha8Rng) -> Self {
        let threshold = settings.sample * counts.iter().sum::<u64>() as f64;
        let keep = |&count: &u64| {
            let ratio = if threshold > 0.0 { threshold / count as f64 } else { 1.0 };
            (ratio.sqrt() + ratio) as f32
        };
        let targets = match settings.objective {
            Objective::NegativeSamples(samples) => {
                let weights = counts.iter().map(|&count| (count as f64).powf(SAMPLING_POWER) as f32).collect();
                Targets::Sampled(WeightedAliasIndex::new(weights).expect("every word has a count"), samples)
            }
            Objective::HierarchicalSoftmax => Targets::Paths(huffman::paths(counts)),
        };
        let width = settings.width.next_multiple_of(ROW_MULTIPLE);
        let [mut inputs, outputs] = [(); 2].map(|()| Table { values: Buffer::zeroed(counts.len() * width), width });
        for row in inputs.values.chunks_exact_mut(width) {
            row[..settings.width].fill_with(|| rng.random_range(-1.0..1.0) / settings.width as f32);
        }
        Self { settings, keep: counts.iter().map(keep).collect(), targets, inputs, outputs }
    }
}

impl Worker {
    fn new(shared: &Shared, seed: u64) -> Self {
        Self {
            rng: ChaCha8Rng::seed_from_u64(seed),
            inputs: Copies::new(&shared.inputs),
            outputs: Copies::new(&shared.outputs),
            context: Buffer::zeroed(2 * shared.settings.window * shared.inputs.width),
            targets: Vec::new(),
            scratch: Vec::new(),
        }
    }

    fn learn(&mut self, shared: &Shared, text: &[u32], rate: f32) {
        let (settings, width) = (shared.settings, shared.inputs.width);
        let kept = |&word: &u32| {
            shared.keep.get(word as usize).is_some_and(|&chance| chance >= 1.0 || self.rng.random::<f32>() < chance)
        };
        let words: Vec<_> = text.iter().copied().filter(kept).collect();
        if words.len() < 2 {
            return;
        }
        let starts: Vec<_> = words.iter().map(|&word| self.inputs.start(&shared.inputs, word)).collect();
        for (at, &word) in words.iter().enumerate() {
            self.choose_targets(shared, word);
            let reach = self.rng.random_range(1..=settings.window);
            let (before, after) =
                (&starts[at.saturating_sub(reach)..at], &starts[at + 1..starts.len().min(at + 1 + reach)]);
            let (neighbours, count) = (before.iter().chain(after), before.len() + after.len());
            let table = &mut *self.inputs.values;
            let context = match settings.prediction {
                Prediction::SkipGram => {
                    let rows = &mut self.context[..count * width];
                    (rows.chunks_exact_mut(width).zip(neighbours.clone()))
                        .for_each(|(row, &start)| row.copy_from_slice(&table[start..][..width]));
                    rows
                }
                Prediction::Cbow => {
                    let (mean, share) = (&mut self.context[..width], (count as f32).recip());
                    mean.fill(0.0);
                    neighbours.clone().for_each(|&start| vector::add_scaled(mean, share, &table[start..][..width]));
                    mean
                }
            };
            let (outputs, scratch) = (&self.targets, &mut self.scratch);
            Contrast { inputs: context, table: &mut self.outputs.values, outputs, width, rate, scratch }.apply();
            for (&start, change) in neighbours.zip(context.chunks_exact(width).cycle()) {
                vector::add_scaled(&mut table[start..][..width], 1.0, change);
            }
        }
    }

    fn choose_targets(&mut self, shared: &Shared, word: u32) {
        self.targets.clear();
        let mut add = |(row, label)| self.targets.push((self.outputs.start(&shared.outputs, row), label));
        match &shared.targets {
            Targets::Sampled(sampler, samples) => {
                add((word, 1.0));
                let drawn = (0..*samples).map(|_| self.rng.sample(sampler) as u32);
                drawn.filter(|&other| other != word).for_each(|other| add((other, 0.0)));
            }
            Targets::Paths(paths) => paths[word as usize].iter().copied().for_each(add),
        }
    }
}
