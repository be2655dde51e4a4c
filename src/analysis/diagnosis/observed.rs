//! The plain totals of a log.

use rayon::prelude::*;

use crate::eventlog::{Application, Ending, Outcome, Stage};
use crate::units::{Bytes, Seconds};
use crate::workload::Shortfall;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Observed {
    pub spark_version: Option<String>,
    /// The most that there were at one time.
    pub executors: u32,
    pub slots: u32,
    pub peak_executor_cores: Option<u32>,
    /// To the application's end or, failing that, the log's.
    pub duration: Seconds,
    pub has_ended: bool,
    /// Why these are not the totals of a whole run.
    pub shortfall: Option<Shortfall>,
    pub job_time: Seconds,
    pub jobs: u64,
    pub failed_jobs: u64,
    pub unfinished_jobs: u64,
    pub completed_stage_attempts: u64,
    pub task_end_events: u64,
    pub successful_tasks: u64,
    pub failed_tasks: u64,
    /// The tasks that must have succeeded, since their stages did, but whose ends are not in the log.
    pub unlogged_tasks: u64,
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
        let by_stage: Vec<Self> = application.stages.par_iter().map(Self::of_tasks).collect();
        let all = || by_stage.iter();
        let jobs = |ending| application.jobs.iter().filter(|job| job.ending == ending).count() as u64;
        let (executors, slots) = application.peak_size();
        Self {
            spark_version: application.spark_version.clone(),
            executors,
            slots,
            peak_executor_cores: application.peak_cores,
            duration: application.duration(),
            has_ended: application.end.is_some(),
            shortfall: application.shortfall(),
            job_time: application.job_time(),
            jobs: application.jobs.len() as u64,
            failed_jobs: jobs(Ending::Failed),
            unfinished_jobs: jobs(Ending::Unfinished),
            completed_stage_attempts: application.completed_stage_attempts,
            task_end_events: all().map(|stage| stage.task_end_events).sum(),
            successful_tasks: all().map(|stage| stage.successful_tasks).sum(),
            failed_tasks: all().map(|stage| stage.failed_tasks).sum(),
            unlogged_tasks: application.unlogged_tasks(),
            task_time: all().map(|stage| stage.task_time).sum(),
            longest_task: Seconds(all().map(|stage| stage.longest_task.0).fold(0.0, f64::max)),
            gc: all().map(|stage| stage.gc).sum(),
            fetch_wait: all().map(|stage| stage.fetch_wait).sum(),
            input: all().map(|stage| stage.input).sum(),
            shuffle_written: all().map(|stage| stage.shuffle_written).sum(),
            spill: all().map(|stage| stage.spill).sum(),
            broken_lines: application.broken_lines,
        }
    }

    /// The figures that come from one stage's tasks.
    fn of_tasks(stage: &Stage) -> Self {
        let mut sum = Self::default();
        for task in &stage.tasks {
            sum.task_end_events += u64::from(task.outcome != Outcome::Unfinished);
            sum.failed_tasks += u64::from(task.failed());
            if task.outcome != Outcome::Resubmitted {
                sum.task_time = sum.task_time + task.duration();
                sum.longest_task.0 = sum.longest_task.0.max(task.duration().0);
                (sum.gc, sum.fetch_wait) = (sum.gc + task.gc, sum.fetch_wait + task.fetch_wait);
            }
            if task.succeeded() {
                sum.successful_tasks += 1;
                (sum.input, sum.spill) = (sum.input + task.input_bytes, sum.spill + task.disk_spill);
                sum.shuffle_written = sum.shuffle_written + task.write_bytes;
            }
        }
        sum
    }

    /// Whether stages ran, but the log was written without their tasks.
    pub(super) fn lacks_tasks(&self) -> bool {
        self.task_end_events == 0 && self.unlogged_tasks > 0
    }
}
