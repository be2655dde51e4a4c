//! What each task of a new stage reads: AQE's rebalance split, coalescing and local reads, in that order.

use std::collections::BTreeMap;
use std::ops::Range;

use super::physical::{Boundary, Origin, Plan, Progress};
use super::requirements::relying_step;
use super::splits::{self, MAX_TASKS, Split};
use super::steps::Steps;
use crate::run::{Decision, Verdict};
use crate::sim::Failure;
use crate::spark::coalesce::{self, Coalesce};
use crate::spark::join::Algorithm;
use crate::spark::{Conf, partitioning};
use crate::units::Bytes;

/// The blocks of one shuffle that one task fetches.
#[derive(Debug, Clone, PartialEq)]
pub struct Read {
    pub partitions: Range<usize>,
    /// `None` is every map task.
    pub maps: Option<Range<usize>>,
}

#[derive(Debug, Clone, Default)]
pub struct ShuffleRead {
    pub tasks: Vec<Read>,
    /// Spark's words for what AQE did: `coalesced`, `skewed`, `local`.
    pub changes: Vec<&'static str>,
}

/// The reads of one stage, by the step whose shuffle they take.
#[derive(Debug, Default)]
pub struct Reads {
    pub shuffles: BTreeMap<usize, ShuffleRead>,
    pub decisions: Vec<Decision>,
}

/// Shuffles whose partitions must stay aligned.
struct Group {
    shuffles: Vec<usize>,
    /// A scan is part of it, or a product, whose tasks cost far more than their bytes suggest.
    has_scan: bool,
    in_product: bool,
}

struct Reading<'a> {
    plan: &'a Plan,
    steps: &'a Steps,
    progress: &'a Progress,
    conf: &'a Conf,
    reads: Reads,
}

impl Reads {
    pub(in crate::sim) fn new(
        plan: &Plan,
        steps: &Steps,
        boundary: Boundary,
        progress: &Progress,
        conf: &Conf,
    ) -> Result<Self, Failure> {
        let mut reading = Reading { plan, steps, progress, conf, reads: Self::default() };
        let groups = match plan.stage(steps, boundary) {
            (own, _) if own.is_empty() => {
                vec![Group { shuffles: vec![boundary.step()], has_scan: false, in_product: false }]
            }
            _ => reading.groups(boundary.step(), false),
        };
        let bytes = |group: &Group| -> f64 {
            let reported =
                group.shuffles.iter().filter(|_| conf.adaptive).map(|step| progress.shuffles[step].reported(conf));
            reported.flatten().map(|&size| size as f64).sum()
        };
        let all: f64 = groups.iter().map(bytes).sum();
        let least = f64::from(conf.least_coalesced());
        for group in &groups {
            let share = if all > 0.0 { bytes(group) / all } else { 1.0 };
            reading.read_group(group, (least * share).round().max(1.0) as u64)?;
        }
        Ok(reading.reads)
    }
}

