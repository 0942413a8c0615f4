//! The operations that have weights, and attention. Each ends with its backward pass.

use std::cell::OnceCell;
use std::rc::Rc;

use haoping_kernels::attention::Attention;
use haoping_kernels::norm::AddNorm;
use haoping_kernels::{Activation, Buffer, Finish, Matrix, Product, instance_norm, lstm, vector};
use rayon::prelude::*;

use super::Cpu;
use super::tape::{Pass, Tensor};
use crate::{AttentionLayout, Linear, Lstm, Norm, Role, Spans, Weight};

/// A large table is not in cache, so its rows are fetched this many tokens early.
const LOOKUPS_AHEAD: usize = 4;

pub(super) fn embed(pass: &Pass, lookups: &[(Weight, &[u32])]) -> Tensor {
    let cpu = pass.cpu;
    let (width, tokens) = (cpu.spec(lookups[0].0).width(), lookups[0].1.len());
    let mut output = pass.arena.take(tokens * width);
    let tables: Vec<_> = lookups.iter().map(|&(table, ids)| (cpu.values(table), ids)).collect();
    let rows_of = |token: usize| {
        tables.iter().filter_map(move |(table, ids)| Some(&table[*ids.get(token)? as usize * width..][..width]))
    };
    output.par_chunks_mut(width).with_min_len(256).enumerate().for_each(|(token, sum)| {
        vector::prefetch_all(rows_of(token + LOOKUPS_AHEAD));
        sum.fill(0.0);
        rows_of(token).for_each(|row| vector::add_scaled(sum, 1.0, row));
    });
    let tracked = lookups.iter().any(|&(table, _)| pass.tracks(&[], &[table]));
    let lookups: Vec<_> = lookups.iter().map(|&(table, ids)| (table, ids.to_vec())).collect();
    pass.output(output, width, tracked, move |gradient, gradients| {
        for (table, ids) in lookups {
            if cpu.spec(table).role == Role::SparseTable {
                gradients.sparse_rows.extend(&ids);
            }
            let Some(table) = gradients.of_weight(table) else { continue };
            for (id, row) in ids.into_iter().zip(gradient.chunks_exact(width)) {
                vector::add_scaled(&mut table[id as usize * width..][..width], 1.0, row);
            }
        }
    })
}

pub(super) fn linear(pass: &Pass, input: &Tensor, layer: Linear, activation: Option<Activation>) -> Tensor {
    match activation {
        // Its backward pass needs the values from before the activation, so the two are not fused.
        Some(activation) if pass.tracks(&[input], &[layer.weight]) => {
            activate(pass, &linear(pass, input, layer, None), activation)
        }
        _ => linears(pass, input, &[layer], activation).remove(0),
    }
}

/// The layers have one role. `activation` has no backward pass.
pub(super) fn linears(pass: &Pass, input: &Tensor, layers: &[Linear], activation: Option<Activation>) -> Vec<Tensor> {
    let cpu = pass.cpu;
    let (multiplier, width_of) =
        (cpu.multipliers.of(cpu.spec(layers[0].weight)), |layer: &Linear| cpu.spec(layer.weight).shape[0]);
    let mut outputs: Vec<_> = layers.iter().map(|layer| pass.arena.take(input.rows() * width_of(layer))).collect();
    let products = layers.iter().zip(&mut outputs).map(|(layer, output)| Product {
        right: cpu.packed(layer.weight),
        output,
        finish: Finish { bias: layer.bias.map(|bias| cpu.values(bias)), activation, ..Finish::default() },
    });
    multiplier.multiply_each(input.matrix(), products);
    let packed_input = Rc::new(OnceCell::new());
    let record = |(&layer, output): (&Linear, Buffer)| {
        let (input, packed_input, width) = (input.clone(), packed_input.clone(), width_of(&layer));
        pass.output(output, width, pass.tracks(&[&input], &[layer.weight]), move |gradient, gradients| {
            if let Some(sum) = gradients.of_weight(layer.weight) {
                let right = packed_input.get_or_init(|| multiplier.pack(input.matrix()));
                multiplier.multiply(Matrix::new(&gradient, width).t(), right, sum, Finish::ADDING);
            }
            if let Some(sum) = layer.bias.and_then(|bias| gradients.of_weight(bias)) {
                vector::add_rows(sum, &gradient);
            }
            if input.node.is_some() {
                let so_far = gradients.take(input.node);
                let finish = Finish { accumulate: so_far.is_some(), ..Finish::default() };
                let mut sum = so_far.unwrap_or_else(|| cpu.arena.take(input.values().len()));
                let weight = cpu.packed_for_backward(layer.weight);
                multiplier.multiply(Matrix::new(&gradient, width), weight, &mut sum, finish);
                gradients.add(input.node, sum);
            }
        })
    };
    layers.iter().zip(outputs).map(record).collect()
}

pub(super) fn activate(pass: &Pass, input: &Tensor, activation: Activation) -> Tensor {
    let mut output = pass.arena.take(input.values().len());
    vector::for_pieces(&mut output, input.values(), |_, output, input| activation.apply_into(input, output));
    let saved = input.clone();
    pass.output(output, input.width, pass.tracks(&[input], &[]), move |mut gradient, gradients| {
        vector::for_pieces(&mut gradient, saved.values(), |_, gradient, input| activation.backward(gradient, input));
        gradients.add(saved.node, gradient);
    })
}

fn norm_of<'a>(cpu: &'a Cpu, input: Option<&'a Tensor>, residual: Option<&'a Tensor>, layer: Norm) -> AddNorm<'a> {
    let ([input, residual], epsilon) = ([input, residual].map(|part| part.map(Tensor::values)), layer.epsilon);
    AddNorm { input, residual, scale: cpu.values(layer.scale), bias: cpu.values(layer.bias), epsilon }
}

