//! Views of matrices in slices.

use std::ops::Range;

/// A matrix in a slice: runs of neighbouring values, `stride` apart. The runs are its rows or,
/// when it is transposed, its columns.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub(crate) data: &'a [f32],
    pub(crate) runs: usize,
    pub(crate) run_len: usize,
    pub(crate) stride: usize,
    pub(crate) transposed: bool,
}

impl<'a> Matrix<'a> {
    pub fn new(data: &'a [f32], columns: usize) -> Self {
        assert!(data.len().is_multiple_of(columns), "{} values are not rows of {columns}", data.len());
        Self { data, runs: data.len() / columns, run_len: columns, stride: columns, transposed: false }
    }

    pub fn rows(&self) -> usize {
        if self.transposed { self.run_len } else { self.runs }
    }

    pub fn columns(&self) -> usize {
        self.t().rows()
    }

    /// The transpose.
    pub fn t(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// The rows in a range that is not empty.
    pub fn slice_rows(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.rows(), "no rows {range:?} in {}", self.rows());
        if self.transposed {
            Self { data: &self.data[range.start..], run_len: range.len(), ..self }
        } else {
            Self { data: &self.data[range.start * self.stride..], runs: range.len(), ..self }
        }
    }

    pub fn slice_columns(self, range: Range<usize>) -> Self {
        self.t().slice_rows(range).t()
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> &'a [f32] {
        assert!(!self.transposed, "the rows of a transposed matrix are not slices");
        &self.data[index * self.stride..][..self.run_len]
    }
}

/// Cuts rows of `width` into sequences, given each one's start and then the end of the last.
pub fn split_rows<'d>(mut data: &'d mut [f32], width: usize, bounds: &[usize]) -> Vec<&'d mut [f32]> {
    bounds
        .windows(2)
        .map(|pair| data.split_off_mut(..(pair[1] - pair[0]) * width).expect("the bounds fit the data"))
        .collect()
}

/// Cuts rows of `width` into `count` strips of columns, which threads can fill side by side.
pub(crate) fn column_strips(data: &mut [f32], width: usize, count: usize) -> Vec<Vec<&mut [f32]>> {
    let mut strips: Vec<_> = (0..count).map(|_| Vec::with_capacity(data.len() / width)).collect();
    for row in data.chunks_exact_mut(width) {
        for (strip, piece) in strips.iter_mut().zip(row.chunks_exact_mut(width / count)) {
            strip.push(piece);
        }
    }
    strips
}
