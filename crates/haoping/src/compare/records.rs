//! A comparison's folder, which remembers its split, each contender's settings and each finished run.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Contender, Row, Run};
use crate::storage::tensors::fingerprint;
use crate::storage::{entries, read_json, read_text, write_text};
use crate::train::{self, Epoch, HISTORY_FILE};
use crate::{Dataset, Error, Result};

const SPLIT_FILE: &str = "split.json";
const SETTINGS_FILE: &str = "settings.json";

pub(super) struct Records(PathBuf);

impl Records {
    /// Takes an empty folder, or one with runs on the same rows.
    pub fn open(folder: &Path, splits: [&Dataset; 3]) -> Result<Self> {
        let path = folder.join(SPLIT_FILE);
        if !path.exists()
            && let Some(foreign) = entries(folder)?.pop()
        {
            return Err(Error::OutputOccupied(foreign));
        }
        let [train, dev, test] = splits.map(|rows| {
            let parts = rows.examples.iter().map(|row| format!("{}:{}:{}", row.label, row.text.len(), row.text));
            format!("{} rows ({})", rows.rows(), fingerprint(parts))
        });
        keep_same(&path, &json!({ "labels": splits[0].labels, "train": train, "dev": dev, "test": test }))?;
        Ok(Self(folder.into()))
    }

    /// Refuses a contender that has runs here with other settings.
    pub fn claim(&self, contender: &Contender) -> Result<()> {
        let folder = self.0.join(&contender.name);
        let path = folder.join(SETTINGS_FILE);
        let mut settings = train::record(&contender.settings);
        settings.as_object_mut().into_iter().for_each(|settings| drop(settings.remove("seed")));
        // Settings that never got as far as a checkpoint bind nothing.
        if entries(&folder)? == [path.clone()] {
            fs::remove_file(&path).map_err(Error::io(&path))?;
        }
        keep_same(&path, &settings)
    }

    pub fn model(&self, name: &str, seed: u64) -> PathBuf {
        self.0.join(name).join(format!("seed-{seed}"))
    }

    pub fn has(&self, name: &str, seed: u64) -> bool {
        self.model(name, seed).with_extension("json").exists()
    }

    pub fn add(&self, name: &str, run: &Run) -> Result<()> {
        let json = serde_json::to_string(run).expect("a run has only string keys");
        write_text(&self.model(name, run.seed).with_extension("json"), &json)
    }

    pub fn rows(&self, test_rows: usize, classes: usize) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for folder in entries(&self.0)?.into_iter().filter(|folder| folder.join(SETTINGS_FILE).exists()) {
            let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let mut runs = Vec::new();
            for path in
                entries(&folder)?.iter().filter(|path| name(path).starts_with("seed-") && name(path).ends_with(".json"))
            {
                let run: Run = read_json(path)?;
                if run.predicted.len() != test_rows || run.predicted.iter().any(|&label| label >= classes) {
                    return Err(Error::bad_file(path, "its predictions are not for these test rows"));
                }
                runs.push(run);
            }
            runs.sort_by_key(|run| run.seed);
            if !runs.is_empty() {
                rows.push(Row::new(name(&folder), read_json(&folder.join(SETTINGS_FILE))?, runs));
            }
        }
        Ok(rows)
    }
}

/// Writes `value` the first time, and afterwards insists on it.
fn keep_same(path: &Path, value: &Value) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    if !path.exists() {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        return write_text(path, &format!("{value:#}\n"));
    }
    match train::first_difference(&read_json(path)?, value) {
        Some(difference) => Err(Error::DifferentComparison { folder: folder.into(), difference }),
        None => Ok(()),
    }
}

/// A saved model's history, and its size in bytes.
pub(super) fn describe(model: &Path) -> Result<(Vec<Epoch>, u64)> {
    let path = model.join(HISTORY_FILE);
    let history = read_text(&path)?.lines().map(serde_json::from_str).collect::<serde_json::Result<_>>();
    let sizes = entries(model)?.into_iter().map(|file| Ok(file.metadata().map_err(Error::io(&file))?.len()));
    Ok((history.map_err(|cause| Error::bad_file(&path, cause))?, sizes.sum::<Result<_>>()?))
}
