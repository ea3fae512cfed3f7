//! What repeated measurements say.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Summary {
    pub median: f64,
    /// The largest sample less the smallest.
    pub spread: f64,
    /// In the order of the runs.
    pub samples: Vec<f64>,
}

impl Summary {
    /// `None` with fewer than two samples, which have no spread to judge a difference by.
    pub fn of(samples: Vec<f64>) -> Option<Self> {
        let mut sorted = samples.clone();
        sorted.sort_by(f64::total_cmp);
        let [least, .., most] = sorted[..] else { return None };
        let median = sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
        Some(Self { median, spread: most - least, samples })
    }

    /// Whether the medians differ by no more than the runs of either do among themselves.
    pub fn ties(&self, other: &Self) -> bool {
        (self.median - other.median).abs() <= self.spread.max(other.spread)
    }
}

/// `None` unless both are positive.
pub fn ratio(value: f64, base: f64) -> Option<f64> {
    (value > 0.0 && base > 0.0).then(|| value / base)
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logarithms = Vec::from_iter(ratios.into_iter().map(f64::ln));
    let count = logarithms.len() as f64;
    (count > 0.0).then(|| (logarithms.iter().sum::<f64>() / count).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(samples: &[f64]) -> Summary {
        Summary::of(samples.to_vec()).unwrap()
    }

    #[test]
    fn an_outlier_widens_the_spread_and_leaves_the_median() {
        let Summary { median, spread, samples } = summary(&[3.0, 100.0, 2.0]);
        assert_eq!((median, spread, samples), (3.0, 98.0, vec![3.0, 100.0, 2.0]));
        assert_eq!(summary(&[4.0, 1.0, 2.0, 9.0]).median, 3.0);
    }

    #[test]
    fn one_sample_is_no_measurement() {
        assert_eq!(Summary::of(vec![1.0]), None);
        assert_eq!(Summary::of(Vec::new()), None);
    }

    #[test]
    fn a_difference_inside_either_spread_is_a_tie() {
        let (steady, noisy) = (summary(&[10.0, 10.25]), summary(&[10.5, 12.0]));
        assert!(steady.ties(&noisy) && noisy.ties(&steady));
        let apart = summary(&[10.5, 10.75]);
        assert!(!steady.ties(&apart) && !apart.ties(&steady));
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel() {
        assert!((geometric_mean([4.0, 0.25]).unwrap() - 1.0).abs() < 1e-12);
        assert!((geometric_mean([2.0, 8.0]).unwrap() - 4.0).abs() < 1e-12);
        assert_eq!(geometric_mean([]), None);
        assert_eq!((ratio(0.0, 1.0), ratio(1.0, 0.0)), (None, None));
    }
}
