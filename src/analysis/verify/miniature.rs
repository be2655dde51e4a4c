//! A job made small enough to run: fewer rows and keys, with the same shares, and thresholds to match.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::tables::is_exact;
use crate::keys::{Code, Count, Distribution, Key, NULL};
use crate::spark::{Conf, memory};
use crate::units::Bytes;
use crate::workload::{Files, Table, Workload};

/// The first keys of every column all stay, so a small table, or the head of a long tail, is as it was.
const KEPT_KEYS: u64 = 1000;
/// A scan keeps this many tasks for each slot, since AQE can split a partition only between them.
const TASKS_PER_SLOT: u64 = 8;
/// With less, a sorter cannot get its first pages.
const LEAST_MEMORY_PER_SLOT: Bytes = Bytes::mib(48);
const LEAST_HEAP: Bytes = Bytes::gib(1);

/// The one JVM of local mode.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub cores: u32,
    /// The most heap that it may have.
    pub heap: Bytes,
}

/// `job` with `scale` times the rows, on `machine` or else on its own cluster. Every scan has equal tasks,
/// as generated files have sizes of their own.
pub fn miniature(job: &Workload, scale: f64, machine: Option<Machine>) -> Workload {
    let mut small = job.clone();
    // Executors that come and go would make each run depend on the one before.
    small.conf.dynamic_allocation = false;
    // The generated tables hold the very values that stand in.
    small.stand_ins.clear();
    if let Some(machine) = machine {
        move_to(&mut small.conf, machine);
    }
    if scale < 1.0
        || small.conf.executor_memory != job.conf.executor_memory
        || small.conf.executor_slots() != job.conf.executor_slots()
    {
        scale_settings(&mut small.conf, &job.conf, scale);
    }
    let (edges, least_tasks) = (edges(job), TASKS_PER_SLOT * u64::from(small.conf.slots()));
    small.map_tables(|table| {
        let tasks = table.files.tasks(&job.conf).len() as u64;
        let table = if scale < 1.0 { shrunk(table, scale, &edges) } else { table.clone() };
        let tasks = ((tasks as f64 * scale).round() as u64).max(tasks.min(least_tasks)).min(table.rows as u64);
        Table { files: Files::Tasks(tasks), ..table }
    });
    small
}

fn move_to(conf: &mut Conf, machine: Machine) {
    let heap = conf.executor_memory.get() * f64::from(machine.cores) / f64::from(conf.executor_slots());
    let heap = Bytes::mib(heap as u64 >> 20).max(conf.executor_memory.min(LEAST_HEAP));
    conf.executor_memory = heap.min(machine.heap);
    (conf.executors, conf.executor_cores, conf.task_cpus, conf.driver_memory) = (1, machine.cores, 1, None);
    conf.dynamic_allocation = false;
}

/// Scales what Spark compares sizes with, so that it splits, broadcasts and spills as it would at full size.
fn scale_settings(conf: &mut Conf, full: &Conf, scale: f64) {
    let scaled = |size: &mut Bytes| *size = Bytes::rounded(size.get() * scale).max(Bytes(1).min(*size));
    let sizes = [
        &mut conf.advisory_size,
        &mut conf.min_partition_size,
        &mut conf.skew_threshold,
        &mut conf.accurate_block_threshold,
        &mut conf.max_local_hash_map,
    ];
    let thresholds = conf.broadcast_threshold.iter_mut().chain(conf.adaptive_broadcast_threshold.iter_mut().flatten());
    sizes.into_iter().chain(thresholds).for_each(scaled);

    let per_slot = memory::execution_pool(full) / f64::from(full.executor_slots());
    let wanted = (per_slot * scale).max(per_slot.min(LEAST_MEMORY_PER_SLOT.get())) * f64::from(conf.executor_slots());
    conf.off_heap_enabled = false;
    let fraction = conf.memory_fraction * (wanted / memory::execution_pool(conf)).min(1.0);
    conf.memory_fraction = (fraction * 1e4).ceil() / 1e4;
}

/// The keys at which any column's counts change. All columns drop the same keys between two of them,
/// so that what matched in a join still does.
struct Edges {
    all: BTreeSet<Code>,
    /// The ranges in which no key is dropped.
    kept: Vec<std::ops::Range<Code>>,
}

fn edges(job: &Workload) -> Edges {
    let mut edges = Edges { all: BTreeSet::new(), kept: Vec::new() };
    for table in job.tables() {
        for (_, key) in &table.keys {
            let spans = key.counts.spans();
            edges.all.extend(spans.iter().flat_map(|span| [span.start, span.end()]));
            if let Some(first) = spans.iter().find(|span| span.start != NULL) {
                let head = first.start..first.start + Code::from(KEPT_KEYS);
                edges.all.insert(head.end);
                edges.kept.push(head);
            }
        }
    }
    edges
}

/// A table with a unique key has a row for each key that stays. Any other has `scale` times the rows.
fn shrunk(table: &Table, scale: f64, edges: &Edges) -> Table {
    let thinned: Vec<_> = table.keys.iter().map(|(_, key)| thinned(&key.counts, scale, edges)).collect();
    let unique = table.keys.iter().position(|(_, key)| {
        let mut spans = key.counts.spans().iter().filter(|span| span.start != NULL).peekable();
        spans.peek().is_some() && is_exact(&key.counts) && spans.all(|span| key.counts.count(span).rows == 1.0)
    });
    let ratio = unique.map_or(scale, |column| {
        let kept = thinned[column].iter().filter(|range| range.0 != NULL).map(|range| range.1 as f64);
        kept.sum::<f64>() / (table.rows - table.keys[column].1.counts.count_of(NULL).rows)
    });
    let rows = (table.rows * ratio).round().max(table.rows.min(KEPT_KEYS as f64));
    let keys = table.keys.iter().zip(thinned).enumerate().map(|(column, ((name, key), ranges))| {
        let counts = ranges.into_iter().map(|(start, keys, each)| match unique == Some(column) {
            true if start == NULL => (start, keys, Count::exactly((each * ratio).round())),
            true => (start, keys, Count::exactly(1.0)),
            false => (start, keys, Count::drawn(each * rows / table.rows)),
        });
        (name.clone(), Key { counts: Arc::new(Distribution::from_ranges(counts)), ..key.clone() })
    });
    Table { rows, keys: keys.collect(), ..table.clone() }
}

/// The keys that stay, as `(first, keys, rows of each)`. They take over the rows of those that go.
fn thinned(counts: &Distribution, scale: f64, edges: &Edges) -> Vec<(Code, u64, f64)> {
    let mut ranges = Vec::new();
    for span in counts.spans().iter() {
        let cuts: Vec<Code> = edges.all.range(span.start..=span.end()).copied().collect();
        let stays = |cut: &[Code]| match edges.kept.iter().any(|kept| kept.contains(&cut[0])) {
            true => (cut[0], (cut[1] - cut[0]) as u64),
            false => (cut[0], ((cut[1] - cut[0]) as f64 * scale).ceil() as u64),
        };
        let kept: Vec<(Code, u64)> = cuts.windows(2).map(stays).collect();
        let each = counts.count(span).rows * span.keys as f64 / kept.iter().map(|&(_, keys)| keys as f64).sum::<f64>();
        ranges.extend(kept.into_iter().map(|(start, keys)| (start, keys, each)));
    }
    ranges
}
