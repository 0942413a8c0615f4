//! An output file that appears whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::{Error, Result, Source};

/// A buffered file that is written beside its target and takes its place on
/// [`commit`](Self::commit). Dropping it instead leaves the target as it was.
///
/// A target that is no ordinary file, such as `/dev/null` or a pipe, is written to directly.
pub struct OutputFile {
    file: BufWriter<File>,
    target: PathBuf,
    /// The file to replace, which is the target with its links followed. With none, `file` is the
    /// target itself.
    replaces: Option<PathBuf>,
}

impl OutputFile {
    /// Refuses a target that is one of `inputs`. The target's folder must exist.
    pub fn create(target: impl AsRef<Path>, inputs: &[Source]) -> Result<Self> {
        let target = target.as_ref();
        let failed = |cause| write_failed(target, cause);
        let existing = fs::metadata(target).ok();
        let is_file = existing.as_ref().is_some_and(fs::Metadata::is_file);
        if is_file && inputs.iter().any(|input| is_same_file(input, target)) {
            return Err(Error::OutputIsInput { file: target.display().to_string() });
        }
        let (file, replaces) = if existing.is_some() && (!is_file || is_descriptor(target)) {
            (OpenOptions::new().append(true).open(target), None)
        } else if existing.is_some_and(|found| found.permissions().readonly()) {
            (Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only")), None)
        } else {
            let real = fs::canonicalize(target).unwrap_or_else(|_| target.to_owned());
            // A file with no name, so that even a killed run leaves nothing behind.
            (tempfile::tempfile_in(folder_of(&real)), Some(real))
        };
        let file = BufWriter::with_capacity(64 * 1024, file.map_err(failed)?);
        Ok(Self { file, target: target.to_owned(), replaces })
    }

    pub fn path(&self) -> &Path {
        &self.target
    }

    /// Puts the file in its target's place.
    pub fn commit(self) -> Result<()> {
        let failed = |cause| write_failed(&self.target, cause);
        let file = self.file.into_inner().map_err(|error| failed(error.into_error()))?;
        self.replaces.map_or(Ok(()), |real| replace(&real, file).map_err(failed))
    }

    /// The writers above this one do not know which file they fill.
    fn named(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), format!("{}: {cause}", self.target.display()))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|cause| self.named(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|cause| self.named(cause))
    }
}

fn replace(target: &Path, mut content: File) -> io::Result<()> {
    // `tempfile` would by itself make a file that only its owner can read.
    let mut draft =
        tempfile::Builder::new().prefix(".haoping-").make_in(folder_of(target), |path| File::create_new(path))?;
    if let Ok(existing) = fs::metadata(target) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    content.rewind()?;
    io::copy(&mut content, draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    Ok(draft.into_temp_path().persist(target)?)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `/dev/stdout` leads to an ordinary file when the shell redirects it, and the shell holds that
/// file open.
fn is_descriptor(target: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| target.starts_with(start))
}

fn is_same_file(input: &Source, target: &Path) -> bool {
    let input = match input {
        // Opening a named pipe would wait for its writer.
        Source::Path(path) if path.is_file() => Handle::from_path(path).ok(),
        Source::Stdin => Handle::stdin().ok(),
        _ => None,
    };
    input.is_some() && input == Handle::from_path(target).ok()
}

fn write_failed(target: &Path, cause: io::Error) -> Error {
    Error::Write { file: target.display().to_string(), cause }
}
