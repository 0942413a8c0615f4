//! `haoping vectors`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use haoping::Runtime;
use haoping::word_vectors::{self, Format, Objective, Prediction, Settings};
use haoping_table::{OutputFile, Purpose, Source};

use crate::options::{ColumnOptions, Tokens};
use crate::terminal;

const BAR_LENGTH: u64 = 1000;

/// Train word2vec vectors on reviews
#[derive(clap::Args)]
#[command(after_help = "Example:\n  haoping vectors reviews.csv more.xlsx -o reviews.vec\n  \
                        haoping train labelled.csv --arch textcnn --vectors reviews.vec -o my-model")]
pub struct Args {
    /// Files of reviews, which need no labels; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The file to write: word2vec's binary format if it ends in .bin, and otherwise its text format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The width of a vector
    #[arg(long, value_name = "N", default_value_t = Settings::default().width)]
    size: usize,
    /// The farthest neighbour on each side
    #[arg(long, value_name = "N", default_value_t = Settings::default().window)]
    window: usize,
    /// Passes over the reviews
    #[arg(long, value_name = "N", default_value_t = Settings::default().epochs)]
    epochs: usize,
    /// Leave out rarer words
    #[arg(long, value_name = "N", default_value_t = Settings::default().min_count)]
    min_count: u64,
    /// Thin out words with a larger share of the text; 0 keeps all
    #[arg(long, value_name = "X", default_value_t = Settings::default().sample)]
    sample: f64,
    /// The rate at the start
    #[arg(long, value_name = "X", default_value_t = Settings::default().learning_rate)]
    learning_rate: f32,
    /// CBOW in place of skip-gram
    #[arg(long)]
    cbow: bool,
    /// Negative samples for each word [default: 5]
    #[arg(long, value_name = "N", conflicts_with = "hierarchical_softmax")]
    negative: Option<usize>,
    /// Hierarchical softmax in place of negative sampling
    #[arg(long)]
    hierarchical_softmax: bool,
    /// What gets a vector
    #[arg(long, value_enum, default_value = "words")]
    tokens: Tokens,
    /// With the number of threads, fixes the vectors
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: u64,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    columns: ColumnOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let sources: Vec<_> = args.files.iter().map(Source::from_arg).collect();
    let mut file = OutputFile::create(&args.output, &sources)?;
    let objective = args
        .negative
        .map(Objective::NegativeSamples)
        .or(args.hierarchical_softmax.then_some(Objective::HierarchicalSoftmax));
    let settings = Settings {
        width: args.size,
        window: args.window,
        epochs: args.epochs,
        min_count: args.min_count,
        sample: args.sample,
        learning_rate: args.learning_rate,
        prediction: if args.cbow { Prediction::Cbow } else { Prediction::SkipGram },
        objective: objective.unwrap_or(Settings::default().objective),
        seed: args.seed,
    };
    let (columns, runtime) =
        (args.columns.read_options(Purpose::Predict), Runtime { threads: args.threads, ..Runtime::default() });
    let bar = terminal::progress_bar(Some(BAR_LENGTH));
    let show = |share: f32| bar.set_position((share * BAR_LENGTH as f32) as u64);
    let (vectors, notes) = word_vectors::train(&sources, &columns, args.tokens.unit(), &settings, runtime, &show)?;
    bar.finish_and_clear();
    notes.iter().for_each(terminal::note);

    let binary = args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"));
    vectors.write(&mut file, if binary { Format::Binary } else { Format::Text })?;
    file.commit()?;
    let (count, width, path) = (vectors.words.len(), vectors.width, args.output.display());
    Ok(writeln!(std::io::stderr(), "Saved {count} vectors of {width} numbers as {path}.")?)
}
