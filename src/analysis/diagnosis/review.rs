//! Several logs side by side.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cause, Diagnosis};
use crate::analysis::{Comparison, Outcome, Status};
use crate::run::Run;
use crate::sim::costs::CostTable;
use crate::units::{Seconds, three_digits};

/// Repeats of one job on one cluster differ by about this factor.
const NOISE: f64 = 1.05;

/// The diagnoses of one or more logs.
#[derive(Debug, Clone, PartialEq)]
pub struct Review {
    pub logs: Vec<Diagnosis>,
}

/// What changed from the first of two logs to the second.
#[derive(Debug, Clone, PartialEq)]
pub struct Contrast {
    pub verdict: String,
    /// Each setting that differs, with its two values. `None` is Spark's default.
    pub settings: Vec<(String, [Option<String>; 2])>,
    /// The time on the critical path by stage name, since numbers and plans change. The largest change comes first.
    pub stages: Vec<(String, [Seconds; 2])>,
    pub cured: Vec<Cause>,
    pub new: Vec<Cause>,
}

impl Review {
    /// There must be at least one. Logs of the same name are numbered.
    pub fn new(mut logs: Vec<Diagnosis>) -> Self {
        for at in 1..logs.len() {
            if logs[..at].iter().any(|earlier| earlier.name == logs[at].name) {
                logs[at].name += &format!(" ({})", at + 1);
            }
        }
        Self { logs }
    }

    pub fn name(&self) -> String {
        match &self.logs[..] {
            [] => String::new(),
            [only] => only.name.clone(),
            [first, second] => format!("{} and {}", first.name, second.name),
            [first, others @ ..] => format!("{} and {} more", first.name, others.len()),
        }
    }

    /// The logs' `runs` in the form that simulated ones have. A single run is `as-is`; several go by their logs' names.
    pub fn comparison(&self, runs: Vec<Run>) -> Comparison {
        let outcome = |(log, run): (&Diagnosis, Run)| Outcome {
            strategy: if self.logs.len() == 1 { "as-is".to_owned() } else { log.name.clone() },
            status: Status::of_log(log.observed.shortfall.as_ref()),
            parameters: String::new(),
            settings: Vec::new(),
            edits_plan: false,
            code: None,
            reason: log.verdict(),
            speedup: None,
            run: Some(run.into()),
        };
        let Diagnosis { conf, observed, .. } = &self.logs[0];
        Comparison {
            name: self.name(),
            version: conf.version,
            executors: observed.executors,
            dynamic_allocation: conf.dynamic_allocation,
            executor_cores: observed.slots / observed.executors.max(1) * conf.task_cpus,
            executor_memory: conf.executor_memory,
            seed: 0,
            costs: CostTable::of_log().name,
            winner: runs.len().checked_sub(1),
            outcomes: self.logs.iter().zip(runs).map(outcome).collect(),
            verdict: String::new(),
            notes: Vec::new(),
            keys: Vec::new(),
        }
    }

    /// `None` unless there are exactly two logs.
    pub fn contrast(&self) -> Option<Contrast> {
        let [a, b] = &self.logs[..] else { return None };
        let names: BTreeSet<&String> = a.settings.keys().chain(b.settings.keys()).collect();
        let settings = names.into_iter().map(|name| (name.clone(), [a, b].map(|log| log.settings.get(name).cloned())));
        let mut stages: BTreeMap<&str, [Seconds; 2]> = BTreeMap::new();
        for (side, log) in [a, b].into_iter().enumerate() {
            for stage in log.stages.iter().filter(|stage| stage.on_path.0 > 0.0) {
                let time = &mut stages.entry(&stage.name).or_default()[side];
                *time = *time + stage.on_path;
            }
        }
        let mut stages: Vec<_> = stages.into_iter().map(|(name, times)| (name.to_owned(), times)).collect();
        stages.sort_by(|(_, x), (_, y)| (y[1] - y[0]).0.abs().total_cmp(&(x[1] - x[0]).0.abs()));
        let [before, after] =
            [a, b].map(|log| log.findings.iter().map(|finding| finding.cause).collect::<BTreeSet<_>>());
        Some(Contrast {
            verdict: verdict(a, b),
            settings: settings.filter(|(_, [a, b])| a != b).collect(),
            stages,
            cured: before.difference(&after).copied().collect(),
            new: after.difference(&before).copied().collect(),
        })
    }
}

fn verdict(a: &Diagnosis, b: &Diagnosis) -> String {
    let (before, after) = (a.observed.job_time, b.observed.job_time);
    let times = format!("{after} in jobs against {before}");
    let is_partial = |log: &Diagnosis| log.observed.shortfall.is_some() || log.observed.job_time.0 == 0.0;
    match [("A", a), ("B", b)].into_iter().find(|(_, log)| is_partial(log)) {
        Some((side, _)) => format!("B has {times}, but {side} is not a whole run, so the times do not compare."),
        None if before.0 > NOISE * after.0 => {
            format!("B is {}× as fast as A: {times}.", three_digits(before.0 / after.0))
        }
        None if after.0 > NOISE * before.0 => {
            format!("B takes {}× as long as A: {times}.", three_digits(after.0 / before.0))
        }
        None => format!("B and A are level, within the 5% by which repeats differ: {times}."),
    }
}
