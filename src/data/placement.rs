//! Which partition each key's rows go to.

use super::{Cuts, Extra, Relation, hashed};
use crate::keys::{Code, Count};
use crate::spark::hash;
use crate::spark::value::KeyType;

/// A key with this share of a mean partition's rows is kept by name.
const NOTABLE_SHARE: f64 = 0.125;

/// A column as a shuffle hashes it.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyExpr {
    pub column: String,
    /// The type that it is cast to first.
    pub kind: KeyType,
    /// For `<=>`, Spark hashes the value or its type's default, and then whether it is NULL.
    pub null_safe: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Placer {
    /// With `spread_nulls`, rows with a NULL first key are dealt out in turn.
    Hash { keys: Vec<KeyExpr>, partitions: u32, spread_nulls: bool },
    /// In the order of one column.
    Ordered { column: String, cuts: Cuts },
}

#[derive(Debug, Clone, Copy)]
pub struct PlacedKey {
    /// Its value in the first key column.
    pub code: Code,
    pub partition: u32,
    pub rows: f64,
}

#[derive(Debug, Clone)]
pub struct Placed {
    /// The rows in each partition.
    pub rows: Vec<f64>,
    /// The keys that are a notable part of their partitions.
    pub keys: Vec<PlacedKey>,
    pub(super) notable: f64,
}

impl Placed {
    pub fn new(rows: Vec<f64>) -> Self {
        Self { rows, keys: Vec::new(), notable: f64::INFINITY }
    }

    pub(super) fn empty(partitions: usize, total: f64) -> Self {
        Self { notable: NOTABLE_SHARE * total / partitions as f64, ..Self::new(vec![0.0; partitions]) }
    }

    pub(super) fn add(&mut self, code: Code, partition: u32, rows: f64) {
        self.rows[partition as usize] += rows;
        if rows > self.notable {
            self.keys.push(PlacedKey { code, partition, rows });
        }
    }
}

impl Extra {
    /// The units in each partition: by key if `placer` places by columns that they have, and otherwise as `rows` are.
    pub fn spread(&self, placer: Option<&Placer>, rows: &[f64], seed: u64) -> Vec<f64> {
        if let Some(placer) = placer.filter(|placer| self.units.has_all(&placer.columns())) {
            return placer.place(&self.units, &|count| count.rows, seed).rows;
        }
        let per_row = self.units.rows / rows.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        rows.iter().map(|rows| rows * per_row).collect()
    }
}

impl Placer {
    pub fn columns(&self) -> Vec<String> {
        match self {
            Self::Hash { keys, .. } => keys.iter().map(|key| key.column.clone()).collect(),
            Self::Ordered { column, .. } => vec![column.clone()],
        }
    }

    /// Places `emitted(count)` rows for each key of `relation`.
    pub fn place(&self, relation: &Relation, emitted: &dyn Fn(Count) -> f64, seed: u64) -> Placed {
        match self {
            Self::Hash { keys, partitions, spread_nulls } => {
                hashed::place(relation, keys, *partitions, *spread_nulls, emitted, seed)
            }
            Self::Ordered { column, cuts } => cuts.place(&relation.key(column).counts, emitted),
        }
    }

    /// The partitions that hold a key, with its share in each, if its one column decides that.
    pub fn locate(&self, relation: &Relation, column: &str, code: Code) -> Vec<(usize, f64)> {
        match self {
            Self::Ordered { column: own, cuts } if own == column => cuts.locate(code),
            Self::Hash { keys, partitions, .. } if keys.len() == 1 && keys[0].column == column => {
                let hash = hashed::hash(&relation.key(column).source, &keys[0], code, hash::SEED);
                vec![(hash::partition(hash, *partitions) as usize, 1.0)]
            }
            _ => Vec::new(),
        }
    }
}
