//! What a model and a checkpoint remember of the run that made them.

use rayon::prelude::*;
use serde_json::Value;

use super::row::Row;
use super::{Settings, VectorSource};
use crate::model::short_name;
use crate::storage::tensors::fingerprint;

const ROWS_PER_HASH: usize = 1024;

/// The settings, without the paths to local files.
pub(crate) fn record(settings: &Settings) -> Value {
    let mut settings = Settings {
        encoder: settings.encoder.as_deref().map(short_name),
        init: settings.init.as_deref().map(short_name),
        ..settings.clone()
    };
    if let VectorSource::File(path) = &mut settings.vectors {
        *path = short_name(&path.to_string_lossy()).into();
    }
    serde_json::to_value(settings).expect("settings have only string keys")
}

/// All that a resumed run must share with the one that was stopped.
pub(super) fn identity(settings: &Settings, labels: &[String], splits: [&[Row]; 2]) -> Value {
    let mut identity = record(settings);
    identity["labels"] = labels.into();
    for (name, rows) in ["the hash of the training rows", "the hash of the dev rows"].into_iter().zip(splits) {
        let bytes = |row: &Row| {
            let numbers =
                [&[row.label.map_or(u32::MAX, |label| label as u32), row.tokens.ids.len() as u32][..], &row.tokens.ids]
                    .concat();
            [
                bytemuck::cast_slice::<_, u8>(&numbers),
                bytemuck::cast_slice(row.taught.as_ref().map_or(&[], |taught| &taught.probabilities)),
                bytemuck::cast_slice(&row.tags),
            ]
            .concat()
        };
        let parts: Vec<_> = rows.par_chunks(ROWS_PER_HASH).map(|rows| fingerprint(rows.iter().map(bytes))).collect();
        identity[name] = fingerprint(parts.iter()).into();
    }
    identity
}

pub(crate) fn first_difference(before: &Value, now: &Value) -> Option<String> {
    let (key, now) = now.as_object()?.iter().find(|&(key, now)| before[key] != *now)?;
    Some(format!("{key} was {} and is now {now}", before[key]))
}
