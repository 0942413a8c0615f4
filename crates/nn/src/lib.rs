//! Networks, written once against [`Backend`], and the backends that run them.
//!
//! Every tensor is a matrix. Shapes in comments: N tokens, W windows, B reviews, D width, H hidden
//! size, C classes, K clauses, T tags.

mod backend;
mod batch;
mod body;
#[cfg(feature = "candle")]
pub mod candle;
pub mod cpu;
mod encoder;
mod engine;
mod error;
mod layers;
mod network;
mod pairs;
mod tagger;
mod transformer;
mod weights;

pub use backend::{AttentionLayout, Backend, Reduction};
pub use batch::{Batch, Spans};
pub use body::BodyConfig;
pub use encoder::{ENCODER_PREFIX, EncoderConfig};
pub use engine::{Learner, Logits, Part, Predictor, Step, Targets};
pub use error::{Error, Result};
pub use haoping_kernels::{Activation, Buffer, Kernels, Precision};
pub use layers::{Linear, Lstm, Norm};
pub use network::{EmbeddingConfig, Network, NetworkConfig, Outputs, Pooling, VECTORS_WEIGHT};
pub use transformer::{Positions, TransformerConfig, TransformerSwitches};
pub use weights::{Role, Values, Weight, WeightSpec};
