//! Sets a job's simulated stages beside its measured ones.

use statrs::statistics::Statistics;

use super::fit::Observation;
use crate::run::{Run, Stage};
use crate::sim::Simulator;
use crate::sim::costs::{COUNT, Cost, Costs, NAMES};
use crate::stats::median;
use crate::workload::Workload;

/// A stage's `work` does not count these, so each is raised by `NUDGE` to see what it accounts for.
const DEVICES: [Cost; 2] = [Cost::DiskByte, Cost::NetworkByte];
const DRIVER: [Cost; 4] = [Cost::Query, Cost::Stage, Cost::BroadcastRow, Cost::BroadcastByte];
const NUDGE: f64 = 0.1;
/// Stages whose tasks and rows differ by more than this, in logarithms, are not the same stage.
const MOST_DISTANCE: f64 = 0.5;

/// For each job, an observation of every stage's task time, and one of the time in which no task runs.
pub fn observe(jobs: &[(Workload, Run)], costs: &Costs) -> Vec<Observation> {
    let simulate = |costs: Costs| {
        let sim = Simulator::new(costs.with(Cost::TaskSpread, 0.0), 0);
        jobs.iter().map(|(job, _)| sim.run(job)).collect::<Vec<Run>>()
    };
    let nudged = |cost: Cost| (cost, simulate(costs.clone().with(cost, costs[cost] * (1.0 + NUDGE))));
    let (runs, devices, driver) = (simulate(costs.clone()), DEVICES.map(nudged), DRIVER.map(nudged));
    let share = |before: f64, after: f64| ((after / before - 1.0) / NUDGE).clamp(0.0, 1.0);
    let mut observations = Vec::new();
    for (at, (run, (_, measured))) in runs.iter().zip(jobs).enumerate() {
        for stage in &run.stages {
            let Some(real) = counterpart(stage, measured) else { continue };
            let predicted = stage.core_time().0;
            let work = stage
                .work
                .iter()
                .filter_map(|(name, &units)| Some((NAMES.iter().position(|known| known == name)?, units)));
            let own = Observation::of_work(slot_time(real, measured.slots), work, costs);
            let devices = devices.each_ref().map(|(cost, runs)| {
                (*cost, counterpart(stage, &runs[at]).map_or(0.0, |stage| share(predicted, stage.core_time().0)))
            });
            let processor = (1.0 - devices.iter().map(|(_, share)| share).sum::<f64>()).max(0.0);
            let mut shares = own.shares.map(|share| share * processor);
            devices.into_iter().for_each(|(cost, share)| shares[cost as usize] = share);
            observations.push(Observation { predicted, shares, ..own });
        }
        let mut shares = [0.0; COUNT];
        driver.iter().for_each(|(cost, runs)| shares[*cost as usize] = share(idle(run), idle(&runs[at])));
        observations.push(Observation { measured: idle(measured), predicted: idle(run), shares });
    }
    observations.retain(|each| each.measured > 0.0 && each.predicted > 0.0);
    observations
}

/// The standard deviation of the logarithm of a task's time, in the usual scan. A scan's tasks all have the same work.
pub fn task_spread(jobs: &[(Workload, Run)]) -> f64 {
    let is_scan = |stage: &&Stage| stage.tasks.len() > 2 && stage.tasks.iter().all(|task| task.read_rows.0 == 0);
    let spread = |stage: &Stage| stage.tasks.iter().map(|task| task.duration().0.max(1e-3).ln()).std_dev();
    median(jobs.iter().flat_map(|(_, run)| &run.stages).filter(is_scan).map(spread))
}

/// The time for which a stage's tasks held slots. Spark logs a task's end only once it has read its result, and by
/// then the next task has the slot, so the logged times of short tasks overlap.
fn slot_time(stage: &Stage, slots: u32) -> f64 {
    let mut changes: Vec<_> = stage.tasks.iter().flat_map(|task| [(task.start.0, 1.0), (task.end.0, -1.0)]).collect();
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let held = changes.windows(2).scan(0.0, |running: &mut f64, pair| {
        *running += pair[0].1;
        Some(running.min(slots.into()) * (pair[1].0 - pair[0].0))
    });
    held.sum()
}

/// Spark numbers stages as it submits them, which varies, so a stage is known by its tasks and rows.
fn counterpart<'a>(stage: &Stage, other: &'a Run) -> Option<&'a Stage> {
    let marks = |stage: &Stage| {
        let rows = |of: fn(&crate::run::Task) -> f64| stage.tasks.iter().map(of).sum::<f64>();
        [stage.tasks.len() as f64, rows(|task| task.read_rows.get()), rows(|task| task.write_rows.get())]
            .map(f64::ln_1p)
    };
    let ours = marks(stage);
    let distances =
        other.stages.iter().map(|each| (each, marks(each).iter().zip(ours).map(|(a, b)| (a - b).abs()).sum::<f64>()));
    distances
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|&(_, distance)| distance < MOST_DISTANCE)
        .map(|(stage, _)| stage)
}

/// The wall time outside the spans from each stage's first task to its last.
fn idle(run: &Run) -> f64 {
    let first = |stage: &Stage| stage.tasks.iter().map(|task| task.start.0).fold(stage.end.0, f64::min);
    let mut spans: Vec<(f64, f64)> = run.stages.iter().map(|stage| (first(stage), stage.end.0)).collect();
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    let add = |(busy, reached): (f64, f64), (start, end): (f64, f64)| {
        (busy + (end - start.max(reached)).max(0.0), reached.max(end))
    };
    run.times.wall.0 - spans.into_iter().fold((0.0, 0.0), add).0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Task;
    use crate::units::Seconds;

    #[test]
    fn tasks_that_overlap_in_one_slot_count_once() {
        let task = |(start, end)| Task { start: Seconds(start), end: Seconds(end), ..Task::default() };
        let stage = Stage { tasks: [(0.0, 3.0), (2.0, 5.0), (7.0, 8.0)].map(task).into(), ..Stage::default() };
        assert_eq!([1, 2].map(|slots| slot_time(&stage, slots)), [6.0, 7.0]);
    }
}
