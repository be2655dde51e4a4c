//! Medians, and the union of stretches of time.

use crate::units::Seconds;

/// The upper median, or 0 of nothing.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    at_rank(values, |count| count / 2)
}

/// The lower median, or 0 of nothing.
pub fn lower_median(values: impl IntoIterator<Item = f64>) -> f64 {
    at_rank(values, |count| (count - 1) / 2)
}

fn at_rank(values: impl IntoIterator<Item = f64>, rank: fn(usize) -> usize) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by(rank(count), f64::total_cmp).1,
    }
}

/// The stretches that at least one of `spans` covers, in order.
pub fn union(spans: impl IntoIterator<Item = (Seconds, Seconds)>) -> Vec<(Seconds, Seconds)> {
    let mut spans: Vec<_> = spans.into_iter().collect();
    spans.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
    spans.dedup_by(|next, span| {
        let overlaps = next.0 <= span.1;
        if overlaps && next.1 > span.1 {
            span.1 = next.1;
        }
        overlaps
    });
    spans
}
