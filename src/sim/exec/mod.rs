//! Runs one stage's steps over all of its tasks at once, counting each task's work.

mod aggregate;
mod broadcast;
mod code;
mod flow;
mod jdbc;
mod join;
mod logged;
mod machine;
mod meter;
mod scan;
mod sort;
mod source;

use std::collections::BTreeMap;

pub use broadcast::Broadcast;
pub use code::past_narrow;
use flow::Flow;
pub use logged::recorded;
pub use machine::Machine;
pub use meter::Meter;

use super::costs::{Cost, Costs};
use super::plan::{Boundary, Kind, Partitioning, Plan, Progress, Reads, ShuffleSpec, Step, Steps};
use super::shuffle::{self, Echo, Order, Output, Shuffle};
use super::{Failure, Simulator};
use crate::data::Match;
use crate::run::{Decision, HotKey};
use crate::spark::Conf;
use crate::spark::join::Side;
use crate::workload::{Filter, Salt, Workload};

/// One stage in the making.
pub struct Execution<'a> {
    pub sim: &'a Simulator,
    pub job: &'a Workload,
    pub steps: &'a Steps,
    pub plan: &'a Plan,
    pub progress: &'a Progress,
    pub broadcasts: &'a BTreeMap<usize, Broadcast>,
    pub reads: &'a Reads,
    pub conf: &'a Conf,
    pub boundary: Boundary,
    pub findings: Findings,
}

/// What a stage shows beyond its tasks.
#[derive(Debug, Default)]
pub struct Findings {
    pub decisions: Vec<Decision>,
    pub hot_key: Option<HotKey>,
    pub files_written: f64,
}

/// What a stage hands on.
pub enum Product {
    Shuffle(Box<Shuffle>),
    Broadcast(Broadcast),
    Rows(f64),
    Sample,
}

/// The work of a job that lists folders, in which each task finds this many `files`.
pub fn listing(tasks: usize, files: f64, costs: &Costs) -> Meter {
    let mut meter = Meter::new(tasks, costs, 1.0);
    for (cost, units) in [(Cost::Task, 1.0), (Cost::ListTask, 1.0), (Cost::ListFile, files)] {
        meter.charge(cost, |_| units);
    }
    meter
}

