//! Tells a review that was collected twice from two buyers who wrote the same.

use std::hash::{BuildHasher, RandomState};

use chrono::NaiveTime;
use foldhash::HashMap;
use haoping_table::Review;
use haoping_text::Status;

/// Two buyers can write a text this short in the same minute, and the platform can write its own
/// for both. Past that, the same text at the same time is one review, whatever ids it was given.
const COINCIDENCE_CHARS: usize = 10;

/// 128 bits, which cost less than a second copy of every text.
pub type Fingerprint = [u64; 2];

#[derive(Default)]
pub struct Repeats {
    first_index: HashMap<Fingerprint, usize>,
    hashers: [RandomState; 2],
}

impl Repeats {
    /// `None` for a row that has nothing to tell a copy by.
    pub fn fingerprint(&self, review: &Review, status: Status) -> Option<Fingerprint> {
        // A spreadsheet writes a bare date as midnight.
        let timed = review.date.and_then(|date| date.time).is_some_and(|t| t != NaiveTime::MIN);
        if !timed && review.id.is_none() {
            return None;
        }
        let text = review.text.trim();
        let distinctive = timed && status == Status::Ok && text.chars().count() > COINCIDENCE_CHARS;
        let id = review.id.as_ref().filter(|_| !distinctive);
        let key = (id, &review.product, review.date, review.stars.map(f32::to_bits), text);
        Some(self.hashers.each_ref().map(|hasher| hasher.hash_one(key)))
    }

    /// The index of the earlier row with this fingerprint. Otherwise it is remembered as `index`.
    pub fn original_of(&mut self, fingerprint: Fingerprint, index: usize) -> Option<usize> {
        let first = *self.first_index.entry(fingerprint).or_insert(index);
        (first != index).then_some(first)
    }
}
