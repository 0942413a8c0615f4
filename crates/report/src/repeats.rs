//! Tells a review that was collected twice from two buyers who wrote the same.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};

use chrono::NaiveTime;
use haoping_table::Review;
use haoping_text::Status;

/// Two buyers can write a text this short in the same minute, and the platform can write its own
/// for both. Past that, the same text at the same time is one review, whatever ids it was given.
const COINCIDENCE_CHARS: usize = 10;

#[derive(Default)]
pub struct Repeats {
    /// By a 128-bit fingerprint, which costs less than a second copy of every text.
    first_index: HashMap<[u64; 2], usize>,
    hashers: [RandomState; 2],
}

impl Repeats {
    /// The index of the earlier row that `review` repeats. Otherwise it is remembered as `index`.
    pub fn original_of(&mut self, review: &Review, status: Status, index: usize) -> Option<usize> {
        // A spreadsheet writes a bare date as midnight.
        let timed = review.date.and_then(|date| date.time).is_some_and(|t| t != NaiveTime::MIN);
        if !timed && review.id.is_none() {
            return None;
        }
        let text = review.text.trim();
        let distinctive = timed && status == Status::Ok && text.chars().count() > COINCIDENCE_CHARS;
        let id = review.id.as_ref().filter(|_| !distinctive);
        let key = (id, &review.product, review.date, review.stars.map(f32::to_bits), text);
        let first = *self.first_index.entry(self.fingerprint(&key)).or_insert(index);
        (first != index).then_some(first)
    }

    fn fingerprint(&self, key: &impl Hash) -> [u64; 2] {
        self.hashers.each_ref().map(|hasher| hasher.hash_one(key))
    }
}
