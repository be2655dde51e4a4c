//! Fits a [`Workload`] to an event log, so that the one simulator can run it under any change.
//!
//! `order` finds what each stage waited for and `tasks` and `effects` what its tasks took and why. Where `shape` understands a stage that
//! reads a shuffle, `partitions` and `keys` recover that shuffle's keys, and `times` gives its operators their costs.

mod effects;
mod files;
mod growth;
mod keys;
mod operators;
mod order;
mod partitions;
mod scenario;
mod shape;
mod tasks;
mod times;

use std::sync::Arc;

pub use scenario::scenario;

use crate::eventlog::{Application, Job};
use crate::problem::Problem;
use crate::sim::costs::{Cost, Costs};
use crate::spark::Conf;
use crate::workload::{Log, Workload};

pub fn workload(app: &Application, name: String) -> Result<Workload, Problem> {
    let shortfall = app.shortfall();
    if app.tasks().next().is_none() {
        let problem = Problem::new("the log has no task, so there is nothing to simulate");
        return Err(shortfall.iter().fold(problem, |problem, shortfall| problem.hint(shortfall.to_string())));
    }
    let mut job = fitted(app, name)?;
    // The fit compares the model's times with the log's, and the simulator gives none once it knows of a failure.
    if let Some(log) = job.log.as_mut().map(Arc::make_mut) {
        (log.shortfall, log.notes) = (shortfall, app.notes());
    }
    Ok(job)
}

fn fitted(app: &Application, name: String) -> Result<Workload, Problem> {
    let costs = Costs::default();
    let mut log = Log {
        conf: conf(app),
        local: app.local,
        crowding: effects::crowding(app, costs[Cost::Crowding]),
        remoteness: effects::remoteness(app),
        stages: order::stages(app),
        arrivals: order::arrivals(app),
        closing: order::closing(app),
        cached: growth::cached(app),
        ..Log::default()
    };
    growth::mark(app, &mut log.stages);
    tasks::fill(app, &mut log.stages, &costs);
    log.effects = effects::described(app, &log);
    let mut readers = shape::readers(app, &log.conf);
    // Each round leaves out the stages that the model turned out not to explain.
    while !readers.is_empty() {
        let mut job = operators::assemble(name.clone(), log.clone(), &readers)?;
        let mut unexplained = times::calibrate(&mut job, &log, &readers, &costs);
        if unexplained.is_empty() {
            unexplained = times::mistimed(&job, app, &readers);
        }
        if unexplained.is_empty() {
            return Ok(job);
        }
        readers.retain(|reader| !unexplained.contains(&reader.stage));
    }
    operators::assemble(name, log, &[])
}

/// The job that took most task time. Its settings stand for the application's.
pub fn heaviest_job(app: &Application) -> Option<&Job> {
    let timed = app.jobs.iter().map(|job| (job, job.stages.iter().map(|&stage| core_time(app, stage)).sum::<f64>()));
    timed.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(job, _)| job)
}

/// The settings, on the executors that were granted.
fn conf(app: &Application) -> Conf {
    let mut conf = app.conf(heaviest_job(app));
    let (executors, slots) = app.peak_size();
    conf.executors = executors.max(1);
    conf.executor_cores = (f64::from(slots) / f64::from(conf.executors)).round().max(1.0) as u32 * conf.task_cpus;
    conf.dynamic_allocation &= !app.local;
    if app.local {
        conf.executor_memory = conf.driver_memory.take().unwrap_or(Conf::default().executor_memory);
    } else {
        conf.driver_memory.get_or_insert(Conf::default().executor_memory);
    }
    conf
}

fn core_time(app: &Application, stage: usize) -> f64 {
    app.stages[stage].task_time().0
}
