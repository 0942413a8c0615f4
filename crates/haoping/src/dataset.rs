//! Labelled reviews, for training and evaluation.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;

use haoping_table::{Place, Purpose, ReadOptions, Reviews, Source};
use haoping_text::Status;
use serde::Serialize;

use crate::polarity::find_label;
use crate::{Error, Polarity, Result};

/// More labels than this are surely ids or free text.
const MOST_LABELS: usize = 1000;

/// Rows that cannot be learned from or scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Dropped {
    pub empty: usize,
    pub placeholder: usize,
    pub too_long: usize,
    pub unlabelled: usize,
    /// Only when training is asked to leave these out.
    #[serde(skip)]
    pub repeated: usize,
    #[serde(skip)]
    pub neutral: usize,
}

impl fmt::Display for Dropped {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let counts = [
            (self.empty, "empty"),
            (self.placeholder, "placeholder"),
            (self.too_long, "too long"),
            (self.unlabelled, "unlabelled"),
            (self.repeated, "repeated"),
            (self.neutral, "neutral"),
        ];
        let parts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{count} {kind}")).collect();
        formatter.write_str(&if parts.is_empty() { "none".into() } else { parts.join(", ") })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Example {
    pub text: String,
    pub label: usize,
    pub taught: Option<Taught>,
    key: OnceLock<Digest>,
}

impl Example {
    pub fn new(text: String, label: usize, taught: Option<Taught>) -> Self {
        Self { text, label, taught, key: OnceLock::new() }
    }

    /// The text's [`key`], which is worked out once.
    pub fn key(&self) -> Digest {
        *self.key.get_or_init(|| key(&self.text))
    }
}

/// Half of a SHA-256, which stands for a text.
pub(crate) type Digest = [u8; 16];

pub(crate) fn digest(text: &str) -> Digest {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    *digest.as_ref().first_chunk().expect("a SHA-256 has 32 bytes")
}

/// The same for texts that differ only in form or in white space.
pub(crate) fn key(text: &str) -> Digest {
    digest(&haoping_text::clean(text).text().split_whitespace().collect::<String>())
}

/// What a student learns of a review in place of its label.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Taught {
    pub probabilities: Vec<f32>,
    /// For each class, its weight in a further choice among some of them, or `None` if it is not among those.
    pub choice: Vec<Option<f32>>,
}

#[derive(Clone, Debug, Default)]
pub struct Dataset {
    pub(crate) name: String,
    pub(crate) labels: Vec<String>,
    /// Where each label was first seen, for messages.
    first_seen: Vec<Option<Place>>,
    pub(crate) examples: Vec<Example>,
    /// Reviews that can still feed word vectors.
    pub(crate) unlabelled: Vec<String>,
    pub(crate) dropped: Dropped,
    notes: Vec<String>,
}

impl Dataset {
    /// Takes each row's label or, in a file without labels, its stars.
    pub fn read(source: &Source, options: &ReadOptions) -> Result<Self> {
        Self::read_rows(source, options, false)?.require_labels()
    }

    /// As [`read`](Self::read), for a teacher to label what has no label.
    pub fn read_with_unlabelled(source: &Source, options: &ReadOptions) -> Result<Self> {
        let dataset = Self::read_rows(source, options, true)?;
        if dataset.texts().next().is_none() {
            return Err(Error::Data(format!("{} has no reviews (rows dropped: {})", dataset.name, dataset.dropped)));
        }
        Ok(dataset)
    }

    fn read_rows(source: &Source, options: &ReadOptions, labels_optional: bool) -> Result<Self> {
        let options = ReadOptions { purpose: Purpose::Learn, labels_optional, ..options.clone() };
        let mut reviews = Reviews::open(std::slice::from_ref(source), &options)?;
        let stars_chosen = options.stars_column.is_some() && options.label_column.is_none();
        let by_stars = reviews.columns().label.is_none() || (stars_chosen && reviews.columns().stars.is_some());
        let named = reviews.class_names().map(<[_]>::to_vec).unwrap_or_default();
        let mut dataset = Self { name: short_name(source), first_seen: vec![None; named.len()], ..Self::default() };
        dataset.labels.clone_from(&named);
        for review in &mut reviews {
            let review = review?;
            let from_stars = review.stars.map(|stars| Polarity::of_stars(stars).as_str());
            dataset.add(
                review.text,
                if by_stars { from_stars } else { review.label.as_deref() },
                Some(review.place),
            )?;
        }
        dataset.notes = reviews.notes().to_vec();
        if named.is_empty() { dataset.with_sorted_labels() } else { Ok(dataset) }
    }

    /// From pairs of a text and its label.
    pub fn new<T: Into<String>, L: AsRef<str>>(name: &str, rows: impl IntoIterator<Item = (T, L)>) -> Result<Self> {
        let mut dataset = Self { name: name.into(), ..Self::default() };
        for (text, label) in rows {
            dataset.add(text.into(), Some(label.as_ref()), None)?;
        }
        dataset.with_sorted_labels()?.require_labels()
    }

