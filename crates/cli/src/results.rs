//! The forms in which `predict` writes its results.

use std::io::Write;
use std::path::Path;

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use haoping::{Prediction, Scored, Status};
use haoping_table::{Cell, CsvWriter};
use serde::Serialize;

use crate::terminal::printable;

/// Columns of a terminal that a review's text may take in the table.
const TEXT_WIDTH: usize = 60;
/// Wide enough for any status, and any score.
const LABEL_WIDTH: usize = 11;
const SCORE_WIDTH: usize = 5;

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
}

enum Sink<'a> {
    Table(&'a mut dyn Write),
    Jsonl(&'a mut dyn Write),
    Csv(Box<CsvWriter<&'a mut dyn Write>>),
}

pub struct Results<'a> {
    layout: &'a Layout<'a>,
    sink: Sink<'a>,
}

impl<'a> Results<'a> {
    pub fn start(output: &'a mut dyn Write, layout: &'a Layout<'a>) -> anyhow::Result<Self> {
        let sink = match layout.format {
            Format::Jsonl => Sink::Jsonl(output),
            Format::Table => {
                writeln!(
                    output,
                    "{}",
                    layout.table_line("row", "label", layout.labels.iter().map(|l| printable(l)), "text")
                )?;
                Sink::Table(output)
            }
            Format::Csv => {
                let mut csv = if layout.to_file { CsvWriter::with_bom(output)? } else { CsvWriter::new(output) };
                let ids = layout.has_ids.then_some("id");
                let scores = layout.labels.iter().map(String::as_str);
                let header = ["row"].into_iter().chain(ids).chain(["text", "status", "label"]).chain(scores);
                csv.write_header(&header.chain(["follow_up", "follow_up_label"]).collect::<Vec<_>>())?;
                Sink::Csv(csv.into())
            }
        };
        Ok(Self { layout, sink })
    }

    /// Writes a round of results, and sends them on at once.
    pub fn write(&mut self, round: &[Scored]) -> anyhow::Result<()> {
        let layout = self.layout;
        match &mut self.sink {
            Sink::Table(output) => {
                for Scored { review, prediction, follow_up } in round {
                    writeln!(output, "{}", layout.table_row(&review.row.to_string(), prediction, &review.text))?;
                    if let Some((prediction, text)) = follow_up.as_ref().zip(review.follow_up.as_ref()) {
                        writeln!(output, "{}", layout.table_row("+", prediction, text))?;
                    }
                }
                Ok(output.flush()?)
            }
            Sink::Jsonl(output) => {
                let mut lines = Vec::new();
                for scored in round {
                    serde_json::to_writer(&mut lines, &layout.json_row(scored))?;
                    lines.push(b'\n');
                }
                output.write_all(&lines)?;
                Ok(output.flush()?)
            }
            Sink::Csv(csv) => {
                round.iter().try_for_each(|scored| csv.write_row(&layout.csv_row(scored)))?;
                Ok(csv.flush()?)
            }
        }
    }
}

#[derive(Serialize)]
struct JsonRow<'a> {
    row: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(flatten)]
    result: JsonResult<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    follow_up: Option<JsonResult<'a>>,
}

#[derive(Serialize)]
struct JsonResult<'a> {
    status: Status,
    label: Option<&'a str>,
    scores: Option<JsonScores<'a>>,
    /// Empty for a model that finds no aspects.
    aspects: [(); 0],
}

struct JsonScores<'a>(&'a [String], &'a [f32]);

impl Serialize for JsonScores<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

impl Layout<'_> {
    fn label(&self, prediction: &Prediction) -> Option<&str> {
        prediction.best().map(|best| self.labels[best].as_str())
    }

    fn json_row<'a>(&'a self, scored: &'a Scored) -> JsonRow<'a> {
        let result = |prediction: &'a Prediction| JsonResult {
            status: prediction.status,
            label: self.label(prediction),
            scores: prediction.best().map(|_| JsonScores(self.labels, &prediction.scores)),
            aspects: [],
        };
        let Scored { review, prediction, follow_up } = scored;
        JsonRow {
            row: review.row,
            id: review.id.as_deref(),
            result: result(prediction),
            follow_up: follow_up.as_ref().map(result),
        }
    }

    fn csv_row(&self, Scored { review, prediction, follow_up }: &Scored) -> Vec<Cell> {
        let text = |text: Option<&str>| Cell::from(text.unwrap_or_default());
        let mut cells = vec![Cell::from(review.row.to_string().as_str())];
        cells.extend(self.has_ids.then(|| text(review.id.as_deref())));
        cells.extend([Some(&*review.text), Some(prediction.status.as_str()), self.label(prediction)].map(text));
        let score = |index| prediction.scores.get(index).map(|score: &f32| format!("{score:.6}"));
        cells.extend((0..self.labels.len()).map(|index| text(score(index).as_deref())));
        cells.extend([review.follow_up.as_deref(), follow_up.as_ref().and_then(|later| self.label(later))].map(text));
        cells
    }

    fn table_row(&self, row: &str, prediction: &Prediction, text: &str) -> String {
        let scores =
            (0..self.labels.len()).map(|index| prediction.scores.get(index).map_or("-".into(), |s| format!("{s:.3}")));
        let text = printable(text);
        let text = if self.on_terminal { truncate_str(&text, TEXT_WIDTH, "…") } else { text.as_str().into() };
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
