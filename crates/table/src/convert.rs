//! A row of cells to a review.

use chrono::NaiveTime;

use crate::format::{Row, Style};

use crate::notes::{Oddity, Tally};
use crate::plan::Plan;
use crate::value::date::Date;
use crate::value::{bare, follow_up, integer, number, polarity, rating};
use crate::{Cell, Error, Place, Result, Review, Role, Timestamp};

impl Plan {
    /// Leaves `row` and `cells` for the caller to fill.
    pub fn review(&self, row: &Row, place: Place, tally: &mut Tally) -> Result<Review> {
        let picks = &self.layout.picks;
        let cell = |role| picks.find(role, row).or(picks.first(role)).map_or(&Cell::Empty, |column| row.cell(column));
        let mut review = Review {
            place,
            text: cell(Role::Text).as_text().into_owned(),
            product: bare(cell(Role::Product)).map(String::from),
            id: bare(cell(Role::Id)).map(String::from),
            ..Review::default()
        };
        if follow_up::is_present(cell(Role::FollowUp)) {
            review.follow_up = Some(cell(Role::FollowUp).as_text().into_owned());
        } else if let Some((end, start)) = follow_up::split(&review.text) {
            review.follow_up = Some(review.text[start..].to_owned()).filter(|text| !text.is_empty());
            review.follow_up_start = review.follow_up.as_ref().map_or(0, |_| review.text[..start].chars().count());
            review.text.truncate(end);
        }

        let mut unreadable = None;
        if let Some(label) = bare(cell(Role::Label)) {
            review.label = self.label(cell(Role::Label), &label, &review.place)?;
            unreadable = review.label.is_none().then_some(Role::Label);
        }
        if bare(cell(Role::Stars)).is_some() {
            match rating(cell(Role::Stars)).and_then(|rating| rating.stars(self.tenfold)) {
                Some(stars) => review.stars = (stars > 0.0).then_some(stars),
                None if picks.first(Role::Label).is_some() => {}
                None => unreadable = Some(Role::Stars),
            }
        }
        if bare(cell(Role::Date)).is_some() {
            match Date::of(cell(Role::Date)) {
                Some(Date::Partial) => tally.add(Oddity::PartialDate, row.line),
                date => {
                    review.date = date.and_then(|date| self.timestamp(date));
                    unreadable = unreadable.or(review.date.is_none().then_some(Role::Date));
                }
            }
        }
        match unreadable {
            None => Ok(review),
            Some(role) => Err(Error::Unreadable {
                place: review.place,
                role,
                column: self.layout.header(role),
                value: cell(role).as_text().into_owned(),
            }),
        }
    }

    fn timestamp(&self, date: Date) -> Option<Timestamp> {
        let Timestamp { day, time } = date.in_order(self.date_order)?;
        Some(Timestamp { day, time: time.filter(|time| self.has_times || *time != NaiveTime::MIN) })
    }

    /// `None` if the label is a number that names no class.
    fn label(&self, cell: &Cell, text: &str, place: &Place) -> Result<Option<String>> {
        if let Some(name) = integer(cell).and_then(|value| self.integer_names.get(&value)) {
            return Ok(Some(name.clone()));
        }
        let Some(names) = &self.classes else {
            // `Positive` and `positive` are one class.
            let name = if polarity(text).is_some() { text.to_ascii_lowercase() } else { text.to_owned() };
            return Ok(number(text).is_none().then_some(name));
        };
        let exact = names.iter().find(|name| *name == text);
        match exact.or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(text))) {
            Some(name) => Ok(Some(name.clone())),
            None => Err(Error::UnknownLabel { place: place.clone(), value: text.to_owned(), names: names.clone() }),
        }
    }

    /// The row's values, each at its column's place in `positions`, among `width` columns.
    pub fn cells(&self, mut row: Row, positions: &[usize], width: usize) -> Vec<Cell> {
        let is_untyped = matches!(self.layout.structure.style, Style::Delimited { .. });
        let stays_text = |column| {
            [Role::Text, Role::FollowUp, Role::Id].iter().any(|role| self.layout.picks.all(*role).contains(&column))
        };
        let mut cells = vec![Cell::Empty; width];
        row.cells.truncate(row.extent().max(positions.len()));
        for (column, cell) in row.cells.into_iter().enumerate() {
            let cell = if is_untyped && !stays_text(column) { typed(cell) } else { cell };
            match positions.get(column) {
                Some(position) => cells[*position] = cell,
                None => cells.push(cell),
            }
        }
        cells
    }
}

/// A number, where a spreadsheet would show it exactly as it was written: not `007`, `1.50` or a
/// long id.
fn typed(cell: Cell) -> Cell {
    let Cell::Text(text) = &cell else {
        return cell;
    };
    if text.len() > 11 {
        return cell;
    }
    let parsed = text.parse().map(Cell::Integer).ok().or_else(|| number(text).map(Cell::Number));
    parsed.filter(|parsed| parsed.as_text() == **text).unwrap_or(cell)
}
