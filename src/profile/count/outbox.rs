//! Rows on their way from a thread to the shards.
//!
//! They wait until there are many, because a shard's pages of memory are far cheaper to reach a second time.

use std::sync::TryLockError;

use super::shard::Entry;
use super::{Counter, SHARDS, lock, shard_of};
use crate::profile::cells::{Cells, Id, Name};

/// For the outboxes of all threads together.
const BYTES: usize = 12 << 20;

pub struct Outbox {
    entries: [Vec<Entry>; SHARDS],
    /// The values of the keys, unless their ids say it all.
    values: Vec<Cells>,
    waiting: usize,
    bytes: usize,
}

impl Outbox {
    pub fn new(counter: &Counter) -> Self {
        let mut values: Vec<_> = counter.kinds.iter().map(|&kind| Cells::new(kind)).collect();
        values.retain(|cells| counter.kinds.len() > 1 || !cells.fits_in_id());
        Self { entries: std::array::from_fn(|_| Vec::new()), values, waiting: 0, bytes: 0 }
    }

    /// Adds these `rows` of `columns`, each of which stands for `weight(row)`.
    pub fn extend(&mut self, rows: &[u32], ids: &[Id], columns: &[&Cells], weight: impl Fn(usize) -> u64) {
        for (own, cells) in self.values.iter_mut().zip(columns) {
            self.bytes += own.extend_from(cells, rows);
        }
        for (at, &row) in (self.waiting as u32..).zip(rows) {
            let (id, mut rows) = (ids[row as usize], weight(row as usize));
            while rows > u32::MAX.into() {
                self.entries[shard_of(id)].push(Entry { id, rows: u32::MAX, at });
                rows -= u64::from(u32::MAX);
            }
            self.entries[shard_of(id)].push(Entry { id, rows: rows as u32, at });
        }
        self.waiting += rows.len();
    }

    pub fn is_full(&self) -> bool {
        self.bytes + self.waiting * size_of::<Entry>() > BYTES / rayon::current_num_threads()
    }

    /// Shards that another thread holds are left for last.
    pub fn deliver(&mut self, counter: &Counter) {
        let values: Vec<&Cells> = self.values.iter().collect();
        for waits in [false, true] {
            for (entries, shard) in self.entries.iter_mut().zip(&counter.shards).filter(|(own, _)| !own.is_empty()) {
                let mut shard = match shard.try_lock() {
                    Ok(shard) => shard,
                    Err(TryLockError::WouldBlock) if !waits => continue,
                    Err(_) => lock(shard),
                };
                shard.add(entries, |at| Name::of(&values, at));
                entries.clear();
            }
        }
        self.values.iter_mut().for_each(Cells::clear);
        (self.waiting, self.bytes) = (0, 0);
    }
}
