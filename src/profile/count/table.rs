//! A hash table from ids to 32-bit numbers, made for tables far larger than the processor's caches.

use std::hint::{black_box, select_unpredictable};

use crate::profile::cells::Id;

const SLOTS: usize = 5;

/// One cache line. Its ids are compared without a branch, since no predictor knows where a key is.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    ids: [Id; SLOTS],
    numbers: [u32; SLOTS],
    filled: u32,
}

pub struct Table {
    /// A key whose bucket is full goes to the next.
    buckets: Vec<Bucket>,
    keys: usize,
}

/// Spreads ids evenly over `0..length`, by bits that neither choose the shard nor the sample.
#[inline]
pub fn place(id: Id, length: usize) -> usize {
    ((u64::from((id >> 8) as u32) * length as u64) >> 32) as usize
}

impl Table {
    pub fn new(bytes: usize) -> Self {
        Self { buckets: vec![Bucket::default(); bytes / size_of::<Bucket>()], keys: 0 }
    }

    /// The keys that a table of this size should hold at most.
    pub fn room(bytes: usize) -> usize {
        bytes / size_of::<Bucket>() * SLOTS * 4 / 5
    }

    pub fn keys(&self) -> usize {
        self.keys
    }

    /// Loads that wait for nothing overlap, so this takes the cache misses of later calls at a discount.
    #[inline]
    pub fn fetch(&self, ids: impl Iterator<Item = Id>) {
        black_box(ids.fold(0, |any, id| any | self.buckets[place(id, self.buckets.len())].filled));
    }

    /// The bucket and slot that `id` has, or would get.
    #[inline]
    fn find(&self, id: Id) -> (usize, usize) {
        let mut at = place(id, self.buckets.len());
        loop {
            let Bucket { ids, filled, .. } = &self.buckets[at];
            let slot =
                (0..SLOTS).fold(*filled as usize, |found, slot| select_unpredictable(ids[slot] == id, slot, found));
            if slot < SLOTS {
                return (at, slot);
            }
            at = if at + 1 == self.buckets.len() { 0 } else { at + 1 };
        }
    }

    /// 0 for a key that is not there.
    pub fn get(&self, id: Id) -> u32 {
        let (at, slot) = self.find(id);
        self.buckets[at].numbers[slot]
    }

    /// A new key starts at 0.
    #[inline]
    pub fn entry(&mut self, id: Id) -> &mut u32 {
        let (at, slot) = self.find(id);
        let bucket = &mut self.buckets[at];
        let is_new = slot as u32 == bucket.filled;
        bucket.filled += u32::from(is_new);
        self.keys += usize::from(is_new);
        bucket.ids[slot] = id;
        &mut bucket.numbers[slot]
    }

    pub fn entries(&self) -> impl Iterator<Item = (Id, u32)> {
        self.buckets.iter().flat_map(|bucket| bucket.ids.into_iter().zip(bucket.numbers).take(bucket.filled as usize))
    }

    /// With a 0 for each empty slot.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.buckets.iter().flat_map(|bucket| bucket.numbers)
    }

    pub fn resize(&mut self, bytes: usize) {
        let old = std::mem::replace(self, Self::new(bytes));
        let mut packed = [(0, 0); 65 * SLOTS];
        for buckets in old.buckets.chunks(64) {
            let mut filled = 0;
            for bucket in buckets {
                (0..SLOTS).for_each(|slot| packed[filled + slot] = (bucket.ids[slot], bucket.numbers[slot]));
                filled += bucket.filled as usize;
            }
            packed[..filled].iter().for_each(|&(id, number)| *self.entry(id) = number);
        }
    }
}
