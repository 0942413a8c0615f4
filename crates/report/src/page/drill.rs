//! The reviews behind the page's figures, as JSON of bounded size.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde::Serialize;

use super::format::{MAX_NAME_CHARS, clip};
use super::quote::{Quote, Reasons, tags};
use crate::Language;
use crate::entry::Reviewed;
use crate::stats::Group;

/// Leaves room for the rest of the page under 10 MB.
const BUDGET_BYTES: usize = 8_000_000;
/// In a sample, each figure keeps at least this many of its newest reviews, if they fit.
const NEWEST_PER_FIGURE: usize = 20;
/// What one review adds to one figure's list, at most on average.
const BYTES_PER_MEMBERSHIP: usize = 4;
/// Quotes that each thread makes before the budget is looked at again.
const QUOTES_PER_THREAD: usize = 128;

/// Collects the groups that the page links to while it is drawn.
#[derive(Default)]
pub struct Drill {
    groups: RefCell<Vec<Group>>,
}

#[derive(Serialize)]
struct Data {
    tags: [(&'static str, &'static str); 5],
    /// The names of the topics that a review is tagged with and can be filtered by.
    topics: BTreeMap<String, String>,
    products: Vec<String>,
    /// Newest first.
    reviews: Vec<Quote>,
    /// For each figure, its size and the steps between its positions in `reviews`.
    figures: Vec<(usize, Vec<u32>)>,
}

impl Drill {
    /// The number by which the page's script finds `group`.
    pub fn link(&self, group: &Group) -> usize {
        let mut groups = self.groups.borrow_mut();
        let same = |known: &Group| std::ptr::eq(known.indices(), group.indices());
        groups.iter().position(same).unwrap_or_else(|| {
            groups.push(group.clone());
            groups.len() - 1
        })
    }

    /// Holds only reviews that some figure counts. Safe inside a `<script>` element.
    pub fn json(
        &self,
        reviewed: &Reviewed,
        language: Language,
        topics: BTreeMap<String, String>,
        reasons: &Reasons,
    ) -> String {
        let groups = self.groups.borrow();
        let mut sample = Sample::new(reviewed, reasons, &groups);
        let newest: Vec<_> = groups.par_iter().map(|group| newest(group, NEWEST_PER_FIGURE, reviewed)).collect();
        let by_turns = (0..NEWEST_PER_FIGURE).flat_map(|turn| newest.iter().filter_map(move |n| n.get(turn)));
        sample.fill(by_turns.copied().chain(scattered(reviewed.entries.len())));

        let Sample { mut quotes, products, .. } = sample;
        quotes.par_sort_by_cached_key(|(row, _)| age(*row, reviewed));
        let mut positions = vec![None; reviewed.entries.len()];
        for (position, (row, _)) in (0u32..).zip(&quotes) {
            positions[*row as usize] = Some(position);
        }
        let figures = groups.par_iter().map(|group| {
            let rows = group.indices().iter();
            let mut held: Vec<u32> = rows.filter_map(|&row| positions[row as usize]).collect();
            held.sort_unstable();
            let steps = held.iter().scan(0, |last, &at| Some(at - std::mem::replace(last, at)));
            (group.len(), steps.collect())
        });
        script_json(&Data {
            tags: tags(language),
            topics,
            products,
            reviews: quotes.into_iter().map(|(_, quote)| quote).collect(),
            figures: figures.collect(),
        })
    }
}

/// The `most` newest rows of `group`, newest first.
pub fn newest(group: &Group, most: usize, reviewed: &Reviewed) -> Vec<u32> {
    let mut rows = group.indices().to_vec();
    if rows.len() > most {
        rows.select_nth_unstable_by_key(most, |&row| age(row, reviewed));
        rows.truncate(most);
    }
    rows.sort_unstable_by_key(|&row| age(row, reviewed));
    rows
}

/// Rows of one day, and rows with no date, keep the file's order.
fn age(row: u32, reviewed: &Reviewed) -> impl Ord + Send + use<> {
    (Reverse(reviewed.entries[row as usize].date), row)
}

struct Sample<'a> {
    reviewed: &'a Reviewed,
    reasons: &'a Reasons,
    /// How many figures count each row; zero once it is taken.
    memberships: Vec<u32>,
    quotes: Vec<(u32, Quote)>,
    products: Vec<String>,
    product_positions: HashMap<usize, usize>,
    bytes: usize,
}

impl<'a> Sample<'a> {
    fn new(reviewed: &'a Reviewed, reasons: &'a Reasons, groups: &[Group]) -> Self {
        let mut memberships = vec![0; reviewed.entries.len()];
        for &row in groups.iter().flat_map(Group::indices) {
            memberships[row as usize] += 1;
        }
        Self {
            reviewed,
            reasons,
            memberships,
            quotes: Vec::new(),
            products: Vec::new(),
            product_positions: HashMap::new(),
            bytes: 0,
        }
    }

    /// Takes `rows` in order until the budget is spent.
    fn fill(&mut self, mut rows: impl Iterator<Item = u32>) {
        loop {
            let counted = rows.by_ref().map(|row| (row, std::mem::take(&mut self.memberships[row as usize]) as usize));
            let round = counted.filter(|&(_, memberships)| memberships > 0);
            let round: Vec<_> = round.take(QUOTES_PER_THREAD * rayon::current_num_threads()).collect();
            if round.is_empty() {
                return;
            }
            let quote = |(row, memberships): (u32, usize)| {
                let quote = Quote { product: None, ..Quote::new(&self.reviewed.entries[row as usize], self.reasons) };
                (row, script_json(&quote).len() + memberships * BYTES_PER_MEMBERSHIP, quote)
            };
            for (row, bytes, mut quote) in round.into_par_iter().map(quote).collect::<Vec<_>>() {
                quote.product =
                    self.reviewed.entries[row as usize].product.map(|product| self.product_position(product));
                self.bytes += bytes + quote.product.map_or(0, |position| format!(r#","p":{position}"#).len());
                self.quotes.push((row, quote));
                if self.bytes >= BUDGET_BYTES {
                    return;
                }
            }
        }
    }

    fn product_position(&mut self, product: usize) -> usize {
        *self.product_positions.entry(product).or_insert_with(|| {
            let name = clip(&self.reviewed.products[product], MAX_NAME_CHARS);
            self.bytes += script_json(&name).len();
            self.products.push(name);
            self.products.len() - 1
        })
    }
}

/// Each of `0..count` once, in an order whose every beginning is spread evenly over the file.
fn scattered(count: usize) -> impl Iterator<Item = u32> {
    let bits = count.next_power_of_two().ilog2();
    // Steps of the golden ratio; an odd step reaches every number below a power of two.
    let step = (0x9E37_79B9u64 >> (32 - bits)) | 1;
    let all = (0..1u64 << bits).map(move |turn| (turn * step % (1 << bits)) as u32);
    all.filter(move |&row| (row as usize) < count)
}

/// Without a literal `<`, no text can end the script element or open a comment in it.
fn script_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the data has only string keys").replace('<', r"\u003c")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattering_visits_every_row_once_and_starts_evenly() {
        for count in [1, 2, 3, 1000, 1024] {
            let mut rows: Vec<u32> = scattered(count).collect();
            rows.sort_unstable();
            assert_eq!(rows, Vec::from_iter(0..count as u32));
        }
        let in_first_half = scattered(100_000).take(1000).filter(|&row| row < 50_000).count();
        assert!((480..=520).contains(&in_first_half), "{in_first_half}");
    }
}
