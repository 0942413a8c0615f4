//! Softmax over the many short rows of attention.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::LogSoftmax;

use crate::curves::FallingExp;
use crate::vector::{dot, first_lanes, fold_vector, larger, vectorised};

/// Rows are taken this many at a time, stage by stage, so that one's reductions overlap the next one's.
const ROWS_AT_ONCE: usize = 8;

/// The room that a row of `len` values needs: whole vectors, which spares the loops their ragged ends.
pub(crate) fn stride(len: usize) -> usize {
    len.next_multiple_of(16)
}

struct Rows<'a> {
    values: &'a mut [f32],
    len: usize,
}

impl SimdOp for Rows<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (ops, stride) = (isa.f32(), stride(self.len));
        let last = (self.len - 1) / ops.len() * ops.len();
        let (used, inside) = (last + ops.len(), first_lanes(isa, self.len - last));
        let mut folded = [0.0; ROWS_AT_ONCE];
        for rows in self.values.chunks_mut(ROWS_AT_ONCE * stride) {
            for (row, largest) in rows.chunks_exact_mut(stride).zip(&mut folded) {
                let mut lanes = ops.select(ops.load(&row[last..]), ops.splat(f32::MIN), inside);
                ops.store(lanes, &mut row[last..]);
                for chunk in row[..last].chunks_exact(ops.len()) {
                    lanes = ops.max(lanes, ops.load(chunk));
                }
                *largest = fold_vector(isa, lanes, larger);
            }
            for (row, folded) in rows.chunks_exact_mut(stride).zip(&mut folded) {
                let (largest, mut sum) = (ops.splat(*folded), ops.zero());
                for chunk in row[..used].chunks_exact_mut(ops.len()) {
                    let power = FallingExp::apply(isa, ops.sub(ops.load(chunk), largest));
                    ops.store(power, chunk);
                    sum = ops.add(sum, power);
                }
                *folded = ops.sum(sum).recip();
            }
            for (row, &factor) in rows.chunks_exact_mut(stride).zip(&folded) {
                for chunk in row[..used].chunks_exact_mut(ops.len()) {
                    ops.store(ops.mul(ops.load(chunk), ops.splat(factor)), chunk);
                }
            }
        }
    }
}

/// The softmax of the first `len` values of each [`stride`]. The others are overwritten.
pub(crate) fn rows(values: &mut [f32], len: usize) {
    Rows { values, len }.dispatch();
}

/// The softmax of one row.
pub fn row(values: &[f32]) -> Vec<f32> {
    let mut row = vec![0.0; stride(values.len())];
    row[..values.len()].copy_from_slice(values);
    rows(&mut row, values.len());
    row.truncate(values.len());
    row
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
