//! Instance normalisation of the sum of an input and a residual: each column of each sequence is
//! normalised over that sequence's rows.

use rayon::prelude::*;

use crate::matrix::split_rows;
use crate::norm::{AddNorm, sum_parts};
use crate::vector::vectorised;

/// `bounds` holds each sequence's start, then N.
pub fn forward(norm: &AddNorm, bounds: &[usize], output: &mut [f32]) {
    let width = norm.scale.len();
    split_rows(output, width, bounds).into_par_iter().zip(bounds).for_each(|(rows, &first)| {
        vectorised(
            #[inline(always)]
            move || {
                normalise(norm, first, rows);
                for row in rows.chunks_exact_mut(width) {
                    for ((value, scale), bias) in row.iter_mut().zip(norm.scale).zip(norm.bias) {
                        *value = *value * scale + bias;
                    }
                }
            },
        );
    });
}

/// As [`AddNorm::backward`].
pub fn backward(norm: &AddNorm, bounds: &[usize], gradient: &mut [f32]) -> [Vec<f32>; 2] {
    let width = norm.scale.len();
    let sequence = |(rows, &first): (&mut [f32], &usize)| {
        vectorised(
            #[inline(always)]
            move || {
                let mut normal = vec![0.0; rows.len()];
                let factors = normalise(norm, first, &mut normal);
                let along = column_sums(rows, &normal, width, |gradient, normal| gradient * normal);
                let total = column_sums(rows, rows, width, |gradient, _| gradient);
                let share = width as f32 / rows.len() as f32;
                for (row, normal) in rows.chunks_exact_mut(width).zip(normal.chunks_exact(width)) {
                    let columns = total.iter().zip(&along).zip(factors.iter().zip(norm.scale));
                    for ((value, normal), ((total, along), (factor, scale))) in row.iter_mut().zip(normal).zip(columns)
                    {
                        *value = (*value - (total + normal * along) * share) * factor * scale;
                    }
                }
                [along, total]
            },
        )
    };
    sum_parts(&split_rows(gradient, width, bounds).into_par_iter().zip(bounds).map(sequence).collect::<Vec<_>>())
}

/// Writes the normalised sequence that starts at row `first`, and returns one over each column's deviation.
#[inline(always)]
fn normalise(norm: &AddNorm, first: usize, rows: &mut [f32]) -> Vec<f32> {
    let width = norm.scale.len();
    let share = width as f32 / rows.len() as f32;
    norm.write_sum(first * width, rows);
    let sums = column_sums(rows, rows, width, |value, _| value);
    for row in rows.chunks_exact_mut(width) {
        row.iter_mut().zip(&sums).for_each(|(value, sum)| *value -= sum * share);
    }
    let mut factors = column_sums(rows, rows, width, |value, _| value * value);
    factors.iter_mut().for_each(|factor| *factor = (*factor * share + norm.epsilon).sqrt().recip());
    for row in rows.chunks_exact_mut(width) {
        row.iter_mut().zip(&factors).for_each(|(value, factor)| *value *= factor);
    }
    factors
}

#[inline(always)]
fn column_sums(a: &[f32], b: &[f32], width: usize, term: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut sums = vec![0.0; width];
    for (a, b) in a.chunks_exact(width).zip(b.chunks_exact(width)) {
        for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
            *sum += term(a, b);
        }
    }
    sums
}
