//! Which strategies are worth sizing a cluster for: all are tried on two clusters, and the clear leaders go on.

use super::space::{Line, Space};
use crate::analysis::compare::CLEAR_GAIN;
use crate::analysis::trials::Figures;
use crate::strategy;

/// The settings that follow the cluster's size. Each is tried on top of a leading strategy.
const TUNINGS: [&str; 2] = ["more-partitions", "aqe-tuned"];
/// A strategy that is later in the list, and so less simple, must be this much faster to lead.
const SIMPLER: f64 = 1.02;
/// The share of its time that a slot is guessed to be busy, before anything is known.
const BUSY: f64 = 0.7;

/// Lines to search, each with a number of machines to start from. With `is_open`, strategies may be combined or dropped.
pub(super) fn shortlist(space: &mut Space, today: Option<&Figures>, is_open: bool) -> Vec<(Line, u32)> {
    let probes = probes(space, today);
    let plain = 0..space.strategies.len();
    let on = |(shape, machines): (usize, u32), strategy: usize| (Line { strategy, shape }, machines);
    let every = probes.iter().flat_map(|&probe| plain.clone().map(move |strategy| on(probe, strategy)));
    let mut lines: Vec<_> = every.collect();
    space.simulate(lines.clone());
    if is_open {
        let mut tuned = Vec::new();
        for probe in probes {
            for (leader, _) in leaders(space, probe).into_iter().flatten() {
                tuned.extend(TUNINGS.iter().filter_map(|tuning| Some(on(probe, combined(space, leader, tuning)?))));
            }
        }
        space.simulate(tuned);
        lines = probes.iter().flat_map(|&probe| clear_leaders(space, probe).map(move |at| on(probe, at))).collect();
    }
    lines.retain(|&(line, machines)| space.get(line, machines).is_some_and(Result::is_ok));
    lines.sort_by_key(|(line, _)| line.strategy);
    lines.dedup_by_key(|(line, _)| line.strategy);
    lines
}

/// A cluster like today's that might just meet the goal, and a larger one with the most memory.
fn probes(space: &Space, today: Option<&Figures>) -> [(usize, u32); 2] {
    let (conf, shapes) = (&space.job.conf, &space.market.shapes);
    let now = f64::from(conf.executors) * f64::from(conf.executor_cores);
    let cores = match today.zip(space.goal.deadline) {
        Some((figures, deadline)) => (figures.core.0 / deadline.0 / BUSY).min(figures.tasks as f64).min(16.0 * now),
        None => now / 2.0,
    };
    let own = conf.executor_memory.get() / f64::from(conf.executor_cores);
    let unlikeness = |&at: &usize| (shapes[at].memory_per_core() / own).ln().abs() + shapes[at].machine_cores() / 1e3;
    let alike = (0..shapes.len()).min_by(|a, b| unlikeness(a).total_cmp(&unlikeness(b))).unwrap_or(0);
    let richest = (0..shapes.len()).max_by_key(|&at| shapes[at].memory).unwrap_or(0);
    [(alike, cores), (richest, (3.0 * cores).max(now))].map(|(shape, cores)| (shape, space.machines_for(shape, cores)))
}

/// On one cluster, the fastest strategy that changes only settings and the fastest that changes code, with their times.
fn leaders(space: &Space, (shape, machines): (usize, u32)) -> [Option<(usize, f64)>; 2] {
    let mut leaders = [None; 2];
    for strategy in 0..space.strategies.len() {
        if let Some(Ok(choice)) = space.get(Line { strategy, shape }, machines) {
            let leader = &mut leaders[usize::from(choice.edits_code)];
            if leader.is_none_or(|(_, least)| choice.time.0 * SIMPLER < least) {
                *leader = Some((strategy, choice.time.0));
            }
        }
    }
    leaders
}

/// `as-is` and the leaders. A change of code must clearly beat the settings, or it is not worth anyone's day.
fn clear_leaders(space: &Space, probe: (usize, u32)) -> impl Iterator<Item = usize> + use<> {
    let [settings, code] = leaders(space, probe);
    let code = code.filter(|&(_, time)| settings.is_none_or(|(_, other)| time * CLEAR_GAIN < other));
    [0].into_iter().chain([settings, code].into_iter().flatten().map(|(strategy, _)| strategy))
}

/// Adds `STRATEGY+TUNING` to the space, unless it is nothing new.
fn combined(space: &mut Space, strategy: usize, tuning: &str) -> Option<usize> {
    let base = &space.strategies[strategy].0;
    if strategy == 0 || base.contains(tuning) || base.starts_with("aqe-") && tuning == "aqe-tuned" {
        return None;
    }
    let parts = strategy::parse(&format!("{base}+{tuning}")).ok()?;
    let name = parts.iter().map(|part| part.name()).collect::<Vec<_>>().join("+");
    space.strategies.iter().position(|(known, _)| *known == name).or_else(|| {
        space.strategies.push((name, parts));
        Some(space.strategies.len() - 1)
    })
}
