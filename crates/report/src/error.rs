//! Why an analysis stopped.

use std::io;
use std::path::PathBuf;

use chrono::NaiveDate;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Table(#[from] haoping_table::Error),
    #[error(transparent)]
    Model(#[from] haoping::Error),
    #[error(
        "the report needs a model whose labels are positive, negative and perhaps neutral, and this one has {labels}; \
         choose another with --model, or name a Hugging Face model's numbered classes with --labels"
    )]
    NotSentiment { labels: String },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "{} exists and is not from an earlier report; move it, or choose another folder with -o",
        path.display()
    )]
    ForeignFile { path: PathBuf },
    #[error("cannot draw the report: {0}")]
    Draw(#[from] askama::Error),
    #[error("no review rows in {files}")]
    NoRows { files: String },
    #[error("`{text}` is no date; write it as 2024-03-09, 2024-03 or 2024")]
    NoDate { text: String },
    #[error("--since {since} is after --until {until}")]
    EmptyPeriod { since: NaiveDate, until: NaiveDate },
    #[error("{option} needs a {column} column and none was found; name it with --{column}-column")]
    NoColumn { option: &'static str, column: &'static str },
    #[error("no product's name contains `{wanted}`; the products include: {examples}")]
    NoSuchProduct { wanted: String, examples: String },
    #[error("no review falls between --since and --until; {found}")]
    NothingInPeriod { found: String },
}
