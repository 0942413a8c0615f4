//! The tags that a network scores each clause for, and the mentions and alerts that they stand for.
//!
//! Each aspect has a tag for praise, one for a complaint and one for each of its issues. The alerts come last.

use std::ops::Range;

use haoping_text::Clause;

use super::taxonomy::STANDARD;
use super::{Alert, AlertKind, Mention};
use crate::Polarity;
use crate::excerpts::Excerpts;

pub(crate) const COUNT: usize = 46;
pub(super) const ALERTS: Range<usize> = COUNT - AlertKind::ALL.len()..COUNT;

/// The probability from which a tag counts, chosen on held-out labelled reviews.
const MENTION_FROM: f32 = 0.5;
/// Lower, since a missed danger costs more than a false alarm.
const ALERT_FROM: f32 = 0.4;
/// An issue counts from this share of its complaint's probability.
const ISSUE_SHARE: f32 = 0.5;

/// Where one aspect's tags stand.
pub(super) struct AspectTags {
    pub id: &'static str,
    issues: &'static [[&'static str; 3]],
    first: usize,
}

impl AspectTags {
    pub fn all() -> impl Iterator<Item = Self> {
        STANDARD.iter().scan(0, |next, &([id, ..], issues)| {
            Some(Self { id, issues, first: std::mem::replace(next, *next + 2 + issues.len()) })
        })
    }

    pub fn praise(&self) -> usize {
        self.first
    }

    pub fn complaint(&self) -> usize {
        self.first + 1
    }

    pub fn issues(&self) -> impl Iterator<Item = (&'static str, usize)> + use<> {
        self.issues.iter().map(|&[id, ..]| id).zip(self.first + 2..)
    }
}

pub(super) fn of_alert(kind: AlertKind) -> usize {
    ALERTS.start + kind as usize
}

pub(crate) fn probability(logit: f32) -> f32 {
    (1.0 + (-logit).exp()).recip()
}

/// `logits` has a row for each clause.
pub(crate) fn decode(text: &str, clauses: &[Clause], logits: &[f32]) -> (Vec<Mention>, Vec<Alert>) {
    let (mut mentions, mut alerts, mut excerpts) = (Vec::new(), Vec::new(), Excerpts::new(text));
    let [mention_from, alert_from] = [MENTION_FROM, ALERT_FROM].map(|least| (least / (1.0 - least)).ln());
    let least = mention_from.min(alert_from);
    for (clause, logits) in clauses.iter().zip(logits.as_chunks::<COUNT>().0) {
        if clause.span.is_empty() || !logits.iter().fold(false, |any, &logit| any | (logit > least)) {
            continue;
        }
        let (Range { start, end }, text) = (clause.span.clone(), excerpts.get(&clause.span));
        for aspect in AspectTags::all() {
            let mention = |polarity, issue: Option<&'static str>| Mention {
                aspect: aspect.id.into(),
                polarity,
                issue: issue.map(Into::into),
                start,
                end,
                text: text.into(),
            };
            if logits[aspect.praise()] > mention_from {
                mentions.push(mention(Polarity::Positive, None));
            }
            if logits[aspect.complaint()] > mention_from {
                let (least, before) = (ISSUE_SHARE * probability(logits[aspect.complaint()]), mentions.len());
                let issues = aspect.issues().filter(|&(_, tag)| probability(logits[tag]) > least);
                mentions.extend(issues.map(|(id, _)| mention(Polarity::Negative, Some(id))));
                if mentions.len() == before {
                    mentions.push(mention(Polarity::Negative, None));
                }
            }
        }
        let raised = AlertKind::ALL.into_iter().filter(|&kind| logits[of_alert(kind)] > alert_from);
        alerts.extend(raised.map(|kind| Alert { kind, start, end, text: text.into() }));
    }
    (mentions, alerts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aspect(id: &str) -> AspectTags {
        AspectTags::all().find(|aspect| aspect.id == id).unwrap()
    }

    #[test]
    fn the_tags_keep_the_places_that_saved_models_rely_on() {
        let firsts: Vec<_> = AspectTags::all().map(|aspect| aspect.praise()).collect();
        assert_eq!(firsts, [0, 4, 6, 10, 13, 17, 22, 28, 36, 38, 40, 42]);
        assert_eq!(aspect("authenticity").complaint() + 1, of_alert(AlertKind::Danger));
    }

    #[test]
    fn an_issue_is_reported_only_with_its_complaint() {
        let clauses = [Clause { span: 0..3, tokens: 4 }, Clause { span: 4..7, tokens: 3 }];
        let mut logits = [-9.0; 2 * COUNT];
        let (slow, noise) =
            (aspect("logistics").issues().next().unwrap().1, aspect("performance").issues().nth(1).unwrap().1);
        for tag in [aspect("appearance").praise(), noise, COUNT + aspect("logistics").complaint(), COUNT + slow] {
            logits[tag] = 3.0;
        }
        let (mentions, alerts) = decode("😀好看，送得慢", &clauses, &logits);
        let found: Vec<_> = mentions.iter().map(|m| (&*m.aspect, m.polarity, m.issue.as_deref(), &*m.text)).collect();
        let expected = [
            ("appearance", Polarity::Positive, None, "😀好看"),
            ("logistics", Polarity::Negative, Some("slow-delivery"), "送得慢"),
        ];
        assert_eq!((&found[..], alerts.len()), (&expected[..], 0));
    }
}
