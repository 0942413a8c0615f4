//! Which row is the header, if any.

use super::names::{self, CERTAIN};
use super::profile::reads_as_prose;
use crate::format::Row;
use crate::value::{Kind, is_chinese, number};
use crate::{Cell, ReadOptions, Role};

/// How far down a header is looked for.
const DEPTH: usize = 30;

/// Whether the user named this cell as the column for `role`.
fn is_given(cell: &str, role: Role, options: &ReadOptions) -> bool {
    let given = options.column(role).filter(|name| number(name).is_none() && *name != "none");
    given.is_some_and(|name| name.trim().eq_ignore_ascii_case(cell.trim()))
}

pub fn known_names(row: &Row, options: &ReadOptions) -> usize {
    let is_known = |name: &str| names::is_known(name) || Role::ALL.iter().any(|role| is_given(name, *role, options));
    row.filled().filter(|cell| is_known(&cell.as_text())).count()
}

/// The best rank of any name for the text.
pub fn text_rank<T: AsRef<str>>(headers: impl Iterator<Item = T>, options: &ReadOptions) -> Option<usize> {
    let rank = |name: &str| match is_given(name, Role::Text, options) {
        true => Some(CERTAIN),
        false => names::rank(name, Role::Text).filter(|_| names::is_known(name)),
    };
    headers.filter_map(|name| rank(name.as_ref())).min()
}

fn typed(row: &Row) -> usize {
    row.filled().filter(|cell| Kind::of(cell).is_typed()).count()
}

/// The header among the first `rows`, told by the names in it.
pub fn find_named_header(rows: &[Row], options: &ReadOptions) -> Option<usize> {
    let rank = |at: usize| text_rank(rows[at].filled().map(Cell::as_text), options);
    let is_header = |&at: &usize| {
        let (row, above) = (&rows[at], &rows[..at]);
        let (names, width) = (known_names(row, options), row.filled().count());
        let is_data = |row: &Row| row.filled().count() >= width.max(3) && typed(row) > 1;
        if names <= typed(row) || above.iter().any(is_data) {
            false
        } else if names > 1 {
            true
        } else if width == 1 {
            // `评价` or `评价！` could be a review, and then the rows above it are reviews too.
            let unmarked = row.filled().all(|cell| !reads_as_prose(&cell.as_text()));
            unmarked && rank(at).is_some_and(|rank| at == 0 || (rank == CERTAIN && at <= 5))
        } else {
            let narrower = above.iter().all(|row| row.filled().count() < width);
            let unmarked = row.filled().all(|cell| !reads_as_prose(&cell.as_text()));
            (rank(at) == Some(CERTAIN) && at <= 5) || (narrower && unmarked)
        }
    };
    // A title or the details of an export may hold known names too.
    let best = |&at: &usize| (rank(at).is_none(), rows[at].filled().count() == 1, at);
    let header = (0..rows.len().min(DEPTH)).filter(is_header).min_by_key(best)?;
    let is_wide = |row: &&Row| row.filled().count() > 2;
    let wide_rows = rows[header..].iter().filter(is_wide).count();
    let is_title = rows[header].cells.len() == 1 && wide_rows * 2 > rows.len();
    (!is_title).then_some(header)
}

/// How many of the first rows are titles, and whether a header follows them.
pub fn find_header(rows: &[Row], options: &ReadOptions) -> (usize, bool) {
    if let Some(at) = find_named_header(rows, options) {
        return (at, true);
    }
    let titles = rows.iter().take(DEPTH).position(|row| row.filled().count() > 1 || is_numbered(row)).unwrap_or(0);
    let split = rows[titles..].iter().filter(|row| row.filled().count() > 1).count();
    if let [first, body @ ..] = &rows[titles..]
        && (titles == 0 || split * 2 > rows.len())
        && stands_out(first, body)
    {
        return (titles, true);
    }
    // In a narrow table, a lone cell is as likely a review with no label.
    let wide = rows[titles..].iter().filter(|row| row.filled().count() > 2).count();
    let has_prose = rows[..titles].iter().flat_map(Row::filled).any(|cell| reads_as_prose(&cell.as_text()));
    (if wide * 2 > rows.len() && !has_prose { titles } else { 0 }, false)
}

/// pandas numbers the columns that have no names.
fn is_numbered(row: &Row) -> bool {
    row.filled().zip(0_u32..).all(|(cell, index)| cell.as_text() == index.to_string())
}

/// Whether `first` differs from the rows below it as a header of unknown names does.
fn stands_out(first: &Row, body: &[Row]) -> bool {
    let mostly = |column: usize, test: &dyn Fn(&Cell) -> bool| {
        let values = || body.iter().take(200).map(|row| row.cell(column)).filter(|cell| !cell.is_blank());
        let passed = values().filter(|cell| test(cell)).count();
        passed > 0 && passed * 5 >= values().count() * 4
    };
    let named = || (0..first.cells.len()).filter(|column| Kind::of(first.cell(*column)) == Kind::Text);
    let has_chinese = |cell: &Cell| cell.as_text().contains(is_chinese);
    let chinese_below =
        (0..first.cells.len()).any(|column| !first.cell(column).is_blank() && mostly(column, &has_chinese));

    if is_numbered(first) {
        return chinese_below;
    }
    let is_name = |cell: &Cell| cell.as_text().chars().count() <= 40 && !reads_as_prose(&cell.as_text());
    let in_english = first.filled().count() > 1 && !first.filled().any(has_chinese);
    typed(first) == 0
        && first.filled().all(is_name)
        && ((in_english && chinese_below) || named().any(|column| mostly(column, &|cell| Kind::of(cell).is_typed())))
}

/// A name for each of `width` columns, each different from the others.
pub fn distinct_names(given: &[String], width: usize) -> Vec<String> {
    let mut used = std::collections::HashSet::new();
    let name = |column: usize| {
        let mut name = match given.get(column).map(|name| name.trim()) {
            Some(name) if !name.is_empty() => name.to_owned(),
            _ => format!("column {}", column + 1),
        };
        while !used.insert(name.clone()) {
            name = format!("{name} ({})", column + 1);
        }
        name
    };
    (0..width).map(name).collect()
}
