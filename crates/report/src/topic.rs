//! What a clause is about, in a form small enough to keep for millions of reviews.

use std::fmt;

use haoping::{AlertKind, Polarity, Prediction, Taxonomy};
use haoping_text::Span;
use serde::Serialize;

use crate::Language;

/// Aspects and issues are numbered by their places in the model's [`Taxonomy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Alert(AlertKind),
    Complaint { aspect: u16, issue: Option<u16> },
    Praise { aspect: u16 },
}

impl Topic {
    pub fn is_alert(self) -> bool {
        matches!(self, Self::Alert(_))
    }

    pub fn is_complaint(self) -> bool {
        matches!(self, Self::Complaint { .. })
    }

    pub fn complains_of(self, wanted: u16) -> bool {
        matches!(self, Self::Complaint { aspect, .. } if aspect == wanted)
    }

    pub fn name(self, taxonomy: &Taxonomy) -> Name {
        let of = |aspect: u16| &taxonomy.aspects[usize::from(aspect)];
        match self {
            Self::Alert(AlertKind::Danger) => Name::new("安全风险", "Danger"),
            Self::Alert(AlertKind::Legal) => Name::new("法律维权", "Legal action"),
            Self::Praise { aspect } => Name::new(&*of(aspect).chinese, &*of(aspect).english),
            Self::Complaint { aspect, issue: Some(issue) } => {
                let issue = &of(aspect).issues[usize::from(issue)];
                Name::new(&*issue.chinese, &*issue.english)
            }
            Self::Complaint { aspect, issue: None } => {
                let aspect = of(aspect);
                let (chinese, english) = if aspect.issues.is_empty() { ("", "") } else { ("其他", " (other)") };
                Name::new(format!("{}方面的{chinese}问题", aspect.chinese), format!("{}{english}", aspect.english))
            }
        }
    }
}

/// The key by which the page's script knows it. The keys of an aspect's complaints all start with `c{aspect}.`,
/// and no key starts another.
impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Alert(kind) => f.write_str(kind.as_str()),
            Self::Complaint { aspect, issue: Some(issue) } => write!(f, "c{aspect}.{issue}."),
            Self::Complaint { aspect, issue: None } => write!(f, "c{aspect}.."),
            Self::Praise { aspect } => write!(f, "p{aspect}."),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Name {
    pub chinese: String,
    pub english: String,
}

impl Name {
    fn new(chinese: impl Into<String>, english: impl Into<String>) -> Self {
        Self { chinese: chinese.into(), english: english.into() }
    }

    pub fn of(&self, language: Language) -> &str {
        language.pick(&self.chinese, &self.english)
    }
}

/// A mention or an alert, without its text.
#[derive(Clone, Copy, Debug)]
pub struct Clause {
    pub topic: Topic,
    start: u32,
    end: u32,
}

impl Clause {
    pub fn all(prediction: &Prediction, taxonomy: &Taxonomy) -> Box<[Self]> {
        let clause = |topic, start: usize, end: usize| Self { topic, start: start as u32, end: end as u32 };
        let alerts = prediction.alerts.iter().map(|alert| clause(Topic::Alert(alert.kind), alert.start, alert.end));
        let mentions = prediction.aspects.iter().filter_map(|mention| {
            let (aspect, known) =
                (0..=u16::MAX).zip(&taxonomy.aspects).find(|(_, known)| known.id == mention.aspect)?;
            let mut issues = (0..=u16::MAX).zip(&known.issues);
            let issue = mention.issue.as_ref().and_then(|id| issues.find(|(_, issue)| issue.id == *id));
            let topic = match mention.polarity {
                Polarity::Negative => Topic::Complaint { aspect, issue: issue.map(|(place, _)| place) },
                _ => Topic::Praise { aspect },
            };
            Some(clause(topic, mention.start, mention.end))
        });
        alerts.chain(mentions).collect()
    }

    /// In code points of the text as it was read.
    pub fn span(&self) -> Span {
        self.start as usize..self.end as usize
    }
}
