//! Why no cluster meets the deadline.

use super::Choice;
use super::search::FLAT;
use super::space::Space;
use crate::run::Run;
use crate::units::{Seconds, counted, three_digits};

/// The least time that any cluster gives, at the goal's percentile.
#[derive(Debug, Clone, PartialEq)]
pub struct Floor {
    pub time: Seconds,
    /// A clause.
    pub cause: String,
}

pub(super) fn floor<'a>(space: &Space, choices: impl Iterator<Item = &'a Choice>) -> Option<Floor> {
    let fastest = choices.min_by(|a, b| a.time.0.total_cmp(&b.time.0))?;
    let run = space.replay(fastest)?.run(space.sim);
    let cause = straggler(&run).or_else(|| quota(space, fastest)).unwrap_or_else(|| chain(&run));
    Some(Floor { time: fastest.time, cause })
}

/// A task that the rest of its stage does not keep company, and that is much of the job.
fn straggler(run: &Run) -> Option<String> {
    let stage = run.straggling_stage()?;
    let (name, longest) = (&stage.name, stage.longest_task());
    if longest.0 < run.times.wall.0 / 3.0 || stage.core_time().0 / f64::from(run.slots) > longest.0 / 2.0 {
        return None;
    }
    match &stage.hot_key {
        _ if stage.tasks.len() == 1 => Some(format!("`{name}` is a single task, which takes {longest} on any cluster")),
        Some(key) if key.share * stage.tasks.len() as f64 > 0.9 => Some(format!(
            "one key takes {longest} on any cluster: {} = {} has {}% of the rows of `{name}`, and they go to one task",
            key.column,
            key.value,
            three_digits(key.share * 100.0)
        )),
        _ => None,
    }
}

/// The fastest cluster is the largest allowed, and the last doubling still gained.
fn quota(space: &Space, fastest: &Choice) -> Option<String> {
    let (line, _) = space.place(fastest)?;
    let (machines, most) = (fastest.cluster.machines, space.market.shapes[line.shape].most());
    let smaller = space.tried[&line].range(..=machines / 2).filter_map(|(_, choice)| choice.as_ref().ok()).next_back();
    let still_gains = smaller.is_none_or(|smaller| smaller.time.0 > fastest.time.0 * FLAT);
    (still_gains && f64::from(machines) > 0.9 * f64::from(most))
        .then(|| format!("more machines would help, but the limit is {most} of {}", fastest.cluster.machine))
}

/// With slots to spare, each stage lasts as long as its longest task, or as the driver takes to launch them all.
fn chain(run: &Run) -> String {
    let slowest = run.stages.iter().max_by(|a, b| (a.end - a.start).0.total_cmp(&(b.end - b.start).0));
    let driver = run.times.wall - run.times.job;
    match slowest.filter(|stage| stage.end - stage.start > driver) {
        Some(stage) => format!(
            "more slots would stand idle: {}, `{}`, takes {} with {} of up to {}",
            match run.stages.len() {
                1 => "its one stage".to_owned(),
                count => format!("the longest of its {count} stages"),
            },
            stage.name,
            stage.end - stage.start,
            counted(stage.tasks.len(), "task"),
            stage.longest_task()
        ),
        None => format!("the driver works alone for {driver}"),
    }
}
