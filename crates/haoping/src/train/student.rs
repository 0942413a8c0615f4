//! The last work on a distilled model: its probabilities are calibrated, and its weights made small.

use std::path::Path;

use haoping_nn::{Network, Role, Values};

use super::row::Row;
use crate::storage::tensors::TensorFile;
use crate::storage::writing::{self, Form};
use crate::{Result, Runtime, batching};

/// Fewer dev rows would fit their own noise.
const LEAST_ROWS: usize = 200;

/// Rewrites the weights at `path`. Doing so twice changes next to nothing.
pub(super) fn finish(path: &Path, network: &Network, dev: &[Row], runtime: Runtime) -> Result<()> {
    let (file, specs) = (TensorFile::open(path)?, network.weights());
    let read = || specs.iter().map(|spec| file.get(&spec.name, &spec.shape)).collect::<Result<Vec<Values>>>();
    let mut factor = 1.0;
    if dev.len() >= LEAST_ROWS {
        let reviews: Vec<_> = dev.iter().map(|row| &row.tokens).collect();
        let logits = batching::logits(&*runtime.predictor(network.clone(), read()?)?, &reviews)?;
        factor = best_factor(&logits.into_iter().map(|logits| logits.classes).collect::<Vec<_>>(), |row, class| {
            dev[row].target(class)
        });
    }
    let mut all = Vec::new();
    for (spec, values) in specs.iter().zip(read()?) {
        let factor = if spec.name.starts_with("classifier.") { factor } else { 1.0 };
        let form = match spec.role {
            // Naive Bayes keeps large log-likelihoods there, whose small differences are all that counts.
            Role::SparseTable | Role::Table if spec.shape[1] >= 32 => Form::Int8Rows,
            Role::Matrix => Form::F16,
            _ => Form::F32,
        };
        let values: Vec<_> = (*values).as_ref().iter().map(|value| value * factor).collect();
        all.extend(writing::store(&spec.name, &spec.shape, values.into(), form));
    }
    drop(file);
    writing::write(path, &all, None)
}

/// Temperature scaling: the factor on the logits, from a third to three, with the least cross-entropy.
fn best_factor(logits: &[Vec<f32>], target: impl Fn(usize, usize) -> f32) -> f32 {
    let loss = |factor: f32| {
        let of_row = |(row, logits): (usize, &Vec<f32>)| {
            let scaled: Vec<_> = logits.iter().map(|logit| logit * factor).collect();
            -batching::log_probabilities(&scaled).enumerate().map(|(class, log)| target(row, class) * log).sum::<f32>()
        };
        logits.iter().enumerate().map(of_row).sum::<f32>()
    };
    let tried = (-50..=50).map(|step| 3f32.powf(step as f32 / 50.0)).map(|factor| (loss(factor), factor));
    tried.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1.0, |(_, factor)| factor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_claims_nine_in_ten_and_gets_three_in_four_is_halved() {
        let logits = vec![vec![9f32.ln(), 0.0]; 4];
        let factor = best_factor(&logits, |row, class| f32::from((row == 0) == (class == 1)));
        assert!((factor - 0.5).abs() < 0.01, "{factor}");
    }
}
