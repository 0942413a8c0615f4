//! Softmax over the many short rows of attention.

use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Exp, LogSoftmax};

use crate::vector::{dot, fold_lanes, larger, vectorised};

/// Rows are taken this many at a time, stage by stage, so that one's reductions overlap the next one's.
const ROWS_AT_ONCE: usize = 8;
const MOST_LANES: usize = 16;

struct Rows<'a> {
    values: &'a mut [f32],
    len: usize,
}

impl SimdOp for Rows<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let mut folded = [0.0; ROWS_AT_ONCE];
        for rows in self.values.chunks_mut(ROWS_AT_ONCE * self.len) {
            for (row, largest) in rows.chunks_exact(self.len).zip(&mut folded) {
                let (whole, rest) = row.split_at(row.len() / ops.len() * ops.len());
                let (rest, mask) = ops.load_pad(rest);
                let mut lanes = ops.select(rest, ops.splat(f32::MIN), mask);
                for chunk in whole.chunks_exact(ops.len()) {
                    lanes = ops.max(lanes, ops.load(chunk));
                }
                let mut spilled = [f32::MIN; MOST_LANES];
                ops.store(lanes, &mut spilled);
                *largest = fold_lanes(&mut spilled, larger);
            }
            for (row, &largest) in rows.chunks_exact_mut(self.len).zip(&folded).rev() {
                simd_map(
                    ops,
                    row,
                    #[inline(always)]
                    |x| Exp::apply(isa, ops.sub(x, ops.splat(largest))),
                );
            }
            for (row, sum) in rows.chunks_exact(self.len).zip(&mut folded).rev() {
                let (whole, rest) = row.split_at(row.len() / ops.len() * ops.len());
                let mut lanes = ops.load_pad(rest).0;
                for chunk in whole.chunks_exact(ops.len()) {
                    lanes = ops.add(lanes, ops.load(chunk));
                }
                *sum = ops.sum(lanes);
            }
            for (row, sum) in rows.chunks_exact_mut(self.len).zip(&folded).rev() {
                let factor = ops.splat(sum.recip());
                simd_map(
                    ops,
                    row,
                    #[inline(always)]
                    |x| ops.mul(x, factor),
                );
            }
        }
    }
}

/// The softmax of each row of `len` values.
pub fn rows(values: &mut [f32], len: usize) {
    Rows { values, len }.dispatch();
}

/// Turns the gradient of one row's `output` into that of its input, times `scale`.
pub fn backward(gradient: &mut [f32], output: &[f32], scale: f32) {
    let mean = dot(gradient, output);
    vectorised(
        #[inline(always)]
        move || {
            for (gradient, output) in gradient.iter_mut().zip(output) {
                *gradient = (*gradient - mean) * output * scale;
            }
        },
    );
}

/// The logarithms of one row's softmax.
pub fn logarithms(values: &mut [f32]) {
    LogSoftmax::new_mut(values).dispatch();
}