pub(super) fn linear_add_norm(pass: &Pass, input: &Tensor, layer: Linear, residual: Tensor, norm: Norm) -> Tensor {
    if pass.tracks(&[input, &residual], &[layer.weight]) {
        return add_norm(pass, &linear(pass, input, layer, None), Some(&residual), norm, None);
    }
    let (cpu, width, mut sum) = (pass.cpu, residual.width, residual.into_buffer());
    let finish = Finish { bias: layer.bias.map(|bias| cpu.values(bias)), ..Finish::ADDING };
    cpu.multipliers.of(cpu.spec(layer.weight)).multiply(input.matrix(), cpu.packed(layer.weight), &mut sum, finish);
    norm_of(cpu, None, None, norm).forward(&mut sum);
    pass.output(sum, width, false, |_, _| {})
}

pub(super) fn add_norm(
    pass: &Pass,
    input: &Tensor,
    residual: Option<&Tensor>,
    layer: Norm,
    instances: Option<&Spans>,
) -> Tensor {
    let cpu = pass.cpu;
    let mut output = pass.arena.take(input.values().len());
    let norm = norm_of(cpu, Some(input), residual, layer);
    match instances {
        Some(spans) => instance_norm::forward(&norm, spans.bounds(), &mut output),
        None => norm.forward(&mut output),
    }
    let tracked = pass.tracks(&[input, residual.unwrap_or(input)], &[layer.scale]);
    let (input, residual, instances) = (input.clone(), residual.cloned(), instances.cloned());
    pass.output(output, input.width, tracked, move |mut gradient, gradients| {
        let norm = norm_of(cpu, Some(&input), residual.as_ref(), layer);
        let changes = match instances {
            Some(spans) => instance_norm::backward(&norm, spans.bounds(), &mut gradient),
            None => norm.backward(&mut gradient),
        };
        for (weight, change) in [layer.scale, layer.bias].into_iter().zip(changes) {
            gradients.of_weight(weight).into_iter().for_each(|sum| vector::add(sum, &change));
        }
        if let Some(residual) = residual {
            let mut copy = cpu.arena.take(gradient.len());
            vector::for_pieces(&mut copy, &gradient, |_, copy, gradient| copy.copy_from_slice(gradient));
            gradients.add(residual.node, copy);
        }
        gradients.add(input.node, gradient);
    })
}

pub(super) fn attention(pass: &Pass, inputs: [&Tensor; 3], layout: AttentionLayout) -> Tensor {
    fn kernel<'a>(inputs: &'a [Tensor; 3], layout: &'a AttentionLayout) -> Attention<'a> {
        let [query, key, value] = inputs.each_ref().map(Tensor::matrix);
        let (query_bounds, key_bounds) = (layout.queries.bounds(), layout.keys.bounds());
        Attention { query, key, value, query_bounds, key_bounds, heads: layout.heads, dropout: layout.dropout }
    }
    let (cpu, tracked, width) = (pass.cpu, pass.tracks(&inputs, &[]), inputs[0].width);
    let inputs = inputs.map(Tensor::clone);
    let mut output = pass.arena.take(inputs[0].values().len());
    kernel(&inputs, &layout).forward(&cpu.multipliers.attention, &mut output);
    pass.output(output, width, tracked, move |gradient, gradients| {
        let mut changes = inputs.each_ref().map(|input| cpu.arena.take(input.values().len()));
        let targets = changes.each_mut().map(|change| &mut **change);
        kernel(&inputs, &layout).backward(&cpu.multipliers.attention, Matrix::new(&gradient, width), targets);
        inputs.iter().zip(changes).for_each(|(input, change)| gradients.add(input.node, change));
    })
}

pub(super) fn bilstm(pass: &Pass, input: &Tensor, layer: Lstm, spans: &Spans) -> Tensor {
    let (cpu, size) = (pass.cpu, pass.cpu.spec(layer.recurrent[0].weight).width());
    let ways = [0, 1].map(|way| [layer.input[way], layer.recurrent[way]]);
    let weights = ways.map(|way| way.map(|layer| layer.weight));
    let biases = ways.map(|way| way.map(|layer| layer.bias.expect("an LSTM has biases")));
    let directions = [0, 1].map(|way| lstm::Direction {
        weights: weights[way].map(|weight| cpu.packed(weight)),
        biases: biases[way].map(|bias| cpu.values(bias)),
    });
    let (tracked, multiplier) = (pass.tracks(&[input], weights.as_flattened()), &cpu.multipliers.weights);
    let mut output = pass.arena.take(spans.total() * 2 * size);
    let traces = lstm::forward(multiplier, input.matrix(), directions, spans.bounds(), tracked, &mut output);
    let (node, len) = (input.node, input.values().len());
    pass.output(output, 2 * size, tracked, move |gradient, gradients| {
        let mut sum = node.map(|_| gradients.take(node).unwrap_or_else(|| cpu.arena.zeroed(len)));
        let mut sums = gradients.of_weights::<8>([weights, biases].as_flattened().as_flattened()).into_iter();
        let mut two = || [(); 2].map(|()| sums.next().flatten().expect("an LSTM is never frozen"));
        let [forward, backward, forward_biases, backward_biases] = [(); 4].map(|()| two());
        let directions = [(0, forward, forward_biases), (1, backward, backward_biases)].map(
            |(way, weight_gradients, bias_gradients)| lstm::Backward {
                weights: weights[way].map(|weight| cpu.packed_for_backward(weight)),
                weight_gradients,
                bias_gradients,
            },
        );
        lstm::backward(multiplier, traces, directions, &gradient, sum.as_deref_mut());
        drop(sums);
        sum.into_iter().for_each(|sum| gradients.add(node, sum));
    })
}
