//! Reading a shuffle.

use super::flow::{Flow, Layout, Slice};
use super::logged::fetch_factor;
use super::{Execution, Meter};
use crate::run::HotKey;
use crate::sim::Failure;
use crate::sim::shuffle::Load;
use crate::spark::memory;

impl Execution<'_> {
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
