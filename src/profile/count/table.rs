//! A hash table from ids to 32-bit numbers, made for tables far larger than the processor's caches.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;

use crate::profile::cells::Id;

const SLOTS: usize = 5;
/// A bucket is asked for this many entries before its turn.
pub const AHEAD: usize = 64;

/// Some rows of one key.
#[derive(Clone, Copy)]
pub struct Entry {
    pub id: Id,
    pub rows: u32,
    /// Where the sender has the key's values.
    pub at: u32,
}

/// One row of a key whose id says it all.
impl From<Id> for Entry {
    fn from(id: Id) -> Self {
        Self { id, rows: 1, at: 0 }
    }
}

/// One cache line. Its ids are compared without a branch, since no predictor knows where a key is.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    ids: [Id; SLOTS],
    numbers: [u32; SLOTS],
    filled: u32,
}

impl Bucket {
    /// The slot that `id` has or would get, or `SLOTS` if others fill them all.
    #[inline]
    fn slot(&self, id: Id) -> usize {
        (0..SLOTS).fold(self.filled as usize, |found, slot| select_unpredictable(self.ids[slot] == id, slot, found))
    }

    /// Returns 1 for a new key, and else 0.
    #[inline]
    fn put(&mut self, slot: usize, id: Id, number: u32) -> usize {
        let is_new = slot as u32 == self.filled;
        (self.ids[slot], self.numbers[slot], self.filled) = (id, number, self.filled + u32::from(is_new));
        is_new.into()
    }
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

    pub fn bytes(&self) -> usize {
        size_of_val(&self.buckets[..])
    }

    /// Starts to load the bucket of `id`. Cache misses that are taken ahead of need overlap.
    #[inline]
    pub fn fetch(&self, id: Id) {
        prefetch_index(&self.buckets, place(id, self.buckets.len()));
    }

    /// Adds each entry's rows to its number, if its key has a slot in its first bucket and stays below `limit`.
    /// Lists the others in `left`, so that it never waits for memory that it has not asked for in good time.
    /// `entries` may go on past the `count` that are added.
    #[inline]
    pub fn add_below(&mut self, entries: &[impl Into<Entry> + Copy], count: usize, limit: u32, left: &mut Vec<Entry>) {
        let (buckets, mut keys) = (&mut self.buckets[..], self.keys);
        for (index, &entry) in entries[..count].iter().enumerate() {
            if let Some(&later) = entries.get(index + AHEAD) {
                prefetch_index(&*buckets, place(later.into().id, buckets.len()));
            }
            let entry: Entry = entry.into();
            let at = place(entry.id, buckets.len());
            let bucket = &mut buckets[at];
            let slot = bucket.slot(entry.id);
            match bucket.numbers.get(slot).map(|&number| u64::from(number) + u64::from(entry.rows)) {
                Some(sum) if sum < limit.into() => keys += bucket.put(slot, entry.id, sum as u32),
                _ => {
                    prefetch_index(&*buckets, at + 1);
                    left.push(entry);
                }
            }
        }
        self.keys = keys;
    }

    /// The bucket and slot that `id` has, or would get.
    #[inline]
    fn find(&self, id: Id) -> (usize, usize) {
        let mut at = place(id, self.buckets.len());
        loop {
            let slot = self.buckets[at].slot(id);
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
        self.keys += bucket.put(slot, id, bucket.numbers[slot]);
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
