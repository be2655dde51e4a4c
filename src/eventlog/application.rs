//! What an event log says about one Spark application: plain data.
//!
//! Moments are seconds since the application started. Things refer to each other by their index in the
//! application's lists, and fields named `id` hold Spark's own numbers. Nothing here names a user, host or path,
//! except [`Operator::text`](super::Operator::text) and the values of settings.

use std::collections::BTreeMap;

use super::column::Column;
use super::query::{AccumulatorId, Operator, Query};
use crate::stats;
use crate::units::{Bytes, Rows, Seconds};

/// Spark settings by name: only those that are modelled, and those of the scheduler.
pub type Settings = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Application {
    /// As the log spells it, such as `3.0.1-amzn-0`. The oldest logs give none.
    pub spark_version: Option<String>,
    /// Whether the tasks ran inside the driver, as with `local[N]`.
    pub local: bool,
    /// Databricks writes no application end, so there its absence says nothing.
    pub is_from_databricks: bool,
    /// `None` if the log's environment line is missing or broken.
    pub settings: Option<Settings>,
    /// Milliseconds since 1970. Without it, moments count from the first job or task.
    pub start_epoch_ms: Option<i64>,
    /// `None` if the application still runs, or its log was cut off.
    pub end: Option<Seconds>,
    /// The latest moment that the log mentions. Whatever never ended is closed here.
    pub last_event: Seconds,
    pub executors: Vec<Executor>,
    /// The highest sum of cores over executors added and not yet removed.
    pub peak_cores: Option<u32>,
    /// In the order in which they started.
    pub jobs: Vec<Job>,
    /// Every stage attempt that ran, in the order of submission, so parents come first.
    pub stages: Vec<Stage>,
    /// SQL executions, in the order in which they started.
    pub queries: Vec<Query>,
    /// The micro-batches of each run of a stream, in order, by Spark's id for the run.
    pub streams: BTreeMap<String, Vec<Batch>>,
    pub stream_ends: Vec<StreamEnd>,
    /// The RDDs that were marked for caching, by RDD id.
    pub cached: BTreeMap<u32, CachedRdd>,
    /// All `SparkListenerStageCompleted` events.
    pub completed_stage_attempts: u64,
    /// Lines that were not a whole event, and were left out.
    pub broken_lines: u64,
    pub gaps: Gaps,
    /// Spark 4 logs it.
    pub exit_code: Option<i32>,
    /// The user knows that the run did all its work, whatever the log suggests.
    pub is_taken_as_whole: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StreamEnd {
    pub at: Seconds,
    /// Otherwise it was stopped, or ran out of input.
    pub has_failed: bool,
    /// The class of the exception, if the log names one.
    pub failure: Option<String>,
}

/// The ways in which a log's files fall short of the whole application.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Gaps {
    /// A compressed part ended early or was damaged, so that its remainder is missing.
    pub cut_short: bool,
    /// One of the numbered parts is not there.
    pub missing_part: bool,
    /// The History Server has compacted the older parts, which removes the jobs that had finished.
    pub compacted: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Executor {
    /// Spark's number for it. The driver has none.
    pub id: Option<u32>,
    /// Hosts are numbered from 0 as they first appear.
    pub host: u32,
    /// For an executor that the log never announces, the most tasks that it ran at once.
    pub cores: u32,
    /// How many tasks it can run at once, if its resource profile says.
    pub slots: Option<u32>,
    /// For an executor that the log never announces, zero.
    pub added: Seconds,
    pub removed: Option<Seconds>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Failed,
    /// The log ends first.
    #[default]
    Unfinished,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Job {
    pub id: u32,
    pub start: Seconds,
    pub end: Seconds,
    pub ending: Ending,
    /// It failed only because it was cancelled, by the user, by AQE or by Spark's shutdown.
    pub is_cancelled: bool,
    /// The ids of the stages that it lists, skipped ones included.
    pub stage_ids: Vec<u32>,
    /// The stage attempts that ran for it.
    pub stages: Vec<usize>,
    pub query: Option<usize>,
    /// Set for a job that Spark starts to list a table's files.
    pub listed_paths: Option<u64>,
    /// The settings in force that differ from the application's.
    pub settings: Settings,
}

/// One micro-batch of a stream.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Batch {
    /// Milliseconds since 1970, from which a trigger counts its intervals too.
    pub start_epoch_ms: i64,
    pub duration: Seconds,
    pub rows: Rows,
}

/// One attempt at a stage.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stage {
    pub id: u32,
    pub attempt: u32,
    /// The method that Spark names the stage after, such as `collect`, without its source file.
    pub action: String,
    pub job: Option<usize>,
    /// The attempts that wrote the shuffles it reads. A skipped parent stands for the stage that really ran.
    pub parents: Vec<usize>,
    pub start: Seconds,
    pub end: Seconds,
    pub ending: Ending,
    /// The class of the exception that failed it, if the log names one.
    pub failure: Option<String>,
    /// The tasks that it set out to run.
    pub planned_tasks: u32,
    /// The operations that made its RDDs, first to last, such as `Exchange` or `reduceByKey`.
    pub scopes: Vec<String>,
    /// The most partitions that any database read in its lineage has.
    pub jdbc_partitions: Option<u32>,
    /// Whether its lineage has Python's RDD code.
    pub has_python_rdd: bool,
    /// The ids of the cached RDDs that it computes or reads.
    pub cached: Vec<u32>,
    /// Every task attempt, in the order in which they ended.
    pub tasks: Vec<Task>,
    /// How many attempts failed with each exception class, or for each of Spark's own reasons.
    pub task_errors: BTreeMap<String, u32>,
    /// What ran in it, as indexes into its query's final plan, from the top down. The exchange that it writes is
    /// among them.
    pub operators: Vec<usize>,
    /// The shuffle exchanges that it reads, as indexes into the same plan, left to right.
    pub reads: Vec<usize>,
    /// The SQL metrics in [`metric::PER_TASK`](super::metric::PER_TASK), each with a value for each of `tasks`.
    pub metrics: BTreeMap<AccumulatorId, Column>,
    /// The SQL metrics in [`metric::PER_STAGE`](super::metric::PER_STAGE), over all its operators, once it has ended.
    pub totals: Vec<(&'static str, u64)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// It threw, or its result was lost.
    Failed,
    FetchFailed,
    ExecutorLost,
    /// Another copy won, or its stage was cancelled.
    Killed,
    /// Not an attempt, but Spark's notice that a finished task's output was lost. It repeats that task's times.
    Resubmitted,
    /// It started, and the log has no end for it.
    #[default]
    Unfinished,
}

/// One attempt at a task. A metric that the log does not give is zero.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Task {
    pub index: u32,
    pub executor: u32,
    pub outcome: Outcome,
    pub speculative: bool,
    pub start: Seconds,
    pub end: Seconds,
    pub run: Seconds,
    pub cpu: Seconds,
    pub gc: Seconds,
    pub deserialize: Seconds,
    pub fetch_wait: Seconds,
    pub write_time: Seconds,
    pub input_rows: Rows,
    pub input_bytes: Bytes,
    /// Read from shuffles, as are the bytes and blocks below.
    pub read_rows: Rows,
    pub local_bytes: Bytes,
    pub remote_bytes: Bytes,
    pub local_blocks: u32,
    pub remote_blocks: u32,
    /// Written to a shuffle.
    pub write_rows: Rows,
    pub write_bytes: Bytes,
    pub output_rows: Rows,
    pub output_bytes: Bytes,
    pub memory_spill: Bytes,
    pub disk_spill: Bytes,
}

