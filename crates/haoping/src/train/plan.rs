//! What a run starts from: a tokeniser, a network with its first weights, and the rows as tokens.

use haoping_nn::{ENCODER_PREFIX, EmbeddingConfig, Network, Values, WeightSpec};
use haoping_text::{Encoded, TextSettings, Tokenizer};
use rayon::prelude::*;
use ring::digest::{Context, SHA256};
use serde_json::{Map, Value};

use super::Settings;
use crate::storage::huggingface::Pretrained;
use crate::storage::tensors::{TensorFile, hex};
use crate::{Dataset, Download, Error, Result, hub, model};

const WINDOW: usize = 512;
/// Rarer characters share the unknown token, which is how that token gets trained.
const LEAST_COUNT: usize = 2;
/// Below this many rows, even a character seen once is worth keeping.
const SMALL_SET: usize = 1000;
const LARGEST_VOCABULARY: usize = 20_000;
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
    pretrained: Option<TensorFile>,
}

impl Plan {
    pub fn new(settings: &Settings, train: &Dataset, progress: &dyn Fn(&Download)) -> Result<Self> {
        let (embedding, tokenizer, window, pretrained) = if let Some(name) = &settings.encoder {
            let Pretrained { encoder, tokenizer, tensors, .. } = Pretrained::read(&hub::locate(name, progress)?)?;
            if settings.freeze_layers > encoder.layers {
                let (asked, layers) = (settings.freeze_layers, encoder.layers);
                return Err(Error::Setting(format!("--freeze-layers is {asked}, but the encoder has {layers} layers")));
            }
            let window = encoder.positions.min(WINDOW);
            (EmbeddingConfig::Encoder(encoder), tokenizer, window, Some(tensors))
        } else {
            let texts = train.examples.iter().map(|example| example.text.as_str());
            let least = if train.rows() < SMALL_SET { 1 } else { LEAST_COUNT };
            let tokenizer = Tokenizer::characters(texts, least, LARGEST_VOCABULARY);
            let embedding =
                EmbeddingConfig::Vectors { vocabulary: tokenizer.vocab_size(), width: settings.embedding_size };
            (embedding, tokenizer, WINDOW, None)
        };
        let config = settings.architecture.network(embedding, settings.sizes, train.labels.len(), settings.dropout);
        let text = TextSettings { clean: true, window, max_tokens: settings.max_tokens };
        Ok(Self { tokenizer, text, network: Network::new(config)?, pretrained })
    }

    pub fn encode(&self, rows: &Dataset) -> Result<Vec<Row>> {
        (rows.examples.par_iter())
            .map(|example| Ok(Row { tokens: self.tokenizer.encode(&example.text, &self.text)?, label: example.label }))
            .collect()
    }

    /// As [`encode`](Self::encode), dropping from `rows` those that would not fit in memory.
    pub fn encode_for_training(&self, rows: &mut Dataset) -> Result<Vec<Row>> {
        let fits = |row: &Row| self.pretrained.is_none() || row.tokens.ids.len() <= MOST_ENCODER_TOKENS;
        let mut encoded = self.encode(rows)?;
        let mut fitting = encoded.iter().map(fits);
        rows.dropped.too_long += rows.examples.extract_if(.., |_| fitting.next() == Some(false)).count();
        encoded.retain(fits);
        if encoded.is_empty() {
            return Err(Error::Data(format!("every review is over {MOST_ENCODER_TOKENS} tokens; set --max-tokens")));
        }
        Ok(encoded)
    }

    /// Lets go of the pretrained file, whose pages would otherwise stay in memory.
    pub fn take_initial_weights(&mut self, seed: u64) -> Result<Vec<Values>> {
        let pretrained = self.pretrained.take();
        let initial = |spec: &WeightSpec| match &pretrained {
            // A checkpoint saved for masked-word prediction has no pooler.
            Some(file) if spec.name.contains(".pooler.") && file.shape(&spec.name).is_none() => None,
            Some(file) if spec.name.starts_with(ENCODER_PREFIX) => Some(file.get(&spec.name, &spec.shape)),
            _ => None,
        };
        let values = |spec| initial(spec).unwrap_or_else(|| Ok(Box::new(WeightSpec::initial_values(spec, seed))));
        // Collected first, so that the error is always that of the first faulty tensor.
        self.network.weights().par_iter().map(values).collect::<Vec<_>>().into_iter().collect()
    }
}

/// The settings as a model records them, without the path to a local encoder.
pub(super) fn record(settings: &Settings) -> Value {
    let encoder = settings.encoder.as_deref().map(model::short_name);
    serde_json::to_value(Settings { encoder, ..settings.clone() }).expect("settings have only string keys")
}

pub(super) fn identity(settings: &Settings, labels: &[String], splits: [&[Row]; 2]) -> Map<String, Value> {
    let mut identity = record(settings).as_object().cloned().unwrap_or_default();
    identity.insert("labels".into(), labels.into());
    for (name, rows) in ["the hash of the training rows", "the hash of the dev rows"].into_iter().zip(splits) {
        let mut hash = Context::new(&SHA256);
        for row in rows {
            hash.update(bytemuck::cast_slice(&[row.label as u32, row.tokens.ids.len() as u32]));
            hash.update(bytemuck::cast_slice(&row.tokens.ids));
        }
        identity.insert(name.into(), hex(hash.finish())[..16].into());
    }
    identity
}