impl Reading<'_> {
    fn groups(&self, step: usize, in_product: bool) -> Vec<Group> {
        let algorithm = self.plan.algorithm(step);
        let in_product =
            in_product || matches!(algorithm, Some(Algorithm::Cartesian | Algorithm::BroadcastNestedLoop(_)));
        let of_input = |&input: &usize| match self.plan.boundary(input) {
            Some(Boundary::Shuffle(input)) => vec![Group { shuffles: vec![input], has_scan: false, in_product }],
            Some(_) => Vec::new(),
            None => self.groups(input, in_product),
        };
        let groups: Vec<Group> = self.steps[step].inputs.iter().flat_map(of_input).collect();
        match algorithm {
            _ if self.steps[step].inputs.is_empty() => vec![Group { shuffles: Vec::new(), has_scan: true, in_product }],
            Some(algorithm) if algorithm.is_shuffled() => vec![Group {
                has_scan: groups.iter().any(|group| group.has_scan),
                in_product: groups.iter().any(|group| group.in_product),
                shuffles: groups.into_iter().flat_map(|group| group.shuffles).collect(),
            }],
            _ => groups,
        }
    }

    fn read_group(&mut self, group: &Group, min_count: u64) -> Result<(), Failure> {
        let Some(&first) = group.shuffles.first() else { return Ok(()) };
        let reader = self.steps.parent(first).unwrap_or(first);
        let partitions = self.progress.shuffles[&first].partitions();
        let split = self.split(first, reader)?;
        let cut = split.tasks();
        let merged = self.coalesce(group, min_count, &cut, reader);
        let ranges =
            merged.clone().unwrap_or_else(|| (0..partitions).map(|partition| partition..partition + 1).collect());
        for &step in &group.shuffles {
            let side = self.steps[reader].inputs.iter().position(|&input| input == step).unwrap_or(0);
            let mut read = ShuffleRead::default();
            for range in &ranges {
                let Some(&tasks) = cut.get(&range.start) else {
                    read.tasks.push(Read { partitions: range.clone(), maps: None });
                    continue;
                };
                // The left side's piece varies slowest.
                let own = split.0[side].get(&range.start);
                let piece = |task: usize| {
                    own.map(|own| own[if side == 0 { task / (tasks / own.len()) } else { task % own.len() }].clone())
                };
                read.tasks.extend((0..tasks).map(|task| Read { partitions: range.clone(), maps: piece(task) }));
            }
            read.changes.extend(merged.as_ref().map(|_| "coalesced"));
            read.changes.extend((!split.0[side].is_empty()).then_some("skewed"));
            let read = self.local(step, read.tasks.len()).unwrap_or(read);
            self.reads.shuffles.insert(step, read);
        }
        Ok(())
    }

    fn split(&mut self, step: usize, reader: usize) -> Result<Split, Failure> {
        if !self.conf.adaptive || self.origin(step) != Some(Origin::Rebalance) {
            return Ok(self.plan.0[reader].split.clone());
        }
        let needed_by = relying_step(self.plan, self.steps, reader).map(|later| self.steps.title(later));
        let (pieces, outcome) = splits::judge_rebalance(&self.progress.shuffles[&step], needed_by, self.conf);
        let tasks = pieces.values().map(Vec::len).sum::<usize>() as f64;
        if tasks > MAX_TASKS {
            return Err(splits::too_many_tasks(&format!("AQE would split {}", self.steps.title(reader)), tasks));
        }
        self.decide(reader, Verdict::Rebalanced { outcome });
        Ok(Split([pieces, BTreeMap::new()].into()))
    }

    fn coalesce(
        &mut self,
        group: &Group,
        min_count: u64,
        cut: &BTreeMap<usize, usize>,
        reader: usize,
    ) -> Option<Vec<Range<usize>>> {
        let conf = self.conf;
        let partitions = self.progress.shuffles[&group.shuffles[0]].partitions();
        if partitions == 1 || group.has_scan || !conf.adaptive {
            return None;
        }
        if !conf.coalesce {
            self.decide(reader, Verdict::CoalescingOff { setting: "spark.sql.adaptive.coalescePartitions.enabled" });
            return None;
        }
        if group.shuffles.iter().any(|&step| self.origin(step) == Some(Origin::Count)) {
            self.decide(reader, Verdict::CountFixed { partitions });
            return None;
        }
        let sizes = coalesce::summed(group.shuffles.iter().map(|step| self.progress.shuffles[step].reported(conf)))?;
        let advisory =
            if group.in_product && conf.version.is_from(4, 0) { conf.min_partition_size } else { conf.advisory_size };
        let rule = Coalesce {
            advisory: advisory.0,
            min_count,
            min_size: conf.min_partition_size.0,
            max_reducers: conf.max_reducers_per_task as usize,
        };
        let split: Vec<usize> = cut.keys().copied().collect();
        let ranges = self.as_logged(group, &split).or_else(|| rule.ranges(&sizes, &split));
        let tasks = ranges.as_ref().map_or(partitions, Vec::len);
        self.decide(reader, Verdict::Coalesced { partitions, tasks, target: Bytes(rule.target(&sizes)) });
        ranges
    }

    /// The ranges that a log shows, if these are its shuffles still.
    fn as_logged(&self, group: &Group, split: &[usize]) -> Option<Vec<Range<usize>>> {
        let recorded = self.steps.logged_after(group.shuffles[0])?.coalesced.as_ref()?;
        let shuffles = || group.shuffles.iter().map(|step| &self.progress.shuffles[step]);
        let rows = shuffles().flat_map(|shuffle| &shuffle.by_partition).map(|load| load.rows).sum();
        let ranges = recorded.ranges(shuffles().next()?.partitions(), rows, self.conf)?;
        (split == recorded.split && shuffles().all(|shuffle| !shuffle.is_guessed)).then_some(ranges)
    }

    /// The read by map task of a shuffle that was written for a join that is now a broadcast.
    fn local(&mut self, step: usize, wanted: usize) -> Option<ShuffleRead> {
        let join = self.steps.parent(step)?;
        let is_broadcast = matches!(self.plan.algorithm(join), Some(Algorithm::BroadcastHash(_)));
        if !is_broadcast || self.origin(step) != Some(Origin::Planner) {
            return None;
        }
        let needed_by = relying_step(self.plan, self.steps, join).filter(|_| !self.plan.0[step].broadcast);
        if needed_by.is_some() || !self.conf.local_read {
            self.decide(join, Verdict::NotReadLocally { needed_by: needed_by.map(|later| self.steps.title(later)) });
            return None;
        }
        let shuffle = &self.progress.shuffles[&step];
        let reads = partitioning::local_reads(shuffle.maps(), shuffle.partitions(), wanted);
        self.decide(join, Verdict::ReadLocally { tasks: reads.len() });
        let tasks = reads.into_iter().map(|(maps, partitions)| Read { partitions, maps: Some(maps) });
        Some(ShuffleRead { tasks: tasks.collect(), changes: vec!["local"] })
    }

    fn origin(&self, step: usize) -> Option<Origin> {
        self.plan.0[step].shuffle.as_ref().map(|spec| spec.origin)
    }

    fn decide(&mut self, step: usize, verdict: Verdict) {
        self.reads.decisions.push(Decision { subject: self.steps.title(step), verdict });
    }
}
