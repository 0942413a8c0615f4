//! The options that replace a run's default settings.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use haoping::train::Settings;
use haoping::{Architecture, Sizes};

pub fn architecture_parser() -> impl TypedValueParser<Value = Architecture> {
    PossibleValuesParser::new(Architecture::ALL.iter().map(|row| row.name())).try_map(|name| name.parse())
}

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    /// The settings of the paper that the architecture comes from
    Paper,
}

#[derive(Clone, Copy, ValueEnum)]
enum Keep {
    BestF1,
    BestLoss,
    Last,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Settings (defaults with an encoder / without)", allow_negative_numbers = true)]
pub struct SettingsOptions {
    /// A BERT or ERNIE checkpoint's hub name or folder [default: nghuyong/ernie-1.0-base-zh]
    #[arg(long, value_name = "NAME|DIR")]
    encoder: Option<String>,
    /// Start from other defaults
    #[arg(long, value_enum)]
    preset: Option<Preset>,
    /// Passes over the reviews [default: 3 / 8]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Reviews in a step [default: 32]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// AdamW's peak rate [default: 4e-5 / 2e-3]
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
    /// Outside the encoder [default: 0.1 / 0.3]
    #[arg(long, value_name = "X")]
    dropout: Option<f32>,
    /// Weight each class by the inverse of its share
    #[arg(long)]
    class_weights: bool,
    /// Leave the encoder's embeddings and lowest N layers as they are [default: 0]
    #[arg(long, value_name = "N")]
    freeze_layers: Option<usize>,
    /// Read only the first N tokens of each review, also in prediction [default: read it all]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Which epoch becomes the model, by the dev rows [default: best-f1]
    #[arg(long, value_enum)]
    keep: Option<Keep>,
    /// Stop after N epochs with no better model [default: 3, and at least 200 steps]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// The width of a token's vector, without an encoder [default: 128]
    #[arg(long, value_name = "N")]
    embedding_size: Option<usize>,
    /// The size of each LSTM direction, or filters of each width [default: the paper's]
    #[arg(long, value_name = "N")]
    hidden_size: Option<usize>,
    /// LSTM layers [default: the paper's]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// Fixes the split, the first weights, the order and dropout [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl SettingsOptions {
    pub fn settings(&self, architecture: Architecture) -> Settings {
        let base = match self.preset {
            Some(Preset::Paper) => Settings::paper(architecture),
            None => Settings::new(architecture),
        };
        let keep = self.keep.map(|keep| match keep {
            Keep::BestF1 => haoping::train::Keep::BestF1,
            Keep::BestLoss => haoping::train::Keep::BestLoss,
            Keep::Last => haoping::train::Keep::Last,
        });
        Settings {
            encoder: self.encoder.clone().or(base.encoder),
            embedding_size: self.embedding_size.unwrap_or(base.embedding_size),
            sizes: Sizes { hidden: self.hidden_size, layers: self.layers },
            max_tokens: self.max_tokens.or(base.max_tokens),
            epochs: self.epochs.unwrap_or(base.epochs),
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
}
