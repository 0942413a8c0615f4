//! A trained model, ready to predict.

use std::path::Path;
use std::sync::OnceLock;

use haoping_nn::{Network, Predictor};
use haoping_text::Tokenizer;
use rayon::ThreadPool;

use crate::storage::Stored;
use crate::storage::manifest::Manifest;
use crate::storage::tensors::TensorFile;
use crate::{Download, Error, Polarity, Result, Runtime, Scores, Taxonomy, Terms, batching};

/// Stands for the built-in model wherever a model is named.
pub const BUILTIN_NAME: &str = "built-in";

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub runtime: Runtime,
    /// Cuts each review to this many tokens, in place of any limit that the model was trained with.
    pub max_tokens: Option<usize>,
    /// Names for the classes of a Hugging Face model that calls them `LABEL_0`, `LABEL_1` and so on.
    pub labels: Option<Vec<String>>,
    /// Aspects and issues to find beside the model's own.
    pub terms: Option<Terms>,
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

pub struct Model {
    name: String,
    pub(crate) manifest: Manifest,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) tensors: TensorFile,
    pub(crate) predictor: Box<dyn Predictor>,
    pub(crate) terms: Option<Terms>,
    taxonomy: Taxonomy,
    pool: ThreadPool,
    info: OnceLock<ModelInfo>,
}

impl Model {
    /// The model inside this library.
    pub fn builtin(options: &LoadOptions) -> Result<Self> {
        Self::load(BUILTIN_NAME, options)
    }

    /// Opens a haoping model's folder, a Hugging Face classifier by folder or hub name, or [`BUILTIN_NAME`].
    pub fn load(name: &str, options: &LoadOptions) -> Result<Self> {
        Self::load_with_progress(name, options, &|_| {})
    }

    /// As [`load`](Self::load), telling `progress` of any download.
    pub fn load_with_progress(name: &str, options: &LoadOptions, progress: &dyn Fn(&Download)) -> Result<Self> {
        let pool = options.runtime.start()?;
        Self::new(short_name(name), pool, Stored::find(name, options.labels.as_deref(), progress)?, options)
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
        let (terms, has_tags) = (options.terms.clone(), manifest.network.tags > 0);
        let polarities: Vec<_> = manifest.labels.iter().map(|label| Polarity::of_label(label)).collect();
        if terms.is_some() && !Polarity::has_both_sides(&polarities) {
            return Err(Error::Setting("--terms needs a model whose labels include positive and negative".into()));
        }
        let taxonomy = match &terms {
            Some(terms) => terms.taxonomy(has_tags),
            None if has_tags => Taxonomy::standard(),
            None => Taxonomy::default(),
        };
        let network = Network::new(manifest.network.clone())?;
        let pack = || {
            let values =
                network.weights().iter().map(|spec| tensors.get(&spec.name, &spec.shape)).collect::<Result<_>>()?;
            options.runtime.predictor(network, values)
        };
        let (tokenizer, predictor) = pool.join(&tokenizer, pack);
        let (tokenizer, predictor) = (tokenizer?, predictor?);
        // Settings that leave no room for text fail here, and not at the first review.
        tokenizer.encode("", &manifest.text)?;
        Ok(Self { name, manifest, tokenizer, tensors, predictor, terms, taxonomy, pool, info: OnceLock::new() })
    }

    pub fn labels(&self) -> &[String] {
        &self.manifest.labels
    }

    /// The aspects and issues that it finds, which may be none.
    pub fn taxonomy(&self) -> &Taxonomy {
        &self.taxonomy
    }

    /// Whether it finds [alerts](crate::Alert). One that does not says nothing by finding none.
    pub fn finds_alerts(&self) -> bool {
        self.manifest.network.tags > 0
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

    /// Runs `work` on the model's threads, along with any rayon work that it starts.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.pool.install(work)
    }

    /// Bytes of text that take a second or so. A Chinese character is three bytes and one token.
    pub(crate) fn round_bytes(&self) -> usize {
        3 * self.install(|| batching::tokens_per_round(&*self.predictor))
    }

    /// Cuts `items` into rounds of work, which bound the memory in use.
    pub(crate) fn rounds<'a, T>(&self, items: &'a [T], text: impl Fn(&T) -> &str) -> impl Iterator<Item = &'a [T]> {
        batching::runs(items, self.round_bytes(), move |item| text(item).len() + 1)
    }
}

/// A hub name as it is, and a folder by its last part: a report or a saved model may be passed on.
pub(crate) fn short_name(name: &str) -> String {
    let folder = Path::new(name).canonicalize().ok();
    folder.as_deref().and_then(Path::file_name).map_or(name.into(), |last| last.to_string_lossy().into())
}
