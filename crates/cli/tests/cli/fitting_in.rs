//! `haoping export` and `haoping completions`.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../haoping/tests/fixtures");
const ROWS: &str = "text,label\n好,positive\n质量不错,positive\n差,negative\n物流太慢了,negative\n";

fn train(folder: &Path, encoder: &str, options: &[&str]) {
    let encoder = format!("{FIXTURES}/{encoder}");
    let common = ["train", "rows.csv", "--dev=rows.csv", "--arch=encoder", "--epochs=1", "-o=m", "--encoder", &encoder];
    stdout(folder, &[&common, options].concat());
}

fn scores(folder: &Path, model: &str) -> Vec<Value> {
    // A Hugging Face folder is read with no cleaning, so the last two agree only if the export carries it.
    let texts = ["--text=物流很快,满意!", "--text=OKAY 不错", "--text=質量不錯,退貨"];
    let lines =
        stdout(folder, &[&["predict", "--format=jsonl", "--precision=f32", "--model", model], &texts[..]].concat());
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["scores"].take()).collect()
}

#[test]
fn an_export_is_a_hugging_face_classifier_with_the_same_scores() {
    for encoder in ["bert", "ernie-1.0", "ernie-3.0"] {
        let folder = folder_with("rows.csv", ROWS);
        train(folder.path(), encoder, &[]);
        stdout(folder.path(), &["export", "--model=m", "-o", "new/hf"]);
        assert_eq!(scores(folder.path(), "new/hf"), scores(folder.path(), "m"), "{encoder}");
        assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1, "no draft is left");
    }
}

#[test]
fn an_export_says_that_it_drops_the_head_for_aspects() {
    let folder = folder_with("rows.csv", ROWS);
    let marked = r#"{"text":"物流太慢了","aspects":[{"aspect":"logistics","polarity":"negative","start":0,"end":5}]}"#;
    fs::write(folder.path().join("marked.jsonl"), marked).unwrap();
    train(folder.path(), "bert", &["--aspects=marked.jsonl"]);
    let said = stderr(&haoping(folder.path(), &["export", "--model=m", "-o=hf"]).output().unwrap());
    assert!(said.contains("aspects and alerts is left out"), "{said}");
    for (exported, own) in scores(folder.path(), "hf").iter().zip(scores(folder.path(), "m")) {
        assert!((exported["positive"].as_f64().unwrap() - own["positive"].as_f64().unwrap()).abs() < 1e-5);
    }
}

#[test]
fn an_export_replaces_nothing_and_refuses_what_transformers_would_score_otherwise() {
    let folder = folder_with("rows.csv", ROWS);
    train(folder.path(), "bert", &["--drop-stop-words"]);
    let refusal = |model: &str, output, code| failure(folder.path(), &["export", "--model", model, "-o", output], code);
    assert!(refusal("m", "hf", 2).contains("stop words"));
    assert!(refusal(&format!("{FIXTURES}/format-1-ebla"), "hf", 2).contains("--arch encoder"));
    for taken in ["m", "rows.csv"] {
        assert!(refusal(&format!("{FIXTURES}/bert"), taken, 1).contains("is in the way"));
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn completions_name_the_commands_and_their_options() {
    let folder = TempDir::new().unwrap();
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        let script = stdout(folder.path(), &["completions", shell]);
        assert!(script.contains("analyze") && script.contains("text-column"), "{shell}");
    }
    assert!(failure(folder.path(), &["completions", "csh"], 2).contains("bash"));
}
