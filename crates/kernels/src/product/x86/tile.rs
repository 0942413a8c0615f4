//! The innermost loop: a few rows by a few vectors of sums, held in registers. With AVX-512 that is 6 by 4.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

use rten_simd::ops::{BitOps, NumOps, ToFloat};
use rten_simd::{Isa, Simd};

use super::PANEL;
use super::instructions::{Instructions, Vector, Width};
use super::pack::{load_some, store_some};
use crate::product::quantise::InputScale;
use crate::vector::{CACHE_LINE, prefetch};
use crate::{Activation, Finish, Precision};

/// Some rows of the left factor times some columns of the right one.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub left: &'a [f32],
    pub panels: &'a [f32],
    /// The lanes that a row of `left`, or a column of `panels`, takes.
    pub stride: usize,
    pub rows: usize,
    /// In lanes.
    pub depth: usize,
    pub columns: usize,
    pub output: *mut f32,
    pub output_stride: usize,
    /// These three are empty but in int8.
    pub inputs: &'a [InputScale],
    pub steps: &'a [f32],
    pub totals: &'a [f32],
    pub finish: Finish<'a>,
}

impl Strip<'_> {
    /// # Safety
    /// The factors, scales and bias hold `rows`, `depth` and `columns`; `output` does too, and nothing
    /// else uses that part of it meanwhile.
    pub unsafe fn multiply<K: Instructions>(&self, kernel: K) {
        let (width, tiles) = (K::Width::COLUMNS, self.rows.div_ceil(K::ROWS));
        // Each tile fetches its share of what follows its part of the panel, which is then in cache when its
        // turn comes.
        let share = PANEL.div_ceil(tiles).min(CACHE_LINE);
        // Tiles of even height, since a low one waits for its loads.
        let (height, taller) = (self.rows / tiles, self.rows % tiles);
        for first in (0..self.columns).step_by(width) {
            let panel = &self.panels[first * self.stride..][..width * self.stride];
            for values in [self.steps, self.totals, self.finish.bias.unwrap_or_default()] {
                prefetch(kernel.isa(), values, first, if values.is_empty() { 0 } else { width });
            }
            for index in 0..tiles {
                let tile = Tile {
                    strip: self,
                    panel,
                    row: index * height + index.min(taller),
                    first,
                    columns: width.min(self.columns - first),
                    upcoming: panel.as_ptr_range().end.wrapping_add(index * share * self.depth * width / PANEL),
                    share,
                };
                // SAFETY: passed on from the caller; the heights add up to `rows`.
                unsafe {
                    match height + usize::from(index < taller) {
                        1 => tile.of_height::<K, 1>(kernel),
                        2 => tile.of_height::<K, 2>(kernel),
                        3 => tile.of_height::<K, 3>(kernel),
                        5 if const { K::ROWS > 4 } => tile.of_height::<K, 5>(kernel),
                        6 if const { K::ROWS > 4 } => tile.of_height::<K, 6>(kernel),
                        _ => tile.of_height::<K, 4>(kernel),
                    }
                }
            }
        }
    }
}

struct Tile<'a> {
    strip: &'a Strip<'a>,
    panel: &'a [f32],
    row: usize,
    /// Its first column in the strip.
    first: usize,
    columns: usize,
    upcoming: *const f32,
    share: usize,
}

