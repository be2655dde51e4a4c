//! The counts of the keys whose ids end alike.
//!
//! What a shard ends with depends on its rows alone, and never on the order in which they came.

use super::sieve::{Sieve, Sketch};
use super::spectrum::Spectrum;
use super::table::Table;
use crate::profile::cells::{Id, Name};

/// In a table's number: the other bits are a place among the leaders, and not a count.
const LEADS: u32 = 1 << 31;
const FIRST_BYTES: usize = 4096;
/// Past the cap, the sample keeps one part in this many of the memory.
const SAMPLE_PART: usize = 16;

/// Some rows of one key.
#[derive(Clone, Copy)]
pub struct Entry {
    pub id: Id,
    pub rows: u32,
    /// Where the sender has the key's values.
    pub at: u32,
}

/// A key that may end among the most frequent. Only these keep their values.
pub struct Leader {
    pub id: Id,
    pub rows: u64,
    pub name: Name,
}

/// More rows rank higher, and ids settle ties.
pub fn rank(id: Id, rows: u64) -> u128 {
    u128::from(rows) << 64 | u128::from(id)
}

pub struct Shard {
    table: Table,
    /// The table has `most_bytes >> halvings`, and room for so many keys.
    most_bytes: usize,
    halvings: u32,
    room: usize,
    leaders: Vec<Leader>,
    quota: usize,
    /// A rank that `quota` keys have reached. Ranks only rise, so a key that ends above it passes it with a row in hand.
    bar: u128,
    /// Only ids up to here are in the table. It halves whenever the room runs out.
    ceiling: Id,
    /// The rows of the other ids.
    sketch: Option<Sketch>,
}

impl Shard {
    pub fn new(bytes: usize, quota: usize) -> Self {
        let most_bytes = bytes.max(FIRST_BYTES);
        let halvings = (most_bytes / FIRST_BYTES).ilog2();
        let (table, room) = (Table::new(most_bytes >> halvings), Table::room(most_bytes >> halvings));
        Self { table, most_bytes, halvings, room, leaders: Vec::new(), quota, bar: 0, ceiling: Id::MAX, sketch: None }
    }

    pub fn add(&mut self, entries: &[Entry], name: impl Fn(usize) -> Name) {
        for entries in entries.chunks(64) {
            let ids = entries.iter().map(|entry| entry.id);
            match &self.sketch {
                Some(sketch) => sketch.fetch(ids),
                None => self.table.fetch(ids),
            }
            for &Entry { id, rows, at } in entries {
                match &mut self.sketch {
                    Some(sketch) if id > self.ceiling => sketch.add(id, rows.into()),
                    _ => self.count(id, rows.into(), || name(at as usize)),
                }
            }
        }
    }

    #[inline]
    fn count(&mut self, id: Id, more: u64, name: impl FnOnce() -> Name) {
        let number = self.table.entry(id);
        if *number & LEADS != 0 {
            self.leaders[(*number & !LEADS) as usize].rows += more;
            return;
        }
        let rows = u64::from(*number) + more;
        *number = rows as u32;
        if rank(id, rows) > self.bar || rows >= LEADS.into() {
            self.promote(Leader { id, rows, name: name() });
        }
        if self.table.keys() > self.room {
            self.make_room();
        }
    }

    fn lead(&mut self, leader: Leader) {
        *self.table.entry(leader.id) = LEADS | self.leaders.len() as u32;
        self.leaders.push(leader);
    }

    #[cold]
    fn promote(&mut self, leader: Leader) {
        self.lead(leader);
        if self.leaders.len() < 2 * self.quota {
            return;
        }
        let (_, last, _) = self.leaders.select_nth_unstable_by_key(self.quota - 1, |own| !rank(own.id, own.rows));
        self.bar = self.bar.max(rank(last.id, last.rows));
        self.table.fetch(self.leaders.iter().map(|leader| leader.id));
        for (index, leader) in std::mem::take(&mut self.leaders).into_iter().enumerate() {
            if index < self.quota || leader.rows >= LEADS.into() {
                self.lead(leader);
            } else {
                *self.table.entry(leader.id) = leader.rows as u32;
            }
        }
    }

    #[cold]
    fn make_room(&mut self) {
        if self.halvings > 0 {
            self.halvings -= 1;
            self.room = Table::room(self.most_bytes >> self.halvings);
            return self.table.resize(self.most_bytes >> self.halvings);
        }
        let bytes = (self.most_bytes / SAMPLE_PART).max(FIRST_BYTES);
        self.room = Table::room(bytes);
        let mut by_zeros = [0; 65];
        self.table.entries().for_each(|(id, _)| by_zeros[id.leading_zeros() as usize] += 1);
        while by_zeros[self.ceiling.leading_zeros() as usize..].iter().sum::<usize>() > self.room {
            self.ceiling /= 2;
        }
        let mut sketch = self.sketch.take().unwrap_or_else(|| Sketch::new(self.most_bytes / 2));
        let mut sample = Table::new(bytes);
        for (id, rows) in self.entries() {
            if id > self.ceiling {
                sketch.add(id, rows);
            } else {
                *sample.entry(id) = rows.min((!LEADS).into()) as u32;
            }
        }
        // The second reading finds the leaders.
        (self.table, self.sketch, self.leaders, self.bar) = (sample, Some(sketch), Vec::new(), u128::MAX);
    }

    fn rows(&self, number: u32) -> u64 {
        if number & LEADS == 0 { number.into() } else { self.leaders[(number & !LEADS) as usize].rows }
    }

    fn entries(&self) -> impl Iterator<Item = (Id, u64)> {
        self.table.entries().map(|(id, number)| (id, self.rows(number)))
    }

    /// 0 for a key that is not in the table.
    pub fn rows_of(&self, id: Id) -> u64 {
        self.rows(self.table.get(id))
    }

    /// How many keys each one in the table stands for.
    pub fn thinning(&self) -> u64 {
        1 << self.ceiling.leading_zeros()
    }

    pub fn spectrum(&self) -> Spectrum {
        Spectrum::of(self.table.numbers().map(|number| self.rows(number)))
    }

    /// The keys to count in a second reading, if this shard ran out of room.
    pub fn take_sieve(&mut self) -> Option<Sieve> {
        let mut sketch = self.sketch.take()?;
        self.entries().for_each(|(id, rows)| sketch.add(id, rows));
        // Full buckets have more keys than the mean, so the second reading plans for a third of the room.
        let room = Table::room(self.most_bytes) / 3;
        Some(sketch.sieve(self.table.keys() as u64 * self.thinning(), room, self.quota))
    }

    pub fn into_leaders(self) -> Vec<Leader> {
        self.leaders
    }
}
