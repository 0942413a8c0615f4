//! The BERT encoder. ERNIE is the same network, with a task embedding from version 3.0 on.

use haoping_kernels::Activation;
use serde::{Deserialize, Serialize};

use crate::layers::Masks;
use crate::weights::{Registry, Start};
use crate::{AttentionLayout, Backend, Linear, Norm, Reduction, Result, Role, Spans, Weight};

/// Starts the name of each of the encoder's weights, whatever its checkpoint calls it.
pub const ENCODER_PREFIX: &str = "bert.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncoderConfig {
    pub vocabulary: usize,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub feed_forward: usize,
    pub activation: Activation,
    pub positions: usize,
    pub token_types: usize,
    pub task_types: Option<usize>,
    pub norm_epsilon: f32,
    pub dropout: f32,
    pub attention_dropout: f32,
}

#[derive(Clone)]
struct Embeddings {
    words: Weight,
    positions: Weight,
    /// Token types and tasks, of which only row 0 is used.
    constants: Vec<Weight>,
    norm: Norm,
}

impl Embeddings {
    fn new(registry: &mut Registry, config: &EncoderConfig) -> Self {
        let mut table = |name: &str, rows| {
            let name = format!("{ENCODER_PREFIX}embeddings.{name}_embeddings.weight");
            registry.add(name, &[rows, config.width], Role::Table, Start::Within(0.035))
        };
        let (words, positions) = (table("word", config.vocabulary), table("position", config.positions));
        let mut constants = vec![table("token_type", config.token_types)];
        constants.extend(config.task_types.map(|rows| table("task_type", rows)));
        let name = format!("{ENCODER_PREFIX}embeddings.LayerNorm");
        Self { words, positions, constants, norm: Norm::new(registry, &name, config.width, config.norm_epsilon) }
    }

    fn forward<B: Backend>(&self, backend: &B, ids: &[u32], windows: &Spans) -> Result<B::Tensor> {
        let positions: Vec<_> = windows.iter().flat_map(|window| 0..window.len() as u32).collect();
        let zeros = vec![0; ids.len()];
        let mut lookups = vec![(self.words, ids), (self.positions, &positions)];
        lookups.extend(self.constants.iter().map(|&table| (table, &zeros[..])));
        backend.add_norm(&backend.embed(&lookups)?, None, self.norm, None)
    }
}

#[derive(Clone)]
struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    intermediate: Linear,
    output: Linear,
    output_norm: Norm,
}

impl Layer {
    fn new(registry: &mut Registry, index: usize, config: &EncoderConfig) -> Self {
        let name = |part: &str| format!("{ENCODER_PREFIX}encoder.layer.{index}.{part}");
        let linear =
            |registry: &mut _, part, inputs, outputs| Linear::new(registry, &name(part), inputs, outputs, Role::Matrix);
        let norm = |registry: &mut _, part| Norm::new(registry, &name(part), config.width, config.norm_epsilon);
        let width = config.width;
        Self {
            query: linear(registry, "attention.self.query", width, width),
            key: linear(registry, "attention.self.key", width, width),
            value: linear(registry, "attention.self.value", width, width),
            attention_output: linear(registry, "attention.output.dense", width, width),
            attention_norm: norm(registry, "attention.output.LayerNorm"),
            intermediate: linear(registry, "intermediate.dense", width, config.feed_forward),
            output: linear(registry, "output.dense", config.feed_forward, width),
            output_norm: norm(registry, "output.LayerNorm"),
        }
    }

    /// Gives a row for each row of `input`, or for only those that are `asking`.
    fn forward<B: Backend>(
        &self,
        backend: &B,
        input: B::Tensor,
        asking: Option<B::Tensor>,
        layout: AttentionLayout,
        config: &EncoderConfig,
        masks: &Masks,
    ) -> Result<B::Tensor> {
        let attended = {
            let layers = [self.key, self.value, self.query];
            let mut parts = backend.linears(&input, if asking.is_some() { &layers[..2] } else { &layers })?;
            parts.extend(asking.as_ref().map(|asking| backend.linear(asking, self.query, None)).transpose()?);
            backend.attention([&parts[2], &parts[0], &parts[1]], layout)?
        };
        let add_back = |inner: B::Tensor, linear, residual, norm| match masks.next(config.dropout) {
            Some(dropout) => {
                let change = backend.dropout(&backend.linear(&inner, linear, None)?, dropout)?;
                backend.add_norm(&change, Some(&residual), norm, None)
            }
            None => backend.linear_add_norm(&inner, linear, residual, norm),
        };
        let attended = add_back(attended, self.attention_output, asking.unwrap_or(input), self.attention_norm)?;
        let widened = backend.linear(&attended, self.intermediate, Some(config.activation))?;
        add_back(widened, self.output, attended, self.output_norm)
    }
}

#[derive(Clone)]
pub(crate) struct Encoder {
    config: EncoderConfig,
    embeddings: Embeddings,
    layers: Vec<Layer>,
    /// Present when only `[CLS]` is read.
    pooler: Option<Linear>,
}

impl Encoder {
    pub fn new(registry: &mut Registry, config: &EncoderConfig, with_pooler: bool) -> Self {
        registry.frozen_from = Some(1);
        let embeddings = Embeddings::new(registry, config);
        let layers = (0..config.layers)
            .map(|index| {
                registry.frozen_from = Some(index + 1);
                Layer::new(registry, index, config)
            })
            .collect();
        registry.frozen_from = Some(usize::MAX);
        let name = format!("{ENCODER_PREFIX}pooler.dense");
        let pooler = with_pooler.then(|| Linear::new(registry, &name, config.width, config.width, Role::ExactMatrix));
        registry.frozen_from = None;
        Self { config: config.clone(), embeddings, layers, pooler }
    }

    /// (N, D); or with `only_first` (W, D), for which the last layer works on `[CLS]` alone.
    pub fn forward<B: Backend>(
        &self,
        backend: &B,
        ids: &[u32],
        windows: &Spans,
        masks: &Masks,
        only_first: bool,
    ) -> Result<B::Tensor> {
        let config = &self.config;
        let mut states = masks.apply(backend, self.embeddings.forward(backend, ids, windows)?, config.dropout)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let (asking, queries) = if only_first && index + 1 == self.layers.len() {
                (Some(backend.reduce(&states, Reduction::First, windows)?), windows.iter().map(|_| 1).collect())
            } else {
                (None, windows.clone())
            };
            let dropout = masks.next(config.attention_dropout);
            let layout = AttentionLayout { heads: config.heads, queries, keys: windows.clone(), dropout };
            states = layer.forward(backend, states, asking, layout, config, masks)?;
        }
        Ok(states)
    }

    /// Takes each window's `[CLS]`.
    pub fn pool<B: Backend>(&self, backend: &B, firsts: &B::Tensor) -> Result<B::Tensor> {
        backend.linear(firsts, self.pooler.expect("[CLS] pooling has a pooler"), Some(Activation::Tanh))
    }
}
