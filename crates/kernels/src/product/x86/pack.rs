//! Lays factors out as lanes, in square blocks that are transposed in registers when need be.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

use rten_simd::Isa;
use rten_simd::ops::BitOps;

use super::instructions::{Block, Instructions, Vector, Width};
use crate::Matrix;
use crate::vector::first_lanes;

/// The largest block. Buffers of lanes are whole blocks, both ways.
pub(super) const BLOCK: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// Each row's lanes together.
    Rows,
    /// Each lane of a tile's width of rows together.
    Panel,
}

/// The columns of `source` are the summed dimension, and each row takes `stride` lanes. Blocks are
/// filled up with zeros.
#[inline(always)]
pub(super) fn pack<K: Instructions>(kernel: K, source: Matrix, target: Target, stride: usize, lanes: &mut [f32]) {
    let (ops, size, columns) = (kernel.isa().f32(), K::Width::LANES, K::Width::COLUMNS);
    if target == Target::Rows && !source.transposed {
        // With nothing to transpose, memory is read straight through.
        for (run, lanes) in lanes.chunks_exact_mut(stride).take(source.runs).enumerate() {
            for (index, lanes) in lanes.chunks_exact_mut(size).enumerate() {
                ops.store(kernel.along(&source, run, index * size, 2), lanes);
            }
        }
        return;
    }
    let (row_blocks, lane_blocks) = (source.rows().div_ceil(size), stride / size);
    // Blocks are visited in the order that the source has in memory.
    let (outer, inner) = if source.transposed { (lane_blocks, row_blocks) } else { (row_blocks, lane_blocks) };
    for outer in (0..outer).map(|index| index * size) {
        for inner in (0..inner).map(|index| index * size) {
            let (row, lane) = if source.transposed { (inner, outer) } else { (outer, inner) };
            let mut block = if source.transposed {
                read_block::<K, true>(kernel, &source, lane * K::VALUES, row)
            } else {
                read_block::<K, false>(kernel, &source, row, lane * K::VALUES)
            };
            if source.transposed != (target == Target::Panel) {
                block = kernel.isa().transpose(block);
            }
            let (start, step) = match target {
                Target::Rows => (row * stride + lane, stride),
                Target::Panel => (row / columns * columns * stride + lane * columns + row % columns, columns),
            };
            let lanes = &mut lanes[start..start + (size - 1) * step + size];
            for (index, &vector) in block[..size].iter().enumerate() {
                // SAFETY: `lanes` was just cut to hold the last vector.
                unsafe { ops.store_ptr(vector, lanes.as_mut_ptr().add(index * step)) };
            }
        }
    }
}

/// The block that begins at `start` in `run`.
#[inline(always)]
fn read_block<K: Instructions, const ACROSS: bool>(
    kernel: K,
    source: &Matrix,
    run: usize,
    start: usize,
) -> Block<Vector<K>> {
    let size = K::Width::LANES;
    let (runs, run_len) = if ACROSS { (size * K::VALUES, size) } else { (size, size * K::VALUES) };
    let data = source.data.get(run * source.stride + start..).unwrap_or_default();
    let rest = Matrix {
        data,
        runs: source.runs.saturating_sub(run),
        run_len: source.run_len.saturating_sub(start),
        ..*source
    };
    let mut block = [kernel.isa().f32().zero(); BLOCK];
    // Away from the edges its shape is a constant, and the checks fall away.
    if rest.runs >= runs && rest.run_len >= run_len {
        fill::<K, ACROSS>(kernel, &Matrix { runs, run_len, ..rest }, &mut block[..size]);
    } else {
        fill::<K, ACROSS>(kernel, &rest, &mut block[..size]);
    }
    block
}

#[inline(always)]
fn fill<K: Instructions, const ACROSS: bool>(kernel: K, source: &Matrix, block: &mut [Vector<K>]) {
    // Short pieces of far-apart runs defeat the CPU's own prefetching.
    for (index, vector) in block.iter_mut().enumerate() {
        *vector = if ACROSS { kernel.across(source, index, BLOCK) } else { kernel.along(source, index, 0, BLOCK) };
    }
}

#[inline(always)]
pub(super) fn prefetch(source: &Matrix, run: usize, start: usize) {
    // SAFETY: every x86-64 CPU has it, and it never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(source.data.as_ptr().wrapping_add(run * source.stride + start).cast()) };
}

/// A vector of a run's values, with zeros past the edges of the matrix.
#[inline(always)]
pub(super) fn load<I: Isa>(isa: I, source: &Matrix, run: usize, start: usize) -> I::F32 {
    if run >= source.runs || start >= source.run_len {
        return isa.f32().zero();
    }
    // SAFETY: the count keeps to the matrix, which lies within its slice.
    unsafe { load_some(isa, source.data.as_ptr().add(run * source.stride + start), source.run_len - start) }
}

/// # Safety
/// `count` values, or a vector of them if that is fewer, can be read.
#[inline(always)]
pub(super) unsafe fn load_some<I: Isa>(isa: I, values: *const f32, count: usize) -> I::F32 {
    let ops = isa.f32();
    // SAFETY: passed on from the caller.
    unsafe {
        if count >= ops.len() { ops.load_ptr(values) } else { ops.load_ptr_mask(values, first_lanes(isa, count)) }
    }
}

/// # Safety
/// `count` values, or a vector of them if that is fewer, can be written.
#[inline(always)]
pub(super) unsafe fn store_some<I: Isa>(isa: I, vector: I::F32, values: *mut f32, count: usize) {
    let ops = isa.f32();
    // SAFETY: passed on from the caller.
    unsafe {
        if count >= ops.len() {
            ops.store_ptr(vector, values);
        } else {
            ops.store_ptr_mask(vector, values, first_lanes(isa, count));
        }
    }
}
