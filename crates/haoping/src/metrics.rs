//! Scores of predictions against true labels, equal to scikit-learn's defaults.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

/// Every score runs from 0 to 1, and one that would divide by zero is 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub rows: usize,
    pub accuracy: f64,
    pub weighted_precision: f64,
    pub weighted_recall: f64,
    pub weighted_f1: f64,
    /// Macro averages leave out a class that is neither true nor predicted for any row.
    pub macro_precision: f64,
    pub macro_recall: f64,
    pub macro_f1: f64,
    /// One for each label, in the labels' order.
    pub classes: Vec<ClassScores>,
    /// Counts, indexed by true class and then by predicted class.
    pub confusion: Vec<Vec<u64>>,
    /// The 95% Wilson interval.
    pub accuracy_interval: [f64; 2],
    /// A 95% interval from the delta method.
    pub weighted_f1_interval: [f64; 2],
    pub majority: Baseline,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassScores {
    pub label: String,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// Rows whose true label this is.
    pub support: u64,
}

/// What always answering with the commonest true label would score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub label: String,
    pub accuracy: f64,
    pub weighted_f1: f64,
}

impl Evaluation {
    /// `truth` and `predicted` hold an index into `labels` for each row.
    ///
    /// # Panics
    /// If their lengths differ or an index is out of range.
    pub fn new(labels: &[String], truth: &[usize], predicted: &[usize]) -> Self {
        assert_eq!(truth.len(), predicted.len(), "one prediction for each row");
        let rows = truth.len() as f64;
        let confusion = confusion(labels.len(), truth.iter().copied().zip(predicted.iter().copied()));
        let tallies: Vec<_> = (0..labels.len()).map(|class| Tally::of(&confusion, class)).collect();
        let sum = |score: &dyn Fn(&Tally) -> f64| tallies.iter().map(score).sum::<f64>();
        let weighted = |score: fn(&Tally) -> f64| ratio(sum(&|t| t.actual * score(t)), rows);
        let present = tallies.iter().filter(|t| t.actual + t.predicted > 0.0).count();
        let unweighted = |score: fn(&Tally) -> f64| ratio(sum(&score), present as f64);
        let accuracy = ratio(sum(&|t| t.right), rows);
        let weighted_f1 = weighted(Tally::f1);
        let classes: Vec<_> = labels
            .iter()
            .zip(&tallies)
            .map(|(label, tally)| ClassScores {
                label: label.clone(),
                precision: tally.precision(),
                recall: tally.recall(),
                f1: tally.f1(),
                support: tally.actual as u64,
            })
            .collect();
        Self {
            rows: truth.len(),
            accuracy,
            weighted_precision: weighted(Tally::precision),
            weighted_recall: weighted(Tally::recall),
            weighted_f1,
            macro_precision: unweighted(Tally::precision),
            macro_recall: unweighted(Tally::recall),
            macro_f1: unweighted(Tally::f1),
            accuracy_interval: wilson(accuracy, rows),
            weighted_f1_interval: weighted_f1_interval(weighted_f1, &confusion, &tallies, rows),
            majority: Baseline::new(&classes, rows),
            classes,
            confusion,
        }
    }
}

impl Baseline {
    fn new(classes: &[ClassScores], rows: f64) -> Self {
        let commonest = classes.iter().min_by_key(|class| Reverse(class.support));
        let share = ratio(commonest.map_or(0.0, |class| class.support as f64), rows);
        Self {
            label: commonest.map(|class| class.label.clone()).unwrap_or_default(),
            accuracy: share,
            weighted_f1: share * 2.0 * share / (share + 1.0),
        }
    }
}

