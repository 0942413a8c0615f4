//! Binds the CPU's operations, none of which can fail, to [`Backend`].

use haoping_kernels::{Activation, Dropout};

use super::tape::{Pass, Tensor};
use super::{layers, pooling, reshape};
use crate::{AttentionLayout, Backend, Linear, Lstm, Norm, Reduction, Result, Spans, Weight};

impl Backend for Pass<'_> {
    type Tensor = Tensor;

    /// Prediction keeps activations in cache. Training stores them all anyway.
    fn encoder_tokens_at_once(&self) -> usize {
        if self.is_learning() { Self::TOKENS_AT_ONCE } else { 640 }
    }

    fn constant(&self, parts: &[&[f32]], width: usize) -> Result<Tensor> {
        Ok(reshape::constant(self, parts, width))
    }

    fn embed(&self, lookups: &[(Weight, &[u32])]) -> Result<Tensor> {
        Ok(layers::embed(self, lookups))
    }

    fn linear(&self, input: &Tensor, layer: Linear, activation: Option<Activation>) -> Result<Tensor> {
        Ok(layers::linear(self, input, layer, activation))
    }

    fn linears(&self, input: &Tensor, layers: &[Linear]) -> Result<Vec<Tensor>> {
        Ok(layers::linears(self, input, layers, None))
    }

    fn tanh_scores(&self, input: &Tensor, weight: Weight) -> Result<Tensor> {
        Ok(pooling::tanh_scores(self, input, weight))
    }

    fn activate(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        Ok(layers::activate(self, input, activation))
    }

    fn dropout(&self, input: &Tensor, dropout: Dropout) -> Result<Tensor> {
        Ok(reshape::dropout(self, input, dropout))
    }

    fn add_norm(
        &self,
        input: &Tensor,
        residual: Option<&Tensor>,
        layer: Norm,
        instances: Option<&Spans>,
    ) -> Result<Tensor> {
        Ok(layers::add_norm(self, input, residual, layer, instances))
    }

    fn linear_add_norm(&self, input: &Tensor, layer: Linear, residual: Tensor, norm: Norm) -> Result<Tensor> {
        Ok(layers::linear_add_norm(self, input, layer, residual, norm))
    }

    fn attention(&self, inputs: [&Tensor; 3], layout: AttentionLayout) -> Result<Tensor> {
        Ok(layers::attention(self, inputs, layout))
    }

    fn bilstm(&self, input: &Tensor, layer: Lstm, spans: &Spans) -> Result<Tensor> {
        Ok(layers::bilstm(self, input, layer, spans))
    }

    fn unfold(&self, input: &Tensor, size: usize, spans: &Spans) -> Result<Tensor> {
        Ok(reshape::unfold(self, input, size, spans))
    }

    fn reduce(&self, input: &Tensor, reduction: Reduction, spans: &Spans) -> Result<Tensor> {
        Ok(pooling::reduce(self, input, reduction, spans))
    }

    fn linear_max(&self, input: &Tensor, layer: Linear, spans: &Spans) -> Result<Tensor> {
        Ok(pooling::linear_max(self, input, layer, spans))
    }

    fn weighted_sum(&self, input: &Tensor, scores: &Tensor, spans: &Spans) -> Result<Tensor> {
        Ok(pooling::weighted_sum(self, input, scores, spans))
    }

    fn join_columns(&self, parts: &[Tensor]) -> Result<Tensor> {
        Ok(reshape::join_columns(self, parts))
    }

    fn join_rows(&self, parts: &[Tensor]) -> Result<Tensor> {
        Ok(reshape::join_rows(self, parts))
    }
}
