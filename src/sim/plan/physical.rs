//! The physical plan: what Spark puts between the logical steps, and how it runs each join.

use std::collections::{BTreeMap, BTreeSet};

use super::splits::{self, Split};
use super::steps::{Kind, Steps};
use super::{estimate, requirements};
use crate::data::KeyExpr;
use crate::run::Verdict;
use crate::sim::Failure;
use crate::sim::shuffle::Shuffle;
use crate::spark::Conf;
use crate::spark::join::{self, Algorithm, Reason};

#[derive(Debug, Clone, PartialEq)]
pub enum Partitioning {
    Hash { keys: Vec<KeyExpr>, spread_nulls: bool },
    Range(Vec<String>),
    RoundRobin,
    Single,
}

/// Who asked for a shuffle, which decides what AQE may do to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Planner,
    Columns,
    Count,
    Rebalance,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ShuffleSpec {
    pub partitioning: Partitioning,
    pub partitions: u32,
    pub origin: Origin,
}

/// One step's physical choices. Its output goes through `shuffle`, `broadcast` and `sort`, in that order.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    pub join: Option<(Algorithm, Reason)>,
    /// A partial aggregate that its final one has absorbed, or a repartition of rows that already lie as it asks.
    pub absorbed: bool,
    /// How AQE cuts this join's skewed partitions, and why it does or does not.
    pub split: Split,
    pub skew_verdicts: Vec<Verdict>,
    pub shuffle: Option<ShuffleSpec>,
    pub broadcast: bool,
    pub sort: Option<Vec<String>>,
}

/// The end of a stage, named by the step whose output it takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Boundary {
    Broadcast(usize),
    /// The job that samples keys for a range partitioning.
    Sample(usize),
    /// The job in which a nested loop finds the broadcast rows that have a match.
    Matches(usize),
    Shuffle(usize),
    Result(usize),
}

impl Boundary {
    pub fn step(self) -> usize {
        let (Self::Broadcast(step)
        | Self::Sample(step)
        | Self::Matches(step)
        | Self::Shuffle(step)
        | Self::Result(step)) = self;
        step
    }
}

/// What has run so far.
#[derive(Debug, Default)]
pub struct Progress {
    /// The number of each stage that has been submitted.
    pub started: BTreeMap<Boundary, usize>,
    pub finished: BTreeSet<Boundary>,
    pub shuffles: BTreeMap<usize, Shuffle>,
}

impl Progress {
    pub fn has_started(&self, boundary: Boundary) -> bool {
        self.started.contains_key(&boundary)
    }

    pub(super) fn is_shuffling(&self, step: usize) -> bool {
        self.has_started(Boundary::Shuffle(step)) || self.has_started(Boundary::Sample(step))
    }

    /// The shuffle of `step`'s output, once AQE can see its sizes.
    pub fn finished_shuffle(&self, step: usize) -> Option<&Shuffle> {
        self.shuffles.get(&step).filter(|_| self.finished.contains(&Boundary::Shuffle(step)))
    }
}

/// The choices for each step.
#[derive(Debug, Clone)]
pub struct Plan(pub Vec<Choices>);

impl Plan {
    pub fn initial(steps: &Steps, conf: &Conf) -> Self {
        let count = steps.root() + 1;
        Self(vec![Choices::default(); count]).chosen_again(steps, &vec![true; count], &Progress::default(), conf)
    }

    /// What AQE does when a stage ends (`AdaptiveSparkPlanExec`): plans all of the query that ends at `result`
    /// and has not started again, and takes the new plan unless it has more shuffles.
    pub(in crate::sim) fn revised(
        &self,
        steps: &Steps,
        result: usize,
        progress: &Progress,
        conf: &Conf,
    ) -> Result<Self, Failure> {
        let open = open_steps(steps, result, progress);
        let fresh = self.chosen_again(steps, &open, progress, conf);
        let mut plan = if fresh.shuffles() <= self.shuffles() { fresh } else { self.clone() };
        if splits::judge_joins(&mut plan, steps, &open, progress, conf)? {
            requirements::ensure(&mut plan, steps, &open, progress, conf);
        }
        Ok(plan)
    }

