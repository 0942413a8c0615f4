//! Progress and messages on standard error, and text that is safe to show.

use std::fmt::Display;
use std::io::Write;
use std::sync::Mutex;

use haoping::Download;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// One line in which a review can neither move the cursor nor turn the text around.
pub fn printable(text: &str) -> String {
    let is_direction_mark = |c| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let harmless = |c: char| match c {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        _ if c.is_control() || is_direction_mark(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(harmless).collect()
}

/// Writes a message, which may quote a file. A closed standard error is no reason to stop.
pub fn note(message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "{}", lines.join("\n"));
}

/// A bar with the time left, drawn only on a terminal and cleared when dropped. With no length it is a spinner.
pub fn progress_bar(length: Option<u64>) -> ProgressBar {
    match length {
        Some(length) => styled(ProgressBar::new(length), "{bar:30} {percent:>3}%, {eta} left  {wide_msg}"),
        None => styled(ProgressBar::no_length(), "{spinner} {wide_msg}"),
    }
}

/// For work whose caller knows better how long is left.
pub fn plain_bar(length: u64) -> ProgressBar {
    styled(ProgressBar::new(length), "{bar:30} {wide_msg}")
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Shows each file that is downloaded.
#[derive(Default)]
pub struct Downloads(Mutex<Option<(String, ProgressBar)>>);

impl Downloads {
    pub fn show(&self, download: &Download) {
        let Ok(mut current) = self.0.lock() else { return };
        current.take_if(|(file, _)| file != download.file);
        let (_, bar) = current.get_or_insert_with(|| {
            let size = download.total.map(|total| format!(" ({})", indicatif::DecimalBytes(total)));
            note(format_args!("downloading {}{}", download.file, size.unwrap_or_default()));
            (download.file.into(), progress_bar(download.total))
        });
        bar.set_position(download.done);
        if Some(download.done) == download.total {
            bar.finish_and_clear();
        }
    }
}

/// Lines of aligned columns: the first to the left and the others to the right.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| console::measure_text_width(cell)).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let sides = std::iter::once(console::Alignment::Left).chain(std::iter::repeat(console::Alignment::Right));
        let cells =
            row.iter().zip(&widths).zip(sides).map(|((cell, &width), side)| console::pad_str(cell, width, side, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