impl Tile<'_> {
    #[inline(always)]
    unsafe fn of_height<K: Instructions, const R: usize>(&self, kernel: K) {
        // SAFETY: as for `Strip::multiply`; the tile has the fewest vectors that hold `columns`.
        unsafe {
            match self.columns.div_ceil(K::Width::LANES) {
                1 => self.multiply::<K, R, 1>(kernel),
                3 if const { K::Width::VECTORS > 2 } => self.multiply::<K, R, 3>(kernel),
                4 if const { K::Width::VECTORS > 2 } => self.multiply::<K, R, 4>(kernel),
                _ => self.multiply::<K, R, 2>(kernel),
            }
            if let Some(activation) = self.strip.finish.activation {
                self.activate(kernel, activation, R);
            }
        }
    }

    #[inline(always)]
    unsafe fn multiply<K: Instructions, const R: usize, const V: usize>(&self, kernel: K) {
        kernel.enabled(
            #[inline(always)]
            || {
                // A copy, which the stores cannot be taken to change.
                let tile = Tile { strip: &{ *self.strip }, ..*self };
                // SAFETY: as for `Strip::multiply`.
                unsafe { tile.store::<K, R, V>(kernel, tile.sums(kernel)) }
            },
        );
    }

    #[inline(always)]
    fn output(&self, r: usize) -> *mut f32 {
        self.strip.output.wrapping_add((self.row + r) * self.strip.output_stride + self.first)
    }

    #[inline(always)]
    unsafe fn sums<K: Instructions, const R: usize, const V: usize>(&self, kernel: K) -> [[Vector<K>; R]; V] {
        let (ops, lanes, width) = (kernel.isa().f32(), K::Width::LANES, K::Width::COLUMNS);
        let Strip { left, stride, depth, .. } = *self.strip;
        // SAFETY: as for `Strip::multiply`. Both factors are whole blocks of lanes. Prefetching never faults.
        unsafe {
            for r in 0..R {
                for start in (0..V * lanes).step_by(CACHE_LINE) {
                    _mm_prefetch::<_MM_HINT_T1>(self.output(r).wrapping_add(start).cast());
                }
            }
            let (left, panel, mut upcoming) =
                (left.as_ptr().add(self.row * stride), self.panel.as_ptr(), self.upcoming);
            let mut sums = [[ops.zero(); R]; V];
            let unrolled = PANEL / width;
            for turn in 0..depth.div_ceil(unrolled) {
                _mm_prefetch::<_MM_HINT_T1>(upcoming.cast());
                upcoming = upcoming.wrapping_add(self.share);
                for lane in (0..unrolled).map(|index| turn * unrolled + index) {
                    let mut right = [ops.zero(); V];
                    for (v, right) in right.iter_mut().enumerate() {
                        *right = ops.load_ptr(panel.add(lane * width + v * lanes));
                    }
                    for r in 0..R {
                        let left = ops.splat(*left.add(r * stride + lane));
                        for (sums, right) in sums.iter_mut().zip(right) {
                            sums[r] = kernel.add_products(sums[r], left, right);
                        }
                    }
                }
            }
            sums
        }
    }

    #[inline(always)]
    unsafe fn store<K: Instructions, const R: usize, const V: usize>(&self, kernel: K, sums: [[Vector<K>; R]; V]) {
        // Spelt out, since a loop of this size is not unrolled, and would take the sums out of their registers.
        macro_rules! each_vector {
            ($($v:literal)*) => {$(
                if let Some(&sums) = sums.get($v) {
                    let count = if $v + 1 < V { K::Width::LANES } else { self.columns - $v * K::Width::LANES };
                    // SAFETY: as for `Strip::multiply`; `count` keeps to `columns`.
                    unsafe { self.store_vector(kernel, sums, $v * K::Width::LANES, count) };
                }
            )*};
        }
        each_vector!(0 1 2 3);
    }

    /// Finishes `count` columns from `start` on, in each row.
    #[inline(always)]
    unsafe fn store_vector<K: Instructions, const R: usize>(
        &self,
        kernel: K,
        mut values: [Vector<K>; R],
        start: usize,
        count: usize,
    ) {
        let (isa, ops, column) = (kernel.isa(), kernel.isa().f32(), self.first + start);
        let Strip { inputs, steps, totals, finish, .. } = self.strip;
        let scale = ops.splat(finish.scale);
        // SAFETY: as for `Strip::multiply`.
        unsafe {
            let bias = match finish.bias {
                Some(bias) => load_some(isa, bias.as_ptr().add(column), count),
                None => ops.zero(),
            };
            if K::PRECISION == Precision::Int8 {
                let step = ops.mul(load_some(isa, steps.as_ptr().add(column), count), scale);
                let total = ops.mul(load_some(isa, totals.as_ptr().add(column), count), scale);
                for (r, value) in values.iter_mut().enumerate() {
                    let (input, sum) =
                        (*inputs.as_ptr().add(self.row + r), isa.i32().to_float(value.reinterpret_cast()));
                    let offset = ops.mul_add(total, ops.splat(input.lowest), bias);
                    *value = ops.mul_add(sum, ops.mul(step, ops.splat(input.step)), offset);
                }
            } else {
                for value in &mut values {
                    *value = ops.mul_add(*value, scale, bias);
                }
            }
            if finish.accumulate {
                for (r, value) in values.iter_mut().enumerate() {
                    *value = ops.add(*value, load_some(isa, self.output(r).add(start), count));
                }
            }
            for (r, &value) in values.iter().enumerate() {
                store_some(isa, value, self.output(r).add(start), count);
            }
        }
    }

    unsafe fn activate<K: Instructions>(&self, kernel: K, activation: Activation, rows: usize) {
        kernel.enabled(
            #[inline(always)]
            || {
                for r in 0..rows {
                    // SAFETY: as for `Strip::multiply`.
                    let values = unsafe { std::slice::from_raw_parts_mut(self.output(r), self.columns) };
                    if values.len() == K::Width::COLUMNS {
                        // With its length known, the loop is unrolled and the vectors overlap.
                        activation.apply_with(kernel.isa(), K::PRECISION, &mut values[..K::Width::COLUMNS]);
                    } else {
                        activation.apply_with(kernel.isa(), K::PRECISION, values);
                    }
                }
            },
        );
    }
}
