//! What happened in one run: plain data, with the reason for every decision.

mod decision;
mod plan;

use std::collections::BTreeMap;

pub use decision::{Decision, Pace, SkewVerdict, Verdict};
pub use plan::PlanNode;
use serde::Serialize;

use crate::spark::join::Algorithm;
use crate::units::{Bytes, Rows, Seconds};
use crate::workload::NodeId;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Run {
    /// Why Spark could not finish. The stages are then those that ran before it failed.
    pub failure: Option<String>,
    /// It has only the part of a job that an incomplete log shows.
    pub is_partial: bool,
    pub times: Times,
    pub stages: Vec<Stage>,
    pub executors: u32,
    pub slots: u32,
    pub result_rows: Rows,
    pub files_written: u64,
    /// The part of the wall time that goes to queries for hot keys.
    pub lookup_time: Seconds,
    pub joins: Vec<JoinFacts>,
    pub decisions: Vec<Decision>,
    /// The physical plan before any stage has run.
    pub initial_plan: PlanNode,
    pub final_plan: PlanNode,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Times {
    /// From the query's start to its end, the driver's time included.
    pub wall: Seconds,
    /// The time during which at least one Spark job runs.
    pub job: Seconds,
    /// `low` and `high` bound a real run's job time four times in five.
    pub low: Seconds,
    pub high: Seconds,
    /// The part of the driver's time that is predicted, and not taken from a log.
    pub modelled_driver: Seconds,
}

impl Times {
    /// The bounds on the wall time. The driver's predicted time is as doubtful as the job's.
    pub fn wall_range(&self) -> (Seconds, Seconds) {
        let doubted = 1.0 + self.modelled_driver.0 / self.job.0.max(f64::MIN_POSITIVE);
        [self.low, self.high].map(|bound| self.wall + Seconds((bound - self.job).0 * doubted)).into()
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stage {
    /// Above the numbers of its parents.
    pub number: usize,
    pub name: String,
    pub parents: Vec<usize>,
    pub start: Seconds,
    pub end: Seconds,
    /// In the order of Spark's task index.
    pub tasks: Vec<Task>,
    /// The most frequent key of the shuffle partitions that the stage reads.
    pub hot_key: Option<HotKey>,
    /// The index of the logged stage that it ends with, if the job was fitted to a log.
    pub logged: Option<usize>,
    /// The units of each kind of work that the cost table priced.
    pub work: BTreeMap<&'static str, f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct HotKey {
    pub column: String,
    pub value: String,
    /// Of all the rows in its shuffle.
    pub share: f64,
}

/// Shuffle and spill bytes are compressed, as in the Spark UI.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Task {
    pub executor: u32,
    /// Counted over the whole cluster.
    pub slot: u32,
    pub start: Seconds,
    pub end: Seconds,
    pub read_rows: Rows,
    pub read_bytes: Bytes,
    pub write_rows: Rows,
    pub write_bytes: Bytes,
    pub spill: Bytes,
}

/// How a join was carried out in the end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct JoinFacts {
    pub node: NodeId,
    pub algorithm: Algorithm,
    /// The algorithm before AQE saw any size.
    pub planned: Algorithm,
    /// The compressed bytes of each side's shuffle, if it had one.
    pub shuffled: [Option<ShuffleFacts>; 2],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ShuffleFacts {
    pub partitions: u32,
    pub total: Bytes,
    pub largest: Bytes,
}

impl Task {
    pub fn duration(&self) -> Seconds {
        self.end - self.start
    }
}

impl Stage {
    /// Its number and name. One that comes from a log has Spark's own number in its name.
    pub fn title(&self) -> String {
        if self.logged.is_some() { self.name.clone() } else { format!("stage {}: {}", self.number, self.name) }
    }

    pub fn longest_task(&self) -> Seconds {
        Seconds(self.tasks.iter().map(|task| task.duration().0).fold(0.0, f64::max))
    }

    pub fn core_time(&self) -> Seconds {
        self.tasks.iter().map(Task::duration).sum()
    }

    /// The task times at these quantiles, by nearest rank.
    pub fn task_quantiles<const N: usize>(&self, quantiles: [f64; N]) -> [Seconds; N] {
        let mut times: Vec<f64> = self.tasks.iter().map(|task| task.duration().0).collect();
        let last = times.len().checked_sub(1);
        quantiles.map(|quantile| {
            let rank = last.map(|last| (last as f64 * quantile).round() as usize);
            Seconds(rank.map_or(0.0, |rank| *times.select_nth_unstable_by(rank, f64::total_cmp).1))
        })
    }
}

impl Run {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.stages.iter().flat_map(|stage| &stage.tasks)
    }

    pub fn task_count(&self) -> usize {
        self.stages.iter().map(|stage| stage.tasks.len()).sum()
    }

    pub fn core_time(&self) -> Seconds {
        self.stages.iter().map(Stage::core_time).sum()
    }

    pub fn shuffled_rows(&self) -> Rows {
        self.tasks().map(|task| task.write_rows).sum()
    }

    pub fn shuffled_bytes(&self) -> Bytes {
        self.tasks().map(|task| task.write_bytes).sum()
    }

    /// Where a write has folders, the number of its files is an expected value, which moves a little with any change.
    pub fn writes_as_many_files(&self, other: &Self) -> bool {
        self.files_written.abs_diff(other.files_written) <= other.files_written / 50
    }

    pub fn spilled(&self) -> Bytes {
        self.tasks().map(|task| task.spill).sum()
    }

    /// The partitions that AQE split, counted as Spark's metric counts them.
    pub fn skewed_partitions(&self) -> usize {
        self.decisions.iter().map(|decision| decision.verdict.skewed_partitions()).sum()
    }

    pub fn longest_task(&self) -> Seconds {
        Seconds(self.stages.iter().map(|stage| stage.longest_task().0).fold(0.0, f64::max))
    }

    /// The stage with the run's longest task.
    pub fn straggling_stage(&self) -> Option<&Stage> {
        self.stages.iter().max_by(|a, b| a.longest_task().0.total_cmp(&b.longest_task().0))
    }
}
