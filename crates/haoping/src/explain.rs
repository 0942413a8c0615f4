//! The words that drove a verdict: those whose removal lowers its odds most. This asks nothing of a
//! network but scores, so it holds for every architecture.

use std::borrow::{Borrow, BorrowMut};

use haoping_text::{Span, Status, clean, words};
use rayon::prelude::*;
use serde::Serialize;

use crate::excerpts::Excerpts;
use crate::{Model, Prediction, Result, batching};

/// A text with more words than this is first searched by stretches, so its cost grows with its
/// length and not with the square of it.
const WORDS_TRIED: usize = 40;
const STRETCHES: usize = 16;
const MOST_MARKS: usize = 8;
/// At most one word in this many is marked.
const WORDS_PER_MARK: usize = 4;
/// A word that weighs less than this share of the heaviest is not marked.
const LEAST_SHARE: f32 = 0.15;
/// How many texts' trials are in memory together.
const TRIAL_BYTES_AT_ONCE: usize = 1 << 16;

/// A word that drove a verdict. Offsets count code points, end excluded.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mark {
    pub start: usize,
    pub end: usize,
    pub text: String,
    /// How far the verdict's log-odds fall without it.
    pub weight: f32,
}

/// The search in one text.
struct Search<'a> {
    text: &'a str,
    label: usize,
    odds: f32,
    marks_wanted: usize,
    /// The words that may still matter, in order.
    suspects: Vec<Span>,
    marks: Option<Vec<Mark>>,
}

impl Model {
    /// Fills in the explanation of each prediction, which is this model's of the text in the same place.
    pub fn explain(
        &self,
        texts: &[impl AsRef<str> + Sync],
        predictions: &mut [impl BorrowMut<Prediction> + Sync],
    ) -> Result<()> {
        let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
        let mut unexplained = predictions;
        for texts in batching::runs(&texts, TRIAL_BYTES_AT_ONCE, |text| text.len() + 1) {
            let predictions;
            (predictions, unexplained) = unexplained.split_at_mut(texts.len());
            let start = |(text, prediction)| Search::new(text, Borrow::<Prediction>::borrow(prediction));
            let mut searches: Vec<_> =
                self.install(|| texts.par_iter().copied().zip(&*predictions).map(start).collect());
            while searches.iter().any(|search| search.marks.is_none()) {
                let mut open: Vec<_> = searches.iter_mut().filter(|search| search.marks.is_none()).collect();
                let trials: Vec<_> = self.install(|| open.par_iter().flat_map_iter(|search| search.trials()).collect());
                let mut scores = self.probabilities(&trials)?.into_iter();
                open.iter_mut().for_each(|search| search.narrow(&mut scores));
            }
            for (prediction, search) in predictions.iter_mut().zip(searches) {
                prediction.borrow_mut().explanation = search.marks;
            }
        }
        Ok(())
    }
}

/// Even for a text with nothing left in it, which has no scores.
fn log_odds(scores: &[f32], label: usize) -> f32 {
    let others: f32 = scores.iter().enumerate().filter(|&(place, _)| place != label).map(|(_, score)| score).sum();
    scores.get(label).map_or(0.0, |score| score.max(f32::MIN_POSITIVE).ln() - others.max(f32::MIN_POSITIVE).ln())
}

impl<'a> Search<'a> {
    fn new(text: &'a str, prediction: &Prediction) -> Self {
        let is_punctuation = |c: char| c.is_ascii_punctuation() || "。、【】《》".contains(c);
        let cleaned = clean(if prediction.status == Status::Ok { text } else { "" });
        let words = words(cleaned.text());
        let suspects: Vec<_> = words
            .into_iter()
            .filter(|word| !word.text.chars().all(is_punctuation))
            .map(|word| cleaned.original(word.span))
            .collect();
        let label = prediction.best().unwrap_or(0);
        Self {
            text,
            label,
            odds: log_odds(&prediction.scores, label),
            marks_wanted: suspects.len().div_ceil(WORDS_PER_MARK).min(MOST_MARKS),
            marks: suspects.is_empty().then(Vec::new),
            suspects,
        }
    }

    fn group_size(&self) -> usize {
        if self.suspects.len() <= WORDS_TRIED { 1 } else { self.suspects.len().div_ceil(STRETCHES) }
    }

    fn groups(&self) -> std::slice::Chunks<'_, Span> {
        self.suspects.chunks(self.group_size())
    }

    /// The text without each group of suspects in turn.
    fn trials(&self) -> impl Iterator<Item = String> {
        self.groups().map(|group| {
            let (mut excerpts, mut from, mut rest) =
                (Excerpts::new(self.text), 0, String::with_capacity(self.text.len()));
            for word in group {
                rest += excerpts.get(&(from..word.start));
                from = word.end.max(from);
            }
            rest + excerpts.get(&(from..usize::MAX))
        })
    }

    /// Takes the scores of its trials.
    fn narrow(&mut self, scores: &mut impl Iterator<Item = Vec<f32>>) {
        let weigh = |(group, scores): (_, Vec<f32>)| (self.odds - log_odds(&scores, self.label), group);
        let mut groups: Vec<(f32, &[Span])> = self.groups().zip(scores).map(weigh).collect();
        groups.sort_by(|a, b| b.0.total_cmp(&a.0));
        if self.suspects.len() > WORDS_TRIED {
            groups.truncate((WORDS_TRIED / self.group_size()).max(STRETCHES / 4));
            groups.sort_by_key(|(_, group)| group[0].start);
            self.suspects = groups.into_iter().flat_map(|(_, group)| group.to_vec()).collect();
            return;
        }
        let least = (LEAST_SHARE * groups[0].0).max(0.0);
        groups.truncate(self.marks_wanted);
        groups.retain(|(weight, _)| *weight > least);
        groups.sort_by_key(|(_, group)| group[0].start);
        let mut excerpts = Excerpts::new(self.text);
        let mark = |(weight, group): (f32, &[Span])| Mark {
            start: group[0].start,
            end: group[0].end,
            text: excerpts.get(&group[0]).into(),
            weight,
        };
        self.marks = Some(groups.into_iter().map(mark).collect());
    }
}
