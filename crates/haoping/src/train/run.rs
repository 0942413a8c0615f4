//! The training loop. What a step does depends only on the seed and its number, so a resumed run
//! ends with the same model as one that was never stopped.

use std::time::{Duration, Instant};

use haoping_nn::{Learner, Step, Targets};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::checkpoint::{self, Epoch, State};
use super::output::{HISTORY_FILE, Workspace};
use super::row::Row;
use super::{Event, Keep, Observer, Settings};
use crate::storage::{WEIGHTS_FILE, write_text};
use crate::{Error, Evaluation, Result, batching};

/// A larger batch is worked in pieces whose gradients add up, which bounds memory.
const TRAINING_TOKENS: usize = 3072;
/// Between checkpoints pass at least these many times as long as one takes, within the two limits.
const CHECKPOINT_COST_RATIO: u32 = 60;
const CHECKPOINT_GAPS: [Duration; 2] = [Duration::from_secs(20), Duration::from_secs(300)];

pub(super) struct Run<'a> {
    pub settings: &'a Settings,
    pub labels: &'a [String],
    pub train: &'a [Row],
    pub dev: &'a [Row],
    pub workspace: &'a Workspace,
    pub observer: &'a dyn Observer,
    pub learner: Box<dyn Learner>,
    pub state: State,
    /// Whether an epoch has been kept since the last checkpoint.
    pub has_newer_best: bool,
}

