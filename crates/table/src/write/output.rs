//! An output file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result, Source};

/// A buffered file that is written beside its target and takes its place on [`commit`](Self::commit).
/// Dropping it instead leaves the target as it was.
pub struct OutputFile {
    file: BufWriter<File>,
    target: PathBuf,
    draft: TempPath,
}

impl OutputFile {
    /// Refuses a target that is one of `inputs`. The target's folder must exist.
    pub fn create(target: impl AsRef<Path>, inputs: &[Source]) -> Result<Self> {
        let target = target.as_ref().to_owned();
        let name = target.display().to_string();
        if let Ok(real) = fs::canonicalize(&target)
            && inputs
                .iter()
                .filter_map(Source::path)
                .any(|p| fs::canonicalize(p).is_ok_and(|p| p == real))
        {
            return Err(Error::OutputIsInput { file: name });
        }
        let (file, draft) = tempfile::Builder::new()
            .make_in(target.parent().unwrap_or(Path::new(".")), |p| {
                File::create_new(p)
            })
            .map_err(|cause| Error::Write { file: name, cause })?
            .into_parts();
        Ok(Self {
            file: BufWriter::new(file),
            target,
            draft,
        })
    }

    pub fn path(&self) -> &Path {
        &self.target
    }

    pub fn commit(mut self) -> Result<()> {
        let failed = |cause| Error::Write {
            file: self.target.display().to_string(),
            cause,
        };
        self.file.flush().map_err(failed)?;
        self.draft
            .persist(&self.target)
            .map_err(|e| failed(e.error))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
