//! What a review says of each side of a purchase, and whether it calls for urgent attention.

pub(crate) mod marked;
pub(crate) mod tags;
mod taxonomy;
mod terms;
mod terms_file;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Polarity;
pub use marked::MarkedReviews;
pub use taxonomy::{Aspect, Issue, Taxonomy};
pub use terms::Terms;

/// An opinion of one aspect. Offsets count code points, end excluded.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mention {
    pub aspect: Cow<'static, str>,
    /// Never neutral.
    pub polarity: Polarity,
    /// What went wrong, if this is a complaint of a known kind.
    pub issue: Option<Cow<'static, str>>,
    pub start: usize,
    pub end: usize,
    /// The clause that shows it.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AlertKind {
    /// Fire, electric shock, injury or illness.
    Danger,
    /// A threat of legal or official action.
    Legal,
}

impl AlertKind {
    pub const ALL: [Self; 2] = [Self::Danger, Self::Legal];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Danger => "danger",
            Self::Legal => "legal",
        }
    }
}

/// A clause that someone must read today.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alert {
    pub kind: AlertKind,
    pub start: usize,
    pub end: usize,
    pub text: String,
}
