//! Review files in and out: one reader for every command, and the writers for its results.
//!
//! ```
//! use haoping_table::{ReadOptions, Reviews, Source};
//!
//! let file = Source::bytes("评论.csv", "评论内容,星级\n制冷很快,5\n");
//! let reviews = Reviews::open(&[file], &ReadOptions::default())?;
//! assert_eq!(reviews.columns().text.as_deref(), Some("评论内容"));
//! for review in reviews {
//!     assert_eq!(review?.stars, Some(5.0));
//! }
//! # Ok::<(), haoping_table::Error>(())
//! ```

mod cell;
mod convert;
mod error;
mod format;
mod input;
mod layout;
pub mod limits;
mod notes;
mod options;
mod plan;
mod reader;
mod review;
mod source;
mod value;
mod write;

pub use cell::{Cell, Timestamp};
pub use chrono::{NaiveDate, NaiveTime};
pub use error::{Error, Result};
pub use format::read_text;
pub use options::{Purpose, ReadOptions, Role};
pub use reader::{Progress, Reviews};
pub use review::{Columns, Place, Review};
pub use source::Source;
pub use value::polarity;
pub use write::{CsvWriter, OutputFile, WorkbookWriter};
