//! Prediction over a file of any length, in bounded memory.

mod read_ahead;

use std::sync::mpsc;

use haoping_table::{Progress, Review, Reviews};
use serde::Serialize;

use crate::{Error, Model, Prediction};
use read_ahead::{ReadAhead, Round};

pub struct Scored {
    pub review: Review,
    pub prediction: Prediction,
    pub follow_up: Option<Prediction>,
}

impl Scored {
    /// As `predict --format jsonl` writes it. `labels` are the model's.
    pub fn json<'a>(&'a self, labels: &'a [String]) -> impl Serialize + 'a {
        #[derive(Serialize)]
        struct Row<'a, T> {
            row: u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<&'a str>,
            #[serde(flatten)]
            result: T,
            #[serde(skip_serializing_if = "Option::is_none")]
            follow_up: Option<T>,
        }
        let (result, follow_up) =
            (self.prediction.json(labels), self.follow_up.as_ref().map(|later| later.json(labels)));
        Row { row: self.review.row, id: self.review.id.as_deref(), result, follow_up }
    }
}

impl Model {
    /// Scores every row, and hands them to `consume` in order, a round at a time, with how far the
    /// reading has come. Rows before a fault in the file are handed over first. Returns the reader's notes.
    ///
    /// While one round is consumed, the next is scored and the one after it is read.
    pub fn predict_reviews<E: From<Error>>(
        &self,
        reviews: Reviews,
        mut consume: impl FnMut(Vec<Scored>, Progress) -> Result<(), E>,
    ) -> Result<Vec<String>, E> {
        std::thread::scope(|scope| {
            let reader = ReadAhead::start(reviews, self.round_bytes());
            let (rounds, (sender, scored)) = (reader.rounds(), mpsc::sync_channel(1));
            scope.spawn(move || {
                rounds
                    .map(|round| (self.predict_rows(&round.reviews), round))
                    .try_for_each(|done| sender.send(done).ok())
            });
            loop {
                let (predictions, Round { reviews, progress, end }) = scored.recv().expect("scoring does not panic");
                if !reviews.is_empty() {
                    consume(join(reviews, predictions?), progress)?;
                }
                if let Some(end) = end {
                    return Ok(end.map_err(Error::from)?);
                }
            }
        })
    }

    /// Scores each review's text and, by itself, its follow-up.
    pub fn score(&self, reviews: Vec<Review>) -> Result<Vec<Scored>, Error> {
        let predictions = self.predict_rows(&reviews)?;
        Ok(join(reviews, predictions))
    }

    fn predict_rows(&self, reviews: &[Review]) -> Result<Vec<Prediction>, Error> {
        self.predict(&reviews.iter().flat_map(texts).collect::<Vec<_>>())
    }

    /// As [`explain`](Self::explain), for each row's text and follow-up.
    pub fn explain_rows(&self, rows: &mut [Scored]) -> Result<(), Error> {
        let (mut all, mut predictions) = (Vec::new(), Vec::new());
        for Scored { review, prediction, follow_up } in &mut *rows {
            all.extend(texts(review));
            predictions.extend([prediction].into_iter().chain(follow_up));
        }
        self.explain(&all, &mut predictions)?;
        for Scored { review, follow_up, .. } in rows {
            for mark in follow_up.iter_mut().flat_map(|later| later.explanation.iter_mut().flatten()) {
                (mark.start, mark.end) = (mark.start + review.follow_up_start, mark.end + review.follow_up_start);
            }
        }
        Ok(())
    }
}

fn texts(review: &Review) -> impl Iterator<Item = &String> {
    [&review.text].into_iter().chain(&review.follow_up)
}

/// `predictions` has one for each of the reviews' [`texts`].
fn join(reviews: Vec<Review>, predictions: Vec<Prediction>) -> Vec<Scored> {
    let mut predictions = predictions.into_iter();
    let score = |review: Review| {
        let prediction = predictions.next().unwrap_or_default();
        let mut follow_up = review.follow_up.as_ref().and_then(|_| predictions.next());
        follow_up.iter_mut().for_each(|later| later.shift(review.follow_up_start));
        Scored { review, prediction, follow_up }
    };
    reviews.into_iter().map(score).collect()
}
