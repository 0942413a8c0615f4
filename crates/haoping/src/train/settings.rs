//! What a training run can be told, and its defaults.

use serde::Serialize;

use crate::{Architecture, Error, Result, Sizes};

pub const DEFAULT_ENCODER: &str = "nghuyong/ernie-1.0-base-zh";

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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings {
    pub architecture: Architecture,
    /// A hub name or a folder, for architectures that have an encoder.
    pub encoder: Option<String>,
    /// The width of each token's vector, for those that have none.
    pub embedding_size: usize,
    pub sizes: Sizes,
    pub max_tokens: Option<usize>,
    pub epochs: usize,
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
    /// The same for test rows.
    pub test_share: f64,
    pub seed: u64,
}

impl Settings {
    /// What works best on a laptop.
    pub fn new(architecture: Architecture) -> Self {
        let small = Self {
            architecture,
            encoder: None,
            embedding_size: 128,
            sizes: Sizes::default(),
            max_tokens: None,
            epochs: 8,
            batch_size: 32,
            learning_rate: 2e-3,
            warmup: 0.05,
            weight_decay: 0.01,
            clip: 1.0,
            dropout: 0.3,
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
            Self { encoder: Some(DEFAULT_ENCODER.into()), epochs: 3, learning_rate: 4e-5, dropout: 0.1, ..small }
        } else {
            small
        }
    }

    /// Table 2 of the ERNIE-BiLSTM-Attention paper, and its 6:2:2 split.
    pub fn paper(architecture: Architecture) -> Self {
        Self {
            max_tokens: Some(64),
            epochs: 30,
            batch_size: 128,
            learning_rate: 4e-5,
            dropout: 0.1,
            keep: Keep::BestLoss,
            patience: 1,
            patience_steps: 1000,
            dev_share: 0.2,
            test_share: 0.2,
            ..Self::new(architecture)
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let architecture = self.architecture;
        let size_fits = |size: Option<usize>, most| size.is_none_or(|size| (1..=most).contains(&size));
        let rules = [
            ((1..=100_000).contains(&self.epochs), "--epochs must be from 1 to 100000".into()),
            (self.batch_size > 0, "--batch-size must be at least 1".into()),
            (self.learning_rate > 0.0 && self.learning_rate.is_finite(), "--learning-rate must be above 0".into()),
            ((0.0..1.0).contains(&self.warmup), "--warmup must be at least 0 and below 1".into()),
            (self.weight_decay >= 0.0 && self.weight_decay.is_finite(), "--weight-decay must be at least 0".into()),
            (self.clip > 0.0, "--clip must be above 0".into()),
            ((0.0..1.0).contains(&self.dropout), "--dropout must be at least 0 and below 1".into()),
            (self.patience > 0, "--patience must be at least 1".into()),
            (size_fits(Some(self.embedding_size), 4096), "--embedding-size must be from 1 to 4096".into()),
            (size_fits(self.sizes.hidden, 4096), "--hidden-size must be from 1 to 4096".into()),
            (size_fits(self.sizes.layers, 16), "--layers must be from 1 to 16".into()),
            (
                self.dev_share > 0.0 && self.test_share >= 0.0 && self.dev_share + self.test_share < 1.0,
                "the dev and test shares must leave rows to train on".into(),
            ),
            (self.encoder.is_some() || !architecture.has_encoder(), format!("{architecture} needs an --encoder")),
            (
                architecture.has_encoder() || (self.encoder.is_none() && self.freeze_layers == 0),
                format!("{architecture} has no encoder, so --encoder and --freeze-layers do not apply"),
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule): (_, String)| Err(Error::Setting(rule)))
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
    fn the_rate_warms_up_and_then_decays() {
        let settings = Settings { learning_rate: 1.0, warmup: 0.4, ..Settings::new(Architecture::EBLA) };
        assert_eq!([1, 2, 3, 4, 5].map(|step| settings.rate(step, 5)), [0.5, 1.0, 0.75, 0.5, 0.25]);
        assert_eq!(settings.rate(1, 1), 1.0);
    }
}
