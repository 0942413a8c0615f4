//! How a table is laid out: its header, its columns and their conventions.

mod body;
mod columns;
mod content;
mod conventions;
mod header;
mod names;
mod profile;
mod stray;

pub use conventions::{class_names, name_integers};
pub use header::{find_named_header, known_names};
pub use names::{LIKELY, is_named, is_reply, rank};

use crate::format::{Row, Stop, Style, Table};
use crate::input::Pass;
use crate::value::Kind;
use crate::{ReadOptions, Result, Role, limits};
use columns::{Chooser, Picks};
use profile::Profile;
use stray::Habit;

const SAMPLE_ROWS: usize = 1000;

/// A table's first rows, split into what is above the data and the data.
pub struct Sample {
    pub structure: Structure,
    pub rows: Vec<Row>,
}

pub struct Structure {
    pub style: Style,
    pub headers: Vec<String>,
    pub has_header: bool,
    /// The titles, then the header row if there is one.
    top: Vec<Row>,
    /// Whether headers and footers are rows like any other, as in CSV but not in JSON.
    is_grid: bool,
    /// The cells in a sound row, counting blank columns at the end.
    span: usize,
    habit: Habit,
}

pub struct Layout {
    pub structure: Structure,
    pub picks: Picks,
    kinds: Vec<Kind>,
}

impl Sample {
    pub fn take(table: &mut Table, options: &ReadOptions) -> Result<Self> {
        let (mut rows, mut weight, mut has_more) = (Vec::new(), 0, false);
        table.scan(Pass::Survey, |row| {
            has_more = rows.len() == SAMPLE_ROWS || weight >= limits::ROW_BYTES;
            if has_more {
                return Err(Stop::Enough);
            }
            weight += row.weight();
            rows.push(row);
            Ok(())
        })?;
        // A key such as the follow-up may first appear anywhere. A pipe, though, may never end.
        if has_more && table.style == Style::Json && (table.size.is_some() || options.keep_cells) {
            table.scan(Pass::Keys, |_| Ok(()))?;
        }

        let is_grid = table.keys().is_empty();
        let (titles, header_row) = if is_grid { header::find_header(&rows, options) } else { (0, false) };
        let top: Vec<Row> = rows.drain(..titles + usize::from(header_row)).collect();
        let mut given = table.keys().to_vec();
        if let Some(header) = top.last().filter(|_| header_row) {
            given.extend(header.cells[..header.extent()].iter().map(|cell| cell.as_text().into_owned()));
        }
        let widest = rows.iter().map(Row::extent).max().unwrap_or(0).max(given.len());
        let span = match table.style {
            Style::Delimited { width, .. } => unnamed_width(&rows, width).unwrap_or(width),
            _ => widest,
        };
        let habit = match table.style {
            Style::Delimited { separator: Some(separator), .. } => Habit::of(&rows, separator, span, header_row),
            _ => Habit::Quotes,
        };
        let structure = Structure {
            style: table.style,
            headers: header::distinct_names(&given, widest.min(span).max(given.len()).max(1)),
            has_header: !given.is_empty(),
            top,
            is_grid,
            span,
            habit,
        };
        rows.retain(|row| !structure.repeats_top(row));
        Ok(Self { structure, rows })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && !self.structure.has_header
    }

    /// How surely a header names the review text; lower is surer.
    pub fn text_rank(&self, options: &ReadOptions) -> Option<usize> {
        header::text_rank(self.structure.headers.iter(), options)
    }
}

/// The width of the rows, if all of them have a column more than the header names.
fn unnamed_width(rows: &[Row], named: usize) -> Option<usize> {
    let width = rows.first()?.cells.len();
    let is_broken = |row| stray::likely_text(row, named).is_some();
    let is_regular = width > named && rows.iter().all(|row| row.cells.len() == width);
    (is_regular && (rows.len() >= 20 || !rows.iter().any(is_broken))).then_some(width)
}

impl Layout {
    pub fn find(
        table: &mut Table,
        sample: Sample,
        has_classes: bool,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let Sample { structure, mut rows } = sample;
        if let Style::Delimited { separator: Some(separator), .. } = structure.style
            && structure.habit != Habit::Quotes
        {
            stray::rejoin_sample(&mut rows, structure.span, separator);
        }
        // In a row that still has cells to spare, some stand in the wrong column.
        let mut sound: Vec<&Row> = rows.iter().filter(|row| row.extent() <= structure.span).collect();
        if sound.is_empty() {
            sound.extend(&rows);
        }
        let profiles: Vec<Profile> = (0..structure.headers.len()).map(|column| Profile::new(&sound, column)).collect();
        let file = table.name.clone();
        let chooser = Chooser {
            file: &file,
            headers: &structure.headers,
            has_header: structure.has_header,
            has_classes,
            rows: &sound,
            profiles: &profiles,
            options,
            holds_stars: &mut |column| conventions::holds_stars(table, &structure, column),
            notes,
            picks: Picks::default(),
        };
        let picks = chooser.choose()?;
        let kinds = profiles.iter().map(|profile| profile.kind).collect();
        Ok(Self { structure, picks, kinds })
    }

    /// The header used for `role`, or nothing.
    pub fn header(&self, role: Role) -> String {
        self.picks.first(role).map(|column| self.structure.headers[column].clone()).unwrap_or_default()
    }
}
