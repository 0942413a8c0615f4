//! The AdamW update in one pass over memory.

use rayon::prelude::*;

use crate::vector::{TASK_LEN, vectorised};

pub const BETA1: f64 = 0.9;
pub const BETA2: f64 = 0.999;
pub const EPSILON: f32 = 1e-8;
/// Averages below this become zero before they decay into subnormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-30;
const ROWS_PER_TASK: usize = 256;

/// The factors of one step, in PyTorch's form of the update.
#[derive(Clone, Copy)]
pub struct Update {
    pub gradient_scale: f32,
    pub decay: f32,
    pub step_size: f32,
    pub variance_scale: f32,
}

impl Update {
    /// `step` counts from 1.
    pub fn new(step: u64, learning_rate: f64, weight_decay: f64, gradient_scale: f64) -> Self {
        Self {
            gradient_scale: gradient_scale as f32,
            decay: (1.0 - learning_rate * weight_decay) as f32,
            step_size: (learning_rate / (1.0 - BETA1.powf(step as f64))) as f32,
            variance_scale: (1.0 - BETA2.powf(step as f64)).recip() as f32,
        }
    }

    /// Updates the weights and their running averages, and clears the gradient.
    pub fn apply(self, weights: &mut [f32], gradient: &mut [f32], mean: &mut [f32], variance: &mut [f32]) {
        let [weights, gradient, mean, variance] =
            [weights, gradient, mean, variance].map(|values| values.par_chunks_mut(TASK_LEN));
        (weights, gradient, mean, variance).into_par_iter().for_each(|(weights, gradient, mean, variance)| {
            vectorised(
                #[inline(always)]
                move || self.apply_piece(weights, gradient, mean, variance),
            );
        });
    }

    /// As [`apply`](Self::apply), but only for the `rows` of a table that have a gradient. They are sorted.
    pub fn apply_to_rows(self, arrays: [&mut [f32]; 4], width: usize, rows: &[u32]) {
        let span = ROWS_PER_TASK * width;
        let [weights, gradient, mean, variance] = arrays.map(|values| values.par_chunks_mut(span));
        (weights, gradient, mean, variance).into_par_iter().enumerate().for_each(
            |(task, (weights, gradient, mean, variance))| {
                let first = task * ROWS_PER_TASK;
                let rows = &rows[rows.partition_point(|&row| (row as usize) < first)..];
                vectorised(
                    #[inline(always)]
                    move || {
                        for row in rows.iter().map(|&row| row as usize - first).take_while(|&row| row < ROWS_PER_TASK) {
                            let at = row * width..(row + 1) * width;
                            if gradient[at.clone()].iter().any(|&value| value != 0.0) {
                                self.apply_piece(
                                    &mut weights[at.clone()],
                                    &mut gradient[at.clone()],
                                    &mut mean[at.clone()],
                                    &mut variance[at],
                                );
                            }
                        }
                    },
                );
            },
        );
    }

    #[inline(always)]
    fn apply_piece(self, weights: &mut [f32], gradient: &mut [f32], mean: &mut [f32], variance: &mut [f32]) {
        let average = |old: f32, new: f32, beta: f64| {
            let value = old * beta as f32 + new * (1.0 - beta) as f32;
            if value.abs() < NEGLIGIBLE { 0.0 } else { value }
        };
        for (((weight, gradient), mean), variance) in weights.iter_mut().zip(gradient).zip(mean).zip(variance) {
            let scaled = std::mem::take(gradient) * self.gradient_scale;
            *mean = average(*mean, scaled, BETA1);
            *variance = average(*variance, scaled * scaled, BETA2);
            let deviation = (*variance * self.variance_scale).sqrt() + EPSILON;
            *weight = *weight * self.decay - self.step_size * *mean / deviation;
        }
    }
}