    /// The rows of several files under a teacher's labels.
    pub(crate) fn joined(parts: &[Self], labels: &[String], examples: Vec<Example>) -> Self {
        let mut dropped = Dropped::default();
        for part in parts.iter().map(Self::dropped) {
            dropped.empty += part.empty;
            dropped.placeholder += part.placeholder;
            dropped.too_long += part.too_long;
        }
        let name = parts.iter().map(|part| part.name.as_str()).collect::<Vec<_>>().join(", ");
        Self { name, labels: labels.into(), first_seen: vec![None; labels.len()], examples, dropped, ..Self::default() }
    }

    /// Labelled or not.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.examples.iter().map(|example| &example.text).chain(&self.unlabelled).map(String::as_str)
    }

    pub fn rows(&self) -> usize {
        self.examples.len()
    }

    pub fn dropped(&self) -> Dropped {
        self.dropped
    }

    /// What the reader had to say of the file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    fn add(&mut self, text: String, label: Option<&str>, place: Option<Place>) -> Result<()> {
        match (Status::of(&text), label.map(str::trim).filter(|label| !label.is_empty())) {
            (Status::Empty, _) => self.dropped.empty += 1,
            (Status::Placeholder, _) => self.dropped.placeholder += 1,
            (Status::TooLong, _) => self.dropped.too_long += 1,
            (Status::Ok, None) => {
                self.dropped.unlabelled += 1;
                self.unlabelled.push(text);
            }
            (Status::Ok, Some(label)) => {
                // `Positive` and `好评` are one class, but `negative (price)` and `negative (service)` are two.
                let found = match label.contains(['(', '（']) {
                    true => self.labels.iter().position(|known| known == label),
                    false => find_label(&self.labels, label),
                };
                let index = found.unwrap_or(self.labels.len());
                if index == self.labels.len() {
                    self.labels.push(label.into());
                    self.first_seen.push(place);
                }
                if index == MOST_LABELS {
                    let name = &self.name;
                    return Err(Error::Data(format!("{name} has over {MOST_LABELS} labels; choose --label-column")));
                }
                self.examples.push(Example::new(text, index, None));
            }
        }
        Ok(())
    }

    fn require_labels(self) -> Result<Self> {
        if self.examples.is_empty() {
            return Err(Error::Data(format!("{} has no labelled reviews (rows dropped: {})", self.name, self.dropped)));
        }
        Ok(self)
    }

    fn with_sorted_labels(self) -> Result<Self> {
        let mut sorted = self.labels.clone();
        sorted.sort_by_key(|label| (Polarity::of_label(label), label.clone()));
        self.relabelled(&sorted)
    }

    /// The same rows, numbered by `labels`.
    pub(crate) fn relabelled(mut self, labels: &[String]) -> Result<Self> {
        let places = self.label_places(labels)?;
        let mut first_seen = vec![None; labels.len()];
        for (place, seen) in places.iter().zip(self.first_seen) {
            place.iter().for_each(|&place| first_seen[place].clone_from(&seen));
        }
        for example in &mut self.examples {
            example.label = places[example.label].expect("labels in use have a place");
        }
        Ok(Self { labels: labels.into(), first_seen, ..self })
    }

    /// Where each of its labels stands in `labels`. One that is in use must be there.
    pub(crate) fn label_places(&self, labels: &[String]) -> Result<Vec<Option<usize>>> {
        let places: Vec<_> = self.labels.iter().map(|label| find_label(labels, label)).collect();
        match self.examples.iter().find(|example| places[example.label].is_none()) {
            None => Ok(places),
            Some(&Example { label, .. }) => Err(Error::Data(format!(
                "{} has the label {:?}, which is not one of the model's: {}",
                self.first_seen[label].as_ref().map_or(self.name.clone(), Place::to_string),
                self.labels[label],
                labels.join(", ")
            ))),
        }
    }

    /// Takes the label off neutral rows.
    pub(crate) fn without_neutral(mut self) -> Result<Self> {
        let is_neutral = |label: &String| Polarity::of_label(label) == Some(Polarity::Neutral);
        let neutral: Vec<_> = self.examples.extract_if(.., |example| is_neutral(&self.labels[example.label])).collect();
        self.dropped.neutral += neutral.len();
        self.unlabelled.extend(neutral.into_iter().map(|example| example.text));
        let labels: Vec<_> = self.labels.iter().filter(|label| !is_neutral(label)).cloned().collect();
        self.relabelled(&labels)?.require_labels()
    }

    pub(crate) fn truth(&self) -> Vec<usize> {
        self.examples.iter().map(|example| example.label).collect()
    }

    pub(crate) fn class_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.labels.len()];
        self.examples.iter().for_each(|example| counts[example.label] += 1);
        counts
    }

    /// Other rows with the same labels.
    pub(crate) fn part(&self, examples: Vec<Example>) -> Self {
        let (name, labels) = (format!("a held-out part of {}", self.name), self.labels.clone());
        Self { name, first_seen: vec![None; labels.len()], labels, examples, ..Self::default() }
    }
}

/// A file's name, with its folder's when that is all that tells `train.csv` from others. No more of
/// the path is kept, since a saved model may be passed on.
fn short_name(source: &Source) -> String {
    let Some(path) = source.path() else { return source.name() };
    let generic = path.file_stem().is_some_and(|stem| ["train", "dev", "test"].iter().any(|name| stem == *name));
    let parts: Vec<_> = path.iter().rev().take(1 + usize::from(generic)).collect();
    parts.into_iter().rev().collect::<PathBuf>().display().to_string()
}
