//! Whether each key's rows lie together, or are scattered over the parts of a table.
//!
//! A part is a Parquet row group or a block of text. Keys fall into buckets by id, and the least id of each bucket
//! is a random key whose parts can be counted exactly.

use std::collections::BTreeMap;

use crate::profile::cells::{Id, NULL};

const BUCKETS: usize = 256;
/// The parts whose loads are kept.
const KEPT: usize = 512;
/// A key with this share of the rows stands out in the load of its bucket.
const HOT: f64 = 0.02;

/// What one part shows.
pub struct Traces {
    /// Less one, so that NULL is never the least.
    least: [Id; BUCKETS],
    loads: [u64; BUCKETS],
    /// The rows that have the key of the row before, NULL aside.
    pub repeats: u64,
}

impl Default for Traces {
    fn default() -> Self {
        Self { least: [Id::MAX; BUCKETS], loads: [0; BUCKETS], repeats: 0 }
    }
}

impl Traces {
    #[inline]
    pub fn add(&mut self, id: Id, rows: u64) {
        let bucket = id as usize % BUCKETS;
        self.loads[bucket] += rows;
        self.least[bucket] = self.least[bucket].min(id.wrapping_sub(1));
    }
}

pub struct Spread {
    /// Each bucket's least id, less one, and the parts that have it.
    least: [(Id, u64); BUCKETS],
    /// Those of the parts that drew the lowest lots.
    loads: BTreeMap<u64, [u64; BUCKETS]>,
    parts: u64,
    repeats: u64,
    pub rows: u64,
}

impl Default for Spread {
    fn default() -> Self {
        Self { least: [(Id::MAX, 0); BUCKETS], loads: BTreeMap::new(), parts: 0, repeats: 0, rows: 0 }
    }
}

impl Spread {
    pub fn add(&mut self, lot: u64, part: &Traces) {
        let rows: u64 = part.loads.iter().sum();
        if rows == 0 {
            return;
        }
        for (least, &own) in self.least.iter_mut().zip(&part.least) {
            if own <= least.0 {
                *least = (own, if own == least.0 { least.1 + 1 } else { 1 });
            }
        }
        self.loads.insert(lot, part.loads);
        if self.loads.len() > KEPT {
            self.loads.pop_last();
        }
        (self.parts, self.repeats, self.rows) = (self.parts + 1, self.repeats + part.repeats, self.rows + rows);
    }

    /// From 0 to 1, by the further parts that random keys are in, against those that scattering would give.
    pub fn by_parts(&self, rows_of: impl Fn(Id) -> u64) -> Option<f64> {
        let missed = |loads: &[u64; BUCKETS]| (-(loads.iter().sum::<u64>() as f64) / self.rows as f64).ln_1p();
        let mut missed: Vec<f64> = self.loads.values().map(missed).collect();
        missed.sort_unstable_by(f64::total_cmp);
        // Parts tend to have the same size.
        let alike: Vec<_> = missed.chunk_by(f64::eq).map(|alike| (alike[0], alike.len() as f64)).collect();
        let (mut found, mut expected) = (0.0, 0.0);
        for (id, parts) in self.least.map(|(id, parts)| (id.wrapping_add(1), parts)) {
            let rows = if id == NULL { 0 } else { rows_of(id) };
            if rows > 1 {
                let reached: f64 = alike.iter().map(|(missed, parts)| -(missed * rows as f64).exp_m1() * parts).sum();
                expected += reached * self.parts as f64 / missed.len() as f64 - 1.0;
                found += parts as f64 - 1.0;
            }
        }
        (expected >= 8.0).then(|| 1.0 - found / expected)
    }

    /// The same by runs of equal keys, among `rows` that are not NULL and make `pairs` of equal keys.
    pub fn by_runs(&self, rows: u64, keys: u64, pairs: f64) -> Option<f64> {
        let (by_chance, most) = (pairs / rows as f64, rows.saturating_sub(keys) as f64);
        (most - by_chance >= 8.0).then(|| (self.repeats as f64 - by_chance) / (most - by_chance))
    }

    /// The same for one hot key, by the rows of the parts that lack it. AQE can split it only if it is scattered.
    pub fn of_hot_key(&self, id: Id, rows: u64) -> Option<f64> {
        let share = rows as f64 / self.rows as f64;
        let (mut all, mut lacking) = (0.0, 0.0);
        for loads in self.loads.values() {
            let part = loads.iter().sum::<u64>() as f64;
            all += part;
            lacking += if (loads[id as usize % BUCKETS] as f64) < share * part / 2.0 { part } else { 0.0 };
        }
        (share >= HOT && self.parts as f64 * (1.0 - share) >= 3.0).then(|| lacking / all / (1.0 - share))
    }
}
