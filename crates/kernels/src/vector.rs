//! Element-wise loops and sums, written once and compiled for each instruction set.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

/// Values per task: enough to outweigh the cost of handing it to another thread.
pub const TASK_LEN: usize = 1 << 15;

/// Runs an `#[inline(always)]` closure compiled for the widest vectors that this CPU has. It should
/// be a `move` closure: a factor that is read through a reference can keep a loop from vectorising.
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
    fold_lanes(&mut lanes, |a, b| a + b) + rest
}

/// Folds a power of two of lanes by halves, which takes a few vector steps instead of one for each lane.
#[inline(always)]
pub(crate) fn fold_lanes(mut lanes: &mut [f32], fold: impl Fn(f32, f32) -> f32) -> f32 {
    while lanes.len() > 1 {
        let (low, high) = lanes.split_at_mut(lanes.len() / 2);
        for (low, high) in low.iter_mut().zip(high) {
            *low = fold(*low, *high);
        }
        lanes = low;
    }
    lanes[0]
}

/// One instruction, where `f32::max` is three.
#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(crate) fn smaller(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// Of a slice that is not empty.
pub(crate) fn min_max(values: &[f32]) -> (f32, f32) {
    const LANES: usize = 32;
    vectorised(
        #[inline(always)]
        move || {
            let (mut lows, mut highs) = ([values[0]; LANES], [values[0]; LANES]);
            let (chunks, rest) = values.as_chunks::<LANES>();
            for chunk in chunks {
                for lane in 0..LANES {
                    (lows[lane], highs[lane]) = (smaller(lows[lane], chunk[lane]), larger(highs[lane], chunk[lane]));
                }
            }
            let range = (fold_lanes(&mut lows, smaller), fold_lanes(&mut highs, larger));
            rest.iter().fold(range, |(low, high), &value| (smaller(low, value), larger(high, value)))
        },
    )
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorised(
        #[inline(always)]
        move || sum_by(a, b, |a, b| a * b),
    )
}

/// `sum += factor * values`, on the calling thread.
pub fn add_scaled(sum: &mut [f32], factor: f32, values: &[f32]) {
    vectorised(
        #[inline(always)]
        move || {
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
        move || {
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
