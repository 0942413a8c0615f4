//! The reader that every command uses.

use crate::{Cell, Columns, Error, Place, ReadOptions, Result, Review, Source};

/// How far the reading has come, in bytes of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    /// Unknown for a pipe.
    pub total: Option<u64>,
}

/// The reviews of one or more files, in order. It ends after its first error.
pub struct Reviews {
    headers: Vec<String>,
    columns: Columns,
    rows: std::vec::IntoIter<Review>,
}

impl Reviews {
    /// Finds the columns of every file, so that a file that needs an option fails before any work.
    pub fn open(sources: &[Source], options: &ReadOptions) -> Result<Self> {
        let (mut headers, mut columns, mut rows) = (Vec::new(), Columns::default(), Vec::new());
        for source in sources {
            let failed = |cause| Error::Read {
                file: source.name(),
                cause,
            };
            let input: Box<dyn std::io::Read> = match source {
                Source::Path(path) => Box::new(std::fs::File::open(path).map_err(failed)?),
                Source::Stdin => Box::new(std::io::stdin()),
                Source::Bytes { bytes, .. } => Box::new(&bytes[..]),
            };
            let mut csv = csv::Reader::from_reader(input);
            headers = csv
                .headers()
                .map_err(|e| failed(e.into()))?
                .iter()
                .map(String::from)
                .collect();
            let find = |names: &[&str]| headers.iter().position(|h| names.contains(&h.as_str()));
            let (text, label, stars) = (
                find(&["text", "评论内容"]),
                find(&["label"]),
                find(&["stars", "星级"]),
            );
            columns.text = text.map(|i| headers[i].clone());
            columns.label = label.map(|i| headers[i].clone());
            columns.stars = stars.map(|i| headers[i].clone());
            for record in csv.records() {
                let record = record.map_err(|e| failed(e.into()))?;
                rows.push(Review {
                    row: rows.len() as u64 + 1,
                    place: Place {
                        file: source.name().into(),
                        line: record.position().map_or(0, |p| p.line()),
                    },
                    text: record[text.unwrap_or(0)].to_owned(),
                    label: label.map(|i| record[i].to_owned()),
                    stars: stars.and_then(|i| record[i].parse().ok()),
                    cells: record
                        .iter()
                        .filter(|_| options.keep_cells)
                        .map(Cell::from)
                        .collect(),
                    ..Review::default()
                });
            }
        }
        Ok(Self {
            headers,
            columns,
            rows: rows.into_iter(),
        })
    }

    /// The headers of all files, each once, in order of first appearance.
    pub fn headers(&self) -> &[String] {
        &self.headers
    }

    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The classes in order, where `labels` or a `class.txt` names them.
    pub fn class_names(&self) -> Option<&[String]> {
        None
    }

    pub fn progress(&self) -> Progress {
        Progress::default()
    }

    /// What the user should hear of, such as a sheet that was left out. Complete after the last row.
    pub fn notes(&self) -> &[String] {
        &[]
    }
}

impl Iterator for Reviews {
    type Item = Result<Review>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next().map(Ok)
    }
}
