//! The recurrence of a two-way LSTM over an unpadded batch. Gates are in PyTorch's order: input,
//! forget, candidate, output.
//!
//! Sequences are taken longest first, so those still running at a step are a prefix of those at the
//! step before, and each step is one product. The two directions run side by side.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp, SimdUnaryOp};
use rten_vecmath::Sigmoid;

use crate::activation::Tanh;
use crate::matrix::column_strips;
use crate::vector::{add_scaled, vectorised};
use crate::{Buffer, Finish, Matrix, Multiplier, Packed};

pub struct Direction<'a> {
    /// (N, 4H): each token's share of its gates.
    pub input_gates: &'a [f32],
    /// (H, 4H)
    pub weight: &'a Packed,
    /// (4H)
    pub bias: &'a [f32],
}

/// What one direction's backward pass needs. Its rows are in the order of the steps.
pub struct Trace {
    /// The token of each row.
    tokens: Vec<usize>,
    /// The rows of each step.
    steps: Vec<Range<usize>>,
    size: usize,
    gates: Buffer,
    cells: Buffer,
    hidden: Buffer,
}

/// Writes the states of both directions, (N, 2H). `bounds` holds each sequence's start, then N.
/// With `learning`, returns what [`backward`] needs.
pub fn forward(
    multiplier: &Multiplier,
    directions: [Direction; 2],
    bounds: &[usize],
    learning: bool,
    output: &mut [f32],
) -> Vec<Trace> {
    let size = directions[0].bias.len() / 4;
    (directions.into_par_iter().zip(column_strips(output, 2 * size, 2)).enumerate())
        .filter_map(|(index, (direction, mut output))| {
            let (tokens, steps) = schedule(bounds, index == 1);
            let arena = multiplier.arena();
            let gate_rows = if learning { tokens.len() } else { bounds.len() - 1 };
            let (cells, hidden) = (arena.take(tokens.len() * size), arena.take(tokens.len() * size));
            let mut trace = Trace { tokens, steps, size, gates: arena.take(gate_rows * 4 * size), cells, hidden };
            trace.run(&multiplier.with_own_arena(), &direction, learning, &mut output);
            learning.then_some(trace)
        })
        .collect()
}

fn schedule(bounds: &[usize], reversed: bool) -> (Vec<usize>, Vec<Range<usize>>) {
    let mut running: Vec<_> = bounds.windows(2).map(|pair| pair[0]..pair[1]).collect();
    running.sort_by_key(|sequence| Reverse(sequence.len()));
    let (mut tokens, mut steps) = (Vec::new(), Vec::new());
    for _ in 0..running[0].len() {
        let start = tokens.len();
        tokens.extend(running.iter_mut().map_while(|left| if reversed { left.next_back() } else { left.next() }));
        steps.push(start..tokens.len());
    }
    (tokens, steps)
}

impl Trace {
    fn run(&mut self, multiplier: &Multiplier, direction: &Direction, keep_gates: bool, output: &mut [&mut [f32]]) {
        let size = self.size;
        let zeros = vec![0.0; self.steps[0].len() * size];
        for (step, rows) in self.steps.iter().enumerate() {
            let (earlier_cells, cells) = self.cells.split_at_mut(rows.start * size);
            let (earlier_hidden, hidden) = self.hidden.split_at_mut(rows.start * size);
            let first_gate_row = if keep_gates { rows.start } else { 0 };
            let gates = &mut self.gates[first_gate_row * 4 * size..][..rows.len() * 4 * size];
            let previous_cells = if let Some(previous) = step.checked_sub(1) {
                let start = self.steps[previous].start * size;
                let state = Matrix::new(&earlier_hidden[start..][..rows.len() * size], size);
                let finish = Finish { bias: Some(direction.bias), ..Finish::default() };
                multiplier.multiply(state, direction.weight, gates, finish);
                &earlier_cells[start..]
            } else {
                gates.chunks_exact_mut(4 * size).for_each(|gates| gates.copy_from_slice(direction.bias));
                &zeros
            };
            for (index, &token) in self.tokens[rows.clone()].iter().enumerate() {
                let gates = &mut gates[index * 4 * size..][..4 * size];
                let row = index * size..(index + 1) * size;
                let next = self.tokens.get(rows.start + index + 1).copied().unwrap_or(token);
                let [input_gates, upcoming] =
                    [token, next].map(|token| &direction.input_gates[token * 4 * size..][..4 * size]);
                let (previous, cell, hidden) =
                    (&previous_cells[row.clone()], &mut cells[row.clone()], &mut hidden[row]);
                Cell { gates, input_gates, upcoming, previous, cell, hidden }.dispatch();
                output[token].copy_from_slice(hidden);
            }
        }
    }
}

/// One token's step. `gates` comes in as the state's share, and goes out whole and activated.
struct Cell<'a> {
    gates: &'a mut [f32],
    input_gates: &'a [f32],
    /// Those of a later token, which are fetched meanwhile.
    upcoming: &'a [f32],
    previous: &'a [f32],
    cell: &'a mut [f32],
    hidden: &'a mut [f32],
}

