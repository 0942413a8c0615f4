use std::fs;
use std::path::{Path, PathBuf};

use haoping::train::{Data, Outcome, Output, Settings, train};
use haoping::{Architecture, Dataset, LoadOptions, Model, Precision, Result, Runtime, Shape, Unit};

/// Invented, in the characters that the fixture checkpoints know.
pub const ROWS: [(&str, &str); 9] = [
    ("好", "positive"),
    ("物流很快,满意", "positive"),
    ("质量不错!", "positive"),
    ("一般", "neutral"),
    ("质量一般。", "neutral"),
    ("物流一般,安装一般", "neutral"),
    ("差", "negative"),
    ("物流太慢了,退货", "negative"),
    ("安装师傅乱收费", "negative"),
];

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(|entry| entry.unwrap()) {
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

pub fn rows() -> Dataset {
    Dataset::new("rows", ROWS).unwrap()
}

/// The rows are their own dev set, so a model that learns them scores 1.
pub fn data() -> Data {
    Data { train: rows(), dev: Some(rows()), test: None, aspects: None }
}

pub fn tiny(architecture: Architecture) -> Settings {
    Settings {
        encoder: architecture.has_encoder().then(|| fixture("ernie-1.0").to_str().unwrap().into()),
        embedding_size: 12,
        shape: Shape { hidden: Some(8), ..Shape::default() },
        tokens: Unit::Characters,
        epochs: 3,
        least_steps: 0,
        batch_size: 3,
        learning_rate: 1e-2,
        ..Settings::new(architecture)
    }
}

pub fn output(folder: &Path) -> Output {
    Output { folder: folder.into(), ..Output::default() }
}

pub fn runtime(threads: usize, precision: Precision) -> Runtime {
    Runtime { threads: threads.try_into().ok(), precision, ..Runtime::default() }
}

pub fn train_into(folder: &Path, settings: &Settings) -> Result<Outcome> {
    train(data(), settings, &output(folder), runtime(2, Precision::Auto), &())
}

pub fn load_on(folder: &Path, runtime: Runtime) -> Result<Model> {
    Model::load(folder.to_str().unwrap(), &LoadOptions { runtime, ..LoadOptions::default() })
}

pub fn load(folder: &Path) -> Result<Model> {
    load_on(folder, runtime(2, Precision::F32))
}

pub fn scores(model: &Model, texts: &[impl AsRef<str> + Sync]) -> Vec<f32> {
    model.predict(texts).unwrap().into_iter().flat_map(|prediction| prediction.scores).collect()
}

pub fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    assert!(!a.is_empty() && a.len() == b.len(), "{} scores against {}", a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

pub fn message<T>(result: Result<T>) -> String {
    result.err().expect("an error").to_string()
}
