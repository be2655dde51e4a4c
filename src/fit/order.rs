//! What each stage waited for. A log names a stage's shuffles; the rest of the order is read from the clock.

use crate::eventlog::{Application, Stage};
use crate::workload::{Arrival, LoggedStage};

pub fn stages(app: &Application) -> Vec<LoggedStage> {
    let ends: Vec<f64> = (0..app.stages.len()).map(|stage| end(app, stage)).collect();
    let mut by_end: Vec<usize> = (0..ends.len()).collect();
    by_end.sort_by(|&a, &b| ends[a].total_cmp(&ends[b]));
    let logged = |(index, stage): (usize, &Stage)| {
        let job_start = stage.job.map_or(stage.start, |job| app.jobs[job].start).0.min(stage.start.0);
        let continues = stage.parents.iter().any(|&parent| group(app, parent) == group(app, index));
        let mut after = latest(app, &by_end, &ends, if continues { stage.start.0 } else { job_start });
        after.retain(|&earlier| earlier < index && (!continues || group(app, earlier) == group(app, index)));
        after.extend(stage.parents.iter().filter(|&&parent| app.stages[parent].end <= stage.start));
        after.sort_unstable();
        after.dedup();
        let ready = after.iter().map(|&earlier| ends[earlier]).fold(0.0, f64::max);
        let last_task = stage.attempts().map(|task| task.end.0.min(stage.end.0)).fold(stage.start.0, f64::max);
        LoggedStage {
            id: stage.id,
            name: format!("stage {} ({})", stage.id, app.stage_name(stage)),
            parents: stage.parents.clone(),
            after,
            idle: (job_start - ready).max(0.0),
            lead: (stage.start.0 - ready.max(job_start)).max(0.0),
            tail: (ends[index] - last_task).max(0.0),
            files: super::files::written(app, stage),
            ..LoggedStage::default()
        }
    };
    app.stages.iter().enumerate().map(logged).collect()
}

/// A job's last stage lasts until the job ends.
fn end(app: &Application, index: usize) -> f64 {
    let stage = &app.stages[index];
    let job = stage.job.map(|job| &app.jobs[job]);
    let is_last = |stages: &[usize]| stages.iter().all(|&other| app.stages[other].end <= stage.end);
    job.filter(|job| is_last(&job.stages)).map_or(stage.end.0, |job| job.end.0.max(stage.end.0))
}

/// The stages of one query, or else of one job, run as the data allows and whatever other jobs do.
fn group(app: &Application, stage: usize) -> Result<usize, Option<usize>> {
    let job = app.stages[stage].job;
    job.and_then(|job| app.jobs[job].query).ok_or(job)
}

/// The stages that had ended by `moment`, less those that ended before another of them began.
fn latest(app: &Application, by_end: &[usize], ends: &[f64], moment: f64) -> Vec<usize> {
    let ended = &by_end[..by_end.partition_point(|&stage| ends[stage] <= moment)];
    let mut last_start = f64::MIN;
    let overlaps = |&stage: &usize| {
        let is_open = ends[stage] >= last_start;
        last_start = last_start.max(app.stages[stage].start.0);
        is_open
    };
    ended.iter().copied().rev().take_while(overlaps).collect()
}

pub fn closing(app: &Application) -> f64 {
    (app.duration().0 - (0..app.stages.len()).map(|stage| end(app, stage)).fold(0.0, f64::max)).max(0.0)
}

/// Slots that join or leave, as `(moment, change)` in order.
pub fn slot_changes(app: &Application) -> Vec<(f64, i32)> {
    let changes = app.slot_spans().flat_map(|(from, to, slots)| {
        let leaves = (to < app.last_event).then_some((to.0.max(0.0), -(slots as i32)));
        [(from.0.max(0.0), slots as i32)].into_iter().chain(leaves)
    });
    let mut changes: Vec<(f64, i32)> = changes.collect();
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    changes
}

/// Each change follows the stage that began last before it, so that it moves when that stage does.
pub fn arrivals(app: &Application) -> Vec<Arrival> {
    let arrival = |(moment, slots): (f64, i32)| {
        let after = app.stages.partition_point(|stage| stage.start.0 <= moment).checked_sub(1);
        Arrival { after, delay: moment - after.map_or(0.0, |stage| app.stages[stage].start.0), slots }
    };
    slot_changes(app).into_iter().map(arrival).collect()
}
