//! Multi-head attention within each sequence of an unpadded batch.

use rayon::prelude::*;

use crate::matrix::{column_strips, split_rows};
use crate::softmax;
use crate::vector::prefetch_all;
use crate::{Buffer, Dropout, Matrix, Multiplier};

#[derive(Clone, Copy)]
pub struct Attention<'a> {
    /// (queries, D)
    pub query: Matrix<'a>,
    /// (N, D)
    pub key: Matrix<'a>,
    /// (N, D)
    pub value: Matrix<'a>,
    /// Where each sequence's queries start, and then where the last one's end.
    pub query_bounds: &'a [usize],
    /// The same for keys and values.
    pub key_bounds: &'a [usize],
    pub heads: usize,
    /// Forked once for each head of each sequence, in order.
    pub dropout: Option<Dropout>,
}

/// One head of one sequence.
struct Head<'a> {
    query: Matrix<'a>,
    key: Matrix<'a>,
    value: Matrix<'a>,
    dropout: Option<Dropout>,
    multiplier: &'a Multiplier,
}

impl<'a> Attention<'a> {
    pub fn forward(&self, multiplier: &Multiplier, output: &mut [f32]) {
        self.strips(output, self.query_bounds).into_par_iter().enumerate().for_each(|(index, mut rows)| {
            let head = self.head(index, multiplier);
            let mut weights = head.weights();
            head.drop_out(&mut weights);
            self.fetch(index + 1);
            head.multiply_into(&mut rows, head.square(&weights), head.value);
        });
    }

    /// Writes the gradients of the query, key and value. The attention weights are worked out again,
    /// which keeps memory in line with N and not with the square of L.
    pub fn backward(&self, multiplier: &Multiplier, gradient: Matrix, [query, key, value]: [&mut [f32]; 3]) {
        let strips = (
            self.strips(query, self.query_bounds),
            self.strips(key, self.key_bounds),
            self.strips(value, self.key_bounds),
        );
        strips.into_par_iter().enumerate().for_each(|(index, (mut query, mut key, mut value))| {
            let head = self.head(index, multiplier);
            let gradient = self.part(gradient, self.query_bounds, index);
            let mut weights = head.weights();
            self.fetch(index + 1);

            let mut scores = head.multiplier.multiply_small(gradient, head.value.t(), 1.0, head.stride());
            head.drop_out(&mut scores);
            for (scores, weights) in head.rows(&mut scores).zip(head.rows(&mut weights)) {
                softmax::backward(scores, weights, head.scale());
            }
            head.multiply_into(&mut query, head.square(&scores), head.key);
            head.multiply_into(&mut key, head.square(&scores).t(), head.query);

            head.drop_out(&mut weights);
            head.multiply_into(&mut value, head.square(&weights).t(), gradient);
        });
    }

    /// A head's columns are short pieces of far-apart rows, which the CPU does not fetch by itself.
    fn fetch(&self, index: usize) {
        if index / self.heads + 1 < self.key_bounds.len() {
            for part in self.parts(index) {
                prefetch_all((0..part.rows()).map(|row| part.row(row)));
            }
        }
    }

    fn strips<'d>(&self, data: &'d mut [f32], bounds: &[usize]) -> Vec<Vec<&'d mut [f32]>> {
        let width = self.query.columns();
        split_rows(data, width, bounds).into_iter().flat_map(|rows| column_strips(rows, width, self.heads)).collect()
    }

    fn part<'m>(&self, matrix: Matrix<'m>, bounds: &[usize], index: usize) -> Matrix<'m> {
        let (sequence, head) = (index / self.heads, index % self.heads);
        let width = matrix.columns() / self.heads;
        matrix.slice_rows(bounds[sequence]..bounds[sequence + 1]).slice_columns(head * width..(head + 1) * width)
    }

    fn parts(&self, index: usize) -> [Matrix<'a>; 3] {
        [(self.query, self.query_bounds), (self.key, self.key_bounds), (self.value, self.key_bounds)]
            .map(|(matrix, bounds)| self.part(matrix, bounds, index))
    }

    fn head(&self, index: usize, multiplier: &'a Multiplier) -> Head<'a> {
        let [query, key, value] = self.parts(index);
        Head { query, key, value, dropout: self.dropout.map(|dropout| dropout.fork(index)), multiplier }
    }
}

impl Head<'_> {
    fn scale(&self) -> f32 {
        (self.key.columns() as f32).sqrt().recip()
    }

    /// How far apart the rows of weights, and of their gradient, start.
    fn stride(&self) -> usize {
        softmax::stride(self.key.rows())
    }

    /// (queries, L)
    fn weights(&self) -> Buffer {
        let mut weights = self.multiplier.multiply_small(self.query, self.key.t(), self.scale(), self.stride());
        softmax::rows(&mut weights, self.key.rows());
        weights
    }

    fn square<'w>(&self, weights: &'w [f32]) -> Matrix<'w> {
        Matrix::new(weights, self.stride()).slice_columns(0..self.key.rows())
    }

    fn rows<'w>(&self, weights: &'w mut [f32]) -> impl Iterator<Item = &'w mut [f32]> {
        let length = self.key.rows();
        weights.chunks_exact_mut(self.stride()).map(move |row| &mut row[..length])
    }

    fn drop_out(&self, weights: &mut [f32]) {
        if let Some(dropout) = self.dropout {
            // Whole strides make whole vectors, and the values past a row's end are never read.
            let rows = weights.chunks_exact_mut(self.stride()).enumerate();
            rows.for_each(|(index, row)| dropout.apply(index * self.key.rows(), row));
        }
    }

    fn multiply_into(&self, rows: &mut [&mut [f32]], left: Matrix, right: Matrix) {
        let product = self.multiplier.multiply_small(left, right, 1.0, right.columns());
        for (row, values) in rows.iter_mut().zip(product.chunks_exact(right.columns())) {
            row.copy_from_slice(values);
        }
    }
}
