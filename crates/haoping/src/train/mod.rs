//! Training a model on labelled reviews.

mod checkpoint;
mod naive_bayes;
mod output;
mod plan;
mod record;
mod run;
mod settings;
pub(crate) mod splits;
mod vocabulary;

pub use checkpoint::Epoch;
pub(crate) use output::HISTORY_FILE;
pub use output::Output;
pub use plan::MOST_ENCODER_TOKENS;
pub(crate) use record::{first_difference, record};
pub use settings::{DEFAULT_ENCODER, Keep, Preset, Settings, VectorSource};
pub use splits::{Data, SplitSummary};

use std::time::Instant;

use crate::storage::manifest::{FORMAT_VERSION, MANIFEST_FILE, Manifest, Training};
use crate::storage::{VOCABULARY_FILE, write_text};
use crate::{Download, Evaluation, LoadOptions, Model, Result, Runtime, Scores};
use checkpoint::State;
use output::Workspace;
use plan::Plan;
use run::Run;
use splits::Splits;

pub enum Event<'a> {
    Download(&'a Download<'a>),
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
    settings.check(runtime)?;
    let pool = runtime.start()?;
    let workspace = Workspace::open(output)?;
    let (splits, plan, state) = pool.install(|| fit(data, settings, &workspace, output.resume, runtime, observer))?;

    let dev = state.kept.expect("the first epoch is always kept");
    let scores =
        |split: &str, data: &str, evaluation| Some(Scores { split: split.into(), data: data.into(), evaluation });
    let mut manifest = Manifest {
        format_version: FORMAT_VERSION,
        architecture: settings.architecture.to_string(),
        labels: splits.train.labels.clone(),
        text: plan.text,
        network: plan.network.config().clone(),
        training: Some(Training {
            data: splits.train.name.clone(),
            rows: splits.train.rows(),
            haoping_version: env!("CARGO_PKG_VERSION").into(),
            settings: record(settings),
        }),
        scores: scores("dev", &splits.dev.name, dev.clone()),
    };
    let draft = workspace.draft();
    write_text(&draft.join(VOCABULARY_FILE), &plan.tokenizer.to_json())?;
    write_text(&draft.join(MANIFEST_FILE), &manifest.to_json())?;
    let mut test = None;
    if let Some(rows) = &splits.test {
        // Through the saved files, so that the figure is the one that `evaluate` will give.
        let model = Model::open(&draft, &LoadOptions { runtime, ..LoadOptions::default() })?;
        let evaluation =
            model.evaluate(rows, |done| observer.event(Event::Scoring { split: "test", done, rows: rows.rows() }))?;
        manifest.scores = scores("test", &rows.name, evaluation.clone());
        write_text(&draft.join(MANIFEST_FILE), &manifest.to_json())?;
        test = Some(evaluation);
    }
    workspace.publish()?;
    Ok(Outcome { history: state.history, dev, test })
}

/// Leaves the best weights in the workspace's draft.
fn fit(
    data: Data,
    settings: &Settings,
    workspace: &Workspace,
    resume: bool,
    runtime: Runtime,
    observer: &dyn Observer,
) -> Result<(Splits, Plan, State)> {
    // Rows that come already split are not split further.
    let test_share = if data.dev.is_some() { 0.0 } else { settings.test_share };
    let mut splits = Splits::new(data, &Settings { test_share, ..settings.clone() })?;
    let (plan, origin) = Plan::new(settings, &splits.train, &|download| observer.event(Event::Download(download)))?;
    let (train, dev) = (&plan.encode_for_training(&mut splits.train)?, &plan.encode(&splits.dev)?);
    let labels = &splits.train.labels;
    observer.event(Event::Data { labels, splits: &splits.summary() });

    let identity = record::identity(settings, labels, [train, dev]);
    let new_learner = |values| runtime.learner(plan.network.clone(), values, settings.freeze_layers);
    let (learner, state) = if resume && workspace.checkpoint().exists() {
        drop(origin);
        checkpoint::load(&workspace.checkpoint(), &identity, &plan.network, new_learner)?
    } else {
        let started = Instant::now();
        let initial = plan.initial_weights(origin, settings, train)?;
        let current = Epoch { setup_seconds: started.elapsed().as_secs_f64(), ..Epoch::default() };
        workspace.start_afresh()?;
        (new_learner(initial), State { identity, current, ..State::default() })
    };
    let state = Run { settings, labels, train, dev, workspace, observer, learner, state }.finish()?;
    Ok((splits, plan, state))
}
