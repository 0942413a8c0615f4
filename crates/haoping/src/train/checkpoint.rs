//! All that a run needs to go on: weights, AdamW's averages and its place, in one file.

use std::collections::HashMap;
use std::path::Path;

use haoping_nn::{Learner, Network, Part, Values};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::record::first_difference;
use crate::storage::tensors::TensorFile;
use crate::storage::writing::{self, Form};
use crate::{Error, Evaluation, Result};

const STATE_NOTE: &str = "state";

/// One line of `history.jsonl`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counts from 1.
    pub epoch: usize,
    /// Steps so far, over all epochs.
    pub step: u64,
    /// This epoch's tokens, and the time that its steps took.
    pub tokens: u64,
    pub seconds: f64,
    /// In the first epoch, the time that the first weights took: loading, word vectors or counting.
    pub setup_seconds: f64,
    pub train_loss: f64,
    pub dev_loss: f64,
    pub dev_accuracy: f64,
    pub dev_weighted_f1: f64,
    pub dev_macro_f1: f64,
    pub dev_macro_recall: f64,
    /// Whether its weights replaced those kept so far.
    pub kept: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// The settings, and a hash of the rows, which a resumed run must share.
    pub identity: Value,
    pub history: Vec<Epoch>,
    /// The epoch under way. Its `train_loss` is a sum over steps until it ends.
    pub current: Epoch,
    /// How the kept weights did on the dev rows.
    pub kept: Option<Evaluation>,
    /// No step is left, so the checkpoint holds no tensors.
    pub finished: bool,
}

fn tensor_name(weight: &str, part: Part) -> String {
    match part {
        Part::Value => weight.into(),
        other => format!("{weight}:{other:?}"),
    }
}

pub(super) fn save_weights(path: &Path, learner: &dyn Learner) -> Result<()> {
    write(path, learner, &[Part::Value], None)
}

pub(super) fn save(path: &Path, learner: &dyn Learner, state: &State) -> Result<()> {
    let parts: &[_] = if state.finished { &[] } else { &[Part::Value, Part::Mean, Part::Variance] };
    let state = serde_json::to_string(state).map_err(|cause| Error::bad_file(path, cause))?;
    write(path, learner, parts, Some([(STATE_NOTE.into(), state)].into()))
}

fn write(path: &Path, learner: &dyn Learner, parts: &[Part], notes: Option<HashMap<String, String>>) -> Result<()> {
    let mut all = Vec::new();
    for (index, spec) in learner.network().weights().iter().enumerate() {
        for &part in parts {
            if let Some(values) = learner.read(index, part)? {
                all.extend(writing::store(&tensor_name(&spec.name, part), &spec.shape, values, Form::F32));
            }
        }
    }
    writing::write(path, &all, notes)
}

pub(super) struct Checkpoint {
    pub state: State,
    file: TensorFile,
}

impl Checkpoint {
    /// Refuses that of another run.
    pub fn open(path: &Path, identity: &Value) -> Result<Self> {
        let file = TensorFile::open(path)?;
        let note = file.notes.get(STATE_NOTE).map_or("", String::as_str);
        let state: State = serde_json::from_str(note).map_err(|cause| Error::bad_file(path, cause))?;
        match first_difference(&state.identity, identity) {
            Some(difference) => Err(Error::DifferentRun(difference)),
            None => Ok(Self { state, file }),
        }
    }

    pub fn restore(
        self,
        network: &Network,
        new_learner: impl FnOnce(Vec<Values>) -> Result<Box<dyn Learner>>,
    ) -> Result<(Box<dyn Learner>, State)> {
        let Self { state, file } = self;
        // Copied, because the next checkpoint replaces this file, and Windows will not while it is mapped.
        let copy = |values: Values| Box::new((*values).as_ref().to_vec()) as Values;
        let values = network.weights().par_iter().map(|spec| file.get(&spec.name, &spec.shape).map(copy));
        let mut learner = new_learner(values.collect::<Result<_>>()?)?;
        for (index, spec) in network.weights().iter().enumerate() {
            if learner.read(index, Part::Mean)?.is_some() {
                let [mean, variance] =
                    [Part::Mean, Part::Variance].map(|part| file.get(&tensor_name(&spec.name, part), &spec.shape));
                learner.restore(index, (*mean?).as_ref(), (*variance?).as_ref())?;
            }
        }
        Ok((learner, state))
    }
}
