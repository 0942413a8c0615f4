//! bf16 and int8 products on AVX-512.
//!
//! Both instructions multiply 32-bit *lanes*: two bf16 values or four bytes that are neighbours
//! along the summed dimension. So one layout and one tile serve both. The left factor is rows of
//! lanes. The right one is *panels* of 64 columns, stored lane by lane.

mod pack;
mod tile;

use rayon::prelude::*;
use rten_simd::isa::Avx512Isa;

use super::quantise::{self, InputScale, WeightScales};
use super::{Finish, Precision};
use crate::{Arena, Buffer, Matrix};
use pack::{BLOCK, Target};
use tile::{Strip, TILE_ROWS};

const PANEL: usize = 64;
/// Rows of the left factor per task. Together with a panel they stay in the L2 cache.
const MOST_ROWS: usize = 16 * TILE_ROWS;
/// Lane products that are worth waking another thread for: about ten microseconds.
const PARALLEL_WORK: usize = 1 << 20;

/// Proof that this CPU has the instructions for one number type.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    isa: Avx512Isa,
    int8: bool,
}

pub(super) struct Panels {
    kernel: Kernel,
    columns: usize,
    lanes: Buffer<u32>,
    /// One for each panel, in int8.
    scales: Vec<WeightScales>,
}

impl Kernel {
    pub fn detect(precision: Precision) -> Option<Self> {
        let supported = match precision {
            Precision::F32 => false,
            Precision::Bf16 => is_x86_feature_detected!("avx512bf16"),
            Precision::Int8 => is_x86_feature_detected!("avx512vnni"),
        };
        Some(Self { isa: Avx512Isa::new().filter(|_| supported)?, int8: precision == Precision::Int8 })
    }

    fn lanes(self, depth: usize) -> usize {
        depth.div_ceil(if self.int8 { 4 } else { 2 })
    }

    pub fn pack(self, right: Matrix, arena: &Arena) -> Panels {
        let (columns, stride) = (right.columns(), self.lanes(right.rows()).next_multiple_of(BLOCK));
        let mut lanes = arena.take(columns.div_ceil(PANEL) * PANEL * stride);
        let pack_panel = |(index, panel): (usize, &mut [u32])| {
            let channels = right.t().slice_rows(index * PANEL..columns.min((index + 1) * PANEL));
            if self.int8 {
                let mut rows = arena.zeroed::<u32>(panel.len());
                let scales = WeightScales::quantise(channels, i8::MAX, bytemuck::cast_slice_mut(&mut rows), 4 * stride);
                // SAFETY: a `Kernel` exists only where the CPU has AVX-512.
                unsafe { pack::rows_to_panel(&rows, panel) };
                Some(scales)
            } else {
                // SAFETY: a bf16 `Kernel` exists only where the CPU has AVX-512 with bf16.
                unsafe { pack::bf16(channels, Target::Panel, panel) };
                None
            }
        };
        let scales = if columns * stride < PARALLEL_WORK / 32 {
            lanes.chunks_mut(PANEL * stride).enumerate().filter_map(pack_panel).collect()
        } else {
            lanes.par_chunks_mut(PANEL * stride).enumerate().filter_map(pack_panel).collect()
        };
        Panels { kernel: self, columns, lanes, scales }
    }

    fn pack_rows(self, rows: Matrix, stride: usize, lanes: &mut [u32]) -> Vec<InputScale> {
        if self.int8 {
            // Bytes past a row's end are left as they were: they meet weights that are zero.
            return quantise::inputs(rows, bytemuck::cast_slice_mut(lanes), 4 * stride);
        }
        // SAFETY: a bf16 `Kernel` exists only where the CPU has AVX-512 with bf16.
        unsafe { pack::bf16(rows, Target::Rows, lanes) };
        Vec::new()
    }
}

/// Rows of the output, shared by tasks that each write other columns.
#[derive(Clone, Copy)]
struct SharedRows(*mut f32);

// SAFETY: the tasks that share it write disjoint columns.
unsafe impl Sync for SharedRows {}

impl Panels {
    /// The caller has checked the shapes.
    pub fn multiply(&self, left: Matrix, output: &mut [f32], finish: Finish, arena: &Arena) {
        let rows = left.rows();
        let parallel = output.len() * self.kernel.lanes(left.columns()) >= 2 * PARALLEL_WORK;
        let block_rows = rows.div_ceil(rows.div_ceil(MOST_ROWS)).next_multiple_of(TILE_ROWS);
        let multiply_block = |(index, output): (usize, &mut [f32])| {
            let left = left.slice_rows(index * block_rows..rows.min((index + 1) * block_rows));
            self.multiply_block(left, output, finish, arena, parallel);
        };
        if parallel {
            output.par_chunks_mut(block_rows * self.columns).with_max_len(1).enumerate().for_each(multiply_block);
        } else {
            output.chunks_mut(block_rows * self.columns).enumerate().for_each(multiply_block);
        }
    }

    fn multiply_block(&self, left: Matrix, output: &mut [f32], finish: Finish, arena: &Arena, parallel: bool) {
        let (rows, depth) = (left.rows(), self.kernel.lanes(left.columns()));
        let stride = depth.next_multiple_of(BLOCK);
        let mut lanes = arena.take(rows.next_multiple_of(BLOCK) * stride);
        let input_scales = self.kernel.pack_rows(left, stride, &mut lanes);
        let output = &SharedRows(output[..rows * self.columns].as_mut_ptr());
        let multiply_panel = |index: usize| {
            let first = index * PANEL;
            let strip = Strip {
                isa: self.kernel.isa,
                left: &lanes,
                left_stride: stride,
                panel: &self.lanes[first * stride..][..PANEL * stride],
                rows,
                depth,
                columns: PANEL.min(self.columns - first),
                output: output.0.wrapping_add(first),
                output_stride: self.columns,
                scales: self.scales.get(index).map(|weights| (&input_scales[..], weights)),
                finish: Finish { bias: finish.bias.map(|bias| &bias[first..]), ..finish },
            };
            // SAFETY: the `Kernel` proves that the CPU has the instructions for its number type, and
            // only int8 has scales. Both factors were sized just above, and the strip's columns of
            // `output` belong to this panel alone.
            unsafe { strip.multiply() };
        };
        let panels = self.columns.div_ceil(PANEL);
        let panels_per_task = PARALLEL_WORK.div_ceil(rows * PANEL * depth);
        if parallel && panels >= 2 * panels_per_task {
            (0..panels).into_par_iter().with_min_len(panels_per_task).for_each(multiply_panel);
        } else {
            (0..panels).for_each(multiply_panel);
        }
    }
}

/// The mask of the first `count` of 16 lanes.
#[inline(always)]
fn first_lanes(count: usize) -> u16 {
    ((1u32 << count.min(16)) - 1) as u16
}
