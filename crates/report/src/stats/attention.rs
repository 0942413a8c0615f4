//! The reviews that someone should read.

use serde::Serialize;

use super::group::Group;
use crate::entry::Entry;

#[derive(Clone, Debug, Serialize)]
pub struct Attention {
    pub to_answer: Group,
    /// Low ratings with nothing written, which could be answered too.
    pub low_stars_without_text: Group,
    pub high_stars_negative_text: Group,
    pub low_stars_positive_text: Group,
    pub follow_ups: Group,
    pub follow_ups_turning_negative: Group,
}

impl Attention {
    pub(crate) fn new(rows: &Group, entries: &[Entry]) -> Self {
        let unhappy = rows.filter(entries, Entry::needs_answer);
        Self {
            to_answer: unhappy.filter(entries, Entry::has_words),
            low_stars_without_text: unhappy.filter(entries, |entry| !entry.has_words()),
            high_stars_negative_text: rows.filter(entries, Entry::complains_despite_stars),
            low_stars_positive_text: rows.filter(entries, Entry::praises_despite_stars),
            follow_ups: rows.filter(entries, |entry| entry.follow_up.is_some()),
            follow_ups_turning_negative: rows.filter(entries, Entry::turns_negative),
        }
    }
}
