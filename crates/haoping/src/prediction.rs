//! What a model says of one text, and its form in JSON.

use haoping_text::Status;
use serde::Serialize;

use crate::{Alert, Mark, Mention, batching};

#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub status: Status,
    /// A probability for each of [`Model::labels`](crate::Model::labels); empty unless the status is `Ok`.
    pub scores: Vec<f32>,
    /// In the order of the text.
    pub aspects: Vec<Mention>,
    pub alerts: Vec<Alert>,
    /// Filled by [`Model::explain`](crate::Model::explain).
    pub explanation: Option<Vec<Mark>>,
}

impl Default for Prediction {
    /// That of an empty text.
    fn default() -> Self {
        Self { status: Status::Empty, scores: Vec::new(), aspects: Vec::new(), alerts: Vec::new(), explanation: None }
    }
}

impl Prediction {
    /// The place of the likeliest label.
    pub fn best(&self) -> Option<usize> {
        batching::best(&self.scores)
    }

    /// As every interface writes it. `labels` are the model's.
    pub fn json<'a>(&'a self, labels: &'a [String]) -> impl Serialize + 'a {
        Json {
            status: self.status,
            label: self.best().map(|best| labels[best].as_str()),
            scores: self.best().map(|_| NamedScores(labels, &self.scores)),
            aspects: &self.aspects,
            alerts: &self.alerts,
            explanation: self.explanation.as_deref(),
        }
    }

    /// For a text that stands `characters` into its cell.
    pub(crate) fn shift(&mut self, characters: usize) {
        let mentions = self.aspects.iter_mut().map(|mention| [&mut mention.start, &mut mention.end]);
        let alerts = self.alerts.iter_mut().map(|alert| [&mut alert.start, &mut alert.end]);
        mentions.chain(alerts).flatten().for_each(|offset| *offset += characters);
    }
}

#[derive(Serialize)]
struct Json<'a> {
    status: Status,
    label: Option<&'a str>,
    scores: Option<NamedScores<'a>>,
    aspects: &'a [Mention],
    alerts: &'a [Alert],
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<&'a [Mark]>,
}

struct NamedScores<'a>(&'a [String], &'a [f32]);

impl Serialize for NamedScores<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}