    fn chosen_again(&self, steps: &Steps, open: &[bool], progress: &Progress, conf: &Conf) -> Self {
        let (mut plan, sizes) = (self.clone(), estimate::sizes(steps, progress, conf));
        for (index, step) in steps.iter().filter(|&(index, _)| open[index]) {
            let broadcasting = step.inputs.iter().any(|&input| progress.has_started(Boundary::Broadcast(input)));
            if let (Kind::Join { join, .. }, false) = (&step.kind, broadcasting) {
                let inputs = [0, 1].map(|side| {
                    // AQE sees the partitions of the user's own shuffle too.
                    let input = step.inputs[side];
                    let is_users = matches!(steps[input].kind, Kind::Exchange(_)) && !progress.is_shuffling(input);
                    let shuffled = if is_users { steps[input].inputs[0] } else { input };
                    join::Input {
                        hint: join.hints[side],
                        ..estimate::join_input(shuffled, sizes[input], progress, conf)
                    }
                });
                plan.0[index].join = Some(join::select(join.how, !join.on.is_empty(), inputs, conf));
            }
            (plan.0[index].split, plan.0[index].absorbed) = (Split::default(), false);
        }
        requirements::ensure(&mut plan, steps, open, progress, conf);
        for (index, _) in steps.iter().filter(|&(index, step)| open[index] && matches!(step.kind, Kind::Partial(_))) {
            let combines = conf.version.is_from(4, 3) && conf.combine_adjacent_aggregation;
            plan.0[index].absorbed = combines && plan.0[index].shuffle.is_none();
        }
        plan
    }

    fn shuffles(&self) -> usize {
        self.0.iter().filter(|choices| choices.shuffle.is_some()).count()
    }

    pub fn algorithm(&self, step: usize) -> Option<Algorithm> {
        self.0[step].join.map(|(algorithm, _)| algorithm)
    }

    /// The stage that hands `step`'s output to its reader, if the two are not in one stage.
    pub fn boundary(&self, step: usize) -> Option<Boundary> {
        let choices = &self.0[step];
        if choices.broadcast {
            Some(Boundary::Broadcast(step))
        } else {
            choices.shuffle.as_ref().map(|_| Boundary::Shuffle(step))
        }
    }

    /// The steps that run in the stage that ends at `boundary`, inputs first, and the stages that it reads.
    pub fn stage(&self, steps: &Steps, boundary: Boundary) -> (Vec<usize>, Vec<Boundary>) {
        fn visit(plan: &Plan, steps: &Steps, step: usize, found: &mut (Vec<usize>, Vec<Boundary>)) {
            for &input in &steps[step].inputs {
                match plan.boundary(input) {
                    Some(boundary) => found.1.push(boundary),
                    None => visit(plan, steps, input, found),
                }
            }
            found.0.push(step);
            if let (Kind::Join { join, .. }, Some(Algorithm::BroadcastNestedLoop(side))) =
                (&steps[step].kind, plan.algorithm(step))
                && !join.how.may_copy(side)
            {
                found.1.push(Boundary::Matches(step));
            }
        }
        let mut found = (Vec::new(), Vec::new());
        match (boundary, &self.0[boundary.step()].shuffle) {
            (Boundary::Broadcast(step), Some(_)) => return (Vec::new(), vec![Boundary::Shuffle(step)]),
            (
                Boundary::Shuffle(step),
                Some(ShuffleSpec { partitioning: Partitioning::Range(_), partitions: 2.., .. }),
            ) => {
                found.1.push(Boundary::Sample(step));
            }
            _ => {}
        }
        visit(self, steps, boundary.step(), &mut found);
        found.1.retain(|&input| input != boundary);
        found
    }
}

/// The steps under `result` that are in no stage that has started.
fn open_steps(steps: &Steps, result: usize, progress: &Progress) -> Vec<bool> {
    let mut open = vec![false; steps.root() + 1];
    open[result] = true;
    for step in steps.under(result).rev() {
        let ends = [Boundary::Broadcast, Boundary::Sample, Boundary::Shuffle, Boundary::Result];
        open[step] &= !ends.iter().any(|end| progress.has_started(end(step)));
        for &input in &steps[step].inputs {
            open[input] = open[step];
        }
    }
    open
}
