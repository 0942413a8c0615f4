use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use haoping::train::{Data, Event, Keep, Observer, Output, Preset, Settings, train};
use haoping::{Architecture, Dataset, Error, Precision, Result};
use tempfile::TempDir;

use crate::support::*;

/// Asks a run to stop once it has done a number of steps.
pub struct StopAfter(pub AtomicU64);

impl Observer for StopAfter {
    fn event(&self, event: Event) {
        if let Event::Step { .. } = event {
            self.0.fetch_sub(1, Ordering::Relaxed);
        }
    }

    fn should_stop(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}

fn small() -> Settings {
    tiny("bilstm-att".parse().unwrap())
}

pub fn weights(folder: &Path) -> Vec<u8> {
    fs::read(folder.join("model.safetensors")).unwrap()
}

fn run(settings: &Settings, output: &Output, steps: u64) -> Result<()> {
    train(data(), settings, output, runtime(2, Precision::Auto), &StopAfter(steps.into())).map(drop)
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_seed_fixes_the_model() {
    for settings in [small(), tiny(Architecture::EBLA)] {
        let [first, again, other] = [1, 1, 2].map(|seed| {
            let folder = TempDir::new().unwrap();
            train_into(folder.path(), &Settings { seed, ..settings.clone() }).unwrap();
            weights(folder.path())
        });
        assert!(first == again && first != other);
    }
}

#[test]
fn a_run_that_is_stopped_again_and_again_ends_with_the_same_model() {
    for settings in [small(), Settings { freeze_layers: 1, ..tiny(Architecture::EBLA) }] {
        let (folder, settings) = (TempDir::new().unwrap(), Settings { keep: Keep::Last, ..settings });
        let [straight, broken] = ["straight", "broken"].map(|name| folder.path().join(name));
        train_into(&straight, &settings).unwrap();
        let resuming = Output { resume: true, ..output(&broken) };
        // Within an epoch, at its end before the dev rows, and across one.
        for (steps, reached) in [(2, 2), (1, 3), (4, 7)] {
            assert!(
                matches!(run(&settings, &resuming, steps), Err(Error::Interrupted { step, .. }) if step == reached)
            );
            assert!(!broken.exists());
        }
        run(&settings, &resuming, 99).unwrap();
        assert!(weights(&straight) == weights(&broken));
        assert_eq!(names(folder.path()), ["broken", "straight"]);
        assert_eq!(names(&broken), ["haoping.json", "history.jsonl", "model.safetensors", "vocabulary.json"]);
    }
}

/// Calls a function after each step.
struct AtStep<F>(F);

impl<F: Fn(u64) + Sync> Observer for AtStep<F> {
    fn event(&self, event: Event) {
        if let Event::Step { step, .. } = event {
            self.0(step);
        }
    }
}

#[test]
fn a_crash_between_checkpoints_leaves_the_best_weights_of_the_last_one() {
    let (folder, settings) = (TempDir::new().unwrap(), Settings { keep: Keep::BestLoss, ..small() });
    let [straight, crashed] = ["straight", "crashed"].map(|name| folder.path().join(name));
    let outcome = train_into(&straight, &settings).unwrap();
    assert!(outcome.history[1].kept);

    let (draft, first_best) = (folder.path().join("crashed.checkpoint/model"), std::sync::OnceLock::new());
    let crash = AtStep(|step| match step {
        4 => drop(first_best.set(weights(&draft))),
        8 => std::panic::resume_unwind(Box::new(())),
        _ => {}
    });
    let crashing = || train(data(), &settings, &output(&crashed), runtime(2, Precision::Auto), &crash);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(crashing)).is_err());
    assert!(first_best.get() == Some(&weights(&draft)));
    run(&settings, &Output { resume: true, ..output(&crashed) }, 99).unwrap();
    assert!(weights(&straight) == weights(&crashed));
}

#[test]
fn a_finished_run_that_could_not_take_its_place_needs_no_more_steps() {
    let folder = TempDir::new().unwrap();
    let [straight, blocked] = ["straight", "blocked"].map(|name| folder.path().join(name));
    train_into(&straight, &small()).unwrap();
    let block = AtStep(|_| fs::write(&blocked, "in the way").unwrap());
    train(data(), &small(), &output(&blocked), runtime(2, Precision::Auto), &block).unwrap_err();
    fs::remove_file(&blocked).unwrap();
    run(&small(), &Output { resume: true, ..output(&blocked) }, 0).unwrap();
    assert!(weights(&straight) == weights(&blocked));
}

#[test]
fn an_unfinished_run_is_neither_lost_nor_mixed_with_another() {
    let folder = TempDir::new().unwrap();
    let fresh = output(&folder.path().join("model"));
    run(&small(), &fresh, 1).unwrap_err();
    assert!(matches!(run(&small(), &fresh, 99), Err(Error::UnfinishedRun(_))));
    let other = Settings { epochs: 4, ..small() };
    assert!(message(run(&other, &Output { resume: true, ..fresh.clone() }, 99)).contains("epochs was 3 and is now 4"));
    run(&other, &Output { overwrite: true, ..fresh }, 99).unwrap();
}

