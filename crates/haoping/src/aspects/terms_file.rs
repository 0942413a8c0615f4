//! The TOML file in which a user lists aspects and issues, and their terms.

use std::collections::BTreeMap;

use haoping_text::{clauses, clean};
use serde::Deserialize;

use super::{Aspect, Issue, Taxonomy};

const TYPING_ADVICE: &str = "Use straight quotes and commas, as in terms = [\"遥控器\", \"遥控板\"], \
                             and quote a Chinese id: [aspects.\"遥控器\"]";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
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
pub(super) struct Meaning {
    pub aspect: String,
    pub issue: Option<String>,
}

/// The standard aspects followed by the new ones, and each cleaned term with its meaning.
pub(super) fn parse(toml: &str) -> Result<(Taxonomy, Vec<(String, Meaning)>), String> {
    let file: File = toml::from_str(toml).map_err(|cause| format!("{cause}{TYPING_ADVICE}"))?;
    let (mut taxonomy, mut terms) = (Taxonomy::standard(), Vec::new());
    for (id, entry) in &file.aspects {
        let has_issues = file
            .issues
            .values()
            .any(|issue| issue.aspect.as_ref().is_some_and(|aspect| aspect.eq_ignore_ascii_case(id)));
        let meaning = add_aspect(&mut taxonomy, id, entry)?;
        terms.extend(entry.cleaned_terms(id, has_issues)?.into_iter().map(|term| (term, meaning.clone())));
    }
    for (id, entry) in &file.issues {
        let meaning = add_issue(&mut taxonomy, id, entry)?;
        terms.extend(entry.cleaned_terms(id, false)?.into_iter().map(|term| (term, meaning.clone())));
    }
    if terms.is_empty() {
        return Err("it lists no terms under [aspects.ID] or [issues.ID]".into());
    }
    Ok((taxonomy, terms))
}

fn add_aspect(taxonomy: &mut Taxonomy, id: &str, entry: &Entry) -> Result<Meaning, String> {
    if entry.aspect.is_some() {
        return Err(format!("{id} names an aspect, so it belongs under [issues]"));
    }
    let aspects = &mut taxonomy.aspects;
    let place = aspects.iter().position(|known| known.id.eq_ignore_ascii_case(id)).unwrap_or_else(|| {
        let Issue { id, chinese, english } = named_by(id);
        aspects.push(Aspect { id, chinese, english, issues: Vec::new() });
        aspects.len() - 1
    });
    let aspect = &mut aspects[place];
    if let Some(name) = &entry.name {
        (aspect.chinese, aspect.english) = (name.clone().into(), name.clone().into());
    }
    Ok(Meaning { aspect: aspect.id.to_string(), issue: None })
}

fn add_issue(taxonomy: &mut Taxonomy, id: &str, entry: &Entry) -> Result<Meaning, String> {
    let is_it = |issue: &Issue| issue.id.eq_ignore_ascii_case(id);
    let aspects = &mut taxonomy.aspects;
    let home = aspects.iter().position(|aspect| aspect.issues.iter().any(is_it));
    let given = entry.aspect.as_ref().map(|name| {
        aspects.iter().position(|known| known.id.eq_ignore_ascii_case(name) || known.chinese == *name).ok_or_else(
            || {
                let known: Vec<_> = aspects.iter().map(|aspect| &*aspect.id).collect();
                format!("there is no aspect {name:?}; choose from {}", known.join(", "))
            },
        )
    });
    let place = given.transpose()?.or(home).ok_or_else(|| format!("the issue {id} needs an aspect"))?;
    if let Some(home) = home.filter(|&home| home != place) {
        return Err(format!("the issue {id} belongs to {}", aspects[home].id));
    }
    let Aspect { id: aspect, issues, .. } = &mut aspects[place];
    issues.extend(home.is_none().then(|| named_by(id)));
    let issue = issues.iter_mut().find(|issue| is_it(issue)).expect("it was there, or has been added");
    if let Some(name) = &entry.name {
        (issue.chinese, issue.english) = (name.clone().into(), name.clone().into());
    }
    Ok(Meaning { aspect: aspect.to_string(), issue: Some(issue.id.to_string()) })
}

fn named_by(id: &str) -> Issue {
    Issue { id: id.to_owned().into(), chinese: id.to_owned().into(), english: id.to_owned().into() }
}

impl Entry {
    fn cleaned_terms(&self, id: &str, may_have_none: bool) -> Result<Vec<String>, String> {
        let cleaned: Vec<_> = self.terms.iter().map(|term| clean(term).into_text()).collect();
        if cleaned.iter().any(String::is_empty) || (cleaned.is_empty() && !may_have_none) {
            return Err(format!("{id} needs a list of terms, none of them blank"));
        }
        match cleaned.iter().find(|term| clauses(term).len() > 1 || term.contains('、')) {
            Some(term) => Err(format!("{term:?} is several terms; give each its own quotes")),
            None => Ok(cleaned),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standard_id_in_any_case_takes_more_terms_and_a_new_name() {
        let (taxonomy, terms) = parse("[issues.Noise]\naspect = '使用效果'\nname = '异响'\nterms = ['共振']").unwrap();
        assert_eq!(terms, [("共振".into(), Meaning { aspect: "performance".into(), issue: Some("noise".into()) })]);
        assert_eq!((&*taxonomy.issue("noise").unwrap().1.chinese, taxonomy.issue("Noise")), ("异响", None));
    }

    #[test]
    fn a_faulty_file_is_refused_with_its_fault() {
        for (toml, fault) in [
            ("", "no terms"),
            ("[aspect.remote]\nterms = ['a']", "unknown field `aspect`"),
            ("[aspects.remote]\nterms = [“遥控器”]", "straight quotes"),
            ("[aspects.remote]\nterms = ['遥控器，遥控板']", "several terms"),
            ("[aspects.remote]\nterms = [' ']", "remote needs a list of terms"),
            ("[issues.odour]\nterms = ['a']", "odour needs an aspect"),
            ("[issues.odour]\naspect = 'smell'\nterms = ['a']", "no aspect \"smell\""),
            ("[issues.noise]\naspect = 'price'\nterms = ['a']", "belongs to performance"),
        ] {
            let message = parse(toml).unwrap_err();
            assert!(message.contains(fault), "{message}");
        }
    }
}
