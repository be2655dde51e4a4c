//! One number for every key value, so that keys of any type can be ranged over and matched.

use std::cmp::Ordering;

use rayon::prelude::*;

use crate::spark::value::{KeyType, Value};

/// A key value. A whole number is its own code; other values have theirs from a [`Dictionary`].
pub type Code = i128;

/// NULL sorts first, as in Spark.
pub const NULL: Code = Code::MIN;
const FIRST_LISTED: Code = 1 << 100;

/// The values that are not whole numbers, in order.
#[derive(Debug, Default)]
pub struct Dictionary {
    listed: Vec<Value>,
    /// For a column from a log: the rows of its light keys in each partition.
    seen: Vec<f64>,
}

impl Dictionary {
    pub fn new<'a>(values: impl Iterator<Item = (KeyType, &'a Value)>) -> Self {
        let mut listed: Vec<&Value> =
            values.filter(|(kind, value)| kind.as_whole(value).is_none()).map(|(_, value)| value).collect();
        listed.par_sort_unstable_by(|a, b| order(a, b));
        listed.dedup_by(|a, b| order(a, b).is_eq());
        Self { listed: listed.into_iter().cloned().collect(), seen: Vec::new() }
    }

    /// For keys whose values are unknown, as a log shows only where they fell. A hot key's code is its partition.
    pub fn of_seen(light_rows: Vec<f64>) -> Self {
        Self { listed: Vec::new(), seen: light_rows }
    }

    pub fn seen(&self) -> Option<&[f64]> {
        Some(&self.seen[..]).filter(|seen| !seen.is_empty())
    }

    pub fn code(&self, kind: KeyType, value: &Value) -> Option<Code> {
        let listed = || self.listed.binary_search_by(|listed| order(listed, value)).ok();
        kind.as_whole(value).or_else(|| listed().map(|index| FIRST_LISTED + index as Code))
    }

    pub(super) fn listed(&self, code: Code) -> Option<&Value> {
        if code < FIRST_LISTED { None } else { self.listed.get((code - FIRST_LISTED) as usize) }
    }
}

pub fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b),
        (Value::Real(a), Value::Real(b)) => a.total_cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        (Value::Integer(_), _) | (_, Value::Bytes(_)) => Ordering::Less,
        _ => Ordering::Greater,
    }
}
