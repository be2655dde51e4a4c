//! The simulator: a [`Workload`] in, a [`Run`] out.
//!
//! [`plan`] lowers the job and decides as Spark's planner and AQE do; `exec` counts each task's work and prices it;
//! `shuffle` sizes what stages exchange; `scheduler` owns the clock; and `driver` takes turns between them.

mod allocation;
mod classes;
pub mod costs;
mod driver;
mod exec;
mod lookup;
mod noise;
pub mod plan;
mod replay;
pub mod scheduler;
mod shuffle;
mod stream;
mod timing;

use std::sync::Arc;

use costs::Costs;
use plan::Steps;
use scheduler::Losses;
pub use shuffle::{Compressor, KeyMix, Sample};

use crate::run::Run;
use crate::units::Seconds;
use crate::workload::Workload;

/// Of this many, the second least and the second greatest hold four in five of all.
const GUESSES: u64 = 15;

/// Runs workloads under one cost table and one seed. Share it between runs: it remembers compression samples.
#[derive(Debug, Clone, Default)]
pub struct Simulator {
    costs: Costs,
    seed: u64,
    compressor: Arc<Compressor>,
    losses: Option<Losses>,
    patience: Option<Seconds>,
}

impl Simulator {
    pub fn new(costs: Costs, seed: u64) -> Self {
        Self { costs, seed, compressor: Arc::default(), losses: None, patience: None }
    }

    /// The same simulator, whose runs lose these machines.
    pub fn losing(&self, losses: Losses) -> Self {
        Self { losses: Some(losses), ..self.clone() }
    }

    /// The same simulator, which may end a run as a failure once its clock passes `patience`. A search that has a
    /// time to beat is then spared the rest.
    pub fn giving_up_after(&self, patience: Seconds) -> Self {
        Self { patience: Some(patience), ..self.clone() }
    }

    pub fn run(&self, job: &Workload) -> Run {
        self.run_lowered(job, &self.lower(job))
    }

    /// Runs a job whose `steps` are already at hand.
    pub fn run_lowered(&self, job: &Workload, steps: &Steps) -> Run {
        let mut run = self.run_query(job, steps);
        lookup::add(self, job, &mut run);
        run
    }

    fn run_query(&self, job: &Workload, steps: &Steps) -> Run {
        if let Some(trigger) = job.trigger(job.root()) {
            return stream::run(self, job, steps, trigger);
        }
        let (first, guessed) = driver::run(self, job, steps);
        if !guessed {
            return first;
        }
        // A log does not tell a hot key's value, so its new partitions are a guess. The median guess stands.
        let other =
            |guess: u64| driver::run(&Self { seed: self.seed.wrapping_add(guess), ..self.clone() }, job, steps).0;
        let mut runs: Vec<Run> = (1..GUESSES).map(other).chain([first]).collect();
        runs.sort_by(|a, b| a.times.job.0.total_cmp(&b.times.job.0));
        let [least, most] = [1, runs.len() - 2].map(|rank| runs[rank].times.job);
        let mut median = runs.swap_remove(runs.len() / 2);
        median.times = noise::widened(median.times, least, most);
        median
    }

    /// The job after Spark's logical optimisations, with the key counts of every operator's output.
    pub fn lower(&self, job: &Workload) -> Steps {
        Steps::new(job, self.seed)
    }
}

/// Why Spark could not finish a job.
#[derive(Debug)]
struct Failure(String);
