//! Runs strategies at every point of a grid over settings, cluster and data.

mod axis;
mod marks;
mod skew;
mod values;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use axis::Axis;
use axis::Variant;
pub use marks::{KNEE_GAIN, Knee};
use rayon::prelude::*;
pub use values::{MOST_POINTS, Value};

use super::compare::{Combination, Trial};
use super::trials::{Bench, Figures, Progress};
use super::{Options, Status, frequency, notes};
use crate::problem::Problem;
use crate::sim::Simulator;
use crate::spark::Conf;
use crate::strategy::WhyNot;
use crate::workload::{Shortfall, Workload};

#[derive(Debug, Clone, PartialEq)]
pub struct Sweep {
    pub name: String,
    /// The input's settings, before any is varied.
    pub conf: Conf,
    pub seed: u64,
    /// The name of the cost table.
    pub costs: String,
    pub axes: Vec<Axis>,
    pub strategies: Vec<String>,
    /// The last axis varies fastest.
    pub points: Vec<Point>,
    /// The point with the fastest winner, and that winner. `None` if nothing finishes.
    pub best: Option<(usize, usize)>,
    /// At most one for each strategy and axis, on the line through the best point.
    pub knees: Vec<Knee>,
    /// Why the input, if it is a log, is not that of a whole run.
    pub shortfall: Option<Shortfall>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Point {
    /// One for each strategy.
    pub cells: Vec<Cell>,
    /// The strategy to choose. The winner of the point before keeps its place unless it is clearly beaten.
    pub winner: Option<usize>,
    /// Why its times may be far too low.
    pub warning: Option<String>,
}

/// One strategy at one point.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    pub status: Status,
    /// Why it fails or does not apply.
    pub reason: String,
    pub figures: Option<Figures>,
    /// Against the job as it is at the same point.
    pub speedup: Option<f64>,
    pub parameters: String,
    pub settings: Vec<(String, String)>,
}

/// Runs the strategies that `options` names, or else all, at every combination of the axes' values.
pub fn sweep(job: &Workload, mut axes: Vec<Axis>, options: &Options, progress: Progress) -> Result<Sweep, Problem> {
    let mut strategies = options.combinations(job)?;
    strategies.retain(|(name, _)| options.strategies.is_empty() || options.strategies.contains(name));
    let sim = options.simulator();
    let count = check(&sim, job, &mut axes)?;
    let mut sweep = Sweep {
        name: job.name.clone(),
        conf: job.conf.clone(),
        seed: options.seed,
        costs: options.costs.name.clone(),
        axes,
        strategies: strategies.iter().map(|(name, _)| name.clone()).collect(),
        points: Vec::new(),
        best: None,
        knees: Vec::new(),
        shortfall: job.shortfall().cloned(),
        notes: notes::of(job),
    };
    let done = AtomicUsize::new(0);
    let point = |point: usize| {
        let (job, salts) = varied(job, sweep.values(point))?;
        let cells = cells(&Bench::new(&sim, &job), &strategies, salts.or(options.salts));
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, Some(count));
        Ok(Point { cells, winner: None, warning: notes::cache_shortfall(&job) })
    };
    // Collected whole, so that the error is the first point's on any number of threads.
    let points: Vec<Result<_, Problem>> = (0..count).into_par_iter().with_max_len(1).map(point).collect();
    sweep.points = points.into_iter().collect::<Result<_, _>>()?;
    marks::mark(&mut sweep);
    if let Some(axis) = sweep.axes.iter().position(Axis::is_executors).filter(|_| job.allocates()) {
        sweep.knees.retain(|knee| knee.axis != axis);
        sweep.notes.push(
            "under dynamic allocation, `executors` is only the first count, up to the cap; to size the cluster, vary \
             spark.dynamicAllocation.maxExecutors"
                .to_owned(),
        );
    }
    Ok(sweep)
}

