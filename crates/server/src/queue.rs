//! A bounded queue whose requests are joined into batches. Nothing ever waits for a batch to fill.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use haoping::Prediction;
use tokio::sync::oneshot;

use crate::failure::{Failure, Kind};
use crate::metrics::QueueMetrics;

/// A batch holds at most this many tokens, or else a single request.
pub const BATCH_TOKENS: usize = 16_384;

pub struct Work {
    pub texts: Vec<String>,
    pub explain: bool,
    /// About how many the model will read.
    pub tokens: usize,
}

/// The predictions for one request.
pub type Answer = Result<Vec<Prediction>, Failure>;

struct Job {
    work: Work,
    reply: oneshot::Sender<Answer>,
}

/// Its workers end when it is dropped.
pub struct Queue {
    shared: Arc<Shared>,
    capacity: usize,
}

struct Shared {
    /// `None` once the queue is closed.
    jobs: Mutex<Option<VecDeque<Job>>>,
    changed: Condvar,
    metrics: QueueMetrics,
}

impl Queue {
    pub fn new(capacity: usize, metrics: QueueMetrics) -> Self {
        let shared = Shared { jobs: Mutex::new(Some(VecDeque::new())), changed: Condvar::new(), metrics };
        Self { shared: Arc::new(shared), capacity }
    }

    /// Starts a thread that hands batches to `run`, which returns the predictions for each request in them.
    pub fn add_worker(
        &self,
        run: impl Fn(&[Work]) -> haoping::Result<Vec<Vec<Prediction>>> + Send + 'static,
    ) -> io::Result<()> {
        let shared = self.shared.clone();
        let work = move || {
            while let Some(batch) = shared.next_batch() {
                let (works, replies): (Vec<_>, Vec<_>) = batch.into_iter().map(|job| (job.work, job.reply)).unzip();
                // After a panic the replies are dropped, which tells those who wait for them.
                let Ok(outcome) = catch_unwind(AssertUnwindSafe(|| run(&works))) else { continue };
                let answers = match outcome {
                    Ok(predictions) => predictions.into_iter().map(Ok).collect(),
                    Err(cause) => vec![Err(Kind::Backend.because(cause)); replies.len()],
                };
                for (reply, answer) in replies.into_iter().zip(answers) {
                    // The client may have left.
                    let _ = reply.send(answer);
                }
            }
        };
        std::thread::Builder::new().name("haoping-queue".into()).spawn(work).map(drop)
    }

    /// Refuses at once if the queue is full. Dropping the receiver withdraws work that has not begun.
    pub fn push(&self, work: Work) -> Result<oneshot::Receiver<Answer>, Failure> {
        let (reply, answer) = oneshot::channel();
        let mut guard = self.shared.lock();
        let jobs = guard.as_mut().filter(|jobs| jobs.len() < self.capacity);
        let jobs = jobs.ok_or_else(|| Kind::Overloaded.because("the queue is full; try again in a moment"))?;
        jobs.push_back(Job { work, reply });
        self.shared.metrics.waiting.inc();
        drop(guard);
        self.shared.changed.notify_one();
        Ok(answer)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        *self.shared.lock() = None;
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Option<VecDeque<Job>>> {
        self.jobs.lock().expect("nothing panics while it holds the queue")
    }

    fn next_batch(&self) -> Option<Vec<Job>> {
        let (mut batch, mut tokens) = (Vec::new(), 0);
        while batch.is_empty() {
            let idle = |jobs: &mut Option<VecDeque<Job>>| jobs.as_ref().is_some_and(VecDeque::is_empty);
            let mut guard = self.changed.wait_while(self.lock(), idle).ok()?;
            let jobs = guard.as_mut()?;
            while let Some(job) = jobs.pop_front_if(|job| batch.is_empty() || tokens + job.work.tokens <= BATCH_TOKENS)
            {
                self.metrics.waiting.dec();
                if !job.reply.is_closed() {
                    tokens += job.work.tokens;
                    batch.push(job);
                }
            }
        }
        self.metrics.batch_texts.observe(batch.iter().map(|job| job.work.texts.len()).sum::<usize>() as f64);
        self.metrics.batch_tokens.observe(tokens as f64);
        Some(batch)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use axum::response::IntoResponse;

    use super::*;
    use crate::metrics::Metrics;

    fn work(tokens: usize) -> Work {
        Work { texts: Vec::new(), explain: false, tokens }
    }

    /// Adds a worker that reports the tokens of each batch's requests, and answers each with its tokens as a score.
    fn watch(queue: &Queue) -> mpsc::Receiver<Vec<usize>> {
        let (seen, batches) = mpsc::channel();
        let run = move |works: &[Work]| {
            assert!(works[0].tokens > 0, "a request of no tokens stands for a fault");
            seen.send(works.iter().map(|work| work.tokens).collect()).unwrap();
            let answer = |work: &Work| vec![Prediction { scores: vec![work.tokens as f32], ..Prediction::default() }];
            Ok(works.iter().map(answer).collect())
        };
        queue.add_worker(run).unwrap();
        batches
    }

    #[test]
    fn what_waits_is_batched_in_order_up_to_the_budget() {
        let queue = Queue::new(10, Metrics::default().queue);
        let sizes = [8_000, 8_000, 384, 1, 20_000, 5];
        let answers = sizes.map(|tokens| queue.push(work(tokens)).unwrap());
        let batches = watch(&queue);
        assert_eq!(answers.map(|answer| answer.blocking_recv().unwrap().unwrap()[0].scores[0] as usize), sizes);
        assert_eq!(batches.try_iter().collect::<Vec<_>>(), [&sizes[..3], &[1], &[20_000], &[5]]);
    }

    #[test]
    fn a_full_queue_refuses_and_withdrawn_work_is_never_run() {
        let queue = Queue::new(2, Metrics::default().queue);
        drop(queue.push(work(1)).unwrap());
        let _kept = queue.push(work(2)).unwrap();
        assert_eq!(queue.push(work(3)).unwrap_err().into_response().status(), 429);
        assert_eq!(watch(&queue).recv().unwrap(), [2]);
        assert!(queue.push(work(4)).is_ok());
    }

    #[test]
    fn a_worker_outlives_a_panic_and_ends_with_its_queue() {
        let queue = Queue::new(2, Metrics::default().queue);
        let batches = watch(&queue);
        assert!(queue.push(work(0)).unwrap().blocking_recv().is_err());
        assert!(queue.push(work(7)).unwrap().blocking_recv().is_ok());
        drop(queue);
        assert_eq!(batches.iter().collect::<Vec<_>>(), [[7]]);
    }
}
