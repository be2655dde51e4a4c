//! The choices that a search has simulated so far.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::market::{Cluster, Market};
use super::{Choice, Goal};
use crate::analysis::compare::{Combination, Trial};
use crate::analysis::trials::{Bench, Figures, Progress};
use crate::sim::Simulator;
use crate::workload::Workload;

/// One strategy on any number of machines of one shape. Both are indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    pub strategy: usize,
    pub shape: usize,
}

pub(super) struct Space<'a> {
    pub sim: &'a Simulator,
    pub job: &'a Workload,
    pub market: &'a Market<'a>,
    pub goal: Goal,
    pub salts: Option<u32>,
    pub progress: Progress<'a>,
    /// `as-is` is the first.
    pub strategies: Vec<Combination>,
    /// By number of machines: the choice, or why it fails or does not apply.
    pub tried: BTreeMap<Line, BTreeMap<u32, Result<Choice, String>>>,
}

impl Space<'_> {
    /// Simulates those of these choices that are new. The choices on one cluster share their baseline.
    pub fn simulate(&mut self, wanted: impl IntoIterator<Item = (Line, u32)>) {
        let mut clusters: BTreeMap<(usize, u32), Vec<usize>> = BTreeMap::new();
        for (line, machines) in wanted.into_iter().filter(|&(line, machines)| self.get(line, machines).is_none()) {
            let strategies = clusters.entry((line.shape, machines)).or_default();
            strategies.extend((!strategies.contains(&line.strategy)).then_some(line.strategy));
        }
        let clusters = Vec::from_iter(clusters);
        let results = clusters.par_iter().with_max_len(1).flat_map_iter(|&((shape, machines), ref strategies)| {
            let results = self.on(&self.market.cluster(&self.market.shapes[shape], machines), strategies);
            strategies.iter().zip(results).map(move |(&strategy, result)| (Line { strategy, shape }, machines, result))
        });
        for (line, machines, result) in results.collect::<Vec<_>>() {
            self.tried.entry(line).or_default().insert(machines, result);
        }
        (self.progress)(self.count(), None);
    }

    fn on(&self, cluster: &Cluster, strategies: &[usize]) -> Vec<Result<Choice, String>> {
        let job = match self.market.install(self.job, cluster) {
            Ok(job) => job,
            Err(problem) => return vec![Err(problem.message().to_owned()); strategies.len()],
        };
        let bench = Bench::new(self.sim, &job);
        let choice = |&strategy: &usize| {
            let (name, parts) = &self.strategies[strategy];
            let Trial { rewrite, run } = bench.trial(parts, self.salts).map_err(|why| why.0)?;
            let figures = Figures::of(&run)?;
            Ok(Choice {
                cluster: cluster.clone(),
                strategy: if rewrite.changes_nothing() { "as-is" } else { name }.to_owned(),
                parameters: if rewrite.changes_nothing() { String::new() } else { rewrite.parameters },
                settings: rewrite.settings,
                edits_code: rewrite.edits_plan,
                time: figures.wall_at(self.goal.percentile),
                cost: self.market.cost(cluster.price, figures.times.wall),
                figures,
            })
        };
        strategies.par_iter().with_max_len(1).map(choice).collect()
    }

    /// Simulates a choice again, for the rewritten job and its whole run.
    pub fn replay(&self, choice: &Choice) -> Option<Trial> {
        let job = self.market.install(self.job, &choice.cluster).ok()?;
        let (_, parts) = self.strategies.iter().find(|(name, _)| *name == choice.strategy)?;
        Bench::new(self.sim, &job).trial(parts, self.salts).ok()
    }

    pub fn get(&self, line: Line, machines: u32) -> Option<&Result<Choice, String>> {
        self.tried.get(&line)?.get(&machines)
    }

    pub fn count(&self) -> usize {
        self.tried.values().map(BTreeMap::len).sum()
    }

    /// The choices that finish, the simplest strategy first.
    pub fn choices(&self) -> impl Iterator<Item = (Line, &Choice)> + Clone {
        self.tried.iter().flat_map(|(&line, tried)| tried.values().flatten().map(move |choice| (line, choice)))
    }

    /// The number of machines of a shape that comes nearest to `cores`, and can be had.
    pub fn machines_for(&self, shape: usize, cores: f64) -> u32 {
        let shape = &self.market.shapes[shape];
        ((cores / shape.machine_cores()).round() as u32).clamp(shape.least, shape.most())
    }
}
