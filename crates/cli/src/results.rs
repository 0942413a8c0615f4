//! The forms in which `predict` writes its results.

use std::io::Write;
use std::path::Path;

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use haoping::{Mark, Polarity, Prediction, Scored};
use haoping_table::{Cell, CsvWriter};
use rayon::prelude::*;

use crate::terminal::printable;

/// Columns of a terminal that a review's text may take in the table.
const TEXT_WIDTH: usize = 60;
/// Wide enough for any status, and any score.
const LABEL_WIDTH: usize = 11;
const SCORE_WIDTH: usize = 5;
const ROWS_PER_TASK: usize = 256;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Jsonl,
    Csv,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "csv" => Some(Self::Csv),
            _ => None,
        }
    }
}

pub struct Layout<'a> {
    pub format: Format,
    pub labels: &'a [String],
    pub has_ids: bool,
    pub on_terminal: bool,
    pub to_file: bool,
    pub explained: bool,
}

/// Each alert and mention once: `danger, appearance+, logistics- slow-delivery`.
fn findings<'a>(predictions: impl Iterator<Item = &'a Prediction> + Clone) -> String {
    let alerts =
        predictions.clone().flat_map(|prediction| &prediction.alerts).map(|alert| alert.kind.as_str().to_owned());
    let mentions = predictions.flat_map(|prediction| &prediction.aspects).map(|mention| {
        let sign = if mention.polarity == Polarity::Positive { '+' } else { '-' };
        format!("{}{sign} {}", mention.aspect, mention.issue.as_deref().unwrap_or_default()).trim_end().to_owned()
    });
    let mut distinct = Vec::new();
    for finding in alerts.chain(mentions) {
        if !distinct.contains(&finding) {
            distinct.push(finding);
        }
    }
    distinct.join(", ")
}

/// `text`, which stands `start` code points into its cell, with 【】 around each run of marked words.
fn marked(text: &str, marks: &[Mark], start: usize) -> String {
    let mut shown = String::new();
    for (c, at) in text.chars().zip(start..) {
        let (opens, closes) =
            (|at| marks.iter().any(|mark| mark.start == at), |at| marks.iter().any(|mark| mark.end == at));
        shown.extend((opens(at) && !closes(at)).then_some('【'));
        shown.push(c);
        shown.extend((closes(at + 1) && !opens(at + 1)).then_some('】'));
    }
    printable(&shown)
}

impl Layout<'_> {
    pub fn header(&self) -> anyhow::Result<Vec<u8>> {
        Ok(match self.format {
            Format::Jsonl => Vec::new(),
            Format::Table => {
                let labels = self.labels.iter().map(|label| printable(label));
                (self.table_line("row", "label", labels, "text") + "\n").into()
            }
            Format::Csv => {
                let mut csv = if self.to_file { CsvWriter::with_bom(Vec::new())? } else { CsvWriter::new(Vec::new()) };
                let ids = self.has_ids.then_some("id");
                let scores = self.labels.iter().map(String::as_str);
                let header = ["row"].into_iter().chain(ids).chain(["text", "status", "label"]).chain(scores);
                let header =
                    header.chain(["follow_up", "follow_up_label", "aspects"]).chain(self.explained.then_some("words"));
                csv.write_header(&header.collect::<Vec<_>>())?;
                csv.finish()?
            }
        })
    }

    /// The rows as they are written, in parts that are made in parallel.
    pub fn parts(&self, rows: Vec<Scored>) -> anyhow::Result<Vec<Vec<u8>>> {
        rows.into_par_iter().chunks(ROWS_PER_TASK).map(|rows| self.part(&rows)).collect()
    }

    fn part(&self, rows: &[Scored]) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self.format {
            Format::Table => {
                for Scored { review, prediction, follow_up } in rows {
                    writeln!(bytes, "{}", self.table_row(&review.row.to_string(), prediction, &review.text, 0))?;
                    if let Some((prediction, text)) = follow_up.as_ref().zip(review.follow_up.as_ref()) {
                        writeln!(bytes, "{}", self.table_row("+", prediction, text, review.follow_up_start))?;
                    }
                }
            }
            Format::Jsonl => {
                for scored in rows {
                    serde_json::to_writer(&mut bytes, &scored.json(self.labels))?;
                    bytes.push(b'\n');
                }
            }
            Format::Csv => {
                let mut csv = CsvWriter::new(&mut bytes);
                rows.iter().try_for_each(|scored| csv.write_row(&self.csv_row(scored)))?;
                csv.finish()?;
            }
        }
        Ok(bytes)
    }

    fn label(&self, prediction: &Prediction) -> Option<&str> {
        prediction.best().map(|best| self.labels[best].as_str())
    }

    fn csv_row(&self, Scored { review, prediction, follow_up }: &Scored) -> Vec<Cell> {
        let text = |text: Option<&str>| Cell::from(text.unwrap_or_default());
        let mut cells = vec![Cell::from(review.row.to_string().as_str())];
        cells.extend(self.has_ids.then(|| text(review.id.as_deref())));
        cells.extend([Some(&*review.text), Some(prediction.status.as_str()), self.label(prediction)].map(text));
        let score = |index| prediction.scores.get(index).map(|score: &f32| format!("{score:.6}"));
        cells.extend((0..self.labels.len()).map(|index| text(score(index).as_deref())));
        cells.extend([review.follow_up.as_deref(), follow_up.as_ref().and_then(|later| self.label(later))].map(text));
        let both = || [prediction].into_iter().chain(follow_up);
        cells.push(text(Some(&findings(both()))));
        let words =
            both().flat_map(|prediction| prediction.explanation.iter().flatten()).map(|mark| mark.text.as_str());
        cells.extend(self.explained.then(|| text(Some(&words.collect::<Vec<_>>().join(" ")))));
        cells
    }

    fn table_row(&self, row: &str, prediction: &Prediction, text: &str, start: usize) -> String {
        let scores =
            (0..self.labels.len()).map(|index| prediction.scores.get(index).map_or("-".into(), |s| format!("{s:.3}")));
        let mut text = match &prediction.explanation {
            Some(marks) => marked(text, marks, start),
            None if self.on_terminal => truncate_str(&printable(text), TEXT_WIDTH, "…").into(),
            None => printable(text),
        };
        let findings = findings([prediction].into_iter());
        if !findings.is_empty() {
            text = format!("{text}  ({})", printable(&findings));
        }
        self.table_line(row, self.label(prediction).unwrap_or(prediction.status.as_str()), scores, &text)
    }

    fn table_line(&self, row: &str, label: &str, scores: impl Iterator<Item = String>, text: &str) -> String {
        let widths = || self.labels.iter().map(|label| measure_text_width(label));
        let label = printable(label);
        let mut line =
            format!("{row:>5}  {}", pad_str(&label, widths().fold(LABEL_WIDTH, usize::max), Alignment::Left, None));
        for (score, width) in scores.zip(widths()) {
            line = line + "  " + &pad_str(&score, width.max(SCORE_WIDTH), Alignment::Right, None);
        }
        line + "  " + text
    }
}
