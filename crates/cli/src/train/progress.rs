//! Shows a run as it goes, and turns Ctrl-C into a checkpoint.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use haoping::train::{Epoch, Event, MOST_ENCODER_TOKENS, Observer, SplitSummary};
use indicatif::{HumanDuration, ProgressBar};

use crate::evaluate::percent;
use crate::terminal::{self, Downloads};

/// Where there is no terminal to draw a bar on, a log gets a line this often.
const LOG_GAP: Duration = Duration::from_secs(30);

static STOP: AtomicBool = AtomicBool::new(false);

pub struct Progress {
    resuming: bool,
    downloads: Downloads,
    bar: OnceLock<ProgressBar>,
    first_step: AtomicU64,
    logged: Mutex<Instant>,
}

impl Progress {
    pub fn new(resuming: bool) -> Self {
        Self { resuming, downloads: Downloads::default(), bar: OnceLock::new(), first_step: AtomicU64::new(0), logged: Mutex::new(Instant::now()) }
    }

    fn start(&self, step: u64, steps: u64) {
        match step {
            0 if self.resuming => terminal::note("there is no checkpoint to resume from, so the run starts afresh"),
            0 => {}
            _ => terminal::note(format_args!("resuming after step {step} of {steps}")),
        }
        self.first_step.store(step, Ordering::Relaxed);
        self.bar.get_or_init(|| terminal::plain_bar(steps).with_position(step));
        // Without a handler, a signal ends the run as `kill -9` would, which it also survives.
        let _ = ctrlc::set_handler(|| {
            if STOP.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
            terminal::note("\nsaving a checkpoint; press Ctrl-C again to quit without it");
        });
    }

    fn show(&self, bar: &ProgressBar, message: String) {
        if bar.is_hidden()
            && let Ok(mut logged) = self.logged.lock()
            && logged.elapsed() > LOG_GAP
        {
            *logged = Instant::now();
            terminal::note(&message);
        }
        bar.set_message(message);
    }
}

impl Observer for Progress {
    fn event(&self, event: Event) {
        match (event, self.bar.get()) {
            (Event::Download(download), _) => self.downloads.show(download),
            (Event::Data { labels, splits }, _) => show_data(labels, splits),
            (Event::Started { step, steps }, _) => self.start(step, steps),
            (Event::Step { step, loss }, Some(bar)) => {
                bar.set_position(step);
                let (steps, first) = (bar.length().unwrap_or(step), self.first_step.load(Ordering::Relaxed));
                // The mean over the run, which takes in the pauses for dev rows and checkpoints.
                let left = HumanDuration(bar.elapsed().mul_f64((steps - step) as f64 / (step - first) as f64));
                self.show(bar, format!("step {step} of {steps}, loss {loss:.3}, {left} left"));
            }
            (Event::Scoring { split, done, rows }, Some(bar)) => {
                self.show(bar, format!("{split} row {done} of {rows}"))
            }
            (Event::Epoch(epoch), Some(bar)) => bar.suspend(|| show_epoch(epoch)),
            (_, None) => {}
        }
    }

    fn should_stop(&self) -> bool {
        STOP.load(Ordering::Relaxed)
    }
}

fn show_data(labels: &[String], splits: &[SplitSummary]) {
    let header = [&[String::new()], labels, &["all", "also in train", "dropped"].map(String::from)].concat();
    let row = |split: &SplitSummary| {
        let counts = split.class_counts.iter().copied().chain([split.class_counts.iter().sum()]);
        let overlap = if split.split == "train" { String::new() } else { split.overlap.to_string() };
        let counts = counts.map(|count| count.to_string());
        [split.split.into()].into_iter().chain(counts).chain([overlap, split.dropped.to_string()]).collect()
    };
    terminal::note(terminal::aligned(&std::iter::once(header).chain(splits.iter().map(row)).collect::<Vec<_>>()));
    for SplitSummary { split, overlap, .. } in splits.iter().filter(|split| split.overlap > 0) {
        terminal::note(format_args!("warning: {overlap} {split} rows are also trained on, which flatters their score"));
    }
    if splits[0].dropped.too_long > 0 {
        terminal::note(format_args!(
            "an encoder trains on at most {MOST_ENCODER_TOKENS} tokens; --max-tokens cuts instead"
        ));
    }
}

fn show_epoch(epoch: &Epoch) {
    terminal::note(format_args!(
        "epoch {}: loss {:.4}, dev loss {:.4}, dev weighted F1 {}, {:.0} tokens/s{}",
        epoch.epoch,
        epoch.train_loss,
        epoch.dev_loss,
        percent(epoch.dev_weighted_f1),
        epoch.tokens as f64 / epoch.seconds,
        if epoch.kept { ", kept" } else { "" }
    ));
}
