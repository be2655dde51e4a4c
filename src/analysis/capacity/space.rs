//! The choices that a search has simulated so far.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::market::{Cluster, Market, Setup};
use super::rig::{Rig, Tried};
use super::{Choice, Freedom, Goal};
use crate::analysis::compare::Combination;
use crate::analysis::trials::Progress;
use crate::sim::Simulator;
use crate::strategy;
use crate::workload::Workload;

/// Until its choices have this many tasks in all, a search leaves no chance untried.
const THOROUGH_TASKS: usize = 1_500_000;

/// One strategy on any number of machines of one shape. Both are indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    pub strategy: usize,
    pub shape: usize,
}

/// A cluster: the index of a shape, and a number of machines.
pub(super) type Size = (usize, u32);

/// The choice, or why it fails or does not apply.
type Outcome = Result<Choice, String>;

pub(super) struct Space<'a> {
    pub sim: &'a Simulator,
    pub job: &'a Workload,
    pub market: &'a Market<'a>,
    pub goal: Goal,
    pub salts: Option<u32>,
    pub progress: Progress<'a>,
    /// `as-is` is the first.
    pub strategies: Vec<Combination>,
    /// By number of machines.
    pub tried: BTreeMap<Line, BTreeMap<u32, Outcome>>,
}

impl<'a> Space<'a> {
    /// Simulates those of these choices that are new.
    pub fn simulate(&mut self, wanted: impl IntoIterator<Item = (Line, u32)>) {
        let mut clusters: BTreeMap<Size, Vec<usize>> = BTreeMap::new();
        for (line, machines) in wanted.into_iter().filter(|&(line, machines)| self.get(line, machines).is_none()) {
            clusters.entry((line.shape, machines)).or_default().push(line.strategy);
        }
        let on = |(at, strategies): (Size, Vec<usize>)| (at, self.outcomes(at, &self.rig(at), strategies));
        let outcomes: Vec<_> = Vec::from_iter(clusters).into_par_iter().with_max_len(1).map(on).collect();
        outcomes.into_iter().for_each(|(at, outcomes)| self.record(at, outcomes));
    }

    /// The same on one cluster, whose `rig` remembers earlier trials.
    pub fn simulate_on(&mut self, at: Size, rig: &Result<Rig, String>, strategies: Vec<usize>) {
        self.record(at, self.outcomes(at, rig, strategies));
    }

    pub fn rig(&self, (shape, machines): Size) -> Result<Rig<'a>, String> {
        self.rig_with(&self.market.cluster(&self.market.shapes[shape], machines), &self.market.setup)
    }

    fn rig_with(&self, cluster: &Cluster, setup: &Setup) -> Result<Rig<'a>, String> {
        let job = self.market.install_with(self.job, cluster, setup).map_err(|problem| problem.message().to_owned())?;
        Ok(Rig::new(self.sim, job, self.salts))
    }

    /// `as-is` is among them, as every strategy starts from it.
    fn outcomes(&self, at: Size, rig: &Result<Rig, String>, mut strategies: Vec<usize>) -> Vec<(usize, Outcome)> {
        strategies.push(0);
        strategies.sort_unstable();
        strategies.dedup();
        let (market, cluster) = (self.market, self.market.cluster(&self.market.shapes[at.0], at.1));
        let outcome = |strategy: usize| {
            let parts = &self.strategies[strategy].1;
            let tried = rig.as_ref().map_err(String::clone)?.trial(parts)?;
            self.choice(&cluster, &market.setup, tried).or_else(|failure| {
                let roomy = market.setup_against(&failure).ok_or(&failure)?;
                let again = self.rig_with(&cluster, roomy).and_then(|rig| rig.trial(parts));
                again.and_then(|tried| self.choice(&cluster, roomy, tried)).or(Err(failure))
            })
        };
        strategies.into_par_iter().with_max_len(1).map(|strategy| (strategy, outcome(strategy))).collect()
    }

    fn choice(&self, cluster: &Cluster, setup: &Setup, tried: Tried) -> Outcome {
        let figures = tried.figures.clone()?;
        Ok(Choice {
            cluster: cluster.clone(),
            setup: setup.clone(),
            strategy: tried.name(),
            parameters: tried.rewrite.parameters,
            settings: tried.rewrite.settings,
            edits_code: tried.rewrite.edits_plan,
            time: figures.wall_at(self.goal.percentile),
            cost: self.market.cost(cluster.price, figures.times.wall),
            figures,
        })
    }

    fn record(&mut self, (shape, machines): Size, outcomes: Vec<(usize, Outcome)>) {
        for (strategy, outcome) in outcomes {
            self.tried.entry(Line { strategy, shape }).or_default().insert(machines, outcome);
        }
        (self.progress)(self.tried.values().map(BTreeMap::len).sum(), None);
    }

    /// Simulates a choice again, for the rewritten job and its whole run.
    pub fn replay(&self, choice: &Choice) -> Option<Tried> {
        self.rig_with(&choice.cluster, &choice.setup).ok()?.trial(&strategy::parse(&choice.strategy).ok()?).ok()
    }

    pub fn get(&self, line: Line, machines: u32) -> Option<&Outcome> {
        self.tried.get(&line)?.get(&machines)
    }

    /// The choices that finish, the simplest strategy first.
    pub fn choices(&self) -> impl Iterator<Item = (Line, &Choice)> + Clone {
        self.tried.iter().flat_map(|(&line, tried)| tried.values().flatten().map(move |choice| (line, choice)))
    }

    pub fn among(&self, freedom: Freedom) -> impl Iterator<Item = &Choice> + Clone {
        self.choices().map(|(_, choice)| choice).filter(move |choice| freedom.allows(choice))
    }

    /// Where a choice that was simulated is.
    pub fn place(&self, choice: &Choice) -> Option<(Line, u32)> {
        self.choices().find(|&(_, own)| own == choice).map(|(line, _)| (line, choice.cluster.machines))
    }

    /// Whether simulating is still so cheap that even a small chance of a gain is worth it.
    pub fn is_thorough(&self) -> bool {
        self.choices().map(|(_, choice)| choice.figures.tasks).sum::<usize>() < THOROUGH_TASKS
    }

    /// The number of machines of a shape that comes nearest to `cores`, and can be had.
    pub fn machines_for(&self, shape: usize, cores: f64) -> u32 {
        let shape = &self.market.shapes[shape];
        ((cores / shape.machine_cores()).round() as u32).clamp(shape.least, shape.most())
    }

    pub fn cores(&self, (shape, machines): Size) -> f64 {
        self.market.shapes[shape].machine_cores() * f64::from(machines)
    }
}
