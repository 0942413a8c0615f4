//! Telling a column by what it holds, where no header names it.

use super::columns::Chooser;
use super::names;
use super::profile::Profile;
use crate::value::date::Date;
use crate::value::{Kind, fraction, integer};
use crate::{Cell, Purpose, Result, Role};

impl Chooser<'_> {
    pub fn by_content(&mut self, role: Role) -> Result<Vec<usize>> {
        let mut free = self.free();
        free.retain(|column| {
            let header = &self.headers[*column];
            !names::is_known(header) && !names::is_near_miss(header, role)
        });
        let profiles = self.profiles;
        let those = |test: &dyn Fn(&Profile) -> bool| -> Vec<usize> {
            free.iter().copied().filter(|column| test(&profiles[*column])).collect()
        };
        let of_kind = |kind| those(&|profile| profile.kind == kind);
        let or = |first: Vec<usize>, second| if first.is_empty() { second } else { first };
        Ok(match role {
            Role::Text => self.unnamed_text(free),
            Role::Date => {
                // A whole number in the range of Excel's days is as likely an id.
                let is_serial = |cell: &Cell| fraction(cell).is_some() && Date::of(cell).is_some();
                or(of_kind(Kind::Date), those(&|profile| !self.has_header && profile.mostly(is_serial)))
            }
            Role::Stars if self.has_header || !of_kind(Kind::Stars).is_empty() => of_kind(Kind::Stars),
            Role::Stars => self.unnamed_stars(of_kind(Kind::Number))?,
            Role::Label if self.has_header => of_kind(Kind::Polarity),
            Role::Label => {
                let has_few = |profile: &Profile| profile.distinct().len() <= (profile.values.len() / 2).clamp(3, 50);
                let is_small = |cell: &Cell| integer(cell).is_some_and(|value| (-9..100).contains(&value));
                let classes = those(&|profile| profile.mostly(is_small) && has_few(profile));
                let last_resort =
                    if self.headers.len() == 2 { those(&|profile| !profile.values.is_empty()) } else { Vec::new() };
                let has_stars = self.picks.first(Role::Stars).is_some();
                or(of_kind(Kind::Polarity), if has_stars { Vec::new() } else { or(classes, last_resort) })
            }
            Role::Product if !self.has_header => self.unnamed_product(those(&is_like_product)),
            Role::Product | Role::FollowUp | Role::Id => Vec::new(),
        })
    }

    fn unnamed_text(&self, mut free: Vec<usize>) -> Vec<usize> {
        let profile = |column: &usize| &self.profiles[*column];
        if self.headers.len() > 1 {
            free.retain(|column| {
                let profile = profile(column);
                profile.kind == Kind::Text && (!self.has_header || profile.prose_share() >= 0.3)
            });
        }
        let most = free.iter().map(|column| profile(column).writing()).max().unwrap_or(0);
        // A second full column of sentences may be the rest of reviews that a comma cut in two.
        let is_rival = |profile: &Profile| profile.prose_share() >= 0.5 && profile.values.len() == self.rows.len();
        free.retain(|column| profile(column).writing() * 3 >= most || is_rival(profile(column)));
        if free.is_empty() {
            // Most reviews under 评价 may be the one word 好评.
            free = self.free();
            free.retain(|column| {
                profile(column).kind == Kind::Polarity && names::is_named(&self.headers[*column], Role::Text)
            });
        }
        free
    }

    fn unnamed_stars(&mut self, numbers: Vec<usize>) -> Result<Vec<usize>> {
        // In a training file with no dates, 1 to 5 may as well number five classes.
        let is_export = self.profiles.iter().any(|profile| profile.kind == Kind::Date);
        if self.has_classes || (self.options.purpose == Purpose::Learn && !is_export) {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for column in numbers {
            let values = &self.profiles[column].values;
            let counts_rows =
                column == 0 && values.len() > 1 && values.iter().zip(1..).all(|(cell, row)| integer(cell) == Some(row));
            if !counts_rows && (self.holds_stars)(column)? {
                found.push(column);
            }
        }
        Ok(found)
    }

    /// No result rests on the product, so doubt about an unnamed one does not stop the reading.
    fn unnamed_product(&mut self, candidates: Vec<usize>) -> Vec<usize> {
        if candidates.len() < 2 {
            return candidates;
        }
        let doubt = self.ambiguous(Role::Product, &candidates);
        self.notes.push(format!("{doubt}. Until then, products are not told apart"));
        Vec::new()
    }
}

/// Names that are long, recur, and are neither sentences nor about the buyer.
fn is_like_product(profile: &Profile) -> bool {
    let texts = || profile.values.iter().map(|cell| cell.as_text());
    let long = texts().filter(|text| text.chars().count() >= 7).count();
    let other_things = ["://", "**", "jd_", "会员", "客户端"];
    profile.kind == Kind::Text
        && long * 2 > profile.values.len()
        && profile.distinct().len() * 2 <= profile.values.len()
        && profile.prose_share() < 0.3
        && !texts().any(|text| other_things.iter().any(|mark| text.contains(mark)))
}
