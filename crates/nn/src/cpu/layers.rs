//! The operations that have weights, and attention. Each ends with its backward pass.

use haoping_kernels::attention::Attention;
use haoping_kernels::norm::AddNorm;
use haoping_kernels::{Activation, Finish, Matrix, instance_norm, lstm, vector};
use rayon::prelude::*;

use super::Cpu;
use super::tape::{Gradients, Pass, Tensor};
use crate::{AttentionLayout, Linear, Norm, Role, Spans, Weight};

pub(super) fn embed(pass: &Pass, lookups: &[(Weight, &[u32])]) -> Tensor {
    let cpu = pass.cpu;
    let (width, tokens) = (cpu.spec(lookups[0].0).width(), lookups[0].1.len());
    let mut output = cpu.arena.take(tokens * width);
    output.par_chunks_mut(width).with_min_len(256).enumerate().for_each(|(token, row)| {
        row.fill(0.0);
        for &(table, ids) in lookups {
            vector::add_scaled(row, 1.0, &cpu.values(table)[ids[token] as usize * width..][..width]);
        }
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
    let (cpu, tracked) = (pass.cpu, pass.tracks(&[input], &[layer.weight]));
    if let Some(activation) = activation.filter(|_| tracked) {
        // Its backward pass needs the values from before the activation, so the two are not fused.
        return activate(pass, &linear(pass, input, layer, None), activation);
    }
    let spec = cpu.spec(layer.weight);
    let (multiplier, width) = (cpu.multipliers.of(spec), spec.shape[0]);
    let mut output = cpu.arena.take(input.rows() * width);
    let finish = Finish { bias: layer.bias.map(|bias| cpu.values(bias)), activation, ..Finish::default() };
    multiplier.multiply(input.matrix(), cpu.packed(layer.weight), &mut output, finish);
    let input = input.clone();
    pass.output(output, width, tracked, move |gradient, gradients| {
        add_weight_gradients(cpu, layer, input.matrix(), &gradient, gradients);
        if input.node.is_some() {
            let so_far = gradients.take(input.node);
            let finish = Finish { accumulate: so_far.is_some(), ..Finish::default() };
            let mut sum = so_far.unwrap_or_else(|| cpu.arena.take(input.values().len()));
            multiplier.multiply(Matrix::new(&gradient, width), cpu.packed_for_backward(layer.weight), &mut sum, finish);
            gradients.add(input.node, sum);
        }
    })
}

fn add_weight_gradients(cpu: &Cpu, layer: Linear, input: Matrix, gradient: &[f32], gradients: &mut Gradients) {
    let spec = cpu.spec(layer.weight);
    if let Some(sum) = gradients.of_weight(layer.weight) {
        let finish = Finish { accumulate: true, ..Finish::default() };
        cpu.multipliers.of(spec).multiply_once(Matrix::new(gradient, spec.shape[0]).t(), input, sum, finish);
    }
    if let Some(sum) = layer.bias.and_then(|bias| gradients.of_weight(bias)) {
        vector::add_rows(sum, gradient);
    }
}

pub(super) fn activate(pass: &Pass, input: &Tensor, activation: Activation) -> Tensor {
    let mut output = pass.cpu.arena.take(input.values().len());
    vector::for_pieces(&mut output, input.values(), |_, output, input| {
        output.copy_from_slice(input);
        activation.apply(output);
    });
    let saved = input.clone();
    pass.output(output, input.width, pass.tracks(&[input], &[]), move |mut gradient, gradients| {
        vector::for_pieces(&mut gradient, saved.values(), |_, gradient, input| activation.backward(gradient, input));
        gradients.add(saved.node, gradient);
    })
}

pub(super) fn add_norm(
    pass: &Pass,
    input: &Tensor,
    residual: Option<&Tensor>,
    layer: Norm,
    instances: Option<&Spans>,
) -> Tensor {
    fn kernel<'a>(cpu: &'a Cpu, input: &'a Tensor, residual: Option<&'a Tensor>, layer: Norm) -> AddNorm<'a> {
        let (scale, bias) = (cpu.values(layer.scale), cpu.values(layer.bias));
        AddNorm { input: input.values(), residual: residual.map(Tensor::values), scale, bias, epsilon: layer.epsilon }
    }
    let cpu = pass.cpu;
    let mut output = cpu.arena.take(input.values().len());
    let norm = kernel(cpu, input, residual, layer);
    match instances {
        Some(spans) => instance_norm::forward(&norm, spans.bounds(), &mut output),
        None => norm.forward(&mut output),
    }
    let tracked = pass.tracks(&[input, residual.unwrap_or(input)], &[layer.scale]);
    let (input, residual, instances) = (input.clone(), residual.cloned(), instances.cloned());
    pass.output(output, input.width, tracked, move |mut gradient, gradients| {
        let norm = kernel(cpu, &input, residual.as_ref(), layer);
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
    let mut output = cpu.arena.take(inputs[0].values().len());
    kernel(&inputs, &layout).forward(&cpu.multipliers.attention, &mut output);
    pass.output(output, width, tracked, move |gradient, gradients| {
        let mut changes = inputs.each_ref().map(|input| cpu.arena.take(input.values().len()));
        let targets = changes.each_mut().map(|change| &mut **change);
        kernel(&inputs, &layout).backward(&cpu.multipliers.attention, Matrix::new(&gradient, width), targets);
        inputs.iter().zip(changes).for_each(|(input, change)| gradients.add(input.node, change));
    })
}

pub(super) fn bilstm(pass: &Pass, input_gates: [&Tensor; 2], recurrent: [Linear; 2], spans: &Spans) -> Tensor {
    let (cpu, size) = (pass.cpu, input_gates[0].width / 4);
    let tracked = pass.tracks(&input_gates, &recurrent.map(|layer| layer.weight));
    let directions = [0, 1].map(|way| lstm::Direction {
        input_gates: input_gates[way].values(),
        weight: cpu.packed(recurrent[way].weight),
        bias: cpu.values(recurrent[way].bias.expect("an LSTM has biases")),
    });
    let mut output = cpu.arena.take(spans.total() * 2 * size);
    let traces = lstm::forward(&cpu.multipliers.weights, directions, spans.bounds(), tracked, &mut output);
    let nodes = input_gates.map(|gates| gates.node);
    pass.output(output, 2 * size, tracked, move |gradient, gradients| {
        let weights = recurrent.map(|layer| cpu.packed_for_backward(layer.weight));
        for (way, change) in
            lstm::backward(&cpu.multipliers.weights, traces, weights, &gradient).into_iter().enumerate()
        {
            let states = Matrix::new(&change.previous_states, size);
            add_weight_gradients(cpu, recurrent[way], states, &change.gates, gradients);
            gradients.add(nodes[way], change.gates);
        }
    })
}
