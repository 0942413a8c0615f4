//! A user's own aspects and issues, found by the terms that name them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use aho_corasick::AhoCorasick;
use haoping_text::{Span, clauses, clean, without_form_prompts};
use serde::Deserialize;

use super::{Aspect, Issue, Mention, Taxonomy};
use crate::storage::read_text;
use crate::{Error, Polarity, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TermsFile {
    #[serde(default)]
    aspects: BTreeMap<String, Entry>,
    #[serde(default)]
    issues: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    /// For an issue.
    aspect: Option<String>,
    #[serde(default)]
    terms: Vec<String>,
}

/// What a term stands for.
#[derive(Clone, Debug, PartialEq)]
struct Meaning {
    aspect: String,
    issue: Option<String>,
}

/// Aspects and issues of a user's own, or more words for the standard ones.
#[derive(Clone, Debug)]
pub struct Terms {
    /// The standard aspects, then the new ones.
    taxonomy: Taxonomy,
    finder: AhoCorasick,
    /// One for each term.
    meanings: Vec<Meaning>,
}

/// A clause that holds a term. Whether it is an opinion, and which, is for a model to say.
pub(crate) struct Candidate<'a> {
    meaning: &'a Meaning,
    pub span: Span,
}

impl Terms {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_toml(&read_text(path)?).map_err(|cause| Error::bad_file(path, cause))
    }

    pub fn parse(toml: &str) -> Result<Self> {
        Self::from_toml(toml).map_err(|cause| Error::Setting(format!("the terms cannot be used: {cause}")))
    }

    fn from_toml(toml: &str) -> Result<Self, String> {
        let file: TermsFile = toml::from_str(toml).map_err(|cause| cause.to_string())?;
        let (mut taxonomy, mut listed) = (Taxonomy::standard(), Vec::new());
        let name = |id: &String, entry: &Entry| Cow::<str>::from(entry.name.as_ref().unwrap_or(id).clone());
        for (id, entry) in &file.aspects {
            if entry.aspect.is_some() {
                return Err(format!("{id} names an aspect, so it belongs under [issues]"));
            }
            if taxonomy.aspect(id).is_none() {
                let (chinese, english) = (name(id, entry), name(id, entry));
                taxonomy.aspects.push(Aspect { id: id.clone().into(), chinese, english, issues: Vec::new() });
            }
            listed.push((Meaning { aspect: id.clone(), issue: None }, entry));
        }
        for (id, entry) in &file.issues {
            let home = taxonomy.issue(id).map(|(aspect, _)| aspect.id.to_string());
            let aspect =
                entry.aspect.clone().or(home.clone()).ok_or_else(|| format!("the issue {id} needs an aspect"))?;
            let known: Vec<_> = taxonomy.aspects.iter().map(|aspect| aspect.id.to_string()).collect();
            match (home, known.iter().position(|known| *known == aspect)) {
                (_, None) => return Err(format!("there is no aspect {aspect:?}; choose from {}", known.join(", "))),
                (Some(home), _) if home != aspect => return Err(format!("the issue {id} belongs to {home}")),
                (Some(_), _) => {}
                (None, Some(place)) => {
                    let (chinese, english) = (name(id, entry), name(id, entry));
                    taxonomy.aspects[place].issues.push(Issue { id: id.clone().into(), chinese, english });
                }
            }
            listed.push((Meaning { aspect, issue: Some(id.clone()) }, entry));
        }
        let (mut terms, mut meanings) = (Vec::new(), Vec::new());
        for (meaning, entry) in &listed {
            let id = meaning.issue.as_ref().unwrap_or(&meaning.aspect);
            let has_issues = listed.iter().any(|(other, _)| other.issue.is_some() && other.aspect == *id);
            let cleaned: Vec<_> = entry.terms.iter().map(|term| clean(term).into_text()).collect();
            if cleaned.iter().any(String::is_empty) || (cleaned.is_empty() && !has_issues) {
                return Err(format!("{id} needs a list of terms, none of them blank"));
            }
            meanings.extend(cleaned.iter().map(|_| meaning.clone()));
            terms.extend(cleaned);
        }
        if terms.is_empty() {
            return Err("it lists no terms under [aspects.ID] or [issues.ID]".into());
        }
        Ok(Self { taxonomy, finder: AhoCorasick::new(terms).map_err(|cause| cause.to_string())?, meanings })
    }

    /// All that a model with these terms can find.
    pub(crate) fn taxonomy(&self, model_has_tags: bool) -> Taxonomy {
        let mut taxonomy = self.taxonomy.clone();
        taxonomy
            .aspects
            .retain(|aspect| model_has_tags || self.meanings.iter().any(|meaning| meaning.aspect == aspect.id));
        taxonomy
    }

    pub(crate) fn candidates(&self, text: &str) -> Vec<Candidate<'_>> {
        let (cleaned, mut candidates) = (clean(text), Vec::new());
        if !self.finder.is_match(cleaned.text()) {
            return candidates;
        }
        let said = without_form_prompts(cleaned.text());
        let clauses = clauses(&said);
        for (index, clause) in clauses.iter().enumerate() {
            let first = candidates.len();
            for found in self.finder.find_overlapping_iter(clause.text) {
                let meaning = &self.meanings[found.pattern().as_usize()];
                // An aspect that is only named (遥控器，太难用了) gets its verdict from the next clause.
                let is_bare = meaning.issue.is_none() && found.len() == words_of(clause.text).len();
                let last = clauses.get(index + usize::from(is_bare)).unwrap_or(clause);
                let end = last.span.start + words_of(last.text).chars().count();
                if !candidates[first..].iter().any(|known: &Candidate| known.meaning == meaning) {
                    candidates.push(Candidate { meaning, span: cleaned.original(clause.span.start..end) });
                }
            }
        }
        candidates
    }
}

