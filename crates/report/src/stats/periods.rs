//! Cuts the dated reviews into calendar periods of a length that suits their number.

use std::collections::BTreeMap;

use chrono::{Datelike, Days, Months, NaiveDate};
use serde::Serialize;

use super::group::Group;
use super::significance::MIN_REVIEWS;
use crate::entry::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Unit {
    fn start_of(self, date: NaiveDate) -> NaiveDate {
        let first_of_month = date - Days::new(date.day0().into());
        match self {
            Unit::Day => date,
            Unit::Week => date - Days::new(date.weekday().num_days_from_monday().into()),
            Unit::Month => first_of_month,
            Unit::Quarter => first_of_month - Months::new(date.month0() % 3),
            Unit::Year => first_of_month - Months::new(date.month0()),
        }
    }

    pub(crate) fn last_day(self, start: NaiveDate) -> NaiveDate {
        self.after(start) - Days::new(1)
    }

    fn after(self, start: NaiveDate) -> NaiveDate {
        match self {
            Unit::Day => start + Days::new(1),
            Unit::Week => start + Days::new(7),
            Unit::Month => start + Months::new(1),
            Unit::Quarter => start + Months::new(3),
            Unit::Year => start + Months::new(12),
        }
    }

    /// The starts of the periods that cover `first..=last`, unless there are more than `most`.
    fn starts(self, first: NaiveDate, last: NaiveDate, most: usize) -> Option<Vec<NaiveDate>> {
        let all = std::iter::successors(Some(self.start_of(first)), |&s| Some(self.after(s)));
        let starts: Vec<NaiveDate> = all.take_while(|&start| start <= last).take(most + 1).collect();
        (starts.len() <= most).then_some(starts)
    }
}

pub struct Periods {
    pub unit: Unit,
    /// Each period's first day and rows, in order and with no gap.
    pub periods: Vec<(NaiveDate, Group)>,
    /// Rows with no date, or with one far from all the others.
    pub left_out: Group,
}

impl Periods {
    /// The latest months with enough reviews, at most `most`, if there are two and they hold three quarters of the
    /// dated rows.
    pub fn full_months(rows: &Group, entries: &[Entry], most: usize) -> Option<Vec<(NaiveDate, Group)>> {
        let mut months: BTreeMap<NaiveDate, Vec<u32>> = BTreeMap::new();
        for (row, date) in rows.members(entries).filter_map(|(row, entry)| Some((row, entry.date?))) {
            months.entry(Unit::Month.start_of(date)).or_default().push(row);
        }
        let dated: usize = months.values().map(Vec::len).sum();
        let full = months.into_iter().rev().filter(|(_, rows)| rows.len() >= MIN_REVIEWS).take(most);
        let mut full: Vec<_> = full.map(|(start, rows)| (start, Group::from_iter(rows))).collect();
        full.reverse();
        let held: usize = full.iter().map(|(_, rows)| rows.len()).sum();
        (full.len() >= 2 && held * 4 >= dated * 3).then_some(full)
    }

    /// The shortest unit that gives at most `most` periods, half of them with enough reviews to
    /// judge; failing that, the unit with most such periods. `None` with fewer than two.
    pub fn cut(rows: &Group, entries: &[Entry], most: usize) -> Option<Self> {
        let mut dates: Vec<NaiveDate> = rows.members(entries).filter_map(|(_, e)| e.date).collect();
        dates.sort_unstable();
        let dates = without_strays(&dates);
        let (first, last) = (*dates.first()?, *dates.last()?);
        let full_periods = |starts: &[NaiveDate]| {
            let mut edges: Vec<usize> = starts.iter().map(|&start| dates.partition_point(|&d| d < start)).collect();
            edges.push(dates.len());
            edges.windows(2).filter(|edge| edge[1] - edge[0] >= MIN_REVIEWS).count()
        };
        let choices: Vec<_> = [Unit::Day, Unit::Week, Unit::Month, Unit::Quarter, Unit::Year]
            .into_iter()
            .filter_map(|unit| Some((unit, unit.starts(first, last, most)?)))
            .map(|(unit, starts)| (full_periods(&starts), unit, starts))
            .filter(|(full, ..)| *full >= 2)
            .collect();
        let (_, unit, starts) = choices
            .iter()
            .find(|(full, _, starts)| full * 2 >= starts.len())
            .or_else(|| choices.iter().max_by_key(|(full, ..)| *full))?;

        let shown = |entry: &Entry| entry.date.filter(|date| (first..=last).contains(date));
        let groups = rows.split(entries, starts.len(), |entry| {
            shown(entry).map(|date| starts.partition_point(|&start| start <= date) - 1)
        });
        Some(Self {
            unit: *unit,
            periods: starts.iter().copied().zip(groups).collect(),
            left_out: rows.filter(entries, |entry| shown(entry).is_none()),
        })
    }
}

/// One review dated 1970 must not squeeze the rest into a single bar.
fn without_strays(sorted: &[NaiveDate]) -> &[NaiveDate] {
    if sorted.len() < MIN_REVIEWS {
        return sorted;
    }
    let trim = sorted.len().div_ceil(100);
    let (low, high) = (sorted[trim], sorted[sorted.len() - 1 - trim]);
    let margin = (high - low).num_days() / 4 + 1;
    let from = sorted.partition_point(|&date| (low - date).num_days() > margin);
    let to = sorted.partition_point(|&date| (date - high).num_days() <= margin);
    &sorted[from..to]
}
