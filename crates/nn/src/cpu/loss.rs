//! Each loss, with its gradient by the logits.

use haoping_kernels::{Buffer, softmax, vector};

use super::tape::Tensor;
use crate::Targets;

pub(super) fn of_classes(logits: &Tensor, targets: &Targets) -> (f32, Buffer) {
    let mut gradient = Buffer::from(logits.values());
    let mut loss = cross_entropy(&mut gradient, &targets.classes, logits.width);
    if !targets.choices.is_empty() {
        let mut among: Vec<_> = logits.values().iter().zip(&targets.choice_offsets).map(|(a, b)| a + b).collect();
        loss += cross_entropy(&mut among, &targets.choices, logits.width);
        vector::add_scaled(&mut gradient, 1.0, &among);
    }
    (loss, gradient)
}

/// Replaces the logits by their gradient.
fn cross_entropy(logits: &mut [f32], targets: &[f32], classes: usize) -> f32 {
    assert_eq!(targets.len(), logits.len(), "one target for each review and class");
    let mut loss = 0.0;
    for (row, targets) in logits.chunks_mut(classes).zip(targets.chunks(classes)) {
        softmax::logarithms(row);
        loss -= vector::dot(row, targets);
        let weight: f32 = targets.iter().sum();
        row.iter_mut().zip(targets).for_each(|(value, target)| *value = value.exp() * weight - target);
    }
    loss
}

pub(super) fn of_tags(logits: &Tensor, targets: &[f32], weights: &[f32]) -> (f32, Buffer) {
    assert_eq!([targets.len(), weights.len()], [logits.values().len(); 2], "one target for each clause and tag");
    let (mut loss, mut gradient) = (0.0, Buffer::from(logits.values()));
    for ((value, &target), &weight) in gradient.iter_mut().zip(targets).zip(weights) {
        let (logit, small) = (*value, (-value.abs()).exp());
        loss += weight * (logit.max(0.0) - logit * target + (1.0 + small).ln());
        let probability = if logit > 0.0 { 1.0 } else { small } / (1.0 + small);
        *value = weight * (probability - target);
    }
    (loss, gradient)
}
