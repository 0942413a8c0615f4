//! As much of haoping's cleaning as a Hugging Face normalizer can do. What each thing becomes is asked of
//! [`clean`], so the two cannot disagree.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use haoping_text::clean;
use serde_json::{Value, json};

/// Each costs a pass over the text, so these are only the ones that are common in reviews.
const ENTITIES: &str = "nbsp lt gt quot apos #34 #39 #183 hellip ldquo rdquo lsquo rsquo mdash ndash middot bull \
                        times divide plusmn deg yen acute omega rarr larr uarr darr";
const TAGS: &str = "a b br div em font i img li p span strong u ul";
const HAN: RangeInclusive<char> = '\u{4E00}'..='\u{9FFF}';

/// The characters that are a token by themselves, and that haoping may read as another.
pub(super) fn lone_tokens() -> impl Iterator<Item = char> {
    let traditional = HAN.filter(|c| becomes(&c.to_string()) != c.to_string());
    ('!'..='~').filter(char::is_ascii_punctuation).chain(traditional)
}

/// A character that `stays` is already read as itself.
pub(super) fn normalizers(stays: impl Fn(char) -> bool) -> Vec<Value> {
    let replace =
        |pattern: &str, content: &str| json!({"type": "Replace", "pattern": {"Regex": pattern}, "content": content});
    let mut steps = Vec::new();
    for (content, names) in by_outcome(ENTITIES.split(' '), |name| format!("&{name};")) {
        steps.push(replace(&format!("&(?:amp;)*(?:{});", names.join("|")), &content));
    }
    steps.push(replace("&(?:amp;)+", "&"));
    for (content, names) in by_outcome(TAGS.split(' '), |name| format!("<{name}>")) {
        steps.push(replace(&format!(r"(?i)</?(?:{})(?:\s[^<>=]*=[^<>]*)?[/ ]*>", names.join("|")), &content));
    }
    steps.push(replace(r"\\{1,2}[nrt]", " "));
    steps.push(json!({"type": "Lowercase"}));
    // Above the first plane, cleaning changes only letter case and the invisible characters of plane 14.
    let lower_case = ('\0'..='\u{FFFF}').chain('\u{E0000}'..='\u{E0FFF}').filter(|&c| c.to_lowercase().eq([c]));
    let changed = lower_case.filter(|c| !HAN.contains(c) && becomes(&c.to_string()) != c.to_string() && !stays(*c));
    for (content, characters) in by_outcome(changed, char::to_string) {
        steps.push(replace(&class(&characters), &content));
    }
    steps
}

/// What cleaning makes of `piece` in the midst of a text. To a tokenizer, a line break is a space.
fn becomes(piece: &str) -> String {
    let cleaned = clean(&format!("0{piece}0")).into_text();
    cleaned[1..cleaned.len() - 1].replace('\n', " ")
}

fn by_outcome<T>(items: impl Iterator<Item = T>, written: impl Fn(&T) -> String) -> BTreeMap<String, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    items.for_each(|item| groups.entry(becomes(&written(&item))).or_default().push(item));
    groups
}

/// A regular expression for any of `characters`, which are in order.
fn class(characters: &[char]) -> String {
    let range = |run: &[char]| format!(r"\x{{{:X}}}-\x{{{:X}}}", run[0] as u32, run[run.len() - 1] as u32);
    format!("[{}]", characters.chunk_by(|&a, &b| a as u32 + 1 == b as u32).map(range).collect::<String>())
}
