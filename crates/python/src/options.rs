//! Keyword arguments, read by the command line's own parser, and the reviews that a call names.

use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use haoping::Dataset;
use haoping_cli::ColumnOptions;
use haoping_table::{Purpose, Source};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::failure::Result;
use crate::job::Caller;

pub fn parse<T: clap::Args>(arguments: Vec<String>) -> PyResult<T> {
    let command = T::augment_args(clap::Command::new("haoping").no_binary_name(true).disable_help_flag(true));
    let parsed = command.try_get_matches_from(arguments).and_then(|matches| T::from_arg_matches(&matches));
    parsed.map_err(|error| match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(flag)) => {
            let keyword = flag.to_string().trim_start_matches('-').replace('-', "_");
            PyTypeError::new_err(format!("unexpected keyword argument '{keyword}'"))
        }
        _ => {
            let message = error.to_string();
            let without_usage = message.split("\n\n").next().unwrap_or_default();
            PyValueError::new_err(without_usage.trim_start_matches("error: ").trim_end().to_owned())
        }
    })
}

/// A file, or a table as JSON Lines with a name for messages.
#[derive(FromPyObject)]
pub enum Reviews {
    Table(String, PyBackedBytes),
    File(PathBuf),
}

impl From<Reviews> for Source {
    fn from(reviews: Reviews) -> Self {
        match reviews {
            Reviews::Table(name, lines) => Self::Bytes { name, bytes: lines[..].into() },
            Reviews::File(path) => Self::Path(path),
        }
    }
}

pub fn read_dataset(source: &Source, columns: &ColumnOptions, caller: &Caller) -> Result<Dataset> {
    let dataset = Dataset::read(source, &columns.read_options(Purpose::Learn))?;
    dataset.notes().iter().for_each(|note| caller.warn(note));
    Ok(dataset)
}
