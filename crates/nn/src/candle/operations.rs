//! Each operation from candle's differentiable primitives. Tensors are f32 but within a product.
//!
//! candle's fused norm and softmax have no backward pass, and its LSTM runs only one way, so none is used.
//! cuBLAS takes only whole matrices and their transposes, which candle's CPU device does not check.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use candle_core::{D, DType, Device, Tensor};
use haoping_kernels::{Activation, Dropout};

use super::dropout::Masks;
use super::lstm;
use super::padding::{Bucket, Padding};
use super::rows::{NO_ROW, Rows};
use super::weights::Working;
use crate::{AttentionLayout, Backend, Linear, Lstm, Norm, Reduction, Result, Spans, Weight};

/// The arguments of [`Padding::new`].
type PaddingKey = (Spans, Spans, usize);

pub(super) struct Operations<'a> {
    weights: &'a Working,
    masks: &'a Masks,
    device: &'a Device,
    /// Every layer of an encoder asks for the same one.
    paddings: RefCell<Vec<(PaddingKey, Rc<Padding>)>>,
}

/// Along the last axis, over the bucket's tokens alone.
fn softmax(scores: &Tensor, bucket: &Bucket) -> candle_core::Result<Tensor> {
    let scores = scores.broadcast_add(&bucket.offsets.reshape(((), 1, bucket.length))?)?;
    let powers = scores.broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)?.exp()?;
    powers.broadcast_mul(&powers.sum_keepdim(D::Minus1)?.recip()?)
}

/// In the type of `matrix`, which is (outputs, inputs).
fn product(input: &Tensor, matrix: &Tensor) -> candle_core::Result<Tensor> {
    input.to_dtype(matrix.dtype())?.contiguous()?.matmul(&matrix.t()?)?.to_dtype(DType::F32)
}

impl<'a> Operations<'a> {
    pub fn new(weights: &'a Working, masks: &'a Masks, device: &'a Device) -> Self {
        Self { weights, masks, device, paddings: RefCell::default() }
    }

    fn weight(&self, weight: Weight) -> &Tensor {
        &self.weights.tensors[weight.0]
    }

    fn padding(&self, spans: &Spans, like: &Spans, parts: usize) -> Result<Rc<Padding>> {
        let (key, mut known) = ((spans.clone(), like.clone(), parts), self.paddings.borrow_mut());
        if let Some((_, padding)) = known.iter().rev().find(|(other, _)| *other == key) {
            return Ok(padding.clone());
        }
        let padding = Rc::new(Padding::new(spans, like, parts, self.device)?);
        known.push((key, padding.clone()));
        Ok(padding)
    }

    /// The rows that `pick` names for each span, where each row of `input` counts as `parts`.
    fn take<I: IntoIterator<Item = usize>>(
        &self,
        input: &Tensor,
        spans: &Spans,
        parts: usize,
        pick: impl Fn(Range<usize>) -> I,
    ) -> Result<Tensor> {
        let sources: Vec<_> = spans.iter().flat_map(pick).map(|row| row as u32).collect();
        Ok(Rows::new(&sources, spans.total() * parts, self.device)?.take(input)?.reshape(((), input.dim(1)?))?)
    }
}

