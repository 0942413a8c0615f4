//! Cuts a product into tasks: blocks of rows, slabs of the summed dimension and strips of columns.

use std::ops::Range;

use rayon::prelude::*;

use super::pack::{BLOCK, Target};
use super::tile::Strip;
use super::{Kernel, PANEL, PARALLEL_WORK, Panels};
use crate::product::OTHER_PACKING;
use crate::product::quantise::{self, InputScale};
use crate::{Arena, Finish, Matrix, Precision};

/// Rows of the left factor per task.
const MOST_ROWS: usize = 96;
/// Every tile's height divides this.
const WHOLE_TILES: usize = 12;

/// One of the products of a left factor.
pub(in crate::product) struct Part<'a> {
    pub right: &'a Panels,
    pub output: &'a mut [f32],
    pub finish: Finish<'a>,
}

/// A [`Part`], shared by tasks that each write other rows or columns of its output.
struct SharedPart<'a> {
    right: &'a Panels,
    output: *mut f32,
    output_stride: usize,
    finish: Finish<'a>,
}

// SAFETY: the tasks that share it write disjoint values.
unsafe impl Sync for SharedPart<'_> {}

impl SharedPart<'_> {
    fn columns(&self) -> usize {
        self.right.columns
    }
}

impl Kernel {
    /// The caller has checked the shapes. An output may have room to spare after each row.
    pub fn multiply<'a>(self, left: Matrix, parts: impl Iterator<Item = Part<'a>>) {
        let rows = left.rows();
        let share = |Part { right, output, finish }: Part<'a>| SharedPart {
            right,
            output_stride: output.len() / rows,
            output: output.as_mut_ptr(),
            finish,
        };
        let parts: Vec<_> = parts.map(share).collect();
        assert!(parts.iter().all(|part| part.right.format == self.format), "{OTHER_PACKING}");
        let columns: usize = parts.iter().map(SharedPart::columns).sum();
        let parallel = rows * columns * self.lanes(left.columns()) >= 2 * PARALLEL_WORK;
        let block_rows = rows.div_ceil(rows.div_ceil(MOST_ROWS)).next_multiple_of(WHOLE_TILES);
        let multiply_block = |index: usize| {
            self.multiply_block(left, index * block_rows..rows.min((index + 1) * block_rows), &parts, parallel);
        };
        if parallel && rows > block_rows {
            (0..rows.div_ceil(block_rows)).into_par_iter().with_max_len(1).for_each(multiply_block);
        } else {
            (0..rows.div_ceil(block_rows)).for_each(multiply_block);
        }
    }

    fn multiply_block(self, left: Matrix, rows: Range<usize>, parts: &[SharedPart], parallel: bool) {
        let mut lanes_before = 0;
        for (slab, stride) in self.slabs(left.columns()) {
            let mut lanes = Arena::of_this_thread().take(rows.len().next_multiple_of(BLOCK) * stride);
            let inputs = self.pack_rows(left.slice_rows(rows.clone()).slice_columns(slab.clone()), stride, &mut lanes);
            let multiply_strip = |(part, first, most): (&SharedPart, usize, usize)| {
                let SharedPart { right, output, output_stride, finish } = *part;
                let strip = Strip {
                    left: &lanes,
                    panels: &right.lanes[right.columns.next_multiple_of(PANEL) * lanes_before + first * stride..],
                    stride,
                    rows: rows.len(),
                    depth: self.lanes(slab.len()),
                    columns: most.min(right.columns - first),
                    output: output.wrapping_add(rows.start * output_stride + first),
                    output_stride,
                    inputs: &inputs,
                    steps: right.scales.steps.get(first..).unwrap_or_default(),
                    totals: right.scales.totals.get(first..).unwrap_or_default(),
                    finish: Finish {
                        scale: finish.scale,
                        bias: finish.bias.filter(|_| slab.start == 0).map(|bias| &bias[first..]),
                        accumulate: finish.accumulate || slab.start > 0,
                        activation: finish.activation.filter(|_| slab.end == left.columns()),
                    },
                };
                // SAFETY: both factors were sized just above, with their scales in int8, and the strip's
                // rows and columns of the output belong to this task alone.
                unsafe { self.routines.multiply(&strip) };
            };
            if parallel {
                let most = PARALLEL_WORK.div_ceil(rows.len() * stride).next_multiple_of(PANEL);
                let strips = |part| (0..SharedPart::columns(part)).step_by(most).map(move |first| (part, first, most));
                parts.iter().flat_map(strips).collect::<Vec<_>>().into_par_iter().for_each(multiply_strip);
            } else {
                parts.iter().for_each(|part| multiply_strip((part, 0, part.columns())));
            }
            lanes_before += stride;
        }
    }

    fn pack_rows(self, rows: Matrix, stride: usize, lanes: &mut [f32]) -> Vec<InputScale> {
        if self.format.precision == Precision::Int8 {
            return quantise::inputs(rows, bytemuck::cast_slice_mut(lanes));
        }
        self.routines.pack(rows, Target::Rows, stride, lanes);
        Vec::new()
    }
}
