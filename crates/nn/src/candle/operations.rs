//! Each operation from candle's differentiable primitives, one span at a time.
//!
//! candle's fused norm and softmax have no backward pass, and its LSTM runs only one way, so none is used.

use std::ops::Range;

use candle_core::{D, Device, Tensor};
use haoping_kernels::{Activation, Dropout};

use crate::{AttentionLayout, Backend, Linear, Lstm, Norm, Reduction, Result, Spans, Weight};

pub(super) struct Operations<'a> {
    pub weights: &'a [Tensor],
    pub device: &'a Device,
}

pub(super) fn log_softmax(input: &Tensor) -> Result<Tensor> {
    let shifted = input.broadcast_sub(&input.max_keepdim(D::Minus1)?.detach())?;
    Ok(shifted.broadcast_sub(&shifted.exp()?.sum_keepdim(D::Minus1)?.log()?)?)
}

fn sigmoid(input: &Tensor) -> Result<Tensor> {
    Ok((input * 0.5)?.tanh()?.affine(0.5, 0.5)?)
}

fn rows(input: &Tensor, span: Range<usize>) -> Result<Tensor> {
    Ok(input.narrow(0, span.start, span.len())?)
}

/// Stacks what `work(index, span)` gives for each span.
fn for_spans(spans: &Spans, work: impl Fn(usize, Range<usize>) -> Result<Tensor>) -> Result<Tensor> {
    let parts = spans.iter().enumerate().map(|(index, span)| work(index, span));
    Ok(Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0)?.contiguous()?)
}

impl Operations<'_> {
    fn lstm(&self, input_gates: &Tensor, recurrent: Linear, reversed: bool) -> Result<Tensor> {
        let (length, size) = (input_gates.dim(0)?, input_gates.dim(1)? / 4);
        let mut hidden = Tensor::zeros((1, size), input_gates.dtype(), self.device)?;
        let mut cell = hidden.clone();
        let mut states = vec![hidden.clone(); length];
        for token in (0..length).map(|step| if reversed { length - 1 - step } else { step }) {
            let gates = (input_gates.narrow(0, token, 1)? + self.linear(&hidden, recurrent, None)?)?.chunk(4, 1)?;
            cell = ((sigmoid(&gates[1])? * cell)? + (sigmoid(&gates[0])? * gates[2].tanh()?)?)?;
            hidden = (sigmoid(&gates[3])? * cell.tanh()?)?;
            states[token] = hidden.clone();
        }
        Ok(Tensor::cat(&states, 0)?)
    }
}