/// Since 2.3 Spark logs these sizes only with `spark.eventLog.logBlockUpdates.enabled`. Without them, the
/// `input_bytes` of a stage that reads the cache are the best guide.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CachedRdd {
    pub partitions: u32,
    pub memory: Bytes,
    pub disk: Bytes,
}

impl Task {
    pub fn duration(&self) -> Seconds {
        self.end - self.start
    }

    pub fn read_bytes(&self) -> Bytes {
        self.local_bytes + self.remote_bytes
    }

    pub fn succeeded(&self) -> bool {
        self.outcome == Outcome::Success
    }

    pub fn failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed | Outcome::FetchFailed | Outcome::ExecutorLost)
    }
}

impl Stage {
    pub fn duration(&self) -> Seconds {
        self.end - self.start
    }

    /// The sum of the `totals` of this name, if there are any.
    pub fn total(&self, name: &str) -> Option<u64> {
        self.totals.iter().filter(|total| total.0 == name).map(|total| total.1).reduce(u64::saturating_add)
    }

    /// Each task's value of one of an operator's metrics.
    pub fn column(&self, operator: &Operator, name: &str) -> Option<&Column> {
        self.metrics.get(&operator.metric(name)?)
    }

    /// The sum of that column.
    pub fn sum(&self, operator: &Operator, name: &str) -> Option<f64> {
        let column = self.column(operator, name)?;
        Some((0..self.tasks.len()).map(|task| column.get(task) as f64).sum())
    }

    /// The attempts that held a slot.
    pub fn attempts(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.outcome != Outcome::Resubmitted)
    }

    /// The time of all its attempts.
    pub fn task_time(&self) -> Seconds {
        self.attempts().map(Task::duration).sum()
    }

    pub fn successes(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.succeeded())
    }
}

impl Application {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.stages.iter().flat_map(|stage| &stage.tasks)
    }

    pub fn query_of(&self, stage: &Stage) -> Option<&Query> {
        self.jobs[stage.job?].query.map(|query| &self.queries[query])
    }

    /// How many paths the stage lists, if that is what it does.
    pub fn listed_paths(&self, stage: &Stage) -> Option<u64> {
        self.jobs[stage.job?].listed_paths
    }

    /// The application's end, or the log's.
    pub fn duration(&self) -> Seconds {
        self.end.unwrap_or(self.last_event)
    }

    /// The stretches of time during which at least one job runs, in order.
    pub fn busy_spans(&self) -> Vec<(Seconds, Seconds)> {
        stats::union(self.jobs.iter().map(|job| (job.start, job.end)))
    }

    /// The time during which at least one job runs.
    pub fn job_time(&self) -> Seconds {
        self.busy_spans().into_iter().map(|(start, end)| end - start).sum()
    }
}
