//! `haoping analyze`

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use haoping_report::stats::MIN_REVIEWS;
use haoping_report::{Options, REPORT_FILE, SUMMARY_FILE, Scope, Step, Summary, WORKBOOK_FILE};
use haoping_table::{NaiveDate, Purpose, Source};

use crate::evaluate::percent;
use crate::options::{ColumnOptions, Lang, ModelOptions};
use crate::terminal;

/// Turn a shop's reviews into a report that says what to fix
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  haoping analyze 评论.xlsx\n  \
                        haoping analyze 评论.csv --since 2024-11 --until 2024-11 --product 美的 -o november")]
pub struct Args {
    /// Files of reviews, as they were saved; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The folder for report.html, reviews.xlsx and summary.json [default: ./NAME-report, after the first file]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The report's language
    #[arg(long, value_enum, default_value = "zh", ignore_case = true)]
    lang: Lang,
    /// Count reviews from this day, month or year on, and show the period before beside them
    #[arg(long, value_name = "DATE", value_parser = haoping_report::first_day)]
    since: Option<NaiveDate>,
    /// Count reviews up to the end of this day, month or year
    #[arg(long, value_name = "DATE", value_parser = haoping_report::last_day)]
    until: Option<NaiveDate>,
    /// Count products whose name contains this; may be repeated
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    product: Vec<String>,
    /// How the reviews were collected
    #[arg(long, value_enum, default_value = "auto")]
    collected: Collected,
    /// Mark the words that drove the verdict in each review that the report quotes
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Collected {
    /// Judge from the rows
    Auto,
    /// Whatever their rating: all of them, or a fair sample
    Together,
    /// One rating at a time, so that shares mean nothing
    ByRating,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let sources: Vec<_> = args.files.iter().map(Source::from_arg).collect();
    let model = args.model.load(&args.columns)?;
    let options = Options {
        output: args.output.unwrap_or_else(|| default_output(sources[0].path())),
        language: args.lang.language(),
        scope: Scope { since: args.since, until: args.until, products: args.product },
        collected: match args.collected {
            Collected::Auto => haoping_report::Collected::Auto,
            Collected::Together => haoping_report::Collected::Together,
            Collected::ByRating => haoping_report::Collected::ByRating,
        },
        explain: args.explain,
        read: args.columns.read_options(Purpose::Analyze),
    };
    let mut bar = None;
    let summary = haoping_report::analyze(&sources, &model, &options, |step| match step {
        Step::Scored { rows, input } => {
            let bar = bar.get_or_insert_with(|| terminal::progress_bar(input.total));
            bar.set_position(input.done);
            bar.set_message(format!("{rows} rows"));
        }
        Step::Writing => bar.iter().for_each(|bar| bar.set_message("writing the report")),
    })?;
    drop(bar);

    summary.notes.iter().for_each(terminal::note);
    let mut stdout = std::io::stdout().lock();
    for (label, line) in lines(&summary, &options.output) {
        writeln!(stdout, "{label:<9}{}", terminal::printable(&line))?;
    }
    Ok(())
}

/// Named after the input, so that the report on one file does not replace that on another.
fn default_output(input: Option<&Path>) -> PathBuf {
    let mut name = input.and_then(Path::file_stem).unwrap_or("haoping".as_ref()).to_owned();
    name.push("-report");
    name.into()
}

fn lines(summary: &Summary, folder: &Path) -> Vec<(&'static str, String)> {
    let found = &summary.findings;
    let mut lines = vec![("Columns", columns(summary)), ("Rows", rows(summary)), ("Text", sentiment(summary))];
    lines.extend(alerts(summary));
    for issue in found.issues.iter().flat_map(|issues| &issues.ranked).take(3) {
        lines.push(("Issue", format!("{}: {} of the reviews", issue.found.name.english, issue.found.count.len())));
    }
    if found.collection.by_rating {
        let said = "treated as collected one rating at a time, so no trend or ranking (if not: --collected together)";
        lines.push(("Caution", said.to_owned()));
    } else if found.collection.doubtful {
        let said = "very many one-star reviews; if ratings were fetched separately, add --collected by-rating";
        lines.push(("Caution", said.to_owned()));
    }
    if let Some(stars) = found.stars.as_ref().filter(|stars| stars.model_in_doubt) {
        let opposed = percent(stars.opposed_by_model.share.unwrap_or_default());
        lines.push((
            "Caution",
            format!("the model opposes {opposed}% of the high and low ratings; it may misread these"),
        ));
    }
    for rise in found.trend.iter().flat_map(|trend| &trend.rises) {
        let (share, usual) = (percent(rise.negative.share.unwrap_or_default()), percent(rise.usual_share));
        let (first, last) = (rise.first_period, rise.last_day);
        lines.push(("Rise", format!("{share}% negative from {first} to {last}, against {usual}% before")));
    }
    let products = found.products.iter().flat_map(|products| &products.listed);
    for product in products.filter(|product| product.worse_than_others).take(3) {
        let (share, others) = (percent(product.negative.share.unwrap_or_default()), percent(product.others_share));
        lines.push(("Product", format!("{share}% negative, against {others}% for the others: {}", product.name)));
    }
    lines.push(("Answer", format!("{} of the reviews", found.attention.to_answer.len())));
    let report = folder.join(REPORT_FILE);
    lines.push(("Wrote", format!("{}, with {WORKBOOK_FILE} and {SUMMARY_FILE} beside it", report.display())));
    lines
}

fn alerts(summary: &Summary) -> Vec<(&'static str, String)> {
    const NAMED: usize = 10;
    let Some(alerts) = &summary.findings.alerts else {
        return vec![("Alerts", "not checked: this model cannot find dangers or threats of legal action".to_owned())];
    };
    let kinds = [("Danger", &alerts.danger.rows), ("Legal", &alerts.legal.rows)].into_iter();
    let lines = kinds.filter(|(_, rows)| !rows.is_empty()).map(|(label, rows)| {
        let named: Vec<String> = rows.iter().take(NAMED).map(|row| format!("#{row}")).collect();
        let more = if rows.len() > NAMED { " and more" } else { "" };
        (label, format!("{} of the reviews: {}{more}", rows.len(), named.join(", ")))
    });
    lines.collect()
}

fn columns(summary: &Summary) -> String {
    let used = &summary.columns;
    let main = [("text", &used.text), ("stars", &used.stars), ("date", &used.date), ("product", &used.product)];
    let further = [("follow-up", &used.follow_up), ("id", &used.id)].into_iter().filter(|(_, header)| header.is_some());
    let shown = |(field, header): (_, &Option<String>)| format!("{field}: {}", header.as_deref().unwrap_or("(none)"));
    main.into_iter().chain(further).map(shown).collect::<Vec<_>>().join(", ")
}

fn rows(summary: &Summary) -> String {
    let counted = &summary.findings.counted;
    let others = [
        (counted.placeholder.len(), "placeholder"),
        (counted.empty.len(), "empty"),
        (counted.too_long.len(), "too long"),
        (counted.repeats.len(), "collected twice"),
        (counted.outside_scope, "outside the filter"),
    ];
    let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
    format!("{} read: {} analysed{}", summary.rows.read, counted.analysed.len(), others.collect::<String>())
}

fn sentiment(summary: &Summary) -> String {
    let found = &summary.findings;
    let shares_hold = !found.collection.by_rating && found.counted.analysed.len() >= MIN_REVIEWS;
    let known = found.sentiment.by_polarity().into_iter();
    let known = known.filter(|(polarity, _)| summary.model.has(*polarity));
    let shown = known.map(|(polarity, share)| {
        let percent = share.share.filter(|_| shares_hold).map(|share| format!(" ({}%)", percent(share)));
        format!("{} {}{}", share.count.len(), polarity.as_str(), percent.unwrap_or_default())
    });
    shown.collect::<Vec<_>>().join(", ")
}
