//! What to fix first: the issues by how many reviews complain of them, and each aspect's praise and complaints.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use chrono::NaiveDate;
use haoping::Taxonomy;
use rayon::prelude::*;
use serde::Serialize;

use super::group::{Group, Share};
use super::mix::{Mix, MixRow, Parts};
use super::phrases::{Phrase, PhraseFinder};
use super::significance::{MIN_REVIEWS, Rate};
use crate::entry::{Band, Entry, Reviewed};
use crate::topic::{Name, Topic};

const MIX_COLUMNS: usize = 8;

#[derive(Clone, Debug, Serialize)]
pub struct Issues {
    /// The counted rows whose text or follow-up was analysed.
    pub reviews: Group,
    /// Those with a complaint about any aspect.
    pub complaining: Group,
    pub complaining_with_high_stars: Group,
    /// Most reviews first.
    pub ranked: Vec<Issue>,
    /// Too rare for the page.
    pub rare: Vec<IssueCount>,
    /// The reviews behind `rare`.
    pub with_rare: Group,
    /// Of the first issues; absent where there is nothing to compare.
    pub mix: Option<Mix>,
    /// Most complaints first.
    pub aspects: Vec<Aspect>,
}

#[derive(Clone, Debug, Serialize)]
pub struct IssueCount {
    #[serde(skip)]
    pub(crate) topic: Topic,
    pub aspect: String,
    /// Absent for the reviews that complain of the aspect and name none of its issues.
    pub issue: Option<String>,
    pub name: Name,
    pub count: Group,
}

#[derive(Clone, Debug, Serialize)]
pub struct Issue {
    #[serde(flatten)]
    pub found: IssueCount,
    /// Of all reviews; absent for a file collected by rating.
    pub share: Option<f64>,
    pub share_of_complaining: f64,
    /// From one star to five. A half star counts with the star below.
    pub by_stars: Vec<Group>,
    pub with_high_stars: Group,
    /// Absent for a file collected by rating, as are the two places below.
    pub mean_stars: Option<f64>,
    pub worst_product: Option<Concentration<String>>,
    pub worst_period: Option<Concentration<NaiveDate>>,
    pub phrases: Vec<Phrase>,
}

