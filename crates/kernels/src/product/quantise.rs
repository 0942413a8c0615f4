//! Rounding rows to bytes. A product is then `row.step * step * sum + row.lowest * total`.
//!
//! A few of BERT's channels are many times larger than the rest, and would set the step for all. So
//! both factors are first turned by the same orthogonal matrix, which leaves their product as it
//! was and spreads each large value over many.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::Matrix;
use crate::vector::{larger, min_max, smaller, vectorised};

/// Adding this to a small float leaves it, rounded to an integer, in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;
const LANES: usize = 16;

/// An input value is `lowest + step * byte`.
#[derive(Clone, Copy)]
pub(super) struct InputScale {
    pub step: f32,
    pub lowest: f32,
}

/// Writes each row of `input` at a multiple of `stride`.
pub(super) fn inputs(input: Matrix, bytes: &mut [u8], stride: usize) -> Vec<InputScale> {
    let mut turned = vec![0.0; input.columns()];
    let quantise = |(index, bytes): (usize, &mut [u8])| {
        let row = turn(input.row(index), &mut turned);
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
        let (mut scales, mut turned) = (Self::default(), vec![0.0; channels.columns()]);
        for (index, bytes) in bytes.chunks_mut(stride).take(channels.rows()).enumerate() {
            let row = turn(channels.row(index), &mut turned);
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

/// A Hadamard transform among the values that lie `LANES` apart, in blocks of 256 and then of 64,
/// which takes only additions of whole vectors. What is left over is copied.
fn turn<'t>(row: &[f32], turned: &'t mut [f32]) -> &'t [f32] {
    struct Turn<'a>(&'a [f32], &'a mut [f32]);
    impl SimdOp for Turn<'_> {
        type Output = ();

        #[inline(always)]
        fn eval<I: Isa>(self, isa: I) {
            let (row, output) = turn_blocks::<I, 16>(isa, self.0, self.1);
            let (row, output) = turn_blocks::<I, 4>(isa, row, output);
            output.copy_from_slice(row);
        }
    }
    Turn(row, turned).dispatch();
    turned
}

/// Returns what follows the last whole block of `N * LANES` values.
#[inline(always)]
fn turn_blocks<'a, I: Isa, const N: usize>(
    isa: I,
    row: &'a [f32],
    output: &'a mut [f32],
) -> (&'a [f32], &'a mut [f32]) {
    let (ops, whole) = (isa.f32(), row.len() / (N * LANES) * N * LANES);
    let ((blocks, rest), (turned, output)) = (row.split_at(whole), output.split_at_mut(whole));
    let scale = ops.splat((N as f32).sqrt().recip());
    for (block, turned) in blocks.chunks_exact(N * LANES).zip(turned.chunks_exact_mut(N * LANES)) {
        for lane in (0..LANES).step_by(ops.len()) {
            let mut vectors = [scale; N];
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = ops.mul(ops.load(&block[index * LANES + lane..]), scale);
            }
            for _ in 0..N.ilog2() {
                let before = vectors;
                for index in 0..N / 2 {
                    let (low, high) = (before[index], before[index + N / 2]);
                    (vectors[2 * index], vectors[2 * index + 1]) = (ops.add(low, high), ops.sub(low, high));
                }
            }
            for (index, &vector) in vectors.iter().enumerate() {
                ops.store(vector, &mut turned[index * LANES + lane..]);
            }
        }
    }
    (rest, output)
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
