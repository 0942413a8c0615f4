//! Which reviews use which words, and the words that set one group of reviews apart.

use std::collections::HashMap;

use haoping_text::{Piece, clean, is_stop_word, without_form_prompts, words};
use rayon::prelude::*;
use serde::Serialize;

use super::group::Group;
use super::significance::{FALSE_ALARM, MIN_CASES, Rate};
use crate::entry::{Entry, Polarity};
use crate::private;

const TOP_WORDS: usize = 80;
const KEYWORDS: usize = 15;
const PECULIAR_WORDS: usize = 4;
const ROWS_PER_TASK: usize = 4096;

/// Alone these say little; joined to the next word they name the complaint: 不制冷, 没有赠品.
const NEGATIONS: [&str; 9] = ["不", "没", "没有", "未", "无", "无法", "不能", "不会", "不太"];
/// Contrast and surprise carry sentiment, so they are no stop words, but they name no subject.
const NO_SUBJECT: [&str; 14] =
    ["但", "但是", "可是", "不过", "却", "虽然", "居然", "竟然", "结果", "根本", "太", "不是", "不了", "用"];

#[derive(Clone, Debug, Serialize)]
pub struct Words {
    /// Far commoner in complaints than in praise.
    pub of_complaints: Vec<Keyword>,
    /// Far commoner in praise than in complaints.
    pub of_praise: Vec<Keyword>,
    /// The commonest words, by the number of reviews that use them.
    pub top: Vec<TopWord>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Keyword {
    pub word: String,
    /// The reviews of this side that use the word.
    pub count: Group,
    pub share: f64,
    /// The share of the other side's reviews that use it.
    pub other_share: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct TopWord {
    pub word: String,
    pub count: Group,
    /// The side whose reviews use it at least twice as often, if that is beyond chance.
    #[serde(skip)]
    pub side: Option<Polarity>,
}

struct Term {
    word: String,
    rows: Group,
    in_praise: usize,
    in_complaints: usize,
}

pub(crate) struct WordIndex<'a> {
    entries: &'a [Entry],
    /// Commonest first.
    terms: Vec<Term>,
    praise: usize,
    complaints: usize,
}

impl<'a> WordIndex<'a> {
    pub fn new(analysed: &Group, entries: &'a [Entry]) -> Self {
        let mut postings: HashMap<String, Vec<u32>> = HashMap::new();
        // A round at a time, so that the tasks' own tables never pile up.
        for round in analysed.indices().chunks(ROWS_PER_TASK * rayon::current_num_threads()) {
            let tasks = round.par_chunks(ROWS_PER_TASK);
            let found: Vec<_> = tasks.map(|rows| postings_of(rows, entries)).collect();
            for (word, rows) in found.into_iter().flatten() {
                postings.entry(word).or_default().extend(rows);
            }
        }
        let polarities: Vec<_> = entries.iter().map(|entry| entry.verdict.polarity).collect();
        let count =
            |rows: &[u32], polarity| rows.iter().filter(|&&row| polarities[row as usize] == Some(polarity)).count();
        let mut terms: Vec<Term> = postings
            .into_iter()
            .filter(|(_, rows)| rows.len() >= 2)
            .map(|(word, rows)| Term {
                in_praise: count(&rows, Polarity::Positive),
                in_complaints: count(&rows, Polarity::Negative),
                rows: rows.into_iter().collect(),
                word,
            })
            .collect();
        terms.sort_unstable_by(|a, b| b.rows.len().cmp(&a.rows.len()).then(a.word.cmp(&b.word)));
        let praise = count(analysed.indices(), Polarity::Positive);
        let complaints = count(analysed.indices(), Polarity::Negative);
        Self { entries, terms, praise, complaints }
    }

    pub fn words(&self) -> Words {
        let rates =
            |term: &Term| (Rate::new(term.in_complaints, self.complaints), Rate::new(term.in_praise, self.praise));
        let complaints = self.apart(rates);
        let praise = self.apart(|term| {
            let (complaints, praise) = rates(term);
            (praise, complaints)
        });
        let sides = [(Polarity::Negative, &complaints), (Polarity::Positive, &praise)];
        let top = self.terms.iter().take(TOP_WORDS).map(|term| {
            let holds = |side: &[Contrast]| side.iter().any(|c| c.term.word == term.word);
            let side = sides.iter().find(|(_, side)| holds(side)).map(|(polarity, _)| *polarity);
            TopWord { word: term.word.clone(), count: term.rows.clone(), side }
        });
        let [of_complaints, of_praise] = sides.map(|(polarity, side)| {
            let rows = |term: &Term| term.rows.filter(self.entries, |e| e.verdict.is(polarity));
            side.iter().take(KEYWORDS).map(|contrast| contrast.keyword(rows)).collect()
        });
        Words { of_complaints, of_praise, top: top.collect() }
    }

