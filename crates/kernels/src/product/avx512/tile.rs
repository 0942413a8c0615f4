//! The innermost loop: up to 6 rows by 64 columns of sums, held in 24 registers.

use std::arch::x86_64::*;
use std::mem::transmute;

use rten_simd::isa::Avx512Isa;

use super::{PANEL, first_lanes};
use crate::Finish;
use crate::product::quantise::{InputScale, WeightScales};

pub(super) const TILE_ROWS: usize = 6;
const VECTOR: usize = 16;

/// Some rows of the left factor times one panel.
pub(super) struct Strip<'a> {
    pub isa: Avx512Isa,
    pub left: &'a [u32],
    pub left_stride: usize,
    pub panel: &'a [u32],
    pub rows: usize,
    /// In lanes.
    pub depth: usize,
    pub columns: usize,
    pub output: *mut f32,
    pub output_stride: usize,
    /// Present for int8, absent for bf16.
    pub scales: Option<(&'a [InputScale], &'a WeightScales)>,
    pub finish: Finish<'a>,
}

impl Strip<'_> {
    /// # Safety
    /// The CPU has the instructions for the number type. The factors, scales and bias hold `rows`,
    /// `depth` and `columns`; `output` does too, and nothing else uses that part of it meanwhile.
    pub unsafe fn multiply(&self) {
        for row in (0..self.rows).step_by(TILE_ROWS) {
            // SAFETY: passed on from the caller; each tile keeps within `rows`.
            unsafe {
                match self.rows - row {
                    1 => self.tile_of_height::<1>(row),
                    2 => self.tile_of_height::<2>(row),
                    3 => self.tile_of_height::<3>(row),
                    4 => self.tile_of_height::<4>(row),
                    5 => self.tile_of_height::<5>(row),
                    _ => self.tile_of_height::<TILE_ROWS>(row),
                }
            }
        }
    }

    unsafe fn tile_of_height<const R: usize>(&self, row: usize) {
        // SAFETY: as for `multiply`; the tile has the fewest vectors that hold `columns`.
        unsafe {
            match (self.scales.is_some(), self.columns.div_ceil(VECTOR)) {
                (false, 1) => self.bf16_tile::<R, 1>(row),
                (false, 2) => self.bf16_tile::<R, 2>(row),
                (false, 3) => self.bf16_tile::<R, 3>(row),
                (false, _) => self.bf16_tile::<R, 4>(row),
                (true, 1) => self.int8_tile::<R, 1>(row),
                (true, 2) => self.int8_tile::<R, 2>(row),
                (true, 3) => self.int8_tile::<R, 3>(row),
                (true, _) => self.int8_tile::<R, 4>(row),
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512bf16")]
    unsafe fn bf16_tile<const R: usize, const V: usize>(&self, row: usize) {
        // SAFETY: as for `multiply`. The transmuted types are all 512 plain bits.
        unsafe {
            let sums = self.sums::<R, V>(row, |sum, left, right| {
                let [left, right] = transmute::<[__m512i; 2], [__m512bh; 2]>([left, right]);
                _mm512_castps_si512(_mm512_dpbf16_ps(_mm512_castsi512_ps(sum), left, right))
            });
            self.store::<R, V>(row, |r, v| _mm512_castsi512_ps(sums[r][v]));
            self.activate(row, R);
        }
    }

    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni")]
    unsafe fn int8_tile<const R: usize, const V: usize>(&self, row: usize) {
        let Some((inputs, weights)) = self.scales else { return };
        let inputs = &inputs[row..][..R];
        let (steps, totals) = (weights.steps.as_ptr(), weights.totals.as_ptr());
        // SAFETY: as for `multiply`.
        unsafe {
            let sums = self.sums::<R, V>(row, |sum, left, right| _mm512_dpbusd_epi32(sum, left, right));
            self.store::<R, V>(row, |r, v| {
                let step = _mm512_mul_ps(self.load(steps, v), _mm512_set1_ps(inputs[r].step));
                let offset = _mm512_mul_ps(self.load(totals, v), _mm512_set1_ps(inputs[r].lowest));
                _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums[r][v]), step, offset)
            });
            self.activate(row, R);
        }
    }

    #[inline(always)]
    unsafe fn sums<const R: usize, const V: usize>(
        &self,
        row: usize,
        add_products: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
    ) -> [[__m512i; V]; R] {
        // SAFETY: as for `multiply`. Prefetching never faults.
        unsafe {
            for r in 0..R {
                for v in 0..V {
                    _mm_prefetch::<_MM_HINT_T1>(self.output.add((row + r) * self.output_stride + v * VECTOR).cast());
                }
            }
            // Each tile fetches its share of the next panel, which is then in cache when its turn comes.
            let share = (PANEL * TILE_ROWS).div_ceil(self.rows).min(VECTOR);
            let mut upcoming =
                self.panel.as_ptr().wrapping_add(self.panel.len() + row / TILE_ROWS * share * self.depth);
            let (left, panel) = (self.left.as_ptr().add(row * self.left_stride), self.panel.as_ptr());
            let mut sums = [[_mm512_setzero_si512(); V]; R];
            for lane in 0..self.depth {
                let mut right = [_mm512_setzero_si512(); V];
                for (v, right) in right.iter_mut().enumerate() {
                    *right = _mm512_loadu_si512(panel.add(lane * PANEL + v * VECTOR).cast());
                }
                _mm_prefetch::<_MM_HINT_T1>(upcoming.cast());
                upcoming = upcoming.wrapping_add(share);
                for (r, sums) in sums.iter_mut().enumerate() {
                    let left = _mm512_set1_epi32(*left.add(r * self.left_stride + lane) as i32);
                    for (sum, right) in sums.iter_mut().zip(right) {
                        *sum = add_products(*sum, left, right);
                    }
                }
            }
            sums
        }
    }

    #[inline(always)]
    fn mask(&self, vector: usize) -> u16 {
        first_lanes(self.columns - vector * VECTOR)
    }

    /// One vector of a row that is `columns` long.
    #[inline(always)]
    unsafe fn load(&self, row: *const f32, vector: usize) -> __m512 {
        // SAFETY: the mask keeps to `columns`.
        unsafe { _mm512_maskz_loadu_ps(self.mask(vector), row.add(vector * VECTOR)) }
    }

    #[inline(always)]
    unsafe fn store<const R: usize, const V: usize>(&self, row: usize, product: impl Fn(usize, usize) -> __m512) {
        // SAFETY: as for `multiply`; the masks keep to `columns`.
        unsafe {
            let scale = _mm512_set1_ps(self.finish.scale);
            for v in 0..V {
                let bias = match self.finish.bias {
                    Some(bias) => self.load(bias.as_ptr(), v),
                    None => _mm512_setzero_ps(),
                };
                for r in 0..R {
                    let output = self.output.add((row + r) * self.output_stride);
                    let mut value = _mm512_fmadd_ps(product(r, v), scale, bias);
                    if self.finish.accumulate {
                        value = _mm512_add_ps(value, self.load(output, v));
                    }
                    _mm512_mask_storeu_ps(output.add(v * VECTOR), self.mask(v), value);
                }
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq")]
    unsafe fn activate(&self, first: usize, count: usize) {
        let Some(activation) = self.finish.activation else { return };
        for row in first..first + count {
            // SAFETY: as for `multiply`.
            let values =
                unsafe { std::slice::from_raw_parts_mut(self.output.add(row * self.output_stride), self.columns) };
            activation.apply_with(self.isa, values);
        }
    }
}
