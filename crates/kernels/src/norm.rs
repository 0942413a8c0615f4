//! Layer normalisation of the sum of an input and a residual.

use rayon::prelude::*;

use crate::vector::{add_scaled, sum_by, vectorised};

const ROWS_PER_TASK: usize = 32;

#[derive(Clone, Copy)]
pub struct AddNorm<'a> {
    /// (N, D)
    pub input: &'a [f32],
    /// (N, D)
    pub residual: Option<&'a [f32]>,
    /// (D)
    pub scale: &'a [f32],
    /// (D)
    pub bias: &'a [f32],
    pub epsilon: f32,
}

impl AddNorm<'_> {
    pub fn forward(&self, output: &mut [f32]) {
        let width = self.scale.len();
        output.par_chunks_mut(ROWS_PER_TASK * width).enumerate().for_each(|(task, rows)| {
            vectorised(
                #[inline(always)]
                move || {
                    for (index, row) in rows.chunks_exact_mut(width).enumerate() {
                        let factor = self.centre(task * ROWS_PER_TASK + index, row);
                        for ((value, scale), bias) in row.iter_mut().zip(self.scale).zip(self.bias) {
                            *value = *value * factor * scale + bias;
                        }
                    }
                },
            );
        });
    }

    /// Turns `gradient` from that of the output into that of the input and of the residual alike.
    /// Returns the gradients of the scale and the bias.
    pub fn backward(&self, gradient: &mut [f32]) -> [Vec<f32>; 2] {
        let width = self.scale.len();
        let parts: Vec<_> = (gradient.par_chunks_mut(ROWS_PER_TASK * width).enumerate())
            .map(|(task, rows)| {
                vectorised(
                    #[inline(always)]
                    move || self.backward_rows(task * ROWS_PER_TASK, rows),
                )
            })
            .collect();
        sum_parts(&parts)
    }

    #[inline(always)]
    fn backward_rows(&self, first: usize, rows: &mut [f32]) -> [Vec<f32>; 2] {
        let width = self.scale.len();
        let [mut normal, mut scale_gradient, mut bias_gradient] = [(); 3].map(|()| vec![0.0; width]);
        for (index, row) in rows.chunks_exact_mut(width).enumerate() {
            let factor = self.centre(first + index, &mut normal);
            for column in 0..width {
                normal[column] *= factor;
                scale_gradient[column] += row[column] * normal[column];
                bias_gradient[column] += row[column];
                row[column] *= self.scale[column];
            }
            let mean = sum_by(row, row, |value, _| value) / width as f32;
            let along = sum_by(row, &normal, |value, normal| value * normal) / width as f32;
            for (value, normal) in row.iter_mut().zip(&normal) {
                *value = (*value - mean - normal * along) * factor;
            }
        }
        [scale_gradient, bias_gradient]
    }

    /// Writes one row of the sum, less its mean, and returns one over its deviation.
    #[inline(always)]
    fn centre(&self, index: usize, row: &mut [f32]) -> f32 {
        let width = row.len();
        self.write_sum(index * width, row);
        let mean = sum_by(row, row, |value, _| value) / width as f32;
        for value in row.iter_mut() {
            *value -= mean;
        }
        (sum_by(row, row, |value, _| value * value) / width as f32 + self.epsilon).sqrt().recip()
    }

    /// Fills `sum` from the input and the residual, from `offset` on.
    #[inline(always)]
    pub(crate) fn write_sum(&self, offset: usize, sum: &mut [f32]) {
        let input = &self.input[offset..][..sum.len()];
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
