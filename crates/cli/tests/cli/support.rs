use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

pub const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/reviews.csv");

pub fn haoping(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_haoping"));
    command.args(args).current_dir(folder);
    command
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// The standard output of a run that must succeed.
pub fn stdout(folder: &Path, args: &[&str]) -> String {
    let output = haoping(folder, args).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

/// The message of a run that must end with `code`.
pub fn failure(folder: &Path, args: &[&str], code: i32) -> String {
    let output = haoping(folder, args).output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{}", stderr(&output));
    stderr(&output)
}

pub fn folder_with(name: &str, content: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    folder
}
