//! A user's own aspects and issues, found by the terms that name them.

use std::path::Path;

use aho_corasick::AhoCorasick;
use haoping_table::Source;
use haoping_text::{Span, clauses, clean, without_form_prompts};

use super::terms_file::{self, Meaning};
use super::{Mention, Taxonomy};
use crate::excerpts::Excerpts;
use crate::{Error, Polarity, Result};

/// A negation this few characters before an issue's term may deny it (没闻到异味), or not (除不掉异味).
const NEGATION_REACH: usize = 4;
/// Such a clause is a complaint only from this probability of being negative.
const SURELY_NEGATIVE: f32 = 0.8;

/// Aspects and issues of a user's own, or more words for the standard ones.
#[derive(Clone, Debug)]
pub struct Terms {
    toml: String,
    taxonomy: Taxonomy,
    finder: AhoCorasick,
    /// One for each term.
    meanings: Vec<Meaning>,
}

/// A clause that holds terms. Whether it is an opinion, and which, is for a model to say.
pub(crate) struct Candidate<'a> {
    pub text: &'a str,
    span: Span,
    /// Each with whether a negation stands before it.
    meanings: Vec<(&'a Meaning, bool)>,
}

impl Terms {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_toml(haoping_table::read_text(&Source::from_arg(path))?)
            .map_err(|cause| Error::bad_file(path, cause))
    }

    pub fn parse(toml: &str) -> Result<Self> {
        Self::from_toml(toml.into()).map_err(|cause| Error::Setting(format!("the terms cannot be used: {cause}")))
    }

    /// What [`parse`](Self::parse) makes the same terms from.
    pub fn toml(&self) -> &str {
        &self.toml
    }

    fn from_toml(toml: String) -> Result<Self, String> {
        let (taxonomy, listed) = terms_file::parse(&toml)?;
        let (terms, meanings): (Vec<_>, _) = listed.into_iter().unzip();
        Ok(Self { toml, taxonomy, finder: AhoCorasick::new(terms).map_err(|cause| cause.to_string())?, meanings })
    }

    /// All that a model with these terms can find.
    pub(crate) fn taxonomy(&self, model_has_tags: bool) -> Taxonomy {
        let mut taxonomy = self.taxonomy.clone();
        taxonomy
            .aspects
            .retain(|aspect| model_has_tags || self.meanings.iter().any(|meaning| meaning.aspect == aspect.id));
        taxonomy
    }

    pub(crate) fn candidates<'a>(&'a self, text: &'a str) -> Vec<Candidate<'a>> {
        let (cleaned, mut excerpts) = (clean(text), Excerpts::new(text));
        if !self.finder.is_match(cleaned.text()) {
            return Vec::new();
        }
        let said = without_form_prompts(cleaned.text());
        let candidates = clauses(&said).into_iter().filter_map(|clause| {
            let meanings = Some(self.meanings_in(clause.text)).filter(|meanings| !meanings.is_empty())?;
            let span = cleaned.original(clause.without_stops());
            Some(Candidate { text: excerpts.get(&span), span, meanings })
        });
        candidates.collect()
    }

    fn meanings_in(&self, clause: &str) -> Vec<(&Meaning, bool)> {
        let mut meanings: Vec<(&Meaning, bool)> = Vec::new();
        for found in self.finder.find_overlapping_iter(clause) {
            // `app` is not in `apple`.
            let cuts_word = |at: usize| {
                at > 0
                    && clause.as_bytes().get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphabetic))
            };
            let meaning = &self.meanings[found.pattern().as_usize()];
            if !cuts_word(found.start())
                && !cuts_word(found.end())
                && meanings.iter().all(|(known, _)| *known != meaning)
            {
                meanings.push((
                    meaning,
                    clause[..found.start()].chars().rev().take(NEGATION_REACH).any(|c| "没无不未".contains(c)),
                ));
            }
        }
        meanings
    }
}

impl Candidate<'_> {
    /// Whether a mention is of this clause or an earlier one.
    pub fn reaches(&self, mention: &Mention) -> bool {
        mention.start < self.span.end
    }

    /// Adds its mentions to those up to its own, given the probabilities that it is positive, neutral and negative.
    pub fn settle(&self, [positive, neutral, negative]: [f32; 3], mentions: &mut Vec<Mention>) {
        let Span { start, end } = self.span;
        let mut own = mentions.split_off(mentions.partition_point(|mention| mention.end <= start));
        let polarity = if negative > positive { Polarity::Negative } else { Polarity::Positive };
        for &(Meaning { aspect, issue }, is_negated) in &self.meanings {
            let counts = match issue {
                Some(_) => negative > if is_negated { SURELY_NEGATIVE } else { positive },
                None => neutral < positive.max(negative) && own.iter().all(|known| known.aspect != *aspect),
            };
            if counts {
                own.retain(|known| {
                    known.aspect != *aspect || known.issue.as_deref().is_some_and(|id| Some(id) != issue.as_deref())
                });
                let (aspect, issue) = (aspect.clone().into(), issue.clone().map(Into::into));
                own.push(Mention { aspect, polarity, issue, start, end, text: self.text.into() });
            }
        }
        mentions.append(&mut own);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms() -> Terms {
        Terms::parse(
            "[aspects.remote]\nterms = ['遥控器', 'APP']\n[issues.odour]\naspect = 'quality'\nterms = ['异味']",
        )
        .unwrap()
    }

    #[test]
    fn whole_terms_are_found_in_any_case_width_or_script() {
        let terms = terms();
        let found = terms.candidates("Apple很好。ａｐｐ连不上！有異味");
        assert_eq!(
            found.iter().map(|clause| (clause.text, clause.span.clone())).collect::<Vec<_>>(),
            [("ａｐｐ连不上", 8..14), ("有異味", 15..18)]
        );
    }

    #[test]
    fn an_issue_after_a_negation_needs_a_clearly_negative_clause() {
        let terms = terms();
        let is_complaint = |text, scores| {
            let mut mentions = Vec::new();
            terms.candidates(text)[0].settle(scores, &mut mentions);
            mentions.iter().any(|mention| mention.issue.as_deref() == Some("odour"))
        };
        assert!(is_complaint("有异味", [0.1, 0.5, 0.4]) && !is_complaint("没闻到异味", [0.1, 0.5, 0.4]));
        assert!(is_complaint("除不掉异味", [0.0, 0.1, 0.9]));
    }
}
