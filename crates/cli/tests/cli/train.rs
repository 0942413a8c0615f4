//! `haoping train`, `compare` and `vectors` on the example.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

fn command<'a>(name: &'a str, options: &'a str) -> Vec<&'a str> {
    [name, EXAMPLE].into_iter().chain(options.split(' ')).collect()
}

fn json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn stars_are_learned_from_and_the_rows_are_accounted_for_first() {
    let folder = TempDir::new().unwrap();
    let output =
        haoping(folder.path(), &command("train", "--arch textcnn --hidden-size 16 --epochs 6 -o m")).output().unwrap();
    let said = stderr(&output);
    assert!(output.status.success() && said.find("42 placeholder").unwrap() < said.find("epoch 1").unwrap(), "{said}");
    let scores: Value = serde_json::from_str(&stdout(folder.path(), &command("evaluate", "--model m --json"))).unwrap();
    assert!(scores["accuracy"].as_f64().unwrap() > scores["majority"]["accuracy"].as_f64().unwrap() + 0.1, "{scores}");
    let manifest = json(&folder.path().join("m/haoping.json"));
    assert_eq!(manifest["training"]["data"], "reviews.csv", "no path is saved");
    assert!(failure(folder.path(), &command("train", "--arch textcnn -o m"), 1).contains("--overwrite"));
}

#[test]
fn a_killed_run_resumes_to_the_same_model() {
    let folder = TempDir::new().unwrap();
    let options =
        |rest: &str| format!("--arch bilstm --hidden-size 8 --embedding-size 8 --epochs 12 --keep last -o {rest}");
    let mut child =
        haoping(folder.path(), &command("train", &options("killed"))).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    said.find(|line| line.as_ref().unwrap().starts_with("epoch 2")).unwrap().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();

    let resumed = haoping(folder.path(), &command("train", &options("killed --resume"))).output().unwrap();
    assert!(resumed.status.success() && stderr(&resumed).contains("resuming after step"), "{}", stderr(&resumed));
    stdout(folder.path(), &command("train", &options("whole")));
    let [killed, whole] =
        ["killed", "whole"].map(|name| fs::read(folder.path().join(name).join("model.safetensors")).unwrap());
    assert!(killed == whole);
}

#[test]
fn settings_that_cannot_work_are_refused_before_any_work() {
    let folder = folder_with("file", "");
    for (options, code, expected) in [
        ("--epochs 0 -o m", 2, "--epochs"),
        ("--learning-rate -1 -o m", 2, "--learning-rate"),
        ("--arch textcnn --freeze-layers 2 -o m", 2, "no use for"),
        ("--precision int8 -o m", 2, "int8"),
        ("--encoder ./missing -o m", 1, "missing"),
        ("-o file/m", 1, "file"),
    ] {
        let message = failure(folder.path(), &command("train", options), code);
        assert!(message.contains(expected), "{options}: {message}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn vectors_in_either_format_feed_training_alike() {
    let folder = TempDir::new().unwrap();
    let [text, binary] = ["words.vec", "words.bin"].map(|file| {
        stdout(folder.path(), &command("vectors", &format!("--size 12 --epochs 2 -o {file}")));
        let options = format!("--arch textcnn --hidden-size 4 --epochs 1 --vectors {file} -o {file}-model");
        stdout(folder.path(), &command("train", &options));
        fs::read(folder.path().join(format!("{file}-model/model.safetensors"))).unwrap()
    });
    assert!(text == binary);
    let file = fs::read_to_string(folder.path().join("words.vec")).unwrap();
    assert_eq!(file.lines().next().unwrap(), format!("{} 12", file.lines().count() - 1));
    assert!(file.contains("\n客服 "));
}

#[test]
fn compare_writes_its_table_and_a_page_in_which_labels_stay_text() {
    let rows: String = (0..40).map(|n| format!("很好{n},<b>good</b>\n太差{n},bad\n")).collect();
    let folder = folder_with("a.csv", &format!("text,label\n{rows}"));
    let args: Vec<_> =
        "compare a.csv --arch naive-bayes,textcnn --seeds 2 --epochs 2 --hidden-size 4 -o out".split(' ').collect();
    let table = stdout(folder.path(), &args);
    assert!(table.contains("naive-bayes") && table.contains("100.0 ± 0.0"), "{table}");
    let page = fs::read_to_string(folder.path().join("out/comparison.html")).unwrap();
    assert!(page.contains("good") && !page.contains("<b>") && page.contains("<polyline"));
    let comparison = json(&folder.path().join("out/comparison.json"));
    assert_eq!(comparison["sizes"], serde_json::json!([56, 8, 16]));
    assert_eq!(fs::read_to_string(folder.path().join("out/comparison.md")).unwrap().lines().count(), 4);
}
