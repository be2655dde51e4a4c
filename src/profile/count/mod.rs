//! Counts the rows of every key, on any number of threads and within a fixed memory.
//!
//! Each thread counts the first keys that it meets in a small table of its own, and hands the rest to shared shards.
//! A shard that runs out of room keeps a random sample of its keys, and a second reading counts its frequent ones.

mod outbox;
mod part;
mod shard;
mod sieve;
mod spectrum;
mod spread;
mod table;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::cells::{Id, NULL};
use super::format::{Band, Uncertainty};
use crate::spark::value::{KeyType, Value};
use part::Front;
pub use part::Part;
use shard::{Leader, Shard, rank};
use sieve::Sieve;
use spectrum::Spectrum;
use spread::Spread;

const SHARDS: usize = 64;

fn shard_of(id: Id) -> usize {
    id as usize % SHARDS
}

/// A panic ends the count anyway, so a poisoned lock needs no care.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One reading of one key.
pub struct Counter {
    /// The places of the key's columns among those that are read.
    pub columns: Vec<usize>,
    kinds: Vec<KeyType>,
    top: usize,
    /// The table's rows, if they are known before the reading.
    rows: Option<u64>,
    shards: Vec<Mutex<Shard>>,
    /// Those that no thread is using.
    fronts: Mutex<Vec<Front>>,
    spread: Mutex<Spread>,
    /// The rows whose entries have left their threads.
    delivered: AtomicU64,
    /// In a second reading, what each shard counts.
    sieves: Option<Vec<Option<Sieve>>>,
}

pub struct Counts {
    pub nulls: u64,
    pub distinct: u64,
    /// In no order.
    pub top: Vec<(Vec<Option<Value>>, u64)>,
    pub tail: Vec<Band>,
    pub clustering: Option<f64>,
    pub error: Option<Uncertainty>,
}

impl Counter {
    pub fn new(columns: &[usize], kinds: &[KeyType], top: usize, bytes: usize, rows: Option<u64>) -> Self {
        // The top keys fall into shards at random, and none gets eight standard deviations more than its share.
        let share = top as f64 / SHARDS as f64;
        let quota = (share + 8.0 * share.sqrt()) as usize + 16;
        Self {
            columns: columns.to_vec(),
            kinds: columns.iter().map(|&column| kinds[column]).collect(),
            top,
            rows,
            delivered: AtomicU64::new(0),
            shards: (0..SHARDS).map(|_| Mutex::new(Shard::new(bytes / SHARDS, quota))).collect(),
            fronts: Mutex::default(),
            spread: Mutex::default(),
            sieves: None,
        }
    }

    /// Notes that `rows` more are being delivered. Returns how many times the rows so far the table has, or 1.
    fn outlook(&self, rows: u64) -> f64 {
        let so_far = self.delivered.fetch_add(rows, Ordering::Relaxed) + rows;
        self.rows.map_or(1.0, |all| all as f64 / so_far.max(1) as f64)
    }

    /// Ends the reading. Returns the rows whose key is NULL.
    fn settle(&self) -> u64 {
        let fronts = std::mem::take(&mut *lock(&self.fronts));
        fronts.into_par_iter().map(|front| front.empty_into(self)).sum()
    }

    /// Ends the first reading, and returns it with the counter for a second.
    pub fn finish(self, kinds: &[KeyType]) -> (FirstReading, Self) {
        let nulls = self.settle();
        let sieves = self.shards.par_iter().map(|shard| lock(shard).take_sieve()).collect();
        let second = Self { sieves: Some(sieves), ..Self::new(&self.columns, kinds, self.top, usize::MAX, None) };
        (FirstReading { counter: self, nulls }, second)
    }

    /// Whether a second reading has anything to count.
    pub fn is_needed(&self) -> bool {
        self.sieves.iter().flatten().any(Option::is_some)
    }
}

pub struct FirstReading {
    counter: Counter,
    nulls: u64,
}

impl FirstReading {
    pub fn rows(&self) -> u64 {
        lock(&self.counter.spread).rows
    }

    pub fn counts(self, second: Counter) -> Counts {
        second.settle();
        let Self { counter: first, nulls } = self;
        let spread = lock(&first.spread);
        let by_parts = spread.by_parts(|id| lock(&first.shards[shard_of(id)]).rows_of(id));
        let shards = first.shards.into_par_iter().zip(second.shards).zip(second.sieves.unwrap_or_default());
        let mut sum =
            shards.map(|((first, second), sieve)| Sum::of(first, second, sieve)).reduce(Sum::default, Sum::and);
        if sum.leaders.len() > first.top {
            sum.leaders.select_nth_unstable_by_key(first.top, |leader| !rank(leader.id, leader.rows));
            sum.leaders.truncate(first.top);
        }

        let present = spread.rows - nulls;
        let distinct = sum.spectrum.keys().min(present);
        let hot = sum.leaders.iter().max_by_key(|leader| rank(leader.id, leader.rows));
        let hot = hot.filter(|hot| hot.rows > nulls).map_or((NULL, nulls), |hot| (hot.id, hot.rows));
        let clustering = by_parts.or_else(|| spread.by_runs(present, distinct, sum.spectrum.pairs()));
        let clustering = clustering.into_iter().chain(spread.of_hot_key(hot.0, hot.1)).reduce(f64::min);
        sum.leaders.iter().for_each(|leader| sum.spectrum.remove_key(leader.rows));
        Counts {
            nulls,
            distinct,
            top: sum.leaders.iter().map(|key| (key.name.values(key.id, &first.kinds), key.rows)).collect(),
            tail: sum.spectrum.bands(),
            clustering: clustering.map(|clustering| clustering.clamp(0.0, 1.0)),
            error: sum.floor.map(|floor| Uncertainty {
                exact_from_rows: floor,
                distinct: (3.0 * (sum.variance as f64).sqrt()).ceil() as u64,
            }),
        }
    }
}

/// What the readings of some shards come to.
#[derive(Default)]
struct Sum {
    spectrum: Spectrum,
    leaders: Vec<Leader>,
    /// Keys with fewer rows are estimated.
    floor: Option<u64>,
    /// Of the number of keys.
    variance: u128,
}

impl Sum {
    fn and(mut self, other: Self) -> Self {
        self.spectrum.add(&other.spectrum, .., 1);
        self.leaders.extend(other.leaders);
        Self { floor: self.floor.max(other.floor), variance: self.variance + other.variance, ..self }
    }

    fn of(first: Mutex<Shard>, second: Mutex<Shard>, sieve: Option<Sieve>) -> Self {
        let [first, second] = [first, second].map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner));
        let Some(Sieve { floor, .. }) = sieve else {
            return Self { spectrum: first.spectrum(), leaders: first.into_leaders(), ..Self::default() };
        };
        let mut spectrum = Spectrum::default();
        spectrum.add(&second.spectrum(), floor.., 1);
        let thinning = first.thinning();
        let sampled = spectrum.add(&first.spectrum(), ..floor, thinning);
        let variance = u128::from(sampled * thinning) * u128::from(thinning - 1);
        Self { spectrum, leaders: second.into_leaders(), floor: Some(floor), variance }
    }
}
