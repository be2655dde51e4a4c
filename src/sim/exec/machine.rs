//! What the tasks on one executor share.

use crate::spark::Conf;
use crate::workload::{Log, Workload};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Machine {
    executors: f64,
    /// Of each executor.
    slots: f64,
    processors: f64,
    crowding: Option<f64>,
}

impl Machine {
    pub fn of(job: &Workload) -> Self {
        let own = Self::with_a_processor_per_slot(&job.conf);
        job.log.as_deref().map_or(own, |log| {
            let recorded = Self::recorded(log);
            // A local log shows no more processors than it had slots.
            Self {
                processors: if log.local { recorded.processors } else { own.processors },
                crowding: recorded.crowding,
                ..own
            }
        })
    }

    pub fn recorded(log: &Log) -> Self {
        Self { crowding: Some(log.crowding), ..Self::with_a_processor_per_slot(&log.conf) }
    }

    fn with_a_processor_per_slot(conf: &Conf) -> Self {
        let slots = f64::from(conf.executor_slots());
        Self { executors: conf.executors.into(), slots, processors: slots, crowding: None }
    }

    /// The mean number of tasks on an executor while each task runs, itself included, for tasks of these sizes.
    /// A straggler outlives the rest, and then has the executor's memory, disk and network to itself.
    pub(super) fn neighbours(&self, sizes: &[f64]) -> impl Iterator<Item = f64> {
        let wave = (self.executors * self.slots) as usize;
        // A task overlaps the wave that is running when it starts, and what starts after it.
        let mut overlapping: f64 = sizes.iter().sum();
        sizes.iter().enumerate().map(move |(task, &size)| {
            overlapping -= task.checked_sub(wave).map_or(0.0, |done| sizes[done]);
            (1.0 + (overlapping - size) / (self.executors * size.max(f64::MIN_POSITIVE))).clamp(1.0, self.slots)
        })
    }

    /// The factor on processor time while `computing` tasks want one. A full executor slows each by `crowding`,
    /// unless a log shows by how much.
    pub(super) fn slowdown(&self, computing: f64, crowding: f64) -> f64 {
        let fullness = (computing.min(self.processors) - 1.0) / (self.processors - 1.0).max(1.0);
        (1.0 + self.crowding.unwrap_or(crowding) * fullness) * (computing / self.processors).max(1.0)
    }
}
