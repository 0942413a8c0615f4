//! The improved Transformer of the second paper: one block over word vectors joined with positions.

use haoping_kernels::Activation;
use serde::{Deserialize, Serialize};

use crate::layers::Masks;
use crate::weights::Registry;
use crate::{AttentionLayout, Backend, Batch, Linear, Norm, Result, Role, Spans};

/// Rows that the block adds to the table of vectors: the boundary token, then padding.
pub(crate) const EXTRA_TOKENS: usize = 2;
const NORM_EPSILON: f32 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Positions {
    OneHot,
    Sinusoid,
}

/// The paper's three changes, each a switch, and the form of its positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TransformerSwitches {
    /// The paper's *rawkeys*. Without it, windows are padded to full length and the padding is read.
    pub mask: bool,
    /// In place of layer normalisation.
    pub instance_norm: bool,
    /// In place of ReLU.
    pub gelu: bool,
    pub positions: Positions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TransformerConfig {
    /// The most words in a window, and the width of a position.
    pub length: usize,
    pub heads: usize,
    pub feed_forward: usize,
    pub switches: TransformerSwitches,
}

impl TransformerConfig {
    /// Starts each window with the boundary token, and pads it if nothing is masked. Hiding padding
    /// as keys and as queries is the same as leaving it out.
    ///
    /// Instance normalisation maps any lone token to its bias; beside the boundary, no token is alone.
    pub(crate) fn frame(&self, batch: &Batch, vocabulary: usize) -> Batch {
        let (boundary, padding) = (vocabulary as u32, vocabulary as u32 + 1);
        let mut framed = Batch { reviews: batch.reviews.clone(), ..Batch::default() };
        for window in batch.windows.iter() {
            let length = 1 + if self.switches.mask { window.len() } else { self.length };
            let ids = [boundary].into_iter().chain(batch.ids[window].iter().copied()).chain(std::iter::repeat(padding));
            framed.ids.extend(ids.take(length));
            framed.windows.push(length);
        }
        framed
    }

    /// A row of zeros for the boundary, then a row for each position.
    fn position_table(&self, width: usize) -> Vec<f32> {
        let value = |position: usize, column: usize| match self.switches.positions {
            Positions::OneHot => f32::from(position == column),
            Positions::Sinusoid => {
                let angle = position as f64 / 10_000f64.powf((column / 2 * 2) as f64 / width as f64);
                (if column.is_multiple_of(2) { angle.sin() } else { angle.cos() }) as f32
            }
        };
        let rows = (0..self.length).flat_map(|position| (0..width).map(move |column| value(position, column)));
        std::iter::repeat_n(0.0, width).chain(rows).collect()
    }
}

#[derive(Clone)]
pub(crate) struct Transformer {
    config: TransformerConfig,
    positions: Vec<f32>,
    /// Queries, keys, values and the output.
    attention: [Linear; 4],
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

impl Transformer {
    /// Also gives the width of its output. Positions are widened, if need be, until the heads divide that.
    pub fn new(registry: &mut Registry, config: &TransformerConfig, inputs: usize) -> (Self, usize) {
        let width = (inputs + config.length).next_multiple_of(config.heads);
        let mut linear = |name: &str, inputs, outputs| {
            Linear::new(registry, &format!("transformer.{name}"), inputs, outputs, Role::Matrix)
        };
        let block = Self {
            config: config.clone(),
            positions: config.position_table(width - inputs),
            attention: ["query", "key", "value", "output"].map(|name| linear(name, width, width)),
            widen: linear("widen", width, config.feed_forward),
            narrow: linear("narrow", config.feed_forward, width),
            attention_norm: Norm::new(registry, "transformer.attention_norm", width, NORM_EPSILON),
            output_norm: Norm::new(registry, "transformer.output_norm", width, NORM_EPSILON),
        };
        (block, width)
    }

    pub fn forward<B: Backend>(
        &self,
        backend: &B,
        words: &B::Tensor,
        windows: &Spans,
        masks: &Masks,
        dropout: f32,
    ) -> Result<B::Tensor> {
        let (switches, width) = (self.config.switches, self.positions.len() / (self.config.length + 1));
        let positions: Vec<_> = windows.iter().map(|window| &self.positions[..window.len() * width]).collect();
        let input = backend.join_columns(&[words.clone(), backend.constant(&positions, width)?])?;
        let add_back = |inner: B::Tensor, linear, residual, norm| {
            let change = masks.apply(backend, backend.linear(&inner, linear, None)?, dropout)?;
            backend.add_norm(&change, Some(residual), norm, switches.instance_norm.then_some(windows))
        };
        let parts = backend.linears(&input, &self.attention[..3])?;
        let layout = AttentionLayout {
            heads: self.config.heads,
            queries: windows.clone(),
            keys: windows.clone(),
            dropout: None,
        };
        let attended = backend.attention([&parts[0], &parts[1], &parts[2]], layout)?;
        let attended = add_back(attended, self.attention[3], &input, self.attention_norm)?;
        let activation = if switches.gelu { Activation::Gelu } else { Activation::Relu };
        add_back(backend.linear(&attended, self.widen, Some(activation))?, self.narrow, &attended, self.output_norm)
    }
}
