//! A two-way LSTM over an unpadded batch. Gates are in PyTorch's order: input,
//! forget, candidate, output.
//!
//! Sequences are taken longest first, so those still running at a step are a prefix of those at the
//! step before, and each step is one product. The input's share of the gates is worked out a few steps
//! ahead, so that it is still in cache. The two directions run side by side.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

use crate::activation::map;
use crate::curves::{Sigmoid, Tanh};
use crate::matrix::column_strips;
use crate::vector::{add_rows, add_scaled, prefetch};
use crate::{Arena, Buffer, Finish, Matrix, Multiplier, Packed, Product};

/// The fewest rows that the input's share of the gates is worked out for at once.
const FEWEST_ROWS: usize = 24;

pub struct Direction<'a> {
    /// (D, 4H) for the input, and (H, 4H) for the state.
    pub weights: [&'a Packed; 2],
    /// (4H) each.
    pub biases: [&'a [f32]; 2],
}

/// What one direction's backward pass needs. Its rows are in the order of the steps.
pub struct Trace {
    schedule: Schedule,
    size: usize,
    inputs: Buffer,
    /// Those that each row's gates saw.
    states: Buffer,
    gates: Buffer,
    cells: Buffer,
}

struct Schedule {
    /// The token of each row.
    tokens: Vec<usize>,
    /// The rows of each step.
    steps: Vec<Range<usize>>,
}

impl Schedule {
    fn new(bounds: &[usize], reversed: bool) -> Self {
        let mut running: Vec<_> = bounds.windows(2).map(|pair| pair[0]..pair[1]).collect();
        running.sort_by_key(|sequence| Reverse(sequence.len()));
        let (mut tokens, mut steps) = (Vec::with_capacity(bounds[running.len()]), Vec::new());
        for _ in 0..running[0].len() {
            let start = tokens.len();
            tokens.extend(running.iter_mut().map_while(|left| if reversed { left.next_back() } else { left.next() }));
            steps.push(start..tokens.len());
        }
        Self { tokens, steps }
    }

    /// Runs of steps that start within the same `rows` rows.
    fn blocks(&self, rows: usize) -> impl Iterator<Item = &[Range<usize>]> {
        self.steps.chunk_by(move |one, next| one.start / rows == next.start / rows)
    }
}

/// Writes the states of both directions, (N, 2H). `bounds` holds each sequence's start, then N.
/// With `learning`, returns each direction's trace.
pub fn forward(
    multiplier: &Multiplier,
    input: Matrix,
    directions: [Direction; 2],
    bounds: &[usize],
    learning: bool,
    output: &mut [f32],
) -> Vec<Trace> {
    let size = directions[0].biases[0].len() / 4;
    (directions.into_par_iter().zip(column_strips(output, 2 * size, 2)).enumerate())
        .filter_map(|(index, (direction, mut output))| {
            direction.run(multiplier, input, Schedule::new(bounds, index == 1), learning, &mut output)
        })
        .collect()
}

impl Direction<'_> {
    fn run(
        &self,
        multiplier: &Multiplier,
        input: Matrix,
        schedule: Schedule,
        learning: bool,
        output: &mut [&mut [f32]],
    ) -> Option<Trace> {
        let arena = if learning { multiplier.arena().clone() } else { Arena::of_this_thread() };
        let (width, size) = (input.columns(), self.biases[0].len() / 4);
        let bias: Vec<_> = self.biases[0].iter().zip(self.biases[1]).map(|(one, other)| one + other).collect();
        // A block's gates take about as much of the cache as the weights that make them, and no more.
        let (block_rows, sequences) = (FEWEST_ROWS.max(width / 4), schedule.steps[0].len());
        let (kept, held) = if learning { (input.rows(), input.rows()) } else { (0, block_rows + sequences) };
        let [mut inputs, mut gates, mut states, mut cells] =
            [held * width, held * 4 * size, kept * size, kept * size].map(|len| arena.take(len));
        let [mut state, mut cell] = [(); 2].map(|()| arena.zeroed(sequences * size));
        for steps in schedule.blocks(block_rows) {
            let block = steps[0].start..steps[steps.len() - 1].end;
            let first = if learning { block.start } else { 0 };
            let inputs = &mut inputs[first * width..][..block.len() * width];
            for (row, &token) in inputs.chunks_exact_mut(width).zip(&schedule.tokens[block.clone()]) {
                row.copy_from_slice(input.row(token));
            }
            let gates = &mut gates[first * 4 * size..][..block.len() * 4 * size];
            let finish = Finish { bias: Some(&bias), ..Finish::default() };
            multiplier.multiply(Matrix::new(inputs, width), self.weights[0], gates, finish);
            for rows in steps {
                let gates = &mut gates[(rows.start - block.start) * 4 * size..][..rows.len() * 4 * size];
                let (state, cell) = (&mut state[..rows.len() * size], &mut cell[..rows.len() * size]);
                if rows.start > 0 {
                    multiplier.multiply(Matrix::new(state, size), self.weights[1], gates, Finish::ADDING);
                }
                let place = rows.start * size..rows.end * size;
                if learning {
                    states[place.clone()].copy_from_slice(state);
                }
                Step { size, gates, cell, state, tokens: &schedule.tokens[rows.clone()], output }.dispatch();
                if learning {
                    cells[place].copy_from_slice(cell);
                }
            }
        }
        learning.then_some(Trace { schedule, size, inputs, states, gates, cells })
    }
}

