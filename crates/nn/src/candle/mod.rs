//! The backend in plain candle calls, with candle's own gradients: an independent check on the tuned
//! backend, and the way to other devices.

mod operations;

use std::borrow::Cow;

use candle_core::{Device, Tensor, Var};
use haoping_kernels::adamw::{BETA1, BETA2, EPSILON};

use crate::{Batch, Learner, Logits, Network, Part, Predictor, Result, Role, Step, Targets, Values};
use operations::{Operations, log_softmax};

struct Learning {
    value: Var,
    gradient: Tensor,
    mean: Tensor,
    variance: Tensor,
}

pub struct Candle {
    network: Network,
    device: Device,
    weights: Vec<Tensor>,
    /// `None` for frozen weights. A variable shares its storage with its place in `weights`.
    learning: Vec<Option<Learning>>,
}

impl Candle {
    /// `values` follow [`Network::weights`].
    pub fn new(network: Network, values: Vec<Values>, frozen_layers: usize) -> Result<Self> {
        let device = Device::Cpu;
        let (mut weights, mut learning) = (Vec::new(), Vec::new());
        for (spec, values) in network.weights().iter().zip(values) {
            let tensor = Tensor::from_slice((*values).as_ref(), &spec.shape[..], &device)?;
            if spec.is_frozen(frozen_layers) {
                weights.push(tensor);
                learning.push(None);
            } else {
                let (value, zeros) = (Var::from_tensor(&tensor)?, tensor.zeros_like()?);
                weights.push(value.as_tensor().clone());
                learning.push(Some(Learning { value, gradient: zeros.clone(), mean: zeros.clone(), variance: zeros }));
            }
        }
        Ok(Self { network, device, weights, learning })
    }
}

impl Predictor for Candle {
    fn network(&self) -> &Network {
        &self.network
    }

    fn logits(&self, batch: &Batch) -> Result<Logits> {
        let weights: Vec<_> = self.weights.iter().map(Tensor::detach).collect();
        let logits = self.network.logits(&Operations { weights: &weights, device: &self.device }, batch, None)?;
        let flat = |tensor: Tensor| tensor.flatten_all()?.to_vec1();
        Ok(Logits { classes: flat(logits.classes)?, tags: logits.tags.map(flat).transpose()?.unwrap_or_default() })
    }
}

impl Learner for Candle {
    fn accumulate(&mut self, batch: &Batch, targets: &Targets, dropout_seed: Option<u64>) -> Result<f32> {
        let operations = Operations { weights: &self.weights, device: &self.device };
        let logits = self.network.logits(&operations, batch, dropout_seed)?;
        let like = |values: &[f32], logits: &Tensor| Tensor::from_slice(values, logits.shape(), &self.device);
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
        let gradients = loss.backward()?;
        for weight in self.learning.iter_mut().flatten() {
            // Some of candle's fused operations drop gradients without a word.
            let gradient =
                gradients.get(&weight.value).ok_or_else(|| candle_core::Error::msg("a weight got no gradient"))?;
            weight.gradient = (&weight.gradient + gradient)?.detach();
        }
        Ok(loss.to_scalar()?)
    }

    fn gradient_norm(&self) -> Result<f64> {
        let squares = self.learning.iter().flatten().map(|weight| weight.gradient.sqr()?.sum_all());
        let squares = squares.collect::<candle_core::Result<Vec<_>>>()?;
        Ok(f64::from(Tensor::stack(&squares, 0)?.sum_all()?.to_scalar::<f32>()?).sqrt())
    }

    fn step(&mut self, step: Step) -> Result<()> {
        for (weight, spec) in self.learning.iter_mut().zip(self.network.weights()) {
            let Some(weight) = weight else { continue };
            let update = step.update(spec);
            let gradient = (&weight.gradient * f64::from(update.gradient_scale))?;
            let in_use = match spec.role {
                Role::SparseTable => Some(gradient.abs()?.max_keepdim(1)?.gt(0.0)?.broadcast_as(gradient.shape())?),
                _ => None,
            };
            let changed =
                |new: Tensor, old: &Tensor| in_use.as_ref().map_or(Ok(new.clone()), |rows| rows.where_cond(&new, old));
            weight.mean = changed(((&weight.mean * BETA1)? + (&gradient * (1.0 - BETA1))?)?, &weight.mean)?;
            weight.variance =
                changed(((&weight.variance * BETA2)? + (gradient.sqr()? * (1.0 - BETA2))?)?, &weight.variance)?;
            let deviation = ((&weight.variance * f64::from(update.variance_scale))?.sqrt()? + f64::from(EPSILON))?;
            let change = ((&weight.mean / deviation)? * f64::from(update.step_size))?;
            let value = weight.value.as_detached_tensor();
            weight.value.set(&changed(((&value * f64::from(update.decay))? - change)?, &value)?)?;
            weight.gradient = gradient.zeros_like()?;
        }
        Ok(())
    }

    fn read(&self, index: usize, part: Part) -> Result<Option<Cow<'_, [f32]>>> {
        let tensor = match (part, &self.learning[index]) {
            (Part::Value, _) => &self.weights[index],
            (_, None) => return Ok(None),
            (Part::Gradient, Some(weight)) => &weight.gradient,
            (Part::Mean, Some(weight)) => &weight.mean,
            (Part::Variance, Some(weight)) => &weight.variance,
        };
        Ok(Some(Cow::Owned(tensor.flatten_all()?.to_vec1()?)))
    }

    fn restore(&mut self, index: usize, mean: &[f32], variance: &[f32]) -> Result<()> {
        if let Some(weight) = &mut self.learning[index] {
            weight.mean = Tensor::from_slice(mean, weight.value.shape(), &self.device)?;
            weight.variance = Tensor::from_slice(variance, weight.value.shape(), &self.device)?;
        }
        Ok(())
    }
}
