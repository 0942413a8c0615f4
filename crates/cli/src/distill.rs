//! `haoping distill`

use std::path::PathBuf;

use haoping::train::{Lesson, Preset, Settings};
use haoping::{Architecture, Dataset, LoadOptions};
use haoping_table::{Purpose, Source};

use crate::options::{ColumnOptions, RuntimeOptions, load_model};
use crate::terminal;
use crate::train::progress::Progress;
use crate::train::settings::SettingsOptions;
use crate::train::{RunOptions, architecture_parser, show_outcome};

/// Teach a small, fast model to answer as a large one does
#[derive(clap::Args)]
#[command(after_help = "A bilstm-att student is by default a wider built-in model: --tokens characters \
                        --random-vectors --embedding-size 96 --pairs 65536 --hidden-size 256 --layers 1 \
                        --batch-size 64 --learning-rate 4e-3 --dropout 0.15 --keep last\n\n\
                        Example:\n  haoping distill labelled.csv export.xlsx --teacher my-ebla -o my-student")]
pub struct Args {
    /// Reviews, with or without labels or stars
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The model to learn from: a folder, a hub name or `built-in`
    #[arg(long, value_name = "M")]
    teacher: String,
    /// The student's architecture
    #[arg(long, value_name = "A", default_value = "bilstm-att", value_parser = architecture_parser(), ignore_case = true)]
    arch: Architecture,
    /// How far a row's own label counts against the teacher's answer, from 0 to 1 [default: 0.5]
    #[arg(long, value_name = "X")]
    label_weight: Option<f32>,
    /// Keep the teacher's answers in this file, for later runs to use
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Learn the teacher's labels alone
    #[arg(long, conflicts_with = "aspects")]
    no_aspects: bool,
    /// Labelled reviews to calibrate the probabilities on [default: a tenth of the files, at most 3000]
    #[arg(long, value_name = "FILE")]
    dev: Option<PathBuf>,
    /// Labelled reviews to measure the finished model on
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    settings: SettingsOptions,
    #[command(flatten)]
    runtime: RuntimeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (runtime, output, columns) = (args.runtime.runtime(), args.run.output(), &args.columns);
    let read = |path| {
        let reviews = Dataset::read_with_unlabelled(&Source::from_arg(path), &columns.read_options(Purpose::Learn))?;
        reviews.notes().iter().for_each(terminal::note);
        Ok(reviews)
    };
    let reviews = args.files.iter().map(read).collect::<haoping::Result<_>>()?;
    let teacher =
        load_model(&args.teacher, &LoadOptions { runtime, labels: columns.labels(), ..LoadOptions::default() })?;
    let labelled = |path: &Option<PathBuf>| path.as_ref().map(|path| columns.read_dataset(path)).transpose();
    let defaults = Lesson::new(&teacher, reviews);
    let lesson = Lesson {
        aspects: args.run.aspects()?,
        dev: labelled(&args.dev)?,
        test: labelled(&args.test)?,
        label_weight: args.label_weight.unwrap_or(defaults.label_weight),
        with_aspects: !args.no_aspects,
        answers: args.answers,
        ..defaults
    };
    let settings = args.settings.apply(match args.settings.preset() {
        Preset::Laptop => Settings::student(args.arch),
        preset => Settings::with_preset(args.arch, preset),
    });
    show_outcome(&haoping::train::distill(lesson, &settings, &output, runtime, &Progress::new(output.resume))?, &output)
}
