//! What a job has from the event log that it was fitted to: the stages as they ran, and what each waited for.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Table;
use crate::spark::Conf;
use crate::units::Bytes;

#[derive(Debug, Clone, Default)]
pub struct Log {
    /// In the order of their starts.
    pub stages: Vec<LoggedStage>,
    /// The slots that came and went, in order.
    pub arrivals: Vec<Arrival>,
    /// The settings and the cluster that it ran with.
    pub conf: Conf,
    /// It ran in the driver, so more slots bring no more processors.
    pub local: bool,
    /// The shares that a task slows by on a full host, and if all of its shuffle input is remote.
    pub crowding: f64,
    pub remoteness: f64,
    /// What was estimated of the cluster: each effect's name, and its size in words.
    pub effects: Vec<(&'static str, String)>,
    /// The driver's seconds after the last job.
    pub closing: f64,
    /// What the executors held in their caches.
    pub cached: Bytes,
    /// The share of the task time that is in stages made of operators. The others keep their recorded tasks.
    pub modelled: f64,
    pub shortfall: Option<Shortfall>,
    /// What is wrong with the log itself. The shortfall comes first.
    pub notes: Vec<String>,
}

/// Why a log's times are not those of a whole run, with the evidence as a clause.
#[derive(Debug, Clone, PartialEq)]
pub enum Shortfall {
    /// The run died, so its time is only the time until then.
    Failed(String),
    /// The run was stopped or is still going on, or the log has lost a part of it.
    Incomplete(String),
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(evidence) => write!(f, "the logged run failed: {evidence}"),
            Self::Incomplete(evidence) => write!(f, "the log is incomplete: {evidence}"),
        }
    }
}

/// Slots that join, or leave if negative, some seconds after a stage begins or else the application does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Arrival {
    pub after: Option<usize>,
    pub delay: f64,
    pub slots: i32,
}

#[derive(Debug, Clone, Default)]
pub struct LoggedStage {
    /// Spark's number for it.
    pub id: u32,
    pub name: String,
    /// The stages whose shuffles it reads.
    pub parents: Vec<usize>,
    /// The stages that it waits for, other than those that are joined to it by operators.
    pub after: Vec<usize>,
    /// The seconds from then until its job runs, from there to its first task, and after its last task.
    pub idle: f64,
    pub lead: f64,
    pub tail: f64,
    /// In the order of their launch. A stage that reads modelled shuffles has none.
    pub tasks: Vec<LoggedTask>,
    /// What the first task on each slot takes beyond its own time.
    pub warm_up: Vec<f64>,
    /// More data gives it more tasks, and not longer ones.
    pub is_scan: bool,
    /// The shares of its input and of its output that are fact data, and grow with the scale.
    pub growth: [f64; 2],
    pub files: WrittenFiles,
    /// `None` if it keeps its recorded tasks.
    pub fit: Option<Fit>,
}

/// The files that a logged stage wrote.
#[derive(Debug, Clone, Copy, Default)]
pub struct WrittenFiles {
    pub count: u64,
    /// The tasks that had rows to write, and the files that one more would add.
    pub tasks: usize,
    pub per_task: f64,
}

impl WrittenFiles {
    /// The tasks that have rows, from those that each reads from shuffles. In a scan, all are taken to have some.
    pub fn writers(rows_read: impl Iterator<Item = u64>) -> usize {
        let (all, fed) = rows_read.fold((0, 0), |(all, fed), rows| (all + 1, fed + usize::from(rows > 0)));
        if fed == 0 { all } else { fed }
    }

    /// The files that the stage writes with tasks that read so many rows.
    pub fn with(&self, rows_read: impl Iterator<Item = u64>) -> u64 {
        if self.per_task == 0.0 {
            return self.count;
        }
        let further = Self::writers(rows_read) as f64 - self.tasks as f64;
        (self.count as f64 + self.per_task * further).round().max(1.0) as u64
    }
}

/// A task's seconds on the processor, fetching, and waiting for anything else.
#[derive(Debug, Clone, Copy, Default)]
pub struct LoggedTask {
    pub cpu: f64,
    pub fetch: f64,
    pub wait: f64,
    /// The part of them that Spark counted as writing a shuffle.
    pub writing: f64,
    pub input_bytes: f64,
    pub read_rows: f64,
    pub read_bytes: f64,
    pub write_rows: f64,
    pub write_bytes: f64,
    pub spill: f64,
}

