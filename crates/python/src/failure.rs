//! Which of Python's own exceptions each error becomes.

use std::io::{self, ErrorKind};

use haoping::{Error, HubError};
use pyo3::PyErr;
use pyo3::exceptions::{PyRuntimeError, PyValueError};

pub struct Failure(pub PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// A subclass of `OSError` if the system refused, and otherwise a `ValueError`.
    fn new(kind: Option<ErrorKind>, message: impl ToString) -> Self {
        Self(match kind {
            Some(kind) => io::Error::new(kind, message.to_string()).into(),
            None => PyValueError::new_err(message.to_string()),
        })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Table(error) => return error.into(),
            Error::Diverged { .. }
            | Error::NoCuda
            | Error::NoGpu(_)
            | Error::UnusableGpu(_)
            | Error::GpuMemory
            | Error::Threads(_) => {
                return Self(PyRuntimeError::new_err(error.to_string()));
            }
            Error::Io { ref cause, .. } | Error::Hub(HubError::Cache { ref cause, .. }) => Some(cause.kind()),
            Error::MissingFile { .. } | Error::Hub(HubError::NoFolder(_)) => Some(ErrorKind::NotFound),
            Error::Hub(HubError::NotAFolder(_)) => Some(ErrorKind::NotADirectory),
            Error::ModelExists(_) | Error::OutputOccupied(_) | Error::UnfinishedRun(_) => {
                Some(ErrorKind::AlreadyExists)
            }
            Error::Hub(_) | Error::OutputLocked(_) => Some(ErrorKind::Other),
            _ => None,
        };
        Self::new(kind, error)
    }
}

impl From<haoping_table::Error> for Failure {
    fn from(error: haoping_table::Error) -> Self {
        use haoping_table::Error::{Read, Write};
        Self::new(if let Read { cause, .. } | Write { cause, .. } = &error { Some(cause.kind()) } else { None }, error)
    }
}

impl From<haoping_report::Error> for Failure {
    fn from(error: haoping_report::Error) -> Self {
        use haoping_report::Error::{ForeignFile, Model, Table, Write};
        match error {
            Table(error) => error.into(),
            Model(error) => error.into(),
            Write { ref cause, .. } => Self::new(Some(cause.kind()), &error),
            ForeignFile { .. } => Self::new(Some(ErrorKind::AlreadyExists), error),
            _ => Self::new(None, error),
        }
    }
}
