//! Which column holds what: by option, else by header, else by content.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::names::{self, CERTAIN, LIKELY};
use super::profile::Profile;
use crate::error::quoted;
use crate::format::Row;
use crate::value::date::{Date, Order};

use crate::value::{Kind, bare, fraction, is_chinese, plain, rating};
use crate::{Cell, Error, Purpose, ReadOptions, Result, Role};

/// For each role, the columns to read it from. There are several only where they fill each other's
/// gaps, as the keys of older and newer comment pages do.
#[derive(Default)]
pub struct Picks([Vec<usize>; Role::ALL.len()]);

impl Picks {
    pub fn all(&self, role: Role) -> &[usize] {
        &self.0[role as usize]
    }

    pub fn first(&self, role: Role) -> Option<usize> {
        self.all(role).first().copied()
    }

    pub fn set(&mut self, role: Role, columns: Vec<usize>) {
        self.0[role as usize] = columns;
    }

    /// The column that holds `role` in this row.
    pub fn find(&self, role: Role, row: &Row) -> Option<usize> {
        self.all(role).iter().copied().find(|column| !row.cell(*column).is_blank())
    }
}

pub struct Chooser<'a> {
    pub file: &'a str,
    pub headers: &'a [String],
    pub has_header: bool,
    /// Whether integer labels have names.
    pub has_classes: bool,
    pub rows: &'a [&'a Row],
    pub profiles: &'a [Profile<'a>],
    pub options: &'a ReadOptions,
    /// Whether a column holds whole stars in all of the file. One that is sorted starts with 1s.
    pub holds_stars: &'a mut dyn FnMut(usize) -> Result<bool>,
    pub notes: &'a mut Vec<String>,
    pub picks: Picks,
}

