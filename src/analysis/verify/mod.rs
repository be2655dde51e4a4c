//! Runs a job's fixes on real Spark, and sets what was measured beside what was predicted.
//!
//! The job is first made into one that Spark can be given: on this machine, small enough, and without the user's own
//! code. That same job is simulated, printed as code, and run.

pub(super) mod experiment;
mod limits;
mod miniature;
mod spark;
mod tables;

pub use experiment::Measurement;
use experiment::{Experiment, Trial};
pub use limits::check;
pub use miniature::{Machine, miniature};
pub use spark::{Connection, Spark, SparkError, Watch};

use super::{Comparison, Options, Outcome, Status, compare};
use crate::data::Relation;
use crate::problem::Problem;
use crate::run::Run;
use crate::units::{Bytes, Seconds, counted};
use crate::workload::{RowCost, Workload};

/// With no strategy named, this many are run beside `as-is`.
const FIXES: usize = 2;
/// The most that generated tables take on the local disk.
const LOCAL_TABLES: Bytes = Bytes::gib(4);
/// A job whose time falls by less than this share of the fall in its rows is all overhead, and is left at its size.
const WORTHWHILE: f64 = 0.1;
/// Even a quiet machine gives times this far apart.
const LEAST_NOISE: f64 = 0.05;

/// A job that is ready to run, and its predictions.
#[derive(Debug, Clone)]
pub struct Rehearsal {
    pub job: Workload,
    /// Its rows over those of the job that was given.
    pub scale: f64,
    /// Has the chosen strategies alone.
    pub predicted: Comparison,
    /// How it differs from the job that was given.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Verification {
    pub rehearsal: Rehearsal,
    /// Such as `4.0.1`.
    pub release: String,
    pub runs: u32,
    /// For each predicted outcome. A strategy that does not apply, or that is predicted to fail, is not run.
    pub measured: Vec<Option<Measurement>>,
}

/// Shrinks `job` until no chosen strategy is predicted to take longer than `limit` on `machine`, or on its cluster.
pub fn rehearse(
    job: &Workload,
    options: &Options,
    machine: Option<Machine>,
    limit: Seconds,
) -> Result<Rehearsal, Problem> {
    check(job)?;
    let ranking = compare(job, options)?.outcomes;
    let mut plain = job.clone();
    job.live().into_iter().for_each(|node| plain.set_cost(node, RowCost::default()));
    let at_scale = |scale: f64| {
        let small = miniature(&plain, scale, machine);
        let mut predicted = compare(&small, options)?;
        limits::leave_out(&mut predicted, &small, options)?;
        if options.strategies.is_empty() {
            keep_the_best(&mut predicted, &ranking);
        }
        let slowest =
            predicted.outcomes.iter().filter_map(Outcome::finished).map(|run| run.times.wall.0).reduce(f64::max);
        let stored: f64 = small.tables().iter().map(|table| Relation::of_table(table).stored_bytes()).sum();
        let crowded = machine.map_or(0.0, |_| stored / LOCAL_TABLES.get());
        let excess = slowest.map(|slowest| (slowest / limit.0).max(crowded));
        Ok::<_, Problem>((Rehearsal { job: small, scale, predicted, notes: Vec::new() }, excess))
    };
    let (mut best, mut excess) = at_scale(1.0)?;
    // A job that fails whatever is done may finish with a tenth of the rows.
    while excess.is_none_or(|excess| excess > 1.0) && best.scale > 1e-12 {
        let (smaller, its_excess) = at_scale(round_down(best.scale / excess.unwrap_or(10.0).max(1.1)))?;
        let finished =
            |rehearsal: &Rehearsal| rehearsal.predicted.outcomes.iter().filter_map(Outcome::finished).count();
        if finished(&smaller) == finished(&best)
            && excess
                .zip(its_excess)
                .is_some_and(|(old, new)| 1.0 - new / old < WORTHWHILE * (1.0 - smaller.scale / best.scale))
        {
            break;
        }
        (best, excess) = (smaller, its_excess);
    }
    best.notes = differences(job, &best, limit);
    if excess.is_some_and(|excess| excess > 1.0) {
        best.notes.push(format!("it takes over {limit} all the same, as its time does not fall with its rows"));
    }
    Ok(best)
}

/// Keeps `as-is`, and the fixes that rank highest at full size among those that are still fixes at this one.
fn keep_the_best(predicted: &mut Comparison, ranking: &[Outcome]) {
    let mut kept: Vec<&Outcome> = Vec::from_iter(predicted.as_is());
    for outcome in
        ranking.iter().filter(|full| full.status == Status::Ok).filter_map(|full| predicted.outcome(&full.strategy))
    {
        if kept.len() <= FIXES && outcome.status == Status::Ok && kept.iter().all(|other| other.code != outcome.code) {
            kept.push(outcome);
        }
    }
    let names: Vec<String> = kept.into_iter().map(|outcome| outcome.strategy.clone()).collect();
    predicted.outcomes.retain(|outcome| names.contains(&outcome.strategy));
    predicted.winner = None;
}

