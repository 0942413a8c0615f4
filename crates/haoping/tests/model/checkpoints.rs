//! Hugging Face checkpoints and haoping's own folders, whole and damaged.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use haoping::train::Settings;
use haoping::{Architecture, Error, LoadOptions, Model};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn copy_of(name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    copy_folder(&fixture(name), folder.path());
    folder
}

fn set(file: &Path, key: &str, value: Value) {
    let mut json: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    json[key] = value;
    fs::write(file, json.to_string()).unwrap();
}

fn assert_gives_recorded_scores(name: &str) {
    let recorded = fs::read(fixture(&format!("expected/{name}.json"))).unwrap();
    let recorded: BTreeMap<String, Vec<f32>> = serde_json::from_slice(&recorded).unwrap();
    let model = load(&fixture(name)).unwrap();
    assert_eq!(model.labels(), ["positive", "neutral", "negative"]);
    for (text, expected) in recorded {
        assert!(largest_difference(&scores(&model, &[&text]), &expected) < 1e-5, "{name}: {text}");
    }
}

#[test]
fn classifiers_in_every_layout_give_the_probabilities_of_transformers() {
    ["bert", "ernie-1.0", "ernie-3.0"].into_iter().for_each(assert_gives_recorded_scores);
}

#[test]
fn models_saved_in_format_1_still_give_their_scores() {
    ["format-1-ebla", "format-1-transformer"].into_iter().for_each(assert_gives_recorded_scores);
}

#[test]
fn a_missing_or_misshapen_tensor_is_named() {
    let cases = [
        ("num_hidden_layers", 3, "has no tensor bert.encoder.layer.2.attention.self.query.weight"),
        ("intermediate_size", 30, "ernie.encoder.layer.0.intermediate.dense.weight"),
    ];
    for (key, value, expected) in cases {
        let (encoder, out) = (copy_of("ernie-3.0"), TempDir::new().unwrap());
        set(&encoder.path().join("config.json"), key, json!(value));
        let settings = Settings { encoder: encoder.path().to_str().map(String::from), ..tiny(Architecture::EBLA) };
        for message in [message(load(encoder.path())), message(train_into(out.path(), &settings))] {
            assert!(message.contains(expected), "{message}");
        }
    }
}

#[test]
fn a_checkpoint_that_haoping_would_misread_is_refused() {
    let cases = [
        ("model_type", json!("roberta"), "roberta"),
        ("hidden_act", json!("silu"), "silu"),
        ("position_embedding_type", json!("relative_key"), "absolute"),
        ("problem_type", json!("multi_label_classification"), "one label"),
        ("num_attention_heads", json!(0), "heads"),
        ("num_hidden_layers", json!(10_000_000), "256 layers"),
        ("vocab_size", json!(5), "vocab_size"),
    ];
    for (key, value, expected) in cases {
        let folder = copy_of("bert");
        set(&folder.path().join("config.json"), key, value);
        let message = message(load(folder.path()));
        assert!(message.contains(expected), "{key}: {message}");
    }
}

#[test]
fn numbered_classes_take_the_given_names() {
    let folder = copy_of("bert");
    set(&folder.path().join("config.json"), "id2label", Value::Null);
    assert_eq!(load(folder.path()).unwrap().labels(), ["LABEL_0", "LABEL_1", "LABEL_2"]);
    let options =
        LoadOptions { labels: Some(["差评", "中评", "好评"].map(String::from).into()), ..LoadOptions::default() };
    assert_eq!(Model::load(folder.path().to_str().unwrap(), &options).unwrap().labels(), ["差评", "中评", "好评"]);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let folder = copy_of("format-1-ebla");
    fs::write(folder.path().join("haoping.json"), r#"{"format_version": 2, "all": "changed"}"#).unwrap();
    assert!(matches!(load(folder.path()), Err(Error::NewerFormat { found: 2, .. })));
}

#[test]
fn a_file_that_was_cut_short_is_named() {
    let own = ["haoping.json", "model.safetensors", "vocabulary.json"].map(|file| ("format-1-ebla", file));
    let theirs = [("ernie-1.0", "pytorch_model.bin"), ("ernie-3.0", "pytorch_model.bin"), ("bert", "tokenizer.json")];
    for (name, file) in own.into_iter().chain(theirs) {
        let folder = copy_of(name);
        let bytes = fs::read(folder.path().join(file)).unwrap();
        for length in [0, bytes.len() / 2] {
            fs::write(folder.path().join(file), &bytes[..length]).unwrap();
            let message = message(load(folder.path()));
            assert!(message.contains(file), "{name}: {message}");
        }
    }
}
