//! What the rest of haoping asks of a network on a device.

use std::borrow::Cow;

use haoping_kernels::adamw::Update;

use crate::{Batch, Network, Result, Role, WeightSpec};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Logits {
    /// (B, C)
    pub classes: Vec<f32>,
    /// (K, T), empty for a network without tags.
    pub tags: Vec<f32>,
}

/// What a batch should give. Weights and averaging are part of it.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    /// (B, C), hard or soft. Their loss is `-sum(classes * log_softmax(logits))`.
    pub classes: Vec<f32>,
    /// (B, C), or empty: a second loss like the first, for a label that is a choice among some classes only.
    pub choices: Vec<f32>,
    /// (B, C), added to the logits for that loss: 0, or [`Targets::LEFT_OUT`].
    pub choice_offsets: Vec<f32>,
    /// (K, T), each the probability of a tag. Their loss is binary cross-entropy.
    pub tags: Vec<f32>,
    /// (K, T), zero where nothing is known.
    pub tag_weights: Vec<f32>,
}

impl Targets {
    pub const LEFT_OUT: f32 = -1e4;
}

pub trait Predictor: Send + Sync {
    fn network(&self) -> &Network;

    /// Without dropout.
    fn logits(&self, batch: &Batch) -> Result<Logits>;

    /// The tokens to give it at once, for a device that pieces cut to a CPU's caches would leave idle.
    fn piece_tokens(&self) -> Option<usize> {
        None
    }
}

/// The arrays that a learner keeps for each weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Value,
    Gradient,
    /// AdamW's running mean of the gradient.
    Mean,
    /// AdamW's running mean of its square.
    Variance,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Counts from 1.
    pub number: u64,
    pub learning_rate: f64,
    pub weight_decay: f64,
    /// Multiplies the gradient, to clip it.
    pub gradient_scale: f64,
}

impl Step {
    pub(crate) fn update(&self, spec: &WeightSpec) -> Update {
        let weight_decay = if spec.role == Role::Vector { 0.0 } else { self.weight_decay };
        Update::new(self.number, self.learning_rate * spec.pace, weight_decay, self.gradient_scale)
    }
}

pub trait Learner: Predictor {
    /// Adds to the gradients, and returns the loss. No seed, no dropout.
    fn accumulate(&mut self, batch: &Batch, targets: &Targets, dropout_seed: Option<u64>) -> Result<f32>;

    fn gradient_norm(&self) -> Result<f64>;

    /// Updates the weights by AdamW and clears the gradients.
    fn step(&mut self, step: Step) -> Result<()>;

    /// `index` is a place in [`Network::weights`]. A frozen weight has only its value.
    fn read(&self, index: usize, part: Part) -> Result<Option<Cow<'_, [f32]>>>;

    /// Sets AdamW's averages for a weight that is not frozen, to go on with a run.
    fn restore(&mut self, index: usize, mean: &[f32], variance: &[f32]) -> Result<()>;
}
