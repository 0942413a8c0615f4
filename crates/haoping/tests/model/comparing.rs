use std::path::Path;

use haoping::compare::{Comparison, Contender, compare, lineup};
use haoping::train::{Data, Preset, Settings};
use haoping::{Dataset, Error, Precision, Result, Unit};
use tempfile::TempDir;

use crate::support::*;
use crate::training::{StopAfter, weights};

fn contender(name: &str, seeds: u64) -> Contender {
    Contender { name: name.into(), settings: tiny(name.parse().unwrap()), seeds }
}

fn run(contenders: &[Contender], folder: &Path, steps: u64) -> Result<Comparison> {
    let data = Data { test: Some(rows()), ..data() };
    compare(data, contenders, folder, runtime(2, Precision::Auto), &StopAfter(steps.into()))
}

#[test]
fn a_comparison_goes_on_from_where_it_stopped_and_takes_in_earlier_runs() {
    let [straight, broken] = [(); 2].map(|()| TempDir::new().unwrap());
    let contenders = [contender("textcnn", 2), contender("naive-bayes", 1)];
    let expected = run(&contenders, straight.path(), 99).unwrap();
    // A run has nine steps, so this stops the second seed. The rest must then fit in seven.
    assert!(matches!(run(&contenders[..1], broken.path(), 12), Err(Error::Interrupted { .. })));
    run(&contenders[..1], broken.path(), 7).unwrap();
    let resumed = run(&contenders[1..], broken.path(), 1).unwrap();
    let losses = |comparison: &Comparison| -> Vec<_> {
        let runs = comparison.rows.iter().flat_map(|row| row.runs.iter().map(move |run| (row.name.clone(), run)));
        runs.map(|(name, run)| (name, run.seed, run.history.last().unwrap().dev_loss, run.predicted.clone())).collect()
    };
    assert_eq!(losses(&resumed), losses(&expected));
    assert_eq!((losses(&resumed).len(), resumed.pairs.len()), (3, 2));
    assert_eq!(load(&broken.path().join("textcnn/seed-2")).unwrap().info().architecture, "textcnn");
}

#[test]
fn a_contender_gets_the_same_model_in_any_company() {
    let with = |name: &str, change: fn(Settings) -> Settings| Contender {
        name: name.into(),
        settings: change(tiny("bilstm".parse().unwrap())),
        seeds: 2,
    };
    let contenders = [
        contender("textcnn", 2),
        with("alike", |settings| settings),
        with("words", |settings| Settings { tokens: Unit::Words, ..settings }),
        with("narrow", |settings| Settings { tokens: Unit::Words, embedding_size: 8, ..settings }),
    ];
    let together = TempDir::new().unwrap();
    run(&contenders, together.path(), 999).unwrap();
    for Contender { name, settings, .. } in &contenders[1..] {
        let alone = TempDir::new().unwrap();
        train_into(alone.path(), &Settings { seed: 2, ..settings.clone() }).unwrap();
        assert!(weights(alone.path()) == weights(&together.path().join(name).join("seed-2")), "{name}");
    }
}

#[test]
fn runs_on_other_rows_or_settings_are_not_mixed_in() {
    let (folder, first) = (TempDir::new().unwrap(), contender("textcnn", 1));
    run(std::slice::from_ref(&first), folder.path(), 99).unwrap();
    let longer = Contender { settings: Settings { epochs: 4, ..first.settings.clone() }, ..first.clone() };
    assert!(message(run(&[longer], folder.path(), 99)).contains("epochs was 3 and is now 4"));
    let data = Data { test: Some(Dataset::new("fewer", ROWS[1..].iter().copied()).unwrap()), ..data() };
    assert!(message(compare(data, &[first], folder.path(), runtime(2, Precision::Auto), &())).contains("test was"));
}

#[test]
fn named_sets_hold_each_papers_models_once() {
    let first = lineup(&["first-paper"], Preset::Paper).unwrap();
    assert_eq!(first.iter().map(|contender| contender.seeds).collect::<Vec<_>>(), [3, 3, 3, 3, 1, 1, 1, 1, 1]);
    let second = lineup(&["second-paper", "ablation"], Preset::Paper).unwrap();
    assert_eq!(second.len(), 9);
    assert!(second.iter().all(|contender| contender.settings.two_class && contender.settings.tokens == Unit::Words));
    assert!(message(lineup(&["lstm"], Preset::Laptop)).contains("bilstm-att"));
}