#[test]
fn a_model_is_replaced_only_when_asked_and_only_by_a_finished_one() {
    let folder = TempDir::new().unwrap();
    let model = folder.path().join("model");
    train_into(&model, &small()).unwrap();
    let (before, other) = (weights(&model), Settings { seed: 2, ..small() });
    assert!(matches!(train_into(&model, &other), Err(Error::ModelExists(_))));
    let overwriting = Output { overwrite: true, ..output(&model) };
    run(&other, &overwriting, 4).unwrap_err();
    assert!(weights(&model) == before);
    run(&other, &overwriting, 99).unwrap();
    assert!(weights(&model) != before);
    assert_eq!(names(folder.path()), ["model"]);
}

#[test]
fn files_that_are_not_haopings_are_never_removed() {
    for foreign in ["model/notes.txt", "model.checkpoint/notes.txt"] {
        let folder = TempDir::new().unwrap();
        let (model, foreign) = (folder.path().join("model"), folder.path().join(foreign));
        train_into(&model, &small()).unwrap();
        fs::create_dir_all(foreign.parent().unwrap()).unwrap();
        fs::write(&foreign, "mine").unwrap();
        assert!(matches!(
            run(&small(), &Output { overwrite: true, ..output(&model) }, 99),
            Err(Error::OutputOccupied(_))
        ));
        assert!(foreign.exists());
    }
}

#[test]
fn a_loss_that_is_not_finite_stops_the_run_and_saves_no_model() {
    let folder = TempDir::new().unwrap();
    let result = train_into(&folder.path().join("model"), &Settings { learning_rate: 1e30, ..small() });
    assert!(matches!(result, Err(Error::Diverged { .. })));
    assert!(names(folder.path()).is_empty());
}

#[test]
fn the_best_epoch_is_kept_and_patience_ends_the_run() {
    // The dev labels are wrong on purpose, so learning makes the dev loss worse.
    let wrong = Dataset::new(
        "wrong",
        ROWS.map(|(text, label)| (text, if label == "positive" { "negative" } else { "positive" })),
    );
    let (folder, wrong) = (TempDir::new().unwrap(), wrong.unwrap());
    let settings = Settings { epochs: 40, patience: 4, patience_steps: 0, keep: Keep::BestLoss, ..small() };
    let data = Data { train: rows(), dev: Some(wrong.clone()), test: Some(wrong), aspects: None };
    let outcome = train(data, &settings, &output(folder.path()), runtime(2, Precision::F32), &()).unwrap();
    let best = outcome.history.iter().min_by(|a, b| a.dev_loss.total_cmp(&b.dev_loss)).unwrap();
    assert_eq!(outcome.history.len(), best.epoch + 4);
    let texts = ROWS.map(|row| row.0);
    let scores = scores(&load(folder.path()).unwrap(), &texts);
    let losses =
        scores.chunks(3).zip(ROWS).map(|(scores, (_, label))| -scores[if label == "positive" { 2 } else { 0 }].ln());
    assert!((f64::from(losses.sum::<f32>()) / 9.0 - best.dev_loss).abs() < 1e-4);
    assert_eq!(outcome.test.unwrap(), outcome.dev);
}

#[test]
fn class_weights_even_out_a_rare_class() {
    let rows = Dataset::new("rows", (0..20).map(|index| ("一样", if index < 4 { "rare" } else { "usual" }))).unwrap();
    for (class_weights, expected) in [(false, 0.2), (true, 0.5)] {
        let (folder, data) =
            (TempDir::new().unwrap(), Data { train: rows.clone(), dev: Some(rows.clone()), test: None, aspects: None });
        let settings = Settings { class_weights, epochs: 40, batch_size: 20, keep: Keep::Last, ..small() };
        train(data, &settings, &output(folder.path()), runtime(1, Precision::F32), &()).unwrap();
        assert!((scores(&load(folder.path()).unwrap(), &["一样"])[0] - expected).abs() < 0.05);
    }
}

#[test]
fn the_second_papers_preset_learns_two_classes_without_stop_words() {
    let folder = TempDir::new().unwrap();
    let settings =
        Settings { epochs: 1, least_steps: 0, ..Settings::with_preset(Architecture::TRANSFORMER, Preset::Paper) };
    let outcome = train_into(folder.path(), &settings).unwrap();
    let model = load(folder.path()).unwrap();
    assert_eq!(model.labels(), ["positive", "negative"]);
    assert_eq!((outcome.dev.rows, outcome.test), (6, None), "given dev rows, nothing is held out");
    assert_eq!(scores(&model, &["这个的质量，不错！"]), scores(&model, &["质量不错"]));
    assert_eq!(model.evaluate(&rows(), |_| {}).unwrap().classes[2].recall, 0.0, "it misses every neutral row");
}

#[test]
fn rows_that_cannot_be_learned_from_are_explained() {
    let cases: [(&[_], _); 2] = [(&[("好", "a"), ("很好", "a")], "two labels"), (&[("好", "a"), ("差", "b")], "--dev")];
    for (rows, expected) in cases {
        let (folder, train_rows) = (TempDir::new().unwrap(), Dataset::new("rows", rows.iter().copied()).unwrap());
        let data = Data { train: train_rows, dev: None, test: None, aspects: None };
        assert!(
            message(train(data, &small(), &output(folder.path()), runtime(1, Precision::Auto), &())).contains(expected)
        );
    }
}