impl Run<'_> {
    fn steps_per_epoch(&self) -> u64 {
        if self.settings.architecture.is_counted() {
            0
        } else {
            self.train.len().div_ceil(self.settings.batch_size) as u64
        }
    }

    fn steps(&self) -> u64 {
        self.steps_per_epoch() * self.settings.epochs_for(self.steps_per_epoch()) as u64
    }

    pub fn finish(mut self) -> Result<State> {
        self.observer.event(Event::Started { step: self.state.current.step, steps: self.steps() });
        let class_weights = self.class_weights();
        let mut checkpoint_due = Instant::now() + CHECKPOINT_GAPS[0];
        while !self.state.finished {
            let epoch = self.state.history.len();
            let mut rng = ChaCha8Rng::seed_from_u64(self.settings.seed);
            rng.set_stream(epoch as u64);
            let mut order: Vec<_> = self.train.iter().collect();
            order.shuffle(&mut rng);
            let batches = order.chunks(self.settings.batch_size).map(|rows| (rows, rng.random()));
            let done = self.state.current.step - epoch as u64 * self.steps_per_epoch();
            for (rows, seed) in batches.take(self.steps_per_epoch() as usize).skip(done as usize) {
                self.stop_if_asked()?;
                self.step(rows, &class_weights, seed)?;
                if Instant::now() > checkpoint_due {
                    checkpoint_due = self.checkpoint()?;
                }
            }
            self.end_epoch()?;
            if epoch == 0 || self.state.finished || Instant::now() > checkpoint_due {
                checkpoint_due = self.checkpoint()?;
            }
        }
        Ok(self.state)
    }

    fn is_done(&self) -> bool {
        let history = &self.state.history;
        let stale = history.iter().rfind(|epoch| epoch.kept).is_some_and(|kept| {
            history.len() - kept.epoch >= self.settings.patience
                && self.state.current.step - kept.step >= self.settings.patience_steps
        });
        stale || history.len() == self.settings.epochs_for(self.steps_per_epoch())
    }

    fn class_weights(&self) -> Vec<f32> {
        let mut counts = vec![0usize; self.labels.len()];
        self.train.iter().filter_map(|row| row.label).for_each(|label| counts[label] += 1);
        let even = self.train.len() as f32 / counts.len() as f32;
        counts.iter().map(|&count| if self.settings.class_weights { even / count.max(1) as f32 } else { 1.0 }).collect()
    }

    fn step(&mut self, rows: &[&Row], class_weights: &[f32], seed: u64) -> Result<()> {
        let (started, number, classes) = (Instant::now(), self.state.current.step + 1, self.labels.len());
        let weight = |row: &Row| row.label.map_or(1.0, |label| class_weights[label]);
        let total_weight: f32 = rows.iter().map(|row| weight(row)).sum();
        let reviews: Vec<_> = rows.iter().map(|row| &row.tokens).collect();
        let mut loss = 0.0;
        let budget = self.learner.piece_tokens().unwrap_or(TRAINING_TOKENS);
        for (index, piece) in batching::pieces(&reviews, budget).iter().enumerate() {
            let mut targets = Targets::default();
            for row in piece.places.iter().map(|&place| rows[place]) {
                row.add_to(&mut targets, classes, weight(row) / total_weight, (rows.len() as f32).recip());
            }
            loss +=
                f64::from(self.learner.accumulate(&piece.batch, &targets, Some(seed.wrapping_add(index as u64)))?);
            self.state.current.tokens += piece.batch.tokens() as u64;
        }
        let norm = self.learner.gradient_norm()?;
        if !(loss + norm).is_finite() {
            return Err(Error::Diverged { step: number });
        }
        self.learner.step(Step {
            number,
            learning_rate: self.settings.rate(number, self.steps()),
            weight_decay: self.settings.weight_decay,
            gradient_scale: (self.settings.clip / (norm + 1e-6)).min(1.0),
        })?;
        let current = &mut self.state.current;
        current.step = number;
        current.train_loss += loss;
        current.seconds += started.elapsed().as_secs_f64();
        self.observer.event(Event::Step { step: number, loss });
        Ok(())
    }

    fn end_epoch(&mut self) -> Result<()> {
        let (dev_loss, evaluation) = self.evaluate()?;
        let current = &self.state.current;
        if !dev_loss.is_finite() {
            return Err(Error::Diverged { step: current.step });
        }
        let kept = self.state.history.iter().rfind(|epoch| epoch.kept).is_none_or(|best| match self.settings.keep {
            Keep::BestF1 => (evaluation.weighted_f1, -dev_loss) > (best.dev_weighted_f1, -best.dev_loss),
            Keep::BestLoss => dev_loss < best.dev_loss,
            Keep::Last => true,
        });
        let epoch = Epoch {
            epoch: self.state.history.len() + 1,
            train_loss: current.train_loss / self.steps_per_epoch().max(1) as f64,
            dev_loss,
            dev_accuracy: evaluation.accuracy,
            dev_weighted_f1: evaluation.weighted_f1,
            dev_macro_f1: evaluation.macro_f1,
            dev_macro_recall: evaluation.macro_recall,
            kept,
            ..current.clone()
        };
        if kept {
            self.state.kept = Some(evaluation);
        }
        self.observer.event(Event::Epoch(&epoch));
        self.state.current = Epoch { step: epoch.step, ..Epoch::default() };
        self.state.history.push(epoch);
        self.state.finished = self.is_done();
        if kept && (self.state.finished || self.settings.keep != Keep::Last) {
            checkpoint::save_weights(&self.workspace.newer_best(), &*self.learner)?;
            self.has_newer_best = true;
        }
        let line = |epoch| serde_json::to_string(epoch).expect("an epoch has only string keys") + "\n";
        write_text(&self.workspace.draft().join(HISTORY_FILE), &self.state.history.iter().map(line).collect::<String>())
    }

    /// The mean loss on the dev rows, and the scores.
    fn evaluate(&mut self) -> Result<(f64, Evaluation)> {
        let (mut loss, mut predicted) = (0.0, Vec::new());
        for rows in batching::runs(self.dev, batching::tokens_per_round(&*self.learner), |row| row.tokens.ids.len()) {
            self.stop_if_asked()?;
            self.observer.event(Event::Scoring { split: "dev", done: predicted.len(), rows: self.dev.len() });
            let reviews: Vec<_> = rows.iter().map(|row| &row.tokens).collect();
            for (row, logits) in rows.iter().zip(batching::logits(&*self.learner, &reviews)?) {
                let logs = batching::log_probabilities(&logits.classes).enumerate();
                loss -= logs.map(|(class, log)| f64::from(row.target(class) * log)).sum::<f64>();
                predicted.extend(batching::best(&logits.classes));
            }
        }
        let truth: Vec<_> = self.dev.iter().filter_map(|row| row.label).collect();
        Ok((loss / truth.len() as f64, Evaluation::new(self.labels, &truth, &predicted)))
    }

    fn stop_if_asked(&mut self) -> Result<()> {
        if !self.observer.should_stop() {
            return Ok(());
        }
        self.checkpoint()?;
        Err(Error::Interrupted { step: self.state.current.step, steps: self.steps() })
    }

    /// Returns when the next one is due.
    fn checkpoint(&mut self) -> Result<Instant> {
        let started = Instant::now();
        // A run that goes on from a checkpoint must find the weights that were the best by then.
        if std::mem::take(&mut self.has_newer_best) {
            let (best, draft) = (self.workspace.newer_best(), self.workspace.draft().join(WEIGHTS_FILE));
            std::fs::rename(&best, draft).map_err(Error::io(&best))?;
        }
        checkpoint::save(&self.workspace.checkpoint(), &*self.learner, &self.state)?;
        Ok(Instant::now() + (started.elapsed() * CHECKPOINT_COST_RATIO).clamp(CHECKPOINT_GAPS[0], CHECKPOINT_GAPS[1]))
    }
}
