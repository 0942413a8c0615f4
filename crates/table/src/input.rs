//! The bytes of a source, readable from the start more than once, even from a pipe.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::SpooledTempFile;

use crate::limits::MEGABYTE;
use crate::{Error, Result, Source};

/// Whether the input will be read again, in which case what a pipe yields must be kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Survey,
    /// A survey of the keys alone, in which cells may be left empty and rows left out.
    Keys,
    Last,
}

pub struct Input {
    pub name: Arc<str>,
    /// Unknown for a pipe.
    pub size: Option<u64>,
    store: Store,
}

enum Store {
    /// Opened for each pass, so that a thousand inputs do not hold a thousand descriptors.
    File(PathBuf),
    Bytes(Arc<[u8]>),
    Pipe(Pipe),
}

impl Input {
    pub fn open(source: &Source) -> Result<Self> {
        let name = source.name();
        let failed = |cause| Error::read(&name, cause);
        let (store, size) = match source {
            Source::Stdin => (Store::Pipe(Pipe::new(io::stdin())), None),
            Source::Bytes { bytes, .. } => (Store::Bytes(bytes.clone()), Some(bytes.len() as u64)),
            Source::Path(path) => match fs::metadata(path).map_err(failed)? {
                found if found.is_dir() => {
                    let advice = "it is a folder; name the files in it";
                    return Err(failed(io::Error::new(io::ErrorKind::IsADirectory, advice)));
                }
                found if found.is_file() => (Store::File(path.clone()), Some(found.len())),
                _ => (Store::Pipe(Pipe::new(File::open(path).map_err(failed)?)), None),
            },
        };
        Ok(Self { name: name.into(), size, store })
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        self.name
            .rsplit_once('.')
            .is_some_and(|(_, found)| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
    }

    /// Reads from the start.
    pub fn reader(&mut self, pass: Pass) -> Result<Box<dyn Read + '_>> {
        let failed = |cause| Error::read(&self.name, cause);
        Ok(match &mut self.store {
            Store::File(path) => Box::new(File::open(path).map_err(failed)?),
            Store::Bytes(bytes) => Box::new(&bytes[..]),
            Store::Pipe(pipe) => {
                pipe.seen.rewind().map_err(failed)?;
                pipe.pass = pass;
                Box::new(pipe)
            }
        })
    }

    /// Up to `length` bytes from the start.
    pub fn head(&mut self, length: u64) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        let outcome = self.reader(Pass::Survey)?.take(length).read_to_end(&mut head);
        outcome.map_err(|cause| Error::read(&self.name, cause))?;
        Ok(head)
    }

    /// The input as a file to seek in: itself, or else a temporary copy.
    pub fn seekable(&mut self) -> Result<File> {
        let name = self.name.clone();
        let failed = |cause| Error::read(&name, cause);
        if let Store::File(path) = &self.store {
            return File::open(path).map_err(failed);
        }
        let mut copy = tempfile::tempfile().map_err(failed)?;
        io::copy(&mut self.reader(Pass::Survey)?, &mut copy).map_err(failed)?;
        Ok(copy)
    }
}

struct Pipe {
    seen: SpooledTempFile,
    /// `None` once it has ended: a terminal would wait for a second end.
    rest: Option<Box<dyn Read + Send>>,
    pass: Pass,
}

impl Pipe {
    fn new(rest: impl Read + Send + 'static) -> Self {
        Self { seen: SpooledTempFile::new(32 * MEGABYTE), rest: Some(Box::new(rest)), pass: Pass::Survey }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let replayed = self.seen.read(buffer)?;
        let Some(rest) = self.rest.as_mut().filter(|_| replayed == 0 && !buffer.is_empty()) else {
            return Ok(replayed);
        };
        let fresh = rest.read(buffer)?;
        if fresh == 0 {
            self.rest = None;
        } else if self.pass != Pass::Last {
            self.seen.write_all(&buffer[..fresh])?;
        }
        Ok(fresh)
    }
}
