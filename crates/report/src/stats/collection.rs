//! Recognises a file that was collected one rating at a time.
//!
//! Platforms list good, middling and bad reviews under separate tabs and cut each tab off after
//! so many pages. A file put together from the tabs has whatever mix the caps gave it, so its
//! shares, their trend and a ranking of its products say nothing about buyers. Every sign here is
//! one that sorting a complete export cannot produce, and all but one survive shuffling.

use chrono::NaiveDate;
use serde::Serialize;

use super::group::Group;
use super::significance::{MIN_REVIEWS, Rate};
use crate::entry::{Band, Entry, Polarity, Reviewed};

/// What the user says about how the file was collected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collected {
    /// Judge from the rows.
    #[default]
    Auto,
    /// Whatever the rating: every review, or a fair sample.
    Together,
    /// One rating at a time.
    ByRating,
}

#[derive(Clone, Debug, Serialize)]
pub struct Collection {
    pub by_rating: bool,
    /// Nothing shows it, but there are far more low ratings than shops usually get.
    pub doubtful: bool,
    /// The widest case of each sign that was found.
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// The product or input file that shows the sign; absent for the rows as a whole.
    pub part: Option<String>,
    #[serde(flatten)]
    pub sign: Sign,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "sign", rename_all = "snake_case")]
pub enum Sign {
    /// Next to no good ratings.
    NoPraise { good: usize, rows: usize },
    /// Good ratings pile up after a date while the others reach much further back.
    RecentPraise { since: NaiveDate, good_before: f64, good_after: f64 },
    /// The good ratings stop at a round number, or at the same number as another tab.
    Capped { good: usize, middling: usize, bad: usize },
    /// Many one-star and five-star rows, and nothing between.
    OnlyExtremes { one_star: usize, five_star: usize },
    /// The bad ratings stand in a block that no sort by stars would make.
    Block { rows: usize, first_row: usize },
}

type Detector = fn(&[&Entry]) -> Option<Sign>;

/// Shops get a few low ratings in a hundred. Weaker signs count only above this share.
const UNUSUALLY_LOW: f64 = 0.3;
/// A sign found in single products must cover this share of the rows: among thousands of
/// products, a few look odd by chance.
const MIN_COVERAGE: f64 = 0.1;
/// Less will do for products with no praise: one that bad would not stay on sale.
const MIN_COVERAGE_NO_PRAISE: f64 = 0.02;

impl Collection {
    /// Judges each of `views` in turn: the products that the report is narrowed to, and the file.
    pub(crate) fn judge(reviewed: &Reviewed, views: &[&Group], told: Collected) -> Self {
        if told != Collected::Auto {
            let by_rating = told == Collected::ByRating;
            return Self { by_rating, doubtful: false, evidence: Vec::new() };
        }
        let mut found = views.iter().map(|rows| gather_evidence(reviewed, rows));
        let evidence = found.find(|evidence| !evidence.is_empty()).unwrap_or_default();
        let all: Vec<&Entry> = reviewed.entries.iter().collect();
        let tabs = Tabs::count(&all);
        let by_rating = !evidence.is_empty();
        let doubtful = !by_rating && tabs.rows() >= 100 && tabs.unusually_low();
        Self { by_rating, doubtful, evidence }
    }
}

