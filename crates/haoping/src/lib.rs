//! Sentiment analysis of Chinese e-commerce reviews: load a model, predict, evaluate and train.
//!
//! ```
//! use haoping::{LoadOptions, Model};
//!
//! let model = Model::builtin(&LoadOptions::default())?;
//! let predictions = model.predict(&["制冷很快，声音也小，非常满意"])?;
//! let best = predictions[0].best().expect("the text is a review");
//! assert_eq!(model.labels()[best], "positive");
//! # Ok::<(), haoping::Error>(())
//! ```

mod architecture;
mod aspects;
mod batching;
pub mod compare;
mod dataset;
mod error;
mod evaluate;
mod excerpts;
mod explain;
mod hub;
mod metrics;
mod model;
#[cfg(test)]
mod parity;
mod polarity;
mod predict;
mod prediction;
mod runtime;
mod storage;
mod stream;
pub mod train;
pub mod word_vectors;

pub use architecture::{Architecture, Shape};
pub use aspects::{Alert, AlertKind, Aspect, Issue, MarkedReviews, Mention, Taxonomy, Terms};
pub use dataset::{Dataset, Dropped};
pub use error::{Error, Result};
pub use explain::Mark;
pub use haoping_nn::{Positions, TransformerSwitches};
pub use haoping_text::{Status, Unit};
pub use hub::{Download, HubError};
pub use metrics::{Baseline, ClassScores, Evaluation, wilson};
pub use model::{BUILTIN_NAME, LoadOptions, Model, ModelInfo};
pub use polarity::Polarity;
pub use prediction::Prediction;
pub use runtime::{Device, Precision, Runtime};
pub use storage::export::export;
pub use storage::manifest::Scores;
pub use stream::Scored;