impl Backend for Operations<'_> {
    type Tensor = Tensor;

    fn constant(&self, parts: &[&[f32]], width: usize) -> Result<Tensor> {
        Ok(Tensor::from_vec(parts.concat(), ((), width), self.device)?)
    }

    fn embed(&self, lookups: &[(Weight, &[u32])]) -> Result<Tensor> {
        let look_up =
            |&(table, ids): &(Weight, &[u32])| self.weights[table.0].index_select(&Tensor::new(ids, self.device)?, 0);
        Ok(lookups[1..].iter().try_fold(look_up(&lookups[0])?, |sum, lookup| sum + look_up(lookup)?)?)
    }

    fn linear(&self, input: &Tensor, layer: Linear, activation: Option<Activation>) -> Result<Tensor> {
        let mut output = input.contiguous()?.matmul(&self.weights[layer.weight.0].t()?)?;
        if let Some(bias) = layer.bias {
            output = output.broadcast_add(&self.weights[bias.0])?;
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

    /// The mask is the CPU backend's, so that the two can be compared with dropout on.
    fn dropout(&self, input: &Tensor, dropout: Dropout) -> Result<Tensor> {
        let mut mask = vec![1.0; input.elem_count()];
        dropout.apply(0, &mut mask);
        Ok((input * Tensor::from_vec(mask, input.shape(), self.device)?)?)
    }

    fn add_norm(
        &self,
        input: &Tensor,
        residual: Option<&Tensor>,
        layer: Norm,
        instances: Option<&Spans>,
    ) -> Result<Tensor> {
        let normalise = |values: &Tensor, axis: usize| {
            let centred = values.broadcast_sub(&values.mean_keepdim(axis)?)?;
            let deviation = (centred.sqr()?.mean_keepdim(axis)? + f64::from(layer.epsilon))?.sqrt()?;
            Ok(centred.broadcast_div(&deviation)?)
        };
        let sum = residual.map_or(Ok(input.clone()), |residual| input + residual)?;
        let normal = match instances {
            Some(spans) => for_spans(spans, |_, span| normalise(&rows(&sum, span)?, 0))?,
            None => normalise(&sum, 1)?,
        };
        let scaled = normal.broadcast_mul(&self.weights[layer.scale.0])?;
        Ok(scaled.broadcast_add(&self.weights[layer.bias.0])?)
    }

    fn attention(&self, [query, key, value]: [&Tensor; 3], layout: AttentionLayout) -> Result<Tensor> {
        let width = query.dim(1)? / layout.heads;
        for_spans(&layout.keys, |sequence, keys| {
            let head = |index: usize| {
                let part = |input, span| {
                    Ok::<_, crate::Error>(rows(input, span)?.narrow(1, index * width, width)?.contiguous()?)
                };
                let scores = part(query, layout.queries.get(sequence))?.matmul(&part(key, keys.clone())?.t()?)?;
                let mut weights = log_softmax(&(scores / (width as f64).sqrt())?)?.exp()?;
                if let Some(dropout) = layout.dropout {
                    weights = self.dropout(&weights, dropout.fork(sequence * layout.heads + index))?;
                }
                Ok(weights.matmul(&part(value, keys.clone())?)?)
            };
            self.join_columns(&(0..layout.heads).map(head).collect::<Result<Vec<_>>>()?)
        })
    }

    fn bilstm(&self, input: &Tensor, layer: Lstm, spans: &Spans) -> Result<Tensor> {
        let run = |way: usize| {
            let gates = self.linear(input, layer.input[way], None)?;
            for_spans(spans, |_, span| self.lstm(&rows(&gates, span)?, layer.recurrent[way], way == 1))
        };
        self.join_columns(&[run(0)?, run(1)?])
    }

    fn unfold(&self, input: &Tensor, size: usize, spans: &Spans) -> Result<Tensor> {
        for_spans(spans, |_, span| {
            let (length, padded) = (span.len(), rows(input, span)?.pad_with_zeros(0, 0, size - 1)?);
            self.join_columns(&(0..size).map(|shift| rows(&padded, shift..shift + length)).collect::<Result<Vec<_>>>()?)
        })
    }

    fn reduce(&self, input: &Tensor, reduction: Reduction, spans: &Spans) -> Result<Tensor> {
        for_spans(spans, |_, span| {
            let (last, half, rows) = (span.len() - 1, input.dim(1)? / 2, rows(input, span)?);
            Ok(match reduction {
                Reduction::First => rows.narrow(0, 0, 1)?,
                Reduction::Ends => self.join_columns(&[
                    rows.narrow(0, last, 1)?.narrow(1, 0, half)?,
                    rows.narrow(0, 0, 1)?.narrow(1, half, half)?,
                ])?,
                // `max` would give the whole gradient to each of several equal rows.
                Reduction::Max => rows.contiguous()?.gather(&rows.argmax_keepdim(0)?, 0)?,
                Reduction::Mean => rows.mean_keepdim(0)?,
                Reduction::Sum => rows.sum_keepdim(0)?,
            })
        })
    }

    fn weighted_sum(&self, input: &Tensor, scores: &Tensor, spans: &Spans) -> Result<Tensor> {
        for_spans(spans, |_, span| {
            let weights = log_softmax(&rows(scores, span.clone())?.reshape((1, span.len()))?)?.exp()?;
            Ok(weights.matmul(&rows(input, span)?.contiguous()?)?)
        })
    }

    fn join_columns(&self, parts: &[Tensor]) -> Result<Tensor> {
        Ok(Tensor::cat(parts, 1)?.contiguous()?)
    }

    fn join_rows(&self, parts: &[Tensor]) -> Result<Tensor> {
        Ok(Tensor::cat(parts, 0)?)
    }
}
