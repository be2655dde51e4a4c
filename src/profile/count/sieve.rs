//! Past the memory cap: finds every key that might be frequent, so that a second reading can count just those.

use prefetch_index::prefetch_index;

use super::table::place;
use crate::profile::cells::Id;

/// The rows of all the keys that share each bucket. No key has more rows than its bucket.
pub struct Sketch(Vec<u32>);

/// The buckets that have at least `floor` rows, and so every key that has.
pub struct Sieve {
    open: Vec<u64>,
    buckets: usize,
    pub floor: u64,
}

impl Sketch {
    pub fn new(bytes: usize) -> Self {
        Self(vec![0; bytes / size_of::<u32>()])
    }

    /// As [`Table::fetch`](super::table::Table::fetch).
    #[inline]
    pub fn fetch(&self, id: Id) {
        prefetch_index(&self.0, place(id, self.0.len()));
    }

    #[inline]
    pub fn add(&mut self, id: Id, rows: u64) {
        let at = place(id, self.0.len());
        self.0[at] = self.0[at].saturating_add(rows.try_into().unwrap_or(u32::MAX));
    }

    /// Opens the fullest buckets: as many as hold `room` of the `keys`, but no fewer than `least`.
    pub fn sieve(&self, keys: u64, room: usize, least: usize) -> Sieve {
        let buckets = self.0.len();
        let open = (room as f64 / (1.0 + keys as f64 / buckets as f64)).max(least as f64);
        // Buckets are in no order, so the first of them stand for all.
        let mut some = self.0[..buckets.min(1 << 16)].to_vec();
        let above = ((open / buckets as f64 * some.len() as f64) as usize).min(some.len() - 1);
        let floor = some.select_nth_unstable_by(above, |a, b| b.cmp(a)).1.saturating_add(1);
        let word = |rows: &[u32]| rows.iter().rev().fold(0, |word, &rows| word << 1 | u64::from(rows >= floor));
        Sieve { open: self.0.chunks(64).map(word).collect(), buckets, floor: floor.into() }
    }
}

impl Sieve {
    #[inline]
    pub fn passes(&self, id: Id) -> bool {
        let at = place(id, self.buckets);
        self.open[at / 64] >> (at % 64) & 1 == 1
    }
}
