//! The rows of one key, as a random quantity.

/// How many rows one key has.
///
/// The mean is enough to size a shuffle. Counting groups also needs the chance that a key has any row,
/// so a count remembers how it came about: the key exists with chance `present`, then has a binomial
/// number of distinct rows, and joins have since repeated each of those.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Count {
    /// The mean number of rows.
    pub rows: f64,
    present: f64,
    /// The binomial's mean.
    draws: f64,
    /// The binomial's chance for each trial: 1 for a known count, 0 for a Poisson one.
    certainty: f64,
}

impl Count {
    pub fn exactly(rows: f64) -> Self {
        Self { rows, present: 1.0, draws: rows, certainty: 1.0 }
    }

    pub fn drawn(rows: f64) -> Self {
        Self { certainty: 0.0, ..Self::exactly(rows) }
    }

    /// A mean of `rows` for a key that exists with chance `any`.
    pub fn given(rows: f64, any: f64) -> Self {
        let present = any.min(rows).min(1.0);
        if present > 0.0 { Self { rows, present, draws: rows / present, certainty: 1.0 } } else { Self::default() }
    }

    /// Each row stays with chance `share`. Above 1, there are that many times as many distinct rows.
    pub fn scaled(self, share: f64) -> Self {
        Self { rows: self.rows * share, draws: self.draws * share, certainty: self.certainty * share.min(1.0), ..self }
    }

    /// The key stays, with all of its rows, with chance `share`.
    pub fn only_if(self, share: f64) -> Self {
        Self { rows: self.rows * share, present: self.present * share, ..self }
    }

    /// The same distinct rows, repeated until there are `rows`.
    pub fn repeated_to(self, rows: f64) -> Self {
        if rows < self.rows { self.scaled(rows / self.rows) } else { Self { rows, ..self } }
    }

    /// The count once the copies of a row no longer travel together.
    pub fn scattered(self) -> Self {
        if self.rows > self.present * self.draws * 1.001 { Self::given(self.rows, self.any()) } else { self }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self.rows > 0.0, other.rows > 0.0) {
            (_, false) => self,
            (false, true) => other,
            (true, true) => {
                let present = self.present.max(other.present);
                let draws = (self.present * self.draws + other.present * other.draws) / present;
                let certainty = (self.certainty + other.certainty).min(1.0).min(draws);
                Self { rows: self.rows + other.rows, present, draws, certainty }
            }
        }
    }

    /// The chance that the key has a row.
    pub fn any(self) -> f64 {
        self.any_in(1.0)
    }

    /// The chance that the key has a row within a random `share` of all rows.
    pub fn any_in(self, share: f64) -> f64 {
        let (hit, mean) = (self.certainty * share, self.draws * share);
        if mean > 40.0 || mean > 0.0 && hit >= 1.0 {
            return self.present;
        }
        let rate = if hit < 1e-9 { mean } else { mean * -(-hit).ln_1p() / hit };
        self.present * -(-rate).exp_m1()
    }

    /// The mean of the squared row count.
    pub fn mean_square(self) -> f64 {
        if self.rows > 0.0 {
            self.rows.powi(2) / self.present * (1.0 + (1.0 - self.certainty) / self.draws)
        } else {
            0.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_known_rows_miss_a_half_one_time_in_four() {
        assert!((Count::exactly(2.0).any_in(0.5) - 0.75).abs() < 1e-12);
    }

    #[test]
    fn a_drawn_key_may_have_no_row() {
        assert!((Count::drawn(1.0).any() - (1.0 - (-1.0_f64).exp())).abs() < 1e-12);
    }

    #[test]
    fn the_two_halves_of_a_filter_add_up_to_the_whole() {
        let whole = Count::exactly(3.0);
        assert_eq!(whole.scaled(0.25).plus(whole.scaled(0.75)), whole);
    }

    #[test]
    fn copies_of_a_row_reach_no_further_task_until_scattered() {
        let copies = Count::exactly(1.0).repeated_to(100.0);
        assert!((copies.any_in(0.1) - 0.1).abs() < 1e-12);
        assert!(copies.scattered().any_in(0.1) > 0.999);
    }
}
