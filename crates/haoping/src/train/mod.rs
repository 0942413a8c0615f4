//! Training a model on labelled reviews, or on what a teacher says of them.

mod answers;
mod checkpoint;
mod distill;
mod job;
mod naive_bayes;
mod output;
mod plan;
mod record;
mod row;
mod run;
mod settings;
pub(crate) mod splits;
mod student;
mod vocabulary;

pub use checkpoint::Epoch;
pub use distill::{Lesson, distill};
pub(crate) use output::HISTORY_FILE;
pub use output::Output;
pub use plan::MOST_ENCODER_TOKENS;
pub(crate) use record::{first_difference, record};
pub use settings::{DEFAULT_ENCODER, Keep, Preset, Settings, VectorSource};
pub use splits::{Data, SplitSummary};
pub(crate) use vocabulary::Reused;

use crate::storage::Stored;
use crate::{Download, Evaluation, LoadOptions, Model, Result, Runtime};
use answers::Answers;
use job::Job;
use output::Workspace;
use row::TagSources;

pub enum Event<'a> {
    Download(&'a Download<'a>),
    /// A teacher, or the model that is being adapted, reads the texts.
    Teaching {
        done: usize,
        texts: usize,
    },
    /// The rows that will be used.
    Data {
        labels: &'a [String],
        splits: &'a [SplitSummary],
    },
    /// A comparison turns to its next run.
    Contender {
        name: &'a str,
        seed: u64,
    },
    /// `step` is 0 unless the run was resumed.
    Started {
        step: u64,
        steps: u64,
    },
    Step {
        step: u64,
        loss: f64,
    },
    Scoring {
        split: &'static str,
        done: usize,
        rows: usize,
    },
    Epoch(&'a Epoch),
}

/// Hears how a run goes, and may stop it. `()` does neither.
pub trait Observer: Sync {
    fn event(&self, _event: Event) {}

    /// Once this is true, the run saves a checkpoint and ends with [`Interrupted`](crate::Error::Interrupted).
    fn should_stop(&self) -> bool {
        false
    }
}

impl Observer for () {}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub history: Vec<Epoch>,
    /// Of the weights that were kept.
    pub dev: Evaluation,
    /// Which rows those were.
    pub dev_name: String,
    pub test: Option<Evaluation>,
}

/// Trains a model and saves it. The same data, settings, thread count and CPU give the same model.
pub fn train(
    data: Data,
    settings: &Settings,
    output: &Output,
    runtime: Runtime,
    observer: &dyn Observer,
) -> Result<Outcome> {
    train_reusing(data, settings, output, runtime, observer, &mut Reused::default())
}

/// As [`train`], for one of several runs on the same training rows.
pub(crate) fn train_reusing(
    mut data: Data,
    settings: &Settings,
    output: &Output,
    runtime: Runtime,
    observer: &dyn Observer,
    reused: &mut Reused,
) -> Result<Outcome> {
    settings.check(runtime)?;
    if data.aspects.is_some() {
        settings.architecture.check_can_tag("leave out --aspects")?;
    }
    let workspace = Workspace::open(output)?;
    let mut tags = TagSources { marked: data.aspects.take(), answers: None, mark_weight: 1.0 };
    let downloading = &|download: &Download| observer.event(Event::Download(download));
    if let Some(name) = &settings.init
        && Stored::find(name, None, downloading)?.manifest.network.tags > 0
    {
        // Rows without marks would leave the aspects to drift, so the model is held to its own answers.
        let model = Model::load(name, &LoadOptions { runtime, max_tokens: settings.max_tokens, ..Default::default() })?;
        let marked = tags.marked.iter().flat_map(|marked| marked.0.keys().map(String::as_str));
        let texts: Vec<_> = data.train.examples.iter().map(|example| example.text.as_str()).chain(marked).collect();
        tags.answers = Some(Answers::gather(&model, &texts, None, observer)?);
    }
    Job { settings, runtime, observer, resume: output.resume, teacher: None }.run(data, tags, workspace, reused)
}
