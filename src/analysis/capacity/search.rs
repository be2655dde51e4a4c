//! Sizes the cluster for each strategy on the shortlist: coarsely by doubling, then wherever a better choice may lie.

use super::Freedom;
use super::prospect;
use super::space::{Line, Space};

/// A doubling that gains less than this has reached the floor.
pub(super) const FLAT: f64 = 1.03;
/// The frontier reaches this factor to either side of the goal.
const REACH: f64 = 4.0;
/// Bounds the search on large clusters, where neighbouring sizes differ by less than the model can tell.
const MOST_ROUNDS: usize = 24;
/// Later rounds are left out once this many tasks have been simulated in them.
const MOST_TASKS: usize = 5_000_000;

pub(super) fn search(space: &mut Space, shortlist: &[(Line, u32)]) {
    ladders(space, shortlist);
    let mut lines = Vec::new();
    for (start, _) in shortlist {
        let own = space.choices().filter(|(line, _)| line == start).map(|(_, choice)| choice);
        let cores = space.goal.pick(own).map_or(0.0, |best| f64::from(best.cluster.total_cores()));
        let shapes = 0..space.market.shapes.len();
        lines.extend(shapes.map(|shape| (Line { shape, ..*start }, space.machines_for(shape, cores))));
    }
    space.simulate(lines.clone());
    let lines: Vec<_> = lines.into_iter().map(|(line, _)| line).collect();
    refine(space, &lines);
    let winners = Freedom::ALL.map(|freedom| {
        let best = space.goal.pick(freedom.among(space))?;
        let (line, _) = space.choices().find(|&(_, choice)| choice == best)?;
        Some((line, best.cluster.machines))
    });
    ladders(space, &Vec::from_iter(winners.into_iter().flatten()));
    refine(space, &lines);
}

/// From each start, doubles and halves the machines until the goal is far away or nothing more is gained.
fn ladders(space: &mut Space, starts: &[(Line, u32)]) {
    // A poor choice would stand on the frontier if nothing better were tried on a cluster of its size.
    let widest = space.choices().map(|(_, choice)| choice.cluster.total_cores()).max().unwrap_or(0);
    let mut rungs: Vec<_> = starts.iter().flat_map(|&(line, from)| [true, false].map(|up| (line, from, up))).collect();
    while !rungs.is_empty() {
        let next = |&(line, from, up): &(Line, u32, bool)| {
            let shape = &space.market.shapes[line.shape];
            (line, (if up { 2 * from } else { from.div_ceil(2) }).clamp(shape.least, shape.most()))
        };
        let steps: Vec<_> = rungs.iter().map(next).collect();
        space.simulate(steps.clone());
        let onward = rungs.iter().zip(steps).filter_map(|(&(line, from, up), (_, to))| {
            let (before, after) = (space.get(line, from)?.as_ref().ok()?, space.get(line, to)?.as_ref().ok()?);
            let goes_on = match (up, space.goal.deadline) {
                (true, _) if after.time.0 * FLAT > before.time.0 => false,
                (true, _) if after.cluster.total_cores() < widest => true,
                (true, Some(deadline)) => after.time.0 * REACH > deadline.0,
                (true, None) => space.goal.budget.is_some_and(|budget| after.cost < budget * REACH),
                (false, _) => after.cost * FLAT < before.cost,
            };
            (goes_on && to != from).then_some((line, to, up))
        });
        rungs = onward.collect();
    }
}

/// In each round, simulates the two best prospects for each kind of answer.
fn refine(space: &mut Space, lines: &[Line]) {
    let mut tasks = 0;
    for _ in 0..MOST_ROUNDS {
        let wanted: Vec<_> =
            Freedom::ALL.iter().flat_map(|&freedom| prospect::ranked(space, lines, freedom).take(2)).collect();
        if wanted.is_empty() || tasks > MOST_TASKS {
            return;
        }
        space.simulate(wanted.clone());
        let choices = wanted.iter().filter_map(|&(line, machines)| space.get(line, machines)?.as_ref().ok());
        tasks += choices.map(|choice| choice.figures.tasks).sum::<usize>();
    }
}
