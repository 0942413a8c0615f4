//! The reviews that report a danger or threaten legal action.

use haoping::AlertKind;
use serde::Serialize;

use super::group::Group;
use crate::entry::Entry;
use crate::topic::Topic;

#[derive(Clone, Debug, Serialize)]
pub struct Alerts {
    /// With either kind.
    pub reviews: Group,
    pub danger: Alerted,
    pub legal: Alerted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Alerted {
    #[serde(skip)]
    pub(crate) topic: Topic,
    pub count: Group,
    /// Their numbers in the report and the workbook.
    pub rows: Vec<usize>,
}

impl Alerts {
    pub(crate) fn new(rows: &Group, entries: &[Entry]) -> Self {
        let reviews = rows.filter(entries, Entry::has_alert);
        let [danger, legal] = [AlertKind::Danger, AlertKind::Legal].map(Topic::Alert).map(|topic| {
            let count = reviews.filter(entries, |entry| entry.has_topic(|found| found == topic));
            Alerted { topic, rows: count.members(entries).map(|(_, entry)| entry.row).collect(), count }
        });
        Self { reviews, danger, legal }
    }
}
