//! Turns scored rows into entries.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use haoping::Scored;
use haoping_table::Cell;
use rayon::prelude::*;

use crate::entry::{Entry, FollowUp, Reviewed, Verdict};
use crate::repeats::{Fingerprint, Repeats};
use crate::topic::Clause;
use crate::{ModelCard, Scope};

/// An entry as far as its own row tells, and what the other rows are to be compared with.
struct Draft {
    entry: Entry,
    fingerprint: Option<Fingerprint>,
    file: Arc<str>,
    product: Option<String>,
}

pub struct Ledger<'a> {
    scope: &'a Scope,
    card: &'a ModelCard,
    reviewed: Reviewed,
    repeats: Repeats,
    /// Each product's index, and whether it is in scope.
    products: HashMap<String, (usize, bool)>,
    current_file: Option<Arc<str>>,
}

impl<'a> Ledger<'a> {
    pub fn new(scope: &'a Scope, card: &'a ModelCard) -> Self {
        Self {
            scope,
            card,
            reviewed: Reviewed { taxonomy: card.taxonomy.clone(), ..Reviewed::default() },
            repeats: Repeats::default(),
            products: HashMap::default(),
            current_file: None,
        }
    }

    /// Returns what `finish` makes of each new entry, as it stands before any later row, and of its row's cells.
    pub fn add<T: Send>(&mut self, rows: Vec<Scored>, finish: impl Fn(&Entry, Vec<Cell>) -> T + Sync) -> Vec<T> {
        let (drafts, cells): (Vec<_>, Vec<_>) = rows.into_par_iter().map(|row| self.draft(row)).unzip();
        let (first, mut copies) = (self.reviewed.entries.len(), Vec::new());
        for Draft { mut entry, fingerprint, file, product } in drafts {
            let product = product.map(|name| self.product(name));
            let index = self.reviewed.entries.len();
            let original = fingerprint.and_then(|fingerprint| self.repeats.original_of(fingerprint, index));
            copies.extend(original.map(|original| (original, index)));
            entry.in_scope &= product.map_or_else(|| self.scope.has_product(None), |(_, wanted)| wanted);
            (entry.source, entry.product) = (self.source(&file), product.map(|(index, _)| index));
            entry.repeat = original.is_some();
            self.reviewed.entries.push(entry);
        }
        let entries = &mut self.reviewed.entries;
        let finished = entries[first..].par_iter().zip(cells).map(|(entry, cells)| finish(entry, cells)).collect();
        // A copy may have been collected later, after the buyer had more to say.
        for (original, copy) in copies {
            if let Some(later) = &entries[copy].follow_up
                && entries[original].follow_up.as_ref().is_none_or(|known| later.has_alert() && !known.has_alert())
            {
                entries[original].follow_up = Some(later.clone());
            }
        }
        finished
    }

    fn draft(&self, Scored { review, prediction, follow_up }: Scored) -> (Draft, Vec<Cell>) {
        let ModelCard { labels, taxonomy, .. } = self.card;
        let fingerprint = self.repeats.fingerprint(&review, prediction.status);
        let follow_up = review.follow_up.zip(follow_up).map(|(text, later)| {
            let (verdict, clauses) = (Verdict::new(&later, labels), Clause::all(&later, taxonomy));
            Box::new(FollowUp { text: text.into(), verdict, clauses })
        });
        let date = review.date.map(|date| date.day);
        let entry = Entry {
            row: review.row as usize,
            source: 0,
            text: review.text.into(),
            verdict: Verdict::new(&prediction, labels),
            clauses: Clause::all(&prediction, taxonomy),
            follow_up,
            stars: review.stars,
            date,
            product: None,
            repeat: false,
            in_scope: self.scope.has_date(date),
        };
        (Draft { entry, fingerprint, file: review.place.file, product: review.product }, review.cells)
    }

    fn source(&mut self, file: &Arc<str>) -> usize {
        if self.current_file.as_ref() != Some(file) {
            // A report is sent on, and the sender's folders are nobody's business.
            let name = Path::new(&**file).file_name().and_then(|name| name.to_str());
            self.reviewed.sources.push(name.unwrap_or(file).to_owned());
            self.current_file = Some(file.clone());
        }
        self.reviewed.sources.len() - 1
    }

    fn product(&mut self, name: String) -> (usize, bool) {
        if let Some(&known) = self.products.get(&name) {
            return known;
        }
        let product = (self.products.len(), self.scope.has_product(Some(&name)));
        self.products.insert(name, product);
        product
    }

    pub fn into_reviewed(self) -> Reviewed {
        let mut products = vec![String::new(); self.products.len()];
        for (name, (index, _)) in self.products {
            products[index] = name;
        }
        Reviewed { products, ..self.reviewed }
    }
}
