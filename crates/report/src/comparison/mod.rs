//! A comparison of models as a table, a page and JSON.

mod chart;

use std::io::Write;
use std::path::{Path, PathBuf};

use askama::Template;
use haoping::compare::{Comparison, Pair, Row, Spread};
use haoping::train::Epoch;
use haoping_table::OutputFile;

use crate::{Error, Language, Result};
use chart::{Chart, Line};

/// Writes `comparison.html`, `.md` and `.json` in `folder`, and returns the page's path.
pub fn write(comparison: &Comparison, folder: &Path, language: Language) -> Result<PathBuf> {
    let json = serde_json::to_string_pretty(comparison).expect("a comparison has only string keys");
    let page = Page { comparison, language }.render()?;
    for (extension, text) in [("json", json), ("md", markdown(&table(comparison, language))), ("html", page)] {
        let path = folder.join("comparison").with_extension(extension);
        let mut file = OutputFile::create(&path, &[])?;
        writeln!(file, "{text}").map_err(|cause| Error::Write { path, cause })?;
        file.commit()?;
    }
    Ok(folder.join("comparison.html"))
}

/// A header, then a row for each model, best first.
pub fn table(comparison: &Comparison, language: Language) -> Vec<Vec<String>> {
    let header = language.pick(
        ["模型", "种子数", "精确率", "召回率", "F1", "与最优之差（95% 区间）", "超出噪声", "训练秒数", "条/秒", "MB"],
        [
            "model",
            "seeds",
            "precision",
            "recall",
            "F1",
            "to the best (95%)",
            "beyond noise",
            "train s",
            "reviews/s",
            "MB",
        ],
    );
    let line = |row: &Row| {
        let pair = comparison.pair(row, &comparison.rows[0]);
        let verdict =
            |pair: &Pair| if pair.beyond_noise { language.pick("是", "yes") } else { language.pick("否", "no") };
        vec![
            row.name.clone(),
            row.runs.len().to_string(),
            spread(row.precision),
            spread(row.recall),
            spread(row.f1),
            pair.map(|pair| format!("{} ± {}", difference(pair), margin(pair))).unwrap_or_default(),
            pair.map(verdict).unwrap_or_default().into(),
            format!("{:.1}", row.training_seconds),
            format!("{:.0}", row.reviews_per_second),
            format!("{:.1}", row.bytes / 1e6),
        ]
    };
    std::iter::once(header.map(String::from).into()).chain(comparison.rows.iter().map(line)).collect()
}

fn spread(Spread { mean, deviation }: Spread) -> String {
    format!(
        "{:.1}{}",
        100.0 * mean,
        deviation.map(|deviation| format!(" ± {:.1}", 100.0 * deviation)).unwrap_or_default()
    )
}

fn difference(pair: &Pair) -> String {
    format!("{:+.1}", 100.0 * pair.difference)
}

fn margin(pair: &Pair) -> String {
    format!("{:.1}", 100.0 * (pair.interval[1] - pair.difference))
}

fn markdown(table: &[Vec<String>]) -> String {
    let mut lines: Vec<_> = table.iter().map(|row| format!("| {} |", row.join(" | "))).collect();
    lines.insert(1, format!("|---|{}", "--:|".repeat(table[0].len() - 1)));
    lines.join("\n")
}

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'a> {
    comparison: &'a Comparison,
    language: Language,
}

impl Page<'_> {
    fn t(&self, chinese: &'static str, english: &'static str) -> &'static str {
        self.language.pick(chinese, english)
    }

    /// The loss and the dev recall of each seed, by epoch.
    fn charts(&self, row: &Row) -> [Chart; 2] {
        let lines = |class, value: fn(&Epoch) -> f64| {
            row.runs.iter().map(move |run| Line { class, values: run.history.iter().map(value).collect() })
        };
        let trained = row.runs.iter().any(|run| run.history.iter().any(|epoch| epoch.tokens > 0));
        let losses = lines("neutral", |epoch| epoch.train_loss)
            .filter(|_| trained)
            .chain(lines("negative", |epoch| epoch.dev_loss));
        [
            Chart::new(
                self.t("损失（灰：训练集，橙：验证集）", "Loss (grey: training, orange: dev)"),
                losses.collect(),
            ),
            Chart::new(
                self.t("验证集宏平均召回率", "Macro recall on dev"),
                lines("positive", |epoch| epoch.dev_macro_recall).collect(),
            ),
        ]
    }

    /// The mean count over seeds, and its share of the true class.
    fn confusion(&self, row: &Row, truth: &usize, predicted: &usize) -> (f64, f64) {
        let total = |count: &dyn Fn(&[u64]) -> u64| {
            row.runs.iter().map(|run| count(&run.evaluation.confusion[*truth])).sum::<u64>() as f64
        };
        let count = total(&|counts| counts[*predicted]);
        (count / row.runs.len() as f64, count / total(&|counts| counts.iter().sum()).max(1.0))
    }
}
