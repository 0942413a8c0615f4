//! Lays factors out as lanes, in blocks of 16 by 16 that are transposed in registers when need be.

use std::arch::x86_64::*;

use super::{PANEL, first_lanes};
use crate::Matrix;

pub(super) const BLOCK: usize = 16;

type Block = [__m512i; BLOCK];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// Each row's lanes together.
    Rows,
    /// Each lane of up to 64 rows together.
    Panel,
}

/// Rounds `source`, whose columns are the summed dimension, to bf16. Blocks are filled up with zeros.
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
pub(super) fn bf16(source: Matrix, target: Target, lanes: &mut [u32]) {
    let stride = source.columns().div_ceil(2).next_multiple_of(BLOCK);
    if target == Target::Rows && !source.transposed {
        return rows_to_rows(&source, stride, lanes);
    }
    let (row_blocks, lane_blocks) = (source.rows().div_ceil(BLOCK), stride / BLOCK);
    // Blocks are visited in the order that the source has in memory.
    let (outer, inner) = if source.transposed { (lane_blocks, row_blocks) } else { (row_blocks, lane_blocks) };
    for outer in (0..outer).map(|index| index * BLOCK) {
        for inner in (0..inner).map(|index| index * BLOCK) {
            let (row, lane, mut block) = if source.transposed {
                (inner, outer, pairs_across_runs(&source, 2 * outer, inner))
            } else {
                (outer, inner, pairs_along_runs(&source, outer, 2 * inner))
            };
            if source.transposed != (target == Target::Panel) {
                block = transpose(block);
            }
            match target {
                Target::Rows => store(block, &mut lanes[row * stride + lane..], stride),
                Target::Panel => store(block, &mut lanes[lane * PANEL + row..], PANEL),
            }
        }
    }
}

/// With nothing to transpose, memory is read straight through.
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn rows_to_rows(source: &Matrix, stride: usize, lanes: &mut [u32]) {
    for (run, lanes) in lanes.chunks_exact_mut(stride).take(source.runs).enumerate() {
        for (index, lanes) in lanes.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
            *lanes = bytemuck::cast(pair_along_run(source, run, 2 * BLOCK * index, 2));
        }
    }
}

/// 32 neighbours in a run. Also fetches those that lie `ahead` runs further on.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pair_along_run(source: &Matrix, run: usize, start: usize, ahead: usize) -> __m512i {
    prefetch(source, run + ahead, start);
    prefetch(source, run + ahead, start + BLOCK);
    round(load(source, run, start), load(source, run, start + BLOCK))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn prefetch(source: &Matrix, run: usize, start: usize) {
    _mm_prefetch::<_MM_HINT_T1>(source.data.as_ptr().wrapping_add(run * source.stride + start).cast());
}

/// Turns 64 rows of lanes into a panel.
#[target_feature(enable = "avx512f")]
pub(super) fn rows_to_panel(rows: &[u32], panel: &mut [u32]) {
    let stride = rows.len() / PANEL;
    for row in (0..PANEL).step_by(BLOCK) {
        for lane in (0..stride).step_by(BLOCK) {
            let mut block = [_mm512_setzero_si512(); BLOCK];
            for (index, vector) in block.iter_mut().enumerate() {
                *vector =
                    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&rows[(row + index) * stride + lane..][..BLOCK]));
            }
            store(transpose(block), &mut panel[lane * PANEL + row..], PANEL);
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pairs_along_runs(source: &Matrix, run: usize, start: usize) -> Block {
    let mut block = [_mm512_setzero_si512(); BLOCK];
    for (index, vector) in block.iter_mut().enumerate() {
        *vector = pair_along_run(source, run + index, start, BLOCK);
    }
    block
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pairs_across_runs(source: &Matrix, run: usize, start: usize) -> Block {
    const INTERLEAVE: [u16; 32] = {
        let mut order = [0; 32];
        let mut index = 0;
        while index < 32 {
            order[index] = (index / 2 + index % 2 * 16) as u16;
            index += 1;
        }
        order
    };
    let mut block = [_mm512_setzero_si512(); BLOCK];
    for (index, vector) in block.iter_mut().enumerate() {
        let run = run + 2 * index;
        // Short pieces of far-apart runs defeat the CPU's own prefetching.
        prefetch(source, run + 2 * BLOCK, start);
        prefetch(source, run + 2 * BLOCK + 1, start);
        let halves = round(load(source, run, start), load(source, run + 1, start));
        *vector = _mm512_permutexvar_epi16(bytemuck::cast(INTERLEAVE), halves);
    }
    block
}

/// 16 values of a run, with zeros past the edges of the matrix.
#[inline]
#[target_feature(enable = "avx512f")]
fn load(source: &Matrix, run: usize, start: usize) -> __m512 {
    let mask = if run < source.runs { first_lanes(source.run_len.saturating_sub(start)) } else { 0 };
    // SAFETY: the mask keeps to the matrix, which lies within its slice.
    unsafe { _mm512_maskz_loadu_ps(mask, source.data.as_ptr().wrapping_add(run * source.stride + start)) }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bf16")]
fn round(low: __m512, high: __m512) -> __m512i {
    // SAFETY: both types are 512 plain bits.
    unsafe { std::mem::transmute(_mm512_cvtne2ps_pbh(high, low)) }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn store(block: Block, lanes: &mut [u32], stride: usize) {
    let lanes = &mut lanes[..(BLOCK - 1) * stride + BLOCK];
    for (index, vector) in block.into_iter().enumerate() {
        // SAFETY: `lanes` was just cut to hold the last vector.
        unsafe { _mm512_storeu_si512(lanes.as_mut_ptr().add(index * stride).cast(), vector) };
    }
}

/// Four perfect shuffles of 16 vectors transpose them.
#[inline]
#[target_feature(enable = "avx512f")]
fn transpose(mut block: Block) -> Block {
    let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    for _ in 0..4 {
        let before = block;
        for index in 0..BLOCK / 2 {
            block[2 * index] = _mm512_permutex2var_epi32(before[index], low, before[index + 8]);
            block[2 * index + 1] = _mm512_permutex2var_epi32(before[index], high, before[index + 8]);
        }
    }
    block
}
