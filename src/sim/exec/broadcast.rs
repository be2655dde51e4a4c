//! Collecting a join side on the driver, and the limits that this can break (`BroadcastExchangeExec`).

use super::Execution;
use super::flow::Flow;
use crate::data::Relation;
use crate::sim::Failure;
use crate::sim::costs::Cost;
use crate::sim::plan::Kind;
use crate::spark::{memory, row};
use crate::units::{Bytes, Rows};

#[derive(Debug, Clone, Copy)]
pub struct Broadcast {
    /// The size of the hash table.
    pub table: f64,
    /// The driver's seconds to build and store it.
    pub build: f64,
    /// The seconds until every executor has fetched and read it.
    pub delivery: f64,
}

/// The size of a hash table over `relation`, and whether its `keys` fit one long.
pub fn hash_table(relation: &Relation, keys: &[String], rows: f64, raw: f64) -> (f64, bool) {
    let kinds: Vec<_> = keys.iter().map(|name| relation.key(name).source.kind).collect();
    let fits_long =
        kinds.iter().all(|kind| kind.is_integral()) && kinds.iter().map(|kind| kind.default_size()).sum::<f64>() <= 8.0;
    let distinct = relation.groups(keys).distinct() * rows / relation.rows.max(1.0);
    let key_bytes = (!fits_long).then(|| relation.pruned(keys).width().max(row::fixed_size(keys.len()) as f64));
    (memory::hash_table(rows, distinct, raw, key_bytes), fits_long)
}

impl Execution<'_> {
    pub(super) fn collect(&self, flow: &mut Flow, step: usize) -> Result<Broadcast, Failure> {
        flow.meter.charge(Cost::ShuffleWriteRow, |task| flow.rows[task]);
        flow.meter.charge(Cost::ShuffleWriteByte, |task| flow.raw[task]);
        let keys = match self.steps.parent(step).map(|join| &self.steps[join].kind) {
            Some(Kind::Join { join, .. }) => &join.on[..],
            _ => &[],
        };
        let (conf, costs, relation) = (self.conf, &self.sim.costs, &flow.relation);
        let (rows, raw, packed) = (relation.rows, relation.raw_bytes(), self.packed_bytes(relation));
        let (table, fits_long) = hash_table(relation, keys, rows, raw);
        let [size, sent, heap] = [table, packed, memory::heap_to_broadcast(table, packed)].map(Bytes::rounded);
        let limit = memory::broadcast_row_limit(fits_long);
        let why = if conf.max_result_size.0 > 0 && sent > conf.max_result_size {
            format!("its tasks return {sent}, over the {} of spark.driver.maxResultSize", conf.max_result_size)
        } else if rows >= limit {
            format!("{} rows are over Spark's limit of {}", Rows::rounded(rows), Rows::rounded(limit))
        } else if heap > conf.driver_heap() {
            format!(
                "out of memory: its hash table of {size} needs about {heap} to build, and the driver has {}",
                conf.driver_heap()
            )
        } else if size >= conf.max_broadcast_size {
            format!("its hash table of {size} is over Spark's limit of {}", conf.max_broadcast_size)
        } else if table + packed > conf.executor_memory.get() {
            format!("out of memory: its hash table of {size} does not fit in an executor's {}", conf.executor_memory)
        } else {
            // Executors fetch pieces from each other too, so the copies double in each round.
            let rounds = f64::from(conf.executors).log2().ceil();
            return Ok(Broadcast {
                table,
                build: rows * costs[Cost::BroadcastRow] + raw * costs[Cost::BroadcastByte],
                delivery: packed * rounds * costs[Cost::NetworkByte]
                    + table * rounds.min(1.0) * costs[Cost::ShuffleReadByte],
            });
        };
        Err(Failure(format!("cannot broadcast {}: {why}", self.steps.leading_table(step))))
    }
}
