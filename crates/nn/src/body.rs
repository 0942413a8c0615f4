//! The layers between embedding and pooling. Each turns (N, D) into (N, D'), but for those that max
//! pooling always follows, which end in each window's maximum (W, D').

use haoping_kernels::Activation;
use serde::{Deserialize, Serialize};

use crate::layers::Masks;
use crate::transformer::Transformer;
use crate::weights::Registry;
use crate::{Backend, Linear, Lstm, Reduction, Result, Role, Spans, TransformerConfig};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum BodyConfig {
    /// With `keep_input`, the states are joined with the input and go through ReLU, as in RCNN.
    Bilstm {
        hidden: usize,
        layers: usize,
        keep_input: bool,
    },
    Convolutions {
        sizes: Vec<usize>,
        filters: usize,
    },
    Transformer(TransformerConfig),
}

impl BodyConfig {
    /// The maximum is taken within the body, before ReLU and joining, which then have few rows to work on.
    pub(crate) fn ends_in_maximum(&self) -> bool {
        matches!(self, Self::Convolutions { .. } | Self::Bilstm { keep_input: true, .. })
    }

    pub(crate) fn sizes(&self) -> Vec<usize> {
        match self {
            Self::Bilstm { hidden, layers, .. } => vec![*hidden, *layers],
            Self::Convolutions { sizes, filters } => [sizes, &[sizes.len(), *filters][..]].concat(),
            Self::Transformer(block) => vec![block.length.saturating_pow(2), block.heads, block.feed_forward],
        }
    }
}

#[derive(Clone)]
pub(crate) enum Body {
    Bilstm { layers: Vec<Lstm>, keep_input: bool },
    Convolutions(Vec<(usize, Linear)>),
    Transformer(Box<Transformer>),
}

impl Body {
    /// Also gives the width of its output.
    pub fn new(registry: &mut Registry, config: &BodyConfig, width: usize) -> (Self, usize) {
        match *config {
            BodyConfig::Bilstm { hidden, layers, keep_input } => {
                let layer = |index| Lstm::new(registry, index, if index == 0 { width } else { 2 * hidden }, hidden);
                let body = Self::Bilstm { layers: (0..layers).map(layer).collect(), keep_input };
                (body, 2 * hidden + if keep_input { width } else { 0 })
            }
            BodyConfig::Convolutions { ref sizes, filters } => {
                let layer = |(index, &size): (usize, &usize)| {
                    (size, Linear::new(registry, &format!("convolutions.{index}"), size * width, filters, Role::Matrix))
                };
                (Self::Convolutions(sizes.iter().enumerate().map(layer).collect()), sizes.len() * filters)
            }
            BodyConfig::Transformer(ref config) => {
                let (block, width) = Transformer::new(registry, config, width);
                (Self::Transformer(block.into()), width)
            }
        }
    }

    pub fn forward<B: Backend>(
        &self,
        backend: &B,
        input: &B::Tensor,
        windows: &Spans,
        masks: &Masks,
        dropout: f32,
    ) -> Result<B::Tensor> {
        match self {
            Self::Bilstm { layers, keep_input } => {
                let mut states = backend.bilstm(input, layers[0], windows)?;
                for &layer in &layers[1..] {
                    states = backend.bilstm(&masks.apply(backend, states, dropout)?, layer, windows)?;
                }
                if !keep_input {
                    return Ok(states);
                }
                let [input, states] = [input, &states].map(|part| backend.reduce(part, Reduction::Max, windows));
                backend.activate(&backend.join_columns(&[input?, states?])?, Activation::Relu)
            }
            Self::Convolutions(layers) => {
                let convolve = |&(size, layer): &(usize, Linear)| {
                    backend.linear_max(&backend.unfold(input, size, windows)?, layer, windows)
                };
                let largest = backend.join_columns(&layers.iter().map(convolve).collect::<Result<Vec<_>>>()?)?;
                backend.activate(&largest, Activation::Relu)
            }
            Self::Transformer(block) => block.forward(backend, input, windows, masks, dropout),
        }
    }
}
