//! The rows below the header: which are reviews, and mending those that a separator broke.

use super::header::known_names;
use super::{Layout, Structure, stray};
use crate::format::{Flow, Row, Stop, Style, Table};
use crate::input::Pass;
use crate::notes::{Oddity, Tally};
use crate::value::{bare, plain};
use crate::{Cell, Error, Place, ReadOptions, Result, Role};

impl Structure {
    /// Whether `row` repeats the header or a title, as happens where files were joined.
    pub fn repeats_top(&self, row: &Row) -> bool {
        let text = |cell: &Cell| cell.as_text().trim().to_owned();
        let is_same = |top: &Row| {
            let starts_alike = top.cell(0).as_text().trim() == row.cell(0).as_text().trim();
            starts_alike && top.filled().map(text).eq(row.filled().map(text))
        };
        self.top.iter().any(is_same)
    }
}

impl Layout {
    /// Hands every review row to `emit`.
    pub fn scan(
        &self,
        table: &mut Table,
        pass: Pass,
        tally: &mut Tally,
        mut emit: impl FnMut(Row, &mut Tally) -> Flow,
    ) -> Result<()> {
        let (file, structure) = (table.name.clone(), &self.structure);
        let mut seen = 0;
        table.scan(pass, |mut row| {
            seen += 1;
            if seen <= structure.top.len() {
                if seen < structure.top.len() || !structure.has_header {
                    tally.add(Oddity::Title, row.line);
                }
                return Ok(());
            }
            if structure.is_grid {
                if structure.repeats_top(&row) {
                    tally.add(Oddity::RepeatedHeader, row.line);
                    return Ok(());
                } else if is_header(&row) {
                    return self.second_header(&row, seen, Place { file: file.clone(), line: row.line }, tally);
                } else if self.is_footer(&row) {
                    tally.add(Oddity::Footer, row.line);
                    return Ok(());
                }
                self.mend(&mut row, tally);
            }
            emit(row, tally)
        })
    }

    /// Right below the header it is a translation of it. Further down, another table begins.
    fn second_header(&self, row: &Row, seen: usize, place: Place, tally: &mut Tally) -> Flow {
        if seen == self.structure.top.len() + 1 && self.structure.has_header {
            tally.add(Oddity::RepeatedHeader, row.line);
            return Ok(());
        }
        let headers = row.filled().map(|cell| cell.as_text().into_owned()).collect();
        Err(Stop::Failed(Error::HeaderChanges { place, headers }))
    }

    /// A row of totals, of units or of dashes. A row with review text is never one.
    fn is_footer(&self, row: &Row) -> bool {
        let first = row.cells.iter().position(|cell| !cell.is_blank());
        self.structure.headers.len() > 1
            && match self.picks.find(Role::Text, row) {
                None => is_total(row) || row.cells.iter().all(|cell| bare(cell).is_none()),
                text => text == first && is_total(row),
            }
    }

    fn mend(&self, row: &mut Row, tally: &mut Tally) {
        let span = self.structure.span;
        if let Style::Delimited { separator: Some(separator), .. } = self.structure.style {
            if row.cells.len() < span.min(self.structure.headers.len()) {
                tally.add(Oddity::Short, row.line);
            } else if let Some(text) = self.picks.first(Role::Text)
                && let Some(pieces) = stray::pieces(row, text, &self.kinds, span, self.structure.habit)
            {
                stray::rejoin(row, text, pieces, separator);
                tally.add(Oddity::Rejoined, row.line);
            }
        }
        if row.extent() > self.structure.headers.len() {
            tally.add(Oddity::Surplus, row.line);
        }
    }
}

/// Whether the row starts as the last one of a report does: `合计`, `共120条`.
pub fn is_total(row: &Row) -> bool {
    const WORDS: &str = "合计 总计 小计 汇总 平均 平均值 total sum average ```";
    let first = row.filled().next().filter(|cell| cell.as_text().len() < 50);
    let Some(word) = first.and_then(plain) else {
        return false;
    };
    let word = word.trim_end_matches(':');
    let counts_rows = word.strip_prefix('共').is_some_and(|rest| {
        let rest = rest.trim_start_matches(['计', ' ']);
        let unit = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        unit.len() < rest.len() && ["条", "条记录", "条评论", "条评价", "条数据"].contains(&unit.trim())
    });
    counts_rows || word.starts_with("导出时间") || WORDS.split(' ').any(|total| total == word)
}

fn is_header(row: &Row) -> bool {
    let could_be_name = |cell: &Cell| matches!(cell, Cell::Text(text) if text.len() < 50 && !text.starts_with(|c: char| c.is_ascii_digit()));
    row.filled().all(could_be_name) && row.filled().count() > 1 && {
        let names = known_names(row, &ReadOptions::default());
        names > 1 && names * 2 >= row.filled().count()
    }
}
