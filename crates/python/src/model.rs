//! A loaded model, and the jobs that it does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use haoping::{LoadOptions, ModelInfo, Prediction, Terms};
use haoping_cli::{ColumnOptions, Lang, RuntimeOptions};
use haoping_report::{Collected, Scope};
use haoping_table::{NaiveDate, Purpose, Source};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use rayon::prelude::*;
use serde_json::json;

use crate::failure::Result;
use crate::job::{self, Caller};
use crate::options::{Reviews, parse, read_dataset};

/// Rounds of prediction grow until they fill every core, and stay short enough for Ctrl-C to be prompt.
const FIRST_ROUND_BYTES: usize = 1 << 11;
const MOST_ROUND_BYTES: usize = 1 << 22;
const QUICK_ROUND: Duration = Duration::from_millis(400);
/// What a text weighs in a round beside its bytes.
const ROW_BYTES: usize = 16;
const ROWS_PER_TASK: usize = 256;

#[derive(clap::Args)]
struct Loading {
    #[arg(long)]
    max_tokens: Option<usize>,
    #[command(flatten)]
    runtime: RuntimeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

#[derive(clap::Args)]
struct Analysis {
    #[arg(long, value_enum, default_value = "zh", ignore_case = true)]
    lang: Lang,
    #[arg(long, value_parser = haoping_report::first_day)]
    since: Option<NaiveDate>,
    #[arg(long, value_parser = haoping_report::last_day)]
    until: Option<NaiveDate>,
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    product: Vec<String>,
    #[arg(long, default_value = "auto", value_parser = ["auto", "together", "by-rating"])]
    collected: String,
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    columns: ColumnOptions,
}

#[pyclass(frozen, module = "haoping._native")]
pub struct Model {
    model: Arc<haoping::Model>,
    /// The process that has the model's threads.
    process: u32,
}

impl Drop for Model {
    /// Ending threads that a fork left behind could wait on a lock that one of them held.
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.model.clone());
        }
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, name: String, terms: Option<String>, arguments: Vec<String>) -> PyResult<Self> {
        let Loading { max_tokens, runtime, columns } = parse(arguments)?;
        job::run(py, move |caller| {
            let terms = terms.as_deref().map(Terms::parse).transpose()?;
            let options = LoadOptions { runtime: runtime.runtime(), max_tokens, labels: columns.labels(), terms };
            let model = haoping::Model::load_with_progress(&name, &options, &|_| caller.leave_if_given_up())?;
            Ok(Self { model: model.into(), process: std::process::id() })
        })
    }

    /// Whether it was loaded before a fork, and so has no threads to work with.
    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    fn labels(&self) -> Vec<String> {
        self.model.labels().into()
    }

    /// Needs no threads, so it also works after a fork.
    fn info(&self, py: Python) -> String {
        let ModelInfo { name, hash, architecture, trained_on, scores, .. } = py.detach(|| self.model.info());
        let aspects = &self.model.taxonomy().aspects;
        let info = json!({
            "name": name, "hash": hash, "architecture": architecture,
            "trained_on": trained_on, "scores": scores, "aspects": aspects,
        });
        info.to_string()
    }

    /// Calls `receive` with each round of results, as JSON Lines with no line break at the end.
    fn predict(&self, py: Python, texts: Vec<Bound<PyString>>, explain: bool, receive: Bound<PyAny>) -> PyResult<()> {
        let (model, texts) = (self.model.clone(), texts.iter().map(text).collect::<PyResult<Vec<_>>>()?);
        let work = move |caller: &Caller| predict_in_rounds(&model, &texts, explain, caller);
        job::run_delivering(py, work, |lines| receive.call1((lines,)).map(drop))
    }

    fn evaluate(&self, py: Python, reviews: Reviews, arguments: Vec<String>) -> PyResult<String> {
        let (model, source, columns) = (self.model.clone(), reviews.into(), parse(arguments)?);
        job::run(py, move |caller| {
            let dataset = read_dataset(&source, &columns, caller)?;
            let mut scores = json!(model.evaluate(&dataset, |_| caller.leave_if_given_up())?);
            scores["dropped"] = json!(dataset.dropped());
            Ok(scores.to_string())
        })
    }

    fn analyze(&self, py: Python, reviews: Vec<Reviews>, output: PathBuf, arguments: Vec<String>) -> PyResult<String> {
        let Analysis { lang, since, until, product, collected, explain, columns } = parse(arguments)?;
        let options = haoping_report::Options {
            output,
            language: lang.language(),
            scope: Scope { since, until, products: product },
            collected: match collected.as_str() {
                "together" => Collected::Together,
                "by-rating" => Collected::ByRating,
                _ => Collected::Auto,
            },
            explain,
            read: columns.read_options(Purpose::Analyze),
        };
        let (model, sources) = (self.model.clone(), reviews.into_iter().map(Source::from).collect::<Vec<_>>());
        job::run(py, move |caller| {
            let summary = haoping_report::analyze(&sources, &*model, &options, |_| caller.leave_if_given_up())?;
            summary.notes.iter().for_each(|note| caller.warn(note));
            Ok(serde_json::to_string(&summary).expect("a summary has only string keys"))
        })
    }
}

/// Half an emoji, as a cut text may hold, becomes one replacement character, so that offsets stay true.
fn text(text: &Bound<PyString>) -> PyResult<String> {
    // Borrowing the text instead would leave a UTF-8 copy inside each of the caller's strings.
    if let Ok(bytes) = text.encode_utf8() {
        return Ok(String::from_utf8_lossy(bytes.as_bytes()).into_owned());
    }
    let points = text.call_method1("encode", ("utf-32-le", "surrogatepass"))?.cast_into::<PyBytes>()?;
    let character = |&point| char::from_u32(u32::from_le_bytes(point)).unwrap_or(char::REPLACEMENT_CHARACTER);
    Ok(points.as_bytes().as_chunks().0.iter().map(character).collect())
}

fn predict_in_rounds(model: &haoping::Model, mut texts: &[String], explain: bool, caller: &Caller) -> Result<()> {
    let mut budget = FIRST_ROUND_BYTES;
    while !texts.is_empty() && !caller.gave_up() {
        let (started, mut bytes) = (Instant::now(), 0);
        let fits = |text: &&String| {
            let has_room = bytes < budget;
            bytes += text.len() + ROW_BYTES;
            has_room
        };
        let round;
        (round, texts) = texts.split_at(texts.iter().take_while(fits).count());
        let mut predictions = model.predict(round)?;
        if explain {
            model.explain(round, &mut predictions)?;
        }
        // Rows with no review are quick whatever the model, so they say nothing of its speed.
        let scored = predictions.iter().filter(|prediction| prediction.best().is_some()).count();
        caller.deliver(json_lines(model, predictions));
        if started.elapsed() < QUICK_ROUND && 8 * scored >= round.len() {
            budget = MOST_ROUND_BYTES.min(2 * budget);
        }
    }
    Ok(())
}

/// With no line break at the end.
fn json_lines(model: &haoping::Model, predictions: Vec<Prediction>) -> Vec<u8> {
    let part = |predictions: Vec<Prediction>| {
        let mut lines = Vec::new();
        for prediction in predictions {
            serde_json::to_writer(&mut lines, &prediction.json(model.labels())).expect("a result has only string keys");
            lines.push(b'\n');
        }
        lines
    };
    let mut lines = match predictions.len() {
        ..=ROWS_PER_TASK => part(predictions),
        _ => model.install(|| predictions.into_par_iter().chunks(ROWS_PER_TASK).map(part).collect::<Vec<_>>()).concat(),
    };
    lines.pop();
    lines
}
