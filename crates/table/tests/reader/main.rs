//! The crate through its public interface, on invented reviews.

mod columns;
mod delimited;
mod json;
mod labels;
mod limits;
mod properties;
mod sheets;
mod values;
mod writers;

use haoping_table::{Purpose, ReadOptions, Result, Review, Reviews, Source};

fn purpose(purpose: Purpose) -> ReadOptions {
    ReadOptions { purpose, ..ReadOptions::default() }
}

fn open(name: &str, bytes: impl Into<Vec<u8>>, options: &ReadOptions) -> Result<Reviews> {
    Reviews::open(&[Source::bytes(name, bytes)], options)
}

fn read_with(name: &str, bytes: impl Into<Vec<u8>>, options: &ReadOptions) -> Result<Vec<Review>> {
    open(name, bytes, options)?.collect()
}

#[track_caller]
fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Vec<Review> {
    read_with(name, bytes, &ReadOptions::default()).unwrap()
}

#[track_caller]
fn texts(name: &str, bytes: impl Into<Vec<u8>>) -> Vec<String> {
    read(name, bytes).into_iter().map(|review| review.text).collect()
}

/// Each review as its text followed by whatever else it has, joined by `|`.
fn brief(reviews: &[Review]) -> Vec<String> {
    let describe = |review: &Review| {
        let fields = [
            Some(review.text.clone()),
            review.follow_up.as_ref().map(|text| format!("+{text}")),
            review.label.clone(),
            review.stars.map(|stars| stars.to_string()),
            review.date.map(|date| date.to_string()),
            review.product.clone(),
            review.id.as_ref().map(|id| format!("#{id}")),
        ];
        fields.into_iter().flatten().collect::<Vec<_>>().join("|")
    };
    reviews.iter().map(describe).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

fn analyse(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Vec<Review>> {
    read_with(name, bytes, &ReadOptions::default())
}
