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
mod batching;
pub mod compare;
mod dataset;
mod error;
mod evaluate;
mod hub;
mod metrics;
mod model;
#[cfg(test)]
mod parity;
mod polarity;
mod runtime;
mod storage;
mod stream;
pub mod train;
pub mod word_vectors;

pub use architecture::{Architecture, Shape};
pub use dataset::{Dataset, Dropped};
pub use error::{Error, Result};
pub use haoping_nn::{Positions, TransformerSwitches};
pub use haoping_text::{Status, Unit};
pub use hub::{Download, HubError};
pub use metrics::{Baseline, ClassScores, Evaluation, wilson};
pub use model::{LoadOptions, Model, ModelInfo, Prediction};
pub use polarity::Polarity;
pub use runtime::{Device, Precision, Runtime};
pub use storage::manifest::Scores;
pub use stream::Scored;
