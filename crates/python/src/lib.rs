//! `haoping._native`, which the package in `python/haoping` wraps.
//!
//! Options come as command-line arguments and results go back as JSON, so that both are the command's own.

mod failure;
mod job;
mod model;
mod options;
mod train;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use haoping::Terms;
use pyo3::prelude::*;

/// What a Rust program ends with after a panic.
const PANICKED: u8 = 101;

/// Runs the `haoping` command, and returns its exit code.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let code = std::panic::catch_unwind(|| haoping_cli::run(arguments)).unwrap_or(PANICKED);
        // Only a Rust `main` does this by itself.
        let _ = std::io::stdout().flush();
        code
    })
}

/// The text of a file of terms, once it has been checked.
#[pyfunction]
fn read_terms(path: PathBuf) -> PyResult<String> {
    Ok(Terms::read(&path).map_err(|error| failure::Failure::from(error).0)?.toml().into())
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("BUILTIN_NAME", haoping::BUILTIN_NAME)?;
    module.add_class::<model::Model>()?;
    module.add_function(wrap_pyfunction!(read_terms, module)?)?;
    module.add_function(wrap_pyfunction!(train::train, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
