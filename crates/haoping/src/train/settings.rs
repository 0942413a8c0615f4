//! What a training run can be told, and its defaults.

use std::path::PathBuf;

use serde::Serialize;

use crate::storage::Stored;
use crate::{Architecture, Download, Error, Precision, Result, Runtime, Shape, Unit};

pub const DEFAULT_ENCODER: &str = "nghuyong/ernie-1.0-base-zh";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// What works best on a laptop.
    #[default]
    Laptop,
    /// The first paper's settings, or the second's for an architecture that only it has.
    Paper,
    /// ERNIE-BiLSTM-Attention.
    FirstPaper,
    /// The improved Transformer.
    SecondPaper,
}

/// Which epoch's weights become the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Keep {
    /// The highest weighted F1 on the dev rows.
    BestF1,
    /// The lowest loss on the dev rows.
    BestLoss,
    Last,
}

/// Where a model with no encoder gets its tokens' first vectors. They are trained further either way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum VectorSource {
    /// Skip-gram over the training text, unlabelled rows included.
    Trained,
    Random,
    /// In word2vec's text or binary format.
    File(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings {
    pub architecture: Architecture,
    /// A model to go on from, which brings its own network and tokens; see [`adapting`](Self::adapting).
    pub init: Option<String>,
    /// A hub name or a folder, for architectures that have an encoder.
    pub encoder: Option<String>,
    /// This and the next two are for those that have none.
    pub tokens: Unit,
    pub vectors: VectorSource,
    /// A file of vectors brings its own.
    pub embedding_size: usize,
    pub shape: Shape,
    pub max_tokens: Option<usize>,
    /// Leaves out punctuation and stop words, also in prediction.
    pub drop_stop_words: bool,
    /// Keeps only the first copy of each training text.
    pub drop_repeats: bool,
    /// Neutral rows feed only the word vectors.
    pub two_class: bool,
    pub epochs: usize,
    /// A small set gets more epochs, up to five times as many, to reach this many steps.
    pub least_steps: u64,
    pub batch_size: usize,
    /// The peak, between warm-up and linear decay.
    pub learning_rate: f64,
    /// The share of all steps that warm up.
    pub warmup: f64,
    pub weight_decay: f64,
    /// The largest norm that a step's gradient may have.
    pub clip: f64,
    /// Outside the encoder, which keeps its own rates.
    pub dropout: f32,
    /// Weights each class by the inverse of its share.
    pub class_weights: bool,
    /// The encoder's lowest layers, and with them its embeddings, stay as they are.
    pub freeze_layers: usize,
    pub keep: Keep,
    /// The run stops once this many epochs, and `patience_steps` steps, have brought no better model.
    pub patience: usize,
    pub patience_steps: u64,
    /// Of the training rows, the share held out when no dev rows are given.
    pub dev_share: f64,
    /// The same for test rows, when neither kind is given.
    pub test_share: f64,
    pub seed: u64,
}

impl Settings {
    /// What works best on a laptop.
    pub fn new(architecture: Architecture) -> Self {
        let small = Self {
            architecture,
            init: None,
            encoder: None,
            tokens: Unit::Words,
            vectors: VectorSource::Trained,
            embedding_size: 100,
            shape: Shape::default(),
            max_tokens: None,
            drop_stop_words: false,
            drop_repeats: false,
            two_class: false,
            epochs: 4,
            least_steps: 800,
            batch_size: 32,
            learning_rate: 2e-3,
            warmup: 0.05,
            weight_decay: 0.01,
            clip: 1.0,
            // Instance normalisation divides by a spread that heavy dropout inflates in training alone.
            dropout: if architecture == Architecture::TRANSFORMER { 0.1 } else { 0.3 },
            class_weights: false,
            freeze_layers: 0,
            keep: Keep::BestF1,
            patience: 3,
            patience_steps: 200,
            dev_share: 0.1,
            test_share: 0.0,
            seed: 1,
        };
        if architecture.has_encoder() {
            Self {
                encoder: Some(DEFAULT_ENCODER.into()),
                epochs: 3,
                least_steps: 100,
                learning_rate: 3e-5,
                dropout: 0.1,
                ..small
            }
        } else {
            small
        }
    }

    /// For a student. Its default shape is the built-in model's but wider, which needs fewer epochs.
    pub fn student(architecture: Architecture) -> Self {
        let laptop = Self { keep: Keep::Last, ..Self::new(architecture) };
        if architecture != Architecture::BILSTM_ATT {
            return laptop;
        }
        Self {
            tokens: Unit::Characters,
            vectors: VectorSource::Random,
            embedding_size: 96,
            shape: Shape { hidden: Some(256), layers: Some(1), pairs: 65_536, ..laptop.shape },
            least_steps: 2000,
            batch_size: 64,
            learning_rate: 4e-3,
            dropout: 0.15,
            ..laptop
        }
    }

    /// For adapting a model, named as for [`Model::load`](crate::Model::load), to more reviews.
    pub fn adapting(model: &str, progress: &dyn Fn(&Download)) -> Result<Self> {
        let architecture: Architecture = Stored::find(model, None, progress)?.manifest.architecture.parse()?;
        Ok(Self {
            init: Some(model.into()),
            encoder: None,
            least_steps: 60,
            learning_rate: if architecture.has_encoder() { 2e-5 } else { 2e-3 },
            dropout: 0.1,
            // A tenth of a few hundred rows cannot tell epochs apart.
            keep: Keep::Last,
            ..Self::new(architecture)
        })
    }

    pub fn with_preset(architecture: Architecture, preset: Preset) -> Self {
        let laptop = Self::new(architecture);
        let both = Self { drop_stop_words: true, drop_repeats: true, test_share: 0.2, ..laptop.clone() };
        match preset {
            Preset::Laptop => laptop,
            Preset::Paper if architecture.is_in_first_paper() => Self::with_preset(architecture, Preset::FirstPaper),
            Preset::FirstPaper => Self {
                embedding_size: 300,
                max_tokens: Some(64),
                epochs: 30,
                least_steps: 0,
                batch_size: 128,
                learning_rate: 4e-5,
                dropout: 0.1,
                keep: Keep::BestLoss,
                patience: 1,
                patience_steps: 1000,
                dev_share: 0.2,
                ..both
            },
            // The paper has no dev rows, so they are a tenth of its training rows.
            Preset::Paper | Preset::SecondPaper => {
                Self { max_tokens: Some(100), two_class: true, dev_share: 0.08, ..both }
            }
        }
    }

    /// Puts back the defaults of the settings that mean nothing to this architecture.
    pub fn without_unused(self) -> Self {
        let Self { architecture, encoder, vectors, shape, .. } = Self::new(self.architecture);
        let mut used = self;
        if !architecture.has_encoder() {
            (used.encoder, used.freeze_layers) = (encoder, 0);
        }
        if architecture.has_encoder() || architecture.is_counted() {
            used.vectors = vectors;
        }
        if architecture.has_encoder() || architecture.is_counted() || architecture == Architecture::TRANSFORMER {
            used.shape.pairs = 0;
        }
        if architecture != Architecture::TRANSFORMER {
            used.shape.transformer = shape.transformer;
        }
        used
    }

    pub(crate) fn check(&self, runtime: Runtime) -> Result<()> {
        let (architecture, used) = (self.architecture, self.clone().without_unused());
        let size_fits = |size: Option<usize>, most| size.is_none_or(|size| (1..=most).contains(&size));
        let unused = |options: &str| format!("{architecture} has no use for {options}");
        let rules = [
            (runtime.precision != Precision::Int8, "training cannot run in int8; use --precision auto or f32".into()),
            ((1..=100_000).contains(&self.epochs), "--epochs must be from 1 to 100000".into()),
            (self.batch_size > 0, "--batch-size must be at least 1".into()),
            (self.learning_rate > 0.0 && self.learning_rate.is_finite(), "--learning-rate must be above 0".into()),
            ((0.0..1.0).contains(&self.warmup), "--warmup must be at least 0 and below 1".into()),
            (self.weight_decay >= 0.0 && self.weight_decay.is_finite(), "--weight-decay must be at least 0".into()),
            (self.clip > 0.0, "--clip must be above 0".into()),
            ((0.0..1.0).contains(&self.dropout), "--dropout must be at least 0 and below 1".into()),
            (self.patience > 0, "--patience must be at least 1".into()),
            (size_fits(Some(self.embedding_size), 4096), "--embedding-size must be from 1 to 4096".into()),
            (size_fits(self.shape.hidden, 4096), "--hidden-size must be from 1 to 4096".into()),
            (size_fits(self.shape.layers, 16), "--layers must be from 1 to 16".into()),
            (
                self.dev_share > 0.0 && self.test_share >= 0.0 && self.dev_share + self.test_share < 1.0,
                "the dev and test shares must leave rows to train on".into(),
            ),
            (self.shape.pairs <= 1 << 22, "--pairs can be at most 4194304".into()),
            (self.shape.pairs == used.shape.pairs, unused("--pairs")),
            (
                self.init.is_none() || !architecture.is_counted(),
                format!("{architecture} is counted, and cannot be adapted"),
            ),
            (
                self.encoder.is_some() || self.init.is_some() || !architecture.has_encoder(),
                format!("{architecture} needs an --encoder"),
            ),
            (
                self.encoder == used.encoder && self.freeze_layers == used.freeze_layers,
                unused("--encoder or --freeze-layers"),
            ),
            (self.vectors == used.vectors, unused("--vectors or --random-vectors")),
            (self.shape == used.shape, unused("--no-mask, --norm, --activation or --positions")),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule): (_, String)| Err(Error::Setting(rule)))
    }

    pub(super) fn epochs_for(&self, steps_per_epoch: u64) -> usize {
        match steps_per_epoch {
            0 => 1,
            steps => (self.least_steps.div_ceil(steps) as usize).clamp(self.epochs, 5 * self.epochs),
        }
    }

    /// The rate for a step that counts from 1. It rises in a line, then falls in one, and is never zero.
    pub(super) fn rate(&self, step: u64, steps: u64) -> f64 {
        let (step, steps) = (step as f64, steps as f64);
        let warm = (self.warmup * steps).ceil().max(1.0);
        self.learning_rate * (step / warm).min((steps - step + 1.0) / (steps - warm + 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_set_gets_more_epochs() {
        let settings = Settings::new(Architecture::TRANSFORMER);
        assert_eq!([1000, 100, 1].map(|steps| settings.epochs_for(steps)), [4, 8, 20]);
    }

    #[test]
    fn the_rate_warms_up_and_then_decays() {
        let settings = Settings { learning_rate: 1.0, warmup: 0.4, ..Settings::new(Architecture::EBLA) };
        assert_eq!([1, 2, 3, 4, 5].map(|step| settings.rate(step, 5)), [0.5, 1.0, 0.75, 0.5, 0.25]);
        assert_eq!(settings.rate(1, 1), 1.0);
    }
}
