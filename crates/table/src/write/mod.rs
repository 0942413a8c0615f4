//! Results out: CSV, workbooks, and files that appear whole or not at all.

mod csv;
mod output;
mod workbook;

pub use self::csv::CsvWriter;
pub use output::OutputFile;
pub use workbook::WorkbookWriter;

use crate::Error;

/// For writers that do not know their file's name.
fn output_failed(cause: std::io::Error) -> Error {
    Error::Write { file: "the output".to_owned(), cause }
}
