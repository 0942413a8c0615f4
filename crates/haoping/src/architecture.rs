//! The table of architectures. A row names an embedding, a body and a pooling, and adds no other code.

use std::fmt;
use std::str::FromStr;

use haoping_nn::{
    BodyConfig, EmbeddingConfig, NetworkConfig, Pooling, Positions, TransformerConfig, TransformerSwitches,
};
use serde::Serialize;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    /// Hidden size and layers.
    Bilstm(usize, usize),
    /// A BiLSTM joined with its input.
    Rcnn(usize, usize),
    Convolutions,
    Transformer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Architecture {
    name: &'static str,
    encoder: bool,
    body: &'static [Part],
    pooling: Pooling,
}

const FILTER_SIZES: [usize; 3] = [2, 3, 4];
const FILTERS: usize = 256;
/// The first paper's code puts a layer this wide between attention pooling and the classifier.
const ATTENTION_HEAD_WIDTH: usize = 64;

const TRANSFORMER_LENGTH: usize = 100;
const TRANSFORMER_HEADS: usize = 8;
/// The second paper's text does not give this.
const TRANSFORMER_FEED_FORWARD: usize = 256;

/// Changes to a row's own sizes, which are those of the papers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Shape {
    /// Of each LSTM direction, each set of filters, or the Transformer's inner layer.
    pub hidden: Option<usize>,
    /// Of the LSTM.
    pub layers: Option<usize>,
    /// Vectors for pairs of neighbouring tokens, in a model with no encoder.
    pub pairs: usize,
    pub transformer: TransformerSwitches,
}

impl Default for Shape {
    fn default() -> Self {
        let improved =
            TransformerSwitches { mask: true, instance_norm: true, gelu: true, positions: Positions::OneHot };
        Self { hidden: None, layers: None, pairs: 0, transformer: improved }
    }
}

impl Architecture {
    pub const EBLA: Self = Self::row("ebla", true, &[Part::Bilstm(768, 2)], Pooling::Attention);
    pub const ENCODER: Self = Self::row("encoder", true, &[], Pooling::Cls);
    pub const TRANSFORMER: Self = Self::row("transformer", false, &[Part::Transformer], Pooling::Attention);
    pub const NAIVE_BAYES: Self = Self::row("naive-bayes", false, &[], Pooling::Sum);
    pub const BILSTM_ATT: Self = Self::row("bilstm-att", false, &[Part::Bilstm(128, 2)], Pooling::Attention);
    const BILSTM_CNN: Self = Self::row("bilstm-cnn", false, &[Part::Bilstm(128, 1), Part::Convolutions], Pooling::Max);

    pub const ALL: &[Self] = &[
        Self::EBLA,
        Self::ENCODER,
        Self::row("encoder-cnn", true, &[Part::Convolutions], Pooling::Max),
        Self::row("encoder-bilstm", true, &[Part::Bilstm(768, 2)], Pooling::LastStates),
        Self::row("encoder-rcnn", true, &[Part::Rcnn(256, 2)], Pooling::Max),
        Self::row("textcnn", false, &[Part::Convolutions], Pooling::Max),
        Self::row("bilstm", false, &[Part::Bilstm(128, 2)], Pooling::LastStates),
        Self::row("rcnn", false, &[Part::Rcnn(256, 1)], Pooling::Max),
        Self::BILSTM_ATT,
        Self::BILSTM_CNN,
        Self::TRANSFORMER,
        Self::NAIVE_BAYES,
    ];

    const fn row(name: &'static str, encoder: bool, body: &'static [Part], pooling: Pooling) -> Self {
        Self { name, encoder, body, pooling }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it fine-tunes a pretrained encoder.
    pub fn has_encoder(self) -> bool {
        self.encoder
    }

    /// Whether its weights come from counting, with no training steps.
    pub fn is_counted(self) -> bool {
        self == Self::NAIVE_BAYES
    }

    /// Aspects are read from a state for each token, which some architectures never have.
    pub(crate) fn check_can_tag(self, remedy: &str) -> Result<(), Error> {
        let can_tag = |row: &&Self| {
            row.network(EmbeddingConfig::Vectors { vocabulary: 1, width: 1 }, Shape::default(), 2, 0.0).can_tag()
        };
        if can_tag(&&self) {
            return Ok(());
        }
        let able: Vec<_> = Self::ALL.iter().filter(can_tag).map(|row| row.name).collect();
        Err(Error::Setting(format!("{self} cannot learn aspects; {remedy}, or choose from {}", able.join(", "))))
    }

    pub(crate) fn is_in_first_paper(self) -> bool {
        ![Self::BILSTM_CNN, Self::TRANSFORMER, Self::NAIVE_BAYES].contains(&self)
    }

    pub(crate) fn network(
        self,
        embedding: EmbeddingConfig,
        shape: Shape,
        classes: usize,
        dropout: f32,
    ) -> NetworkConfig {
        let part = |part: &Part| match *part {
            Part::Bilstm(hidden, layers) | Part::Rcnn(hidden, layers) => BodyConfig::Bilstm {
                hidden: shape.hidden.unwrap_or(hidden),
                layers: shape.layers.unwrap_or(layers),
                keep_input: matches!(part, Part::Rcnn(..)),
            },
            Part::Convolutions => {
                BodyConfig::Convolutions { sizes: FILTER_SIZES.into(), filters: shape.hidden.unwrap_or(FILTERS) }
            }
            Part::Transformer => BodyConfig::Transformer(TransformerConfig {
                length: TRANSFORMER_LENGTH,
                heads: TRANSFORMER_HEADS,
                feed_forward: shape.hidden.unwrap_or(TRANSFORMER_FEED_FORWARD),
                switches: shape.transformer,
            }),
        };
        let (body, pooling) = (self.body.iter().map(part).collect(), self.pooling);
        let hidden = (pooling == Pooling::Attention).then_some(ATTENTION_HEAD_WIDTH);
        NetworkConfig { embedding, body, pooling, hidden, classes, dropout, pairs: shape.pairs, tags: 0 }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name)
    }
}

impl Serialize for Architecture {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|row| row.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|row| row.name).collect();
            Error::Setting(format!("there is no architecture {name:?}; choose from {}", names.join(", ")))
        })
    }
}
