//! `haoping compare`

use std::io::Write;
use std::path::PathBuf;

use haoping::compare::{compare, lineup};
use haoping_report::Language;

use crate::options::Lang;
use crate::terminal;
use crate::train::TrainingOptions;
use crate::train::progress::Progress;

/// Train several architectures on one split, and say which differences are more than noise
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  haoping compare train.csv --arch naive-bayes,textcnn,bilstm-att -o comparison\n  \
                        haoping compare reviews.csv --arch second-paper,ablation --preset second-paper -o paper"
)]
pub struct Args {
    /// The folder for the models, comparison.html, .md and .json. Runs that it already holds are kept
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Architectures, or the sets first-paper, first-paper-vectors, first-paper-encoders, second-paper and ablation
    #[arg(long, value_name = "A,B,...", required = true, value_delimiter = ',')]
    arch: Vec<String>,
    /// Runs of each [default: 1 with an encoder, 3 without]
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,
    /// The page's language
    #[arg(long, value_enum, default_value = "zh", ignore_case = true)]
    lang: Lang,
    /// Accepted and not needed: a comparison always goes on from where it stopped
    #[arg(long, hide = true)]
    resume: bool,
    #[command(flatten)]
    training: TrainingOptions,
}

pub fn run(Args { output, arch, seeds, lang, training, resume: _ }: Args) -> anyhow::Result<()> {
    let mut contenders = lineup(&arch, training.settings.preset())?;
    for contender in &mut contenders {
        contender.settings = training.settings.apply(contender.settings.clone()).without_unused();
        contender.seeds = seeds.unwrap_or(contender.seeds);
    }
    let comparison =
        compare(training.data()?, &contenders, &output, training.runtime.runtime(), &Progress::new(false))?;
    let page = haoping_report::comparison::write(&comparison, &output, lang.language())?;
    let table = terminal::aligned(&haoping_report::comparison::table(&comparison, Language::English));
    Ok(writeln!(std::io::stdout(), "{table}\n\nCurves, confusion matrices and every pair: {}", page.display())?)
}
