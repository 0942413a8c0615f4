//! Numbers and names as the page writes them.

use chrono::{Datelike, NaiveDate};

use crate::Language;
use crate::stats::Unit;

pub const MAX_NAME_CHARS: usize = 200;

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// `12,345`
pub fn thousands(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// Never rounds some to none, or most to all.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".to_owned(),
        100.0 => "100%".to_owned(),
        ..0.05 => "<0.1%".to_owned(),
        99.95.. => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The start of a listing's title (the brand), and its model number or else its end.
pub fn short_name(name: &str) -> String {
    const START: usize = 20;
    const END: usize = 20;
    let chars: Vec<char> = name.chars().collect();
    if chars.len() <= START + END {
        return name.to_owned();
    }
    let cut = (START / 2..=START).rfind(|&at| chars[at] == ' ').unwrap_or(START);
    let (start, rest) = chars.split_at(cut);
    let codes = rest.split(|c| !c.is_ascii_graphic()).filter(|code| code.iter().any(char::is_ascii_digit));
    let code = codes.max_by_key(|code| code.len()).filter(|code| (6..=2 * END).contains(&code.len()));
    let end = code.unwrap_or(&rest[rest.len() - END / 2..]);
    format!("{} … {}", String::from_iter(start), String::from_iter(end))
}

pub fn period(start: NaiveDate, unit: Unit, language: Language) -> String {
    let (year, month, day) = (start.year(), start.month(), start.day());
    let (name, quarter) = (MONTHS[start.month0() as usize], month.div_ceil(3));
    let (chinese, english) = match unit {
        Unit::Day => (format!("{year}年{month}月{day}日"), format!("{day} {name} {year}")),
        Unit::Week => (format!("{year}年{month}月{day}日当周"), format!("week of {day} {name} {year}")),
        Unit::Month => (format!("{year}年{month}月"), format!("{name} {year}")),
        Unit::Quarter => (format!("{year}年第{quarter}季度"), format!("Q{quarter} {year}")),
        Unit::Year => (format!("{year}年"), year.to_string()),
    };
    language.pick(chinese, english)
}

/// For an axis, whose year is written apart.
pub fn tick(start: NaiveDate, unit: Unit, language: Language) -> String {
    let month = start.month();
    match unit {
        Unit::Day | Unit::Week => format!("{month}/{}", start.day()),
        Unit::Month => language.pick(format!("{month}月"), MONTHS[month as usize - 1].to_owned()),
        Unit::Quarter => format!("Q{}", month.div_ceil(3)),
        Unit::Year => start.year().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_not_rounded_to_none_or_all() {
        let shown = [0.0, 0.0001, 0.1234, 0.9999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.1%", "12.3%", ">99.9%", "100%"]);
    }

    #[test]
    fn a_long_title_keeps_its_brand_and_model_number() {
        let title = "青禾 1.5匹 新一级能效 变频冷暖 自清洁节能 壁挂式空调挂机QH-35GW/A1 以旧换新 智能生态";
        assert_eq!(short_name(title), "青禾 1.5匹 新一级能效 变频冷暖 … QH-35GW/A1");
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!([0, 999, 1000, 1_002_003].map(thousands), ["0", "999", "1,000", "1,002,003"]);
    }
}
