//! The reader that every command uses.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::{io, mem, thread, vec};

use crate::format::{Flow, Stop, Table};
use crate::input::Pass;
use crate::notes::Tally;
use crate::plan::{Plan, plan};
use crate::{Columns, Error, Place, ReadOptions, Result, Review, Role, Source};

/// Rows are handed over in batches of about this much memory.
const BATCH_BYTES: usize = 128 * 1024;

/// How far the reading has come, in bytes of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    /// Unknown for a pipe.
    pub total: Option<u64>,
}

/// The reviews of one or more files, in order. It ends after its first error.
///
/// A thread of its own reads a few batches ahead, and stops when this is dropped.
pub struct Reviews {
    headers: Vec<String>,
    columns: Columns,
    class_names: Option<Vec<String>>,
    notes: Vec<String>,
    progress: Progress,
    batch: vec::IntoIter<(Review, u64)>,
    messages: Option<Receiver<Message>>,
}

enum Message {
    /// Reviews, each with the bytes of input behind it.
    Batch(Vec<(Review, u64)>),
    End(Result<Vec<String>>),
}

impl Reviews {
    /// Finds the columns of every file, so that a file that needs an option fails before any work.
    pub fn open(sources: &[Source], options: &ReadOptions) -> Result<Self> {
        let mut notes = Vec::new();
        let planned = plan(sources, options, &mut notes)?;
        let plans = || planned.iter().map(|(_, plan)| plan);
        let column = |role| plans().map(|plan| plan.layout.header(role)).find(|header| !header.is_empty());

        let (mut headers, mut positions) = (Vec::new(), HashMap::new());
        for header in plans().flat_map(|plan| &plan.layout.structure.headers) {
            positions.entry(header.clone()).or_insert_with(|| {
                headers.push(header.clone());
                headers.len() - 1
            });
        }
        let mut class_names = Vec::new();
        for name in plans().flat_map(|plan| plan.classes.iter().flatten()) {
            if !class_names.contains(name) {
                class_names.push(name.clone());
            }
        }
        let (sender, receiver) = sync_channel(2);
        let reviews = Self {
            headers,
            columns: Columns {
                text: column(Role::Text),
                follow_up: column(Role::FollowUp),
                label: column(Role::Label),
                stars: column(Role::Stars),
                date: column(Role::Date),
                product: column(Role::Product),
                id: column(Role::Id),
            },
            class_names: Some(class_names).filter(|names| !names.is_empty()),
            notes,
            progress: Progress { done: 0, total: planned.iter().map(|(table, _)| table.size).sum() },
            batch: Vec::new().into_iter(),
            messages: Some(receiver),
        };
        let worker = Worker {
            sender,
            positions: options.keep_cells.then_some(positions),
            batch: Vec::new(),
            weight: 0,
            rows: 0,
            bytes: 0,
            closed: false,
        };
        thread::Builder::new()
            .name("review reader".to_owned())
            .spawn(move || worker.run(planned))
            .map_err(|cause| Error::read("the input", cause))?;
        Ok(reviews)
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
        self.class_names.as_deref()
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// What the user should hear of, such as a sheet that was left out. Complete after the last row.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Iterator for Reviews {
    type Item = Result<Review>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some((review, done)) = self.batch.next() {
                self.progress.done = done.min(self.progress.total.unwrap_or(done));
                return Some(Ok(review));
            }
            let end = match self.messages.as_ref()?.recv() {
                Ok(Message::Batch(batch)) => {
                    self.batch = batch.into_iter();
                    continue;
                }
                Ok(Message::End(end)) => end,
                Err(gone) => Err(Error::read("the input", io::Error::other(gone))),
            };
            self.messages = None;
            self.progress.done = self.progress.total.unwrap_or(self.progress.done);
            return end.map(|notes| self.notes.extend(notes)).err().map(Err);
        }
    }
}

struct Worker {
    sender: SyncSender<Message>,
    /// Where each header stands among all headers, if cells are wanted.
    positions: Option<HashMap<String, usize>>,
    batch: Vec<(Review, u64)>,
    weight: usize,
    rows: u64,
    /// The bytes of the tables that are done.
    bytes: u64,
    closed: bool,
}

impl Worker {
    fn run(mut self, planned: Vec<(Table, Plan)>) {
        let mut notes = Vec::new();
        let outcome = planned.into_iter().try_for_each(|(mut table, plan)| {
            if !self.closed {
                notes.extend(self.read(&mut table, &plan)?);
            }
            Ok(())
        });
        if self.flush().is_ok() {
            // Failure means only that nobody is listening any more.
            let _ = self.sender.send(Message::End(outcome.map(|()| notes)));
        }
    }

    fn read(&mut self, table: &mut Table, plan: &Plan) -> Result<Vec<String>> {
        let file = table.name.clone();
        let spread = self.positions.as_ref().map(|all| {
            let own: Vec<usize> = plan.layout.structure.headers.iter().map(|header| all[header]).collect();
            (own, all.len())
        });
        let mut tally = Tally::default();
        plan.layout.scan(table, Pass::Last, &mut tally, |row, tally| {
            let mut review = plan.review(&row, Place { file: file.clone(), line: row.line }, tally)?;
            let done = self.bytes + row.read;
            self.rows += 1;
            self.weight += size_of::<Review>() + row.weight();
            review.row = self.rows;
            if let Some((positions, width)) = &spread {
                review.cells = plan.cells(row, positions, *width);
                self.weight += size_of_val(&review.cells[..]);
            }
            self.batch.push((review, done));
            if self.weight < BATCH_BYTES { Ok(()) } else { self.flush() }
        })?;
        self.bytes += table.size.unwrap_or(0);
        Ok(tally.notes(&file))
    }

    fn flush(&mut self) -> Flow {
        self.weight = 0;
        self.closed = self.sender.send(Message::Batch(mem::take(&mut self.batch))).is_err();
        if self.closed { Err(Stop::Enough) } else { Ok(()) }
    }
}
