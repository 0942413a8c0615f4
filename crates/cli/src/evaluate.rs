//! `haoping evaluate`

use std::io::Write;
use std::path::PathBuf;

use haoping::{Dropped, Evaluation};

use crate::options::{ColumnOptions, ModelOptions};
use crate::terminal;

/// Measure a model on labelled or star-rated reviews
#[derive(clap::Args)]
#[command(after_help = "Example:\n  haoping evaluate test.csv --model my-model")]
pub struct Args {
    /// Reviews with labels or stars; - is standard input
    file: PathBuf,
    /// Write the scores as JSON, each from 0 to 1
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    dropped: Dropped,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dataset = args.columns.read_dataset(&args.file)?;
    let model = args.model.load(&args.columns)?;
    let bar = terminal::progress_bar(Some(dataset.rows() as u64));
    let (evaluation, dropped) = (&model.evaluate(&dataset, |done| bar.set_position(done as u64))?, dataset.dropped());
    bar.finish_and_clear();
    let text = match args.json {
        true => serde_json::to_string_pretty(&Json { evaluation, dropped })?,
        false => format!("{}\n\nrows dropped: {dropped}", describe(evaluation)),
    };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub fn percent(share: f64) -> String {
    format!("{:.1}", 100.0 * share)
}

pub fn describe(scores: &Evaluation) -> String {
    let row = |name: &str, shares: [f64; 3], rows: u64| {
        [vec![name.into()], shares.map(percent).into(), vec![rows.to_string()]].concat()
    };
    let mut classes = vec![["", "precision", "recall", "F1", "rows"].map(String::from).to_vec()];
    classes.extend(scores.classes.iter().map(|c| row(&c.label, [c.precision, c.recall, c.f1], c.support)));
    let rows = scores.rows as u64;
    classes.push(row("weighted", [scores.weighted_precision, scores.weighted_recall, scores.weighted_f1], rows));
    classes.push(row("macro", [scores.macro_precision, scores.macro_recall, scores.macro_f1], rows));

    let labels = || scores.classes.iter().map(|class| class.label.clone());
    let mut confusion = vec![std::iter::once("true \\ predicted".into()).chain(labels()).collect()];
    let counts = |(label, counts): (String, &Vec<u64>)| {
        std::iter::once(label).chain(counts.iter().map(u64::to_string)).collect()
    };
    confusion.extend(labels().zip(&scores.confusion).map(counts));

    let headline = |name: &str, score, [low, high]: [f64; 2], baseline| {
        vec![name.into(), percent(score), format!("{} to {}", percent(low), percent(high)), percent(baseline)]
    };
    let headlines = [
        vec![String::new(), "%".into(), "95% interval".into(), format!("always {}", scores.majority.label)],
        headline("accuracy", scores.accuracy, scores.accuracy_interval, scores.majority.accuracy),
        headline("weighted F1", scores.weighted_f1, scores.weighted_f1_interval, scores.majority.weighted_f1),
    ];
    [&headlines[..], &classes, &confusion].map(terminal::aligned).join("\n\n")
}
