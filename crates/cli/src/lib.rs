//! The `haoping` command. Each subcommand gathers options, makes one library call and shows the result.

mod analyze;
mod compare;
mod completions;
mod distill;
mod evaluate;
mod export;
mod options;
mod predict;
mod results;
mod serve;
mod terminal;
mod train;
mod vectors;

use std::ffi::OsString;

use clap::Parser;

// The Python package reads its keyword arguments with these.
pub use options::{ColumnOptions, Lang, RuntimeOptions};
pub use train::settings::{OF_A_NEW_NETWORK, SettingsOptions};
pub use train::{RunOptions, architecture_parser};

/// Sentiment analysis of Chinese e-commerce reviews.
#[derive(Parser)]
#[command(name = "haoping", version, max_term_width = 100)]
enum Command {
    Analyze(analyze::Args),
    Predict(predict::Args),
    Evaluate(evaluate::Args),
    Serve(serve::Args),
    Train(Box<train::Args>),
    Distill(Box<distill::Args>),
    Compare(Box<compare::Args>),
    Vectors(vectors::Args),
    Export(export::Args),
    Completions(completions::Args),
}

const DONE: u8 = 0;
const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Runs a command line, the program's name first, and returns its exit code. It may also end the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::parse_from(arguments) {
        Command::Analyze(args) => analyze::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Train(args) => train::run(*args),
        Command::Distill(args) => distill::run(*args),
        Command::Compare(args) => compare::run(*args),
        Command::Vectors(args) => vectors::run(args),
        Command::Export(args) => export::run(args),
        Command::Completions(args) => completions::run(args),
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            terminal::note(format_args!("error: {error}"));
            if matches!(error.downcast_ref(), Some(haoping::Error::Setting(_))) { WRONG_USAGE } else { FAILED }
        }
        _ => DONE,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe)
        || error.downcast_ref().is_some_and(haoping_table::Error::is_broken_pipe)
}