/// Activates a step's gates, and moves its cells and states on.
struct Step<'a, 'o> {
    size: usize,
    gates: &'a mut [f32],
    cell: &'a mut [f32],
    state: &'a mut [f32],
    tokens: &'a [usize],
    /// A row for each token of the batch.
    output: &'a mut [&'o mut [f32]],
}

impl SimdOp for Step<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let size = self.size;
        let rows = self.cell.chunks_exact_mut(size).zip(self.state.chunks_exact_mut(size));
        for ((gates, &token), (cell, state)) in self.gates.chunks_exact_mut(4 * size).zip(self.tokens).zip(rows) {
            prefetch(isa, self.output[token], 0, size);
            let [input, forget, candidate, output] = split_gates(gates);
            map(isa, Sigmoid, input);
            map(isa, Sigmoid, forget);
            map(isa, Tanh, candidate);
            map(isa, Sigmoid, output);
            for ((cell, state), ((input, forget), candidate)) in
                cell.iter_mut().zip(&mut *state).zip(input.iter().zip(&*forget).zip(&*candidate))
            {
                *cell = forget * *cell + input * candidate;
                *state = *cell;
            }
            map(isa, Tanh, state);
            for ((state, kept), output) in state.iter_mut().zip(&mut *self.output[token]).zip(&*output) {
                *state *= output;
                *kept = *state;
            }
        }
    }
}

#[inline(always)]
fn split_gates(gates: &mut [f32]) -> [&mut [f32]; 4] {
    let size = gates.len() / 4;
    let (input, rest) = gates.split_at_mut(size);
    let (forget, rest) = rest.split_at_mut(size);
    let (candidate, rest) = rest.split_at_mut(size);
    [input, forget, candidate, &mut rest[..size]]
}

