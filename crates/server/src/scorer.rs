//! Two lanes to the model, so that small requests never wait behind large ones.
//!
//! A model's threads finish one piece of work before they take the next, and summing up a large report is one
//! piece. So each lane has a model, and with it threads, of its own, and the system shares the cores between them.

use std::sync::Arc;

use haoping::{Model, Prediction};

use crate::Error;
use crate::failure::{Failure, Kind};
use crate::limits::{EXPLAINED_CHARS, TEXTS};
use crate::metrics::QueueMetrics;
use crate::queue::{Answer, Queue, Work};

/// The most tokens in a small request.
const SMALL_TOKENS: usize = 4096;
/// An explanation takes a prediction for each word, up to about this many.
const PREDICTIONS_PER_EXPLANATION: usize = 60;
/// One batch keeps the threads busy while the answers to another are handed out.
const WORKERS: usize = 2;

pub struct Scorer {
    small: Queue,
    large: Queue,
    large_model: Arc<Model>,
}

impl Scorer {
    pub fn start(models: [Model; 2], room: usize, metrics: &QueueMetrics) -> Result<Self, Error> {
        let lane = |model: Arc<Model>, room| {
            let queue = Queue::new(room, metrics.clone());
            for model in std::iter::repeat_n(model, WORKERS) {
                queue.add_worker(move |works| model.install(|| run(&model, works))).map_err(Error::Threads)?;
            }
            Ok::<_, Error>(queue)
        };
        let [small_model, large_model] = models.map(Arc::new);
        // What is set up on first use is set up now, and not in some client's request.
        run(&small_model, &[Work { texts: vec!["此款质量很好".into()], explain: true, tokens: 0 }])?;
        large_model.info();
        Ok(Self { small: lane(small_model, room)?, large: lane(large_model.clone(), room.div_ceil(4))?, large_model })
    }

    /// For what the model says of itself, and for work of any length.
    pub fn model(&self) -> &Model {
        &self.large_model
    }

    pub async fn score(&self, texts: Vec<String>, explain: bool) -> Answer {
        let work = weigh(texts, explain)?;
        let lane = if work.tokens <= SMALL_TOKENS { &self.small } else { &self.large };
        lane.push(work)?.await.map_err(|_| Failure::crashed())?
    }
}

/// A character counts as a token, which it is in Chinese, so that nothing is tokenised twice.
fn weigh(texts: Vec<String>, explain: bool) -> Result<Work, Failure> {
    match texts.len() {
        0 => return Err(Kind::Empty.because("the request has no texts")),
        1..=TEXTS => {}
        count => return Err(Kind::TooLarge.because(format!("{count} texts are over the limit of {TEXTS} a request"))),
    }
    let lengths: Vec<_> = texts.iter().map(|text| text.chars().count()).collect();
    let all: usize = lengths.iter().sum();
    if explain && all > EXPLAINED_CHARS {
        let message = format!("{all} characters are over the limit of {EXPLAINED_CHARS} a request for explanations");
        return Err(Kind::TooLarge.because(message));
    }
    let passes = |length: usize| if explain { 1 + PREDICTIONS_PER_EXPLANATION.min(length / 2) } else { 1 };
    let tokens = lengths.into_iter().map(|length| (length + 2) * passes(length)).sum();
    Ok(Work { texts, explain, tokens })
}

fn run(model: &Model, works: &[Work]) -> haoping::Result<Vec<Vec<Prediction>>> {
    let texts: Vec<_> = works.iter().flat_map(|work| &work.texts).collect();
    let mut predictions = model.predict(&texts)?.into_iter();
    let answer = |work: &Work| {
        let mut own: Vec<_> = predictions.by_ref().take(work.texts.len()).collect();
        if work.explain {
            model.explain(&work.texts, &mut own)?;
        }
        Ok(own)
    };
    works.iter().map(answer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_explanation_is_large_work_and_a_short_one_is_not() {
        let is_small = |(length, explain)| weigh(vec!["好".repeat(length)], explain).unwrap().tokens <= SMALL_TOKENS;
        let requests = [(40, true), (500, false), (500, true), (5000, false)];
        assert_eq!(requests.map(is_small), [true, true, false, false]);
    }
}
