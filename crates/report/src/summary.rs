//! The result of an analysis, which is also `summary.json`.

use haoping_table::Columns;
use haoping_text::Status;
use serde::Serialize;

use crate::entry::Entry;
use crate::stats::Findings;
use crate::{ModelCard, Scope};

/// Marks the page and the summary as ours, so that a later run may replace them.
pub(crate) const GENERATOR: &str = concat!("haoping ", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub generator: &'static str,
    pub inputs: Vec<String>,
    pub model: ModelCard,
    pub columns: ColumnsUsed,
    /// What the reader wants the user to know, such as a sheet that it left out.
    pub notes: Vec<String>,
    pub rows: Rows,
    pub scope: Scope,
    #[serde(flatten)]
    pub findings: Findings,
}

/// Every row of the input by its status. The four statuses add up to `read`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rows {
    pub read: usize,
    pub ok: usize,
    pub empty: usize,
    pub placeholder: usize,
    pub too_long: usize,
    /// Rows of any status that were collected twice.
    pub repeats: usize,
}

impl Rows {
    pub(crate) fn count(entries: &[Entry]) -> Self {
        let mut rows = Self { read: entries.len(), ..Self::default() };
        for entry in entries {
            rows.repeats += usize::from(entry.repeat);
            match entry.verdict.status {
                Status::Ok => rows.ok += 1,
                Status::Empty => rows.empty += 1,
                Status::Placeholder => rows.placeholder += 1,
                Status::TooLong => rows.too_long += 1,
            }
        }
        rows
    }
}

/// The header used for each field.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnsUsed {
    pub text: Option<String>,
    pub follow_up: Option<String>,
    pub stars: Option<String>,
    pub date: Option<String>,
    pub product: Option<String>,
    pub id: Option<String>,
}

impl From<Columns> for ColumnsUsed {
    fn from(columns: Columns) -> Self {
        let Columns { text, follow_up, stars, date, product, id, .. } = columns;
        Self { text, follow_up, stars, date, product, id }
    }
}
