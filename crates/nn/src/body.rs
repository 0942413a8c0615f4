//! The layers between embedding and pooling. Each turns (N, D) into (N, D'), but for those that max
//! pooling always follows, which end in each window's maximum (W, D').

use haoping_kernels::Activation;
use serde::{Deserialize, Serialize};

use crate::layers::Masks;
use crate::transformer::Transformer;
use crate::weights::{Registry, Start};
use crate::{Backend, Linear, Reduction, Result, Role, Spans, TransformerConfig};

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
pub(crate) struct LstmLayer {
    input: [Linear; 2],
    recurrent: [Linear; 2],
}

impl LstmLayer {
    fn new(registry: &mut Registry, index: usize, inputs: usize, hidden: usize) -> Self {
        let start = Start::Within((hidden as f32).sqrt().recip());
        let mut both_ways = |kind: &str, inputs| {
            ["", "_reverse"].map(|way| Linear {
                weight: registry.add(
                    format!("lstm.weight_{kind}_l{index}{way}"),
                    &[4 * hidden, inputs],
                    Role::Matrix,
                    start,
                ),
                bias: Some(registry.add(format!("lstm.bias_{kind}_l{index}{way}"), &[4 * hidden], Role::Vector, start)),
            })
        };
        Self { input: both_ways("ih", inputs), recurrent: both_ways("hh", hidden) }
    }

    fn forward<B: Backend>(&self, backend: &B, input: &B::Tensor, windows: &Spans) -> Result<B::Tensor> {
        let [forward, backward] = self.input.map(|layer| backend.linear(input, layer, None));
        backend.bilstm([&forward?, &backward?], self.recurrent, windows)
    }
}

#[derive(Clone)]
pub(crate) enum Body {
    Bilstm { layers: Vec<LstmLayer>, keep_input: bool },
    Convolutions(Vec<(usize, Linear)>),
    Transformer(Box<Transformer>),
}

impl Body {
    /// Also gives the width of its output.
    pub fn new(registry: &mut Registry, config: &BodyConfig, width: usize) -> (Self, usize) {
        match *config {
            BodyConfig::Bilstm { hidden, layers, keep_input } => {
                let layer =
                    |index| LstmLayer::new(registry, index, if index == 0 { width } else { 2 * hidden }, hidden);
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
                let mut states = layers[0].forward(backend, input, windows)?;
                for layer in &layers[1..] {
                    states = layer.forward(backend, &masks.apply(backend, states, dropout)?, windows)?;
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