impl Chooser<'_> {
    pub fn choose(mut self) -> Result<Picks> {
        self.pick(Role::Text)?;
        if self.picks.first(Role::Text).is_none() {
            return Err(Error::NoText { file: self.file.to_owned(), headers: self.headers.to_vec() });
        }
        let roles: &[Role] = match self.options.purpose {
            Purpose::Predict => &[Role::FollowUp, Role::Id],
            Purpose::Analyze => &[Role::FollowUp, Role::Date, Role::Stars, Role::Id, Role::Product],
            Purpose::Learn => return self.pick_target().map(|()| self.picks),
        };
        roles.iter().try_for_each(|role| self.pick(*role))?;
        Ok(self.picks)
    }

    /// Labels or stars, and stars beside labels where they can be had.
    fn pick_target(&mut self) -> Result<()> {
        let is_given = |role| self.options.column(role).is_some_and(|name| name != "none");
        let (label_given, stars_given) = (is_given(Role::Label), is_given(Role::Stars));
        let stars = self.pick(Role::Stars);
        let has_stars = self.picks.first(Role::Stars).is_some_and(|column| !self.profiles[column].values.is_empty());
        if label_given || !stars_given {
            self.pick(Role::Label)?;
        }
        if let Some(column) = self.picks.first(Role::Label).filter(|_| has_stars && !label_given) {
            // JD's 中评 covers two and three stars, and a 类别 beside stars is a kind of goods.
            let profile = &self.profiles[column];
            let is_coarse = profile.mostly(|cell| cell.as_text().trim().ends_with(['评', '評']));
            let is_sentiment = names::rank(&self.headers[column], Role::Label).is_some_and(|rank| rank <= LIKELY);
            if is_coarse || profile.values.is_empty() || !(is_sentiment || profile.kind == Kind::Polarity) {
                self.picks.set(Role::Label, Vec::new());
            }
        }
        if self.picks.first(Role::Label).is_none() {
            stars?;
            if self.picks.first(Role::Stars).is_none() && !self.options.labels_optional {
                return Err(Error::NoLabels { file: self.file.to_owned(), headers: self.headers.to_vec() });
            }
        }
        Ok(())
    }

    fn pick(&mut self, role: Role) -> Result<()> {
        let columns = match self.options.column(role) {
            Some(name) => match self.resolve(name) {
                Some(column) => vec![column],
                None if name == "none" && role != Role::Text => Vec::new(),
                None => {
                    let (file, headers) = (self.file.to_owned(), self.headers.to_vec());
                    return Err(Error::UnknownColumn { file, role, name: name.to_owned(), headers });
                }
            },
            None => match self.by_header(role) {
                named if named.is_empty() => {
                    let found = self.by_content(role)?;
                    self.settle(role, found)?
                }
                named => self.settle(role, named)?,
            },
        };
        self.picks.set(role, columns);
        Ok(())
    }

    fn resolve(&self, name: &str) -> Option<usize> {
        let position = |same: &dyn Fn(&str) -> bool| self.headers.iter().position(|header| same(header));
        let loose = names::normalise(name);
        position(&|header| header == name.trim())
            .or_else(|| name.trim().parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < self.headers.len()))
            .or_else(|| position(&|header| !loose.is_empty() && names::normalise(header) == loose))
    }

    /// The columns that no role has or was given.
    pub fn free(&self) -> Vec<usize> {
        let given = Role::ALL.iter().filter_map(|role| self.resolve(self.options.column(*role)?));
        let taken: Vec<usize> = given.chain(self.picks.0.iter().flatten().copied()).collect();
        (0..self.headers.len()).filter(|column| !taken.contains(column)).collect()
    }

    fn by_header(&self, role: Role) -> Vec<usize> {
        let ranked = |column: usize| Some((names::rank(&self.headers[column], role)?, column));
        let mut named: Vec<(usize, usize)> = self.free().into_iter().filter_map(ranked).collect();
        named.sort_unstable();
        let is_blank = |column: usize| self.profiles[column].values.is_empty();
        // A blank 评论内容 is still the text, whatever else the table holds.
        let keeps_its_name = |rank, column| is_blank(column) && rank == CERTAIN && role == Role::Text;
        let best = named
            .iter()
            .find(|&&(rank, column)| self.fits(role, column) || keeps_its_name(rank, column))
            .or_else(|| named.iter().find(|(_, column)| is_blank(*column)));
        let Some(&(best, _)) = best else {
            // Reading a column that is named beyond doubt will show the user what is wrong in it.
            let insists = |&&(rank, column): &&(usize, usize)| rank == CERTAIN && !self.is_something_else(role, column);
            return named.iter().find(insists).map(|(_, column)| *column).into_iter().collect();
        };
        let any_rank = matches!(role, Role::Product | Role::Id);
        named.retain(|&(rank, column)| {
            let fits = self.fits(role, column);
            (rank == best && (fits || is_blank(column))) || (any_rank && fits)
        });
        named.sort_by_key(|&(rank, column)| (rank, is_blank(column)));
        named.into_iter().map(|(_, column)| column).collect()
    }

    fn fits(&self, role: Role, column: usize) -> bool {
        let profile = &self.profiles[column];
        match role {
            _ if profile.values.is_empty() => false,
            Role::Text | Role::FollowUp => profile.kind == Kind::Text && !profile.mostly(is_flag),
            Role::Label => !profile.mostly(|cell| fraction(cell).is_some()),
            Role::Stars => profile.mostly(|cell| rating(cell).is_some()) && !self.is_something_else(role, column),
            Role::Date => profile.mostly(|cell| Date::of(cell).is_some()),
            Role::Product => true,
            Role::Id => names::rank(&self.headers[column], role) == Some(CERTAIN) || self.identifies_reviews(column),
        }
    }

    /// Whether the column plainly holds another thing than its name suggests.
    fn is_something_else(&self, role: Role, column: usize) -> bool {
        let profile = &self.profiles[column];
        let is_probability = |cell: &Cell| fraction(cell).is_some_and(|value| value.abs() < 1.0 && value != 0.5);
        match role {
            Role::Stars => profile.kind == Kind::Polarity || profile.mostly(is_probability),
            Role::FollowUp => true,
            _ => false,
        }
    }

    /// A column called just `id` may be the buyer's or the product's.
    fn identifies_reviews(&self, column: usize) -> bool {
        let is_name = |cell: &&&Cell| {
            let text = cell.as_text();
            text.contains('*')
                || text.starts_with("jd_")
                || (text.contains(is_chinese) && !text.contains(char::is_numeric))
        };
        let mut texts = HashMap::new();
        let shared = self.rows.iter().filter(|row| !row.cell(column).is_blank()).filter(|row| {
            let text = self.picks.find(Role::Text, row).map(|text| row.cell(text));
            *texts.entry(row.cell(column).as_text()).or_insert(text) != text
        });
        let values = &self.profiles[column].values;
        (shared.count() + values.iter().filter(is_name).count()) * 10 <= values.len()
    }

    /// Equally good candidates are no problem if they never contradict each other.
    fn settle(&self, role: Role, mut candidates: Vec<usize>) -> Result<Vec<usize>> {
        if role == Role::Date {
            // Of 评论日期 and 评论时间, the one with the time of day.
            let length =
                |column: &usize| self.profiles[*column].values.iter().map(|cell| cell.as_text().len()).sum::<usize>();
            candidates.sort_by_key(|column| Reverse(length(column)));
        }
        let mut kept: Vec<usize> = Vec::new();
        for &column in candidates.iter().take(50) {
            let conflicts =
                |other: &usize| self.rows.iter().any(|row| contradict(role, row.cell(column), row.cell(*other)));
            if !kept.iter().any(conflicts) {
                kept.push(column);
            } else if matches!(role, Role::Text | Role::Label | Role::Stars | Role::Date) {
                return Err(self.ambiguous(role, &candidates));
            }
        }
        Ok(kept)
    }

    pub fn ambiguous(&self, role: Role, candidates: &[usize]) -> Error {
        let describe = |&column: &usize| {
            let example = self.profiles[column].values.first().map(|cell| quoted(&cell.as_text()));
            let name = if self.has_header { format!(" {}", quoted(&self.headers[column])) } else { String::new() };
            format!("column {}{name} ({})", column + 1, example.as_deref().unwrap_or("blank"))
        };
        Error::Ambiguous {
            file: self.file.to_owned(),
            role,
            candidates: candidates.iter().take(10).map(describe).collect(),
        }
    }
}

/// A yes or no, as under `追评` in some exports.
fn is_flag(cell: &Cell) -> bool {
    plain(cell).is_some_and(|text| ["是", "否", "有", "true", "false", "y", "n"].contains(&&*text))
}

fn contradict(role: Role, a: &Cell, b: &Cell) -> bool {
    let (Some(left), Some(right)) = (bare(a), bare(b)) else {
        return false;
    };
    let day = |cell| Order::ALL.iter().find_map(|order| Some(Date::of(cell)?.in_order(*order)?.day));
    let stars = |cell| rating(cell)?.stars(false);
    match role {
        _ if left == right => false,
        Role::Date => day(a) != day(b),
        Role::Stars => stars(a).is_none() || stars(a) != stars(b),
        _ => true,
    }
}
