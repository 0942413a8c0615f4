//! From review files to `report.html`, `reviews.xlsx` and `summary.json`: see [`analyze`].
//!
//! Rows are read, scored and written to the workbook in one pass (`analyze`). What is kept of each
//! (`entry`) is summed up (`stats`) and drawn (`page`); those two never see a model or a file.

mod analyze;
mod classifier;
pub mod comparison;
mod entry;
mod error;
mod language;
mod ledger;
mod outputs;
mod page;
mod private;
mod repeats;
mod scope;
pub mod stats;
mod summary;
mod topic;
mod workbook;

pub use analyze::{Options, Step, analyze};
pub use classifier::{Accuracy, Classifier, ModelCard};
pub use entry::Polarity;
pub use error::{Error, Result};
pub use language::Language;
pub use outputs::{REPORT_FILE, SUMMARY_FILE, WORKBOOK_FILE};
pub use scope::{Scope, first_day, last_day};
pub use stats::collection::Collected;
pub use summary::{ColumnsUsed, Rows, Summary};
pub use topic::Name;
