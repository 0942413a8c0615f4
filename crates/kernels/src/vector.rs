//! Element-wise loops and sums, written once and compiled for each instruction set.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

/// Values per task: enough to outweigh the cost of handing it to another thread.
pub const TASK_LEN: usize = 1 << 15;
/// How many values ahead a loop over rows fetches, to keep memory busy while it works in cache.
pub(crate) const FETCH_AHEAD: usize = 1536;
/// In values.
pub(crate) const CACHE_LINE: usize = 16;
const MOST_LANES: usize = 16;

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

/// [`dot`], for callers that have chosen an instruction set. Without `b`, the sum of `a`. The compiler
/// would vectorise a plain loop only two lanes wide.
#[inline(always)]
pub(crate) fn dot_with<I: Isa>(isa: I, a: &[f32], b: Option<&[f32]>) -> f32 {
    let (ops, len) = (isa.f32(), isa.f32().len());
    let (other, mut sums) = (&b.unwrap_or(a)[..a.len()], [ops.zero(); 4]);
    for (a, other) in a.chunks_exact(4 * len).zip(other.chunks_exact(4 * len)) {
        for (index, sum) in sums.iter_mut().enumerate() {
            let factor = if b.is_some() { ops.load(&other[index * len..]) } else { ops.one() };
            *sum = ops.mul_add(ops.load(&a[index * len..]), factor, *sum);
        }
    }
    let done = a.len() / (4 * len) * 4 * len;
    let mut sum = ops.add(ops.add(sums[0], sums[1]), ops.add(sums[2], sums[3]));
    for (a, other) in a[done..].chunks(len).zip(other[done..].chunks(len)) {
        sum = ops.mul_add(ops.load_pad(a).0, if b.is_some() { ops.load_pad(other).0 } else { ops.one() }, sum);
    }
    ops.sum(sum)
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

/// Folds the lanes of a vector by halves, which takes a few vector steps instead of one for each lane.
#[inline(always)]
pub(crate) fn fold_vector<I: Isa>(_: I, vector: I::F32, fold: impl Fn(f32, f32) -> f32) -> f32 {
    let (mut lanes, values) = ([0.0; MOST_LANES], vector.to_array());
    let mut lanes = &mut lanes[..values.as_ref().len()];
    lanes.copy_from_slice(values.as_ref());
    while lanes.len() > 1 {
        let (low, high) = lanes.split_at_mut(lanes.len() / 2);
        for (low, high) in low.iter_mut().zip(high) {
            *low = fold(*low, *high);
        }
        lanes = low;
    }
    lanes[0]
}

/// The mask of a vector's first `count` lanes, by one comparison where rten-simd's takes a loop.
#[inline(always)]
pub(crate) fn first_lanes<I: Isa>(isa: I, count: usize) -> I::M32 {
    const PLACES: [i32; MOST_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let ops = isa.i32();
    ops.gt(ops.splat(count as i32), ops.load(&PLACES))
}

/// Starts to fetch `len` values from `start` on into the cache. They may lie past the end of `values`.
#[inline(always)]
pub(crate) fn prefetch<I: Isa>(isa: I, values: &[f32], start: usize, len: usize) {
    for line in 0..len.div_ceil(CACHE_LINE) {
        isa.f32().prefetch(values.as_ptr().wrapping_add(start + line * CACHE_LINE));
    }
}

/// Starts to fetch slices into the cache.
pub fn prefetch_all<'a>(slices: impl Iterator<Item = &'a [f32]>) {
    struct Fetch<S>(S);
    impl<'a, S: Iterator<Item = &'a [f32]>> SimdOp for Fetch<S> {
        type Output = ();

        #[inline(always)]
        fn eval<I: Isa>(self, isa: I) {
            for values in self.0 {
                prefetch(isa, values, 0, values.len());
            }
        }
    }
    Fetch(slices).dispatch();
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    struct Dot<'a>(&'a [f32], &'a [f32]);
    impl SimdOp for Dot<'_> {
        type Output = f32;

        #[inline(always)]
        fn eval<I: Isa>(self, isa: I) -> f32 {
            dot_with(isa, self.0, Some(self.1))
        }
    }
    Dot(a, b).dispatch()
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

/// Each column's largest value.
pub fn largest(rows: &[f32], largest: &mut [f32]) {
    vectorised(
        #[inline(always)]
        move || {
            largest.copy_from_slice(&rows[..largest.len()]);
            for row in rows.chunks_exact(largest.len()).skip(1) {
                for (largest, &value) in largest.iter_mut().zip(row) {
                    *largest = larger(value, *largest);
                }
            }
        },
    );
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
