//! Which cluster sizes are still worth simulating, judged from their neighbours that have been.
//!
//! A size is ruled out if it loses even at its most hopeful: as fast as the next larger size, and with every slot
//! busy. The rest are ranked by an estimate that follows Amdahl's law between the neighbours.

use super::goal::Score;
use super::search::FLAT;
use super::space::{Line, Space};
use super::{Choice, Freedom};
use crate::units::Seconds;

/// By luck, a smaller cluster can be this much faster than a larger one.
const LUCK: f64 = 1.02;
/// While no choice meets the goal, only a gain of this much is worth looking for.
const NEARER: f64 = 1.05;
/// Sizes differ by one machine or by this share, whichever is more.
const FINEST_STEP: f64 = 0.02;

/// The best prospect on each line, the best first.
pub(super) fn ranked(space: &Space, lines: &[Line], freedom: Freedom) -> impl Iterator<Item = (Line, u32)> + use<> {
    let to_beat = space.goal.leader(freedom.among(space)).map(|leader| space.goal.score_of(leader));
    let allowed = lines.iter().filter(|line| freedom != Freedom::MachinesOnly || line.strategy == 0);
    let prospects = allowed.filter_map(|&line| Some((line, best_on(space, line, freedom, to_beat?)?)));
    let mut prospects: Vec<_> = prospects.collect();
    prospects.sort_by(|(_, a), (_, b)| a.1.total_cmp(&b.1));
    prospects.into_iter().map(|(line, (machines, _))| (line, machines))
}

/// A number of machines, and its rank: the lower the better.
fn best_on(space: &Space, line: Line, freedom: Freedom, to_beat: Score) -> Option<(u32, f64)> {
    let (tried, shape) = (space.tried.get(&line)?, &space.market.shapes[line.shape]);
    let known = || tried.values().flatten();
    if freedom == Freedom::SettingsOnly && known().any(|choice| choice.edits_code) {
        return None;
    }
    let largest = known().next_back()?;
    let half = known().rfind(|choice| choice.cluster.machines <= largest.cluster.machines.div_ceil(2));
    let is_flat = half.is_some_and(|half| half != largest && half.time.0 < largest.time.0 * FLAT);
    let end = (largest.cluster.machines * if is_flat { 1 } else { 4 }).min(shape.most());
    let step = |&machines: &u32| {
        (machines < end).then(|| (machines + 1 + (f64::from(machines) * FINEST_STEP) as u32).min(end))
    };
    let sizes = std::iter::successors(Some(known().next()?.cluster.machines.div_ceil(4).max(shape.least)), step);
    let rank = |machines: u32| {
        let below = tried.range(..machines).next_back().and_then(|(_, choice)| choice.as_ref().ok());
        let above = tried.range(machines..).next().and_then(|(_, choice)| choice.as_ref().ok());
        let near = below.or(above)?;
        let price = space.market.price(shape.machine, machines);
        let score = |wall: f64| {
            let cost = space.market.cost(price, Seconds(wall));
            space.goal.score(wall * near.time.0 / near.figures.times.wall.0, cost)
        };
        let hope = score(hopeful(machines, below, above));
        let is_open = if hope.excess > 1.0 { hope.excess * NEARER < to_beat.excess } else { hope < to_beat };
        let estimate = score(estimated(machines, near, below.and(above)));
        // A size that just misses the goal by this estimate may well meet it, and one that misses by far will not.
        is_open.then_some((machines, estimate.amount.ln() + 8.0 * estimate.excess.ln()))
    };
    sizes.filter(|machines| !tried.contains_key(machines)).filter_map(rank).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The wall time if a neighbour's work were spread evenly over that many machines.
fn spread(neighbour: &Choice, machines: u32) -> f64 {
    let cluster = &neighbour.cluster;
    neighbour.figures.core.0 / f64::from(cluster.executors / cluster.machines * cluster.cores * machines)
}

fn hopeful(machines: u32, below: Option<&Choice>, above: Option<&Choice>) -> f64 {
    let busy = below.into_iter().chain(above).map(|near| spread(near, machines)).fold(f64::INFINITY, f64::min);
    busy.max(above.map_or(0.0, |above| above.figures.times.wall.0)) / LUCK
}

/// A fixed time plus a time that the machines divide, through both neighbours if there are two.
fn estimated(machines: u32, near: &Choice, far: Option<&Choice>) -> f64 {
    let (own, wall) = (near.cluster.machines, near.figures.times.wall.0);
    let inverse = |machines: u32| 1.0 / f64::from(machines);
    let divided = far.map_or(spread(near, 1), |far| {
        (wall - far.figures.times.wall.0) / (inverse(own) - inverse(far.cluster.machines))
    });
    (wall + divided * (inverse(machines) - inverse(own))).max(wall * 1e-3)
}
