//! Products on x86, with AVX-512 or AVX2.
//!
//! Every instruction multiplies 32-bit *lanes*: an f32, two bf16 values or four bytes that are
//! neighbours along the summed dimension. So one layout and one tile serve all. The left factor is
//! rows of lanes. The right one is *panels* of 64 columns, stored lane by lane for each tile's width.

mod instructions;
mod pack;
mod tasks;
mod tile;

use std::ops::Range;

use rayon::prelude::*;

use super::quantise::WeightScales;
use super::{Kernels, Precision};
use crate::{Arena, Buffer, Matrix};
use instructions::{Avx2F32, Avx2Int8, Avx512Bf16, Avx512F32, Avx512Int8, AvxVnniInt8, Instructions, Width};
use pack::{BLOCK, Target};
pub(super) use tasks::Part;
use tile::Strip;

const PANEL: usize = 64;
/// Deeper sums of floats are taken in slabs, so that a task's rows and a panel stay in the L2 cache.
const SLAB_LANES: usize = 768;
/// Lane products that are worth waking another thread for: about ten microseconds.
const PARALLEL_WORK: usize = 1 << 20;

/// [`Instructions`], chosen at run time.
trait Routines: Sync {
    fn pack(&self, source: Matrix, target: Target, stride: usize, lanes: &mut [f32]);

    /// # Safety
    /// As for [`Strip::multiply`].
    unsafe fn multiply(&self, strip: &Strip);
}

impl<K: Instructions> Routines for K {
    fn pack(&self, source: Matrix, target: Target, stride: usize, lanes: &mut [f32]) {
        self.enabled(
            #[inline(always)]
            || pack::pack(*self, source, target, stride, lanes),
        );
    }

    unsafe fn multiply(&self, strip: &Strip) {
        // SAFETY: passed on from the caller.
        unsafe { strip.multiply(*self) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    routines: &'static dyn Routines,
    format: Format,
}

/// What a kernel's panels hold, and how.
#[derive(Clone, Copy, PartialEq)]
struct Format {
    precision: Precision,
    weight_limit: i8,
    tile_columns: usize,
}

pub(super) struct Panels {
    format: Format,
    columns: usize,
    /// Slab by slab, and within each panel by panel.
    lanes: Buffer,
    /// Empty but in int8.
    scales: WeightScales,
}

impl Kernel {
    pub fn detect(precision: Precision, kernels: Kernels) -> Option<Self> {
        fn of<K: Instructions>() -> Option<Kernel> {
            // It has no size, so nothing is lost.
            let routines = Box::leak(Box::new(K::detect()?));
            let format =
                Format { precision: K::PRECISION, weight_limit: K::WEIGHT_LIMIT, tile_columns: K::Width::COLUMNS };
            Some(Kernel { routines, format })
        }
        let best_first = [
            (Kernels::Best, of::<Avx512Int8>()),
            (Kernels::Best, of::<Avx512Bf16>()),
            (Kernels::Best, of::<Avx512F32>()),
            (Kernels::AvxVnni, of::<AvxVnniInt8>()),
            (Kernels::Avx2, of::<Avx2Int8>()),
            (Kernels::Avx2, of::<Avx2F32>()),
        ];
        let serves = |kernel: &Self| {
            kernel.format.precision == precision
                || (precision, kernel.format.precision) == (Precision::Bf16, Precision::F32)
        };
        best_first.into_iter().filter(|(level, _)| *level >= kernels).filter_map(|(_, kernel)| kernel).find(serves)
    }

    fn lanes(self, depth: usize) -> usize {
        match self.format.precision {
            Precision::F32 => depth,
            Precision::Bf16 => depth.div_ceil(2),
            Precision::Int8 => depth.div_ceil(4),
        }
    }

    /// Each slab's part of the summed dimension, and the lanes that it takes. A row has one scale in
    /// int8, and so one slab.
    fn slabs(self, depth: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
        let count = if self.format.precision == Precision::Int8 { 1 } else { self.lanes(depth).div_ceil(SLAB_LANES) };
        let size = depth.div_ceil(count).next_multiple_of(2 * BLOCK);
        let slabs = (0..depth).step_by(size).map(move |start| start..depth.min(start + size));
        slabs.map(move |slab| (slab.clone(), self.lanes(slab.len()).next_multiple_of(BLOCK)))
    }

    pub fn pack(self, right: Matrix, arena: &Arena) -> Panels {
        let (columns, mut parts) = (right.columns(), Vec::new());
        let width = columns.next_multiple_of(PANEL);
        let mut lanes = arena.take(self.slabs(right.rows()).map(|(_, stride)| width * stride).sum());
        let mut rest = &mut lanes[..];
        for (slab, stride) in self.slabs(right.rows()) {
            let pack_panel = |(index, panel): (usize, &mut [f32])| {
                let channels = right.slice_rows(slab.clone()).t();
                self.pack_panel(channels.slice_rows(index * PANEL..columns.min((index + 1) * PANEL)), panel)
            };
            let panels = rest.split_off_mut(..width * stride).expect("the lanes hold every slab");
            if panels.len() < PARALLEL_WORK / 32 {
                parts.extend(panels.chunks_mut(PANEL * stride).enumerate().filter_map(pack_panel));
            } else {
                parts.par_extend(panels.par_chunks_mut(PANEL * stride).enumerate().filter_map(pack_panel));
            }
        }
        let mut scales = WeightScales::default();
        for part in parts {
            scales.steps.extend(part.steps);
            scales.totals.extend(part.totals);
        }
        Panels { format: self.format, columns, lanes, scales }
    }

    fn pack_panel(self, channels: Matrix, panel: &mut [f32]) -> Option<WeightScales> {
        let stride = panel.len() / PANEL;
        if self.format.precision != Precision::Int8 {
            self.routines.pack(channels, Target::Panel, stride, panel);
            return None;
        }
        let mut rows = Arena::of_this_thread().take(channels.rows() * stride);
        let scales = WeightScales::quantise(channels, self.format.weight_limit, bytemuck::cast_slice_mut(&mut rows));
        self.routines.pack(Matrix::new(&rows, stride), Target::Panel, stride, panel);
        Some(scales)
    }
}
