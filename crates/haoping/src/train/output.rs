//! Where a run keeps its work, and how the finished model takes its place.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::storage::manifest::MANIFEST_FILE;
use crate::storage::{VOCABULARY_FILE, WEIGHTS_FILE, entries};
use crate::{Error, Result};

pub(crate) const HISTORY_FILE: &str = "history.jsonl";
const MODEL_FILES: [&str; 4] = [MANIFEST_FILE, WEIGHTS_FILE, VOCABULARY_FILE, HISTORY_FILE];
/// Marks a work folder as haoping's, and keeps a second run out of it.
const LOCK_FILE: &str = "haoping.lock";
const ANSWERS_FOLDER: &str = "answers";

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The model's folder. Until it is done, the run works in `FOLDER.checkpoint`.
    pub folder: PathBuf,
    /// Goes on from the last checkpoint, if there is one.
    pub resume: bool,
    /// Replaces a model or, without `resume`, an unfinished run.
    pub overwrite: bool,
}

/// The work folder of a run.
pub(super) struct Workspace {
    target: PathBuf,
    folder: PathBuf,
    overwrite: bool,
    lock: Option<File>,
}

impl Workspace {
    /// Shows that the model can be written, and harms nothing that is there.
    pub fn open(output: &Output) -> Result<Self> {
        let target = (output.folder.canonicalize().or_else(|_| std::path::absolute(&output.folder)))
            .map_err(Error::io(&output.folder))?;
        check_target(&target, output.overwrite)?;
        let folder = target.components().as_path().with_added_extension("checkpoint");
        let lock_path = folder.join(LOCK_FILE);
        if !lock_path.exists() && !entries(&folder)?.is_empty() {
            return Err(Error::OutputOccupied(folder));
        }
        fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        let lock = File::create(&lock_path).map_err(Error::io(&lock_path))?;
        // Some network file systems have no locks; only a lock that is held stops the run.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::OutputLocked(target));
        }
        let workspace = Self { target, folder, overwrite: output.overwrite, lock: Some(lock) };
        if workspace.checkpoint().exists() && !output.resume && !output.overwrite {
            return Err(Error::UnfinishedRun(workspace.folder.clone()));
        }
        Ok(workspace)
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.folder.join("state.safetensors")
    }

    /// Weights that beat the draft's, until the next checkpoint makes them the draft's.
    pub fn newer_best(&self) -> PathBuf {
        self.folder.join("best.safetensors")
    }

    /// A place for one teacher's answers, which outlives a run that is stopped.
    pub fn answers(&self, teacher: &str) -> Result<PathBuf> {
        let folder = self.folder.join(ANSWERS_FOLDER);
        fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        Ok(folder.join(teacher))
    }

    /// The model in the making.
    pub fn draft(&self) -> PathBuf {
        self.folder.join("model")
    }

    /// Forgets any earlier run.
    pub fn start_afresh(&self) -> Result<()> {
        let (checkpoint, draft) = (self.checkpoint(), self.draft());
        if checkpoint.exists() {
            fs::remove_file(&checkpoint).map_err(Error::io(&checkpoint))?;
        }
        if draft.exists() {
            fs::remove_dir_all(&draft).map_err(Error::io(&draft))?;
        }
        fs::create_dir(&draft).map_err(Error::io(&draft))
    }

    /// Makes the draft the model, in one rename.
    pub fn publish(self) -> Result<()> {
        check_target(&self.target, self.overwrite)?;
        let draft = self.draft();
        // The checkpoint must not outlive the draft that it belongs with.
        let (checkpoint, retired) = (self.checkpoint(), self.folder.join("retired"));
        fs::rename(&checkpoint, &retired).map_err(Error::io(&checkpoint))?;
        let moved =
            if self.target.exists() { exchange(&draft, &self.target) } else { fs::rename(&draft, &self.target) };
        moved.map_err(|cause| {
            let _ = fs::rename(&retired, &checkpoint);
            let cause = std::io::Error::other(format!("{cause}; the finished model is in {}", draft.display()));
            Error::io(&self.target)(cause)
        })?;
        let _ = fs::remove_dir_all(self.folder.join(ANSWERS_FOLDER));
        Ok(())
    }
}

impl Drop for Workspace {
    /// A folder with no checkpoint or answers holds nothing to go on from.
    fn drop(&mut self) {
        if !self.checkpoint().exists() && !self.folder.join(ANSWERS_FOLDER).exists() {
            self.lock = None;
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

/// Only an empty folder, or one that holds a model and nothing else, is ever replaced.
fn check_target(target: &Path, overwrite: bool) -> Result<()> {
    let entries = entries(target)?;
    let is_model = target.join(MANIFEST_FILE).exists();
    if is_model && !overwrite {
        return Err(Error::ModelExists(target.into()));
    }
    match entries.into_iter().find(|entry| !is_model || !MODEL_FILES.iter().any(|name| entry.ends_with(name))) {
        Some(foreign) => Err(Error::OutputOccupied(foreign)),
        None => Ok(()),
    }
}

/// Swaps two folders: at once where the system can, and otherwise by way of a third name.
fn exchange(draft: &Path, target: &Path) -> std::io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, draft, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    let aside = target.with_added_extension("replaced");
    fs::rename(target, &aside)?;
    fs::rename(draft, target).inspect_err(|_| drop(fs::rename(&aside, target)))?;
    fs::rename(&aside, draft)
}