    /// What `some` of the complaints say more often than the rest of them.
    pub fn peculiar_to(&self, some: &Group) -> Vec<Keyword> {
        let mut member = vec![false; self.entries.len()];
        some.indices().iter().for_each(|&row| member[row as usize] = true);
        let contrasts = self.apart(|term| {
            let rows = term.rows.indices().iter();
            let here = Rate::new(rows.filter(|&&row| member[row as usize]).count(), some.len());
            (here, Rate::new(term.in_complaints, self.complaints) - here)
        });
        let strongest = contrasts.iter().take(PECULIAR_WORDS);
        strongest.map(|contrast| contrast.keyword(|term| term.rows.intersect(some))).collect()
    }

    /// The terms that one side uses at least twice as often as the other, most telling first.
    /// Thousands are tested, so they pass together at a false discovery rate (Benjamini-Hochberg).
    fn apart(&self, rates: impl Fn(&Term) -> (Rate, Rate)) -> Vec<Contrast<'_>> {
        let mut tested: Vec<(f64, Contrast)> = (self.terms.iter())
            .take_while(|term| term.rows.len() >= MIN_CASES)
            .map(|term| (term, rates(term)))
            .filter(|(_, (here, other))| here.cases + other.cases >= MIN_CASES)
            .map(|(term, (here, other))| (here.chance_of_excess(other), Contrast { term, here, other }))
            .collect();
        tested.sort_by(|a, b| a.0.total_cmp(&b.0));
        let limit = |rank: usize| FALSE_ALARM * (rank + 1) as f64 / tested.len() as f64;
        let last = (0..tested.len()).rfind(|&rank| tested[rank].0 <= limit(rank));
        tested.truncate(last.map_or(0, |last| last + 1));

        let mut passed: Vec<Contrast> = (tested.into_iter().map(|(_, contrast)| contrast))
            .filter(|c| c.here.cases >= MIN_CASES && c.here.value() >= 2.0 * c.other.value())
            .collect();
        passed.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        passed
    }
}

struct Contrast<'a> {
    term: &'a Term,
    here: Rate,
    other: Rate,
}

impl Contrast<'_> {
    /// High for a word that is both common here and rare there.
    fn weight(&self) -> f64 {
        let other = (self.other.cases as f64 + 1.0) / (self.other.of as f64 + 1.0);
        self.here.value() * (self.here.value() / other).ln()
    }

    fn keyword(&self, rows: impl Fn(&Term) -> Group) -> Keyword {
        Keyword {
            word: self.term.word.clone(),
            count: rows(self.term),
            share: self.here.value(),
            other_share: self.other.value(),
        }
    }
}

fn postings_of(rows: &[u32], entries: &[Entry]) -> HashMap<String, Vec<u32>> {
    let mut postings: HashMap<String, Vec<u32>> = HashMap::new();
    for &row in rows {
        for_each_term(&entries[row as usize].text, |term| match postings.get_mut(term) {
            Some(rows) if rows.last() == Some(&row) => {}
            Some(rows) => rows.push(row),
            None => drop(postings.insert(term.to_owned(), vec![row])),
        });
    }
    postings
}

fn for_each_term(review: &str, mut visit: impl FnMut(&str)) {
    let cleaned = clean(review);
    let masked = private::mask(cleaned.text());
    let text = without_form_prompts(&masked);
    let mut pieces = words(&text).into_iter().peekable();
    while let Some(piece) = pieces.next() {
        if !NEGATIONS.contains(&piece.text) {
            if has_subject(piece.text) {
                visit(piece.text);
            }
            continue;
        }
        let negated = |next: &Piece| {
            next.span.start == piece.span.end && has_subject(next.text) && !NEGATIONS.contains(&next.text)
        };
        if let Some(next) = pieces.next_if(negated) {
            visit(&[piece.text, next.text].concat());
        }
    }
}

fn has_subject(word: &str) -> bool {
    // A lone letter is a scrap of a model number.
    word.len() > 1 && !is_stop_word(word) && !NO_SUBJECT.contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(review: &str) -> Vec<String> {
        let mut terms = Vec::new();
        for_each_term(review, |term| terms.push(term.to_owned()));
        terms
    }

    #[test]
    fn a_negation_stays_with_its_word() {
        assert_eq!(terms("空调不制冷，但是没有赠品"), ["空调", "不制冷", "没有赠品"]);
    }

    #[test]
    fn form_prompts_and_contact_details_are_no_words() {
        assert_eq!(terms("外形外观：漂亮\n微信 laowang_88"), ["漂亮", "微信"]);
    }
}
