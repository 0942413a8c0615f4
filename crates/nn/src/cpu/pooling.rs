//! The operations that make one row of each span. Each ends with its backward pass.

use haoping_kernels::{softmax, vector};
use rayon::prelude::*;

use super::tape::{Node, Pass, Tensor};
use crate::{Reduction, Spans};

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
fn pick(pass: &Pass, input: &Tensor, spans: &Spans, choose: impl Fn(&[f32], &mut [u32]) + Sync) -> Tensor {
    let (arena, width, values) = (&pass.cpu.arena, input.width, input.values());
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
