//! Which reviews use which words, and the words that set one group of reviews apart.

use rayon::prelude::*;
use serde::Serialize;

use super::group::Group;
use super::postings::rows_by_term;
use super::significance::{FALSE_ALARM, MIN_CASES, Rate};
use super::terms::names_a_subject;
use crate::entry::{Polarity, Reviewed};

const TOP_WORDS: usize = 90;
const KEYWORDS: usize = 15;
const SUBJECTS: usize = 8;
const PECULIAR_WORDS: usize = 4;
const TERMS_PER_TASK: usize = 64;

#[derive(Clone, Debug, Serialize)]
pub struct Words {
    /// What the complaints mention most, even if the praise mentions it as much.
    pub complaint_subjects: Vec<Keyword>,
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
    reviewed: &'a Reviewed,
    /// Commonest first.
    terms: Vec<Term>,
    praise: usize,
    complaints: usize,
}

impl<'a> WordIndex<'a> {
    pub fn new(analysed: &Group, reviewed: &'a Reviewed) -> Self {
        let entries = &reviewed.entries;
        let postings = rows_by_term(analysed.indices(), entries);
        let polarities: Vec<_> = entries.iter().map(|entry| entry.verdict.polarity).collect();
        let count =
            |rows: &[u32], polarity| rows.iter().filter(|&&row| polarities[row as usize] == Some(polarity)).count();
        let mut terms: Vec<Term> = postings
            .into_par_iter()
            .filter(|(_, rows)| rows.len() >= 2)
            .map(|(word, rows)| Term {
                in_praise: count(&rows, Polarity::Positive),
                in_complaints: count(&rows, Polarity::Negative),
                rows: rows.into_iter().collect(),
                word,
            })
            .collect();
        terms.par_sort_unstable_by(|a, b| b.rows.len().cmp(&a.rows.len()).then_with(|| a.word.cmp(&b.word)));
        let praise = count(analysed.indices(), Polarity::Positive);
        let complaints = count(analysed.indices(), Polarity::Negative);
        Self { reviewed, terms, praise, complaints }
    }

    pub fn words(&self) -> Words {
        let complaints = self.apart(|term| self.rates(term));
        let praise = self.apart(|term| {
            let (complaints, praise) = self.rates(term);
            (praise, complaints)
        });
        let sides = [(Polarity::Negative, &complaints), (Polarity::Positive, &praise)];
        let top = self.terms.iter().take(TOP_WORDS).map(|term| {
            let holds = |side: &[Contrast]| side.iter().any(|c| c.term.word == term.word);
            let side = sides.iter().find(|(_, side)| holds(side)).map(|(polarity, _)| *polarity);
            TopWord { word: term.word.clone(), count: term.rows.clone(), side }
        });
        let [of_complaints, of_praise] = sides.map(|(polarity, side)| {
            let strongest = side.iter().take(KEYWORDS);
            commonest_first(strongest.map(|contrast| contrast.keyword(self.rows_of(contrast.term, polarity))))
        });
        Words { complaint_subjects: self.complaint_subjects(), of_complaints, of_praise, top: top.collect() }
    }

    /// The term's rate in complaints and in praise.
    fn rates(&self, term: &Term) -> (Rate, Rate) {
        (Rate::new(term.in_complaints, self.complaints), Rate::new(term.in_praise, self.praise))
    }

    fn rows_of(&self, term: &Term, polarity: Polarity) -> Group {
        term.rows.filter(&self.reviewed.entries, |entry| entry.verdict.is(polarity))
    }

    fn complaint_subjects(&self) -> Vec<Keyword> {
        let subject = |term: &&Term| {
            let (in_complaints, in_praise) = self.rates(term);
            let of_praise = in_praise.value() > 1.2 * in_complaints.value();
            term.in_complaints >= MIN_CASES && !of_praise && names_a_subject(&term.word)
        };
        let mut terms: Vec<&Term> = self.terms.iter().filter(subject).collect();
        terms.sort_by_key(|term| std::cmp::Reverse(term.in_complaints));
        let mut subjects: Vec<Keyword> = Vec::new();
        for term in terms.into_iter().take(10 * SUBJECTS) {
            let overlaps = |chosen: &Keyword| chosen.word.contains(&term.word) || term.word.contains(&chosen.word);
            let rows = self.rows_of(term, Polarity::Negative);
            if !subjects.iter().any(overlaps) && !self.names_the_product(&term.word, &rows) {
                let (here, other) = self.rates(term);
                subjects.push(Contrast { term, here, other }.keyword(rows));
            }
            if subjects.len() == SUBJECTS {
                break;
            }
        }
        subjects
    }

    /// That complaints about an air conditioner say 空调 is no news.
    fn names_the_product(&self, word: &str, rows: &Group) -> bool {
        let products = rows.members(&self.reviewed.entries).filter_map(|(_, entry)| entry.product);
        products.filter(|&product| self.reviewed.products[product].contains(word)).count() * 2 > rows.len()
    }

    /// What `some` of the complaints say more often than the rest of them.
    pub fn peculiar_to(&self, some: &Group) -> Vec<Keyword> {
        let mut member = vec![false; self.reviewed.entries.len()];
        some.indices().iter().for_each(|&row| member[row as usize] = true);
        let contrasts = self.apart(|term| {
            let rows = term.rows.indices().iter();
            let here = Rate::new(rows.filter(|&&row| member[row as usize]).count(), some.len());
            (here, Rate::new(term.in_complaints, self.complaints) - here)
        });
        let subjects = contrasts.iter().filter(|contrast| names_a_subject(&contrast.term.word));
        let keywords = subjects.map(|contrast| contrast.keyword(contrast.term.rows.intersect(some)));
        let mut chosen: Vec<Keyword> = Vec::new();
        for keyword in keywords {
            // A word that only ever comes with a stronger one adds nothing.
            let echoes =
                |earlier: &Keyword| keyword.count.intersect(&earlier.count).len() * 10 >= keyword.count.len() * 9;
            if !chosen.iter().any(echoes) && !self.names_the_product(&keyword.word, &keyword.count) {
                chosen.push(keyword);
            }
            if chosen.len() == PECULIAR_WORDS {
                break;
            }
        }
        commonest_first(chosen.into_iter())
    }

    /// The terms that one side uses at least twice as often as the other, most telling first.
    /// Thousands are tested, so they pass together at a false discovery rate (Benjamini-Hochberg).
    fn apart(&self, rates: impl Fn(&Term) -> (Rate, Rate) + Sync) -> Vec<Contrast<'_>> {
        let common = &self.terms[..self.terms.partition_point(|term| term.rows.len() >= MIN_CASES)];
        // The first terms have most of the rows.
        let mut tested: Vec<(f64, Contrast)> = (common.par_iter().with_max_len(TERMS_PER_TASK))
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

    fn keyword(&self, count: Group) -> Keyword {
        Keyword { word: self.term.word.clone(), count, share: self.here.value(), other_share: self.other.value() }
    }
}

fn commonest_first(keywords: impl Iterator<Item = Keyword>) -> Vec<Keyword> {
    let mut keywords: Vec<Keyword> = keywords.collect();
    keywords.sort_by_key(|keyword| std::cmp::Reverse(keyword.count.len()));
    keywords
}
