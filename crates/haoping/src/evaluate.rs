//! Scoring a model on labelled reviews.

use crate::polarity::find_label;
use crate::{Dataset, Evaluation, Model, Polarity, Result, batching};

impl Model {
    /// `progress` hears how many rows are done.
    pub fn evaluate(&self, dataset: &Dataset, progress: impl FnMut(usize)) -> Result<Evaluation> {
        let mut labels = self.labels().to_vec();
        // A two-class model can be measured on three-class data; it misses every neutral row.
        if labels.iter().all(|label| Polarity::of_label(label).is_some()) {
            let unknown =
                |label: &&String| Polarity::of_label(label).is_some() && find_label(self.labels(), label).is_none();
            labels.extend(dataset.labels.iter().filter(unknown).cloned());
        }
        let places = dataset.label_places(&labels)?;
        let truth: Vec<_> = dataset.examples.iter().filter_map(|example| places[example.label]).collect();
        Ok(Evaluation::new(&labels, &truth, &self.classify(dataset, progress)?))
    }

    /// Each row's likeliest label.
    pub(crate) fn classify(&self, dataset: &Dataset, mut progress: impl FnMut(usize)) -> Result<Vec<usize>> {
        let mut predicted = Vec::with_capacity(dataset.rows());
        for round in self.rounds(&dataset.examples, |example| &example.text) {
            let texts: Vec<_> = round.iter().map(|example| &example.text).collect();
            predicted.extend(self.probabilities(&texts)?.iter().filter_map(|scores| batching::best(scores)));
            progress(predicted.len());
        }
        Ok(predicted)
    }
}
