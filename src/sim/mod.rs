//! The simulator: a [`Workload`] in, a [`Run`] out.
//!
//! [`plan`] lowers the job and decides as Spark's planner and AQE do; `exec` counts each task's work and prices it;
//! `shuffle` sizes what stages exchange; `scheduler` owns the clock; and `driver` takes turns between them.

mod classes;
pub mod costs;
mod driver;
mod exec;
mod noise;
pub mod plan;
pub mod scheduler;
mod shuffle;

use costs::Costs;
use plan::Steps;
use shuffle::Compressor;

use crate::run::Run;
use crate::workload::Workload;

/// Runs workloads under one cost table and one seed. Share it between runs: it remembers compression samples.
#[derive(Debug, Default)]
pub struct Simulator {
    costs: Costs,
    seed: u64,
    compressor: Compressor,
}

impl Simulator {
    pub fn new(costs: Costs, seed: u64) -> Self {
        Self { costs, seed, compressor: Compressor::default() }
    }

    pub fn run(&self, job: &Workload) -> Run {
        self.run_lowered(job, &self.lower(job))
    }

    /// Runs a job whose `steps` are already at hand.
    pub fn run_lowered(&self, job: &Workload, steps: &Steps) -> Run {
        driver::run(self, job, steps)
    }

    /// The job after Spark's logical optimisations, with the key counts of every operator's output.
    pub fn lower(&self, job: &Workload) -> Steps {
        Steps::new(job, self.seed)
    }
}

/// Why Spark could not finish a job.
#[derive(Debug)]
struct Failure(String);
