//! `haoping export`

use std::io::Write;
use std::path::PathBuf;

use crate::terminal::{self, Downloads};

/// Write a model trained with `--arch encoder` as a folder that transformers loads
#[derive(clap::Args)]
#[command(after_help = "Example:\n  haoping export --model my-model -o my-model-hf")]
pub struct Args {
    /// The model's folder
    #[arg(long, value_name = "M")]
    model: String,
    /// The folder to make, which must not exist
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(Args { model, output }: Args) -> anyhow::Result<()> {
    let downloads = Downloads::default();
    haoping::export(&model, &output, &|download| downloads.show(download))?.iter().for_each(terminal::note);
    Ok(writeln!(std::io::stdout(), "Wrote {}.", output.display())?)
}
