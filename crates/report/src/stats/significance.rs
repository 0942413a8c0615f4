//! The one rule for when a difference between two rates may be called a finding.

use std::iter::Sum;
use std::ops::{Add, Sub};

/// Fewer reviews than this support no share, mark or rank.
pub const MIN_REVIEWS: usize = 30;
/// Fewer cases than this are an anecdote, however unlikely.
pub const MIN_CASES: usize = 5;
/// The accepted chance that one family of comparisons (the periods, the products, a list of words)
/// holds any false finding.
pub const FALSE_ALARM: f64 = 0.02;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rate {
    pub cases: usize,
    pub of: usize,
}

impl Rate {
    pub fn new(cases: usize, of: usize) -> Self {
        Self { cases, of }
    }

    pub fn value(self) -> f64 {
        self.cases as f64 / self.of.max(1) as f64
    }

    /// Whether this rate is above `usual` both beyond chance, as one of `comparisons` made
    /// (Bonferroni), and by enough to matter: in a large file any difference is beyond chance.
    pub fn clearly_above(self, usual: Rate, comparisons: usize) -> bool {
        let gap = self.value() - usual.value();
        let matters = gap >= 0.1 || (gap >= 0.01 && self.value() >= 1.5 * usual.value());
        matters
            && self.cases >= MIN_CASES
            && self.of.min(usual.of) >= MIN_REVIEWS
            && self.chance_of_excess(usual) * comparisons as f64 <= FALSE_ALARM
    }

    /// Fisher's exact test, one-sided: the chance of so many cases here if both rates were equal.
    pub fn chance_of_excess(self, other: Rate) -> f64 {
        if self.value() <= other.value() {
            return 1.0;
        }
        let cases = self.cases + other.cases;
        let ln_all = ln_choose(self.of + other.of, cases);
        let mut chance = 0.0;
        for here in self.cases..=cases.min(self.of) {
            let term = (ln_choose(self.of, here) + ln_choose(other.of, cases - here) - ln_all).exp();
            chance += term;
            // Past the mean the terms only shrink.
            if term <= chance * 1e-9 {
                break;
            }
        }
        chance
    }
}

impl Add for Rate {
    type Output = Rate;
    fn add(self, other: Rate) -> Rate {
        Rate::new(self.cases + other.cases, self.of + other.of)
    }
}

impl Sub for Rate {
    type Output = Rate;
    fn sub(self, part: Rate) -> Rate {
        Rate::new(self.cases - part.cases, self.of - part.of)
    }
}

impl Sum for Rate {
    fn sum<I: Iterator<Item = Rate>>(rates: I) -> Rate {
        rates.fold(Rate::default(), Add::add)
    }
}

fn ln_choose(n: usize, k: usize) -> f64 {
    let ln_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k)
}

pub fn wilson_interval(rate: Rate) -> [f64; 2] {
    haoping::wilson(rate.value(), rate.of as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fisher_test_equals_scipy() {
        // scipy.stats.fisher_exact(table, alternative="greater")
        for (here, other, expected) in [
            (Rate::new(8, 10), Rate::new(1, 6), 2.447552e-02),
            (Rate::new(30, 100), Rate::new(50, 500), 8.969246e-07),
            (Rate::new(10_300, 100_000), Rate::new(90_000, 900_000), 1.435677e-03),
        ] {
            let chance = here.chance_of_excess(other);
            assert!((chance / expected - 1.0).abs() < 1e-4, "{chance} for {here:?}");
        }
    }

    #[test]
    fn wilson_interval_equals_scipy() {
        let [low, high] = wilson_interval(Rate::new(20, 100));
        assert!((low - 0.133367).abs() < 1e-6 && (high - 0.288829).abs() < 1e-6);
    }

    #[test]
    fn a_small_count_is_no_finding() {
        assert!(!Rate::new(4, 40).clearly_above(Rate::new(0, 5000), 1));
        assert!(!Rate::new(29, 29).clearly_above(Rate::new(50, 5000), 1));
        assert!(Rate::new(5, 40).clearly_above(Rate::new(0, 5000), 1));
    }

    #[test]
    fn a_slight_difference_in_a_large_file_is_no_finding() {
        assert!(!Rate::new(11_000, 100_000).clearly_above(Rate::new(90_000, 900_000), 1));
    }

    #[test]
    fn more_comparisons_need_more_evidence() {
        let (here, usual) = (Rate::new(20, 100), Rate::new(100, 1000));
        assert!(here.clearly_above(usual, 1));
        assert!(!here.clearly_above(usual, 24));
    }
}
