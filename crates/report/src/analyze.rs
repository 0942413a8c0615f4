//! The whole job: read, score, sum up, write.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use haoping::Scored;
use haoping_table::{OutputFile, Purpose, ReadOptions, Review, Reviews, Source, WorkbookWriter};

use crate::entry::Entry;
use crate::ledger::Ledger;
use crate::outputs::{NewFolders, Outputs};
use crate::page::{Page, Reasons};
use crate::stats::Findings;
use crate::summary::{GENERATOR, Rows, Summary};
use crate::workbook::ResultColumns;
use crate::{Classifier, Collected, Error, Language, Result, Scope};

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
    progress: impl FnMut(Step),
) -> Result<Summary> {
    std::thread::scope(|scope| {
        // The dictionary takes a tenth of a second to load, which can pass while the rows are scored. It is waited
        // for on every path, since a process that forked meanwhile would never see it finish.
        scope.spawn(|| drop(haoping_text::words("好")));
        run(sources, model, options, progress)
    })
}

fn run(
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

    // One batch is scored while the next is read and the one before is recorded.
    let mut ledger = Ledger::new(&options.scope, &card);
    let mut read = |rows| {
        let batch = reviews.by_ref().take(rows).collect::<Result<Vec<_>, _>>();
        batch.map(|batch| (batch, reviews.progress()))
    };
    let (mut batch_rows, mut rows, mut scored) = (FIRST_BATCH_ROWS, 0, Vec::new());
    let (mut batch, mut input) = read(batch_rows)?;
    while !(batch.is_empty() && scored.is_empty()) {
        let (started, is_last) = (Instant::now(), batch.is_empty());
        rows += batch.len();
        let read_next = || if is_last { Ok((Vec::new(), input)) } else { read(batch_rows) };
        let record_last = || record(scored, &mut ledger, &results, &mut workbook);
        let (recorded, (next, now_scored)) =
            model.install(|| rayon::join(record_last, || rayon::join(read_next, || score(model, batch))));
        scored = recorded.and(now_scored)?;
        if !is_last {
            progress(Step::Scored { rows, input });
        }
        (batch, input) = next?;
        if started.elapsed() < QUICK_BATCH {
            batch_rows = MAX_BATCH_ROWS.min(2 * scored.len()).max(batch_rows);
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
    let page = model.install(|| {
        let page = Page::new(&summary, &reviewed, options.language);
        let reasons = if options.explain { explain(model, &page.quoted()?)? } else { Reasons::new() };
        page.draw(reasons)
    })?;
    // Nobody need wait while a million texts are freed.
    model.install(|| rayon::spawn(|| drop(reviewed)));
    write(&mut outputs.report, &page)?;
    outputs.commit()?;
    Ok(summary)
}

fn score(model: &impl Classifier, batch: Vec<Review>) -> Result<Vec<Scored>> {
    let follow_ups = batch.iter().filter_map(|review| review.follow_up.as_deref());
    let texts: Vec<&str> = batch.iter().map(|review| review.text.as_str()).chain(follow_ups).collect();
    let mut predictions = model.classify(&texts)?;
    let mut later = predictions.split_off(batch.len()).into_iter();
    let scored = batch.into_iter().zip(predictions).map(|(review, prediction)| {
        let follow_up = review.follow_up.as_ref().and_then(|_| later.next());
        Scored { review, prediction, follow_up }
    });
    Ok(scored.collect())
}

fn record(
    scored: Vec<Scored>,
    ledger: &mut Ledger,
    results: &ResultColumns,
    workbook: &mut WorkbookWriter<impl Write + Send>,
) -> Result<()> {
    let cells = ledger.add(scored, |entry, original| (original, results.cells(entry)));
    Ok(cells.into_iter().try_for_each(|(original, results)| workbook.write_row(&original, &results))?)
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
