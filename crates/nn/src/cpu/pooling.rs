//! The operations that make one row of each span. Each ends with its backward pass.

use haoping_kernels::{Arena, Buffer, softmax, split_rows, vector};
use rayon::prelude::*;

use super::layers;
use super::tape::{Node, Pass, Tensor};
use crate::{Linear, Reduction, Spans};

pub(super) fn reduce(pass: &Pass, input: &Tensor, reduction: Reduction, spans: &Spans) -> Tensor {
    let width = input.width;
    match reduction {
        Reduction::First => pick(pass, input, spans, |_, chosen| chosen.fill(0)),
        Reduction::Ends => pick(pass, input, spans, |rows, chosen| {
            chosen[..width / 2].fill((rows.len() / width - 1) as u32);
            chosen[width / 2..].fill(0);
        }),
        Reduction::Max => pick(pass, input, spans, vector::largest_rows),
        Reduction::Mean => {
            let weights = spans.iter().flat_map(|span| std::iter::repeat_n((span.len() as f32).recip(), span.len()));
            sum_rows(pass, input, weights.collect(), None, spans)
        }
        Reduction::Sum => sum_rows(pass, input, vec![1.0; input.rows()], None, spans),
    }
}

/// Takes each column's value from the row of the span that `choose(rows, chosen)` names for it.
/// Gives those values, and the rows within their spans.
fn choose_rows(
    arena: &Arena,
    input: &Tensor,
    spans: &Spans,
    choose: impl Fn(&[f32], &mut [u32]) + Sync,
) -> (Buffer, Buffer<u32>) {
    let (width, values) = (input.width, input.values());
    let (mut output, mut chosen) = (arena.take(spans.count() * width), arena.take(spans.count() * width));
    (output.par_chunks_mut(width).zip(chosen.par_chunks_mut(width)).enumerate()).for_each(
        |(index, (output, chosen))| {
            let span = spans.get(index);
            let rows = &values[span.start * width..span.end * width];
            choose(rows, chosen);
            for (column, (output, &row)) in output.iter_mut().zip(&*chosen).enumerate() {
                *output = rows[row as usize * width + column];
            }
        },
    );
    (output, chosen)
}

fn pick(pass: &Pass, input: &Tensor, spans: &Spans, choose: impl Fn(&[f32], &mut [u32]) + Sync) -> Tensor {
    let (arena, width) = (&pass.cpu.arena, input.width);
    let (output, chosen) = choose_rows(arena, input, spans, choose);
    let (node, spans) = (input.node, spans.clone());
    pass.output(output, width, pass.tracks(&[input], &[]), move |gradient, gradients| {
        let mut sum = gradients.take(node).unwrap_or_else(|| arena.zeroed(spans.total() * width));
        for ((span, gradient), chosen) in spans.iter().zip(gradient.chunks(width)).zip(chosen.chunks(width)) {
            for (column, (gradient, &row)) in gradient.iter().zip(chosen).enumerate() {
                sum[(span.start + row as usize) * width + column] += gradient;
            }
        }
        gradients.add(node, sum);
    })
}

pub(super) fn linear_max(pass: &Pass, input: &Tensor, layer: Linear, spans: &Spans) -> Tensor {
    let (cpu, width) = (pass.cpu, input.width);
    let products = layers::linear(&Pass::predicting(cpu), input, layer, None);
    let ((output, chosen), outputs) = (choose_rows(&cpu.arena, &products, spans, vector::largest_rows), products.width);
    let (tracked, input, spans) = (pass.tracks(&[input], &[layer.weight]), input.clone(), spans.clone());
    pass.output(output, outputs, tracked, move |gradient, gradients| {
        let (values, weights) = (input.values(), cpu.values(layer.weight));
        if let Some(sum) = gradients.of_weight(layer.weight) {
            sum.par_chunks_mut(width).with_min_len(16).enumerate().for_each(|(output, sum)| {
                let picks = gradient.iter().zip(&*chosen).skip(output).step_by(outputs);
                for (span, (&factor, &row)) in spans.iter().zip(picks).filter(|(_, (factor, _))| **factor != 0.0) {
                    vector::add_scaled(sum, factor, &values[(span.start + row as usize) * width..][..width]);
                }
            });
        }
        if let Some(sum) = layer.bias.and_then(|bias| gradients.of_weight(bias)) {
            vector::add_rows(sum, &gradient);
        }
        let mut change = cpu.arena.take(values.len());
        let parts =
            (split_rows(&mut change, width, spans.bounds()), gradient.par_chunks(outputs), chosen.par_chunks(outputs));
        parts.into_par_iter().for_each(|(rows, gradient, chosen)| {
            rows.fill(0.0);
            for ((&factor, &row), weights) in gradient.iter().zip(chosen).zip(weights.chunks_exact(width)) {
                if factor != 0.0 {
                    vector::add_scaled(&mut rows[row as usize * width..][..width], factor, weights);
                }
            }
        });
        gradients.add(input.node, change);
    })
}

pub(super) fn weighted_sum(pass: &Pass, input: &Tensor, scores: &Tensor, spans: &Spans) -> Tensor {
    let mut weights = scores.values().to_vec();
    spans.iter().for_each(|span| softmax::rows(&mut weights[span.clone()], span.len()));
    sum_rows(pass, input, weights, scores.node, spans)
}

/// `scores` is the tensor whose softmax the `weights` are, if they are one.
fn sum_rows(pass: &Pass, input: &Tensor, weights: Vec<f32>, scores: Node, spans: &Spans) -> Tensor {
    let (arena, width, values) = (&pass.cpu.arena, input.width, input.values());
    let mut output = arena.zeroed(spans.count() * width);
    output.par_chunks_mut(width).enumerate().for_each(|(index, sum)| {
        spans.get(index).for_each(|row| vector::add_scaled(sum, weights[row], &values[row * width..][..width]));
    });
    let tracked = pass.tracks(&[input], &[]) || scores.is_some();
    let (input, spans) = (input.clone(), spans.clone());
    pass.output(output, width, tracked, move |gradient, gradients| {
        let values = input.values();
        let owners: Vec<_> = spans.iter().enumerate().flat_map(|(index, span)| span.map(move |_| index)).collect();
        let (mut input_change, mut score_change) = (arena.take(values.len()), arena.take(weights.len()));
        let rows = (input_change.par_chunks_mut(width), &mut *score_change, values.par_chunks(width), &weights, owners);
        rows.into_par_iter().with_min_len(64).for_each(|(input_change, score_change, row, &weight, owner)| {
            let gradient = &gradient[owner * width..][..width];
            input_change.fill(0.0);
            vector::add_scaled(input_change, weight, gradient);
            *score_change = vector::dot(gradient, row);
        });
        spans.iter().for_each(|span| softmax::backward(&mut score_change[span.clone()], &weights[span], 1.0));
        gradients.add(input.node, input_change);
        gradients.add(scores, score_change);
    })
}