/// Counts pairs of a true and a predicted class.
fn confusion(classes: usize, rows: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<u64>> {
    let mut confusion = vec![vec![0; classes]; classes];
    rows.for_each(|(truth, predicted)| confusion[truth][predicted] += 1);
    confusion
}

/// That score alone, for resampling.
pub(crate) fn weighted_f1(classes: usize, rows: impl ExactSizeIterator<Item = (usize, usize)>) -> f64 {
    let (count, confusion) = (rows.len() as f64, confusion(classes, rows));
    ratio((0..classes).map(|class| Tally::of(&confusion, class)).map(|tally| tally.actual * tally.f1()).sum(), count)
}

/// One class's row counts.
struct Tally {
    right: f64,
    actual: f64,
    predicted: f64,
}

impl Tally {
    fn of(confusion: &[Vec<u64>], class: usize) -> Self {
        Self {
            right: confusion[class][class] as f64,
            actual: confusion[class].iter().sum::<u64>() as f64,
            predicted: confusion.iter().map(|row| row[class]).sum::<u64>() as f64,
        }
    }

    fn precision(&self) -> f64 {
        ratio(self.right, self.predicted)
    }

    fn recall(&self) -> f64 {
        ratio(self.right, self.actual)
    }

    fn f1(&self) -> f64 {
        ratio(2.0 * self.right, self.actual + self.predicted)
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The 95% interval of a share seen in `rows` trials.
pub fn wilson(share: f64, rows: f64) -> [f64; 2] {
    const Z: f64 = 1.959_963_984_540_054;
    let centre = rows * share + Z * Z / 2.0;
    let margin = Z * (rows * share * (1.0 - share) + Z * Z / 4.0).sqrt();
    let bound = |count: f64| count / (rows + Z * Z);
    [bound(centre - margin).clamp(0.0, share), bound(centre + margin).clamp(share, 1.0)]
}

/// The score's variance is that of each row's influence on it, which needs no resampling. The
/// interval is Wilson's for a share with that variance, so it stays within 0 and 1 and does not
/// shrink to a point when a few rows are all right.
fn weighted_f1_interval(score: f64, confusion: &[Vec<u64>], tallies: &[Tally], rows: f64) -> [f64; 2] {
    let balance = |t: &Tally| ratio(t.actual, t.actual + t.predicted);
    let mut squares = 0.0;
    for (i, (row, truth)) in confusion.iter().zip(tallies).enumerate() {
        for (j, (&count, predicted)) in row.iter().zip(tallies).enumerate() {
            // The derivative of the sum of `actual * f1` by this cell's count.
            let influence = truth.f1() * (1.0 - balance(truth)) - predicted.f1() * balance(predicted)
                + if i == j { 2.0 * balance(truth) } else { 0.0 };
            squares += count as f64 * (influence - score).powi(2);
        }
    }
    let effective_rows = ratio(score * (1.0 - score) * rows * rows, squares);
    wilson(score, if effective_rows > 0.0 { effective_rows } else { rows })
}

/// Expected values are from scikit-learn 1.9 and SciPy 1.17.
#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(classes: usize, truth: &[usize], predicted: &[usize]) -> Evaluation {
        let labels: Vec<_> = (0..classes).map(|class| format!("c{class}")).collect();
        Evaluation::new(&labels, truth, predicted)
    }

    fn of_confusion(counts: [[usize; 3]; 3]) -> Evaluation {
        let cells = counts.into_iter().flatten().enumerate();
        let rows = cells.flat_map(|(cell, count)| std::iter::repeat_n((cell / 3, cell % 3), count));
        let (truth, predicted): (Vec<_>, Vec<_>) = rows.unzip();
        evaluate(3, &truth, &predicted)
    }

    #[track_caller]
    fn assert_near<const N: usize>(found: [f64; N], expected: [f64; N], tolerance: f64) {
        let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
        assert!(near, "{found:?} is not {expected:?}");
    }

    fn averages(e: &Evaluation) -> [f64; 7] {
        [
            e.accuracy,
            e.weighted_precision,
            e.weighted_recall,
            e.weighted_f1,
            e.macro_precision,
            e.macro_recall,
            e.macro_f1,
        ]
    }

    const REALISTIC: [[usize; 3]; 3] = [[1100, 60, 40], [90, 130, 180], [20, 80, 500]];

    #[test]
    fn scores_equal_those_of_scikit_learn() {
        let e = of_confusion(REALISTIC);
        assert_near(
            averages(&e),
            [0.786363636, 0.772803796, 0.786363636, 0.775093191, 0.695005612, 0.691666667, 0.686166177],
            1e-9,
        );
        let class = &e.classes[1];
        assert_near([class.precision, class.recall, class.f1], [0.481481481, 0.325, 0.388059701], 1e-9);
        assert_eq!((e.rows, class.label.as_str(), class.support), (2200, "c1", 400));
        assert_eq!(e.confusion[1], [90, 130, 180]);
    }

    #[test]
    fn absent_classes_count_as_in_scikit_learn() {
        // Class 1 is never predicted, 2 is never true, and 4 is neither.
        let e = evaluate(5, &[0, 0, 0, 1, 1, 3, 3], &[0, 0, 2, 0, 0, 3, 0]);
        let expected = [0.428571429, 0.457142857, 0.428571429, 0.404761905, 0.35, 0.291666667, 0.291666667];
        assert_near(averages(&e), expected, 1e-9);
        assert_near([0, 1, 2, 3, 4].map(|c| e.classes[c].f1), [0.5, 0.0, 0.0, 0.666666667, 0.0], 1e-9);
    }

    #[test]
    fn the_baseline_always_answers_with_the_commonest_true_label() {
        let majority = evaluate(3, &[0, 0, 1, 1, 1, 2, 2], &[0; 7]).majority;
        assert_eq!(majority.label, "c1");
        assert_near([majority.accuracy, majority.weighted_f1], [0.428571429, 0.257142857], 1e-9);
    }

    #[test]
    fn the_accuracy_interval_is_wilsons() {
        let e = of_confusion([[4, 1, 1], [1, 1, 0], [1, 0, 2]]);
        assert_near(e.accuracy_interval, [0.353801175, 0.848335289], 1e-9);
    }

    #[test]
    fn the_f1_interval_agrees_with_a_bootstrap() {
        // The percentiles of scikit-learn's score over 5,000 resamples.
        assert_near(of_confusion(REALISTIC).weighted_f1_interval, [0.7560, 0.7935], 1e-3);
    }

    #[test]
    fn a_perfect_score_on_few_rows_is_still_uncertain() {
        let e = of_confusion([[10, 0, 0], [0, 3, 0], [0, 0, 7]]);
        assert_near(e.accuracy_interval, [0.838874842, 1.0], 1e-9);
        assert_near(e.weighted_f1_interval, [0.838874842, 1.0], 1e-9);
    }

    #[test]
    fn no_rows_give_zeros_that_survive_json() {
        let e = evaluate(2, &[], &[]);
        assert_eq!(averages(&e), [0.0; 7]);
        assert_near(e.weighted_f1_interval, [0.0, 1.0], 1e-9);
        let json = serde_json::to_string(&e).unwrap();
        assert_eq!(serde_json::from_str::<Evaluation>(&json).unwrap(), e);
    }
}
