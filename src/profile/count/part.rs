//! One thread's share of the counting.

use super::outbox::Outbox;
use super::sieve::Sieve;
use super::spread::Traces;
use super::{Counter, lock, shard_of};
use crate::profile::cells::{self, Cells, Id, NULL};

/// With 16 bytes each, they stay in a core's own cache.
const FRONT_SLOTS: usize = 1 << 14;
const LONGEST_FRONT_KEY: usize = 256;

/// A thread's own counts. Each id has a slot and a spare, which go to the first that ask. Slot 0 is NULL's.
pub(super) struct Front {
    slots: Box<[(Id, u64); FRONT_SLOTS]>,
    /// The slots that are taken, and their keys' values.
    taken: Vec<usize>,
    values: Vec<Cells>,
    /// Room to work in.
    misses: Vec<u32>,
    combined: Vec<Id>,
    outbox: Outbox,
}

fn front_slot(id: Id) -> usize {
    (id >> 8) as usize % FRONT_SLOTS
}

impl Front {
    fn new(counter: &Counter) -> Self {
        Self {
            slots: Box::new([(NULL, 0); FRONT_SLOTS]),
            taken: Vec::new(),
            values: counter.kinds.iter().map(|&kind| Cells::new(kind)).collect(),
            misses: Vec::new(),
            combined: Vec::new(),
            outbox: Outbox::new(counter),
        }
    }

    /// Counts the ids that have a slot, and lists the rows of the others. Returns how many those are.
    fn count(&mut self, ids: &[Id], weight: impl Fn(usize) -> u64, traces: &mut Traces) -> usize {
        let (slots, misses, mut missed) = (&mut *self.slots, &mut self.misses[..ids.len()], 0);
        for (row, &id) in ids.iter().enumerate() {
            let (slot, rows) = (&mut slots[front_slot(id)], weight(row));
            let is_hit = slot.0 == id;
            traces.add(id, rows);
            slot.1 += std::hint::select_unpredictable(is_hit, rows, 0);
            misses[missed] = row as u32;
            missed += usize::from(!is_hit);
        }
        missed
    }

    /// In a second reading: lists the rows that pass their shard's sieve. Returns how many those are.
    fn sift(&mut self, ids: &[Id], sieves: &[Option<Sieve>]) -> usize {
        let mut passed = 0;
        for (row, &id) in ids.iter().enumerate() {
            self.misses[passed] = row as u32;
            passed += usize::from((id != NULL) & sieves[shard_of(id)].as_ref().is_some_and(|sieve| sieve.passes(id)));
        }
        passed
    }

    /// Counts a row here after all, if its slot or its spare is free or has become its own.
    fn admit(&mut self, id: Id, columns: &[&Cells], row: usize, rows: u64) -> bool {
        let is_open = |&at: &usize| at != 0 && [id, NULL].contains(&self.slots[at].0);
        let Some(at) = [front_slot(id), front_slot(id) ^ 1].into_iter().find(is_open) else { return false };
        let slot = &mut self.slots[at];
        if slot.0 == NULL && columns.iter().all(|cells| cells.text(row).len() <= LONGEST_FRONT_KEY) {
            slot.0 = id;
            self.taken.push(at);
            self.values.iter_mut().zip(columns).for_each(|(own, cells)| own.push_from(cells, row));
        }
        slot.1 += u64::from(slot.0 == id) * rows;
        slot.0 == id
    }

    /// Returns the rows whose key is NULL.
    pub fn empty_into(mut self, counter: &Counter) -> u64 {
        let values: Vec<&Cells> = self.values.iter().collect();
        let (rows, ids): (Vec<u32>, Vec<Id>) = (0..).zip(self.taken.iter().map(|&at| self.slots[at].0)).unzip();
        self.outbox.extend(&rows, &ids, &values, |row| self.slots[self.taken[row]].1);
        self.outbox.deliver(counter);
        self.slots[0].1
    }
}

/// Takes the rows of one row group or block of text.
pub struct Part<'a> {
    counter: &'a Counter,
    front: Front,
    traces: Traces,
}

impl<'a> Part<'a> {
    pub fn new(counter: &'a Counter) -> Self {
        let front = lock(&counter.fronts).pop();
        Self { counter, front: front.unwrap_or_else(|| Front::new(counter)), traces: Traces::default() }
    }

    /// Consecutive rows, in the key's `columns`.
    pub fn add_rows(&mut self, columns: &[&Cells]) {
        let mut combined = std::mem::take(&mut self.front.combined);
        let ids = if let [only] = columns {
            only.ids()
        } else {
            cells::combine(columns, &mut combined);
            &combined
        };
        let repeats = ids.iter().zip(ids.iter().skip(1)).filter(|&(&id, &next)| (id == next) & (id != NULL));
        self.traces.repeats += repeats.count() as u64;
        self.front.outbox.read += ids.len() as u64;
        self.add(ids, columns, |_| 1);
        self.front.combined = combined;
    }

    /// Values with their rows, of which `repeats` follow a row with the same value.
    pub fn add_counted(&mut self, values: &Cells, rows: &[impl Into<u64> + Copy], repeats: u64) {
        self.traces.repeats += repeats;
        if rows.iter().fold(true, |are_used, &rows| are_used & (rows.into() > 0)) {
            self.front.outbox.read += rows.iter().map(|&rows| rows.into()).sum::<u64>();
            return self.add(values.ids(), &[values], |row| rows[row].into());
        }
        let (mut used, mut weights) = (Cells::new(values.kind), Vec::new());
        for (row, &rows) in rows.iter().enumerate().filter(|&(_, &rows)| rows.into() > 0) {
            used.push_from(values, row);
            weights.push(rows);
        }
        self.add_counted(&used, &weights, 0);
    }

    fn add(&mut self, ids: &[Id], columns: &[&Cells], weight: impl Fn(usize) -> u64) {
        let front = &mut self.front;
        front.misses.resize(front.misses.len().max(ids.len()), 0);
        let mut missed = match &self.counter.sieves {
            Some(sieves) => front.sift(ids, sieves),
            None => front.count(ids, &weight, &mut self.traces),
        };
        if front.taken.len() < FRONT_SLOTS * 3 / 4 && self.counter.sieves.is_none() {
            for miss in 0..std::mem::take(&mut missed) {
                let row = front.misses[miss] as usize;
                front.misses[missed] = row as u32;
                missed += usize::from(!front.admit(ids[row], columns, row, weight(row)));
            }
        }
        front.outbox.extend(&front.misses[..missed], ids, columns, weight);
        if front.outbox.is_full() {
            front.outbox.deliver(self.counter);
        }
    }

    /// `lot` is a random number that is this part's own.
    pub fn finish(self, lot: u64) {
        lock(&self.counter.spread).add(lot, &self.traces);
        lock(&self.counter.fronts).push(self.front);
    }
}
