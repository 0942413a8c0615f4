//! What can go wrong with a review file.

use std::io;

use crate::{Place, Role};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Values from a file appear shortened and escaped, so a message is safe to print.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {file}: {cause}")]
    Read { file: String, cause: io::Error },
    #[error("{file} holds no reviews")]
    Empty { file: String },
    #[error("{file} is {what}; save the reviews as xlsx or CSV")]
    Unsupported { file: String, what: &'static str },
    #[error("{file} cannot be read as {format} ({cause}); export it again, or save it as CSV")]
    Damaged { file: String, format: &'static str, cause: String },
    #[error("{at}: {what}, which is past the limit; the file is damaged, or needs to be split")]
    TooLarge { at: String, what: String },
    #[error(
        "{place}: cannot be read as {encoding}, the likeliest encoding; the file has damaged bytes \
         or mixes encodings, so save it again as UTF-8"
    )]
    Encoding { place: Place, encoding: &'static str },
    #[error(
        "{place}: the quote that opens {} is not closed at the end of its cell; close it, and \
         write a quote inside a quoted cell twice (\"\")",
        quoted(.text)
    )]
    BrokenQuote { place: Place, text: String },
    #[error("{place}: not valid JSON: {cause}")]
    Json { place: Place, cause: String },
    #[error(
        "{place}: another header starts here, with other columns ({}); give each part as a file \
         of its own",
        listed(.headers)
    )]
    HeaderChanges { place: Place, headers: Vec<String> },

    #[error(
        "{file} has no column {}; its columns are {}. Give --{role}-column a header or a number \
         from 1",
        quoted(.name), listed(.headers)
    )]
    UnknownColumn { file: String, role: Role, name: String, headers: Vec<String> },
    #[error(
        "{file}: found no review text among the columns {}; name its column with --text-column",
        listed(.headers)
    )]
    NoText { file: String, headers: Vec<String> },
    #[error(
        "{file}: found neither labels nor stars among the columns {}; name one with \
         --label-column or --stars-column",
        listed(.headers)
    )]
    NoLabels { file: String, headers: Vec<String> },
    #[error(
        "{file}: the {role} could be in any of {}; choose with --{role}-column",
        .candidates.join(", ")
    )]
    Ambiguous { file: String, role: Role, candidates: Vec<String> },
    #[error(
        "{place}: {} in column {} is not {}; correct it, or give --{role}-column another column \
         or `none`",
        quoted(.value), quoted(.column), expected(*.role)
    )]
    Unreadable { place: Place, role: Role, column: String, value: String },
    #[error(
        "{place}: the date {} can be read in more than one order, and no other row settles it; \
         save column {} year first, as in 2024-01-31, or leave it out with --date-column none",
        quoted(.value), quoted(.column)
    )]
    DateOrder { place: Place, column: String, value: String },
    #[error(
        "{file}: column {} holds only 5 and 10, which may be points out of 10 or out of 50; save \
         it as stars from 1 to 5, or leave it out with --stars-column none",
        quoted(.column)
    )]
    StarScale { file: String, column: String },
    #[error(
        "{file}: the labels in column {} are integers ({}), which mean different things in \
         different data sets; name them from the lowest up with --labels A,B,C or in a class.txt \
         beside the file. If they are stars, say so with --stars-column",
        quoted(.column), integers(.values)
    )]
    UnnamedLabels { file: String, column: String, values: Vec<i64> },
    #[error(
        "{file} has the labels {}, which do not fit the names {}; give --labels one name for \
         each, from the lowest up",
        integers(.values), listed(.names)
    )]
    LabelCount { file: String, values: Vec<i64>, names: Vec<String> },
    #[error(
        "{place}: the label {} is not among {}; correct it, or add it to --labels",
        quoted(.value), listed(.names)
    )]
    UnknownLabel { place: Place, value: String, names: Vec<String> },
    #[error("the class names {} must all differ, and none may be blank; check --labels or class.txt", listed(.names))]
    BadClassNames { names: Vec<String> },

    #[error("cannot write {file}: {cause}")]
    Write { file: String, cause: io::Error },
    #[error("{file} is one of the inputs; choose another name for the output")]
    OutputIsInput { file: String },
}

impl Error {
    /// Whether the output's reader went away, as `head` does. That is no failure.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    pub(crate) fn read(file: &str, cause: io::Error) -> Self {
        Self::Read { file: file.to_owned(), cause }
    }

    pub(crate) fn damaged(file: &str, format: &'static str, cause: impl ToString) -> Self {
        let cause = shortened(&cause.to_string(), 200);
        Self::Damaged { file: file.to_owned(), format, cause }
    }

    pub(crate) fn too_large(at: impl ToString, what: impl Into<String>) -> Self {
        Self::TooLarge { at: at.to_string(), what: what.into() }
    }
}

fn expected(role: Role) -> &'static str {
    match role {
        Role::Stars => "a rating of up to 5 stars on the scale of the other rows",
        Role::Date => "a date such as 2024-01-31, in the order of the other rows",
        _ => "a class name or a whole number",
    }
}

fn shortened(text: &str, length: usize) -> String {
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        if count == length {
            shown.push('…');
            break;
        } else if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A value from a file, fit for a terminal.
pub(crate) fn quoted(value: &str) -> String {
    format!("\"{}\"", shortened(value, 40))
}

fn joined(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 30;
    let more = if items.len() > SHOWN { ", …" } else { "" };
    items.take(SHOWN).collect::<Vec<_>>().join(", ") + more
}

fn listed(values: &[String]) -> String {
    joined(values.iter().map(|value| quoted(value)))
}

fn integers(values: &[i64]) -> String {
    joined(values.iter().map(i64::to_string))
}
