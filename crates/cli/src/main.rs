//! The `haoping` command. Each subcommand gathers options, makes one library call and shows the result.

mod analyze;
mod evaluate;
mod options;
mod predict;
mod results;
mod terminal;
mod train;

use std::process::ExitCode;

use clap::Parser;

/// Sentiment analysis of Chinese e-commerce reviews.
#[derive(Parser)]
#[command(name = "haoping", version, max_term_width = 100)]
enum Command {
    Analyze(analyze::Args),
    Predict(predict::Args),
    Evaluate(evaluate::Args),
    Train(Box<train::Args>),
}

const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Analyze(args) => analyze::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Train(args) => train::run(*args),
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            terminal::note(format_args!("error: {error}"));
            if matches!(error.downcast_ref(), Some(haoping::Error::Setting(_))) {
                WRONG_USAGE.into()
            } else {
                ExitCode::FAILURE
            }
        }
        _ => ExitCode::SUCCESS,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe)
}
