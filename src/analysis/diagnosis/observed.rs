//! The plain totals of a log.

use crate::eventlog::{Application, Ending, Outcome, Stage, Task};
use crate::units::{Bytes, Seconds};

#[derive(Debug, Clone, PartialEq)]
pub struct Observed {
    pub spark_version: Option<String>,
    /// The most that there were at one time.
    pub executors: u32,
    pub slots: u32,
    pub peak_executor_cores: Option<u32>,
    /// To the application's end or, failing that, the log's.
    pub duration: Seconds,
    pub has_ended: bool,
    pub job_time: Seconds,
    pub jobs: u64,
    pub failed_jobs: u64,
    pub unfinished_jobs: u64,
    pub last_job_failed: bool,
    pub completed_stage_attempts: u64,
    pub task_end_events: u64,
    pub successful_tasks: u64,
    pub failed_tasks: u64,
    /// Of all attempts, as are the times below.
    pub task_time: Seconds,
    pub longest_task: Seconds,
    pub gc: Seconds,
    pub fetch_wait: Seconds,
    /// Of successful tasks, as are the sizes below.
    pub input: Bytes,
    pub shuffle_written: Bytes,
    pub spill: Bytes,
    pub broken_lines: u64,
}

impl Observed {
    pub(super) fn of(application: &Application) -> Self {
        let attempts = || application.stages.iter().flat_map(Stage::attempts);
        let successes = || application.stages.iter().flat_map(Stage::successes);
        let jobs = |ending| application.jobs.iter().filter(|job| job.ending == ending).count() as u64;
        let (executors, slots) = application.peak_size();
        Self {
            spark_version: application.spark_version.clone(),
            executors,
            slots,
            peak_executor_cores: application.peak_cores,
            duration: application.duration(),
            has_ended: application.end.is_some(),
            job_time: application.job_time(),
            jobs: application.jobs.len() as u64,
            failed_jobs: jobs(Ending::Failed),
            unfinished_jobs: jobs(Ending::Unfinished),
            last_job_failed: application.jobs.last().is_some_and(|job| job.ending == Ending::Failed),
            completed_stage_attempts: application.completed_stage_attempts,
            task_end_events: application.tasks().filter(|task| task.outcome != Outcome::Unfinished).count() as u64,
            successful_tasks: successes().count() as u64,
            failed_tasks: attempts().filter(|task| task.failed()).count() as u64,
            task_time: attempts().map(Task::duration).sum(),
            longest_task: Seconds(attempts().map(|task| task.duration().0).fold(0.0, f64::max)),
            gc: attempts().map(|task| task.gc).sum(),
            fetch_wait: attempts().map(|task| task.fetch_wait).sum(),
            input: successes().map(|task| task.input_bytes).sum(),
            shuffle_written: successes().map(|task| task.write_bytes).sum(),
            spill: successes().map(|task| task.disk_spill).sum(),
            broken_lines: application.broken_lines,
        }
    }
}