/// One direction's part in the backward pass.
pub struct Backward<'a> {
    /// (4H, D) and (4H, H).
    pub weights: [&'a Packed; 2],
    /// Added to.
    pub weight_gradients: [&'a mut [f32]; 2],
    pub bias_gradients: [&'a mut [f32]; 2],
}

/// `gradient` is that of the output. Adds to the input's gradient, if it has one.
pub fn backward(
    multiplier: &Multiplier,
    traces: Vec<Trace>,
    directions: [Backward; 2],
    gradient: &[f32],
    input_gradient: Option<&mut [f32]>,
) {
    let changes: Vec<_> = (traces.into_par_iter().zip(directions).enumerate())
        .map(|(index, (mut trace, direction))| {
            let size = trace.size;
            let gradient = Matrix::new(gradient, 2 * size).slice_columns(index * size..(index + 1) * size);
            trace.run_back(multiplier, direction.weights[1], gradient);
            trace.add_gradients(multiplier, direction.weight_gradients, direction.bias_gradients);
            if input_gradient.is_some() {
                let gates = Matrix::new(&trace.gates, 4 * size);
                multiplier.multiply(gates, direction.weights[0], &mut trace.inputs, Finish::default());
            }
            (trace.schedule.tokens, trace.inputs)
        })
        .collect();
    let Some(sum) = input_gradient else { return };
    for (tokens, change) in changes {
        let (width, mut rows) = (change.len() / tokens.len(), vec![0; tokens.len()]);
        tokens.into_iter().enumerate().for_each(|(row, token)| rows[token] = row);
        (sum.par_chunks_mut(width).zip(rows).with_min_len(256))
            .for_each(|(sum, row)| add_scaled(sum, 1.0, &change[row * width..][..width]));
    }
}

impl Trace {
    /// Replaces the gates by their gradients.
    fn run_back(&mut self, multiplier: &Multiplier, weight: &Packed, gradient: Matrix) {
        let (size, Schedule { tokens, steps }) = (self.size, &self.schedule);
        let [zeros, mut state_gradient, mut cell_gradient] =
            [(); 3].map(|()| multiplier.arena().zeroed(steps[0].len() * size));
        for (step, rows) in steps.iter().enumerate().rev() {
            let state_gradient = &mut state_gradient[..rows.len() * size];
            for (sum, &token) in state_gradient.chunks_exact_mut(size).zip(&tokens[rows.clone()]) {
                add_scaled(sum, 1.0, gradient.row(token));
            }
            let gates = &mut self.gates[rows.start * 4 * size..rows.end * 4 * size];
            // The step after this one is done with its cells.
            let (earlier, cell) = self.cells[..rows.end * size].split_at_mut(rows.start * size);
            let previous = step.checked_sub(1).map_or(&zeros[..], |previous| &earlier[steps[previous].start * size..]);
            StepBack { size, gates, previous, cell, state_gradient, cell_gradient: &mut cell_gradient }.dispatch();
            if step > 0 {
                multiplier.multiply(Matrix::new(gates, 4 * size), weight, state_gradient, Finish::default());
            }
        }
    }

    fn add_gradients(&self, multiplier: &Multiplier, weights: [&mut [f32]; 2], biases: [&mut [f32]; 2]) {
        let rows = self.schedule.tokens.len();
        let seen = [&self.inputs, &self.states].map(|seen| multiplier.pack(Matrix::new(seen, seen.len() / rows)));
        let products =
            seen.iter().zip(weights).map(|(right, output)| Product { right, output, finish: Finish::ADDING });
        multiplier.multiply_each(Matrix::new(&self.gates, 4 * self.size).t(), products);
        let mut bias = vec![0.0; 4 * self.size];
        add_rows(&mut bias, &self.gates);
        biases.into_iter().for_each(|sum| add_scaled(sum, 1.0, &bias));
    }
}

/// Replaces a step's gates by their gradients, and its cells' gradient by that of the cells before.
struct StepBack<'a> {
    size: usize,
    gates: &'a mut [f32],
    previous: &'a [f32],
    /// Overwritten.
    cell: &'a mut [f32],
    state_gradient: &'a [f32],
    cell_gradient: &'a mut [f32],
}

impl SimdOp for StepBack<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let size = self.size;
        map(isa, Tanh, self.cell);
        for (row, gates) in self.gates.chunks_exact_mut(4 * size).enumerate() {
            let [input, forget, candidate, output] = split_gates(gates);
            let [previous, squashed, state_gradient] =
                [self.previous, self.cell, self.state_gradient].map(|values| &values[row * size..][..size]);
            let cell_gradient = &mut self.cell_gradient[row * size..][..size];
            for n in 0..size {
                let (i, f, g, o) = (input[n], forget[n], candidate[n], output[n]);
                let total = cell_gradient[n] + state_gradient[n] * o * (1.0 - squashed[n] * squashed[n]);
                input[n] = total * g * i * (1.0 - i);
                forget[n] = total * previous[n] * f * (1.0 - f);
                candidate[n] = total * i * (1.0 - g * g);
                output[n] = state_gradient[n] * squashed[n] * o * (1.0 - o);
                cell_gradient[n] = total * f;
            }
        }
    }
}
