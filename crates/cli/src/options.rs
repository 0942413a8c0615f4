//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use haoping::{Dataset, LoadOptions, Model, Runtime, Terms, Unit};
use haoping_report::Language;
use haoping_table::{Purpose, ReadOptions, Source};

use crate::terminal::{self, Downloads};

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    /// int8 in prediction on the CPU; otherwise bf16, where the CPU or GPU has it
    Auto,
    /// Exact, and slower
    F32,
    /// For prediction on the CPU
    Int8,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    /// An NVIDIA GPU if this build and this machine have one, and otherwise the CPU
    Auto,
    Cpu,
    /// Needs a build with `--features cuda`
    Cuda,
    /// An Apple GPU (untested)
    #[cfg(feature = "metal")]
    Metal,
    #[cfg(feature = "candle")]
    #[value(hide = true)]
    StandIn,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Tokens {
    Characters,
    Words,
}

impl Tokens {
    pub fn unit(self) -> Unit {
        match self {
            Self::Characters => Unit::Characters,
            Self::Words => Unit::Words,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Lang {
    Zh,
    En,
}

impl Lang {
    pub fn language(self) -> Language {
        match self {
            Self::Zh => Language::Chinese,
            Self::En => Language::English,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Speed")]
pub struct RuntimeOptions {
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The number type of the large products
    #[arg(long, value_enum, default_value = "auto")]
    precision: Precision,
    /// Where the network runs
    #[arg(long, value_enum, default_value = "auto")]
    device: Device,
}

impl RuntimeOptions {
    pub fn runtime(&self) -> Runtime {
        let precision = match self.precision {
            Precision::Auto => haoping::Precision::Auto,
            Precision::F32 => haoping::Precision::F32,
            Precision::Int8 => haoping::Precision::Int8,
        };
        let device = match self.device {
            Device::Auto => haoping::Device::Auto,
            Device::Cpu => haoping::Device::Cpu,
            Device::Cuda => haoping::Device::Cuda,
            #[cfg(feature = "metal")]
            Device::Metal => haoping::Device::Metal,
            #[cfg(feature = "candle")]
            Device::StandIn => haoping::Device::StandIn,
        };
        Runtime { threads: self.threads, precision, device }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// A trained model's folder, or a Hugging Face classifier's folder or hub name
    #[arg(long, value_name = "M", default_value = haoping::BUILTIN_NAME)]
    model: String,
    /// Read only the first N tokens of each review [default: as the model was trained]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Aspects and issues of your own, as a TOML file of terms
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
    #[command(flatten)]
    runtime: RuntimeOptions,
}

impl ModelOptions {
    /// `--labels`, among the `columns`, also names the classes of a model that has only numbers for them.
    pub fn load(&self, columns: &ColumnOptions) -> anyhow::Result<Model> {
        let (max_tokens, terms) = (self.max_tokens, self.terms.as_deref().map(Terms::read).transpose()?);
        load_model(
            &self.model,
            &LoadOptions { runtime: self.runtime.runtime(), max_tokens, labels: columns.labels(), terms },
        )
    }
}

pub fn load_model(name: &str, options: &LoadOptions) -> anyhow::Result<Model> {
    let downloads = Downloads::default();
    Ok(Model::load_with_progress(name, options, &|download| downloads.show(download))?)
}

#[derive(Args)]
#[command(next_help_heading = "Columns (a header, a number from 1, or `none`; found automatically by default)")]
pub struct ColumnOptions {
    /// The review
    #[arg(long, value_name = "C")]
    text_column: Option<String>,
    /// Its class
    #[arg(long, value_name = "C")]
    label_column: Option<String>,
    /// Its rating
    #[arg(long, value_name = "C")]
    stars_column: Option<String>,
    /// When it was written
    #[arg(long, value_name = "C")]
    date_column: Option<String>,
    /// What it is about
    #[arg(long, value_name = "C")]
    product_column: Option<String>,
    /// The review's own id
    #[arg(long, value_name = "C")]
    id_column: Option<String>,
    /// Names for integer labels, from the lowest up
    #[arg(long, value_name = "A,B,C")]
    labels: Option<String>,
}

impl ColumnOptions {
    pub fn labels(&self) -> Option<Vec<String>> {
        Some(self.labels.as_ref()?.split([',', '，']).map(|name| name.trim().into()).collect())
    }

    pub fn read_options(&self, purpose: Purpose) -> ReadOptions {
        ReadOptions {
            text_column: self.text_column.clone(),
            label_column: self.label_column.clone(),
            stars_column: self.stars_column.clone(),
            date_column: self.date_column.clone(),
            product_column: self.product_column.clone(),
            id_column: self.id_column.clone(),
            labels: self.labels(),
            purpose,
            ..ReadOptions::default()
        }
    }

    pub fn read_dataset(&self, path: &Path) -> anyhow::Result<Dataset> {
        let dataset = Dataset::read(&Source::from_arg(path), &self.read_options(Purpose::Learn))?;
        dataset.notes().iter().for_each(terminal::note);
        Ok(dataset)
    }
}