impl Execution<'_> {
    pub fn stage(&mut self) -> Result<(Meter, Product), Failure> {
        let (boundary, step) = (self.boundary, self.boundary.step());
        let spec = self.plan.0[step].shuffle.as_ref();
        let mut flow = if matches!(boundary, Boundary::Broadcast(_)) && spec.is_some() {
            self.fetch(step)?
        } else {
            self.step(step)?
        };
        flow.meter.charge(Cost::Task, |_| 1.0);
        if let Some((_, fit)) = self.reads.shuffles.keys().next().and_then(|&read| self.fit_after(read)) {
            flow.meter.spend(|_| fit.per_task, |_| 0.0);
        }
        let product = match (boundary, spec) {
            (Boundary::Shuffle(_), Some(spec)) => Product::Shuffle(self.write_shuffle(&mut flow, spec).into()),
            (Boundary::Broadcast(_), _) => Product::Broadcast(self.collect(&mut flow, step)?),
            (Boundary::Result(_), _) => Product::Rows(flow.rows.iter().sum()),
            _ => Product::Sample,
        };
        Ok((flow.meter, product))
    }

    /// The rows of `step` as its reader gets them.
    fn input(&mut self, step: usize) -> Result<Flow, Failure> {
        let mut flow = if self.plan.0[step].shuffle.is_some() { self.fetch(step)? } else { self.step(step)? };
        if let Some(by) = &self.plan.0[step].sort {
            self.sort(&mut flow, by);
        }
        Ok(flow)
    }

    fn step(&mut self, index: usize) -> Result<Flow, Failure> {
        let step = &self.steps[index];
        if let (Kind::Logged(logged), [], Some(log)) = (&step.kind, &step.inputs[..], &self.job.log) {
            return Ok(self.replay(log, logged, &step.relation));
        }
        let mut flow = match &step.kind {
            Kind::Scan(table) => self.scan(table, step)?,
            Kind::Join { join, joined } => self.join(index, join, joined)?,
            Kind::Union => self.input(step.inputs[0])?.followed_by(self.input(step.inputs[1])?, &step.relation),
            _ => self.input(step.inputs[0])?,
        };
        let costs_by_input =
            matches!(step.kind, Kind::Partial(_) | Kind::Final { .. } | Kind::Logged(_) | Kind::Udf(_));
        if costs_by_input {
            flow.meter.charge_user(step.cost, &flow.rows);
        }
        match &step.kind {
            Kind::Scan(_) | Kind::Join { .. } | Kind::Union | Kind::Application => {}
            Kind::Logged(_) => self.emit(&mut flow, index),
            Kind::Partial(_) if self.plan.0[index].absorbed => {}
            Kind::Partial(aggregate) => self.partial(&mut flow, aggregate, &step.relation),
            Kind::Final { aggregate, .. } => {
                self.finish(&mut flow, aggregate, &step.relation)?;
                if self.job.trigger(step.node).is_some() {
                    flow.meter.charge(Cost::StateSlot, |task| (task < self.conf.slots() as usize).into());
                    flow.meter.charge(Cost::StatePartition, |_| 1.0);
                    flow.meter.charge(Cost::StateKey, |task| flow.rows[task]);
                }
            }
            Kind::Derive(derive) => self.derive(&mut flow, derive, step),
            Kind::Udf(udf) => self.call(&mut flow, udf, step),
            Kind::Limit { .. } => {
                flow.meter.charge(Cost::LimitRow, |task| flow.rows[task]);
                flow.carry(&step.relation);
            }
            Kind::Coalesce(tasks) => flow.coalesce(*tasks as usize, &step.relation),
            Kind::Insert(insert) => self.insert(&mut flow, insert),
            Kind::Filter(Filter::Keys { .. }) => flow.recount(&step.relation, self.sim.seed),
            Kind::Salt(salt) if salt.copy => self.copy(&mut flow, index, salt),
            Kind::Salt(salt) => self.hash(&mut flow, step, salt),
            Kind::Window { by, .. } => self.window(&mut flow, by, &step.relation),
            Kind::Write { by } => self.write_files(&mut flow, by),
            Kind::Filter(_) | Kind::Bucket(_) | Kind::Project | Kind::Sort { .. } | Kind::Exchange(_) => {
                flow.carry(&step.relation)
            }
        }
        if !costs_by_input {
            flow.meter.charge_user(step.cost, &flow.rows);
        }
        Ok(flow)
    }

    fn hash(&self, flow: &mut Flow, step: &Step, salt: &Salt) {
        let input = self.steps.input(step, 0);
        let scoped = input.rows_salted_by(salt);
        let bytes = salt.of.iter().map(|column| input.width_of(column)).sum::<f64>() * scoped / input.rows.max(1.0);
        flow.meter.charge(Cost::SaltByte, |task| flow.rows[task] * bytes);
        flow.carry(&step.relation);
    }

    fn copy(&self, flow: &mut Flow, step: usize, salt: &Salt) {
        let (columns, before, salts) = (flow.relation.names(), flow.relation.rows, f64::from(salt.salts));
        flow.recount(&self.steps[step].relation, self.sim.seed);
        let copied = if salts > 1.0 { (flow.relation.rows - before) / (salts - 1.0) } else { 0.0 };
        let matches = [(copied * salts, salts), (before - copied, 1.0)].map(|(rows, copies)| Match {
            rows,
            rows_per_key: copies,
            copies: [copies, 1.0],
        });
        flow.echoes.push(Echo {
            columns: columns.into(),
            on: Vec::new(),
            matches: matches.into(),
            side: Side::Left,
            order: Order::Adjacent,
        });
        flow.meter.charge(Cost::JoinOutputRow, |task| flow.rows[task]);
    }

    fn write_shuffle(&self, flow: &mut Flow, spec: &ShuffleSpec) -> Shuffle {
        if spec.partitioning == Partitioning::RoundRobin && spec.partitions > 1 && self.conf.sort_before_repartition {
            self.sort(flow, &[]);
        }
        let output = Output {
            relation: &flow.relation,
            emitted: &|count| flow.emitted(count),
            is_grouped: flow.grouping.is_some(),
            rows: &flow.rows,
            raw: &flow.raw,
            echoes: &flow.echoes,
            clustered_on: flow.clustered_on.as_deref(),
            locate: &|column, code| flow.locate(column, code),
        };
        let shuffle = shuffle::write(&output, spec, self.sim, self.conf);
        let maps = &shuffle.by_map;
        flow.meter.charge(Cost::ShuffleWriteRow, |task| maps[task].rows);
        flow.meter.charge(Cost::ShuffleWriteByte, |task| maps[task].raw);
        if spec.partitions <= self.conf.bypass_merge_threshold {
            flow.meter.charge(Cost::ShuffleWriteBlock, |task| maps[task].blocks);
            // The partitions' files are then copied into one.
            flow.meter.charge(Cost::LocalFileByte, |task| maps[task].bytes);
        } else {
            flow.meter.charge(Cost::ShuffleSortRow, |task| maps[task].rows);
            flow.meter.charge(Cost::ShuffleSortByte, |task| maps[task].raw);
            flow.meter.charge(Cost::ShuffleSortBlock, |task| maps[task].blocks);
            self.buffer_shuffle(flow, maps);
        }
        flow.meter.wrote(maps);
        shuffle
    }

    fn write_files(&mut self, flow: &mut Flow, by: &[String]) {
        let files = flow.groups_by_task(by, self.sim.seed).0;
        self.findings.files_written += files.iter().sum::<f64>();
        let stored = flow.relation.stored_bytes() / flow.raw.iter().sum::<f64>().max(1.0);
        flow.meter.charge(Cost::WriteFile, |task| files[task]);
        flow.meter.charge(Cost::WriteRow, |task| flow.rows[task]);
        flow.meter.charge(Cost::WriteByte, |task| flow.raw[task]);
        flow.meter.use_disk(|task| flow.raw[task] * stored);
    }
}
