//! `haoping predict`

use std::io::{BufWriter, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::CommandFactory;
use haoping::Scored;
use haoping_table::{OutputFile, Purpose, Review, Reviews, Source};

use crate::options::{ColumnOptions, ModelOptions};
use crate::results::{Format, Layout};
use crate::terminal;

/// Give each review a label and scores
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  haoping predict --text \"物流很快，但是安装师傅乱收费\"\n  \
                        haoping predict reviews.csv --model my-model --format jsonl --explain")]
pub struct Args {
    /// Files of reviews; - is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A review; may be repeated
    #[arg(long, value_name = "T", conflicts_with = "files", allow_hyphen_values = true)]
    text: Vec<String>,
    /// [default: table, or as the output file's name suggests]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Mark the words that drove each verdict; some 30 times slower
    #[arg(long)]
    explain: bool,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut sources: Vec<_> = args.files.iter().map(Source::from_arg).collect();
    if sources.is_empty() && args.text.is_empty() {
        if std::io::stdin().is_terminal() {
            let kind = clap::error::ErrorKind::MissingRequiredArgument;
            crate::Command::command().error(kind, "predict needs a file of reviews, or --text").exit();
        }
        sources.push(Source::Stdin);
    }
    match &args.output {
        Some(path) => {
            let mut file = OutputFile::create(path, &sources)?;
            write(&args, &sources, &mut file)?;
            Ok(file.commit()?)
        }
        None => write(&args, &sources, &mut BufWriter::new(std::io::stdout().lock())),
    }
}

fn write(args: &Args, sources: &[Source], output: &mut dyn Write) -> anyhow::Result<()> {
    let options = args.columns.read_options(Purpose::Predict);
    let reviews = (!sources.is_empty()).then(|| Reviews::open(sources, &options)).transpose()?;
    // The process is about to end, and freeing a vocabulary word by word would hold it up.
    let model = ManuallyDrop::new(args.model.load(&args.columns)?);
    let layout = Layout {
        format: args.format.or_else(|| args.output.as_deref().and_then(Format::of_file)).unwrap_or(Format::Table),
        labels: model.labels(),
        has_ids: reviews.as_ref().is_some_and(|reviews| reviews.columns().id.is_some()),
        on_terminal: args.output.is_none() && std::io::stdout().is_terminal(),
        to_file: args.output.is_some(),
        explained: args.explain,
    };
    output.write_all(&layout.header()?)?;
    let mut write = |mut round: Vec<Scored>| {
        if args.explain {
            model.explain_rows(&mut round)?;
        }
        model.install(|| layout.parts(round))?.iter().try_for_each(|part| output.write_all(part))?;
        anyhow::Ok(output.flush()?)
    };
    let Some(reviews) = reviews else {
        let review = |(text, row): (&String, u64)| Review { row, text: text.clone(), ..Review::default() };
        return write(model.score(args.text.iter().zip(1..).map(review).collect())?);
    };
    let bar = if layout.on_terminal {
        indicatif::ProgressBar::hidden()
    } else {
        terminal::progress_bar(reviews.progress().total)
    };
    let notes = model.predict_reviews(reviews, |round, progress| {
        bar.set_position(progress.done);
        bar.set_message(format!("{} rows", round.last().map_or(0, |last| last.review.row)));
        write(round)
    })?;
    bar.finish_and_clear();
    notes.iter().for_each(terminal::note);
    // A file with no rows still gets its header out.
    Ok(output.flush()?)
}
