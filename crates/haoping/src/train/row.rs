//! A review as tokens, with all that a network should say of it.

use half::f16;
use haoping_nn::Targets;
use haoping_text::Encoded;

use super::answers::Answers;
use crate::MarkedReviews;
use crate::aspects::tags;
use crate::dataset::Taught;

/// Of the loss on a clause's tags, against that on a review's label. A review has some hundreds of tags.
const TAG_WEIGHT: f32 = 0.25;

pub(super) struct Row {
    pub tokens: Encoded,
    /// `None` for a review that teaches only aspects.
    pub label: Option<usize>,
    pub taught: Option<Taught>,
    /// Each clause's probability of each tag, and NaN where nothing is known.
    pub tags: Vec<f16>,
}

impl Row {
    /// The probability of `class` that the row stands for.
    pub fn target(&self, class: usize) -> f32 {
        self.taught.as_ref().map_or(f32::from(self.label == Some(class)), |taught| taught.probabilities[class])
    }

    /// `weight` is the row's share of a step for its label, and `tag_share` that for its tags.
    pub fn add_to(&self, targets: &mut Targets, classes: usize, weight: f32, tag_share: f32) {
        targets.classes.extend((0..classes).map(|class| weight * self.target(class)));
        // Every row of a run is taught, or none.
        for choice in self.taught.iter().flat_map(|taught| &taught.choice) {
            targets.choices.push(weight * choice.unwrap_or(0.0));
            targets.choice_offsets.push(choice.map_or(Targets::LEFT_OUT, |_| 0.0));
        }
        targets.tags.extend(self.tags.iter().map(|tag| if tag.is_nan() { 0.0 } else { tag.to_f32() }));
        targets.tag_weights.extend(self.tags.iter().map(|tag| if tag.is_nan() { 0.0 } else { TAG_WEIGHT * tag_share }));
    }
}

/// Where a run's knowledge of tags comes from.
#[derive(Default)]
pub(super) struct TagSources {
    pub marked: Option<MarkedReviews>,
    /// Of a model that has tags.
    pub answers: Option<Answers>,
    /// Of a mark, where a model has answered too.
    pub mark_weight: f32,
}

impl TagSources {
    pub fn any(&self) -> bool {
        self.marked.is_some() || self.answers.is_some()
    }

    pub fn tags(&self, text: &str, tokens: &Encoded) -> Vec<f16> {
        if !self.any() {
            return Vec::new();
        }
        let marked = self.marked.as_ref().and_then(|marked| marked.0.get(text));
        let answer = self.answers.as_ref().and_then(|answers| answers.get(text));
        let mut all = Vec::with_capacity(tokens.clauses.len() * tags::COUNT);
        for clause in &tokens.clauses {
            let truth = marked.map_or([None; tags::COUNT], |marked| marked.truth(clause));
            let logits = answer.and_then(|answer| answer.tags(clause.span.start));
            all.extend(truth.iter().enumerate().map(|(tag, truth)| {
                f16::from_f32(
                    match (truth.map(f32::from), logits.map(|logits| tags::probability(logits[tag].into()))) {
                        (Some(truth), Some(answer)) => self.mark_weight * truth + (1.0 - self.mark_weight) * answer,
                        (truth, answer) => truth.or(answer).unwrap_or(f32::NAN),
                    },
                )
            }));
        }
        all
    }
}
