//! Builds the operators of the stages that are understood, and of those that write their shuffles.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::keys;
use super::shape::{Origin, Reader, Work};
use crate::data::Relation;
use crate::problem::Problem;
use crate::spark::join::Hint;
use crate::workload::{Coalesced, Exchange, Files, Fit, Join, Log, Logged, LoggedTask, NodeId, Op, Table, Workload};

struct Assembly<'a> {
    job: Workload,
    log: Log,
    readers: BTreeMap<usize, &'a Reader>,
}

/// The job with default costs. Its modelled stages have a neutral fit, and those that read a shuffle no tasks.
pub fn assemble(name: String, log: Log, readers: &[Reader]) -> Result<Workload, Problem> {
    let by_stage = readers.iter().map(|reader| (reader.stage, reader)).collect();
    let empty = Log { conf: log.conf.clone(), ..Log::default() };
    let mut assembly = Assembly { job: Workload::of_log(name, empty), log, readers: by_stage };
    let mut results = Vec::new();
    for reader in readers.iter().filter(|last| readers.iter().all(|reader| !reader.writers.contains(&last.stage))) {
        let stage = &assembly.log.stages[reader.stage];
        let written = [|task: &LoggedTask| task.write_rows, |task: &LoggedTask| task.write_bytes]
            .map(|of| stage.tasks.iter().map(of).sum::<f64>());
        let (name, rows) = (table_name(stage.id), written[0].max(1.0));
        let table = Table::new(name, rows, Files::Tasks(1));
        let mut members = Vec::new();
        results.push(assembly.stage(reader.stage, table, &mut members)?);
        assembly.log.stages[reader.stage].fit.iter_mut().for_each(|fit| fit.written = written);
        for &member in &members {
            assembly.log.stages[member].after.retain(|earlier| !members.contains(earlier));
        }
    }
    let Assembly { mut job, log, .. } = assembly;
    let root = job.push(Op::Application, &results)?;
    job.set_root(root);
    job.log = Some(Arc::new(log));
    Ok(job)
}

fn table_name(id: u32) -> String {
    format!("stage_{id}")
}

impl Assembly<'_> {
    /// The operators of a stage that emits `table`, over those of the stages that it reads.
    fn stage(&mut self, stage: usize, table: Table, members: &mut Vec<usize>) -> Result<NodeId, Problem> {
        members.push(stage);
        self.log.stages[stage].fit = Some(Fit { pace: 1.0, by_kind: [1.0; 2], ..Fit::default() });
        let threshold = self.log.conf.broadcast_threshold.map_or(0.0, |threshold| threshold.get() + 1.0);
        let mut logged = Logged {
            stage,
            title: format!("stage {}", self.log.stages[stage].id),
            planned_size: Relation::of_table(&table).raw_bytes().max(threshold),
            table: Arc::new(table),
            clustered_by: Vec::new(),
            combines: false,
            has_condition: false,
            coalesced: None,
        };
        let Some(&reader) = self.readers.get(&stage) else { return self.job.push(Op::Logged(logged), &[]) };
        self.log.stages[stage].tasks.clear();
        logged.title.clone_from(&reader.title);
        logged.has_condition = reader.has_condition;
        let names: Vec<String> = reader.writers.iter().map(|&writer| table_name(self.log.stages[writer].id)).collect();
        let tables = keys::tables(reader, &names);
        let smallest = tables.iter().map(|table| Relation::of_table(table).raw_bytes()).fold(f64::MAX, f64::min);
        let counts = &reader.partitions.merged;
        logged.coalesced = counts.iter().any(|&count| count > 1).then(|| Coalesced {
            counts: counts.clone(),
            split: reader.partitions.split.clone(),
            rows: tables.iter().map(|table| table.rows).sum(),
            conf: Arc::new(self.log.conf.clone()),
        });
        let payload = tables[0].payload_name();
        let inputs = reader.writers.iter().zip(tables).map(|(&writer, table)| self.stage(writer, table, members));
        let inputs: Vec<NodeId> = inputs.collect::<Result<_, _>>()?;
        let (key, conf) = (vec![reader.key.clone()], &self.log.conf);
        let (op, is_clustered) = match reader.work {
            Work::Join { how, mut hints, relied_on, combines } => {
                logged.combines = combines;
                // AQE saw that this side was small, so something must have held the join to its plan.
                let limit = conf.adaptive_broadcast_threshold.unwrap_or(conf.broadcast_threshold);
                if hints == [None; 2] && conf.adaptive && limit.is_some_and(|limit| smallest <= 1.1 * limit.get()) {
                    hints[1] = Some(Hint::Merge);
                }
                (Some(Op::Join(Join { on: key.clone(), between: None, how, null_safe: false, hints })), relied_on)
            }
            Work::Grouped { origin, is_keyed, sort_keys } => {
                let by = if is_keyed { key.clone() } else { Vec::new() };
                let count = reader.partitions.output.len() as u32;
                let op = match origin {
                    Origin::Planner => {
                        (sort_keys > 0).then(|| Op::Window { by, order: (sort_keys > 1).then_some(payload), top: None })
                    }
                    Origin::Columns => Some(Op::Exchange(Exchange::Repartition { by, partitions: None })),
                    Origin::Count => Some(Op::Exchange(Exchange::Repartition { by, partitions: Some(count) })),
                    Origin::Rebalance => Some(Op::Exchange(Exchange::Rebalance { by })),
                };
                (op, origin == Origin::Planner)
            }
        };
        logged.clustered_by = if is_clustered { key } else { Vec::new() };
        let input = op.map_or(Ok(inputs[0]), |op| self.job.push(op, &inputs))?;
        self.job.push(Op::Logged(logged), &[input])
    }
}
