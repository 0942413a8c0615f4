//! Models on disk: haoping's own folders, and Hugging Face's.

pub(crate) mod export;
pub(crate) mod huggingface;
pub(crate) mod manifest;
pub(crate) mod tensors;
pub(crate) mod writing;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use haoping_text::Tokenizer;
use serde::de::DeserializeOwned;

use crate::{BUILTIN_NAME, Download, Error, Result, hub};
use manifest::{MANIFEST_FILE, Manifest};
use tensors::TensorFile;

pub(crate) const WEIGHTS_FILE: &str = "model.safetensors";
pub(crate) const VOCABULARY_FILE: &str = "vocabulary.json";

/// A large vocabulary takes a while to read, which can pass while the weights are packed.
pub(crate) type ReadTokenizer = Box<dyn Fn() -> Result<Tokenizer> + Sync>;

/// All that a model is made of.
pub(crate) struct Stored {
    pub manifest: Manifest,
    pub tokenizer: ReadTokenizer,
    pub tensors: TensorFile,
}

impl Stored {
    /// `labels` name the classes of a Hugging Face model that only numbers them.
    pub fn find(name: &str, labels: Option<&[String]>, progress: &dyn Fn(&Download)) -> Result<Self> {
        if name == BUILTIN_NAME {
            return Self::builtin();
        }
        let folder = hub::locate(name, progress)?;
        if folder.join(MANIFEST_FILE).exists() {
            Self::read(&folder)
        } else if folder.join(huggingface::CONFIG_FILE).exists() {
            huggingface::classifier(name, &folder, labels)
        } else {
            Err(Error::MissingFile { folder, wanted: "haoping.json or config.json, so it is not a model" })
        }
    }

    fn builtin() -> Result<Self> {
        Ok(Self {
            manifest: Manifest::parse(include_str!("../../builtin/haoping.json"), MANIFEST_FILE.as_ref())?,
            tokenizer: Box::new(|| Ok(Tokenizer::from_json(include_str!("../../builtin/vocabulary.json"))?)),
            tensors: TensorFile::embedded(include_bytes!("../../builtin/model.safetensors"))?,
        })
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let (manifest, vocabulary) = (folder.join(MANIFEST_FILE), folder.join(VOCABULARY_FILE));
        Ok(Self {
            manifest: Manifest::parse(&read_text(&manifest)?, &manifest)?,
            tokenizer: Box::new(move || {
                Tokenizer::from_json(&read_text(&vocabulary)?).map_err(|cause| Error::bad_file(&vocabulary, cause))
            }),
            tensors: TensorFile::open(&folder.join(WEIGHTS_FILE))?,
        })
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| Error::bad_file(path, cause))
}

/// What an output folder holds. One that is not there holds nothing.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    if !folder.is_dir() {
        return Err(Error::OutputOccupied(folder.into()));
    }
    fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()).map_err(Error::io(folder))
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(Error::io(path))
}

pub(crate) fn write_text(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, |file| file.write_all(text.as_bytes()))
}

/// After a crash, `path` holds the old contents or the new, whole.
fn write_atomically(path: &Path, write: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
    let draft = path.with_added_extension(DRAFT_EXTENSION);
    let written = File::create(&draft).and_then(|mut file| write(&mut file).and_then(|()| file.sync_all()));
    written.and_then(|()| fs::rename(&draft, path)).map_err(|cause| {
        // A full disk gets its space back; the error to report is the first.
        let _ = fs::remove_file(&draft);
        Error::io(path)(cause)
    })
}

const DRAFT_EXTENSION: &str = "draft";
