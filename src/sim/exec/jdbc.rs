//! Reading from a database and writing to one: rows, bytes and round trips.

use super::Execution;
use super::flow::Flow;
use crate::data::Cuts;
use crate::run::{Decision, Verdict};
use crate::sim::Failure;
use crate::sim::costs::Cost;
use crate::sim::plan::Step;
use crate::spark::jdbc;
use crate::units::{Bytes, Rows};
use crate::workload::{Database, Insert, JdbcRead, Table};

/// PostgreSQL's driver rewrites a batch into statements of 128 rows, and the rest by powers of two. Each size costs
/// once in every batch, so a small batch gains nothing. This is the sum of those sizes.
fn statement_rows(batch: u32) -> u32 {
    const LARGEST: u32 = 128;
    if batch < LARGEST { batch } else { LARGEST + batch % LARGEST }
}

/// Prices a database's work: PostgreSQL's from the cost table, and another's from the user's figures.
fn charge(flow: &mut Flow, database: &Database, cost: Cost, units: &[f64]) {
    let is_round_trip = matches!(cost, Cost::JdbcConnect | Cost::JdbcFetch | Cost::JdbcBatch | Cost::JdbcCommit);
    if is_round_trip {
        flow.meter.spend(|_| 0.0, |task| units[task] * database.latency.0);
    }
    let Some(own) = database.costs else { return flow.meter.charge(cost, |task| units[task]) };
    let price = match cost {
        _ if is_round_trip => own.round_trip,
        Cost::JdbcReadRow | Cost::JdbcInsertRow => own.row,
        Cost::JdbcRewrittenRow => own.rewritten_row.unwrap_or(own.row),
        Cost::JdbcReadByte | Cost::JdbcWriteByte => own.byte,
        Cost::JdbcScanRow => own.skipped_row,
        _ => return,
    };
    flow.meter.spend(|_| 0.0, |task| units[task] * price.0);
}

impl Execution<'_> {
    pub(super) fn query(&mut self, table: &Table, read: &JdbcRead, step: &Step) -> Result<Flow, Failure> {
        let cuts = read.bounds.as_ref().map(|own| Cuts::before(jdbc::cuts(own.lower, own.upper, own.partitions)));
        let mut flow = self.laid_out(table, step, cuts, vec![table.rows]);
        let (rows, raw) = (flow.rows.clone(), flow.raw.clone());
        let most = |amounts: &[f64]| amounts.iter().copied().fold(0.0, f64::max);
        let verdict = Verdict::Strided {
            tasks: rows.len(),
            most: Rows::rounded(most(&rows)),
            rows: Rows::rounded(step.relation.rows),
        };
        self.findings.decisions.push(Decision { subject: format!("the scan of {}", table.name), verdict });

        let fetch_size = read.rows_per_fetch(self.conf.version);
        let fetched = |task: usize| {
            if fetch_size == 0 { raw[task] } else { rows[task].min(fetch_size.into()) * step.relation.width() }
        };
        // The tasks of the first wave are spread over the executors, and those on one share its heap.
        let (executors, slots) = (self.conf.executors as usize, self.conf.executor_slots() as usize);
        let beside = |task: usize| (task..rows.len()).step_by(executors).take(slots).map(fetched).sum::<f64>();
        let held = (0..rows.len()).map(beside).fold(0.0, f64::max);
        if held > self.conf.executor_memory.get() {
            let advice = match read.ignores_fetch_size() {
                true => "MySQL's driver ignores the fetch size without useCursorFetch=true",
                false => "set a smaller fetch size",
            };
            return Err(Failure(format!(
                "out of memory: fetches from {} hold {} at once, in an executor's {} heap; {advice}",
                table.name,
                Bytes::rounded(held),
                self.conf.executor_memory
            )));
        }
        let fetches = |rows: &f64| if fetch_size == 0 { 1.0 } else { (rows / f64::from(fetch_size)).floor() + 1.0 };
        let database = &read.database;
        charge(&mut flow, database, Cost::JdbcConnect, &vec![1.0; rows.len()]);
        charge(&mut flow, database, Cost::JdbcFetch, &rows.iter().map(fetches).collect::<Vec<_>>());
        charge(&mut flow, database, Cost::JdbcReadRow, &rows);
        charge(&mut flow, database, Cost::JdbcReadByte, &raw);
        if read.bounds.as_ref().is_none_or(|bounds| !bounds.is_indexed) {
            let skipped: Vec<f64> = rows.iter().map(|rows| (table.rows - rows).max(0.0)).collect();
            charge(&mut flow, database, Cost::JdbcScanRow, &skipped);
        }
        Ok(flow)
    }

    pub(super) fn insert(&self, flow: &mut Flow, insert: &Insert) {
        let (database, rows, raw) = (&insert.database, flow.rows.clone(), flow.raw.clone());
        let batches: Vec<f64> = rows.iter().map(|rows| (rows / f64::from(insert.batch_size)).ceil()).collect();
        // A task with no rows does not connect.
        let once: Vec<f64> = batches.iter().map(|batches| batches.min(1.0)).collect();
        charge(flow, database, Cost::JdbcConnect, &once);
        charge(flow, database, Cost::JdbcBatch, &batches);
        charge(flow, database, Cost::JdbcCommit, if insert.transactions { &once } else { &batches });
        charge(flow, database, Cost::JdbcWriteByte, &raw);
        if insert.rewrites && insert.batch_size > 1 {
            let distinct = f64::from(statement_rows(insert.batch_size));
            let built: Vec<f64> =
                batches.iter().zip(&rows).map(|(batches, rows)| rows.min(batches * distinct)).collect();
            charge(flow, database, Cost::JdbcStatementRow, &built);
            charge(flow, database, Cost::JdbcRewrittenRow, &rows);
        } else {
            charge(flow, database, Cost::JdbcInsertRow, &rows);
        }
    }
}
