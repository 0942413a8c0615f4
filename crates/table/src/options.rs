//! What a caller can tell the reader.

/// Which columns the caller needs. Trouble in any other column never stops the reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Text, follow-up and id.
    Predict,
    /// Text, and a label or stars.
    Learn,
    /// Everything but the label.
    #[default]
    Analyze,
}

/// Settings for [`Reviews::open`](crate::Reviews::open).
///
/// A column is given by its header or its number from 1, and `none` leaves it out. A column that
/// is not given is looked for.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub text_column: Option<String>,
    pub label_column: Option<String>,
    pub stars_column: Option<String>,
    pub date_column: Option<String>,
    pub product_column: Option<String>,
    pub id_column: Option<String>,
    /// Names for integer labels, from the lowest up. Without them, a `class.txt` beside the file
    /// is used.
    pub labels: Option<Vec<String>>,
    pub purpose: Purpose,
    /// Whether to fill [`Review::cells`](crate::Review::cells).
    pub keep_cells: bool,
}
