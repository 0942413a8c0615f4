//! A network is an embedding, a body and a pooling, under a small classifier.

use haoping_kernels::Activation;
use serde::{Deserialize, Serialize};

use crate::batch::window_groups;
use crate::body::Body;
use crate::encoder::Encoder;
use crate::layers::Masks;
use crate::tagger::Tagger;
use crate::transformer::EXTRA_TOKENS;
use crate::weights::{Registry, Start};
use crate::{
    Backend, Batch, BodyConfig, EncoderConfig, Error, Linear, Reduction, Result, Role, Spans, TransformerConfig,
    Weight, WeightSpec, pairs,
};

/// Far above any real network, and low enough that no size overflows.
const LARGEST_SIZE: usize = 1 << 24;
const MOST_LAYERS: usize = 256;

/// The name of the table of plain vectors. Its first rows follow the vocabulary.
pub const VECTORS_WEIGHT: &str = "embedding.weight";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EmbeddingConfig {
    Encoder(EncoderConfig),
    Vectors { vocabulary: usize, width: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The encoder's pooler, averaged over windows.
    Cls,
    /// Weights from `tanh(H)·w`, then ReLU.
    Attention,
    Max,
    /// The final state of each direction, averaged over windows.
    LastStates,
    /// With vectors of log-likelihoods, this is naive Bayes.
    Sum,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkConfig {
    pub embedding: EmbeddingConfig,
    pub body: Vec<BodyConfig>,
    pub pooling: Pooling,
    /// The width of a linear layer before the classifier.
    pub hidden: Option<usize>,
    pub classes: usize,
    /// Of pairs, after plain vectors, between LSTM layers, and after any pooling but attention.
    pub dropout: f32,
    /// Rows for pairs of neighbouring tokens, after the vocabulary's in the table of plain vectors.
    #[serde(default)]
    pub pairs: usize,
    /// How many tags each clause is scored for.
    #[serde(default)]
    pub tags: usize,
}

impl NetworkConfig {
    pub fn vocabulary(&self) -> usize {
        match &self.embedding {
            EmbeddingConfig::Encoder(encoder) => encoder.vocabulary,
            EmbeddingConfig::Vectors { vocabulary, .. } => *vocabulary,
        }
    }

    /// Whether it reads token after token, and so needs many reviews side by side to be quick.
    pub fn is_recurrent(&self) -> bool {
        self.body.iter().any(|body| matches!(body, BodyConfig::Bilstm { .. }))
    }

    pub fn encoder(&self) -> Option<&EncoderConfig> {
        match &self.embedding {
            EmbeddingConfig::Encoder(encoder) => Some(encoder),
            EmbeddingConfig::Vectors { .. } => None,
        }
    }

    fn transformer(&self) -> Option<&TransformerConfig> {
        if let [BodyConfig::Transformer(block)] = &self.body[..] { Some(block) } else { None }
    }

    /// The most tokens in a window, if there is a limit.
    pub fn longest_window(&self) -> Option<usize> {
        self.encoder().map(|encoder| encoder.positions).or(self.transformer().map(|block| block.length))
    }

    /// Whether the last layer has a row for each token of the text, and no other.
    pub fn can_tag(&self) -> bool {
        self.transformer().is_none()
            && self.pooling != Pooling::Sum
            && !self.body.iter().any(BodyConfig::ends_in_maximum)
    }

    fn width(&self) -> usize {
        match &self.embedding {
            EmbeddingConfig::Encoder(encoder) => encoder.width,
            EmbeddingConfig::Vectors { width, .. } => *width,
        }
    }

    fn check(&self) -> Result<()> {
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(Error::Config(rule.into())) };
        let mut sizes = vec![self.vocabulary(), self.width(), self.classes, self.hidden.unwrap_or(1)];
        let (mut layers, mut rates) = (vec![self.body.len()], vec![self.dropout]);
        for body in &self.body {
            sizes.extend(body.sizes());
            layers.extend(if let BodyConfig::Bilstm { layers, .. } = body { Some(layers) } else { None });
        }
        if let Some(encoder) = self.encoder() {
            sizes.extend([encoder.layers, encoder.heads, encoder.feed_forward, encoder.positions, encoder.token_types]);
            sizes.extend(encoder.task_types);
            layers.push(encoder.layers);
            rates.extend([encoder.dropout, encoder.attention_dropout]);
            require(encoder.width.is_multiple_of(encoder.heads), "the heads must divide the width")?;
        }
        require(sizes.iter().all(|size| (1..=LARGEST_SIZE).contains(size)), "each size must be from 1 to 16777216")?;
        require(layers.iter().all(|&count| count <= MOST_LAYERS), "there can be at most 256 layers")?;
        require(rates.iter().all(|rate| (0.0..1.0).contains(rate)), "dropout must be at least 0 and below 1")?;
        let has_block = self.body.iter().any(|body| matches!(body, BodyConfig::Transformer(_)));
        require(
            !has_block || (self.body.len() == 1 && self.encoder().is_none()),
            "a Transformer stands alone on vectors",
        )?;
        require(self.pairs.max(self.tags) <= LARGEST_SIZE, "there can be at most 16777216 pairs or tags")?;
        require(self.tags == 0 || self.can_tag(), "tags need an encoder or a BiLSTM as the last layer")?;
        require(
            self.pairs == 0 || (self.encoder().is_none() && !has_block),
            "pairs need plain vectors, and no Transformer",
        )?;
        let maximum = self.body.iter().position(BodyConfig::ends_in_maximum);
        let pooled_at_once = |index| index + 1 == self.body.len() && self.pooling == Pooling::Max;
        require(maximum.is_none_or(pooled_at_once), "convolutions and RCNN come last, with max pooling")?;
        match self.pooling {
            Pooling::Cls => {
                require(self.encoder().is_some() && self.body.is_empty(), "[CLS] pooling needs a bare encoder")
            }
            Pooling::LastStates => require(
                matches!(self.body.last(), Some(BodyConfig::Bilstm { keep_input: false, .. })),
                "pooling the last states needs a BiLSTM before it",
            ),
            Pooling::Attention | Pooling::Max | Pooling::Sum => Ok(()),
        }
    }
}

#[derive(Clone)]
enum Embedding {
    Encoder(Encoder),
    Vectors(Weight),
}

#[derive(Clone)]
pub struct Network {
    config: NetworkConfig,
    weights: Vec<WeightSpec>,
    embedding: Embedding,
    body: Vec<Body>,
    /// Present with attention pooling.
    scorer: Option<Weight>,
    head: Vec<Linear>,
    tagger: Option<Tagger>,
}

pub struct Outputs<T> {
    /// (B, C)
    pub classes: T,
    /// (K, T)
    pub tags: Option<T>,
}

impl Network {
    pub fn new(config: NetworkConfig) -> Result<Self> {
        config.check()?;
        let mut weights = Registry::default();
        let registry = &mut weights;
        let mut width = config.width();
        let embedding = match &config.embedding {
            EmbeddingConfig::Encoder(encoder) => {
                Embedding::Encoder(Encoder::new(registry, encoder, config.pooling == Pooling::Cls))
            }
            EmbeddingConfig::Vectors { vocabulary, .. } => {
                let shape = [vocabulary + config.pairs + config.transformer().map_or(0, |_| EXTRA_TOKENS), width];
                Embedding::Vectors(registry.add(VECTORS_WEIGHT.into(), &shape, Role::SparseTable, Start::Within(0.2)))
            }
        };
        let mut body = Vec::new();
        for part in &config.body {
            let (part, outputs) = Body::new(registry, part, width);
            body.push(part);
            width = outputs;
        }
        // Equal weights would give the mean, which instance normalisation makes the same for every review.
        let start = config.transformer().map_or(Start::Constant(0.0), |_| Start::Within(0.2));
        let scorer = (config.pooling == Pooling::Attention)
            .then(|| registry.add("attention.weight".into(), &[1, width], Role::ExactMatrix, start));
        let mut head =
            Vec::from_iter(config.hidden.map(|size| Linear::new(registry, "hidden", width, size, Role::ExactMatrix)));
        head.push(Linear::new(
            registry,
            "classifier",
            config.hidden.unwrap_or(width),
            config.classes,
            Role::ExactMatrix,
        ));
        let tagger = (config.tags > 0).then(|| Tagger::new(registry, width, config.tags, config.encoder().is_some()));
        Ok(Self { config, weights: weights.specs, embedding, body, scorer, head, tagger })
    }

    pub fn config(&self) -> &NetworkConfig {
        &self.config
    }

    /// Backends take the values in this order.
    pub fn weights(&self) -> &[WeightSpec] {
        &self.weights
    }

    /// The batch holds at least one review.
    pub fn logits<B: Backend>(
        &self,
        backend: &B,
        batch: &Batch,
        dropout_seed: Option<u64>,
    ) -> Result<Outputs<B::Tensor>> {
        self.check(batch)?;
        let framed = self.config.transformer().map(|block| block.frame(batch, self.config.vocabulary()));
        let batch = framed.as_ref().unwrap_or(batch);
        let masks = Masks::new(dropout_seed);
        let states = in_groups(backend, &batch.ids, &batch.windows, B::TOKENS_AT_ONCE, |ids, windows| {
            self.read(backend, ids, windows, &masks)
        })?;
        let (states, tags) = match &self.tagger {
            Some(tagger) => (
                self.sum_up(backend, states.clone(), &batch.windows)?,
                Some(tagger.forward(backend, &states, &batch.clauses)?),
            ),
            None => (states, None),
        };
        let pooled = self.pool(backend, &states, batch, &masks)?;
        Ok(Outputs {
            classes: self.head.iter().try_fold(pooled, |input, &layer| backend.linear(&input, layer, None))?,
            tags,
        })
    }

    /// A row for each token; or for each window, where nothing reads more.
    fn read<B: Backend>(&self, backend: &B, ids: &[u32], windows: &Spans, masks: &Masks) -> Result<B::Tensor> {
        let config = &self.config;
        let (dropout, only_first) = (config.dropout, config.pooling == Pooling::Cls && self.tagger.is_none());
        let mut states = match &self.embedding {
            Embedding::Encoder(encoder) => {
                in_groups(backend, ids, windows, backend.encoder_tokens_at_once(), |ids, windows| {
                    encoder.forward(backend, ids, windows, masks, only_first)
                })?
            }
            Embedding::Vectors(table) => {
                let pairs = (config.pairs > 0)
                    .then(|| pairs::rows(ids, windows, config.vocabulary(), config.pairs, masks.next(dropout)));
                let lookups: Vec<_> = [ids].into_iter().chain(pairs.as_deref()).map(|rows| (*table, rows)).collect();
                masks.apply(backend, backend.embed(&lookups)?, dropout)?
            }
        };
        for part in &self.body {
            states = part.forward(backend, &states, windows, masks, dropout)?;
        }
        if only_first || self.tagger.is_some() { Ok(states) } else { self.sum_up(backend, states, windows) }
    }

    /// Makes one row of each window, where the pooling begins with that.
    fn sum_up<B: Backend>(&self, backend: &B, states: B::Tensor, windows: &Spans) -> Result<B::Tensor> {
        match (self.config.pooling, self.config.body.last().is_some_and(BodyConfig::ends_in_maximum)) {
            (Pooling::Cls, _) => backend.reduce(&states, Reduction::First, windows),
            (Pooling::LastStates, _) => backend.reduce(&states, Reduction::Ends, windows),
            (Pooling::Max, false) => backend.reduce(&states, Reduction::Max, windows),
            _ => Ok(states),
        }
    }

    fn pool<B: Backend>(&self, backend: &B, states: &B::Tensor, batch: &Batch, masks: &Masks) -> Result<B::Tensor> {
        if let Some(scorer) = self.scorer {
            let scores = backend.tanh_scores(states, scorer)?;
            return backend.activate(&backend.weighted_sum(states, &scores, &batch.review_tokens())?, Activation::Relu);
        }
        let pooled = match (self.config.pooling, &self.embedding) {
            (Pooling::Cls, Embedding::Encoder(encoder)) => {
                backend.reduce(&encoder.pool(backend, states)?, Reduction::Mean, &batch.reviews)?
            }
            (Pooling::Max, _) => backend.reduce(states, Reduction::Max, &batch.reviews)?,
            (Pooling::Sum, _) => backend.reduce(states, Reduction::Sum, &batch.review_tokens())?,
            _ => backend.reduce(states, Reduction::Mean, &batch.reviews)?,
        };
        masks.apply(backend, pooled, self.config.dropout)
    }

    fn check(&self, batch: &Batch) -> Result<()> {
        assert!(self.tagger.is_none() || batch.clauses.total() == batch.tokens(), "the clauses do not cover the ids");
        let size = self.config.vocabulary();
        if let Some(&id) = batch.ids.iter().find(|&&id| id as usize >= size) {
            return Err(Error::UnknownToken { id, size });
        }
        let limit = self.config.longest_window().unwrap_or(usize::MAX);
        match batch.windows.iter().find(|window| window.len() > limit) {
            Some(window) => Err(Error::WindowTooLong { tokens: window.len(), limit }),
            None => Ok(()),
        }
    }
}

/// The rows that `read` gives for each group of windows, joined.
fn in_groups<B: Backend>(
    backend: &B,
    ids: &[u32],
    windows: &Spans,
    budget: usize,
    read: impl Fn(&[u32], &Spans) -> Result<B::Tensor>,
) -> Result<B::Tensor> {
    let groups = window_groups(ids, windows, budget);
    match &groups.iter().map(|(ids, windows)| read(ids, windows)).collect::<Result<Vec<_>>>()?[..] {
        [only] => Ok(only.clone()),
        parts => backend.join_rows(parts),
    }
}
