//! Where a stage's rows come from: files, or a shuffle.

use std::sync::Arc;

use super::flow::{Flow, Layout, Slice};
use super::logged::fetch_factor;
use super::{Execution, Meter};
use crate::data::{Cuts, Placer, Relation};
use crate::run::{Decision, HotKey, Verdict};
use crate::sim::Failure;
use crate::sim::costs::Cost;
use crate::sim::shuffle::Load;
use crate::spark::{files, memory};
use crate::units::Bytes;
use crate::workload::{Files, Table};

impl Execution<'_> {
    pub(super) fn scan(&mut self, table: &Table, relation: &Relation) -> Flow {
        // Each task's share of the table, in any unit, and the files that it opens.
        let tasks: Vec<(u64, usize)> = match table.files {
            Files::Tasks(tasks) => vec![(1, 1); tasks as usize],
            Files::Sized { count, size, splittable } => {
                let sizes = vec![size.0; count as usize];
                let packed = files::pack(&sizes, splittable, self.conf);
                let verdict = Verdict::FilesPacked {
                    files: count,
                    tasks: packed.len(),
                    split: Bytes(files::split_size(&sizes, self.conf)),
                };
                self.findings.decisions.push(Decision { subject: format!("the scan of {}", table.name), verdict });
                packed.iter().map(|pieces| (pieces.iter().map(|piece| piece.length).sum(), pieces.len())).collect()
            }
        };
        let whole: f64 = tasks.iter().map(|&(share, _)| share as f64).sum();
        let rows = tasks.iter().scan((0.0, 0.0), |(share, end), &(own, _)| {
            *share += own as f64;
            Some(-std::mem::replace(end, (table.rows * *share / whole).floor()) + *end)
        });
        let rows: Vec<f64> = rows.collect();
        let layout = table.sorted_by.as_ref().filter(|column| relation.field(column).is_some()).map(|column| Layout {
            placer: Arc::new(Placer::Ordered {
                column: column.clone(),
                cuts: Cuts::by_rows(&relation.key(column).counts, &rows),
            }),
            tasks: (0..rows.len()).map(|task| Slice { partitions: task..task + 1, share: 1.0 }).collect(),
        });
        let mut flow = Flow::new(Vec::new(), Meter::new(rows.len(), &self.sim.costs, 1.0));
        (flow.clustered_on, flow.layout) = (layout.as_ref().map(|layout| layout.placer.columns()), layout);
        flow.set_rows(relation, rows, self.sim.seed);
        flow.meter.charge(Cost::FileOpen, |task| tasks[task].1 as f64);
        flow.meter.charge(Cost::ScanRow, |task| flow.rows[task]);
        flow.meter.charge(Cost::ScanByte, |task| flow.raw[task]);
        flow
    }

    pub(super) fn fetch(&mut self, step: usize) -> Result<Flow, Failure> {
        let (shuffle, read) = (&self.progress.shuffles[&step], &self.reads.shuffles[&step]);
        let is_local = read.changes.contains(&"local");
        let remote_share = if is_local { 0.0 } else { self.conf.remote_share() };
        if remote_share > 0.0 && self.conf.max_fetch_to_memory > memory::MAX_ARRAY {
            let block = shuffle.largest_block();
            if block > memory::MAX_ARRAY && block <= self.conf.max_fetch_to_memory {
                return Err(Failure(format!(
                    "fetch failure: a shuffle block of {block} is too large for one frame, and \
                     spark.network.maxRemoteBlockSizeFetchToMem keeps it from being streamed to disk"
                )));
            }
        }
        let (loads, shares): (Vec<Load>, Vec<f64>) = read.tasks.iter().map(|task| shuffle.read(task)).unzip();
        let layout = shuffle.placer.clone().filter(|_| !is_local).map(|placer| Layout {
            placer,
            tasks: read
                .tasks
                .iter()
                .zip(shares)
                .map(|(task, share)| Slice { partitions: task.partitions.clone(), share })
                .collect(),
        });
        let hotter = |key: &HotKey| {
            layout.is_some() && self.findings.hot_key.as_ref().is_none_or(|known| known.share < key.share)
        };
        if let Some(key) = shuffle.hot_key.clone().filter(hotter) {
            self.findings.hot_key = Some(key);
        }
        let fit = self.fit_after(step);
        let mut meter = Meter::new(loads.len(), &self.sim.costs, fit.map_or(1.0, |(_, fit)| fit.pace));
        match fit.filter(|(log, _)| log.conf.executors > 1) {
            Some((log, fit)) => {
                let each = if is_local { 0.0 } else { fit.per_fetched_byte * fetch_factor(&log.conf, self.conf) };
                meter.fetched(&loads, 0.0);
                meter.spend(|_| 0.0, |task| loads[task].bytes * each);
            }
            None => meter.fetched(&loads, remote_share),
        }
        Ok(Flow {
            relation: self.steps[step].relation.clone(),
            grouping: None,
            rows: loads.iter().map(|load| load.rows).collect(),
            raw: loads.iter().map(|load| load.raw).collect(),
            clustered_on: layout.as_ref().map(|layout| layout.placer.columns()),
            layout,
            echoes: shuffle.echoes.clone(),
            meter,
        })
    }
}
