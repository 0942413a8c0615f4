//! The second head of a network: any number of tags for each clause.

use crate::weights::{Registry, Start};
use crate::{Backend, Linear, Reduction, Result, Role, Spans};

/// Most tags are absent from most clauses, which the head should not have to learn.
const RARE: f32 = -4.5;
/// An encoder's learning rate is far too low for a layer that starts from nothing.
const PACE_OVER_ENCODER: f64 = 20.0;

#[derive(Clone)]
pub(crate) struct Tagger {
    layer: Linear,
    reduction: Reduction,
}

impl Tagger {
    pub fn new(registry: &mut Registry, width: usize, tags: usize, over_encoder: bool) -> Self {
        let weight = registry.add("tagger.weight".into(), &[tags, width], Role::ExactMatrix, Start::Within(0.02));
        let bias = registry.add("tagger.bias".into(), &[tags], Role::Vector, Start::Constant(RARE));
        if over_encoder {
            [weight, bias].into_iter().for_each(|place| registry.specs[place.0].pace = PACE_OVER_ENCODER);
        }
        // Attention has already spread each word over its clause; an LSTM's states have to be searched.
        let reduction = if over_encoder { Reduction::Mean } else { Reduction::Max };
        Self { layer: Linear { weight, bias: Some(bias) }, reduction }
    }

    /// (K, T), from a row for each token.
    pub fn forward<B: Backend>(&self, backend: &B, states: &B::Tensor, clauses: &Spans) -> Result<B::Tensor> {
        backend.linear(&backend.reduce(states, self.reduction, clauses)?, self.layer, None)
    }
}
