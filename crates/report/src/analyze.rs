//! The whole job: read, score, sum up, write.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use haoping::Prediction;
use haoping_table::{OutputFile, Purpose, ReadOptions, Review, Reviews, Source, WorkbookWriter};

use crate::entry::{Entry, FollowUp, Reviewed, Verdict};
use crate::outputs::{NewFolders, Outputs};
use crate::page::{Page, Reasons};
use crate::repeats::Repeats;
use crate::stats::Findings;
use crate::summary::{GENERATOR, Rows, Summary};
use crate::topic::Clause;
use crate::workbook::ResultColumns;
use crate::{Classifier, Collected, Error, Language, ModelCard, Result, Scope};

/// Batches grow to keep every core busy in a fast model, and stay small so that a slow one shows
/// progress. No score depends on its batch.
const FIRST_BATCH_ROWS: usize = 64;
const MAX_BATCH_ROWS: usize = 4096;
const QUICK_BATCH: Duration = Duration::from_millis(700);

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The folder for the three files. It is made if it is missing.
    pub output: PathBuf,
    pub language: Language,
    pub scope: Scope,
    pub collected: Collected,
    /// Marks the words that drove the verdict in each review that the page quotes.
    pub explain: bool,
    /// Which columns to read, where they cannot be found.
    pub read: ReadOptions,
}

/// How far an analysis has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Scored { rows: usize, input: haoping_table::Progress },
    Writing,
}

/// Writes `report.html`, `reviews.xlsx` and `summary.json` into the output folder, in place of an
/// earlier report's. A run that fails leaves the folder as it was.
pub fn analyze(
    sources: &[Source],
    model: &impl Classifier,
    options: &Options,
    mut progress: impl FnMut(Step),
) -> Result<Summary> {
    let card = model.card()?;
    let read = ReadOptions { purpose: Purpose::Analyze, keep_cells: true, ..options.read.clone() };
    let mut reviews = Reviews::open(sources, &read)?;
    options.scope.check(reviews.columns())?;
    let _folders = NewFolders::create(&options.output)?;
    let mut outputs = Outputs::create(&options.output, sources)?;

    let results = ResultColumns::new(options.language, &card, reviews.columns());
    let sheet = options.language.pick("评价", "Reviews");
    let mut workbook = WorkbookWriter::new(&mut outputs.workbook, sheet, reviews.headers(), &results.headers())?;
    let mut ledger = Ledger::new(&options.scope, &card);
    let mut batch_rows = FIRST_BATCH_ROWS;
    loop {
        let started = Instant::now();
        let batch = reviews.by_ref().take(batch_rows).collect::<Result<Vec<_>, _>>()?;
        if batch.is_empty() {
            break;
        }
        let texts: Vec<&str> = batch.iter().map(|review| review.text.as_str()).collect();
        let follow_ups: Vec<&str> = batch.iter().filter_map(|r| r.follow_up.as_deref()).collect();
        let mut later_predictions = model.classify(&follow_ups)?.into_iter();
        for (review, prediction) in batch.iter().zip(model.classify(&texts)?) {
            let later = review.follow_up.as_ref().and_then(|_| later_predictions.next());
            let entry = ledger.add(review, &prediction, later.as_ref());
            workbook.write_row(&review.cells, &results.cells(entry))?;
        }
        progress(Step::Scored { rows: ledger.reviewed.entries.len(), input: reviews.progress() });
        if started.elapsed() < QUICK_BATCH {
            batch_rows = MAX_BATCH_ROWS.min(2 * batch_rows);
        }
    }
    let reviewed = ledger.into_reviewed();
    if reviewed.entries.is_empty() {
        let names: Vec<String> = sources.iter().map(Source::name).collect();
        return Err(Error::NoRows { files: names.join(", ") });
    }
    options.scope.check_found(&reviewed)?;

    progress(Step::Writing);
    let sum_up = || Findings::new(&reviewed, &card, &options.scope, options.collected);
    let (findings, packed) = model.install(|| rayon::join(sum_up, || workbook.finish()));
    packed?;
    let summary = Summary {
        generator: GENERATOR,
        inputs: reviewed.sources.clone(),
        model: card,
        columns: reviews.columns().clone().into(),
        notes: reviews.notes().to_vec(),
        rows: Rows::count(&reviewed.entries),
        scope: options.scope.clone(),
        findings,
    };
    let json = serde_json::to_string_pretty(&summary).expect("a summary has only string keys");
    write(&mut outputs.summary, &(json + "\n"))?;
    let page = Page::new(&summary, &reviewed, options.language);
    let reasons = if options.explain { explain(model, &page.quoted()?)? } else { Reasons::new() };
    write(&mut outputs.report, &page.draw(reasons)?)?;
    outputs.commit()?;
    Ok(summary)
}

