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
pub struct Dictionary(Vec<Value>);

impl Dictionary {
    pub fn new<'a>(values: impl Iterator<Item = (KeyType, &'a Value)>) -> Self {
        let mut listed: Vec<&Value> =
            values.filter(|(kind, value)| kind.as_whole(value).is_none()).map(|(_, value)| value).collect();
        listed.par_sort_unstable_by(|a, b| order(a, b));
        listed.dedup_by(|a, b| order(a, b).is_eq());
        Self(listed.into_iter().cloned().collect())
    }

    pub fn code(&self, kind: KeyType, value: &Value) -> Option<Code> {
        let listed = || self.0.binary_search_by(|listed| order(listed, value)).ok();
        kind.as_whole(value).or_else(|| listed().map(|index| FIRST_LISTED + index as Code))
    }

    pub(super) fn listed(&self, code: Code) -> Option<&Value> {
        if code < FIRST_LISTED { None } else { self.0.get((code - FIRST_LISTED) as usize) }
    }
}

fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b),
        (Value::Real(a), Value::Real(b)) => a.total_cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        (Value::Integer(_), _) | (_, Value::Bytes(_)) => Ordering::Less,
        _ => Ordering::Greater,
    }
}
