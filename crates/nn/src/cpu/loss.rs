//! Each loss, with its gradient by the logits.

use haoping_kernels::{Buffer, softmax, vector};

use super::tape::Tensor;

pub(super) fn of_classes(logits: &Tensor, targets: &[f32]) -> (f32, Buffer) {
    assert_eq!(targets.len(), logits.values().len(), "one target for each review and class");
    let (mut loss, mut gradient) = (0.0, Buffer::from(logits.values()));
    for (row, targets) in gradient.chunks_mut(logits.width).zip(targets.chunks(logits.width)) {
        softmax::logarithms(row);
        loss -= vector::dot(row, targets);
        let weight: f32 = targets.iter().sum();
        row.iter_mut().zip(targets).for_each(|(value, target)| *value = value.exp() * weight - target);
    }
    (loss, gradient)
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
