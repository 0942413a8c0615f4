//! Reviews whose mentions are marked, to teach a model aspects.

use std::collections::BTreeMap;
use std::path::Path;

use haoping_table::{Source, read_text};
use haoping_text::{Clause, Span, Status};
use serde::Deserialize;

use super::AlertKind;
use super::tags::{self, AspectTags};
use crate::{Error, Polarity, Result};

/// One line: what `predict --format jsonl` writes, with the review's `text`.
#[derive(Deserialize)]
struct Line {
    text: String,
    aspects: Vec<LineMention>,
    #[serde(default)]
    alerts: Vec<LineAlert>,
    /// The only aspects that were looked for. Issues and alerts then were not.
    covers: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct LineMention {
    aspect: String,
    polarity: String,
    issue: Option<String>,
    start: usize,
    end: usize,
}

#[derive(Deserialize)]
struct LineAlert {
    kind: AlertKind,
    start: usize,
    end: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Marked {
    found: Vec<(usize, Span)>,
    /// A bit for each tag whose absence is evidence.
    covered: u64,
}

/// By their texts.
#[derive(Clone, Debug, Default)]
pub struct MarkedReviews(pub(crate) BTreeMap<String, Marked>);

impl MarkedReviews {
    /// Reads JSON Lines. Of two lines with the same text, the later counts.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut reviews, contents) = (BTreeMap::new(), read_text(&Source::from_arg(path))?);
        let lines = contents.lines().zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
            let fault = |cause: String| Error::bad_file(path, format!("line {number}: {cause}"));
            let line: Line = serde_json::from_str(line).map_err(|cause| fault(cause.to_string()))?;
            let marked = Marked::new(&line).map_err(fault)?;
            if Status::of(&line.text) == Status::Ok {
                reviews.insert(line.text, marked);
            }
        }
        if reviews.is_empty() {
            return Err(Error::bad_file(path, "it holds no reviews"));
        }
        Ok(Self(reviews))
    }
}

fn aspect(id: &str) -> Result<AspectTags, String> {
    AspectTags::all().find(|aspect| aspect.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
        let known: Vec<_> = AspectTags::all().map(|aspect| aspect.id).collect();
        format!("there is no aspect {id:?}; choose from {}", known.join(", "))
    })
}

impl Marked {
    fn new(line: &Line) -> Result<Self, String> {
        let mut found: Vec<_> =
            line.alerts.iter().map(|alert| (tags::of_alert(alert.kind), alert.start..alert.end)).collect();
        for mention in &line.aspects {
            let (aspect, span) = (aspect(&mention.aspect)?, mention.start..mention.end);
            match (Polarity::of_label(&mention.polarity), &mention.issue) {
                (Some(Polarity::Positive), None) => found.push((aspect.praise(), span)),
                (Some(Polarity::Negative), None) => found.push((aspect.complaint(), span)),
                (Some(Polarity::Negative), Some(issue)) => {
                    let known = aspect.issues().find(|(id, _)| id.eq_ignore_ascii_case(issue));
                    let (_, tag) = known.ok_or_else(|| format!("{} has no issue {issue:?}", aspect.id))?;
                    found.extend([(aspect.complaint(), span.clone()), (tag, span)]);
                }
                _ => return Err("a mention is positive or negative, and only a negative one has an issue".into()),
            }
        }
        let length = line.text.chars().count();
        if let Some((_, Span { start, end })) = found.iter().find(|(_, span)| span.is_empty() || span.end > length) {
            return Err(format!("{start} to {end} is no part of a text of {length} code points"));
        }
        let both_ways = |id: &String| aspect(id).map(|aspect| 1 << aspect.praise() | 1 << aspect.complaint());
        let covered = match &line.covers {
            None => u64::MAX,
            Some(ids) => ids.iter().try_fold(0, |bits, id| both_ways(id).map(|more: u64| bits | more))?,
        };
        Ok(Self { found, covered })
    }

    /// Whether the clause has each tag, where that is known. A mention marks every clause that it touches.
    pub fn truth(&self, clause: &Clause) -> [Option<bool>; tags::COUNT] {
        let mut truth = std::array::from_fn(|tag| (self.covered >> tag & 1 == 1).then_some(false));
        let touches = |span: &Span| span.start < clause.span.end && clause.span.start < span.end;
        self.found.iter().filter(|(_, span)| touches(span)).for_each(|&(tag, _)| truth[tag] = Some(true));
        truth
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(json: &str) -> Result<Marked, String> {
        Marked::new(&serde_json::from_str(json).unwrap())
    }

    #[test]
    fn silence_is_evidence_only_for_the_aspects_that_were_looked_for() {
        let mention = r#"{"aspect":"packaging","polarity":"negative","start":3,"end":7}"#;
        let marked =
            marked(&format!(r#"{{"text":"好吃，盒子破了","aspects":[{mention}],"covers":["packaging"]}}"#)).unwrap();
        let [first, second] = [0..2, 3..7].map(|span| marked.truth(&Clause { span, tokens: 1 }));
        assert_eq!((&first[4..6], &second[4..6]), (&[Some(false); 2][..], &[Some(false), Some(true)][..]));
        assert_eq!(first.iter().flatten().count(), 2);
    }

    #[test]
    fn a_faulty_mention_is_refused_with_its_fault() {
        for (fields, fault) in [
            (r#""aspect":"colour","polarity":"negative","start":0,"end":2"#, "no aspect \"colour\""),
            (r#""aspect":"price","polarity":"negative","issue":"noise","start":0,"end":2"#, "price has no issue"),
            (r#""aspect":"price","polarity":"neutral","start":0,"end":2"#, "positive or negative"),
            (r#""aspect":"price","polarity":"negative","start":0,"end":6"#, "0 to 6 is no part"),
        ] {
            let message = marked(&format!(r#"{{"text":"太贵","aspects":[{{{fields}}}]}}"#)).unwrap_err();
            assert!(message.contains(fault), "{message}");
        }
    }
}
