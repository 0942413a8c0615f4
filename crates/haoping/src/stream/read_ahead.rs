//! Gathers the next round of rows while the model works. A model that is free takes what there is, so a source
//! that pauses gets the results of what it has sent.

use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use haoping_table::{Progress, Review, Reviews};

/// What a row weighs in a round beside its text.
const ROW_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Round {
    pub reviews: Vec<Review>,
    pub progress: Progress,
    /// In the last round: the reader's notes, or the fault that it met.
    pub end: Option<haoping_table::Result<Vec<String>>>,
}

#[derive(Default)]
struct State {
    round: Round,
    bytes: usize,
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

/// Dropping it ends the rounds and the reading.
pub(super) struct ReadAhead(Arc<Shared>);

impl ReadAhead {
    /// The thread is not joined: it may be waiting on standard input when the consumer gives up.
    pub fn start(reviews: Reviews, round_bytes: usize) -> Self {
        let shared = Arc::new(Shared::default());
        let reading = shared.clone();
        std::thread::spawn(move || reading.fill(reviews, round_bytes));
        Self(shared)
    }

    pub fn rounds(&self) -> impl Iterator<Item = Round> + use<> {
        let shared = self.0.clone();
        std::iter::from_fn(move || {
            let mut state = shared.wait_until(|state| state.bytes > 0 || state.round.end.is_some())?;
            state.bytes = 0;
            shared.changed.notify_all();
            Some(std::mem::take(&mut state.round))
        })
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        if let Some(mut state) = self.0.wait_until(|_| true) {
            state.is_closed = true;
            self.0.changed.notify_all();
        }
    }
}

impl Shared {
    /// `None` once it is closed.
    fn wait_until(&self, is_ready: impl Fn(&State) -> bool) -> Option<MutexGuard<'_, State>> {
        let state = self.changed.wait_while(self.state.lock().ok()?, |state| !state.is_closed && !is_ready(state));
        state.ok().filter(|state| !state.is_closed)
    }

    fn fill(&self, mut reviews: Reviews, round_bytes: usize) -> Option<()> {
        let end = loop {
            let review = match reviews.next() {
                Some(Ok(review)) => review,
                Some(Err(error)) => break Err(error),
                None => break Ok(reviews.notes().to_vec()),
            };
            let mut state = self.wait_until(|state| state.bytes < round_bytes)?;
            // Only an empty round is waited for, and waking costs a system call.
            if state.bytes == 0 {
                self.changed.notify_all();
            }
            state.bytes += super::texts(&review).map(String::len).sum::<usize>() + ROW_BYTES;
            state.round.progress = reviews.progress();
            state.round.reviews.push(review);
        };
        self.wait_until(|_| true)?.round.end = Some(end);
        self.changed.notify_all();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use haoping_table::{ReadOptions, Source};

    use super::*;

    fn start(file: String, round_bytes: usize) -> ReadAhead {
        ReadAhead::start(Reviews::open(&[Source::bytes("a.csv", file)], &ReadOptions::default()).unwrap(), round_bytes)
    }

    #[test]
    fn rounds_keep_to_their_size_and_a_fault_comes_after_every_row_before_it() {
        let file = format!("text,note\n{}\"没有结尾,a\n", "很好,a\n".repeat(3000));
        let (reader, mut rows) = (start(file, 10 * ROW_BYTES), Vec::new());
        let end = reader.rounds().find_map(|round| {
            assert!(round.reviews.len() <= 10);
            rows.extend(round.reviews.iter().map(|review| review.row));
            round.end
        });
        assert!(end.unwrap().unwrap_err().to_string().contains("line 3002"));
        assert!(rows.into_iter().eq(1..=3000));
    }

    #[test]
    fn dropping_the_reader_frees_whoever_waits_for_a_round() {
        let reader = start("text\n很好\n".into(), 1000);
        let mut rounds = reader.rounds();
        assert!(rounds.any(|round| round.end.is_some()));
        let waiting = std::thread::spawn(move || rounds.count());
        drop(reader);
        assert_eq!(waiting.join().unwrap(), 0);
    }
}
