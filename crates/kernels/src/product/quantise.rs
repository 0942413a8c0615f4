//! Rounding rows to bytes. A product is then `row.step * step * sum + row.lowest * total`.

use crate::Matrix;
use crate::vector::{larger, min_max, smaller, vectorised};

/// Adding this to a small float leaves it, rounded to an integer, in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

/// An input value is `lowest + step * byte`.
#[derive(Clone, Copy)]
pub(super) struct InputScale {
    pub step: f32,
    pub lowest: f32,
}

/// Writes each row of `input` at a multiple of `stride`.
pub(super) fn inputs(input: Matrix, bytes: &mut [u8], stride: usize) -> Vec<InputScale> {
    let quantise = |(index, bytes): (usize, &mut [u8])| {
        let row = input.row(index);
        let (min, max) = min_max(row);
        let step = ((max.max(0.0) - min.min(0.0)) / 255.0).max(f32::MIN_POSITIVE);
        // Zero is kept exact: most values are near it, and their errors would otherwise add up.
        let zero = (-min.min(0.0) / step + ROUNDER) - ROUNDER;
        round(row, step.recip(), zero, (0.0, 255.0), bytes);
        InputScale { step, lowest: -zero * step }
    };
    bytes.chunks_mut(stride).take(input.rows()).enumerate().map(quantise).collect()
}

/// For each output channel, a weight is `step * byte` and its weights add up to `total`.
#[derive(Default)]
pub(super) struct WeightScales {
    pub steps: Vec<f32>,
    pub totals: Vec<f32>,
}

impl WeightScales {
    /// Writes each row of `channels` at a multiple of `stride`, as signed bytes within `limit`.
    pub fn quantise(channels: Matrix, limit: i8, bytes: &mut [u8], stride: usize) -> Self {
        let limit = f32::from(limit);
        let mut scales = Self::default();
        for (index, bytes) in bytes.chunks_mut(stride).take(channels.rows()).enumerate() {
            let row = channels.row(index);
            let (min, max) = min_max(row);
            let step = (max.max(-min) / limit).max(f32::MIN_POSITIVE);
            round(row, step.recip(), 0.0, (-limit, limit), bytes);
            let sum = vectorised(
                #[inline(always)]
                move || bytes[..row.len()].iter().map(|&byte| i32::from(byte as i8)).sum::<i32>(),
            );
            scales.steps.push(step);
            scales.totals.push(sum as f32 * step);
        }
        scales
    }
}

fn round(values: &[f32], factor: f32, zero: f32, (low, high): (f32, f32), bytes: &mut [u8]) {
    vectorised(
        #[inline(always)]
        move || {
            for (byte, value) in bytes.iter_mut().zip(values) {
                *byte = (smaller(larger(value * factor + zero, low), high) + ROUNDER).to_bits() as u8;
            }
        },
    );
}
