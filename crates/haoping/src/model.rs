//! A trained model, ready to predict.

use std::path::Path;
use std::sync::OnceLock;

use haoping_nn::{Network, Predictor};
use haoping_text::{Encoded, Status, Tokenizer};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::storage::manifest::{MANIFEST_FILE, Manifest};
use crate::storage::tensors::TensorFile;
use crate::storage::{Stored, huggingface};
use crate::{Download, Error, Result, Runtime, Scores, batching, hub};

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub runtime: Runtime,
    /// Cuts each review to this many tokens, in place of any limit that the model was trained with.
    pub max_tokens: Option<usize>,
    /// Names for the classes of a Hugging Face model that calls them `LABEL_0`, `LABEL_1` and so on.
    pub labels: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct ModelInfo {
    pub name: String,
    /// The SHA-256 of the weights file.
    pub hash: String,
    pub architecture: String,
    pub trained_on: Option<String>,
    pub scores: Option<Scores>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub status: Status,
    /// A probability for each of [`Model::labels`]; empty unless the status is `Ok`.
    pub scores: Vec<f32>,
}

impl Prediction {
    /// The place of the likeliest label.
    pub fn best(&self) -> Option<usize> {
        batching::best(&self.scores)
    }
}

pub struct Model {
    name: String,
    manifest: Manifest,
    tokenizer: Tokenizer,
    tensors: TensorFile,
    predictor: Box<dyn Predictor>,
    pool: ThreadPool,
    info: OnceLock<ModelInfo>,
}

impl Model {
    /// The model inside this library.
    pub fn builtin(options: &LoadOptions) -> Result<Self> {
        Self::new("built-in".into(), options.runtime.start()?, Stored::builtin()?, options)
    }

    /// Opens a haoping model's folder, or a Hugging Face classifier by folder or hub name.
    pub fn load(name: &str, options: &LoadOptions) -> Result<Self> {
        Self::load_with_progress(name, options, &|_| {})
    }

    /// As [`load`](Self::load), telling `progress` of any download.
    pub fn load_with_progress(name: &str, options: &LoadOptions, progress: &dyn Fn(&Download)) -> Result<Self> {
        let pool = options.runtime.start()?;
        let folder = hub::locate(name, progress)?;
        let stored = if folder.join(MANIFEST_FILE).exists() {
            Stored::read(&folder)?
        } else if folder.join(huggingface::CONFIG_FILE).exists() {
            huggingface::classifier(name, &folder, options.labels.as_deref())?
        } else {
            return Err(Error::MissingFile { folder, wanted: "haoping.json or config.json, so it is not a model" });
        };
        Self::new(short_name(name), pool, stored, options)
    }

    /// Opens a folder that training has written.
    pub(crate) fn open(folder: &Path, options: &LoadOptions) -> Result<Self> {
        Self::new(short_name(&folder.to_string_lossy()), options.runtime.start()?, Stored::read(folder)?, options)
    }

    fn new(name: String, pool: ThreadPool, stored: Stored, options: &LoadOptions) -> Result<Self> {
        let Stored { mut manifest, tokenizer, tensors } = stored;
        if options.max_tokens.is_some_and(|tokens| Some(tokens) != manifest.text.max_tokens) {
            // They were measured at another length.
            manifest.scores = None;
        }
        manifest.text.max_tokens = options.max_tokens.or(manifest.text.max_tokens);
        // Settings that leave no room for text fail here, and not at the first review.
        tokenizer.encode("", &manifest.text)?;
        let network = Network::new(manifest.network.clone())?;
        let values =
            network.weights().iter().map(|spec| tensors.get(&spec.name, &spec.shape)).collect::<Result<_>>()?;
        let predictor = pool.install(|| options.runtime.predictor(network, values));
        Ok(Self { name, manifest, tokenizer, tensors, predictor, pool, info: OnceLock::new() })
    }

    pub fn labels(&self) -> &[String] {
        &self.manifest.labels
    }

    pub fn info(&self) -> &ModelInfo {
        self.info.get_or_init(|| ModelInfo {
            name: self.name.clone(),
            hash: self.tensors.hash(),
            architecture: self.manifest.architecture.clone(),
            trained_on: self.manifest.training.as_ref().map(|training| training.data.clone()),
            scores: self.manifest.scores.clone(),
        })
    }

    /// One prediction for each text, in order. No text's scores depend on the others.
    pub fn predict(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Prediction>> {
        let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
        let mut predictions = Vec::with_capacity(texts.len());
        for round in self.rounds(&texts, |text| text) {
            predictions.extend(self.install(|| self.predict_round(round))?);
        }
        Ok(predictions)
    }

    /// Runs `work` on the model's threads, along with any rayon work that it starts.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.pool.install(work)
    }

    /// Bytes of text that take a second or so. A Chinese character is three bytes and one token.
    pub(crate) fn round_bytes(&self) -> usize {
        3 * self.install(|| batching::tokens_per_round(self.predictor.network()))
    }

    /// Cuts `items` into rounds of work, which bound the memory in use.
    pub(crate) fn rounds<'a, T>(&self, items: &'a [T], text: impl Fn(&T) -> &str) -> impl Iterator<Item = &'a [T]> {
        batching::runs(items, self.round_bytes(), move |item| text(item).len() + 1)
    }

    fn predict_round(&self, texts: &[&str]) -> Result<Vec<Prediction>> {
        let read = |text: &&str| {
            let status = Status::of(text);
            let encoded = (status == Status::Ok).then(|| self.tokenizer.encode(text, &self.manifest.text));
            Ok((status, encoded.transpose()?))
        };
        let read = texts.par_iter().map(read).collect::<Result<Vec<(Status, Option<Encoded>)>>>()?;
        let reviews: Vec<_> = read.iter().filter_map(|(_, encoded)| encoded.as_ref()).collect();
        let logits = batching::logits(&*self.predictor, &reviews)?;
        if !logits.iter().flatten().all(|logit| logit.is_finite()) {
            return Err(Error::NonFiniteScore);
        }
        let mut scores = logits.iter().map(|logits| batching::log_probabilities(logits).map(f32::exp).collect());
        let predict = |(status, encoded): &(Status, Option<Encoded>)| Prediction {
            status: *status,
            scores: encoded.as_ref().and_then(|_| scores.next()).unwrap_or_default(),
        };
        Ok(read.iter().map(predict).collect())
    }
}

/// A hub name as it is, and a folder by its last part: a report or a saved model may be passed on.
pub(crate) fn short_name(name: &str) -> String {
    let folder = Path::new(name).canonicalize().ok();
    folder.as_deref().and_then(Path::file_name).map_or(name.into(), |last| last.to_string_lossy().into())
}
