//! The losses that [`Targets`] describes.

use candle_core::{Result, Tensor};

use crate::{Outputs, Targets};

fn log_softmax(logits: &Tensor) -> Result<Tensor> {
    let shifted = logits.broadcast_sub(&logits.detach().max_keepdim(1)?)?;
    shifted.broadcast_sub(&shifted.exp()?.sum_keepdim(1)?.log()?)
}

pub(super) fn of(logits: &Outputs<Tensor>, targets: &Targets) -> Result<Tensor> {
    let like = |values: &[f32], logits: &Tensor| Tensor::from_slice(values, logits.shape(), logits.device());
    let mut loss = (log_softmax(&logits.classes)? * like(&targets.classes, &logits.classes)?)?.sum_all()?.neg()?;
    if !targets.choices.is_empty() {
        let among = (&logits.classes + like(&targets.choice_offsets, &logits.classes)?)?;
        loss = (loss - (log_softmax(&among)? * like(&targets.choices, &among)?)?.sum_all()?)?;
    }
    if let Some(tags) = &logits.tags {
        let softplus = (tags.relu()? + (tags.abs()?.neg()?.exp()? + 1.0)?.log()?)?;
        let entropy = (softplus - (tags * like(&targets.tags, tags)?)?)?;
        loss = (loss + (entropy * like(&targets.tag_weights, tags)?)?.sum_all()?)?;
    }
    Ok(loss)
}
