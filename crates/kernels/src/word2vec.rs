//! word2vec's update: a few input vectors against a few output vectors, all pairs at once.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Sigmoid;

/// Rows are padded with zeros to a multiple of this many values.
pub const ROW_MULTIPLE: usize = 16;

/// Logistic regression of each output's label on its product with each input.
pub struct Contrast<'a> {
    /// (I, D). Each row is replaced by the change that it should take.
    pub inputs: &'a mut [f32],
    /// The table of output vectors, whose rows are changed in place.
    pub table: &'a mut [f32],
    /// Where each output's row starts in `table`, and its label, 0 or 1.
    pub outputs: &'a [(usize, f32)],
    pub width: usize,
    pub rate: f32,
    pub scratch: &'a mut Vec<f32>,
}

impl Contrast<'_> {
    pub fn apply(self) {
        assert!(self.width.is_multiple_of(ROW_MULTIPLE), "rows must be padded");
        if !self.outputs.is_empty() {
            self.dispatch();
        } else {
            self.inputs.fill(0.0);
        }
    }
}

impl SimdOp for Contrast<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { inputs, table, outputs, width, rate, scratch } = self;
        let (ops, count) = (isa.f32(), inputs.len() / width);
        let lanes = ops.len();
        let pairs = (count * outputs.len()).next_multiple_of(ROW_MULTIPLE);
        scratch.resize(scratch.len().max(pairs + inputs.len()), 0.0);
        let (errors, before) = scratch.split_at_mut(pairs);
        let before = &mut before[..inputs.len()];
        before.copy_from_slice(inputs);
        inputs.fill(0.0);

        for (&(start, _), scores) in outputs.iter().zip(errors.chunks_exact_mut(count)) {
            for (input, score) in before.chunks_exact(width).zip(scores) {
                let mut sum = ops.zero();
                for (input, output) in input.chunks_exact(lanes).zip(table[start..][..width].chunks_exact(lanes)) {
                    sum = ops.mul_add(ops.load(input), ops.load(output), sum);
                }
                *score = ops.sum(sum);
            }
        }
        for scores in errors.chunks_exact_mut(lanes) {
            ops.store(Sigmoid::apply(isa, ops.load(scores)), scores);
        }
        for (&(start, label), errors) in outputs.iter().zip(errors.chunks_exact_mut(count)) {
            errors.iter_mut().for_each(|error| *error = (label - *error) * rate);
            for (index, output) in table[start..][..width].chunks_exact_mut(lanes).enumerate() {
                let old = ops.load(output);
                let (mut new, mut at) = (old, index * lanes);
                for &error in &*errors {
                    let (error, change) = (ops.splat(error), &mut inputs[at..at + lanes]);
                    ops.store(ops.mul_add(error, old, ops.load(change)), change);
                    new = ops.mul_add(error, ops.load(&before[at..at + lanes]), new);
                    at += width;
                }
                ops.store(new, output);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sides_move_along_the_logistic_gradient() {
        let row = |first: f32, last: f32| [vec![first], vec![0.0; 30], vec![last]].concat();
        let mut inputs = [row(1.0, 0.0), row(0.0, 2.0)].concat();
        let mut table = [row(9.0, 9.0), row(0.0, 0.5)].concat();
        let scratch = &mut Vec::new();
        Contrast { inputs: &mut inputs, table: &mut table, outputs: &[(32, 1.0)], width: 32, rate: 0.1, scratch }
            .apply();
        // The products are 0 and 1.
        let errors = [0.1 * 0.5, 0.1 / (1.0 + 1f32.exp())];
        let expected = [
            row(0.0, 0.5 * errors[0]),
            row(0.0, 0.5 * errors[1]),
            row(9.0, 9.0),
            row(errors[0], 0.5 + 2.0 * errors[1]),
        ];
        assert!(inputs.iter().chain(&table).zip(expected.concat()).all(|(a, b)| (a - b).abs() < 1e-6));
    }
}