/// A product or period whose reviews have an issue clearly more often than the others.
#[derive(Clone, Debug, Serialize)]
pub struct Concentration<K> {
    pub key: K,
    #[serde(flatten)]
    pub share: Share,
    pub others_share: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Aspect {
    #[serde(skip)]
    pub(crate) place: u16,
    pub aspect: String,
    pub name: Name,
    /// A review that says both counts in both.
    pub praise: Group,
    pub complaints: Group,
    /// Too rare for the page.
    pub rare: bool,
}

impl Issues {
    /// `before` is the period before, with its rows. A file that is not `fair` was collected by rating, so its
    /// complaints are set against each other and never against all reviews.
    pub(crate) fn new(
        rows: &Group,
        before: Option<((NaiveDate, NaiveDate), &Group)>,
        reviewed: &Reviewed,
        fair: bool,
    ) -> Self {
        let (entries, taxonomy) = (&reviewed.entries[..], &reviewed.taxonomy);
        let complains = |entry: &Entry| entry.has_topic(Topic::is_complaint);
        let in_base = |entry: &Entry| if fair { entry.has_opinion() } else { complains(entry) };
        let reviews = rows.filter(entries, Entry::has_opinion);
        let complaining = reviews.filter(entries, complains);
        let by_topic = rows_by_topic(&reviews, entries);

        let counted = by_topic.iter().filter_map(|(&topic, rows)| IssueCount::new(topic, rows, taxonomy));
        let mut counted: Vec<_> = counted.collect();
        counted.sort_by_key(|issue| Reverse(issue.count.len()));
        let (common, rare): (Vec<_>, Vec<_>) = counted.into_iter().partition(|i| is_common(&i.count, &complaining));

        let base = if fair { &reviews } else { &complaining };
        let parts = Parts::new(base, reviewed);
        let [products, periods] = [part_of_rows(&parts.products, entries), part_of_rows(&parts.periods, entries)];
        let (phrases, issues) = (PhraseFinder::new(&complaining, &reviews, entries), common.len());
        let describe = |found: IssueCount| {
            let count = &found.count;
            let stars = count.members(entries).filter_map(|(_, entry)| entry.stars);
            let (sum, rated) = stars.fold((0.0, 0.0), |(sum, rated), stars| (sum + f64::from(stars), rated + 1.0));
            Issue {
                share: fair.then(|| Rate::new(count.len(), reviews.len()).value()),
                share_of_complaining: Rate::new(count.len(), complaining.len()).value(),
                by_stars: count.split(entries, 5, |entry| entry.stars.map(|stars| (stars as usize).clamp(1, 5) - 1)),
                with_high_stars: count.filter(entries, has_high_stars),
                mean_stars: (fair && rated > 0.0).then(|| sum / rated),
                worst_product: fair.then(|| concentration(count, base, &parts.products, &products, issues)).flatten(),
                worst_period: fair.then(|| concentration(count, base, &parts.periods, &periods, issues)).flatten(),
                phrases: phrases.commonest(found.topic, count),
                found,
            }
        };
        let ranked: Vec<Issue> = common.into_par_iter().map(describe).collect();

        let columns = || ranked.iter().take(MIX_COLUMNS).map(|issue| &issue.found);
        let before = before.map(|(key, rows)| (key, rows.filter(entries, in_base)));
        let before = before.filter(|(_, rows)| rows.len() >= MIN_REVIEWS).map(|(key, reviews)| {
            let mut found = rows_by_topic(&reviews, entries);
            let mentions = columns().map(|issue| found.remove(&issue.topic).unwrap_or_default()).collect();
            MixRow { key, reviews, mentions }
        });
        let ids = columns().map(|issue| (issue.issue.as_ref().unwrap_or(&issue.aspect).as_str(), &issue.count));
        let mix = Mix::new(base, &ids.collect::<Vec<_>>(), &parts, before).filter(Mix::compares);

        Self {
            aspects: aspects(&by_topic, &ranked, &reviews.filter(entries, |e| e.has_topic(|_| true)), taxonomy),
            complaining_with_high_stars: complaining.filter(entries, has_high_stars),
            with_rare: Group::union(rare.iter().map(|issue| &issue.count)),
            reviews,
            complaining,
            ranked,
            rare,
            mix,
        }
    }
}

impl IssueCount {
    fn new(topic: Topic, rows: &Group, taxonomy: &Taxonomy) -> Option<Self> {
        let Topic::Complaint { aspect, issue } = topic else { return None };
        let aspect = &taxonomy.aspects[usize::from(aspect)];
        let issue = issue.map(|issue| aspect.issues[usize::from(issue)].id.to_string());
        Some(Self { topic, aspect: aspect.id.to_string(), issue, name: topic.name(taxonomy), count: rows.clone() })
    }
}

fn has_high_stars(entry: &Entry) -> bool {
    entry.band() == Some(Band::High)
}

/// Below one in a hundred lie a model's stray mistakes. One or two reviews count only in a small file.
fn is_common(part: &Group, whole: &Group) -> bool {
    !part.is_empty() && part.len() * if part.len() >= 3 { 100 } else { 10 } >= whole.len()
}

fn rows_by_topic(rows: &Group, entries: &[Entry]) -> BTreeMap<Topic, Group> {
    let topics = |&row: &u32| entries[row as usize].topics().into_iter().map(move |topic| (topic, row));
    let mut found: BTreeMap<Topic, Vec<u32>> = BTreeMap::new();
    for (topic, row) in rows.indices().par_iter().flat_map_iter(topics).collect_vec_list().into_iter().flatten() {
        found.entry(topic).or_default().push(row);
    }
    found.into_iter().map(|(topic, rows)| (topic, Group::from_iter(rows))).collect()
}

fn aspects(by_topic: &BTreeMap<Topic, Group>, ranked: &[Issue], tagged: &Group, taxonomy: &Taxonomy) -> Vec<Aspect> {
    let with_ranked_issue: HashSet<&str> = ranked.iter().map(|issue| issue.found.aspect.as_str()).collect();
    let mentioned = (0..=u16::MAX).zip(&taxonomy.aspects).filter_map(|(place, aspect)| {
        let topic = Topic::Praise { aspect: place };
        let praise = by_topic.get(&topic).cloned().unwrap_or_default();
        let complaints = by_topic.iter().filter(|(topic, _)| topic.complains_of(place)).map(|(_, rows)| rows);
        let complaints = Group::union(complaints);
        let either = Group::union([&praise, &complaints]);
        let rare = !is_common(&either, tagged) && !with_ranked_issue.contains(&*aspect.id);
        let (aspect, name) = (aspect.id.to_string(), topic.name(taxonomy));
        (!either.is_empty()).then_some(Aspect { place, aspect, name, praise, complaints, rare })
    });
    let mut mentioned: Vec<Aspect> = mentioned.collect();
    mentioned.sort_by_key(|aspect| Reverse((aspect.complaints.len(), aspect.praise.len())));
    mentioned
}

/// For each row of the file, the place of the part that holds it.
fn part_of_rows<K>(parts: &[(K, Group)], entries: &[Entry]) -> Vec<Option<u32>> {
    let mut part_of = vec![None; entries.len()];
    for (place, (_, rows)) in (0..).zip(parts) {
        rows.indices().iter().for_each(|&row| part_of[row as usize] = Some(place));
    }
    part_of
}

/// Of the parts that stand out, the one with most complaints beyond what the others' rate would give it.
fn concentration<K: Clone>(
    issue: &Group,
    base: &Group,
    parts: &[(K, Group)],
    part_of: &[Option<u32>],
    issues: usize,
) -> Option<Concentration<K>> {
    let mut cases = vec![0; parts.len()];
    issue.indices().iter().filter_map(|&row| part_of[row as usize]).for_each(|part| cases[part as usize] += 1);
    let compared = parts.iter().zip(cases).map(|(part, cases)| {
        let here = Rate::new(cases, part.1.len());
        (part, here, Rate::new(issue.len(), base.len()) - here)
    });
    let marked = compared.filter(|(_, here, others)| here.clearly_above(*others, parts.len() * issues));
    let excess = |(_, here, others): &(_, Rate, Rate)| (here.value() - others.value()) * here.of as f64;
    let ((key, rows), _, others) = marked.max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
    let share = Share::new(issue.intersect(rows), rows.len());
    Some(Concentration { key: key.clone(), share, others_share: others.value() })
}
