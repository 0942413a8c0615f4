//! Which separator a file has, if any. Reviews are full of commas, so commas alone prove nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use encoding_rs::UTF_8;

use super::split::Splitter;
use super::{Dialect, Quotes};
use crate::format::Row;
use crate::format::text::{Text, TextFile};
use crate::input::Pass;
use crate::layout::{find_named_header, known_names};
use crate::value::Kind;
use crate::{Cell, ReadOptions, Result, limits};

const SEPARATORS: [char; 5] = ['\t', ',', ';', '|', FULL_WIDTH_COMMA];
const FULL_WIDTH_COMMA: char = '，';
const SAMPLE_LINES: usize = 1000;

pub fn sniff(file: &mut TextFile, options: &ReadOptions) -> Result<Dialect> {
    let named_csv = file.input.has_extension(&["csv"]);
    let named_table = named_csv || file.input.has_extension(&["tsv"]);
    let sample = sample(file)?;
    let candidates: Vec<(char, Vec<Row>)> = SEPARATORS
        .into_iter()
        .filter(|separator| sample.contains(*separator))
        .map(|separator| (separator, rows(&sample, Some(separator))))
        .collect();
    let separated = |separator, width| Dialect {
        separator: Some(separator),
        quotes: if separator == '\t' { Quotes::Possible } else { Quotes::Expected },
        width,
    };

    let by_header = candidates.iter().filter_map(|(separator, rows)| {
        let (names, width) = header_evidence(*separator, rows, options)?;
        Some((names, separated(*separator, width)))
    });
    if let Some((_, dialect)) = by_header.min_by_key(|(names, _)| Reverse(*names)) {
        return Ok(dialect);
    }
    let lone_header = find_named_header(&rows(&sample, None), options).is_some();
    let by_content = candidates
        .iter()
        .find_map(|(separator, rows)| Some(separated(*separator, content_evidence(*separator, rows, named_table)?)));
    let quotes = match (named_csv, named_table || lone_header) {
        (true, _) => Quotes::Expected,
        (_, true) => Quotes::Possible,
        _ => Quotes::Literal,
    };
    let one_column = Dialect { separator: None, quotes, width: 1 };
    // Above three columns, a lone `商品评论` is a title.
    Ok(by_content.filter(|table| !lone_header || table.width > 2).unwrap_or(one_column))
}

fn sample(file: &mut TextFile) -> Result<String> {
    let mut text = file.text(Pass::Survey)?;
    let mut sample = String::new();
    for count in 0..SAMPLE_LINES {
        let enough = sample.len() > limits::ROW_BYTES || (count > 50 && sample.len() > limits::MEGABYTE);
        let Some(line) = text.next_line()?.filter(|_| !enough) else {
            break;
        };
        sample.push_str(line.trim_end_matches(['\r', '\n']));
        sample.push('\n');
    }
    Ok(sample)
}

/// The sample as `separator` would split it, forgiving every fault.
fn rows(sample: &str, separator: Option<char>) -> Vec<Row> {
    let text = Text::new("".into(), Box::new(sample.as_bytes()), UTF_8);
    let mut splitter = Splitter::new(text, Dialect { separator, quotes: Quotes::Possible, width: 0 });
    let mut weight = 0;
    std::iter::from_fn(|| splitter.next_row().ok().flatten())
        .filter(|row| row.extent() > 0)
        .take_while(|row| {
            let room = weight < limits::ROW_BYTES;
            weight += row.weight();
            room
        })
        .collect()
}

/// The count of known names in the header that this separator reveals, and that header's width.
fn header_evidence(separator: char, rows: &[Row], options: &ReadOptions) -> Option<(usize, usize)> {
    let at = find_named_header(rows, options)?;
    let (header, body) = (&rows[at], &rows[at + 1..]);
    let names = known_names(header, options);
    let split = body.iter().filter(|row| row.cells.len() > 1).count();
    let convincing = names > 1 || (separator != FULL_WIDTH_COMMA && split * 2 >= body.len());
    (header.cells.len() > 1 && convincing).then_some((names, header.cells.len()))
}

/// The table's width, if nearly every row splits and the pieces look like columns.
fn content_evidence(separator: char, rows: &[Row], named_table: bool) -> Option<usize> {
    let titles = rows.iter().position(|row| row.cells.len() > 1)?;
    let body = &rows[titles..];
    let mostly = |count: usize| count * 5 >= body.len() * 4;
    let mut widths = BTreeMap::<usize, usize>::new();
    for row in body.iter().filter(|row| row.cells.len() > 1) {
        *widths.entry(row.cells.len()).or_default() += 1;
    }
    if separator == FULL_WIDTH_COMMA || titles > 5 || body.len() < titles * 2 || !mostly(widths.values().sum()) {
        return None;
    }
    let (&usual, &usual_rows) = widths.iter().min_by_key(|(_, count)| Reverse(**count))?;
    if separator == '\t' {
        return Some(usual);
    }

    // A few typed lines such as `好评,物流很快` are reviews, not a label and a review.
    let is_field = |cell: &Cell| match Kind::of(cell) {
        Kind::Missing => false,
        Kind::Polarity => named_table || body.len() >= 5 || cell.as_text().is_ascii(),
        Kind::Text => is_code(&cell.as_text()),
        _ => named_table || body.len() >= 2,
    };
    let holds_fields = |pick: &dyn Fn(&Row) -> &Cell| {
        let count = body.iter().filter(|row| row.cells.len() > 1 && is_field(pick(row))).count();
        // The first row may be a header of unknown names.
        mostly(count + usize::from(count > 1 && !is_field(pick(&body[0]))))
    };
    let has_fields = (0..usual.min(50)).any(|column| holds_fields(&|row| row.cell(column)))
        || holds_fields(&|row| row.cell(row.cells.len() - 1));
    let regular = named_table && body.len() > 2 && usual_rows == body.len();
    let is_quoted = body.iter().any(|row| row.quoted && row.filled().any(|cell| cell.as_text().contains(separator)));
    (has_fields || regular).then(|| if is_quoted { usual } else { least_width(body).unwrap_or(usual) })
}

/// Unquoted commas in the reviews give rows of many widths. The table's is the least among the rows
/// that lack none of the usual numbers and dates.
fn least_width(rows: &[Row]) -> Option<usize> {
    let typed = |row: &Row| row.cells.iter().filter(|cell| Kind::of(cell).is_typed()).count();
    let mut counts: Vec<usize> = rows.iter().map(typed).collect();
    counts.sort_unstable();
    let usual = counts[(counts.len() - 1) / 2];
    let complete = rows.iter().filter(|row| typed(row) >= usual && row.filled().count() > usual.max(1));
    complete.map(|row| row.cells.len()).min()
}

/// An id such as `u1207` or `jd_52a`.
fn is_code(text: &str) -> bool {
    let text = text.trim();
    text.bytes().all(|byte| byte.is_ascii_graphic()) && text.bytes().any(|byte| byte.is_ascii_digit())
}
