//! A join on `start <= column < end`, and the buckets that turn it into an equi-join.

use super::{Field, Joined, KeyColumn, Match, Relation};
use crate::keys::{Count, Distribution, Key};
use crate::spark::join::{JoinType, Side};
use crate::spark::value::KeyType;
use crate::workload::{Bucket, Bucketed, Join};

/// An interval as long as a bucket lies across the edge between two.
const BUCKETS_PER_INTERVAL: f64 = 2.0;

/// The output of a join in which each left row finds `matches` rows, whatever its keys.
pub fn join_ranges(inputs: [&Relation; 2], join: &Join, matches: f64) -> Joined {
    let matches = matches.min(inputs[1].rows);
    let per_left_row = match join.how {
        JoinType::Inner | JoinType::Right => matches,
        JoinType::Left | JoinType::Full => matches.max(1.0),
        JoinType::Semi => matches.min(1.0),
        JoinType::Anti => 1.0 - matches.min(1.0),
    };
    let least = if join.how.keeps_unmatched(Side::Right) { inputs[1].rows } else { 0.0 };
    let rows = (inputs[0].rows * per_left_row).max(least);
    let factors = inputs.map(|input| rows / input.rows.max(f64::MIN_POSITIVE));
    let [mut relation, right] =
        [0, 1].map(|side| inputs[side].resampled(factors[side].min(1.0), factors[side].max(1.0)));
    let brought = right.columns.into_iter().filter(|column| !join.how.is_filter() && !join.on.contains(&column.name));
    relation.columns.extend(brought);
    let copies = factors.map(|factor| factor.max(1.0));
    Joined { relation, matches: [Match { rows, rows_per_key: copies[1], copies }].into() }
}

impl Relation {
    pub fn bucketed(&self, bucket: &Bucket) -> Self {
        let (rows, counts) = match &bucket.of {
            Bucketed::Point(column) => (self.clone(), self.key(column).counts.coarsened(bucket.width)),
            Bucketed::Interval { covers, .. } => {
                let rows = self.resampled(1.0, BUCKETS_PER_INTERVAL);
                let [first, last] = covers.map(|value| value.div_euclid(bucket.width));
                let buckets = (last - first + 1) as u64;
                let counts = Distribution::from_ranges([(first, buckets, Count::drawn(rows.rows / buckets as f64))]);
                (rows, counts)
            }
        };
        rows.with_column(&bucket.column, Field::Key(KeyColumn::new(Key::whole(KeyType::Long, counts))))
    }
}
