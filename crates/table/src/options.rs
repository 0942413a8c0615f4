//! What a caller can tell the reader.

use std::fmt;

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
    /// With [`Purpose::Learn`], whether a file may have neither labels nor stars.
    pub labels_optional: bool,
    /// Whether to fill [`Review::cells`](crate::Review::cells).
    pub keep_cells: bool,
}

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    FollowUp,
    Label,
    Stars,
    Date,
    Product,
    Id,
}

impl Role {
    pub(crate) const ALL: [Self; 7] =
        [Self::Text, Self::FollowUp, Self::Label, Self::Stars, Self::Date, Self::Product, Self::Id];
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::FollowUp => "follow-up",
            Self::Label => "label",
            Self::Stars => "stars",
            Self::Date => "date",
            Self::Product => "product",
            Self::Id => "id",
        })
    }
}

impl ReadOptions {
    /// The column that the user gave for `role`.
    pub(crate) fn column(&self, role: Role) -> Option<&str> {
        match role {
            Role::Text => self.text_column.as_deref(),
            Role::FollowUp => None,
            Role::Label => self.label_column.as_deref(),
            Role::Stars => self.stars_column.as_deref(),
            Role::Date => self.date_column.as_deref(),
            Role::Product => self.product_column.as_deref(),
            Role::Id => self.id_column.as_deref(),
        }
    }
}