/// How a modelled stage's recorded times stand to the default costs.
#[derive(Debug, Clone, Default)]
pub struct Fit {
    /// The factor on the default costs.
    pub pace: f64,
    /// The seconds that each task takes beyond them.
    pub per_task: f64,
    /// The seconds of fetch wait for each byte read, on the recorded cluster.
    pub per_fetched_byte: f64,
    /// The shuffle that it writes for stages that are not modelled, as rows and bytes.
    pub written: [f64; 2],
    /// For each task as it was laid out: its share of the rows read, and its recorded time over the model's.
    pub luck: Vec<[f64; 2]>,
    /// The same ratio in any other layout: for the tasks of light keys, and for those of heavy ones.
    pub by_kind: [f64; 2],
}

/// The operators at the end of a logged stage, which turn its rows into `table`. With no input, it is the whole stage.
#[derive(Debug, Clone)]
pub struct Logged {
    /// An index into the log's stages.
    pub stage: usize,
    pub table: Arc<Table>,
    /// The columns whose equal values they need in one task.
    pub clustered_by: Vec<String>,
    /// They group by those columns, so that a new shuffle before them would carry only each task's groups.
    pub combines: bool,
    /// They start with a join whose condition is more than equal columns, which a printed fix cannot repeat.
    pub has_condition: bool,
    /// The stage's main operator, such as `the SortMergeJoin on id in stage 4`.
    pub title: String,
    /// The size that Spark's planner must have expected.
    pub planned_size: f64,
    pub coalesced: Option<Coalesced>,
}

/// How AQE merged the stage's partitions. The sizes within a range are lost, so the ranges stand for as long as
/// all that decided them stays the same.
#[derive(Debug, Clone)]
pub struct Coalesced {
    /// The number of partitions in each range.
    pub counts: Vec<usize>,
    /// The partitions that were split.
    pub split: Vec<usize>,
    /// Of all its shuffles.
    pub rows: f64,
    pub conf: Arc<Conf>,
}

impl Coalesced {
    pub fn ranges(&self, partitions: usize, rows: f64, conf: &Conf) -> Option<Vec<Range<usize>>> {
        let rule = |conf: &Conf| {
            (conf.advisory_size, conf.min_partition_size, conf.least_coalesced(), conf.max_reducers_per_task)
        };
        let is_same = partitions == self.counts.iter().sum::<usize>()
            && (rows / self.rows - 1.0).abs() < 1e-6
            && rule(conf) == rule(&self.conf);
        is_same.then(|| Self::adjoining(&self.counts).collect())
    }

    /// Ranges of these lengths, from partition 0 on.
    pub fn adjoining(counts: &[usize]) -> impl Iterator<Item = Range<usize>> {
        counts.iter().scan(0, |start, count| Some(std::mem::replace(start, *start + count)..*start))
    }
}

impl LoggedTask {
    pub fn time(&self) -> f64 {
        self.cpu + self.fetch + self.wait
    }

    /// The bytes that it reads and writes, which is all that a log tells of its work.
    pub fn size(&self) -> f64 {
        1.0 + self.input_bytes + self.read_bytes + self.write_bytes
    }
}

impl LoggedStage {
    /// The factors on its input and its output when the fact data is `scale` times as large.
    pub fn grown(&self, scale: f64) -> [f64; 2] {
        self.growth.map(|share| 1.0 + (scale - 1.0) * share)
    }

    /// Its tasks at `scale`, and the factor on the work of each.
    pub fn task_count(&self, scale: f64) -> (usize, f64) {
        let (tasks, factor) = (self.tasks.len() as f64, self.grown(scale)[0]);
        let count = if self.is_scan { (tasks * factor).round().max(tasks.min(1.0)) } else { tasks };
        (count as usize, factor * tasks / count.max(1.0))
    }
}

impl Fit {
    /// The factor on the time of each task that reads these rows, of which some are `heavy`.
    pub fn factors(&self, rows: &[f64], heavy: &[f64]) -> Vec<f64> {
        if self.is_as_recorded(rows) {
            return self.luck.iter().map(|&[_, luck]| luck).collect();
        }
        let [light, hot] = self.by_kind;
        rows.iter().zip(heavy).map(|(rows, heavy)| if Self::is_heavy(heavy / rows) { hot } else { light }).collect()
    }

    /// Whether a task with this share of its rows in keys that each fill a partition counts as theirs.
    pub fn is_heavy(share: f64) -> bool {
        share > 0.5
    }

    pub fn is_as_recorded(&self, rows: &[f64]) -> bool {
        let total = rows.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let distance = || rows.iter().zip(&self.luck).map(|(rows, [share, _])| (rows / total - share).abs());
        rows.len() == self.luck.len() && distance().sum::<f64>() < 0.2
    }
}