fn gather_evidence(reviewed: &Reviewed, rows: &Group) -> Vec<Evidence> {
    let entries = &reviewed.entries;
    let members = |group: &Group| -> Vec<&Entry> { group.indices().iter().map(|&i| &entries[i as usize]).collect() };
    let parts = |names: &[String], part_of: fn(&Entry) -> Option<usize>| -> Vec<_> {
        let groups = rows.split(entries, names.len(), part_of);
        let named = names.iter().zip(&groups).filter(|(_, part)| part.len() >= MIN_REVIEWS);
        named.map(|(name, part)| (Some(name.clone()), members(part))).collect()
    };
    let whole = vec![(None, members(rows))];
    let products = parts(&reviewed.products, |entry| entry.product);
    let sources = parts(&reviewed.sources, |entry| Some(entry.source));
    // Several products or files, each sorted by stars, put a block of bad ratings in the middle.
    let unbroken = if reviewed.products.is_empty() { &sources } else { &products };

    let anywhere = [&whole, &products, &sources];
    let detectors: [(Detector, &[_], f64); 5] = [
        (no_praise, &anywhere, MIN_COVERAGE_NO_PRAISE),
        (recent_praise, &anywhere, MIN_COVERAGE),
        (capped, &anywhere, MIN_COVERAGE),
        (only_extremes, &[&whole], MIN_COVERAGE),
        (block, &[unbroken], MIN_COVERAGE),
    ];
    // A whole input file of one rating is no chance, however small it is.
    let mut convincing = sources.iter().any(|(_, file)| no_praise(file).is_some());
    let mut evidence = Vec::new();
    for (detect, divisions, coverage) in detectors {
        let found = divisions.iter().filter_map(|division| {
            let signs = division.iter().filter_map(|(name, part)| Some((part.len(), name, detect(part)?)));
            let signs: Vec<_> = signs.collect();
            let covered: usize = signs.iter().map(|(size, ..)| size).sum();
            convincing |= covered as f64 >= coverage * rows.len() as f64;
            signs.into_iter().max_by_key(|(size, ..)| *size)
        });
        let widest = found.min_by_key(|(size, ..)| std::cmp::Reverse(*size));
        evidence.extend(widest.map(|(_, name, sign)| Evidence { part: name.clone(), sign }));
    }
    if convincing { evidence } else { Vec::new() }
}

/// Rows per tab, repeats included: a cap counts what was fetched.
#[derive(Default)]
struct Tabs {
    good: usize,
    middling: usize,
    bad: usize,
}

impl Tabs {
    fn count(rows: &[&Entry]) -> Self {
        let mut tabs = Self::default();
        for stars in rows.iter().filter_map(|entry| entry.stars) {
            // JD's middle tab holds both two and three stars.
            match stars {
                ..2.0 => tabs.bad += 1,
                ..4.0 => tabs.middling += 1,
                _ => tabs.good += 1,
            }
        }
        tabs
    }

    fn rows(&self) -> usize {
        self.good + self.middling + self.bad
    }

    fn unusually_low(&self) -> bool {
        Rate::new(self.bad, self.rows()).value() >= UNUSUALLY_LOW
    }
}

fn no_praise(rows: &[&Entry]) -> Option<Sign> {
    let tabs = Tabs::count(rows);
    let (good, rows) = (tabs.good, tabs.rows());
    (rows >= MIN_REVIEWS && good * 15 <= rows).then_some(Sign::NoPraise { good, rows })
}

fn capped(rows: &[&Entry]) -> Option<Sign> {
    let tabs = Tabs::count(rows);
    let Tabs { good, middling, bad } = tabs;
    let near = |other: usize| good.abs_diff(other) * 50 <= good;
    // JD serves at most 100 pages of 10, and many scripts ask for 99.
    let round = good.is_multiple_of(100) || good == 990;
    let level_with_a_tab =
        [middling, bad].iter().any(|&other| (other == good && good.is_multiple_of(10)) || (good >= 200 && near(other)));
    // A round total with a round part is a sample drawn in proportion.
    let cut_alone =
        round && !tabs.rows().is_multiple_of(50) && Rate::new(middling + bad, tabs.rows()).value() >= UNUSUALLY_LOW;
    let per_star =
        [1.0, 2.0, 3.0, 4.0, 5.0].map(|stars| rows.iter().filter(|entry| entry.stars == Some(stars)).count());
    let (fewest, most) = (per_star.iter().min()?, per_star.iter().max()?);
    let level_stars = *fewest >= MIN_REVIEWS && most - fewest <= most / 50;
    (good >= MIN_REVIEWS && (level_with_a_tab || cut_alone || level_stars)).then_some(Sign::Capped {
        good,
        middling,
        bad,
    })
}

fn only_extremes(rows: &[&Entry]) -> Option<Sign> {
    let with = |stars| rows.iter().filter(|entry| entry.stars == Some(stars)).count();
    let (one_star, five_star, tabs) = (with(1.0), with(5.0), Tabs::count(rows));
    (one_star >= 100 && five_star > 0 && one_star + five_star == tabs.rows() && tabs.unusually_low())
        .then_some(Sign::OnlyExtremes { one_star, five_star })
}