fn words_of(clause: &str) -> &str {
    clause.trim_end_matches([',', '.', '!', '?', ';', '~', '。', ' ', '\n'])
}

impl Candidate<'_> {
    /// Adds the mention, given the probabilities that its clause is positive, neutral and negative.
    pub fn settle(&self, text: &str, [positive, neutral, negative]: [f32; 3], mentions: &mut Vec<Mention>) {
        let Meaning { aspect, issue } = self.meaning;
        let polarity = if negative > positive { Polarity::Negative } else { Polarity::Positive };
        // An issue's term is a complaint unless its clause denies it (没有异味); an aspect's needs an opinion.
        if issue.as_ref().map_or(neutral > positive.max(negative), |_| polarity == Polarity::Positive) {
            return;
        }
        let Span { start, end } = self.span;
        let same_clause = |known: &Mention| known.aspect == *aspect && known.start < end && start < known.end;
        if issue.is_some() {
            mentions.retain(|known| {
                !same_clause(known) || known.issue.as_deref().is_some_and(|id| Some(id) != issue.as_deref())
            });
        } else if mentions.iter().any(same_clause) {
            return;
        }
        let (aspect, issue) = (aspect.clone().into(), issue.clone().map(Into::into));
        mentions.push(Mention { aspect, polarity, issue, start, end, text: text.into() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REMOTE: &str = "[aspects.remote]\nname = '遥控器'\nterms = ['遥控器', 'APP']\n\
                          [issues.odour]\naspect = 'quality'\nterms = ['异味']";

    #[test]
    fn terms_are_found_in_any_case_width_or_script() {
        let terms = Terms::parse(REMOTE).unwrap();
        let spans = |text| terms.candidates(text).into_iter().map(|candidate| candidate.span).collect::<Vec<_>>();
        assert_eq!(spans("很好。ａｐｐ连不上！有異味"), [3..9, 10..13]);
        assert_eq!(spans("遥控器，太难用了。再说吧"), [Span { start: 0, end: 8 }]);
    }

    #[test]
    fn an_issue_that_its_clause_denies_is_no_mention() {
        let (terms, mut mentions) = (Terms::parse(REMOTE).unwrap(), Vec::new());
        terms.candidates("没有异味")[0].settle("没有异味", [0.5, 0.4, 0.1], &mut mentions);
        assert!(mentions.is_empty());
        terms.candidates("有异味")[0].settle("有异味", [0.1, 0.5, 0.4], &mut mentions);
        assert_eq!((&*mentions[0].aspect, mentions[0].issue.as_deref()), ("quality", Some("odour")));
    }

    #[test]
    fn a_faulty_file_is_refused_with_its_fault() {
        for (toml, fault) in [
            ("", "no terms"),
            ("[aspect.remote]\nterms = ['a']", "unknown field `aspect`"),
            ("[aspects.remote]\nterms = [' ']", "remote needs a list of terms"),
            ("[issues.odour]\nterms = ['a']", "odour needs an aspect"),
            ("[issues.odour]\naspect = 'smell'\nterms = ['a']", "no aspect \"smell\""),
            ("[issues.noise]\naspect = 'price'\nterms = ['a']", "belongs to performance"),
        ] {
            let message = Terms::parse(toml).unwrap_err().to_string();
            assert!(message.contains(fault), "{message}");
        }
    }
}
