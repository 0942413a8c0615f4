//! Whether one model's weighted F1 differs from another's by more than noise.
//!
//! Two things vary: which reviews are in the test set, and the seed. The first is measured by a
//! bootstrap that draws the same rows for both models, the second by the spread over seeds.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

use super::Row;
use crate::metrics::weighted_f1;

const RESAMPLES: usize = 1000;
/// The 97.5th percentile of Student's t, for 1, 2, 3… degrees of freedom.
const T: [f64; 10] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];
const Z: f64 = 1.96;

#[derive(Clone, Debug, Serialize)]
pub struct Pair {
    pub first: String,
    pub second: String,
    /// The first's mean weighted F1 less the second's.
    pub difference: f64,
    /// 95%, for this pair alone.
    pub interval: [f64; 2],
    /// Whether the interval leaves out zero.
    pub beyond_noise: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub mean: f64,
    /// The standard deviation; `None` for a single value.
    pub deviation: Option<f64>,
}

impl Spread {
    pub(super) fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let count = values.clone().count() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let squares: f64 = values.map(|value| (value - mean).powi(2)).sum();
        Self { mean, deviation: (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()) }
    }
}

/// Every ordered pair of rows.
pub(super) fn pairs(rows: &[Row], truth: &[usize], classes: usize) -> Vec<Pair> {
    let resample = |index: usize| {
        let mut rng = ChaCha8Rng::seed_from_u64(index as u64);
        let drawn: Vec<_> = truth.iter().map(|_| rng.random_range(0..truth.len())).collect();
        let score = |predicted: &[usize]| weighted_f1(classes, drawn.iter().map(|&at| (truth[at], predicted[at])));
        rows.iter()
            .map(|row| {
                Spread::of(row.runs.iter().map(|run| score(&run.predicted)).collect::<Vec<_>>().into_iter()).mean
            })
            .collect()
    };
    let resampled: Vec<Vec<f64>> = (0..RESAMPLES).into_par_iter().map(resample).collect();
    let pair = |(a, b): (usize, usize)| {
        let by_rows = Spread::of(resampled.iter().map(|scores| scores[a] - scores[b])).deviation.unwrap_or(0.0);
        let by_seeds = [&rows[a], &rows[b]].map(|row| (row.f1.deviation.unwrap_or(0.0), row.runs.len()));
        let (difference, margin) = (rows[a].f1.mean - rows[b].f1.mean, margin(by_rows, by_seeds));
        let (first, second) = (rows[a].name.clone(), rows[b].name.clone());
        Pair {
            first,
            second,
            difference,
            interval: [difference - margin, difference + margin],
            beyond_noise: difference.abs() > margin,
        }
    };
    (0..rows.len()).flat_map(|a| (0..rows.len()).map(move |b| (a, b))).filter(|(a, b)| a != b).map(pair).collect()
}

/// Half the interval's width. A spread measured on few seeds widens it, by Welch and Satterthwaite's rule.
fn margin(by_rows: f64, by_seeds: [(f64, usize); 2]) -> f64 {
    let variances = by_seeds.map(|(deviation, seeds)| (deviation.powi(2) / seeds as f64, (seeds - 1).max(1) as f64));
    let total = by_rows.powi(2) + variances[0].0 + variances[1].0;
    let doubt: f64 = variances.iter().map(|(variance, freedom)| variance.powi(2) / freedom).sum();
    let freedom = if doubt > 0.0 { (total.powi(2) / doubt).max(1.0) } else { f64::INFINITY };
    // Past the table, the start of t's expansion in one over the freedom is within 0.03.
    T.get(freedom as usize - 1).copied().unwrap_or(Z + 2.5 / freedom) * total.sqrt()
}

#[cfg(test)]
mod tests {
    use super::super::Run;
    use super::*;
    use crate::Evaluation;

    /// A model that, with each seed, misses the rows in one range.
    fn row(name: &str, truth: &[usize], misses: &[std::ops::Range<usize>]) -> Row {
        let run = |missed: &std::ops::Range<usize>| {
            let predicted: Vec<_> =
                truth.iter().enumerate().map(|(at, label)| label ^ usize::from(missed.contains(&at))).collect();
            let evaluation = Evaluation::new(&["a".into(), "b".into()], truth, &predicted);
            Run { seed: 0, evaluation, predicted, history: Vec::new(), reviews_per_second: 0.0, bytes: 0 }
        };
        Row::new(name.into(), serde_json::Value::Null, misses.iter().map(run).collect())
    }

    fn first_pair(first: &[std::ops::Range<usize>], second: &[std::ops::Range<usize>]) -> Pair {
        let truth = [0, 1].repeat(500);
        pairs(&[row("first", &truth, first), row("second", &truth, second)], &truth, 2).remove(0)
    }

    #[test]
    fn a_small_gain_on_the_same_rows_counts_and_one_on_other_rows_does_not() {
        let nested = first_pair(&[0..200, 0..200], &[0..220, 0..220]);
        assert!((nested.difference - 0.02).abs() < 1e-9 && nested.beyond_noise);
        // 20 rows of 1000 differ, so the standard error is sqrt(0.02 * 0.98 / 1000).
        assert!((nested.interval[1] - nested.difference - Z * 0.00443).abs() < 7e-4, "{nested:?}");
        assert!(!first_pair(&[0..200, 0..200], &[300..520, 300..520]).beyond_noise);
    }

    #[test]
    fn a_gain_within_the_spread_of_the_seeds_is_noise() {
        assert!(!first_pair(&[0..200, 0..200, 0..200], &[0..180, 0..220, 0..260]).beyond_noise);
    }
}
