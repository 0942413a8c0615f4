//! `haoping.json`: what a saved model is. A released version of this format must always load.

use std::path::Path;

use haoping_nn::NetworkConfig;
use haoping_text::TextSettings;
use serde::{Deserialize, Serialize};

use crate::aspects::tags;
use crate::{Error, Evaluation, Result};

pub(crate) const MANIFEST_FILE: &str = "haoping.json";
pub(crate) const FORMAT_VERSION: u64 = 1;

/// How a model did on reviews that it was not trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scores {
    /// `test`, or `dev` for the rows that the model was chosen on.
    pub split: String,
    pub data: String,
    pub evaluation: Evaluation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Training {
    pub data: String,
    pub rows: usize,
    /// The model that it was distilled from.
    pub teacher: Option<String>,
    pub haoping_version: String,
    /// A record for people; nothing reads it back.
    pub settings: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format_version: u64,
    pub architecture: String,
    pub labels: Vec<String>,
    pub text: TextSettings,
    pub network: NetworkConfig,
    pub training: Option<Training>,
    pub scores: Option<Scores>,
}

impl Manifest {
    pub fn parse(json: &str, path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let unreadable = |cause| Error::bad_file(path, cause);
        let found = serde_json::from_str::<Versioned>(json).map_err(unreadable)?.format_version;
        if found > FORMAT_VERSION {
            return Err(Error::NewerFormat { path: path.into(), found, supported: FORMAT_VERSION });
        }
        let manifest: Self = serde_json::from_str(json).map_err(unreadable)?;
        let (labels, classes) = (manifest.labels.len(), manifest.network.classes);
        if labels != classes {
            return Err(Error::bad_file(path, format!("it names {labels} labels for {classes} classes")));
        }
        if ![0, tags::COUNT].contains(&manifest.network.tags) {
            return Err(Error::bad_file(path, format!("a network has {} tags or none", tags::COUNT)));
        }
        Ok(manifest)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a manifest has only string keys") + "\n"
    }
}
