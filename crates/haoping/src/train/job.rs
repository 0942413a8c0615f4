//! One run from rows to a saved model.

use std::time::{Duration, Instant};

use super::checkpoint::{Checkpoint, State};
use super::output::Workspace;
use super::plan::Plan;
use super::row::TagSources;
use super::run::Run;
use super::splits::Splits;
use super::{Data, Epoch, Event, Observer, Outcome, Reused, Settings, record, student};
use crate::storage::manifest::{FORMAT_VERSION, MANIFEST_FILE, Manifest, Training};
use crate::storage::{VOCABULARY_FILE, WEIGHTS_FILE, write_text};
use crate::{LoadOptions, Model, Result, Runtime, Scores};

pub(super) struct Job<'a> {
    pub settings: &'a Settings,
    pub runtime: Runtime,
    pub observer: &'a dyn Observer,
    pub resume: bool,
    pub teacher: Option<&'a Model>,
}

impl Job<'_> {
    pub fn run(&self, data: Data, tags: TagSources, workspace: Workspace, reused: &mut Reused) -> Result<Outcome> {
        let Self { settings, runtime, observer, .. } = *self;
        let (splits, plan, state) = runtime.start()?.install(|| self.fit(data, tags, &workspace, reused))?;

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
                teacher: self.teacher.map(|teacher| teacher.info().name.clone()),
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
            let evaluation = model
                .evaluate(rows, |done| observer.event(Event::Scoring { split: "test", done, rows: rows.rows() }))?;
            manifest.scores = scores("test", &rows.name, evaluation.clone());
            write_text(&draft.join(MANIFEST_FILE), &manifest.to_json())?;
            test = Some(evaluation);
        }
        workspace.publish()?;
        Ok(Outcome { history: state.history, dev, dev_name: splits.dev.name, test })
    }

    /// Leaves the best weights in the workspace's draft.
    fn fit(
        &self,
        data: Data,
        tags: TagSources,
        workspace: &Workspace,
        reused: &mut Reused,
    ) -> Result<(Splits, Plan, State)> {
        let Self { settings, runtime, observer, .. } = *self;
        // Rows that come already split are not split further.
        let test_share = if data.dev.is_some() { 0.0 } else { settings.test_share };
        let mut splits = Splits::new(data, &Settings { test_share, ..settings.clone() })?;
        let (plan, origin) = Plan::new(settings, &splits.train, tags.any(), reused, &|download| {
            observer.event(Event::Download(download))
        })?;
        let train = &plan.encode_for_training(&mut splits, &tags)?;
        // Only their labels are scored.
        let dev = &plan.encode(&splits.dev, &TagSources::default())?;
        drop(tags);
        let labels = &splits.train.labels;
        observer.event(Event::Data { labels, splits: &splits.summary() });

        let identity = record::identity(settings, labels, [train, dev]);
        let new_learner = |values| runtime.learner(plan.network.clone(), values, settings.freeze_layers);
        let finish = |learner, state| {
            Run { settings, labels, train, dev, workspace, observer, learner, state, has_newer_best: false }.finish()
        };
        let state = if self.resume && workspace.checkpoint().exists() {
            drop(origin);
            match Checkpoint::open(&workspace.checkpoint(), &identity)? {
                Checkpoint { state, .. } if state.finished => state,
                checkpoint => {
                    let (learner, state) = checkpoint.restore(&plan.network, new_learner)?;
                    finish(learner, state)?
                }
            }
        } else {
            let started = Instant::now();
            reused.spared = Duration::ZERO;
            let initial = plan.initial_weights(origin, settings, train, reused)?;
            let current =
                Epoch { setup_seconds: (started.elapsed() + reused.spared).as_secs_f64(), ..Epoch::default() };
            reused.release();
            workspace.start_afresh()?;
            finish(new_learner(initial)?, State { identity, current, ..State::default() })?
        };
        if self.teacher.is_some() {
            student::finish(&workspace.draft().join(WEIGHTS_FILE), &plan.network, dev, runtime)?;
        }
        Ok((splits, plan, state))
    }
}
