//! What the report needs of a model.

use haoping::{Model, Polarity, Prediction, Taxonomy};
use serde::Serialize;

use crate::{Error, Result};

/// A [`Model`], or any other source of predictions.
pub trait Classifier: Sync {
    /// Fails for a model whose labels are not polarities.
    fn card(&self) -> Result<ModelCard>;

    /// One prediction for each text, in order, with its scores in the order of the card's `labels`.
    fn classify(&self, texts: &[&str]) -> Result<Vec<Prediction>>;

    /// Fills in the explanations of what `classify` made of `texts`.
    fn explain(&self, texts: &[&str], predictions: &mut [Prediction]) -> Result<()>;

    /// Runs parallel work on the threads that the user allowed the model.
    fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        work()
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ModelCard {
    pub name: String,
    pub hash: String,
    pub architecture: String,
    #[serde(skip)]
    pub labels: Vec<Polarity>,
    /// The aspects and issues that it finds, which may be none.
    #[serde(skip)]
    pub taxonomy: Taxonomy,
    /// A model that does not gives no all-clear.
    pub finds_alerts: bool,
    pub trained_on: Option<String>,
    pub scores: Option<Accuracy>,
}

impl ModelCard {
    pub fn has(&self, label: Polarity) -> bool {
        self.labels.contains(&label)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Accuracy {
    /// `test`, or `dev` for the data that also chose the model.
    pub split: String,
    pub data: String,
    pub rows: usize,
    pub accuracy: f64,
    pub weighted_f1: f64,
    pub macro_f1: f64,
}

impl Classifier for Model {
    fn card(&self) -> Result<ModelCard> {
        let info = self.info().clone();
        Ok(ModelCard {
            name: info.name,
            hash: info.hash,
            architecture: info.architecture,
            labels: polarities(self.labels())?,
            taxonomy: self.taxonomy().clone(),
            finds_alerts: self.finds_alerts(),
            trained_on: info.trained_on,
            scores: info.scores.map(|scores| Accuracy {
                split: scores.split,
                data: scores.data,
                rows: scores.evaluation.rows,
                accuracy: scores.evaluation.accuracy,
                weighted_f1: scores.evaluation.weighted_f1,
                macro_f1: scores.evaluation.macro_f1,
            }),
        })
    }

    fn classify(&self, texts: &[&str]) -> Result<Vec<Prediction>> {
        Ok(self.predict(texts)?)
    }

    fn explain(&self, texts: &[&str], predictions: &mut [Prediction]) -> Result<()> {
        Ok(Model::explain(self, texts, predictions)?)
    }

    fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        Model::install(self, work)
    }
}

fn polarities(labels: &[String]) -> Result<Vec<Polarity>> {
    let found: Vec<_> = labels.iter().map(|label| Polarity::of_label(label)).collect();
    let known: Option<Vec<_>> = found.iter().copied().collect();
    known.filter(|_| Polarity::has_both_sides(&found)).ok_or_else(|| Error::NotSentiment { labels: labels.join(", ") })
}

#[cfg(test)]
mod tests {
    use haoping::Status;

    use super::*;
    use crate::entry::Verdict;

    #[test]
    fn scores_follow_the_names_of_the_labels_and_not_their_order() {
        let polarities = polarities(&["差评", "好评"].map(String::from)).unwrap();
        let verdict = Verdict::new(
            &Prediction { status: Status::Ok, scores: vec![0.75, 0.25], ..Prediction::default() },
            &polarities,
        );
        assert_eq!(verdict.polarity, Some(Polarity::Negative));
        assert_eq!([verdict.positive, verdict.neutral, verdict.negative], [0.25, 0.0, 0.75]);
    }

    #[test]
    fn labels_that_are_not_sentiment_are_named_in_the_refusal() {
        for labels in [["LABEL_0", "LABEL_1"], ["positive", "spam"], ["positive", "neutral"]] {
            let message = polarities(&labels.map(String::from)).unwrap_err().to_string();
            assert!(message.contains(&labels.join(", ")), "{message}");
        }
    }
}
