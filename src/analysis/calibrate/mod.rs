//! Fits the cost table to a cluster, from a short run on it or from its event logs.

mod fit;
mod logged;
mod probes;
mod simulated;

use fit::Observation;

use super::verify::experiment::{Experiment, Trial};
use super::verify::{Spark, SparkError, Watch};
use crate::codegen;
use crate::eventlog::Application;
use crate::problem::Problem;
use crate::sim::Simulator;
use crate::sim::costs::{COUNT, Cost, Costs};
use crate::spark::Conf;
use crate::strategy::{self, Given};
use crate::units::counted;
use crate::workload::Workload;

/// Fewer stages say more about themselves than about the cluster.
const LEAST_STAGES: usize = 3;
/// A fit that misses its own stages by more would predict no other.
const MOST_ERROR: f64 = 0.4;
/// No processor is this much slower, so such stages wait, or run the user's own expressions.
const MOST_SLOWDOWN: f64 = 8.0;
const SALTS: u32 = 16;
/// How far, in logarithms, one price may differ from the rest. The probes are made to tell the prices apart,
/// whereas logged stages are much alike, and have the user's expressions in their times.
const PROBED_SPREAD: f64 = 1.5;
const LOGGED_SPREAD: f64 = 0.25;

#[derive(Debug, Clone, PartialEq)]
pub struct Calibration {
    pub costs: Costs,
    /// What they were fitted to, in words.
    pub source: String,
    /// How much longer the processor's work takes than the built-in costs say.
    pub slowdown: f64,
    /// The share of the measured time that each price accounts for.
    pub shares: [f64; COUNT],
    /// The mean error of the fitted stages' times with the built-in costs, and with these.
    pub errors: [f64; 2],
}

/// Runs the probes `runs` times on `cluster`, which in local mode is one executor.
pub fn from_probes(spark: &Spark, cluster: &Conf, runs: u32, watch: Watch) -> Result<Calibration, SparkError> {
    let (mut experiments, mut jobs) = (Vec::new(), Vec::new());
    for (job, probes) in probes::probes(cluster)? {
        let mut trials = Vec::new();
        for probe in probes {
            let job = rewritten(probe.job, probe.strategy)?;
            trials.push(Trial::new(probe.name, &job, &codegen::generate(&job, &[]), &[]));
            jobs.push(job);
        }
        experiments.push(Experiment { job, seed: 0, trials });
    }
    let measured = spark.measure(&experiments, runs, watch)?.into_iter().flatten().map(|measured| measured.run);
    let pairs: Vec<_> = jobs.into_iter().zip(measured).collect();
    if let Some(failure) = pairs.iter().find_map(|(_, run)| run.failure.as_ref()) {
        return Err(SparkError::Failed(Problem::new(format!("a probe failed on Spark: {failure}"))));
    }
    if let Some((_, run)) = pairs.iter().find(|(_, run)| run.slots != cluster.slots()) {
        let problem = Problem::new(format!(
            "Spark had {}, and not the {} asked for",
            counted(run.slots, "slot"),
            cluster.slots()
        ));
        return Err(SparkError::Failed(problem.hint("ask for fewer with --num-executors and --executor-cores")));
    }
    let (executors, cores) = (counted(cluster.executors, "executor"), counted(cluster.executor_cores, "core"));
    let source = format!("{} on Spark {}, on {executors} with {cores}", counted(pairs.len(), "probe"), spark.release);
    let mut fitted = calibration(source, PROBED_SPREAD, |costs| simulated::observe(&pairs, costs));
    fitted.costs = fitted.costs.with(Cost::TaskSpread, simulated::task_spread(&pairs));
    Ok(fitted)
}

fn rewritten(job: Workload, strategy: &str) -> Result<Workload, Problem> {
    let sim = Simulator::default();
    let steps = sim.lower(&job);
    let given = Given { job: &job, steps: &steps, run: &sim.run_lowered(&job, &steps), salts: Some(SALTS) };
    let rewrite = strategy::parse(strategy)?[0].candidates(&given).ok().and_then(|mut rewrites| rewrites.pop());
    Ok(rewrite.map_or(job, |rewrite| rewrite.job))
}

/// Reads one application at a time, and keeps only the work of its stages.
pub fn from_logs(applications: impl Iterator<Item = Result<Application, Problem>>) -> Result<Calibration, Problem> {
    let (mut stages, mut logs, mut all) = (Vec::new(), 0, 0);
    for application in applications {
        let application = application?;
        stages.extend(logged::count(&application));
        (logs, all) = (logs + 1, all + application.stages.len());
    }
    if stages.len() < LEAST_STAGES {
        return Err(Problem::new(format!(
            "{} of the {all} stages can be priced, and a fit needs {LEAST_STAGES}",
            stages.len()
        ))
        .hint(
            "a stage must be SQL that scans Parquet or ORC, shuffles, joins or aggregates, with no UDF, spill or \
             failed task; give more logs, or none for a short run on Spark",
        ));
    }
    let observe = |costs: &Costs| {
        let observation = |stage: &logged::Counted| {
            let own =
                Observation::of_work(stage.time, stage.work.iter().map(|&(cost, units)| (cost as usize, units)), costs);
            Observation { predicted: own.predicted * (1.0 + costs[Cost::Crowding]), ..own }
        };
        stages.iter().map(observation).collect()
    };
    let source = format!("{} of the {all} stages in {}", stages.len(), counted(logs, "event log"));
    let fitted = calibration(source, LOGGED_SPREAD, observe);
    let fault = match (fitted.errors[1], fitted.slowdown) {
        (error, _) if error > MOST_ERROR => format!("the best miss them by {:.0}%", error * 100.0),
        (_, slowdown) if slowdown > MOST_SLOWDOWN => format!("they took {slowdown:.0} times what their work should"),
        _ => return Ok(fitted),
    };
    Err(Problem::new(format!("no costs explain {}: {fault}", fitted.source)).hint(
        "their time goes to something that a log does not show; give other logs, or none for a short run on Spark",
    ))
}

fn calibration(source: String, own_spread: f64, observe: impl Fn(&Costs) -> Vec<Observation>) -> Calibration {
    let (costs, slowdown) = fit::fit(own_spread, &observe);
    let [before, after] = [observe(&Costs::default()), observe(&costs)];
    let time: f64 = after.iter().map(|each| each.measured).sum();
    let shares =
        std::array::from_fn(|cost| after.iter().map(|each| each.shares[cost] * each.measured).sum::<f64>() / time);
    Calibration { costs, source, slowdown, shares, errors: [fit::error(&before), fit::error(&after)] }
}
