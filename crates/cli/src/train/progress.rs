//! Shows a run as it goes, and turns Ctrl-C into a checkpoint.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use haoping::train::{Epoch, Event, MOST_ENCODER_TOKENS, Observer, SplitSummary};
use indicatif::{HumanDuration, ProgressBar};

use crate::evaluate::percent;
use crate::terminal::{self, Downloads};

/// Where there is no terminal to draw a bar on, a log gets a line this often.
const LOG_GAP: Duration = Duration::from_secs(30);

static STOP: AtomicBool = AtomicBool::new(false);

/// The bar of the run under way.
struct Run {
    bar: ProgressBar,
    first_step: u64,
    logged: Instant,
}

impl Run {
    fn show(&mut self, message: String) {
        if self.bar.is_hidden() && self.logged.elapsed() > LOG_GAP {
            self.logged = Instant::now();
            terminal::note(&message);
        }
        self.bar.set_message(message);
    }

    fn step(&mut self, step: u64, loss: f64) {
        self.bar.set_position(step);
        let steps = self.bar.length().unwrap_or(step);
        // The mean over the run, which takes in the pauses for dev rows and checkpoints.
        let left = HumanDuration(self.bar.elapsed().mul_f64((steps - step) as f64 / (step - self.first_step) as f64));
        self.show(format!("step {step} of {steps}, loss {loss:.3}, {left} left"));
    }
}

pub struct Progress {
    resuming: bool,
    downloads: Downloads,
    run: Mutex<Option<Run>>,
    data_shown: Once,
}

impl Progress {
    pub fn new(resuming: bool) -> Self {
        Self { resuming, downloads: Downloads::default(), run: Mutex::default(), data_shown: Once::new() }
    }

    fn start(&self, step: u64, steps: u64) -> Run {
        match step {
            0 if self.resuming => terminal::note("there is no checkpoint to resume from, so the run starts afresh"),
            0 => {}
            _ => terminal::note(format_args!("resuming after step {step} of {steps}")),
        }
        // Without a handler, a signal ends the run as `kill -9` would, which it also survives.
        let _ = ctrlc::set_handler(|| {
            if STOP.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
            terminal::note("\nsaving a checkpoint; press Ctrl-C again to quit without it");
        });
        Run { bar: terminal::plain_bar(steps).with_position(step), first_step: step, logged: Instant::now() }
    }
}

impl Observer for Progress {
    fn event(&self, event: Event) {
        let Ok(mut run) = self.run.lock() else { return };
        match (event, &mut *run) {
            (Event::Download(download), _) => self.downloads.show(download),
            (Event::Data { labels, splits }, _) => self.data_shown.call_once(|| show_data(labels, splits)),
            (Event::Teaching { done, texts }, run) => {
                let new =
                    || Run { bar: terminal::progress_bar(Some(texts as u64)), first_step: 0, logged: Instant::now() };
                let reading = run.get_or_insert_with(new);
                reading.bar.set_position(done as u64);
                reading.show(format!("the teacher has read {done} of {texts} texts"));
                run.take_if(|_| done == texts);
            }
            (Event::Contender { name, seed }, run) => {
                *run = None;
                terminal::note(format_args!("\n{name}, seed {seed}"));
            }
            (Event::Started { step, steps }, run) => *run = Some(self.start(step, steps)),
            (Event::Step { step, loss }, Some(run)) => run.step(step, loss),
            (Event::Scoring { split, done, rows }, Some(run)) => run.show(format!("{split} row {done} of {rows}")),
            (Event::Epoch(epoch), Some(run)) => run.bar.suspend(|| show_epoch(epoch)),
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
    let (number, dev_loss, f1) = (epoch.epoch, epoch.dev_loss, percent(epoch.dev_weighted_f1));
    let steps = format!("loss {:.4}, {:.0} tokens/s, ", epoch.train_loss, epoch.tokens as f64 / epoch.seconds);
    let (steps, kept) = (if epoch.tokens > 0 { &steps } else { "" }, if epoch.kept { ", kept" } else { "" });
    terminal::note(format_args!("epoch {number}: {steps}dev loss {dev_loss:.4}, dev weighted F1 {f1}{kept}"));
}
