//! The phrases in which buyers most often put an issue.
//!
//! Cutting words is slow, so phrases are chosen on a sample. They are then counted in every review.

use foldhash::HashMap;
use haoping_text::{Piece, clean, without_form_prompts, words};
use rayon::prelude::*;
use serde::Serialize;

use super::group::Group;
use super::terms::{can_end_a_phrase, can_start_a_phrase};
use crate::entry::Entry;
use crate::private;
use crate::topic::Topic;

const PHRASES: usize = 5;
/// Two characters name a thing (噪音, 客服) and seldom what is wrong with it.
const CHARS: std::ops::RangeInclusive<usize> = 3..=10;
const SAMPLE_OF_ISSUE: usize = 1500;
const SAMPLE_OF_FILE: usize = 3000;
/// Of a sampled review, so many clauses on one topic are read, and so many words of each.
const CLAUSES_READ: usize = 6;
const WORDS_READ: usize = 40;

#[derive(Clone, Debug, Serialize)]
pub struct Phrase {
    pub phrase: String,
    /// The reviews that use it in a clause about the issue.
    pub count: Group,
}

pub struct PhraseFinder<'a> {
    entries: &'a [Entry],
    /// For each phrase, the topics that a sample of reviews use it for, once a review.
    uses: HashMap<String, Vec<Topic>>,
}

impl<'a> PhraseFinder<'a> {
    pub fn new(complaining: &Group, reviews: &Group, entries: &'a [Entry]) -> Self {
        let rows = Group::union(&[complaining, reviews].map(|rows| rows.sample(SAMPLE_OF_FILE)));
        let found: Vec<_> = (rows.indices().par_iter())
            .flat_map_iter(|&row| {
                let entry = &entries[row as usize];
                entry.topics().into_iter().map(move |topic| (topic, phrases_of(entry, topic)))
            })
            .collect();
        let mut uses: HashMap<String, Vec<Topic>> = HashMap::default();
        for (topic, phrases) in found {
            phrases.into_iter().for_each(|phrase| uses.entry(phrase).or_default().push(topic));
        }
        Self { entries, uses }
    }

    pub fn commonest(&self, topic: Topic, rows: &Group) -> Vec<Phrase> {
        let chosen = self.choose(topic, &rows.sample(SAMPLE_OF_ISSUE));
        let uses = |&row: &u32| -> [bool; PHRASES] {
            let clauses: Vec<String> = clauses_of(&self.entries[row as usize], topic).collect();
            std::array::from_fn(|at| chosen.get(at).is_some_and(|phrase| clauses.iter().any(|c| c.contains(phrase))))
        };
        let uses: Vec<_> = rows.indices().par_iter().map(uses).collect();
        let users =
            |at: usize| rows.indices().iter().zip(&uses).filter(|(_, uses)| uses[at]).map(|(&row, _)| row).collect();
        let counted = chosen.into_iter().enumerate().map(|(at, phrase)| Phrase { phrase, count: users(at) });
        let mut phrases: Vec<Phrase> = counted.collect();
        phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.count.len()));
        phrases
    }

    fn choose(&self, topic: Topic, sample: &Group) -> Vec<String> {
        let found = sample.indices().par_iter().map(|&row| (row, phrases_of(&self.entries[row as usize], topic)));
        let mut postings: HashMap<String, Vec<u32>> = HashMap::default();
        for (row, phrases) in found.collect::<Vec<_>>() {
            phrases.into_iter().for_each(|phrase| postings.entry(phrase).or_default().push(row));
        }
        let repeated = postings.into_iter().filter(|(_, rows)| rows.len() >= 2).map(|(phrase, rows)| {
            // A longer phrase says more, and one that is also said of other things (安装师傅) says less.
            let weight = rows.len() as f64 * (phrase.chars().count() as f64).sqrt() * self.loyalty(&phrase, topic);
            (weight, phrase, Group::from_iter(rows))
        });
        let mut candidates: Vec<_> = repeated.collect();
        candidates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));

        let mut chosen: Vec<(String, Group)> = Vec::new();
        for (_, phrase, rows) in candidates {
            let echoes = |(earlier, users): &(String, Group)| {
                earlier.contains(&phrase) || phrase.contains(earlier) || rows.intersect(users).len() * 2 > rows.len()
            };
            if !chosen.iter().any(echoes) {
                chosen.push((phrase, rows));
            }
            if chosen.len() == PHRASES {
                break;
            }
        }
        chosen.into_iter().map(|(phrase, _)| phrase).collect()
    }

    /// From 0 to 1: how far the phrase is kept for this topic.
    fn loyalty(&self, phrase: &str, topic: Topic) -> f64 {
        let uses = self.uses.get(phrase).map_or(&[][..], Vec::as_slice);
        let own = uses.iter().filter(|&&used| used == topic).count();
        ((own as f64 + 1.0) / (uses.len() as f64 + 1.0)).powi(2)
    }
}

fn clauses_of(entry: &Entry, topic: Topic) -> impl Iterator<Item = String> {
    entry.clauses_about(topic).map(|clause| without_form_prompts(&private::mask(clean(clause).text())).into_owned())
}

/// Each run of whole words that could stand alone, once.
fn phrases_of(entry: &Entry, topic: Topic) -> Vec<String> {
    let mut phrases = Vec::new();
    for clause in clauses_of(entry, topic).take(CLAUSES_READ) {
        let mut pieces = words(&clause);
        pieces.truncate(WORDS_READ);
        let is_word = |piece: &Piece| piece.text.chars().all(char::is_alphanumeric);
        for run in pieces.chunk_by(|a, b| is_word(a) && is_word(b) && a.span.end == b.span.start) {
            let starts = |&at: &usize| can_start_a_phrase(run[at].text, run[..at].last().map(|before| before.text));
            for first in (0..run.len()).filter(|&at| is_word(&run[at])).filter(starts) {
                let mut phrase = String::new();
                let length = |last: &Piece| last.span.end - run[first].span.start;
                for last in run[first..].iter().take_while(|last| length(last) <= *CHARS.end()) {
                    phrase += last.text;
                    if CHARS.contains(&length(last)) && can_end_a_phrase(last.text) {
                        phrases.push(phrase.clone());
                    }
                }
            }
        }
    }
    phrases.sort_unstable();
    phrases.dedup();
    phrases
}
