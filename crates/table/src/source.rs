//! Where reviews come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A review file.
#[derive(Clone, Debug)]
pub enum Source {
    Path(PathBuf),
    Stdin,
    /// A file held in memory, such as an upload. The name appears in messages.
    Bytes {
        name: String,
        bytes: Arc<[u8]>,
    },
}

impl Source {
    /// A path as typed on a command line, where `-` is standard input.
    pub fn from_arg(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        if path.as_os_str() == "-" { Self::Stdin } else { Self::Path(path) }
    }

    pub fn bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes { name: name.into(), bytes: bytes.into().into() }
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Stdin => "standard input".to_owned(),
            Self::Bytes { name, .. } => name.clone(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            _ => None,
        }
    }
}
