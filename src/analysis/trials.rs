//! Trying strategies on one job among very many, and keeping only the figures of each run.

use std::sync::Arc;

use statrs::distribution::{ContinuousCDF, Normal};

use super::compare::{Trial, combine};
use crate::run::{Run, Task, Times};
use crate::sim::Simulator;
use crate::sim::plan::Steps;
use crate::strategy::{Given, Strategy, WhyNot};
use crate::units::{Bytes, Seconds};
use crate::workload::Workload;

/// Hears how many steps are done, and of how many if that is known.
pub type Progress<'a> = &'a (dyn Fn(usize, Option<usize>) + Sync);

/// The bytes that each thread needs to try strategies on a job like that of `run`, and to keep so many of their runs.
pub(super) fn room_for(run: &Run, kept: usize) -> u64 {
    /// What simulating a stage takes for each of its tasks, beside the best run so far. It was measured on scans.
    const AT_WORK: usize = 250;
    (run.task_count() * (AT_WORK + kept * size_of::<Task>())) as u64
}

/// What is kept of a run that finishes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Figures {
    pub times: Times,
    pub core: Seconds,
    pub longest_task: Seconds,
    pub shuffled: Bytes,
    pub spilled: Bytes,
    pub tasks: usize,
}

impl Figures {
    /// Or else why the run fails.
    pub fn of(run: &Run) -> Result<Self, String> {
        if let Some(failure) = &run.failure {
            return Err(failure.clone());
        }
        let [mut core, mut longest] = [0.0_f64; 2];
        let [mut shuffled, mut spilled] = [Bytes(0); 2];
        for task in run.tasks() {
            (core, longest) = (core + task.duration().0, longest.max(task.duration().0));
            (shuffled, spilled) = (shuffled + task.write_bytes, spilled + task.spill);
        }
        let tasks = run.task_count();
        Ok(Self { times: run.times, core: Seconds(core), longest_task: Seconds(longest), shuffled, spilled, tasks })
    }

    /// The wall time that this percentage of real runs stay within.
    ///
    /// A run's range gives the 10th and 90th percentiles of its job time; the others follow a lognormal through them.
    pub fn wall_at(&self, percentile: f64) -> Seconds {
        let Times { wall, job, low, high, modelled_driver } = self.times;
        let sigmas = |percentile: f64| Normal::standard().inverse_cdf(percentile / 100.0);
        let reach = sigmas(percentile) / sigmas(90.0);
        let bound = if reach < 0.0 { low } else { high };
        let doubted = job + modelled_driver;
        if job.0 > 0.0 { wall - doubted + Seconds(doubted.0 * (bound.0 / job.0).powf(reach.abs())) } else { wall }
    }
}

/// A job and its run as it is, from which every strategy starts.
pub(super) struct Bench<'a> {
    sim: &'a Simulator,
    job: &'a Workload,
    steps: Steps,
    pub as_is: Arc<Run>,
}

impl<'a> Bench<'a> {
    pub fn new(sim: &'a Simulator, job: &'a Workload) -> Self {
        let steps = sim.lower(job);
        let as_is = Arc::new(sim.run_lowered(job, &steps));
        Self { sim, job, steps, as_is }
    }

    /// Chooses as `compare` does, so `run` gives the same time.
    pub fn trial(&self, parts: &[&dyn Strategy], salts: Option<u32>) -> Result<Trial, WhyNot> {
        combine(self.sim, parts, Given { job: self.job, steps: &self.steps, run: &self.as_is, salts }, &self.as_is)
    }
}
