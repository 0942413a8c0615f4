//! What the report needs of a model.

use serde::Serialize;

use crate::{Result, Verdict};

pub trait Classifier: Sync {
    /// Fails for a model whose labels are not polarities.
    fn card(&self) -> Result<ModelCard>;

    /// One verdict for each text, in order.
    fn classify(&self, texts: &[&str]) -> Result<Vec<Verdict>>;

    /// Runs parallel work on the threads that the user allowed the model.
    fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        work()
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ModelCard {
    pub name: String,
    pub hash: String,
    pub architecture: String,
    pub has_neutral: bool,
    pub trained_on: Option<String>,
    pub scores: Option<Accuracy>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Accuracy {
    /// `test`, or `dev` for the data that also chose the model.
    pub split: String,
    pub data: String,
    pub rows: usize,
    pub accuracy: f64,
    pub weighted_f1: f64,
    pub macro_f1: f64,
}
