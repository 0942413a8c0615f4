//! A teacher's logits for many texts. They cost far more than a student's epoch, so they are kept in
//! a file: a line that names the teacher, then a record for each text, added as it is read.

use std::fs::{File, OpenOptions};
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

use bytemuck::Pod;
use foldhash::{HashMap, HashSet};
use half::f16;
use rayon::prelude::*;

use super::{Event, Observer};
use crate::dataset::{Digest, digest};
use crate::storage::tensors::fingerprint;
use crate::{Error, Model, Result, batching};

pub(super) struct Answer {
    classes: Vec<f32>,
    /// Where each clause starts in the text, which is how models with other tokens find it.
    starts: Vec<u32>,
    tags: Vec<f16>,
}

impl Answer {
    pub fn probabilities(&self) -> Vec<f32> {
        batching::probabilities(&self.classes)
    }

    /// The logits of the clause that starts there, if the teacher read it.
    pub fn tags(&self, start: usize) -> Option<&[f16]> {
        let clause = self.starts.binary_search(&(start as u32)).ok()?;
        self.tags.chunks_exact(self.tags.len() / self.starts.len()).nth(clause)
    }

    fn write(&self, key: &Digest, file: &mut impl Write) -> std::io::Result<()> {
        file.write_all(key)?;
        file.write_all(bytemuck::bytes_of(&(self.starts.len() as u16)))?;
        file.write_all(bytemuck::cast_slice(&self.classes))?;
        file.write_all(bytemuck::cast_slice(&self.starts))?;
        file.write_all(bytemuck::cast_slice(&self.tags))
    }

    /// Also gives the record's length in bytes.
    fn read(file: &mut impl Read, classes: usize, tags: usize) -> std::io::Result<(Digest, Self, usize)> {
        fn numbers<T: Pod>(file: &mut impl Read, count: usize, length: &mut usize) -> std::io::Result<Vec<T>> {
            let mut numbers = vec![T::zeroed(); count];
            *length += size_of_val(&numbers[..]);
            file.read_exact(bytemuck::cast_slice_mut(&mut numbers)).map(|()| numbers)
        }
        let mut length = 0;
        let key = numbers::<Digest>(file, 1, &mut length)?[0];
        let clauses = usize::from(numbers::<u16>(file, 1, &mut length)?[0]);
        let (classes, starts) = (numbers(file, classes, &mut length)?, numbers(file, clauses, &mut length)?);
        Ok((key, Self { classes, starts, tags: numbers(file, clauses * tags, &mut length)? }, length))
    }
}

#[derive(Default)]
pub(super) struct Answers(HashMap<Digest, Answer>);

/// Tells teachers apart by all that their answers depend on.
pub(super) fn signature(teacher: &Model) -> String {
    let settings = serde_json::to_string(&teacher.manifest.text).expect("settings have only string keys");
    fingerprint([&teacher.info().hash, &settings].into_iter())
}

impl Answers {
    /// Asks the teacher about those of `texts` that `store` does not hold yet.
    pub fn gather(teacher: &Model, texts: &[&str], store: Option<&Path>, observer: &dyn Observer) -> Result<Self> {
        let mut answers = Self::default();
        let mut file = store.map(|path| Ok::<_, Error>((answers.load(path, teacher)?, path))).transpose()?;
        let mut seen: HashSet<_> = answers.0.keys().copied().collect();
        let keyed: Vec<_> = teacher.install(|| texts.par_iter().map(|&text| (digest(text), text)).collect());
        let missing: Vec<_> = keyed.into_iter().filter(|(key, _)| seen.insert(*key)).map(|(_, text)| text).collect();
        let mut done = 0;
        for round in teacher.rounds(&missing, |text| text) {
            if observer.should_stop() {
                return Err(Error::Interrupted { step: 0, steps: 0 });
            }
            let read = teacher.read(round, |text, reading| {
                let starts = reading.clauses.iter().map(|clause| clause.span.start as u32).collect();
                let tags = reading.logits.tags.into_iter().map(f16::from_f32).collect();
                (digest(text), Answer { classes: reading.logits.classes, starts, tags })
            })?;
            if let Some((file, path)) = &mut file {
                let mut file = BufWriter::with_capacity(1 << 18, file);
                let written = read.iter().try_for_each(|(key, answer)| answer.write(key, &mut file));
                written.and_then(|()| file.flush()).map_err(Error::io(path))?;
            }
            answers.0.extend(read);
            done += round.len();
            observer.event(Event::Teaching { done, texts: missing.len() });
        }
        Ok(answers)
    }

    /// Returns the file, ready to be added to. A record that a crash cut short is dropped.
    fn load(&mut self, path: &Path, teacher: &Model) -> Result<File> {
        let header = format!("haoping answers of {}\n", signature(teacher));
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(path).map_err(Error::io(path))?;
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::OutputLocked(path.into()));
        }
        let (mut reader, mut found) = (BufReader::new(&file), Vec::new());
        reader.by_ref().take(header.len() as u64).read_to_end(&mut found).map_err(Error::io(path))?;
        if found.is_empty() {
            return file.write_all(header.as_bytes()).map(|()| file).map_err(Error::io(path));
        }
        if found != header.as_bytes() {
            return Err(Error::bad_file(
                path,
                "it does not hold this teacher's answers; choose another --answers file",
            ));
        }
        let (network, mut whole) = (&teacher.manifest.network, header.len());
        loop {
            match Answer::read(&mut reader, network.classes, network.tags) {
                Ok((key, answer, length)) => {
                    self.0.insert(key, answer);
                    whole += length;
                }
                Err(end) if end.kind() == std::io::ErrorKind::UnexpectedEof => break,
                Err(cause) => return Err(Error::io(path)(cause)),
            }
        }
        // A file that is open for appending cannot be cut on Windows.
        OpenOptions::new()
            .write(true)
            .open(path)
            .and_then(|file| file.set_len(whole as u64))
            .map_err(Error::io(path))?;
        Ok(file)
    }

    pub fn get(&self, text: &str) -> Option<&Answer> {
        self.0.get(&digest(text))
    }
}
