//! Runs each strategy's candidates, keeps the fastest of each, and ranks them.

use std::sync::Arc;

use rayon::prelude::*;

use super::trials::room_for;
use super::{Comparison, Outcome, Status, copying, frequency, notes, reason};
use crate::codegen;
use crate::memory::on_threads_with_room;
use crate::problem::Problem;
use crate::run::Run;
use crate::sim::Simulator;
use crate::sim::costs::CostTable;
use crate::strategy::{self, Given, MAX_SALTS, Rewrite, Strategy, WhyNot};
use crate::units::{Seconds, counted};
use crate::workload::{Shortfall, Workload};

/// A later, less simple candidate must be this much faster to be chosen.
const CANDIDATE_MARGIN: f64 = 1.01;
/// A smaller speed-up than this is within the noise of real runs, and no reason to change a job.
pub(super) const CLEAR_GAIN: f64 = 1.05;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Names, or combinations such as `salted+aqe-skew`. None means every strategy that concerns the job.
    pub strategies: Vec<String>,
    pub salts: Option<u32>,
    pub seed: u64,
    pub costs: CostTable,
}

/// A rewritten job, and how it ran.
pub(super) struct Trial {
    pub rewrite: Rewrite,
    pub run: Arc<Run>,
}

/// A name such as `salted+aqe-skew`, and its strategies in the order that they apply.
pub(super) type Combination = (String, Vec<&'static dyn Strategy>);

impl Options {
    pub(super) fn simulator(&self) -> Simulator {
        Simulator::new(self.costs.costs.clone(), self.seed)
    }

    /// `as-is`, and then those asked for.
    pub(super) fn combinations(&self, job: &Workload) -> Result<Vec<Combination>, Problem> {
        if self.salts.is_some_and(|salts| !(1..=MAX_SALTS).contains(&salts)) {
            return Err(Problem::new(format!("the number of salts must be from 1 to {MAX_SALTS}")));
        }
        let mut names: Vec<&str> = vec!["as-is"];
        let every = strategy::ALL.iter().filter(|strategy| self.strategies.is_empty() && strategy.concerns(job));
        let every = every.map(|strategy| strategy.name());
        for name in self.strategies.iter().map(String::as_str).chain(every) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.into_iter().map(|name| Ok((name.to_owned(), strategy::parse(name)?))).collect()
    }
}

/// Simulates `job` under each strategy, and always as it is.
pub fn compare(job: &Workload, options: &Options) -> Result<Comparison, Problem> {
    let (combinations, sim) = (options.combinations(job)?, options.simulator());
    let steps = sim.lower(job);
    let as_is = Arc::new(sim.run_lowered(job, &steps));
    let given = Given { job, steps: &steps, run: &as_is, salts: options.salts };
    let outcome = |(name, parts): &Combination| {
        let trial = combine(&sim, parts, given, &as_is);
        let finished = trial.as_ref().ok().filter(|trial| Status::of(&trial.run) == Status::Ok);
        let copying = finished.and_then(|trial| copying::sentence(&sim, job, &trial.rewrite.job));
        let mut outcome = outcome(name, trial, &as_is);
        outcome.reason.extend(copying);
        outcome
    };
    let all = || combinations.par_iter().with_max_len(1).map(outcome).collect();
    let mut outcomes: Vec<Outcome> = on_threads_with_room(room_for(&as_is, combinations.len()), all);
    let wall = |outcome: &Outcome| outcome.finished().map_or(0.0, |run| run.times.wall.0);
    outcomes.sort_by(|a, b| a.status.cmp(&b.status).then(wall(a).total_cmp(&wall(b))));

    let is_winner = |outcome: &Outcome| {
        is_advisable(outcome, &outcomes)
            && (outcome.strategy == "as-is" || outcome.speedup.is_none_or(|speedup| speedup >= CLEAR_GAIN))
    };
    let winner = outcomes.iter().position(is_winner);
    Ok(Comparison {
        name: job.name.clone(),
        version: job.conf.version,
        executors: job.conf.executors,
        executor_cores: job.conf.executor_cores,
        dynamic_allocation: job.conf.dynamic_allocation,
        executor_memory: job.conf.executor_memory,
        seed: options.seed,
        costs: options.costs.name.clone(),
        verdict: reason::qualified(job.shortfall(), reason::verdict(&outcomes, winner, &as_is)),
        outcomes,
        winner,
        notes: notes::of(job),
        keys: frequency::of_shuffle_keys(job, &steps),
    })
}

/// Whether this strategy or combination gives up AQE and broadcasts. That takes away Spark's own defences against
/// other data, so it is advised only where nothing else comes near it.
pub(super) fn is_last_resort(strategy: &str) -> bool {
    strategy.split('+').any(|part| part == "naive")
}

pub(super) fn is_advisable(outcome: &Outcome, all: &[Outcome]) -> bool {
    let Some(run) = outcome.finished() else { return false };
    let mut others = all.iter().filter(|other| !is_last_resort(&other.strategy)).filter_map(Outcome::finished);
    !is_last_resort(&outcome.strategy) || others.all(|other| other.times.wall.0 >= run.times.wall.0 * CLEAR_GAIN)
}

/// Applies strategies one after another, each with its best candidate for the job as it then is.
pub(super) fn combine(
    sim: &Simulator,
    parts: &[&dyn Strategy],
    given: Given,
    as_is: &Arc<Run>,
) -> Result<Trial, WhyNot> {
    if matches!(given.job.shortfall(), Some(Shortfall::Failed(_))) && parts.iter().any(|part| part.name() != "as-is") {
        return Err("the logged run failed, so its log cannot tell whether or when the job would finish".into());
    }
    let named = |part: &dyn Strategy, why: WhyNot| {
        if parts.len() > 1 { WhyNot(format!("{}: {}", part.name(), why.0)) } else { why }
    };
    let mut so_far = best(sim, parts[0], given, as_is).map_err(|why| named(parts[0], why))?;
    for &part in &parts[1..] {
        let Trial { rewrite: before, run } = so_far;
        let steps = sim.lower(&before.job);
        so_far = best(sim, part, Given { job: &before.job, steps: &steps, run: &run, ..given }, &run)
            .map_err(|why| named(part, why))?;
        so_far.rewrite = before.then(so_far.rewrite);
    }
    Ok(so_far)
}

fn best(sim: &Simulator, strategy: &dyn Strategy, given: Given, unchanged: &Arc<Run>) -> Result<Trial, WhyNot> {
    let mut best: Option<Trial> = None;
    let wall = |run: &Run| if run.failure.is_some() { f64::INFINITY } else { run.times.wall.0 };
    let keeps_files = given.job.file_count().is_some() && unchanged.failure.is_none();
    let mut why_not = "it has nothing to change".to_owned();
    for rewrite in strategy.candidates(&given)? {
        let sim = sim.giving_up_after(Seconds(best.as_ref().map_or(f64::INFINITY, |best| wall(&best.run))));
        let run = if rewrite.changes_nothing() { unchanged.clone() } else { Arc::new(sim.run(&rewrite.job)) };
        if keeps_files && run.failure.is_none() && !run.writes_as_many_files(unchanged) {
            let (own, asked) = (counted(run.files_written, "file"), unchanged.files_written);
            why_not = format!("it would write {own}, and the job's own count of partitions asks for {asked}");
        } else if best.as_ref().is_none_or(|best| wall(&run) * CANDIDATE_MARGIN < wall(&best.run)) {
            best = Some(Trial { rewrite, run });
        }
    }
    best.ok_or(WhyNot(why_not))
}

fn outcome(strategy: &str, trial: Result<Trial, WhyNot>, as_is: &Run) -> Outcome {
    let strategy = strategy.to_owned();
    match trial {
        Err(WhyNot(reason)) => {
            let (parameters, settings, edits_plan, code, speedup, run) = Default::default();
            let status = Status::NotApplicable;
            Outcome { strategy, status, parameters, settings, edits_plan, code, reason, speedup, run }
        }
        Ok(Trial { rewrite, run }) => Outcome {
            status: Status::of(&run),
            reason: if strategy == "as-is" {
                reason::of_baseline(as_is)
            } else {
                reason::of_rewrite(&rewrite, &run, as_is)
            },
            speedup: (run.failure.is_none() && as_is.failure.is_none()).then(|| as_is.times.wall.0 / run.times.wall.0),
            strategy,
            edits_plan: rewrite.edits_plan,
            code: Some(codegen::generate(&rewrite.job, &rewrite.settings)).filter(|code| !code.sql.is_empty()),
            parameters: rewrite.parameters,
            settings: rewrite.settings,
            run: Some(run),
        },
    }
}
