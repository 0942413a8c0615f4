//! Prediction over a file of any length, in bounded memory.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use haoping_table::{Progress, Review, Reviews};
use serde::Serialize;

use crate::{Error, Model, Prediction};

/// The reader runs this many slots ahead of the model. A row takes a slot for each `SLOT_BYTES` of its text.
const SLOTS: usize = 8192;
const SLOT_BYTES: usize = 2048;
/// What a row weighs in a round beside its text.
const ROW_BYTES: usize = 16;
/// A source that pauses this long gets the results of what it has sent so far.
const PAUSE: Duration = Duration::from_millis(50);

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

enum Slot {
    Row(Box<Review>, Progress),
    Filler,
    Failed(haoping_table::Error),
    Finished(Vec<String>),
}

impl Model {
    /// Scores every row, and hands them to `consume` in order, a round at a time, with how far the
    /// reading has come. Rows before a fault in the file are handed over first. Returns the reader's notes.
    pub fn predict_reviews<E: From<Error>>(
        &self,
        reviews: Reviews,
        mut consume: impl FnMut(Vec<Scored>, Progress) -> Result<(), E>,
    ) -> Result<Vec<String>, E> {
        let (slots, round_bytes) = (read_ahead(reviews), self.round_bytes());
        loop {
            let (mut round, mut bytes, mut progress, mut end) = (Vec::new(), 0, Progress::default(), None);
            let mut next = Some(slots.recv().expect("the reader says when it has finished"));
            while let Some(slot) = next {
                match slot {
                    Slot::Row(review, read) => {
                        (bytes, progress) = (bytes + text_bytes(&review) + ROW_BYTES, read);
                        round.push(*review);
                    }
                    Slot::Filler => {}
                    Slot::Failed(error) => end = Some(Err(Error::from(error).into())),
                    Slot::Finished(notes) => end = Some(Ok(notes)),
                }
                next = (bytes < round_bytes && end.is_none()).then(|| slots.recv_timeout(PAUSE).ok()).flatten();
            }
            if !round.is_empty() {
                consume(self.score(round)?, progress)?;
            }
            if let Some(end) = end {
                return end;
            }
        }
    }

    /// Scores each review's text and, by itself, its follow-up.
    pub fn score(&self, reviews: Vec<Review>) -> Result<Vec<Scored>, Error> {
        let follow_ups = reviews.iter().filter_map(|review| review.follow_up.as_ref());
        let texts: Vec<_> = reviews.iter().map(|review| &review.text).chain(follow_ups).collect();
        let mut predictions = self.predict(&texts)?;
        let mut follow_ups = predictions.split_off(reviews.len()).into_iter();
        let score = |(review, prediction): (Review, _)| {
            let mut follow_up = review.follow_up.as_ref().and_then(|_| follow_ups.next());
            follow_up.iter_mut().for_each(|later| later.shift(review.follow_up_start));
            Scored { review, prediction, follow_up }
        };
        Ok(reviews.into_iter().zip(predictions).map(score).collect())
    }

    /// As [`explain`](Self::explain), for each row's text and follow-up.
    pub fn explain_rows(&self, rows: &mut [Scored]) -> Result<(), Error> {
        let (mut texts, mut slots) = (Vec::new(), Vec::new());
        for Scored { review, prediction, follow_up } in rows {
            texts.extend([&review.text].into_iter().chain(&review.follow_up));
            slots.push((prediction, 0));
            slots.extend(follow_up.as_mut().map(|later| (later, review.follow_up_start)));
        }
        let mut predictions: Vec<_> = slots.iter().map(|(prediction, _)| (**prediction).clone()).collect();
        self.explain(&texts, &mut predictions)?;
        for ((slot, start), Prediction { mut explanation, .. }) in slots.into_iter().zip(predictions) {
            explanation
                .iter_mut()
                .flatten()
                .for_each(|mark| (mark.start, mark.end) = (mark.start + start, mark.end + start));
            slot.explanation = explanation;
        }
        Ok(())
    }
}

fn text_bytes(review: &Review) -> usize {
    review.text.len() + review.follow_up.as_ref().map_or(0, String::len)
}

/// The thread is not joined: it may be waiting on standard input when the consumer gives up.
fn read_ahead(mut reviews: Reviews) -> Receiver<Slot> {
    let (sender, receiver) = mpsc::sync_channel(SLOTS);
    std::thread::spawn(move || {
        while let Some(review) = reviews.next() {
            match review {
                Ok(review) => {
                    let fillers = text_bytes(&review) / SLOT_BYTES;
                    sender.send(Slot::Row(review.into(), reviews.progress()))?;
                    (0..fillers).try_for_each(|_| sender.send(Slot::Filler))?;
                }
                Err(error) => return sender.send(Slot::Failed(error)),
            }
        }
        sender.send(Slot::Finished(reviews.notes().to_vec()))
    });
    receiver
}
