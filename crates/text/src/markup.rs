//! Undoes what a web page or a scraper did to a review: entities, tags and escaped line breaks.

/// A character and the code points of the original that it stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sourced {
    pub ch: char,
    pub start: usize,
    pub end: usize,
}

/// Only these names make a tag, so that `<3`, `<iphone>` and kaomoji stay text.
const INLINE_TAGS: &str = "a b big body center code del em embed font html i iframe img input ins \
    label mark s script section small source span strike strong style sub sup tbody thead u video";
const LINE_TAGS: &str = "blockquote br div h1 h2 h3 h4 h5 h6 hr li ol p pre table td th tr ul";

/// `CounterClockwiseContourIntegral;`
const LONGEST_ENTITY: usize = 32;

/// The characters of `text` as they stand.
pub(crate) fn verbatim(text: &str) -> impl Iterator<Item = Sourced> {
    text.chars().enumerate().map(|(start, ch)| Sourced { ch, start, end: start + 1 })
}

/// The characters of `text` with its markup resolved, if it may have any.
pub(crate) fn resolve(text: &str) -> Option<Vec<Sourced>> {
    memchr::memchr3(b'&', b'<', b'\\', text.as_bytes())?;
    let mut chars = Vec::with_capacity(text.chars().count());
    chars.extend(verbatim(text));
    // Entities go first because tags often come escaped.
    replace(&mut chars, '&', entity);
    replace(&mut chars, '<', tag);
    replace(&mut chars, '\\', escaped_space);
    Some(chars)
}

/// How many characters a piece of markup covers, and the one that takes its place.
type Found = Option<(usize, Option<char>)>;

/// Applies `find` at each `opener`, in place.
fn replace(chars: &mut Vec<Sourced>, opener: char, find: fn(&[Sourced]) -> Found) {
    let Some(mut read) = chars.iter().position(|c| c.ch == opener) else {
        return;
    };
    let mut kept = read;
    while let Some(&first) = chars.get(read) {
        let found = (first.ch == opener).then(|| find(&chars[read..])).flatten();
        let (length, replacement) = found.unwrap_or((1, Some(first.ch)));
        read += length;
        if let Some(ch) = replacement {
            let end = chars[read - 1].end;
            chars[kept] = Sourced { ch, end, ..first };
            kept += 1;
        }
    }
    chars.truncate(kept);
}

fn spell(chars: &[Sourced]) -> String {
    chars.iter().map(|c| c.ch).collect()
}

/// Text that was escaped more than once, such as `&amp;hellip;`, is decoded all the way.
fn entity(chars: &[Sourced]) -> Found {
    let mut found = None;
    let mut end = 1;
    while let Some((length, ch)) = entity_name(&chars[end..]) {
        end += length;
        found = Some((end, Some(ch)));
        if ch != '&' {
            break;
        }
    }
    found
}

/// Decodes what follows an ampersand, up to and including the semicolon.
fn entity_name(chars: &[Sourced]) -> Option<(usize, char)> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '#';
    let last = chars.iter().take(LONGEST_ENTITY).position(|c| !in_name(c.ch))?;
    if chars[last].ch != ';' {
        return None;
    }
    let written = format!("&{}", spell(&chars[..=last]));
    let decoded = html_escape::decode_html_entities(&written);
    let ch = decoded.chars().next().filter(|_| decoded != written)?;
    Some((last + 1, ch))
}

fn tag(chars: &[Sourced]) -> Found {
    // Stopping at the next `<` keeps the whole pass linear.
    let last = 1 + chars[1..].iter().position(|c| matches!(c.ch, '<' | '>'))?;
    if chars[last].ch != '>' {
        return None;
    }
    let inside = spell(&chars[1..last]).to_ascii_lowercase();
    let inside = inside.strip_prefix('/').unwrap_or(&inside);
    let inside = inside.trim_end_matches(['/', ' ']);
    let (name, attributes) = inside.split_once(char::is_whitespace).unwrap_or((inside, ""));
    if !attributes.is_empty() && !attributes.contains('=') {
        return None;
    }
    let listed = |names: &str| names.split(' ').any(|known| known == name);
    if listed(LINE_TAGS) { Some((last + 1, Some('\n'))) } else { listed(INLINE_TAGS).then_some((last + 1, None)) }
}

/// `\n`, `\r` and `\t` written out, also with the backslash itself escaped.
fn escaped_space(chars: &[Sourced]) -> Found {
    let last = chars.iter().take(3).position(|c| c.ch != '\\')?;
    match chars[last].ch {
        'n' | 'r' => Some((last + 1, Some('\n'))),
        't' => Some((last + 1, Some(' '))),
        _ => None,
    }
}
