//! The totals and quantiles of a comparison, worked out once for every format.

use rayon::prelude::*;

use super::text::{executors_of, spark_on};
use crate::analysis::{Comparison, Outcome, Status};
use crate::run::{Run, Stage};
use crate::units::{Bytes, Rows, Seconds};

/// The strategy that changes nothing.
pub const BASELINE: &str = "as-is";

/// A comparison, ready to be shown.
pub struct Report<'a> {
    pub(super) comparison: &'a Comparison,
    /// In the order of the comparison's outcomes.
    pub(super) strategies: Vec<StrategyFigures<'a>>,
}

pub(super) struct StrategyFigures<'a> {
    pub outcome: &'a Outcome,
    pub wins: bool,
    /// `None` unless Spark finishes the run.
    pub totals: Option<Totals<'a>>,
    pub stages: Vec<StageFigures<'a>>,
}

pub(super) struct Totals<'a> {
    pub run: &'a Run,
    pub core: Seconds,
    pub longest_task: Seconds,
    pub tasks: u64,
    pub write_rows: Rows,
    pub write_bytes: Bytes,
    pub spill: Bytes,
}

pub(super) struct StageFigures<'a> {
    pub stage: &'a Stage,
    /// `None` in a run that fails.
    pub times: Option<StageTimes>,
    pub read_rows: Rows,
    pub read_bytes: Bytes,
    pub write_rows: Rows,
    pub write_bytes: Bytes,
    pub spill: Bytes,
}

#[derive(Clone, Copy)]
pub(super) struct StageTimes {
    pub core: Seconds,
    pub min: Seconds,
    pub p25: Seconds,
    pub median: Seconds,
    pub p75: Seconds,
    pub p95: Seconds,
    pub max: Seconds,
}

impl<'a> Report<'a> {
    pub fn new(comparison: &'a Comparison) -> Self {
        let outcomes = comparison.outcomes.par_iter().enumerate();
        let strategies = outcomes.map(|(at, outcome)| StrategyFigures::new(outcome, comparison.winner == Some(at)));
        Self { comparison, strategies: strategies.collect() }
    }

    /// For when `as-is` was run only to measure the others against.
    pub fn without_baseline(mut self) -> Self {
        self.strategies.retain(|strategy| !strategy.is_baseline());
        self
    }

    pub(super) fn baseline(&self) -> Option<&StrategyFigures<'a>> {
        self.strategies.iter().find(|strategy| strategy.is_baseline())
    }

    /// The strategies under which Spark finishes the job, fastest first.
    pub(super) fn finished(&self) -> impl Iterator<Item = (&StrategyFigures<'a>, &Totals<'a>)> {
        self.strategies.iter().filter_map(|strategy| Some((strategy, strategy.totals.as_ref()?)))
    }

    /// The job's name, for a title.
    pub(super) fn name(&self) -> String {
        let is_partial = self.strategies.iter().any(|strategy| strategy.outcome.status == Status::Incomplete);
        titled(&self.comparison.name, is_partial)
    }

    /// The cluster, the Spark version and the costs, in a few words.
    pub(super) fn setup(&self) -> String {
        setup(self.comparison, self.comparison.version)
    }
}

/// A chart is handed on without the notes, so its title has to say if it shows only a part of a job.
pub(super) fn titled(name: &str, is_partial: bool) -> String {
    if is_partial { format!("{name} (incomplete log)") } else { name.to_owned() }
}

pub(super) fn setup(comparison: &Comparison, version: impl std::fmt::Display) -> String {
    let Comparison { executors, executor_cores, executor_memory, costs, .. } = comparison;
    let executors = executors_of(*executors, *executor_cores, *executor_memory);
    format!("{}; costs: {costs}", spark_on(version, &executors, comparison.dynamic_allocation))
}

impl<'a> StrategyFigures<'a> {
    fn new(outcome: &'a Outcome, wins: bool) -> Self {
        let finished = outcome.finished();
        let stages = outcome.run.iter().flat_map(|run| &run.stages);
        let stages: Vec<_> = stages.map(|stage| StageFigures::new(stage, finished.is_some())).collect();
        let times = || stages.iter().filter_map(|stage| stage.times);
        let totals = finished.map(|run| Totals {
            run,
            core: times().map(|times| times.core).sum(),
            longest_task: Seconds(times().map(|times| times.max.0).fold(0.0, f64::max)),
            tasks: stages.iter().map(StageFigures::tasks).sum(),
            write_rows: stages.iter().map(|stage| stage.write_rows).sum(),
            write_bytes: stages.iter().map(|stage| stage.write_bytes).sum(),
            spill: stages.iter().map(|stage| stage.spill).sum(),
        });
        Self { outcome, wins, totals, stages }
    }

    pub fn name(&self) -> &'a str {
        &self.outcome.strategy
    }

    pub fn is_baseline(&self) -> bool {
        self.name() == BASELINE
    }
}

impl<'a> StageFigures<'a> {
    fn new(stage: &'a Stage, timed: bool) -> Self {
        let tasks = || stage.tasks.iter();
        let times = timed.then(|| {
            let [min, p25, median, p75, p95, max] = stage.task_quantiles([0.0, 0.25, 0.5, 0.75, 0.95, 1.0]);
            StageTimes { core: stage.core_time(), min, p25, median, p75, p95, max }
        });
        Self {
            stage,
            times,
            read_rows: tasks().map(|task| task.read_rows).sum(),
            read_bytes: tasks().map(|task| task.read_bytes).sum(),
            write_rows: tasks().map(|task| task.write_rows).sum(),
            write_bytes: tasks().map(|task| task.write_bytes).sum(),
            spill: tasks().map(|task| task.spill).sum(),
        }
    }

    pub fn tasks(&self) -> u64 {
        self.stage.tasks.len() as u64
    }
}