impl Backend for Operations<'_> {
    type Tensor = Tensor;

    /// Above a piece's tokens by enough for its last review.
    const TOKENS_AT_ONCE: usize = super::PREDICTION_TOKENS + 4096;

    fn constant(&self, parts: &[&[f32]], width: usize) -> Result<Tensor> {
        Ok(Tensor::from_vec(parts.concat(), ((), width), self.device)?)
    }

    fn embed(&self, lookups: &[(Weight, &[u32])]) -> Result<Tensor> {
        let look_up = |&(table, ids): &(Weight, &[u32])| match ids {
            // As token types are. The gradient is then one sum, where `index_select` would add row after row.
            [first, rest @ ..] if rest.iter().all(|id| id == first) => {
                let table = self.weight(table);
                table.narrow(0, *first as usize, 1)?.broadcast_as((ids.len(), table.dim(1)?))?.force_contiguous()
            }
            _ => self.weight(table).index_select(&Tensor::new(ids, self.device)?, 0),
        };
        Ok(lookups[1..].iter().try_fold(look_up(&lookups[0])?, |sum, lookup| sum + look_up(lookup)?)?)
    }

    fn linear(&self, input: &Tensor, layer: Linear, activation: Option<Activation>) -> Result<Tensor> {
        let mut output = product(input, self.weight(layer.weight))?;
        if let Some(bias) = layer.bias {
            output = output.broadcast_add(self.weight(bias))?;
        }
        activation.map_or(Ok(output.clone()), |activation| self.activate(&output, activation))
    }

    fn activate(&self, input: &Tensor, activation: Activation) -> Result<Tensor> {
        Ok(match activation {
            Activation::Relu => input.relu()?,
            Activation::Gelu => input.gelu_erf()?,
            Activation::Tanh => input.tanh()?,
        })
    }

    fn dropout(&self, input: &Tensor, dropout: Dropout) -> Result<Tensor> {
        Ok(self.masks.apply(input, dropout)?)
    }

    fn add_norm(
        &self,
        input: &Tensor,
        residual: Option<&Tensor>,
        layer: Norm,
        instances: Option<&Spans>,
    ) -> Result<Tensor> {
        let scale = |centred: &Tensor, variance: Tensor| {
            centred.broadcast_mul(&(variance + f64::from(layer.epsilon))?.sqrt()?.recip()?)
        };
        let sum = residual.map_or(Ok(input.clone()), |residual| input + residual)?;
        let normal = match instances {
            Some(spans) => self.padding(spans, spans, 1)?.per_token(|bucket, _| {
                let padded = bucket.pad(&sum)?;
                let centred = padded.broadcast_sub(&bucket.mean(&padded)?)?.broadcast_mul(&bucket.presence()?)?;
                scale(&centred, bucket.mean(&centred.sqr()?)?)
            })?,
            None => {
                let centred = sum.broadcast_sub(&sum.mean_keepdim(1)?)?;
                scale(&centred, centred.sqr()?.mean_keepdim(1)?)?
            }
        };
        Ok(normal.broadcast_mul(self.weight(layer.scale))?.broadcast_add(self.weight(layer.bias))?)
    }

    fn attention(&self, inputs: [&Tensor; 3], layout: AttentionLayout) -> Result<Tensor> {
        let AttentionLayout { heads, queries, keys, dropout } = layout;
        let (asking, answering) = (self.padding(&queries, &keys, heads)?, self.padding(&keys, &keys, heads)?);
        let (dtype, scale) = (self.weights.product, ((inputs[0].dim(1)? / heads) as f64).sqrt().recip());
        let [query, key, value] = inputs.map(|input| input.to_dtype(dtype));
        let (query, key, value) = (query?, key?, value?);
        let attended = asking.per_token(|asking, index| {
            let bucket = &answering.buckets[index];
            let scores = asking.pad(&query)?.matmul(&bucket.pad(&key)?.t()?)?.to_dtype(DType::F32)?;
            let mut weights = softmax(&(scores * scale)?, bucket)?;
            if let Some(dropout) = dropout {
                weights = self.masks.apply_to_attention(&weights, dropout, bucket, [&queries, &keys])?;
            }
            weights.to_dtype(dtype)?.matmul(&bucket.pad(&value)?)
        })?;
        Ok(attended.to_dtype(DType::F32)?)
    }

    fn bilstm(&self, input: &Tensor, layer: Lstm, spans: &Spans) -> Result<Tensor> {
        let matrices = |ways: [Linear; 2]| ways.map(|way| self.weight(way.weight));
        let biases =
            |ways: [Linear; 2]| Tensor::cat(&ways.map(|way| self.weight(way.bias.expect("an LSTM has biases"))), 0);
        let bias = (biases(layer.input)? + biases(layer.recurrent)?)?;
        let gates = product(input, &Tensor::cat(&matrices(layer.input), 0)?)?.broadcast_add(&bias)?;
        Ok(lstm::run(&gates, &Tensor::stack(&matrices(layer.recurrent), 0)?, spans)?)
    }

    fn unfold(&self, input: &Tensor, size: usize, spans: &Spans) -> Result<Tensor> {
        let shifted = |shift| {
            self.take(input, spans, 1, |Range { start, end }| {
                (start + shift..end + shift).map(move |row| if row < end { row } else { NO_ROW as usize })
            })
        };
        self.join_columns(&(0..size).map(shifted).collect::<Result<Vec<_>>>()?)
    }

    fn reduce(&self, input: &Tensor, reduction: Reduction, spans: &Spans) -> Result<Tensor> {
        let padded = |work: fn(&Bucket, Tensor) -> candle_core::Result<Tensor>| {
            Ok(self.padding(spans, spans, 1)?.per_span(|bucket| work(bucket, bucket.pad(input)?))?)
        };
        match reduction {
            _ if spans.count() == spans.total() => Ok(input.clone()),
            Reduction::First => self.take(input, spans, 1, |span| [span.start]),
            Reduction::Ends => self.take(input, spans, 2, |span| [2 * (span.end - 1), 2 * span.start + 1]),
            // `max` would give the whole gradient to each of several equal rows.
            Reduction::Max => {
                padded(|bucket, rows| rows.gather(&rows.detach().broadcast_add(&bucket.offsets)?.argmax_keepdim(1)?, 1))
            }
            Reduction::Mean => padded(|bucket, rows| bucket.mean(&rows)),
            Reduction::Sum => padded(|_, rows| rows.sum_keepdim(1)),
        }
    }

    fn weighted_sum(&self, input: &Tensor, scores: &Tensor, spans: &Spans) -> Result<Tensor> {
        Ok(self.padding(spans, spans, 1)?.per_span(|bucket| {
            softmax(&bucket.pad(scores)?.reshape(((), 1, bucket.length))?, bucket)?.matmul(&bucket.pad(input)?)
        })?)
    }

    fn join_columns(&self, parts: &[Tensor]) -> Result<Tensor> {
        Ok(Tensor::cat(parts, 1)?.contiguous()?)
    }

    fn join_rows(&self, parts: &[Tensor]) -> Result<Tensor> {
        Ok(Tensor::cat(parts, 0)?)
    }
}
