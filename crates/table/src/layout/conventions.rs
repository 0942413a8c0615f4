//! What one cell cannot show: the scale of the stars, the order of dates, the meaning of labels.
//! Each reads on through the file until a row settles the question.

use std::collections::{BTreeMap, BTreeSet};

use super::body::is_total;
use super::{Layout, Structure};
use crate::format::{Flow, Stop, Table, read_lines};
use crate::input::Pass;
use crate::notes::Tally;
use crate::value::date::{Date, Order};
use crate::value::stars::Rating;
use crate::value::{bare, integer, rating};
use crate::{Cell, Error, ReadOptions, Result, Role, Source};

impl Layout {
    fn survey(&self, table: &mut Table, role: Role, mut look: impl FnMut(&Cell, u64) -> Flow) -> Result<()> {
        if self.picks.first(role).is_none() {
            return Ok(());
        }
        self.scan(table, Pass::Survey, &mut Tally::default(), |row, _| match self.picks.find(role, &row) {
            Some(column) => look(row.cell(column), row.line),
            None => Ok(()),
        })
    }

    /// Whether stars are counted in tenths, where 5 is half a star.
    pub fn is_tenfold(&self, table: &mut Table) -> Result<bool> {
        // Several votes, so that one wrong value is the one that gets reported.
        let (mut for_stars, mut for_tenths, mut tens, mut numbers) = (0, 0, 0, 0);
        self.survey(table, Role::Stars, |cell, _| {
            match rating(cell) {
                Some(Rating::Number(0.0 | 5.0)) => numbers += 1,
                Some(Rating::Number(10.0)) => tens += 1,
                Some(Rating::Number(value)) if value > 10.0 => for_tenths += 1,
                _ => for_stars += usize::from(bare(cell).is_some()),
            }
            if for_stars + for_tenths < 25 { Ok(()) } else { Err(Stop::Enough) }
        })?;
        if tens > 0 && for_stars + for_tenths == 0 {
            return Err(Error::StarScale { file: table.name.to_string(), column: self.header(Role::Stars) });
        }
        // Among a thousand 5s, a single 50 is a slip.
        Ok(for_tenths > for_stars && (for_tenths > 1 || numbers < 20))
    }

    /// The order of dates such as `01/02/2024`, and whether any date has a time of day.
    pub fn date_style(&self, table: &mut Table) -> Result<(Order, bool)> {
        let mut orders = Order::ALL.to_vec();
        let (mut doubts, mut has_times, mut rows) = (Vec::new(), false, 0);
        let mut needs_order = false;
        self.survey(table, Role::Date, |cell, line| {
            rows += 1;
            if let Some(date) = Date::of(cell) {
                let readings: Vec<_> = orders.iter().filter_map(|order| date.in_order(*order)).collect();
                has_times |= readings.iter().any(|date| date.time.is_some_and(|time| time != chrono::NaiveTime::MIN));
                needs_order |= matches!(date, Date::Unordered(..));
                if !readings.is_empty() {
                    orders.retain(|order| date.in_order(*order).is_some());
                }
                if readings.windows(2).any(|pair| pair[0] != pair[1]) && doubts.len() < 100 {
                    doubts.push((date, line, cell.as_text().into_owned()));
                }
            }
            let settled = orders.len() == 1 || !needs_order;
            if settled && rows >= 1000 { Err(Stop::Enough) } else { Ok(()) }
        })?;
        let differs = |date: Date| orders.iter().any(|order| date.in_order(*order) != date.in_order(orders[0]));
        match doubts.into_iter().find(|(date, ..)| differs(*date)) {
            Some((_, line, value)) => {
                Err(Error::DateOrder { place: table.place(line), column: self.header(Role::Date), value })
            }
            None => Ok((orders[0], has_times)),
        }
    }

    /// The integers among the labels. Labels that begin as names are taken to go on so.
    pub fn integer_labels(&self, table: &mut Table) -> Result<BTreeSet<i64>> {
        let (mut found, mut rows) = (BTreeSet::new(), 0);
        self.survey(table, Role::Label, |cell, _| {
            found.extend(integer(cell));
            rows += 1;
            if found.len() > 10_000 || (found.is_empty() && rows >= 1000) { Err(Stop::Enough) } else { Ok(()) }
        })?;
        Ok(found)
    }
}

/// Whether every value of an unnamed column is a rating, and some are too high for a class number.
pub fn holds_stars(table: &mut Table, structure: &Structure, column: usize) -> Result<bool> {
    let (mut as_stars, mut as_tenths, mut highest) = (true, true, 0.0_f64);
    let mut seen = 0;
    table.scan(Pass::Survey, |row| {
        seen += 1;
        let is_review = seen > structure.top.len() && row.extent() <= structure.span && !is_total(&row);
        if let Some(Rating::Number(value)) = rating(row.cell(column)).filter(|_| is_review) {
            as_stars &= (0.5..=5.0).contains(&value) && value % 0.5 == 0.0;
            as_tenths &= (5.0..=50.0).contains(&value) && value % 5.0 == 0.0;
            highest = highest.max(value);
        }
        if as_stars || as_tenths { Ok(()) } else { Err(Stop::Enough) }
    })?;
    Ok((as_stars && highest >= 4.0) || (as_tenths && highest >= 40.0))
}

/// The names given for integer labels: by option, or in a `class.txt` beside the file.
pub fn class_names(source: &Source, options: &ReadOptions) -> Result<Option<Vec<String>>> {
    let beside = source.path().map(|path| path.with_file_name("class.txt")).filter(|path| path.is_file());
    let names: Vec<String> = match (&options.labels, beside) {
        (Some(names), _) => names.iter().map(|name| name.trim().to_owned()).collect(),
        (None, Some(path)) => read_lines(&Source::Path(path))?,
        (None, None) => return Ok(None),
    };
    let distinct: BTreeSet<&String> = names.iter().filter(|name| !name.is_empty()).collect();
    if names.is_empty() || distinct.len() < names.len() {
        return Err(Error::BadClassNames { names });
    }
    Ok(Some(names))
}

/// Gives each integer its name. A file may lack some classes, as a small test set does.
pub fn name_integers(values: &BTreeSet<i64>, names: &[String]) -> Option<BTreeMap<i64, String>> {
    let (lowest, highest) = (*values.first()?, *values.last()?);
    let count = names.len() as i64;
    let numbers: Vec<i64> = if values.len() == names.len() {
        values.iter().copied().collect()
    } else if lowest >= 0 && highest < count {
        (0..count).collect()
    } else if lowest >= 1 && highest == count {
        (1..=count).collect()
    } else if lowest == -1 && highest < count - 1 {
        (-1..count - 1).collect()
    } else {
        return None;
    };
    Some(numbers.into_iter().zip(names.iter().cloned()).collect())
}