/// To two significant digits.
fn round_down(scale: f64) -> f64 {
    let inverse = 10_f64.powf(1.0 - scale.log10().floor());
    (scale * inverse).floor().max(1.0) / inverse
}

fn differences(given: &Workload, rehearsal: &Rehearsal, limit: Seconds) -> Vec<String> {
    let (full, small, scale) = (&given.conf, &rehearsal.job.conf, rehearsal.scale);
    let scaled = format!(
        "scaled down to {scale} of the rows, to run within {limit} (--max-time); keys, AQE's and broadcast's \
         thresholds and execution memory are scaled alike"
    );
    let narrower = format!(
        "run on {} and not {}: a hot key holds up fewer of them, so this checks the predictions, \
         and `run` has the ranking for your cluster",
        counted(small.slots(), "slot"),
        full.slots()
    );
    let has_own_code = given.live().into_iter().any(|node| given[node].cost != RowCost::default());
    let ignored = full.ignored.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let notes = [
        (scale < 1.0, scaled),
        (small.slots() < full.slots(), narrower),
        (has_own_code, "`cpu` and `wait` stand for your own code, so they are left out of both sides".to_owned()),
        (!ignored.is_empty(), format!("not modelled, and passed to Spark only from the command line: {ignored}")),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}

/// Builds the rehearsal's tables, and runs each strategy's generated PySpark `runs` times.
pub fn verify(mut rehearsal: Rehearsal, spark: &Spark, runs: u32, watch: Watch) -> Result<Verification, SparkError> {
    let (job, outcomes) = (&rehearsal.job, &rehearsal.predicted.outcomes);
    let trial = |outcome: &Outcome| {
        let code = outcome.code.as_ref().filter(|_| outcome.status == Status::Ok)?;
        Some(Trial::new(outcome.strategy.clone(), job, code, &outcome.settings))
    };
    let trials: Vec<Trial> = outcomes.iter().filter_map(trial).collect();
    if trials.is_empty() {
        return Err(Problem::new(format!("there is nothing to run. {}", rehearsal.predicted.verdict)).into());
    }
    let experiment = Experiment { job: job.clone(), seed: rehearsal.predicted.seed, trials };
    let mut all = spark.measure(&[experiment], runs, watch)?.into_iter().flatten();
    let measured: Vec<_> =
        outcomes.iter().map(|outcome| if outcome.status == Status::Ok { all.next() } else { None }).collect();
    let (asked, granted) = (job.conf.slots(), measured.iter().flatten().map(|each| each.run.slots).min().unwrap_or(0));
    if granted != asked {
        rehearsal.notes.push(format!("the predictions are for {}, but Spark had {granted}", counted(asked, "slot")));
    }
    Ok(Verification { rehearsal, release: spark.release.clone(), runs, measured })
}

/// One strategy that was both predicted and seen to finish.
#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    pub strategy: &'a str,
    pub predicted: &'a Run,
    pub measured: &'a Measurement,
}

impl Pair<'_> {
    /// Of the predicted wall time, as a share of the measured one.
    pub fn error(&self) -> f64 {
        self.predicted.times.wall.0 / self.measured.run.times.wall.0 - 1.0
    }
}

impl Verification {
    pub fn outcomes(&self) -> impl Iterator<Item = (&Outcome, Option<&Measurement>)> {
        self.rehearsal.predicted.outcomes.iter().zip(self.measured.iter().map(Option::as_ref))
    }

    /// The fastest by prediction comes first.
    pub fn pairs(&self) -> impl Iterator<Item = Pair<'_>> {
        self.outcomes().filter_map(|(outcome, measured)| {
            let measured = measured.filter(|measured| measured.run.failure.is_none())?;
            Some(Pair { strategy: &outcome.strategy, predicted: outcome.finished()?, measured })
        })
    }

    pub fn mean_error(&self) -> Option<f64> {
        let count = self.pairs().count();
        (count > 0).then(|| self.pairs().map(|pair| pair.error().abs()).sum::<f64>() / count as f64)
    }

    /// The fastest strategy by prediction, and by measurement.
    pub fn winners(&self) -> Option<[Pair<'_>; 2]> {
        let wall = |pair: &Pair| pair.measured.run.times.wall.0;
        Some([self.pairs().next()?, self.pairs().min_by(|a, b| wall(a).total_cmp(&wall(b)))?])
    }

    /// Whether the predicted winner is the measured one, is within 5% of it, or had a run as fast as one of its runs.
    pub fn winner_holds(&self) -> Option<bool> {
        let [predicted, measured] = self.winners()?.map(|pair| pair.measured);
        let overlaps = predicted.walls.iter().any(|ours| measured.walls.iter().any(|theirs| ours <= theirs));
        Some(overlaps || predicted.run.times.wall.0 <= measured.run.times.wall.0 * (1.0 + LEAST_NOISE))
    }
}
