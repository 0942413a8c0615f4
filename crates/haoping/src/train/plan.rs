//! What a run starts from: a tokeniser, a network with its first weights, and the rows as tokens.

use haoping_nn::{ENCODER_PREFIX, EmbeddingConfig, Network, VECTORS_WEIGHT, Values, WeightSpec};
use haoping_text::{Encoded, TextSettings, Tokenizer};
use rayon::prelude::*;

use super::vocabulary::Vocabulary;
use super::{Settings, naive_bayes};
use crate::storage::huggingface::Pretrained;
use crate::storage::tensors::TensorFile;
use crate::{Dataset, Download, Error, Result, hub};

const WINDOW: usize = 512;
/// Training holds all of a review's activations: about 0.7 MB a token with a base encoder.
pub const MOST_ENCODER_TOKENS: usize = 4096;

pub(super) struct Row {
    pub tokens: Encoded,
    pub label: usize,
}

pub(super) struct Plan {
    pub tokenizer: Tokenizer,
    pub text: TextSettings,
    pub network: Network,
}

/// Where the first weights come from.
pub(super) enum Origin {
    Encoder(TensorFile),
    Vectors(Vocabulary),
}

impl Plan {
    pub fn new(settings: &Settings, train: &Dataset, progress: &dyn Fn(&Download)) -> Result<(Self, Origin)> {
        let classes = train.labels.len();
        let (embedding, tokenizer, origin) = if let Some(name) = &settings.encoder {
            let Pretrained { encoder, tokenizer, tensors, .. } = Pretrained::read(&hub::locate(name, progress)?)?;
            if settings.freeze_layers > encoder.layers {
                let (asked, layers) = (settings.freeze_layers, encoder.layers);
                return Err(Error::Setting(format!("--freeze-layers is {asked}, but the encoder has {layers} layers")));
            }
            (EmbeddingConfig::Encoder(encoder), tokenizer, Origin::Encoder(tensors))
        } else {
            let vocabulary = Vocabulary::new(settings, train)?;
            let tokenizer = vocabulary.tokenizer(settings);
            let width = if settings.architecture.is_counted() { classes } else { vocabulary.width(settings) };
            (
                EmbeddingConfig::Vectors { vocabulary: tokenizer.vocab_size(), width },
                tokenizer,
                Origin::Vectors(vocabulary),
            )
        };
        let config = settings.architecture.network(embedding, settings.shape, classes, settings.dropout);
        let window = config.longest_window().map_or(WINDOW, |longest| longest.min(WINDOW));
        let text = TextSettings {
            clean: true,
            drop_stop_words: settings.drop_stop_words,
            window,
            max_tokens: settings.max_tokens,
        };
        Ok((Self { tokenizer, text, network: Network::new(config)? }, origin))
    }

    pub fn encode(&self, rows: &Dataset) -> Result<Vec<Row>> {
        (rows.examples.par_iter())
            .map(|example| Ok(Row { tokens: self.tokenizer.encode(&example.text, &self.text)?, label: example.label }))
            .collect()
    }

    /// As [`encode`](Self::encode), dropping from `rows` those that would not fit in memory.
    pub fn encode_for_training(&self, rows: &mut Dataset) -> Result<Vec<Row>> {
        let fits = |row: &Row| self.network.config().encoder().is_none() || row.tokens.ids.len() <= MOST_ENCODER_TOKENS;
        let mut encoded = self.encode(rows)?;
        let mut fitting = encoded.iter().map(fits);
        rows.dropped.too_long += rows.examples.extract_if(.., |_| fitting.next() == Some(false)).count();
        encoded.retain(fits);
        if encoded.is_empty() {
            return Err(Error::Data(format!("every review is over {MOST_ENCODER_TOKENS} tokens; set --max-tokens")));
        }
        Ok(encoded)
    }

    pub fn initial_weights(&self, origin: Origin, settings: &Settings, train: &[Row]) -> Result<Vec<Values>> {
        let specs = self.network.weights();
        let fresh = |spec: &WeightSpec| Box::new(spec.initial_values(settings.seed)) as Values;
        match origin {
            Origin::Encoder(file) => {
                let values = |spec: &WeightSpec| {
                    // A checkpoint saved for masked-word prediction has no pooler.
                    let excused = spec.name.contains(".pooler.") && file.shape(&spec.name).is_none();
                    if spec.name.starts_with(ENCODER_PREFIX) && !excused {
                        file.get(&spec.name, &spec.shape)
                    } else {
                        Ok(fresh(spec))
                    }
                };
                // Collected first, so that the error is always that of the first faulty tensor.
                specs.par_iter().map(values).collect::<Vec<_>>().into_iter().collect()
            }
            Origin::Vectors(_) if settings.architecture.is_counted() => Ok(naive_bayes::weights(&self.network, train)),
            Origin::Vectors(vocabulary) => {
                let values = |spec: &WeightSpec| {
                    let mut values = spec.initial_values(settings.seed);
                    if spec.name == VECTORS_WEIGHT {
                        vocabulary.fill(&mut values, settings)?;
                    }
                    Ok(Box::new(values) as Values)
                };
                specs.iter().map(values).collect()
            }
        }
    }
}
