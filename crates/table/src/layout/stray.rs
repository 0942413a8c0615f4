//! Separators inside reviews, left there by a writer that quotes nothing. They push the later
//! cells of a row along.

use super::profile::reads_as_prose;
use crate::Cell;
use crate::format::Row;
use crate::value::{Kind, is_chinese};

/// What the sample shows of how its writer treats a separator inside a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Habit {
    Quotes,
    LeavesBare,
    Unknown,
}

impl Habit {
    pub fn of(rows: &[Row], separator: char, span: usize, has_header: bool) -> Self {
        let needed_quotes = |cell: &Cell| cell.as_text().contains([separator, '\n']);
        if rows.iter().any(|row| row.quoted && row.cells.iter().any(needed_quotes)) {
            Self::Quotes
        } else if !has_header || rows.iter().filter(|row| likely_text(row, span).is_some()).count() > 1 {
            Self::LeavesBare
        } else {
            Self::Unknown
        }
    }
}

/// Where the text starts in a row with more than `span` cells, going by the row alone: at the run
/// of cells that reads most like a review.
pub fn likely_text(row: &Row, span: usize) -> Option<usize> {
    let surplus = row.cells.len().checked_sub(span).filter(|surplus| (1..200).contains(surplus))?;
    let worth = |cell: &Cell| match Kind::of(cell) {
        Kind::Text if reads_as_prose(&cell.as_text()) => 3,
        Kind::Text => 2 * i32::from(cell.as_text().contains(is_chinese)),
        Kind::Missing | Kind::Polarity => 0,
        _ => -1,
    };
    let worths: Vec<i32> = row.cells.iter().map(worth).collect();
    let runs = worths.windows(surplus + 1).map(|run| run.iter().sum::<i32>());
    let (start, best) = runs.enumerate().max_by_key(|(_, worth)| *worth)?;
    (best >= 4 && !row.quoted).then_some(start)
}

/// How many cells after column `text` belong to it, going by the `kinds` of the later columns.
pub fn pieces(row: &Row, text: usize, kinds: &[Kind], span: usize, habit: Habit) -> Option<usize> {
    let surplus = row.cells.len().checked_sub(span).filter(|surplus| *surplus > 0 && !row.quoted)?;
    let fit = |shift: usize| -> isize {
        let later = kinds.iter().enumerate().take(span).skip(text + 1);
        let agreement = |(column, kind): (usize, &Kind)| match Kind::of(row.cell(column + shift)) {
            found if found == *kind => isize::from(kind.is_typed()),
            Kind::Missing => 0,
            _ if *kind == Kind::Text => 0,
            _ => -1,
        };
        later.map(agreement).sum()
    };
    // Blank cells at the end may be real columns, or only separators.
    let least = row.extent().saturating_sub(span);
    let shift = if fit(least) > fit(surplus) { least } else { surplus };
    let wins_tie = match habit {
        Habit::Quotes => false,
        Habit::LeavesBare => true,
        Habit::Unknown => least > 0 && (1..=shift).any(|piece| row.cell(text + piece).as_text().contains(is_chinese)),
    };
    (shift > 0 && fit(shift) + isize::from(wins_tie) > fit(0)).then_some(shift)
}

/// Mends the sample before its columns are known, at the place where most rows have their text.
pub fn rejoin_sample(rows: &mut [Row], span: usize, separator: char) {
    let mut votes = vec![0; span];
    for start in rows.iter().filter_map(|row| likely_text(row, span)) {
        votes[start] += 1;
    }
    let Some(text) = (0..span).filter(|column| votes[*column] > 0).max_by_key(|column| votes[*column]) else {
        return;
    };
    for row in rows.iter_mut().filter(|row| likely_text(row, span) == Some(text)) {
        rejoin(row, text, row.cells.len() - span, separator);
    }
}

pub fn rejoin(row: &mut Row, text: usize, pieces: usize, separator: char) {
    let mut whole = row.cell(text).as_text().into_owned();
    for piece in row.cells.drain(text + 1..=text + pieces) {
        whole.push(separator);
        whole.push_str(&piece.as_text());
    }
    row.cells[text] = whole.into();
}
