//! What the templates ask about alerts, issues and aspects.

use std::collections::{BTreeMap, HashSet};

use super::quote::Quote;
use super::{Page, drill, format};
use crate::entry::{Band, Entry};
use crate::stats::Group;
use crate::stats::alerts::Alerted;
use crate::stats::issues::{Aspect, Issue};
use crate::stats::mix::Mix;
use crate::topic::Topic;

/// Of each kind.
const MAX_ALERTS: usize = 100;
/// More would push the issues off the first screen, so the rest are folded.
const OPEN_ALERTS: usize = 3;
const QUOTES_PER_ISSUE: usize = 4;

/// A column of the mix, and what to mark in the reviews behind it.
pub struct Column<'a> {
    pub name: &'a str,
    pub word: &'a str,
    pub topic: String,
}

impl Page<'_> {
    /// The newest: those that are always in sight, and those that are folded.
    pub(super) fn alert_quotes(&self, alerted: &Alerted) -> (Vec<Quote>, Vec<Quote>) {
        let newest = drill::newest(&alerted.count, MAX_ALERTS, self.reviewed).into_iter();
        let mut open: Vec<Quote> = newest.map(|row| self.quote(&self.reviewed.entries[row as usize])).collect();
        let folded = open.split_off(open.len().min(OPEN_ALERTS));
        (open, folded)
    }

    /// Each puts the issue in other words. One has high stars, if any complaint does.
    pub(super) fn issue_quotes(&self, issue: &Issue) -> Vec<Quote> {
        let topic = issue.found.topic;
        let clearest = |group| {
            let mut recent = self.clearest(group, 8 * QUOTES_PER_ISSUE);
            // A clause of two or three characters shows little.
            recent.sort_by_key(|entry| entry.clauses_about(topic).all(|clause| clause.chars().count() < 6));
            recent.into_iter()
        };
        let mut said = HashSet::new();
        let candidates = clearest(&issue.with_high_stars).take(1).chain(clearest(&issue.found.count));
        let distinct = candidates.filter(|entry| said.insert(entry.clauses_about(topic).next()));
        let mut chosen: Vec<&Entry> = distinct.take(QUOTES_PER_ISSUE).collect();
        chosen.sort_by_key(|entry| entry.band() == Some(Band::High));
        chosen.into_iter().map(|entry| self.quote(entry)).collect()
    }

    pub(super) fn ranked(&self) -> &[Issue] {
        self.found.issues.as_ref().map_or(&[], |issues| &issues.ranked)
    }

    pub(super) fn issue_name<'i>(&self, issue: &'i Issue) -> &'i str {
        issue.found.name.of(self.language)
    }

    pub(super) fn topic_name(&self, topic: &Topic) -> String {
        topic.name(&self.reviewed.taxonomy).of(self.language).to_owned()
    }

    /// The alerts and issues that are in sight, by their keys.
    pub(super) fn topic_names(&self) -> BTreeMap<String, String> {
        let alerts = self.found.alerts.iter().flat_map(|alerts| [alerts.danger.topic, alerts.legal.topic]);
        let topics = alerts.chain(self.ranked().iter().map(|issue| issue.found.topic));
        topics.map(|topic| (topic.to_string(), self.topic_name(&topic))).collect()
    }

    /// The part of an issue's bar that has no stars, if any.
    pub(super) fn unrated_width(&self, issue: &Issue) -> Option<String> {
        let unrated = issue.found.count.len() - issue.by_stars.iter().map(Group::len).sum::<usize>();
        (unrated > 0).then(|| self.extent(&(unrated as f64), &(self.ranked()[0].found.count.len() as f64)))
    }

    pub(super) fn worst_period(&self, issue: &Issue) -> String {
        let unit = self.found.issues.as_ref().and_then(|issues| issues.mix.as_ref()?.unit);
        let period = issue.worst_period.as_ref().zip(unit);
        period.map(|(worst, unit)| format::period(worst.key, unit, self.language)).unwrap_or_default()
    }

    pub(super) fn aspects(&self) -> Vec<&Aspect> {
        self.found.issues.iter().flat_map(|issues| &issues.aspects).filter(|aspect| !aspect.rare).collect()
    }

    /// The counts that fill the bars of complaints and of praise. In a file collected by rating the two sides
    /// cannot be compared, and do not share a scale.
    pub(super) fn aspect_scales(&self) -> (&Group, &Group) {
        let largest = |side: fn(&Aspect) -> &Group| {
            self.aspects().into_iter().map(side).max_by_key(|rows| rows.len()).unwrap_or(&self.found.counted.rows)
        };
        let (complaints, praise) = (largest(|aspect| &aspect.complaints), largest(|aspect| &aspect.praise));
        match (self.found.collection.by_rating, complaints.len() > praise.len()) {
            (true, _) => (complaints, praise),
            (false, true) => (complaints, complaints),
            (false, false) => (praise, praise),
        }
    }

    pub(super) fn complaint_share(&self, aspect: &Aspect) -> String {
        let complaints = aspect.complaints.len() as f64;
        format::percent(complaints / (complaints + aspect.praise.len() as f64))
    }

    /// What the mix's shares are shares of.
    pub(super) fn mix_base(&self) -> &str {
        match (self.found.complaint_mix.is_some(), self.found.collection.by_rating) {
            (true, _) => self.t("负面评价", "Complaints"),
            (false, true) => self.t("有抱怨的评价", "Complaints"),
            (false, false) => self.t("评价", "Reviews"),
        }
    }

    /// The mix of issues, or else that of words.
    pub(super) fn mix(&self) -> Option<(&Mix, Vec<Column<'_>>)> {
        if let Some(mix) = self.found.issues.as_ref().and_then(|issues| issues.mix.as_ref()) {
            let issues = self.ranked().iter().take(mix.columns.len());
            let columns =
                issues.map(|i| Column { name: self.issue_name(i), word: "", topic: i.found.topic.to_string() });
            return Some((mix, columns.collect()));
        }
        let mix = self.found.complaint_mix.as_ref()?;
        Some((mix, mix.columns.iter().map(|word| Column { name: word, word, topic: String::new() }).collect()))
    }
}
