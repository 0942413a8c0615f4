//! The operations that make one row of each span. Each ends with its backward pass.

use haoping_kernels::{Activation, Arena, Buffer, softmax, split_rows, vector};
use rayon::prelude::*;

use super::layers;
use super::tape::{Node, Pass, Tensor};
use crate::{Linear, Reduction, Spans, Weight};

const ROWS_PER_TASK: usize = 64;

pub(super) fn reduce(pass: &Pass, input: &Tensor, reduction: Reduction, spans: &Spans) -> Tensor {
    let width = input.width;
    match reduction {
        Reduction::First => pick(pass, input, spans, |_, chosen| chosen.fill(0)),
        Reduction::Ends => pick(pass, input, spans, |rows, chosen| {
            chosen[..width / 2].fill((rows.len() / width - 1) as u32);
            chosen[width / 2..].fill(0);
        }),
        Reduction::Max if !pass.tracks(&[input], &[]) => largest(pass, input, spans),
        Reduction::Max => pick(pass, input, spans, vector::largest_rows),
        Reduction::Mean => {
            let weights = spans.iter().flat_map(|span| std::iter::repeat_n((span.len() as f32).recip(), span.len()));
            sum_rows(pass, input, weights.collect(), None, spans)
        }
        Reduction::Sum => sum_rows(pass, input, vec![1.0; input.rows()], None, spans),
    }
}

/// With no gradient to send back, it does not matter which row a value is from.
fn largest(pass: &Pass, input: &Tensor, spans: &Spans) -> Tensor {
    let (width, values, bounds) = (input.width, input.values(), spans.bounds());
    let mut output = pass.arena.take(spans.count() * width);
    (output.par_chunks_mut(width).zip(bounds.par_windows(2)))
        .for_each(|(output, span)| vector::largest(&values[span[0] * width..span[1] * width], output));
    pass.output(output, width, false, |_, _| {})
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
    let (output, chosen) = choose_rows(&pass.arena, input, spans, choose);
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
    if !pass.tracks(&[input], &[layer.weight]) {
        return largest(pass, &products, spans);
    }
    let ((output, chosen), outputs) = (choose_rows(&cpu.arena, &products, spans, vector::largest_rows), products.width);
    let (input, spans) = (input.clone(), spans.clone());
    pass.output(output, outputs, true, move |gradient, gradients| {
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

pub(super) fn tanh_scores(pass: &Pass, input: &Tensor, weight: Weight) -> Tensor {
    let (cpu, width, values) = (pass.cpu, input.width, input.values());
    let weights = cpu.values(weight);
    let mut output = pass.arena.take(input.rows());
    output.par_chunks_mut(ROWS_PER_TASK).zip(values.par_chunks(ROWS_PER_TASK * width)).for_each(|(scores, rows)| {
        let mut squashed = Buffer::zeroed(width);
        for (score, row) in scores.iter_mut().zip(rows.chunks_exact(width)) {
            Activation::Tanh.apply_into(row, &mut squashed);
            *score = vector::dot(&squashed, weights);
        }
    });
    let input = input.clone();
    pass.output(output, 1, pass.tracks(&[&input], &[weight]), move |gradient, gradients| {
        let values = input.values();
        let mut sum = gradients.take(input.node).unwrap_or_else(|| cpu.arena.zeroed(values.len()));
        let span = ROWS_PER_TASK * width;
        let tasks = (sum.par_chunks_mut(span), values.par_chunks(span), gradient.par_chunks(ROWS_PER_TASK));
        let parts = tasks.into_par_iter().flat_map_iter(|(sums, rows, gradient)| {
            let (mut part, mut squashed) = (vec![0.0; width], Buffer::zeroed(width));
            for ((sum, row), &factor) in sums.chunks_exact_mut(width).zip(rows.chunks_exact(width)).zip(gradient) {
                Activation::Tanh.apply_into(row, &mut squashed);
                vector::add_scaled(&mut part, factor, &squashed);
                squashed.iter_mut().zip(weights).for_each(|(value, weight)| *value = (1.0 - *value * *value) * weight);
                vector::add_scaled(sum, factor, &squashed);
            }
            part
        });
        let parts: Vec<_> = parts.collect();
        gradients.of_weight(weight).into_iter().for_each(|sum| vector::add_rows(sum, &parts));
        gradients.add(input.node, sum);
    })
}

pub(super) fn weighted_sum(pass: &Pass, input: &Tensor, scores: &Tensor, spans: &Spans) -> Tensor {
    let weights = spans.iter().flat_map(|span| softmax::row(&scores.values()[span])).collect();
    sum_rows(pass, input, weights, scores.node, spans)
}

/// `scores` is the tensor whose softmax the `weights` are, if they are one.
fn sum_rows(pass: &Pass, input: &Tensor, weights: Vec<f32>, scores: Node, spans: &Spans) -> Tensor {
    let (arena, width, values) = (&pass.cpu.arena, input.width, input.values());
    let mut output = pass.arena.zeroed(spans.count() * width);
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
        rows.into_par_iter().with_min_len(ROWS_PER_TASK).for_each(
            |(input_change, score_change, row, &weight, owner)| {
                let gradient = &gradient[owner * width..][..width];
                input_change.fill(0.0);
                vector::add_scaled(input_change, weight, gradient);
                *score_change = vector::dot(gradient, row);
            },
        );
        spans.iter().for_each(|span| softmax::backward(&mut score_change[span.clone()], &weights[span], 1.0));
        gradients.add(input.node, input_change);
        gradients.add(scores, score_change);
    })
}
