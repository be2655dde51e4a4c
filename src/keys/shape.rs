//! Key counts that follow a formula.

use statrs::distribution::{ContinuousCDF, Normal};

use super::{Code, Count, Distribution, NULL};

/// The first ranks each have their own count.
const SINGLE_RANKS: u64 = 128;
/// Later ranks share a count with others up to this much larger.
const BAND_GROWTH: f64 = 0.02;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Uniform,
    /// Rank r, from 0, has a weight of (r + 1) to the power of minus `exponent`.
    Zipf {
        exponent: f64,
    },
    /// The logarithms of the keys' counts are normal, with this standard deviation.
    LogNormal {
        sigma: f64,
    },
}

/// A column whose rows draw their keys at random.
#[derive(Debug, Clone, PartialEq)]
pub struct Drawn {
    pub shape: Shape,
    pub distinct: u64,
    /// The shares of all rows that the first ranks have.
    pub hot: Vec<f64>,
    pub nulls: f64,
    /// The value of rank 0.
    pub offset: Code,
}

impl Drawn {
    pub fn counts(&self, rows: f64) -> Distribution {
        let mut bands = Vec::new();
        let mut rank = self.hot.len() as u64;
        while rank < self.distinct {
            let keys = match self.shape {
                Shape::Uniform => self.distinct,
                _ if rank < SINGLE_RANKS => 1,
                _ => (rank as f64 * BAND_GROWTH) as u64,
            };
            let keys = keys.min(self.distinct - rank);
            bands.push((rank, keys, self.mean_weight(rank as f64, keys as f64)));
            rank += keys;
        }
        let total: f64 = bands.iter().map(|&(_, keys, weight)| keys as f64 * weight).sum();
        let rest = (1.0 - self.nulls - self.hot.iter().sum::<f64>()).max(0.0);
        let hot = self.hot.iter().zip(0..).map(|(&share, rank)| (rank, 1, share));
        let bands = bands.into_iter().map(|(rank, keys, weight)| (rank, keys, rest * weight / total));
        let ranked = hot.chain(bands).map(|(rank, keys, share)| (self.offset + Code::from(rank), keys, share));
        let shares = [(NULL, 1, self.nulls)].into_iter().chain(ranked);
        Distribution::from_ranges(shares.map(|(start, keys, share)| (start, keys, Count::drawn(rows * share))))
    }

    /// The mean weight of `keys` ranks from `first` on.
    fn mean_weight(&self, first: f64, keys: f64) -> f64 {
        match self.shape {
            Shape::Uniform => 1.0,
            // A band spans 2%, so its middle rank has its mean weight to within 0.01%.
            Shape::Zipf { exponent } => (first + (keys + 1.0) / 2.0).powf(-exponent),
            Shape::LogNormal { sigma } => {
                let above = (first + keys / 2.0) / self.distinct as f64;
                (-sigma * Normal::standard().inverse_cdf(above.min(1.0 - f64::EPSILON))).exp()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(shape: Shape, distinct: u64) -> Drawn {
        Drawn { shape, distinct, hot: vec![], nulls: 0.0, offset: 0 }
    }

    #[test]
    fn banded_zipf_agrees_with_the_plain_sum() {
        let harmonic: f64 = (1..=1_000_000).map(|rank| f64::from(rank).powf(-1.1)).sum();
        let top = drawn(Shape::Zipf { exponent: 1.1 }, 1_000_000).counts(1.0).count_of(0).rows;
        assert!((top * harmonic - 1.0).abs() < 1e-4, "{top}");
    }

    #[test]
    fn hot_and_null_shares_are_of_all_rows() {
        let column = Drawn { hot: vec![0.3, 0.15], nulls: 0.05, offset: 100, ..drawn(Shape::Uniform, 12) };
        let rows = [NULL, 100, 101, 102, 111, 112].map(|code| column.counts(1000.0).count_of(code).rows.round());
        assert_eq!(rows, [50.0, 300.0, 150.0, 50.0, 50.0, 0.0]);
    }

    #[test]
    fn a_lognormal_key_one_sigma_up_is_e_times_the_median() {
        let counts = drawn(Shape::LogNormal { sigma: 1.0 }, 100_000).counts(1e6);
        let ratio = counts.count_of(15_865).rows / counts.count_of(50_000).rows;
        assert!((ratio / std::f64::consts::E - 1.0).abs() < 0.02, "{ratio}");
    }
}
