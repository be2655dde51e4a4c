//! The work of a stage's tasks, and the time that it comes to.

use std::collections::BTreeMap;

use crate::sim::costs::{self, Cost, Costs};
use crate::sim::shuffle::Load;
use crate::spark::Conf;
use crate::workload::RowCost;

/// Amounts that only some stages have. An empty vector is all zeros.
#[derive(Debug, Clone, Default)]
pub struct Amounts(Vec<f64>);

impl Amounts {
    pub fn get(&self, task: usize) -> f64 {
        self.0.get(task).copied().unwrap_or(0.0)
    }

    pub fn as_slice(&self) -> &[f64] {
        &self.0
    }

    pub fn add(&mut self, tasks: usize, amount: impl Fn(usize) -> f64) {
        self.0.resize(tasks, 0.0);
        self.0.iter_mut().enumerate().for_each(|(task, sum)| *sum += amount(task));
    }

    pub fn set(&mut self, tasks: usize, task: usize, amount: f64) {
        self.0.resize(tasks, 0.0);
        self.0[task] = amount;
    }
}

#[derive(Debug, Clone)]
pub struct Meter {
    costs: Costs,
    tasks: usize,
    work: [f64; costs::COUNT],
    /// Seconds that the task's own thread is busy or blocked.
    busy: Amounts,
    /// Bytes through the executor's disk, and through its network link.
    disk: Amounts,
    network: Amounts,
    pub read_rows: Amounts,
    pub read_bytes: Amounts,
    pub write_rows: Amounts,
    pub write_bytes: Amounts,
    pub spill: Amounts,
    /// The memory that sorters still hold, and the rows and raw bytes in it.
    pub(super) held: [Amounts; 3],
}

impl Meter {
    pub(super) fn new(tasks: usize, costs: &Costs) -> Self {
        let (busy, disk, network, read_rows, read_bytes, write_rows, write_bytes, spill, held) = Default::default();
        let work = [0.0; costs::COUNT];
        Self {
            costs: costs.clone(),
            tasks,
            work,
            busy,
            disk,
            network,
            read_rows,
            read_bytes,
            write_rows,
            write_bytes,
            spill,
            held,
        }
    }

    pub fn tasks(&self) -> usize {
        self.tasks
    }

    pub(super) fn charge(&mut self, cost: Cost, units: impl Fn(usize) -> f64) {
        let (price, mut total) = (self.costs[cost], 0.0);
        self.busy.0.resize(self.tasks, 0.0);
        for (task, busy) in self.busy.0.iter_mut().enumerate() {
            let units = units(task);
            *busy += price * units;
            total += units;
        }
        self.work[cost as usize] += total;
    }

    pub(super) fn charge_user(&mut self, cost: RowCost, rows: &[f64]) {
        if cost != RowCost::default() {
            self.busy.add(self.tasks, |task| (cost.cpu + cost.wait).0 * rows[task]);
        }
    }

    pub(super) fn use_disk(&mut self, bytes: impl Fn(usize) -> f64) {
        self.disk.add(self.tasks, bytes);
    }

    pub(super) fn fetched(&mut self, loads: &[Load], remote_share: f64) {
        self.read_rows.add(self.tasks, |task| loads[task].rows);
        self.read_bytes.add(self.tasks, |task| loads[task].bytes);
        self.charge(Cost::ShuffleReadRow, |task| loads[task].rows);
        self.charge(Cost::ShuffleReadByte, |task| loads[task].raw);
        self.charge(Cost::ShuffleReadBlock, |task| loads[task].blocks);
        if remote_share > 0.0 {
            self.charge(Cost::NetworkBlock, |task| loads[task].blocks * remote_share);
            self.network.add(self.tasks, |task| loads[task].bytes * remote_share);
        }
    }

    pub(super) fn wrote(&mut self, loads: &[Load]) {
        self.write_rows.add(self.tasks, |task| loads[task].rows);
        self.write_bytes.add(self.tasks, |task| loads[task].bytes);
        self.use_disk(|task| loads[task].bytes);
    }

    /// A meter of `tasks` tasks, in which each does the work of task `from(task)` of each part, if it has one.
    pub(super) fn combined(tasks: usize, parts: [(&Self, &dyn Fn(usize) -> Option<usize>); 2]) -> Self {
        let mut all = Self::new(tasks, &parts[0].0.costs);
        for (part, from) in parts {
            let mut part = part.clone();
            for (sum, own) in all.amounts().into_iter().zip(part.amounts()).filter(|(_, own)| !own.0.is_empty()) {
                sum.add(tasks, |task| from(task).map_or(0.0, |task| own.get(task)));
            }
            let repeats = (0..tasks).filter_map(from).count() as f64 / part.tasks as f64;
            all.work.iter_mut().zip(part.work).for_each(|(sum, own)| *sum += own * repeats);
        }
        all
    }

    fn amounts(&mut self) -> [&mut Amounts; 11] {
        let [memory, rows, raw] = &mut self.held;
        [
            &mut self.busy,
            &mut self.disk,
            &mut self.network,
            &mut self.read_rows,
            &mut self.read_bytes,
            &mut self.write_rows,
            &mut self.write_bytes,
            &mut self.spill,
            memory,
            rows,
            raw,
        ]
    }

    /// Each task's seconds. The disk and the network work while the thread does, so the slowest of them counts.
    pub fn times(&self, conf: &Conf) -> Vec<f64> {
        let sharing = neighbours(&self.busy.0, conf);
        let others = f64::from(conf.executor_slots() - 1).max(1.0);
        let time = |(task, sharing): (usize, f64)| {
            let disk = self.disk.get(task) * self.costs[Cost::DiskByte];
            let network = self.network.get(task) * self.costs[Cost::NetworkByte];
            let crowding = 1.0 + self.costs[Cost::Crowding] * (sharing - 1.0) / others;
            (self.busy.get(task) * crowding).max(disk.max(network) * sharing)
        };
        sharing.into_iter().enumerate().map(time).collect()
    }

    pub fn work(&self) -> BTreeMap<&'static str, f64> {
        costs::NAMES.iter().copied().zip(self.work).filter(|&(_, units)| units > 0.0).collect()
    }
}

/// The mean number of tasks on an executor while each task runs, itself included, for tasks of these sizes.
/// A straggler outlives the rest, and then has the executor's memory, disk and network to itself.
pub(super) fn neighbours(sizes: &[f64], conf: &Conf) -> Vec<f64> {
    let (slots, most, executors) = (conf.slots() as usize, f64::from(conf.executor_slots()), f64::from(conf.executors));
    // A task overlaps the wave that is running when it starts, and what starts after it.
    let mut overlapping: f64 = sizes.iter().sum();
    let beside = |(task, &size): (usize, &f64)| {
        overlapping -= task.checked_sub(slots).map_or(0.0, |done| sizes[done]);
        (1.0 + (overlapping - size) / (executors * size.max(f64::MIN_POSITIVE))).clamp(1.0, most)
    };
    sizes.iter().enumerate().map(beside).collect()
}
