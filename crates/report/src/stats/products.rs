//! The share of complaints per product, with those that stand out marked.

use serde::Serialize;

use super::group::{Group, Share};
use super::significance::{MIN_REVIEWS, Rate};
use super::words::{Keyword, WordIndex};
use crate::entry::Reviewed;

const MAX_LISTED: usize = 30;
/// Where not all fit, the worst of the unmarked are mostly the unlucky, and a few will do.
const SHORT_LIST: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub struct Products {
    /// How many products have enough reviews to be compared.
    pub compared: usize,
    /// The worst of them, by share of complaints.
    pub listed: Vec<Product>,
    /// How many have too few.
    pub too_small: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Product {
    pub name: String,
    pub analysed: Group,
    pub negative: Share,
    /// The share of complaints in all other products together.
    pub others_share: f64,
    pub worse_than_others: bool,
    /// For a marked product, what its complaints say more often than the other complaints.
    pub words: Vec<Keyword>,
}

impl Products {
    /// `None` unless two products have enough reviews.
    pub(crate) fn new(analysed: &Group, reviewed: &Reviewed, words: &WordIndex) -> Option<Self> {
        let entries = &reviewed.entries;
        let groups = analysed.split(entries, reviewed.products.len(), |entry| entry.product);
        let shares = groups.into_iter().map(|rows| (Share::of_complaints(&rows, entries), rows));
        let present = reviewed.products.iter().zip(shares).filter(|(_, (share, _))| share.of > 0);
        let (large, small): (Vec<_>, Vec<_>) = present.partition(|(_, (share, _))| share.of >= MIN_REVIEWS);
        let compared = large.len();
        if compared < 2 {
            return None;
        }
        let total: Rate = large.iter().chain(&small).map(|(_, (share, _))| share.rate()).sum();
        let mut listed: Vec<Product> = large
            .into_iter()
            .map(|(name, (negative, analysed))| {
                let others = total - negative.rate();
                Product {
                    name: name.clone(),
                    analysed,
                    others_share: others.value(),
                    worse_than_others: negative.rate().clearly_above(others, compared),
                    negative,
                    words: Vec::new(),
                }
            })
            .collect();

        // Chosen by the interval's lower end: by share, the smallest products would fill the list.
        let at_least = |product: &Product| product.negative.interval.map_or(0.0, |[low, _]| low);
        listed.sort_by(|a, b| {
            let marked_first = b.worse_than_others.cmp(&a.worse_than_others);
            marked_first.then(at_least(b).total_cmp(&at_least(a)))
        });
        if compared > MAX_LISTED {
            let marked = listed.iter().filter(|product| product.worse_than_others).count();
            listed.truncate(marked.clamp(SHORT_LIST, MAX_LISTED));
        }
        listed.sort_by(|a, b| b.negative.rate().value().total_cmp(&a.negative.rate().value()));
        for product in listed.iter_mut().filter(|product| product.worse_than_others) {
            product.words = words.peculiar_to(&product.negative.count);
        }
        Some(Self { compared, listed, too_small: small.len() })
    }
}
