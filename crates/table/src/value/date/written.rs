//! Dates written out in numbers, marks and words.

use chrono::NaiveTime;

use super::{Date, Order, certain, day};
use crate::Timestamp;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub fn parse(text: &str) -> Option<Date> {
    let tokens = tokens(text)?;
    // Allows for `发表于` or `Monday`.
    let starts_date = |token: &Token| matches!(token, Token::Number(..) | Token::Month(_));
    absolute(&tokens[tokens.iter().take(4).position(starts_date)?..])
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    /// A value and its count of digits.
    Number(u32, usize),
    Month(u32),
    /// A run of letters, or one mark.
    Other(&'a str),
}

fn tokens(text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::with_capacity(16);
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        if tokens.len() > 40 {
            return None;
        }
        let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        let length = match first {
            '0'..='9' => run(|c| c.is_ascii_digit()),
            'a'..='z' => run(|c| c.is_ascii_lowercase()),
            _ if first.is_alphabetic() && !"年月日号时点分秒".contains(first) => {
                run(|c| c.is_alphabetic() && !c.is_ascii())
            }
            _ => first.len_utf8(),
        };
        let (piece, after) = rest.split_at(length);
        let month = || MONTHS.iter().position(|name| length >= 3 && name.starts_with(piece));
        tokens.push(if first.is_ascii_digit() {
            Token::Number(piece.parse().unwrap_or(u32::MAX), length)
        } else {
            month().map_or(Token::Other(piece), |index| Token::Month(index as u32 + 1))
        });
        rest = after.trim_start();
    }
    Some(tokens)
}

fn absolute(tokens: &[Token]) -> Option<Date> {
    use Token::{Month, Number, Other};
    let dated = |year, month, date, rest: &[Token]| {
        if (year, month, date) == (0, 0, 0) {
            return Some(Date::Partial);
        }
        Some(certain(Timestamp { day: day(year, month, date)?, time: time(rest)? }))
    };
    match *tokens {
        [
            Number(a, digits),
            Other(mark @ ("-" | "/" | "." | "年")),
            Number(b, _),
            Other("-" | "/" | "." | "月"),
            Number(c, last_digits),
            ref rest @ ..,
        ] => {
            // Dianping's `18-09-20` starts with the year.
            if digits == 4 || mark == "年" || (mark == "-" && last_digits < 4) {
                return dated(a, b, c, rest);
            }
            let date = Date::Unordered([a, b, c], time(rest)?);
            Order::ALL.iter().any(|order| date.in_order(*order).is_some()).then_some(date)
        }
        [Number(date, 8), ref rest @ ..] => dated(date / 10_000, date / 100 % 100, date % 100, rest),
        [Number(date, _), Month(month), Number(year, _), ref rest @ ..]
        | [Number(date, _), Other("-" | "/"), Month(month), Other("-" | "/"), Number(year, _), ref rest @ ..]
        | [Month(month), Number(date, _), Other(","), Number(year, _), ref rest @ ..]
        | [Month(month), Number(date, _), Number(year, 4), ref rest @ ..] => dated(year, month, date, rest),
        // Weibo's `Mon Jan 01 12:00:00 +0800 2024`.
        [Month(month), Number(date, _), ref rest @ .., Number(year, 4)] => dated(year, month, date, rest),
        [Number(_, 4), Other("-" | "/" | "年"), Number(1..=12, _)]
        | [Number(_, 4), Other("年"), Number(1..=12, _), Other("月")]
        | [Number(1..=31, _), Other("-"), Month(_)] => Some(Date::Partial),
        [Number(1..=12, _), Other("-" | "/" | "月"), Number(1..=31, _), ref rest @ ..] => {
            (matches!(rest, [] | [Other("日")]) || time(rest)?.is_some()).then_some(Date::Partial)
        }
        _ => None,
    }
}

/// The time of day that follows a date: `Some(None)` if there is none, `None` if it is impossible.
/// What comes later, such as a zone or `更新于2024-02-09`, is passed over.
fn time(tokens: &[Token]) -> Option<Option<NaiveTime>> {
    use Token::{Number, Other};
    let start = tokens.iter().position(|token| matches!(token, Number(..))).unwrap_or(tokens.len());
    let (hour, minute, second) = match tokens[start..] {
        [Number(hour, _), Other(":" | "时" | "点"), Number(minute, _), Other(":" | "分"), Number(second, _), ..] => {
            (hour, minute, second)
        }
        [Number(hour, _), Other(":" | "时" | "点"), Number(minute, _), ..] => (hour, minute, 0),
        [Number(clock, 6), ..] => (clock / 10_000, clock / 100 % 100, clock % 100),
        _ => return Some(None),
    };
    let has = |words: &[&str]| words.iter().any(|word| tokens.contains(&Other(word)));
    let hour = match hour {
        1..12 if has(&["pm", "下午", "晚上"]) => hour + 12,
        12 if has(&["am", "上午", "凌晨"]) => 0,
        _ => hour,
    };
    NaiveTime::from_hms_opt(hour, minute, second).map(Some)
}
