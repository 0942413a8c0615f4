//! Narrows a report to a period or to some products.

use chrono::{Datelike, Days, Months, NaiveDate};
use haoping_table::Columns;
use haoping_text::clean;
use serde::Serialize;

use crate::entry::Reviewed;
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Scope {
    /// The first day that counts.
    pub since: Option<NaiveDate>,
    /// The last day that counts.
    pub until: Option<NaiveDate>,
    /// A product counts if its name contains one of these, in any letter case or width.
    pub products: Vec<String>,
}

impl Scope {
    pub(crate) fn check(&self, columns: &Columns) -> Result<()> {
        if let (Some(since), Some(until)) = (self.since, self.until)
            && since > until
        {
            return Err(Error::EmptyPeriod { since, until });
        }
        let needs = [
            (self.since.is_some() && columns.date.is_none(), "--since", "date"),
            (self.until.is_some() && columns.date.is_none(), "--until", "date"),
            (!self.products.is_empty() && columns.product.is_none(), "--product", "product"),
        ];
        match needs.into_iter().find(|(missing, ..)| *missing) {
            Some((_, option, column)) => Err(Error::NoColumn { option, column }),
            None => Ok(()),
        }
    }

    /// A mistyped name or period must not pass for a quiet month.
    pub(crate) fn check_found(&self, reviewed: &Reviewed) -> Result<()> {
        for wanted in &self.products {
            if !reviewed.products.iter().any(|name| contains(name, wanted)) {
                let examples = &reviewed.products[..reviewed.products.len().min(5)];
                return Err(Error::NoSuchProduct { wanted: wanted.clone(), examples: examples.join("; ") });
            }
        }
        if reviewed.entries.iter().any(|entry| entry.in_scope) {
            return Ok(());
        }
        let wanted = self.product_mask(reviewed);
        let of_products = reviewed.entries.iter().filter(|entry| wanted(entry.product));
        let dates = of_products.filter_map(|entry| entry.date);
        let found = match dates.clone().min().zip(dates.max()) {
            Some((first, last)) => format!("the reviews run from {first} to {last}"),
            None => "no review has a date".to_owned(),
        };
        Err(Error::NothingInPeriod { found })
    }

    pub(crate) fn has_date(&self, date: Option<NaiveDate>) -> bool {
        self.since.is_none_or(|since| date.is_some_and(|date| date >= since))
            && self.until.is_none_or(|until| date.is_some_and(|date| date <= until))
    }

    pub(crate) fn has_product(&self, name: Option<&str>) -> bool {
        self.products.is_empty() || name.is_some_and(|name| self.products.iter().any(|wanted| contains(name, wanted)))
    }

    /// [`has_product`](Self::has_product) by an entry's product index.
    pub(crate) fn product_mask(&self, reviewed: &Reviewed) -> impl Fn(Option<usize>) -> bool {
        let names = reviewed.products.iter();
        let mask: Vec<bool> = names.map(|name| self.has_product(Some(name))).collect();
        let unnamed = self.has_product(None);
        move |product| product.map_or(unnamed, |product| mask[product])
    }

    /// The stretch of the same length just before: whole months for whole months, else days.
    /// `last` ends a period that has no `until`.
    pub(crate) fn period_before(&self, last: NaiveDate) -> Option<(NaiveDate, NaiveDate)> {
        let (since, end) = (self.since?, self.until.unwrap_or(last).succ_opt()?);
        let start = if since.day() == 1 && end.day() == 1 {
            let month = |date: NaiveDate| date.year() * 12 + date.month() as i32;
            since.checked_sub_months(Months::new((month(end) - month(since)).unsigned_abs()))
        } else {
            since.checked_sub_signed(end - since)
        };
        start.zip(since.pred_opt())
    }
}

fn contains(name: &str, wanted: &str) -> bool {
    clean(name).text().contains(clean(wanted).text())
}

/// The first day of a year, month or day as people type it: `2024`, `2024-03`, `2024年3月9日`.
pub fn first_day(text: &str) -> Result<NaiveDate> {
    days_of(text).map(|(first, _)| first)
}

/// The last day of what [`first_day`] reads.
pub fn last_day(text: &str) -> Result<NaiveDate> {
    days_of(text).map(|(_, last)| last)
}

fn days_of(text: &str) -> Result<(NaiveDate, NaiveDate)> {
    let parse = || {
        let plain = clean(text).into_text();
        let parts = plain.split_terminator(['-', '/', '.', '年', '月', '日']);
        let numbers: Vec<u32> = parts.map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
        let (year, month, day, months) = match numbers[..] {
            [ymd] if ymd >= 10_000_000 => (ymd / 10_000, ymd / 100 % 100, ymd % 100, 0),
            [ym] if ym >= 100_000 => (ym / 100, ym % 100, 1, 1),
            [year] => (year, 1, 1, 12),
            [year, month] => (year, month, 1, 1),
            [year, month, day] => (year, month, day, 0),
            _ => return None,
        };
        let year = (1000..=9999).contains(&year).then_some(year as i32)?;
        let first = NaiveDate::from_ymd_opt(year, month, day)?;
        let last = if months == 0 { first } else { first + Months::new(months) - Days::new(1) };
        Some((first, last))
    };
    parse().ok_or_else(|| Error::NoDate { text: text.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown((first, last): (NaiveDate, NaiveDate)) -> String {
        format!("{first} {last}")
    }

    #[test]
    fn a_year_or_month_stands_for_all_its_days() {
        for (typed, days) in [
            ("2024", "2024-01-01 2024-12-31"),
            ("2024-02", "2024-02-01 2024-02-29"),
            ("202402", "2024-02-01 2024-02-29"),
            ("2024年2月", "2024-02-01 2024-02-29"),
            ("2024/3/9", "2024-03-09 2024-03-09"),
            ("20240309", "2024-03-09 2024-03-09"),
            ("２０２４年３月９日", "2024-03-09 2024-03-09"),
        ] {
            assert_eq!(shown(days_of(typed).unwrap()), days);
        }
    }

    #[test]
    fn a_day_that_is_ambiguous_or_impossible_is_refused() {
        for typed in ["", "03/09/2024", "24-03-09", "2023-02-29", "2024-13", "昨天", "4294967295"] {
            assert!(days_of(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn the_period_before_is_as_long_in_months_or_in_days() {
        let before = |since, until: Option<&str>| {
            let until = until.map(|until| last_day(until).unwrap());
            let scope = Scope { since: first_day(since).ok(), until, products: Vec::new() };
            shown(scope.period_before(first_day("2024-03-20").unwrap()).unwrap())
        };
        assert_eq!(before("2024-03", Some("2024-03")), "2024-02-01 2024-02-29");
        assert_eq!(before("2024-01", Some("2024-03")), "2023-10-01 2023-12-31");
        assert_eq!(before("2024-03-08", Some("2024-03-14")), "2024-03-01 2024-03-07");
        assert_eq!(before("2024-03-11", None), "2024-03-01 2024-03-10");
    }
}