/// Good ratings are the most plentiful, so their cap is reached soonest and they cover the
/// shortest time. That looks like a recovery, but in a real one complaints dry up; here they go
/// on while praise multiplies.
fn recent_praise(rows: &[&Entry]) -> Option<Sign> {
    let (mut good, mut others) = (Vec::new(), Vec::new());
    for entry in rows.iter().filter(|entry| !entry.repeat) {
        // A file may have lost its stars since it was collected.
        let by_text = || entry.verdict.polarity.map(|p| p == Polarity::Positive);
        match (entry.date, entry.band().map(|band| band == Band::High).or_else(by_text)) {
            (Some(date), Some(true)) => good.push(date),
            (Some(date), Some(false)) => others.push(date),
            _ => {}
        }
    }
    good.sort_unstable();
    others.sort_unstable();
    let last = *good.last()?;
    let before = |dates: &[NaiveDate], date: NaiveDate| dates.partition_point(|&d| d < date);
    let days = |from: NaiveDate, to: NaiveDate| (to - from).num_days() as f64;

    (0..10).map(|tenth| good[good.len() * tenth / 10]).find_map(|since| {
        let (old_good, old_others) = (before(&good, since), before(&others, since));
        let old = Rate::new(old_good, old_good + old_others);
        let new = Rate::new(good.len(), good.len() + others.len()) - old;
        if old_others < 20 || new.cases < MIN_REVIEWS || old.value() > 0.6 {
            return None;
        }
        // Daily volume just before `since`, over the time that half of the older others took.
        let from = others[old_others / 2];
        let (days_before, days_after) = (days(from, since), days(since, last) + 1.0);
        let good_before = (old_good - before(&good, from)) as f64 / days_before;
        let others_before = (old_others - before(&others, from)) as f64 / days_before;
        let praise_multiplies = new.cases as f64 / days_after >= 4.0 * good_before;
        let volume_grows = new.of as f64 / days_after >= 1.5 * (good_before + others_before);
        let odds = |rate: Rate| (rate.cases as f64 + 0.5) / ((rate.of - rate.cases) as f64 + 0.5);
        let mix_turns = odds(new) >= 4.0 * odds(old) && new.chance_of_excess(old) < 1e-6;
        let none_before = old_good == 0 && old_others >= MIN_REVIEWS;
        (mix_turns && (none_before || (praise_multiplies && volume_grows))).then(|| Sign::RecentPraise {
            since,
            good_before: old.value(),
            good_after: new.value(),
        })
    })
}

fn block(rows: &[&Entry]) -> Option<Sign> {
    let one_source = rows.iter().all(|entry| entry.source == rows[0].source);
    let dates: Vec<NaiveDate> = rows.iter().filter_map(|entry| entry.date).collect();
    // In date order, a block of bad ratings is a bad week.
    let by_date = !dates.is_empty() && (dates.is_sorted() || dates.iter().rev().is_sorted());
    if !one_source || by_date {
        return None;
    }
    let rated: Vec<&Entry> = rows.iter().copied().filter(|entry| entry.stars.is_some()).collect();
    let is_bad = |entry: &Entry| entry.stars.is_some_and(|stars| stars < 2.0);
    let runs = rated.chunk_by(|a, b| is_bad(a) == is_bad(b));
    let longest = runs.filter(|run| is_bad(run[0])).max_by_key(|run| run.len())?;
    let (before, rest) = rated.split_at(rated.partition_point(|entry| entry.row < longest[0].row));
    let after = &rest[longest.len()..];
    let tabs = Tabs::count(&rated);
    // A sort puts them at one end, and keeps two stars apart from three.
    let in_the_middle = longest.len() * 10 >= tabs.bad * 9 && before.len().min(after.len()) >= 10;
    let beside_a_tab = tabs.unusually_low() && (is_middle_tab(before.iter().rev()) || is_middle_tab(after.iter()));
    (longest.len() >= MIN_REVIEWS && (in_the_middle || beside_a_tab))
        .then(|| Sign::Block { rows: longest.len(), first_row: longest[0].row })
}

/// Whether `rows` open with a long run of two and three stars, mixed.
fn is_middle_tab<'a>(rows: impl Iterator<Item = &'a &'a Entry>) -> bool {
    let run: Vec<f32> = rows.map_while(|entry| entry.stars.filter(|stars| (2.0..4.0).contains(stars))).collect();
    run.len() >= 20 && run.chunk_by(|a, b| a == b).count() > 6
}
