//! The operations that only copy or mask values. Each ends with its backward pass.

use haoping_kernels::{Dropout, vector};
use rayon::prelude::*;

use super::tape::{Pass, Tensor};
use crate::Spans;

const ROWS_PER_TASK: usize = 64;

pub(super) fn constant(pass: &Pass, parts: &[&[f32]], width: usize) -> Tensor {
    let places: Spans = parts.iter().map(|part| part.len()).collect();
    let mut output = pass.arena.take(places.total());
    parts.iter().zip(places.iter()).for_each(|(part, place)| output[place].copy_from_slice(part));
    pass.output(output, width, false, |_, _| {})
}

pub(super) fn dropout(pass: &Pass, input: &Tensor, dropout: Dropout) -> Tensor {
    let mut output = pass.arena.take(input.values().len());
    vector::for_pieces(&mut output, input.values(), |offset, output, input| {
        output.copy_from_slice(input);
        dropout.apply(offset, output);
    });
    let node = input.node;
    pass.output(output, input.width, pass.tracks(&[input], &[]), move |mut gradient, gradients| {
        (gradient.par_chunks_mut(vector::TASK_LEN).enumerate())
            .for_each(|(index, gradient)| dropout.apply(index * vector::TASK_LEN, gradient));
        gradients.add(node, gradient);
    })
}

pub(super) fn unfold(pass: &Pass, input: &Tensor, size: usize, spans: &Spans) -> Tensor {
    let (arena, width, values, node) = (&pass.cpu.arena, input.width, input.values(), input.node);
    let homes: Vec<_> = spans.iter().flat_map(|span| span.clone().map(move |_| span.clone())).collect();
    let mut output = pass.arena.take(values.len() * size);
    output.par_chunks_mut(size * width).with_min_len(ROWS_PER_TASK).enumerate().for_each(|(row, output)| {
        let inside = &values[row * width..homes[row].end.min(row + size) * width];
        output[..inside.len()].copy_from_slice(inside);
        output[inside.len()..].fill(0.0);
    });
    pass.output(output, size * width, pass.tracks(&[input], &[]), move |gradient, gradients| {
        let mut sum = gradients.take(node).unwrap_or_else(|| arena.zeroed(homes.len() * width));
        sum.par_chunks_mut(width).with_min_len(ROWS_PER_TASK).enumerate().for_each(|(row, sum)| {
            for shift in 0..size.min(row - homes[row].start + 1) {
                vector::add_scaled(sum, 1.0, &gradient[((row - shift) * size + shift) * width..][..width]);
            }
        });
        gradients.add(node, sum);
    })
}

pub(super) fn join_columns(pass: &Pass, parts: &[Tensor]) -> Tensor {
    let columns: Spans = parts.iter().map(|part| part.width).collect();
    join(pass, parts, columns.total(), columns)
}

pub(super) fn join_rows(pass: &Pass, parts: &[Tensor]) -> Tensor {
    join(pass, parts, parts[0].width, parts.iter().map(|part| part.values().len()).collect())
}

/// The output is stretches of `places.total()` values, in each of which every part has its place.
fn join(pass: &Pass, parts: &[Tensor], width: usize, places: Spans) -> Tensor {
    let (arena, stretch) = (&pass.cpu.arena, places.total());
    let mut output = pass.arena.take(parts.iter().map(|part| part.values().len()).sum());
    for (part, place) in parts.iter().zip(places.iter()) {
        (output.par_chunks_mut(stretch).zip(part.values().par_chunks(place.len())).with_min_len(ROWS_PER_TASK))
            .for_each(|(output, values)| output[place.clone()].copy_from_slice(values));
    }
    let nodes: Vec<_> = parts.iter().map(|part| part.node).collect();
    pass.output(output, width, pass.tracks(&Vec::from_iter(parts), &[]), move |gradient, gradients| {
        for (node, place) in nodes.into_iter().zip(places.iter()).filter(|(node, _)| node.is_some()) {
            let mut change = arena.take(gradient.len() / stretch * place.len());
            (change.par_chunks_mut(place.len()).zip(gradient.par_chunks(stretch)).with_min_len(ROWS_PER_TASK))
                .for_each(|(change, gradient)| change.copy_from_slice(&gradient[place.clone()]));
            gradients.add(node, change);
        }
    })
}