fn explain(model: &impl Classifier, entries: &[&Entry]) -> Result<Reasons> {
    let texts =
        entries.iter().flat_map(|entry| [&*entry.text, entry.follow_up.as_ref().map_or("", |later| &later.text)]);
    let texts: Vec<&str> = texts.collect();
    let mut predictions = model.classify(&texts)?;
    model.explain(&texts, &mut predictions)?;
    let mut spans = predictions.into_iter().map(|prediction| {
        let mut marks = prediction.explanation.unwrap_or_default();
        marks.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        marks.iter().map(|mark| mark.start..mark.end).collect()
    });
    Ok(entries.iter().map(|entry| (entry.row, std::array::from_fn(|_| spans.next().unwrap_or_default()))).collect())
}

/// Flushes, so that a full disk shows before any of the three files takes its place.
fn write(file: &mut OutputFile, text: &str) -> Result<()> {
    let written = file.write_all(text.as_bytes()).and_then(|()| file.flush());
    written.map_err(|cause| Error::Write { path: file.path().to_owned(), cause })
}

/// Turns scored rows into entries.
struct Ledger<'a> {
    scope: &'a Scope,
    card: &'a ModelCard,
    reviewed: Reviewed,
    repeats: Repeats,
    /// Each product's index, and whether it is in scope.
    products: HashMap<String, (usize, bool)>,
    current_file: Option<Arc<str>>,
}

impl<'a> Ledger<'a> {
    fn new(scope: &'a Scope, card: &'a ModelCard) -> Self {
        Self {
            scope,
            card,
            reviewed: Reviewed { taxonomy: card.taxonomy.clone(), ..Reviewed::default() },
            repeats: Repeats::default(),
            products: HashMap::new(),
            current_file: None,
        }
    }

    fn add(&mut self, review: &Review, prediction: &Prediction, later: Option<&Prediction>) -> &Entry {
        let source = self.source(&review.place.file);
        let product = review.product.as_deref().map(|name| self.product(name));
        let wanted = product.map_or_else(|| self.scope.has_product(None), |(_, wanted)| wanted);
        let date = review.date.map(|date| date.day);
        let ModelCard { labels, taxonomy, .. } = self.card;
        let verdict = Verdict::new(prediction, labels);
        let follow_up = review.follow_up.as_deref().zip(later).map(|(text, later)| {
            let (verdict, clauses) = (Verdict::new(later, labels), Clause::all(later, taxonomy));
            Box::new(FollowUp { text: text.into(), verdict, clauses })
        });

        let entries = &mut self.reviewed.entries;
        let original = self.repeats.original_of(review, verdict.status, entries.len());
        // The copy may have been collected later, after the buyer had more to say.
        if let Some(original) = original
            && let Some(later) = &follow_up
            && entries[original].follow_up.as_ref().is_none_or(|known| later.has_alert() && !known.has_alert())
        {
            entries[original].follow_up.clone_from(&follow_up);
        }
        entries.push_mut(Entry {
            row: review.row as usize,
            source,
            text: review.text.as_str().into(),
            verdict,
            clauses: Clause::all(prediction, taxonomy),
            follow_up,
            stars: review.stars,
            date,
            product: product.map(|(index, _)| index),
            repeat: original.is_some(),
            in_scope: wanted && self.scope.has_date(date),
        })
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

    fn product(&mut self, name: &str) -> (usize, bool) {
        if let Some(&known) = self.products.get(name) {
            return known;
        }
        let product = (self.products.len(), self.scope.has_product(Some(name)));
        self.products.insert(name.to_owned(), product);
        product
    }

    fn into_reviewed(self) -> Reviewed {
        let mut products = vec![String::new(); self.products.len()];
        for (name, (index, _)) in self.products {
            products[index] = name;
        }
        Reviewed { products, ..self.reviewed }
    }
}
