//! `haoping train`

mod progress;
mod settings;

use std::io::Write;
use std::path::PathBuf;

use haoping::Architecture;
use haoping::train::{Data, Output};

use crate::evaluate::{describe, percent};
use crate::options::{ColumnOptions, RuntimeOptions};
use progress::Progress;
use settings::{SettingsOptions, architecture_parser};

/// Train a model on labelled or star-rated reviews
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  haoping train train.csv --arch bilstm-att -o my-model\n  \
                        haoping train train.csv --dev dev.csv --encoder google-bert/bert-base-chinese -o ebla")]
pub struct Args {
    /// Reviews with labels, or with stars (1-2 negative, 3 neutral, 4-5 positive)
    file: PathBuf,
    /// Reviews to choose the best epoch on [default: a tenth of FILE]
    #[arg(long, value_name = "FILE")]
    dev: Option<PathBuf>,
    /// Reviews to measure the finished model on
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The folder to save the model as
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Go on from the last checkpoint of the same command
    #[arg(long)]
    resume: bool,
    /// Replace the model in DIR once the new one is finished
    #[arg(long)]
    overwrite: bool,
    /// The architecture
    #[arg(long, value_name = "A", default_value = "ebla", value_parser = architecture_parser(), ignore_case = true)]
    arch: Architecture,
    #[command(flatten)]
    settings: SettingsOptions,
    #[command(flatten)]
    runtime: RuntimeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let read = |path: &Option<PathBuf>| path.as_ref().map(|path| args.columns.read_dataset(path)).transpose();
    let data = Data { train: args.columns.read_dataset(&args.file)?, dev: read(&args.dev)?, test: read(&args.test)? };
    let output = Output { folder: args.output, resume: args.resume, overwrite: args.overwrite };
    let settings = args.settings.settings(args.arch);
    let outcome = haoping::train::train(data, &settings, &output, args.runtime.runtime(), &Progress::new(args.resume))?;

    let mut stdout = std::io::stdout().lock();
    let (folder, dev) = (output.folder.display(), percent(outcome.dev.weighted_f1));
    let epoch = outcome.history.iter().rfind(|epoch| epoch.kept).map_or(0, |epoch| epoch.epoch);
    writeln!(
        stdout,
        "Saved epoch {epoch} of {} as {folder}. Its weighted F1 on the dev rows is {dev}.",
        outcome.history.len()
    )?;
    if let Some(test) = &outcome.test {
        writeln!(stdout, "\nOn the test rows:\n{}", describe(test))?;
    }
    Ok(())
}
