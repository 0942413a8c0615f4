//! Layer normalisation of the sum of an input and a residual.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

use crate::vector::{FETCH_AHEAD, add_scaled, dot_with, prefetch};

const ROWS_PER_TASK: usize = 32;

#[derive(Clone, Copy)]
pub struct AddNorm<'a> {
    /// (N, D). `None` in a forward pass whose output holds the sum already.
    pub input: Option<&'a [f32]>,
    /// (N, D)
    pub residual: Option<&'a [f32]>,
    /// (D)
    pub scale: &'a [f32],
    /// (D)
    pub bias: &'a [f32],
    pub epsilon: f32,
}

/// Some rows of the output, from row `first` on.
struct Forward<'a> {
    norm: AddNorm<'a>,
    first: usize,
    rows: &'a mut [f32],
}

impl SimdOp for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { norm, first, rows } = self;
        for (index, row) in rows.chunks_exact_mut(norm.scale.len()).enumerate() {
            prefetch(isa, row, FETCH_AHEAD, row.len());
            let factor = norm.centre(isa, first + index, row);
            for ((value, scale), bias) in row.iter_mut().zip(norm.scale).zip(norm.bias) {
                *value = *value * factor * scale + bias;
            }
        }
    }
}

/// The same rows of the gradient. Gives their share of the scale's and the bias's.
struct Backward<'a>(Forward<'a>);

impl SimdOp for Backward<'_> {
    type Output = [Vec<f32>; 2];

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Self::Output {
        let Forward { norm, first, rows } = self.0;
        let width = norm.scale.len();
        let [mut normal, mut scale_gradient, mut bias_gradient] = [(); 3].map(|()| vec![0.0; width]);
        for (index, row) in rows.chunks_exact_mut(width).enumerate() {
            let factor = norm.centre(isa, first + index, &mut normal);
            prefetch(isa, row, width, width);
            for column in 0..width {
                normal[column] *= factor;
                scale_gradient[column] += row[column] * normal[column];
                bias_gradient[column] += row[column];
                row[column] *= norm.scale[column];
            }
            let mean = dot_with(isa, row, None) / width as f32;
            let along = dot_with(isa, row, Some(&normal)) / width as f32;
            for (value, normal) in row.iter_mut().zip(&normal) {
                *value = (*value - mean - normal * along) * factor;
            }
        }
        [scale_gradient, bias_gradient]
    }
}

impl AddNorm<'_> {
    pub fn forward(&self, output: &mut [f32]) {
        self.tasks(output).for_each(SimdOp::dispatch);
    }

    /// Turns `gradient` from that of the output into that of the input and of the residual alike.
    /// Returns the gradients of the scale and the bias.
    pub fn backward(&self, gradient: &mut [f32]) -> [Vec<f32>; 2] {
        sum_parts(&self.tasks(gradient).map(|task| Backward(task).dispatch()).collect::<Vec<_>>())
    }

    fn tasks<'t>(&'t self, rows: &'t mut [f32]) -> impl IndexedParallelIterator<Item = Forward<'t>> {
        let tasks = rows.par_chunks_mut(ROWS_PER_TASK * self.scale.len()).enumerate();
        tasks.map(|(task, rows)| Forward { norm: *self, first: task * ROWS_PER_TASK, rows })
    }

    /// Writes one row of the sum, less its mean, and returns one over its deviation. Fetches the next row meanwhile.
    #[inline(always)]
    fn centre<I: Isa>(&self, isa: I, index: usize, row: &mut [f32]) -> f32 {
        let width = row.len();
        self.write_sum(index * width, row);
        self.input.into_iter().for_each(|input| prefetch(isa, input, (index + 1) * width, width));
        let mean = dot_with(isa, row, None) / width as f32;
        for value in row.iter_mut() {
            *value -= mean;
        }
        self.residual.into_iter().for_each(|residual| prefetch(isa, residual, (index + 1) * width, width));
        (dot_with(isa, row, Some(row)) / width as f32 + self.epsilon).sqrt().recip()
    }

    /// Fills `sum` from the input and the residual, from `offset` on.
    #[inline(always)]
    pub(crate) fn write_sum(&self, offset: usize, sum: &mut [f32]) {
        let Some(input) = self.input.map(|input| &input[offset..][..sum.len()]) else { return };
        match self.residual {
            Some(residual) => {
                for ((value, input), residual) in sum.iter_mut().zip(input).zip(&residual[offset..]) {
                    *value = input + residual;
                }
            }
            None => sum.copy_from_slice(input),
        }
    }
}

/// Adds up the tasks' gradients of the scale and the bias, in a fixed order.
pub(crate) fn sum_parts(parts: &[[Vec<f32>; 2]]) -> [Vec<f32>; 2] {
    [0, 1].map(|which| {
        let mut sum = parts[0][which].clone();
        parts[1..].iter().for_each(|part| add_scaled(&mut sum, 1.0, &part[which]));
        sum
    })
}
