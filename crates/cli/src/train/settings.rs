//! The options that replace a run's default settings.

use std::path::PathBuf;

use clap::ValueEnum;
use haoping::train::{Settings, VectorSource};
use haoping::{Shape, TransformerSwitches};

use crate::options::Tokens;

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    /// The settings of the paper that the architecture comes from
    Paper,
    /// Those of ERNIE-BiLSTM-Attention
    FirstPaper,
    /// Those of the improved Transformer
    SecondPaper,
}

#[derive(Clone, Copy, ValueEnum)]
enum Keep {
    BestF1,
    BestLoss,
    Last,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Norm {
    Instance,
    Layer,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Activation {
    Gelu,
    Relu,
}

#[derive(Clone, Copy, ValueEnum)]
enum Positions {
    OneHot,
    Sinusoid,
}

/// What a model that is adapted has already settled.
pub const OF_A_NEW_NETWORK: [&str; 15] = [
    "arch",
    "preset",
    "tokens",
    "drop_stop_words",
    "encoder",
    "vectors",
    "random_vectors",
    "embedding_size",
    "hidden_size",
    "layers",
    "pairs",
    "no_mask",
    "norm",
    "activation",
    "positions",
];

const TEXT: &str = "Text";
const NETWORK: &str = "Network";

#[derive(clap::Args)]
#[command(next_help_heading = "Learning (defaults with an encoder / without)", allow_negative_numbers = true)]
pub struct SettingsOptions {
    /// Start from other defaults
    #[arg(long, value_enum)]
    preset: Option<Preset>,
    /// Passes over the reviews [default: 3 / 4, and more for a small file]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Reviews in a step [default: 32]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// AdamW's peak rate [default: 3e-5 / 2e-3]
    #[arg(long, value_name = "X")]
    learning_rate: Option<f64>,
    /// The share of steps before the peak [default: 0.05]
    #[arg(long, value_name = "X")]
    warmup: Option<f64>,
    /// Not applied to biases and norms [default: 0.01]
    #[arg(long, value_name = "X")]
    weight_decay: Option<f64>,
    /// The largest norm of a step's gradient [default: 1]
    #[arg(long, value_name = "X")]
    clip: Option<f64>,
    /// Outside the encoder [default: 0.1 / 0.3, and 0.1 for the Transformer]
    #[arg(long, value_name = "X")]
    dropout: Option<f32>,
    /// Weight each class by the inverse of its share
    #[arg(long)]
    class_weights: bool,
    /// Leave the encoder's embeddings and lowest N layers as they are [default: 0]
    #[arg(long, value_name = "N")]
    freeze_layers: Option<usize>,
    /// Which epoch becomes the model, by the dev rows [default: best-f1]
    #[arg(long, value_enum)]
    keep: Option<Keep>,
    /// Stop after N epochs with no better model [default: 3, and at least 200 steps]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// Fixes the split, the first weights, the order and dropout [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// What a model with no encoder reads [default: words]
    #[arg(long, value_enum, help_heading = TEXT)]
    tokens: Option<Tokens>,
    /// Read only the first N tokens of each review, also in prediction [default: read it all]
    #[arg(long, value_name = "N", help_heading = TEXT)]
    max_tokens: Option<usize>,
    /// Leave out punctuation and stop words, also in prediction
    #[arg(long, help_heading = TEXT)]
    drop_stop_words: bool,
    /// Train on one copy of each text
    #[arg(long, help_heading = TEXT)]
    drop_repeats: bool,
    /// Tell positive from negative; neutral reviews feed only the word vectors
    #[arg(long, help_heading = TEXT)]
    two_class: bool,

    /// A BERT or ERNIE checkpoint's hub name or folder [default: nghuyong/ernie-1.0-base-zh]
    #[arg(long, value_name = "NAME|DIR", help_heading = NETWORK)]
    encoder: Option<String>,
    /// Start from these word2vec vectors [default: train some on the reviews]
    #[arg(long, value_name = "FILE", help_heading = NETWORK, conflicts_with_all = ["random_vectors", "embedding_size"])]
    vectors: Option<PathBuf>,
    /// Start from random vectors
    #[arg(long, help_heading = NETWORK)]
    random_vectors: bool,
    /// The width of a token's vector [default: 100]
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    embedding_size: Option<usize>,
    /// Of each LSTM direction, each set of filters, or the Transformer's inner layer [default: the paper's]
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    hidden_size: Option<usize>,
    /// LSTM layers [default: the paper's]
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    layers: Option<usize>,
    /// Vectors for this many hashed pairs of neighbouring tokens [default: 0]
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    pairs: Option<usize>,
    /// Transformer: pad reviews to 100 tokens, and attend to the padding
    #[arg(long, help_heading = NETWORK)]
    no_mask: bool,
    /// Transformer [default: instance]
    #[arg(long, value_enum, help_heading = NETWORK)]
    norm: Option<Norm>,
    /// Transformer [default: gelu]
    #[arg(long, value_enum, help_heading = NETWORK)]
    activation: Option<Activation>,
    /// Transformer [default: one-hot]
    #[arg(long, value_enum, help_heading = NETWORK)]
    positions: Option<Positions>,
}

impl SettingsOptions {
    pub fn preset(&self) -> haoping::train::Preset {
        match self.preset {
            None => haoping::train::Preset::Laptop,
            Some(Preset::Paper) => haoping::train::Preset::Paper,
            Some(Preset::FirstPaper) => haoping::train::Preset::FirstPaper,
            Some(Preset::SecondPaper) => haoping::train::Preset::SecondPaper,
        }
    }

    pub fn apply(&self, base: Settings) -> Settings {
        let keep = self.keep.map(|keep| match keep {
            Keep::BestF1 => haoping::train::Keep::BestF1,
            Keep::BestLoss => haoping::train::Keep::BestLoss,
            Keep::Last => haoping::train::Keep::Last,
        });
        let vectors =
            self.vectors.clone().map(VectorSource::File).or(self.random_vectors.then_some(VectorSource::Random));
        Settings {
            encoder: self.encoder.clone().or(base.encoder),
            tokens: self.tokens.map_or(base.tokens, Tokens::unit),
            vectors: vectors.unwrap_or(base.vectors),
            embedding_size: self.embedding_size.unwrap_or(base.embedding_size),
            shape: Shape {
                hidden: self.hidden_size.or(base.shape.hidden),
                layers: self.layers.or(base.shape.layers),
                pairs: self.pairs.unwrap_or(base.shape.pairs),
                transformer: self.switches(base.shape.transformer),
            },
            max_tokens: self.max_tokens.or(base.max_tokens),
            drop_stop_words: self.drop_stop_words || base.drop_stop_words,
            drop_repeats: self.drop_repeats || base.drop_repeats,
            two_class: self.two_class || base.two_class,
            epochs: self.epochs.unwrap_or(base.epochs),
            least_steps: if self.epochs.is_some() { 0 } else { base.least_steps },
            batch_size: self.batch_size.unwrap_or(base.batch_size),
            learning_rate: self.learning_rate.unwrap_or(base.learning_rate),
            warmup: self.warmup.unwrap_or(base.warmup),
            weight_decay: self.weight_decay.unwrap_or(base.weight_decay),
            clip: self.clip.unwrap_or(base.clip),
            dropout: self.dropout.unwrap_or(base.dropout),
            class_weights: self.class_weights,
            freeze_layers: self.freeze_layers.unwrap_or(base.freeze_layers),
            keep: keep.unwrap_or(base.keep),
            patience: self.patience.unwrap_or(base.patience),
            patience_steps: if self.patience.is_some() { 0 } else { base.patience_steps },
            seed: self.seed.unwrap_or(base.seed),
            ..base
        }
    }

    fn switches(&self, base: TransformerSwitches) -> TransformerSwitches {
        TransformerSwitches {
            mask: base.mask && !self.no_mask,
            instance_norm: self.norm.map_or(base.instance_norm, |norm| norm == Norm::Instance),
            gelu: self.activation.map_or(base.gelu, |activation| activation == Activation::Gelu),
            positions: match self.positions {
                Some(Positions::OneHot) => haoping::Positions::OneHot,
                Some(Positions::Sinusoid) => haoping::Positions::Sinusoid,
                None => base.positions,
            },
        }
    }
}
