//! Word vectors from review files.

use haoping_table::{Purpose, ReadOptions, Reviews, Source};
use haoping_text::{CorpusBuilder, Status};
pub use haoping_vectors::{Format, Objective, Prediction, Settings, Vectors};
use rayon::prelude::*;

use crate::{Result, Runtime, Unit};

const TEXTS_AT_ONCE: usize = 1 << 14;

/// Learns from each review and follow-up, cleaned and cut as a model would. `progress` hears the
/// share of training that is done.
pub fn train(
    sources: &[Source],
    options: &ReadOptions,
    unit: Unit,
    settings: &Settings,
    runtime: Runtime,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<(Vectors, Vec<String>)> {
    settings.check()?;
    let mut reviews = Reviews::open(sources, &ReadOptions { purpose: Purpose::Predict, ..options.clone() })?;
    runtime.start()?.install(|| {
        let (mut corpus, mut texts) = (CorpusBuilder::new(unit, false), Vec::new());
        loop {
            let next = || -> Result<Vec<_>> {
                let rows = reviews.by_ref().take(TEXTS_AT_ONCE).collect::<haoping_table::Result<Vec<_>>>()?;
                Ok(rows.into_iter().flat_map(|row| [Some(row.text), row.follow_up]).flatten().collect())
            };
            let is_review = |text: &String| Status::of(text) == Status::Ok;
            let add = || corpus.add(&texts.into_par_iter().filter(is_review).collect::<Vec<_>>());
            texts = rayon::join(next, add).0?;
            if texts.is_empty() {
                return Ok((haoping_vectors::train(&corpus.finish(), settings, progress)?, reviews.notes().to_vec()));
            }
        }
    })
}
