//! Dates, as platforms, spreadsheets and data frames write them.

mod written;

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use super::{number, plain};
use crate::{Cell, Timestamp};

/// Instants with no zone of their own are shown as the platforms show them.
pub const BEIJING: FixedOffset = FixedOffset::east_opt(8 * 3600).expect("8 hours is a valid offset");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    YearMonthDay,
    DayMonthYear,
    MonthDayYear,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::YearMonthDay, Self::DayMonthYear, Self::MonthDayYear];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Date {
    Certain(Timestamp),
    /// Three numbers, such as `01/02/2024`, whose order the rest of the column must show.
    Unordered([u32; 3], Option<NaiveTime>),
    /// Names no certain day: `3天前`, `05-12`, `2024年3月`.
    Partial,
}

impl Date {
    pub fn of(cell: &Cell) -> Option<Self> {
        match cell {
            Cell::Date(date) => Some(certain(*date)),
            _ => parse(&plain(cell)?),
        }
    }

    pub fn in_order(self, order: Order) -> Option<Timestamp> {
        let ([a, b, c], time) = match self {
            Self::Certain(date) => return Some(date),
            Self::Unordered(numbers, time) => (numbers, time),
            Self::Partial => return None,
        };
        let day = match order {
            Order::YearMonthDay => day(a, b, c),
            Order::DayMonthYear => day(c, b, a),
            Order::MonthDayYear => day(c, a, b),
        }?;
        Some(Timestamp { day, time })
    }
}

/// No review is older than the web: 1970-01-01 and the like stand for a missing date.
fn certain(date: Timestamp) -> Date {
    if date.day.year() < 1990 { Date::Partial } else { Date::Certain(date) }
}

fn day(year: u32, month: u32, day: u32) -> Option<NaiveDate> {
    // That no review comes from the future is what makes `31.01.24` a day in 2024.
    static NEXT_YEAR: LazyLock<u64> = LazyLock::new(|| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        1971 + now.as_secs() / 31_556_952
    });
    let year = match year {
        0..100 => Some(2000 + year).filter(|year| u64::from(*year) <= *NEXT_YEAR)?,
        1800..2200 => year,
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year as i32, month, day)
}

/// Takes the text that [`plain`] gives.
pub fn parse(text: &str) -> Option<Date> {
    if let Some(value) = number(text) {
        return from_number(value);
    }
    let is_relative = || {
        let dated_word = ["刚刚", "今天", "昨天", "前天", "today", "yesterday"]
            .iter()
            .any(|word| text.strip_prefix(word).is_some_and(str::is_ascii));
        let units = ["秒前", "分钟前", "小时前", "天前", "周前", "月前", "年前", " ago"];
        dated_word || (text.chars().count() < 16 && units.iter().any(|unit| text.ends_with(unit)))
    };
    written::parse(text).or_else(|| is_relative().then_some(Date::Partial))
}

fn from_number(value: f64) -> Option<Date> {
    let since_1970 = |per_second: f64| {
        let moment = DateTime::from_timestamp((value / per_second) as i64, 0)?;
        // pandas writes a bare day as midnight in UTC.
        let is_day = moment.time() == NaiveTime::MIN;
        Some(if is_day { moment.naive_utc() } else { moment.with_timezone(&BEIJING).naive_local() })
    };
    let compact = |digits: f64| NaiveDateTime::parse_from_str(&format!("{digits:.0}"), "%Y%m%d%H%M%S").ok();
    let moment = match value {
        0.0 => return Some(Date::Partial),
        // Excel's days since 1899-12-30, from 1990 on.
        32_874.0..73_051.0 => {
            let seconds = TimeDelta::seconds((value * 86_400.0).round() as i64);
            NaiveDateTime::from(NaiveDate::from_ymd_opt(1899, 12, 30)?) + seconds
        }
        1.99e7..2.1e7 => compact(value * 1e6)?,
        1.99e11..2.1e11 => compact(value * 1e2)?,
        1.99e13..2.1e13 => compact(value)?,
        9e8..4e9 => since_1970(1.0)?,
        9e11..4e12 => since_1970(1e3)?,
        9e14..4e15 => since_1970(1e6)?,
        9e17..4e18 => since_1970(1e9)?,
        _ => return None,
    };
    Some(certain(moment.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<Date> {
        Date::of(&text.into())
    }

    #[test]
    fn every_spelling_gives_the_same_moment() {
        let spellings = [
            "2024-03-09 18:05",
            "2024/3/9 18:05:00",
            "2024.03.09 18:05",
            "2024-03-09T18:05:00.000+08:00",
            "2024年3月9日 18时05分",
            "2024年03月09日 下午6:05",
            "2024/3/9 6:05 PM",
            "２０２４－０３－０９ １８：０５",
            "24-03-09 18:05",
            "9 Mar 2024 18:05",
            "March 9, 2024 6:05 pm",
            "9-Mar-24 18:05",
            "20240309180500",
            "202403091805",
            "20240309 18:05",
            "1709978700",
            "1709978700000",
            "45360.7534722222",
            "发表于 2024-03-09 18:05",
            "Sat Mar 09 18:05:00 +0800 2024",
            "2024年3月9日 星期六 18:05",
            "=\"2024-03-09 18:05\"",
        ];
        for text in spellings {
            let date = read(text).and_then(|date| date.in_order(Order::YearMonthDay));
            assert_eq!(date.map(|date| date.to_string()).as_deref(), Some("2024-03-09 18:05:00"), "{text}");
        }
    }

    #[test]
    fn a_day_alone_has_no_time() {
        for text in ["2024-03-09", "20240309", "45360", "2024年3月9日", "2024-03-09\n\u{a0}更新于2024-04-01 21:40"]
        {
            let date = read(text).and_then(|date| date.in_order(Order::YearMonthDay));
            assert_eq!(date.map(|date| date.to_string()).as_deref(), Some("2024-03-09"), "{text}");
        }
    }

    #[test]
    fn no_year_or_day_is_made_up() {
        for text in ["3天前", "昨天 12:30", "05-12", "5月12日", "05-12 09:00", "2024年3月", "1970-01-01", "0000-00-00"]
        {
            assert_eq!(read(text), Some(Date::Partial), "{text}");
        }
    }

    #[test]
    fn impossible_dates_and_prose_are_refused() {
        for text in ["2024-02-30", "2024-03-09 25:00", "13/13/2024", "5", "今天收到了", "3-5天就到了"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
