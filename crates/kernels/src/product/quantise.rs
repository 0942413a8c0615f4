//! Rounding rows to bytes. A product is then `row.step * step * sum + row.lowest * total`.
//!
//! A few of BERT's channels are many times larger than the rest, and would set the step for all. So
//! both factors are first turned by the same orthogonal matrix, which leaves their product as it
//! was and spreads each large value over many.

use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::vector::{FETCH_AHEAD, fold_vector, larger, prefetch, smaller, vectorised};
use crate::{Arena, Matrix};

const LANES: usize = 16;
/// Rows of bytes are filled up to a multiple of this, with the byte that stands for zero.
const ROW_MULTIPLE: usize = 4 * LANES;
/// Short rows are taken several at a time, stage by stage, so that none waits for its own range.
const VALUES_AT_ONCE: usize = 2048;
const MOST_ROWS_AT_ONCE: usize = 8;

/// The bytes that a row of `len` values takes.
pub(super) fn stride(len: usize) -> usize {
    len.next_multiple_of(ROW_MULTIPLE)
}

/// An input value is `lowest + step * byte`.
#[derive(Clone, Copy)]
pub(super) struct InputScale {
    pub step: f32,
    pub lowest: f32,
}

pub(super) fn inputs(input: Matrix, bytes: &mut [u8]) -> Vec<InputScale> {
    let mut scales = Vec::with_capacity(input.rows());
    let choose = |min: f32, max: f32| {
        let step = larger((max - min) / 255.0, f32::MIN_POSITIVE);
        // Zero is kept exact: most values are near it, and their errors would otherwise add up.
        let zero = (-min / step).round_ties_even();
        scales.push(InputScale { step, lowest: -zero * step });
        (step, zero)
    };
    Rounding { rows: input, bytes, choose }.dispatch();
    scales
}

/// For each output channel, a weight is `step * byte` and its weights add up to `total`.
#[derive(Default)]
pub(super) struct WeightScales {
    pub steps: Vec<f32>,
    pub totals: Vec<f32>,
}

impl WeightScales {
    /// Writes each row of `channels` as signed bytes within `limit`.
    pub fn quantise(channels: Matrix, limit: i8, bytes: &mut [u8]) -> Self {
        const ZERO: u8 = 128;
        let mut steps = Vec::with_capacity(channels.rows());
        let choose = |min: f32, max: f32| {
            let step = larger(larger(max, -min) / f32::from(limit), f32::MIN_POSITIVE);
            steps.push(step);
            (step, f32::from(ZERO))
        };
        Rounding { rows: channels, bytes, choose }.dispatch();
        let total = |(row, step): (&mut [u8], &f32)| {
            let sum = vectorised(
                #[inline(always)]
                move || {
                    row.iter_mut().for_each(|byte| *byte = byte.wrapping_sub(ZERO));
                    row.iter().map(|&byte| i32::from(byte as i8)).sum::<i32>()
                },
            );
            sum as f32 * step
        };
        let totals = bytes.chunks_exact_mut(stride(channels.columns())).zip(&steps).map(total).collect();
        Self { steps, totals }
    }
}

struct Rounding<'a, F> {
    rows: Matrix<'a>,
    bytes: &'a mut [u8],
    /// Gives the step, and the byte that stands for zero, for a row's range. The range holds zero.
    choose: F,
}

impl<F: FnMut(f32, f32) -> (f32, f32)> SimdOp for Rounding<'_, F> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let (count, stride) = (self.rows.rows(), stride(self.rows.columns()));
        let at_once = (VALUES_AT_ONCE / stride).clamp(1, MOST_ROWS_AT_ONCE).min(count);
        let mut turned = Arena::of_this_thread().take(at_once * stride);
        turned.chunks_exact_mut(stride).for_each(|row| row[self.rows.columns()..].fill(0.0));
        let mut choices = [(0.0, 0.0); MOST_ROWS_AT_ONCE];
        for (group, bytes) in self.bytes[..count * stride].chunks_mut(at_once * stride).enumerate() {
            let (first, turned) = (group * at_once, &mut turned[..bytes.len()]);
            for ((index, turned), choice) in turned.chunks_exact_mut(stride).enumerate().zip(&mut choices) {
                let (min, max) = turn(isa, self.rows.row(first + index), turned);
                *choice = (self.choose)(min, max);
            }
            let rows = turned.chunks_exact(stride).zip(bytes.chunks_exact_mut(stride));
            for ((turned, bytes), &(step, zero)) in rows.zip(&choices) {
                round(isa, turned, step.recip(), zero, bytes);
            }
        }
    }
}

/// A Hadamard transform among the values that lie `LANES` apart, in blocks of 256 and then of 64,
/// which takes only additions of whole vectors. What is left over is copied. Gives the range, with zero.
#[inline(always)]
fn turn<I: Isa>(isa: I, row: &[f32], turned: &mut [f32]) -> (f32, f32) {
    let mut range = [isa.f32().zero(); 2];
    let (row, turned) = turn_blocks::<I, 16>(isa, row, turned, &mut range);
    let (row, turned) = turn_blocks::<I, 4>(isa, row, turned, &mut range);
    let (row, turned) = turn_blocks::<I, 1>(isa, row, turned, &mut range);
    let (mut min, mut max) = (fold_vector(isa, range[0], smaller), fold_vector(isa, range[1], larger));
    for (turned, &value) in turned.iter_mut().zip(row) {
        (*turned, min, max) = (value, smaller(min, value), larger(max, value));
    }
    (min, max)
}

/// Returns what follows the last whole block of `N * LANES` values.
#[inline(always)]
fn turn_blocks<'a, I: Isa, const N: usize>(
    isa: I,
    row: &'a [f32],
    output: &'a mut [f32],
    [low, high]: &mut [I::F32; 2],
) -> (&'a [f32], &'a mut [f32]) {
    let (ops, whole) = (isa.f32(), row.len() / (N * LANES) * N * LANES);
    let ((blocks, rest), (turned, output)) = (row.split_at(whole), output.split_at_mut(whole));
    let scale = ops.splat((N as f32).sqrt().recip());
    for (block, turned) in blocks.chunks_exact(N * LANES).zip(turned.chunks_exact_mut(N * LANES)) {
        prefetch(isa, block, FETCH_AHEAD, N * LANES);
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
            let (mut least, mut most) = (vectors, vectors);
            for level in (0..N.ilog2()).rev() {
                for index in 0..1 << level {
                    least[index] = ops.min(least[index], least[index + (1 << level)]);
                    most[index] = ops.max(most[index], most[index + (1 << level)]);
                }
            }
            (*low, *high) = (ops.min(*low, least[0]), ops.max(*high, most[0]));
        }
    }
    (rest, output)
}

#[inline(always)]
fn round<I: Isa>(isa: I, values: &[f32], factor: f32, zero: f32, bytes: &mut [u8]) {
    let ops = isa.f32();
    let (factor, zero, len) = (ops.splat(factor), ops.splat(zero), 4 * ops.len());
    for (values, bytes) in values.chunks_exact(len).zip(bytes.chunks_exact_mut(len)) {
        let mut whole = [isa.i32().zero(); 4];
        for (whole, values) in whole.iter_mut().zip(values.chunks_exact(ops.len())) {
            *whole = ops.to_int_round(ops.mul_add(ops.load(values), factor, zero));
        }
        let (low, high) =
            (isa.i32().narrow_saturate(whole[0], whole[1]), isa.i32().narrow_saturate(whole[2], whole[3]));
        isa.u8().store(isa.i16().narrow_saturate(low, high), bytes);
    }
}
