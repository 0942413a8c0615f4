//! Whether a cell holds a review at all.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::simplify::is_traditional;
use crate::{clean, is_han};

/// The longest review that is read, in code points: what a spreadsheet cell can hold.
pub const MAX_CHARS: usize = 32_767;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Nothing but white space, invisible characters or tags.
    Empty,
    /// A text that the platform filled in for a buyer who wrote none.
    Placeholder,
    /// Longer than [`MAX_CHARS`].
    TooLong,
}

impl Status {
    pub fn of(text: &str) -> Self {
        if text.len() > MAX_CHARS && text.chars().nth(MAX_CHARS).is_some() {
            return Self::TooLong;
        }
        // Cleaning keeps such a first character, which settles it for most reviews.
        if text.starts_with(|c| is_han(c) && !is_traditional(c) && !PLACEHOLDER_STARTS.contains(&c)) {
            return Self::Ok;
        }
        match clean(text).text() {
            "" => Self::Empty,
            cleaned if is_placeholder(cleaned) => Self::Placeholder,
            _ => Self::Ok,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Empty => "empty",
            Self::Placeholder => "placeholder",
            Self::TooLong => "too_long",
        }
    }
}

const PLACEHOLDER_STARTS: [char; 12] = ['此', '该', '用', '买', '评', '您', '暂', '尚', '未', '没', '超', '系'];

/// Matches a whole text, without its punctuation. Each form speaks of the buyer or the system as
/// no buyer does: a bare 默认好评 or 没有及时评价 is something that people type.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let buyer = "(?:[此该]?(?:用户|买家)|评价方|您)";
    let did_not = "(?:暂时?|尚)?(?:未|没有?)(?:及时|在规定时间内)?";
    let review = "(?:任何)?(?:文字|文本)?(?:评价内容|评论内容|评价|评论|内容)";
    let by_default = "(?:默认|自动)(?:给出|给予)?(?:[5五]星)?(?:好评|评价|评论)";
    let verdict = "(?:还|很|较|比较|非常)?(?:不错|好|一般|差)";
    let stars = "(?:给出?了?[1-5一二两三四五]星(?:好评|评价))";
    let forms = [
        format!("{buyer}{did_not}(?:填写|[做作]出|进行|发表|主动)?{review}(?:(?:系统)?{by_default})?"),
        format!("{did_not}填写{review}(?:(?:系统)?{by_default})?"),
        format!("(?:超[时期]未评价?)?系统{by_default}"),
        format!("[此该]用户觉得商品{verdict}{stars}?"),
    ];
    Regex::new(&format!("^(?:{})$", forms.join("|"))).expect("the pattern is valid")
});

fn is_placeholder(cleaned: &str) -> bool {
    const LONGEST: usize = 40;
    let mut letters = cleaned.chars().filter(|&c| !is_filler(c)).peekable();
    letters.peek().is_some_and(|c| PLACEHOLDER_STARTS.contains(c))
        && PLACEHOLDER.is_match(&letters.take(LONGEST).collect::<String>())
}

/// Punctuation and white space. Emoji are not: someone who adds one has said something.
fn is_filler(c: char) -> bool {
    c.is_whitespace() || c.is_ascii_punctuation() || matches!(c, '、' | '。' | '〈'..='】' | '·')
}
