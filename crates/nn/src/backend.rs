//! The operations that networks are written in.

use haoping_kernels::{Activation, Dropout};

use crate::{Linear, Lstm, Norm, Result, Spans, Weight};

#[derive(Clone)]
pub struct AttentionLayout {
    pub heads: usize,
    /// Each span of queries attends to the span of keys with the same index.
    pub queries: Spans,
    pub keys: Spans,
    pub dropout: Option<Dropout>,
}

/// A way to make one row of many.
#[derive(Clone, Copy, Debug)]
pub enum Reduction {
    First,
    /// The left half of the last row and the right half of the first: a two-way LSTM's final states.
    Ends,
    Max,
    Mean,
    Sum,
}

/// One forward pass. A backend that is learning also records what the backward pass needs.
pub trait Backend {
    type Tensor: Clone;

    /// A longer batch is read a few windows at a time, which bounds the memory that prediction needs.
    const TOKENS_AT_ONCE: usize = 4096;

    /// The same for an encoder, which may do better with fewer than the layers after it.
    fn encoder_tokens_at_once(&self) -> usize {
        Self::TOKENS_AT_ONCE
    }

    /// Rows of `width` that take no gradient, given in parts.
    fn constant(&self, parts: &[&[f32]], width: usize) -> Result<Self::Tensor>;

    /// For each token, the sum of its rows in the tables.
    fn embed(&self, lookups: &[(Weight, &[u32])]) -> Result<Self::Tensor>;

    fn linear(&self, input: &Self::Tensor, layer: Linear, activation: Option<Activation>) -> Result<Self::Tensor>;

    /// Several layers over one input, which a backend then need prepare only once.
    fn linears(&self, input: &Self::Tensor, layers: &[Linear]) -> Result<Vec<Self::Tensor>> {
        layers.iter().map(|&layer| self.linear(input, layer, None)).collect()
    }

    /// `tanh(input)` times one row of weights, (N, 1).
    fn tanh_scores(&self, input: &Self::Tensor, weight: Weight) -> Result<Self::Tensor> {
        self.linear(&self.activate(input, Activation::Tanh)?, Linear { weight, bias: None }, None)
    }

    fn activate(&self, input: &Self::Tensor, activation: Activation) -> Result<Self::Tensor>;

    fn dropout(&self, input: &Self::Tensor, dropout: Dropout) -> Result<Self::Tensor>;

    /// Normalises `input + residual`: each row, or with `instances` each column of each span.
    fn add_norm(
        &self,
        input: &Self::Tensor,
        residual: Option<&Self::Tensor>,
        layer: Norm,
        instances: Option<&Spans>,
    ) -> Result<Self::Tensor>;

    /// Normalises each row of `linear(input) + residual`. A backend may work in the residual's memory.
    fn linear_add_norm(
        &self,
        input: &Self::Tensor,
        layer: Linear,
        residual: Self::Tensor,
        norm: Norm,
    ) -> Result<Self::Tensor> {
        self.add_norm(&self.linear(input, layer, None)?, Some(&residual), norm, None)
    }

    /// Takes queries, keys and values.
    fn attention(&self, inputs: [&Self::Tensor; 3], layout: AttentionLayout) -> Result<Self::Tensor>;

    /// The states (N, 2H) of an LSTM run forward and backward over each span.
    fn bilstm(&self, input: &Self::Tensor, layer: Lstm, spans: &Spans) -> Result<Self::Tensor>;

    /// Each row joined with the next `size - 1` of its span, and zeros past the span's end. A linear
    /// layer over this is a convolution.
    fn unfold(&self, input: &Self::Tensor, size: usize, spans: &Spans) -> Result<Self::Tensor>;

    /// One row for each span.
    fn reduce(&self, input: &Self::Tensor, reduction: Reduction, spans: &Spans) -> Result<Self::Tensor>;

    /// The largest of each output of a linear layer over each span. Only one row in a span gets each
    /// output's gradient, which a backend can make use of.
    fn linear_max(&self, input: &Self::Tensor, layer: Linear, spans: &Spans) -> Result<Self::Tensor> {
        self.reduce(&self.linear(input, layer, None)?, Reduction::Max, spans)
    }

    /// One row for each span: its rows weighted by the softmax of their `scores` (N, 1).
    fn weighted_sum(&self, input: &Self::Tensor, scores: &Self::Tensor, spans: &Spans) -> Result<Self::Tensor>;

    fn join_columns(&self, parts: &[Self::Tensor]) -> Result<Self::Tensor>;

    fn join_rows(&self, parts: &[Self::Tensor]) -> Result<Self::Tensor>;
}
