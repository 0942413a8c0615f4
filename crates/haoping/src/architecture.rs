//! The table of architectures. A row names an embedding, a body and a pooling, and adds no other code.

use std::fmt;
use std::str::FromStr;

use haoping_nn::{BodyConfig, EmbeddingConfig, NetworkConfig, Pooling};
use serde::Serialize;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    /// Hidden size and layers.
    Bilstm(usize, usize),
    /// A BiLSTM joined with its input.
    Rcnn(usize, usize),
    Convolutions,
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

/// Sizes that replace a row's own, which are those of the first paper's Table 3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Sizes {
    /// Of each LSTM direction, or the number of filters of each size.
    pub hidden: Option<usize>,
    /// Of the LSTM.
    pub layers: Option<usize>,
}

impl Architecture {
    pub const EBLA: Self = Self::row("ebla", true, &[Part::Bilstm(768, 2)], Pooling::Attention);
    pub const ENCODER: Self = Self::row("encoder", true, &[], Pooling::Cls);

    pub const ALL: &[Self] = &[
        Self::EBLA,
        Self::ENCODER,
        Self::row("encoder-cnn", true, &[Part::Convolutions], Pooling::Max),
        Self::row("encoder-bilstm", true, &[Part::Bilstm(768, 2)], Pooling::LastStates),
        Self::row("encoder-rcnn", true, &[Part::Rcnn(256, 2)], Pooling::Max),
        Self::row("textcnn", false, &[Part::Convolutions], Pooling::Max),
        Self::row("bilstm", false, &[Part::Bilstm(128, 2)], Pooling::LastStates),
        Self::row("rcnn", false, &[Part::Rcnn(256, 1)], Pooling::Max),
        Self::row("bilstm-att", false, &[Part::Bilstm(128, 2)], Pooling::Attention),
        Self::row("bilstm-cnn", false, &[Part::Bilstm(128, 1), Part::Convolutions], Pooling::Max),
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

    pub(crate) fn network(
        self,
        embedding: EmbeddingConfig,
        sizes: Sizes,
        classes: usize,
        dropout: f32,
    ) -> NetworkConfig {
        let part = |part: &Part| match *part {
            Part::Bilstm(hidden, layers) | Part::Rcnn(hidden, layers) => BodyConfig::Bilstm {
                hidden: sizes.hidden.unwrap_or(hidden),
                layers: sizes.layers.unwrap_or(layers),
                keep_input: matches!(part, Part::Rcnn(..)),
            },
            Part::Convolutions => {
                BodyConfig::Convolutions { sizes: FILTER_SIZES.into(), filters: sizes.hidden.unwrap_or(FILTERS) }
            }
        };
        let (body, pooling) = (self.body.iter().map(part).collect(), self.pooling);
        let hidden = (pooling == Pooling::Attention).then_some(ATTENTION_HEAD_WIDTH);
        NetworkConfig { embedding, body, pooling, hidden, classes, dropout }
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
