//! Ratings: `5`, `4.5`, `star5`, `5星`, `五星`, `★★★★☆`, `4/5`, `sml-str40`, `50`.

use super::number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rating {
    Stars(f64),
    /// Stars or tenths of a star, as the rest of the column shows.
    Number(f64),
}

impl Rating {
    /// The stars, where 0 means unrated. `None` if the rating is off the scale.
    pub fn stars(self, tenfold: bool) -> Option<f32> {
        let stars = match self {
            Self::Number(tenths) if tenfold => tenths / 10.0,
            Self::Number(stars) | Self::Stars(stars) => stars,
        };
        (stars == 0.0 || (0.5..=5.0).contains(&stars)).then_some(stars as f32)
    }
}

/// Takes the text that [`plain`](super::plain) gives.
pub fn parse(text: &str) -> Option<Rating> {
    match decimal(text) {
        Some(value) => Some(Rating::Number(value)),
        None => {
            symbols(text).map(Rating::Stars).or_else(|| with_unit(text).map(Rating::Stars)).or_else(|| css_class(text))
        }
    }
}

fn decimal(text: &str) -> Option<f64> {
    let text = text.trim();
    number(text).or_else(|| (text.len() == 3).then(|| number(&text.replace(',', ".")))?)
}

fn symbols(text: &str) -> Option<f64> {
    let value = |symbol| match symbol {
        '★' | '⭐' | '🌟' => Some(1.0),
        '½' => Some(0.5),
        '☆' | '\u{fe0f}' | ' ' => Some(0.0),
        _ => None,
    };
    text.chars().map(value).sum()
}

fn with_unit(text: &str) -> Option<f64> {
    const UNITS: [&str; 15] = [
        "out of 5 stars",
        "out of 5",
        "颗星,最多 5 颗星",
        "/5",
        "/ 5",
        "/5.0",
        "stars",
        "star",
        "颗星",
        "顆星",
        "星级",
        "星",
        "分",
        "★",
        "⭐",
    ];
    if text == "半星" {
        return Some(0.5);
    }
    let (text, half) = text.strip_suffix('半').map_or((text, 0.0), |whole| (whole, 0.5));
    let count = UNITS.iter().find_map(|unit| text.strip_suffix(unit))?.trim();
    let numeral = ["零", "一", "二", "三", "四", "五"].iter().position(|word| *word == count.replace('两', "二"));
    Some(decimal(count).or(numeral.map(|value| value as f64))? + half)
}

/// JD's `comment-star star5`, and Dianping's `sml-rank-stars sml-str40`, which counts in tenths.
fn css_class(text: &str) -> Option<Rating> {
    text.split(' ').filter(|_| text.is_ascii()).find_map(|class| {
        let (name, digits) = class.split_at(class.find(|c: char| c.is_ascii_digit())?);
        let (name, value) = (name.trim_end_matches(['-', '_']), number(digits)?);
        if ["sml-str", "mid-str", "irr-star"].contains(&name) {
            Some(Rating::Stars(value / 10.0))
        } else {
            ["star", "stars", "allstar"].iter().any(|word| name.ends_with(word)).then_some(Rating::Number(value))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_its_stars() {
        let spellings = [
            ("5", 5.0),
            ("4.0", 4.0),
            ("4.5", 4.5),
            ("4,5", 4.5),
            ("5e+00", 5.0),
            ("star5", 5.0),
            ("comment-star star3", 3.0),
            ("5星", 5.0),
            ("两星", 2.0),
            ("四星半", 4.5),
            ("3 颗星", 3.0),
            ("2分", 2.0),
            ("4/5", 4.0),
            ("1 star", 1.0),
            ("4.0 out of 5 stars", 4.0),
            ("★★★☆☆", 3.0),
            ("sml-str40", 4.0),
            ("sml-str5", 0.5),
            ("sml-rank-stars sml-str35 star", 3.5),
        ];
        for (text, stars) in spellings {
            assert_eq!(parse(text).and_then(|rating| rating.stars(false)), Some(stars), "{text}");
        }
    }

    #[test]
    fn words_and_numbers_off_the_scale_are_no_rating() {
        for text in ["三星手机", "满分", "7", "-1", "8分", "0.2", "start5"] {
            assert_eq!(parse(text).and_then(|rating| rating.stars(false)), None, "{text}");
        }
    }
}
