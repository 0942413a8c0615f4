//! One row of a review file, as every command sees it.

use std::fmt;
use std::sync::Arc;

use crate::{Cell, Timestamp};

/// One review row. Fields that the [`Purpose`](crate::Purpose) does not need may be `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    /// Counts review rows from 1, over all files.
    pub row: u64,
    pub place: Place,
    /// The text cell as it was read, up to any follow-up inside it. May be empty.
    pub text: String,
    /// What the buyer added later. Never blank.
    pub follow_up: Option<String>,
    /// Code points before `follow_up` in its cell: 0 unless it shares the text's cell.
    pub follow_up_start: usize,
    /// The class, by name.
    pub label: Option<String>,
    /// From 0.5 to 5.
    pub stars: Option<f32>,
    pub date: Option<Timestamp>,
    pub product: Option<String>,
    /// The review's own id, never the buyer's.
    pub id: Option<String>,
    /// With `keep_cells`, one value for each of [`Reviews::headers`](crate::Reviews::headers),
    /// then any values that the row has beyond its header.
    pub cells: Vec<Cell>,
}

/// Where a row starts. Displays as `评论.csv, line 12`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file's name, with the sheet's if a workbook has several.
    pub file: Arc<str>,
    /// The line of a text file, or the row of a sheet or Parquet file, from 1.
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.file, self.line)
    }
}

/// The header used for each field, in the first file that has the field.
///
/// The columns of a file with no header are called `column 1`, `column 2` and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    pub text: Option<String>,
    pub follow_up: Option<String>,
    pub label: Option<String>,
    pub stars: Option<String>,
    pub date: Option<String>,
    pub product: Option<String>,
    pub id: Option<String>,
}