/// Tries each value by itself, so that a bad one is refused before any work. Returns the number of points.
fn check(sim: &Simulator, job: &Workload, axes: &mut [Axis]) -> Result<usize, Problem> {
    let count = axes.iter().try_fold(1_usize, |count, axis| count.checked_mul(axis.values.len()));
    let count = count.filter(|&count| count <= MOST_POINTS).ok_or_else(values::too_many)?;
    let keys = frequency::of_shuffle_keys(job, &sim.lower(job));
    let shuffled: Vec<_> = keys.iter().map(|key| format!("{}.{}", key.table, key.column)).collect();
    for at in 0..axes.len() {
        let flag = format!("--vary {}", axes[at].name);
        axes[at].resolve(job, &shuffled).map_err(|problem| problem.within(flag))?;
        let axis = &axes[at];
        if axes[..at].iter().any(|earlier| earlier.overlaps(axis)) {
            return Err(Problem::new(format!("`{}` is varied twice", axis.name)).hint("put its values in one list"));
        }
        axis.values.iter().try_for_each(|value| varied(job, vec![(axis, value)]).map(drop))?;
    }
    Ok(count)
}

fn varied(job: &Workload, values: Vec<(&Axis, &Value)>) -> Result<(Workload, Option<u32>), Problem> {
    let (mut job, mut variant) = (job.clone(), Variant::default());
    let applied = values.iter().try_for_each(|(axis, value)| axis.apply(value, &mut job, &mut variant));
    match applied.and_then(|()| variant.changes.apply(&mut job)) {
        Ok(()) => Ok((job, variant.salts)),
        Err(problem) => Err(problem.within(format_args!("--vary {}", label(&values)))),
    }
}

fn label(values: &[(&Axis, &Value)]) -> String {
    values.iter().map(|(axis, value)| format!("{}={}", axis.name, value.text)).collect::<Vec<_>>().join(", ")
}

fn cells(bench: &Bench, strategies: &[Combination], salts: Option<u32>) -> Vec<Cell> {
    let baseline = bench.as_is.failure.is_none().then_some(bench.as_is.times.wall);
    let cell = |(_, parts): &Combination| match bench.trial(parts, salts) {
        Err(WhyNot(reason)) => {
            let (figures, speedup, parameters, settings) = Default::default();
            Cell { status: Status::NotApplicable, reason, figures, speedup, parameters, settings }
        }
        Ok(Trial { rewrite, run }) => {
            let figures = Figures::of(&run).ok();
            Cell {
                status: Status::of(&run),
                reason: run.failure.clone().unwrap_or_default(),
                figures,
                speedup: baseline.zip(figures).map(|(before, after)| before.0 / after.times.wall.0),
                parameters: rewrite.parameters,
                settings: rewrite.settings,
            }
        }
    };
    strategies.iter().map(cell).collect()
}

impl Cell {
    /// In seconds.
    pub fn wall(&self) -> Option<f64> {
        self.figures.map(|figures| figures.times.wall.0)
    }
}

impl Sweep {
    /// How many points on the next value of an axis lies.
    pub fn stride(&self, axis: usize) -> usize {
        self.axes[axis + 1..].iter().map(|later| later.values.len()).product()
    }

    /// Which of an axis's values a point has.
    pub fn place(&self, point: usize, axis: usize) -> usize {
        point / self.stride(axis) % self.axes[axis].values.len()
    }

    pub fn values(&self, point: usize) -> Vec<(&Axis, &Value)> {
        self.axes.iter().enumerate().map(|(at, axis)| (axis, &axis.values[self.place(point, at)])).collect()
    }

    /// Such as `executors=40, scale=3`.
    pub fn label(&self, point: usize) -> String {
        label(&self.values(point))
    }

    /// Where the other axes stand, if there are any: ` at scale=3`.
    pub fn held(&self, point: usize, axis: usize) -> String {
        let mut others = self.values(point);
        others.remove(axis);
        if others.is_empty() { String::new() } else { format!(" at {}", label(&others)) }
    }

    /// The points that differ from `point` along one axis only, itself among them.
    pub fn line(&self, point: usize, axis: usize) -> Vec<usize> {
        let stride = self.stride(axis);
        let first = point - self.place(point, axis) * stride;
        (0..self.axes[axis].values.len()).map(|place| first + place * stride).collect()
    }

    /// The winner at the value before along an axis, if this point has another.
    pub fn former_winner(&self, point: usize, axis: usize) -> Option<usize> {
        let before = (self.place(point, axis) > 0).then(|| point - self.stride(axis))?;
        self.points[before].winner.filter(|&former| self.points[point].winner.is_some_and(|winner| winner != former))
    }
}