impl SimdOp for Cell<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (ops, size) = (isa.f32(), self.cell.len());
        for start in (0..size).step_by(ops.len()) {
            let columns = start..size.min(start + ops.len());
            let mut gates = [ops.zero(); 4];
            for (index, gate) in gates.iter_mut().enumerate() {
                let at = index * size + columns.start..index * size + columns.end;
                ops.prefetch(self.upcoming.as_ptr().wrapping_add(at.start));
                let sum = ops.add(load(isa, &self.gates[at.clone()]), load(isa, &self.input_gates[at.clone()]));
                *gate = if index == 2 { Tanh::apply(isa, sum) } else { Sigmoid::apply(isa, sum) };
                store(isa, *gate, &mut self.gates[at]);
            }
            let [input, forget, candidate, _] = gates;
            let cell = ops.mul_add(forget, load(isa, &self.previous[columns.clone()]), ops.mul(input, candidate));
            store(isa, cell, &mut self.cell[columns]);
        }
        // A loop of its own, so that these need not wait in line behind the gates.
        for start in (0..size).step_by(ops.len()) {
            let columns = start..size.min(start + ops.len());
            let squashed = Tanh::apply(isa, load(isa, &self.cell[columns.clone()]));
            let output = load(isa, &self.gates[3 * size..][columns.clone()]);
            store(isa, ops.mul(output, squashed), &mut self.hidden[columns]);
        }
    }
}

/// A vector of values or, at the end of a row, fewer.
#[inline(always)]
fn load<I: Isa>(isa: I, values: &[f32]) -> I::F32 {
    let ops = isa.f32();
    if values.len() == ops.len() { ops.load(values) } else { ops.load_pad(values).0 }
}

#[inline(always)]
fn store<I: Isa>(isa: I, vector: I::F32, values: &mut [f32]) {
    if values.len() == isa.f32().len() {
        isa.f32().store(vector, values);
    } else {
        values.copy_from_slice(&vector.to_array().as_ref()[..values.len()]);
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

/// One direction's gradient, in the order of the tokens.
pub struct Gradient {
    /// (N, 4H): the gradient of the gates, and so of `input_gates`.
    pub gates: Buffer,
    /// (N, H): the state that each token's gates saw. The weight's gradient is its product with `gates`.
    pub previous_states: Buffer,
}

/// `weights` are (4H, H), and `gradient` is that of the output.
pub fn backward(multiplier: &Multiplier, traces: Vec<Trace>, weights: [&Packed; 2], gradient: &[f32]) -> Vec<Gradient> {
    (traces.into_par_iter().zip(weights).enumerate())
        .map(|(index, (trace, weight))| {
            let size = trace.size;
            let gradient = Matrix::new(gradient, 2 * size).slice_columns(index * size..(index + 1) * size);
            trace.run_back(multiplier, weight, gradient)
        })
        .collect()
}

impl Trace {
    fn run_back(mut self, multiplier: &Multiplier, weight: &Packed, gradient: Matrix) -> Gradient {
        let (size, arena) = (self.size, multiplier.arena());
        let mut result =
            Gradient { gates: arena.take(self.gates.len()), previous_states: arena.take(self.hidden.len()) };
        let multiplier = multiplier.with_own_arena();
        let [zeros, mut hidden_gradient, mut cell_gradient] = [(); 3].map(|()| vec![0.0; self.steps[0].len() * size]);
        for (step, rows) in self.steps.iter().enumerate().rev() {
            let previous = step.checked_sub(1).map(|previous| self.steps[previous].start * size);
            let (previous_cells, previous_states) =
                previous.map_or((&zeros[..], &zeros[..]), |start| (&self.cells[start..], &self.hidden[start..]));
            let gates = &mut self.gates[rows.start * 4 * size..rows.end * 4 * size];
            let cells = &self.cells[rows.start * size..rows.end * size];
            for (index, &token) in self.tokens[rows.clone()].iter().enumerate() {
                let gates = &mut gates[index * 4 * size..][..4 * size];
                let row = index * size..(index + 1) * size;
                let hidden_gradient = &mut hidden_gradient[row.clone()];
                add_scaled(hidden_gradient, 1.0, gradient.row(token));
                let cell_gradient = &mut cell_gradient[row.clone()];
                cell_backward(gates, &previous_cells[row.clone()], &cells[row.clone()], hidden_gradient, cell_gradient);
                result.gates[token * 4 * size..][..4 * size].copy_from_slice(gates);
                result.previous_states[token * size..][..size].copy_from_slice(&previous_states[row]);
            }
            if step > 0 {
                let hidden_gradient = &mut hidden_gradient[..rows.len() * size];
                multiplier.multiply(Matrix::new(gates, 4 * size), weight, hidden_gradient, Finish::default());
            }
        }
        result
    }
}

/// Replaces the gates by their gradients, and the cell's gradient by that of the cell before.
fn cell_backward(
    gates: &mut [f32],
    previous: &[f32],
    cell: &[f32],
    hidden_gradient: &[f32],
    cell_gradient: &mut [f32],
) {
    let mut squashed = cell.to_vec();
    Tanh.map_mut(&mut squashed);
    vectorised(
        #[inline(always)]
        move || {
            let [input, forget, candidate, output] = split_gates(gates);
            let size = input.len();
            let (previous, squashed) = (&previous[..size], &squashed[..size]);
            let (hidden_gradient, cell_gradient) = (&hidden_gradient[..size], &mut cell_gradient[..size]);
            for n in 0..size {
                let (i, f, g, o) = (input[n], forget[n], candidate[n], output[n]);
                let total = cell_gradient[n] + hidden_gradient[n] * o * (1.0 - squashed[n] * squashed[n]);
                input[n] = total * g * i * (1.0 - i);
                forget[n] = total * previous[n] * f * (1.0 - f);
                candidate[n] = total * i * (1.0 - g * g);
                output[n] = hidden_gradient[n] * squashed[n] * o * (1.0 - o);
                cell_gradient[n] = total * f;
            }
        },
    );
}
