//! Element-wise loops and sums, written once and compiled for each instruction set.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

/// Values per task: enough to outweigh the cost of handing it to another thread.
pub const TASK_LEN: usize = 1 << 15;

/// Runs an `#[inline(always)]` closure compiled for the widest vectors that this CPU has.
#[inline(always)]
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    struct Work<F>(F);
    impl<R, F: FnOnce() -> R> SimdOp for Work<F> {
        type Output = R;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> R {
            self.0()
        }
    }
    Work(work).dispatch()
}

/// Sums `term(a[i], b[i])` in independent lanes, which lets the compiler vectorise it.
#[inline(always)]
pub(crate) fn sum_by(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    const LANES: usize = 32;
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    rten_vecmath::Sum::new(&lanes).dispatch() + rest
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorised(
        #[inline(always)]
        || sum_by(a, b, |a, b| a * b),
    )
}

/// `sum += factor * values`, on the calling thread.
pub fn add_scaled(sum: &mut [f32], factor: f32, values: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for (sum, value) in sum.iter_mut().zip(values) {
                *sum += factor * value;
            }
        },
    );
}

/// Calls `work(offset, target, source)` on matching pieces, in parallel.
pub fn for_pieces(target: &mut [f32], source: &[f32], work: impl Fn(usize, &mut [f32], &[f32]) + Sync) {
    assert_eq!(target.len(), source.len());
    (target.par_chunks_mut(TASK_LEN).zip(source.par_chunks(TASK_LEN)).enumerate())
        .for_each(|(index, (target, source))| work(index * TASK_LEN, target, source));
}

/// `sum += values`.
pub fn add(sum: &mut [f32], values: &[f32]) {
    for_pieces(sum, values, |_, sum, values| add_scaled(sum, 1.0, values));
}

/// Adds every row of `rows` to `sum`.
pub fn add_rows(sum: &mut [f32], rows: &[f32]) {
    const ROWS_PER_TASK: usize = 64;
    let width = sum.len();
    let parts: Vec<_> = rows
        .par_chunks(ROWS_PER_TASK * width)
        .map(|rows| {
            let mut part = vec![0.0; width];
            rows.chunks_exact(width).for_each(|row| add_scaled(&mut part, 1.0, row));
            part
        })
        .collect();
    parts.iter().for_each(|part| add_scaled(sum, 1.0, part));
}

/// For each column, the first of `rows` that holds its largest value.
pub fn largest_rows(rows: &[f32], chosen: &mut [u32]) {
    let mut largest = rows[..chosen.len()].to_vec();
    chosen.fill(0);
    vectorised(
        #[inline(always)]
        || {
            for (index, row) in rows.chunks_exact(largest.len()).enumerate().skip(1) {
                for ((largest, chosen), &value) in largest.iter_mut().zip(&mut *chosen).zip(row) {
                    *chosen = if value > *largest { index as u32 } else { *chosen };
                    *largest = if value > *largest { value } else { *largest };
                }
            }
        },
    );
}

pub fn sum_of_squares(values: &[f32]) -> f64 {
    let parts: Vec<_> = values.par_chunks(TASK_LEN).map(|piece| f64::from(dot(piece, piece))).collect();
    parts.iter().sum()
}

pub fn softmax(values: &mut [f32]) {
    rten_vecmath::Softmax::new_mut(values).dispatch();
}

/// Turns the gradient of a softmax's `output` into that of its input, times `scale`.
pub fn softmax_backward(gradient: &mut [f32], output: &[f32], scale: f32) {
    let mean = dot(gradient, output);
    vectorised(
        #[inline(always)]
        || {
            for (gradient, output) in gradient.iter_mut().zip(output) {
                *gradient = (*gradient - mean) * output * scale;
            }
        },
    );
}

pub fn log_softmax(values: &mut [f32]) {
    rten_vecmath::LogSoftmax::new_mut(values).dispatch();
}
