//! `haoping train`, and the options that it shares with `compare`.

pub mod progress;
pub mod settings;

use std::io::Write;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use haoping::train::{Data, Outcome, Output, Settings};
use haoping::{Architecture, MarkedReviews};

use crate::evaluate::{describe, percent};
use crate::options::{ColumnOptions, RuntimeOptions};
use crate::terminal::{Downloads, printable};
use progress::Progress;
use settings::SettingsOptions;

/// Train a model on labelled or star-rated reviews
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  haoping train train.csv --arch textcnn -o my-model\n  \
                        haoping train labelled.csv --init built-in -o my-shop\n  \
                        haoping train train.csv --dev dev.csv --encoder google-bert/bert-base-chinese -o ebla")]
pub struct Args {
    /// The architecture
    #[arg(long, value_name = "A", default_value = "ebla", value_parser = architecture_parser(), ignore_case = true)]
    arch: Architecture,
    /// Adapt this model instead of making a new one: `built-in`, a folder or a hub name
    #[arg(long, value_name = "M", conflicts_with_all = settings::OF_A_NEW_NETWORK)]
    init: Option<String>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    training: TrainingOptions,
}

/// The options of a command that makes one model.
#[derive(clap::Args)]
pub struct RunOptions {
    /// The folder to save the model as
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Go on from the last checkpoint of the same command
    #[arg(long)]
    resume: bool,
    /// Replace the model in DIR once the new one is finished
    #[arg(long)]
    overwrite: bool,
    /// Also learn aspects, issues and alerts from these marked reviews, in JSON Lines
    #[arg(long, value_name = "FILE")]
    aspects: Option<PathBuf>,
}

impl RunOptions {
    pub fn output(&self) -> Output {
        Output { folder: self.output.clone(), resume: self.resume, overwrite: self.overwrite }
    }

    pub fn aspects(&self) -> haoping::Result<Option<MarkedReviews>> {
        self.aspects.as_deref().map(MarkedReviews::read).transpose()
    }
}

#[derive(clap::Args)]
pub struct TrainingOptions {
    /// Reviews with labels, or with stars (1-2 negative, 3 neutral, 4-5 positive)
    file: PathBuf,
    /// Reviews to choose the best epoch on [default: a tenth of FILE]
    #[arg(long, value_name = "FILE")]
    dev: Option<PathBuf>,
    /// Reviews to measure the finished model on
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    #[command(flatten)]
    pub settings: SettingsOptions,
    #[command(flatten)]
    pub runtime: RuntimeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl TrainingOptions {
    pub fn data(&self) -> anyhow::Result<Data> {
        let read = |path: &Option<PathBuf>| path.as_ref().map(|path| self.columns.read_dataset(path)).transpose();
        Ok(Data {
            train: self.columns.read_dataset(&self.file)?,
            dev: read(&self.dev)?,
            test: read(&self.test)?,
            aspects: None,
        })
    }
}

pub fn architecture_parser() -> impl TypedValueParser<Value = Architecture> {
    PossibleValuesParser::new(Architecture::ALL.iter().map(|row| row.name())).try_map(|name| name.parse())
}

pub fn run(Args { arch, init, run, training }: Args) -> anyhow::Result<()> {
    let (output, downloads) = (run.output(), Downloads::default());
    let defaults = match &init {
        Some(model) => Settings::adapting(model, &|download| downloads.show(download))?,
        None => Settings::with_preset(arch, training.settings.preset()),
    };
    let (data, settings) = (Data { aspects: run.aspects()?, ..training.data()? }, training.settings.apply(defaults));
    let progress = Progress::new(output.resume);
    show_outcome(&haoping::train::train(data, &settings, &output, training.runtime.runtime(), &progress)?, &output)
}

pub fn show_outcome(outcome: &Outcome, output: &Output) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout().lock();
    let (folder, dev) = (output.folder.display(), percent(outcome.dev.weighted_f1));
    let (kept, epochs) =
        (outcome.history.iter().rfind(|epoch| epoch.kept).map_or(0, |epoch| epoch.epoch), outcome.history.len());
    writeln!(
        stdout,
        "Saved epoch {kept} of {epochs} as {folder}. Its weighted F1 is {dev} on {}.",
        printable(&outcome.dev_name)
    )?;
    if let Some(test) = &outcome.test {
        writeln!(stdout, "\nOn the test rows:\n{}", describe(test))?;
    }
    Ok(())
}
