//! The remedies. Each proposes rewrites made of ordinary operators and settings; the simulator picks among them.

mod aqe;
mod aqe_tuned;
mod as_is;
mod broadcast;
mod broadcast_hot;
mod columns;
mod compact;
mod dataframe;
mod jdbc_read;
mod jdbc_write;
mod joins;
mod layout;
mod lookup;
mod more_partitions;
mod naive;
mod prune;
mod range_buckets;
mod salt;
mod salted;
mod split_size;
mod spread_nulls;
mod state_partitions;
mod two_level;
mod two_phase;
mod udfs;
mod unsplit;
mod windows;
mod writes;

use std::sync::Arc;

use crate::problem::Problem;
use crate::run::Run;
use crate::sim::plan::Steps;
use crate::workload::{NodeId, Op, Table, Workload};

/// Every strategy, in the order that a combination applies them: switches, then rewrites, then tuning.
pub const ALL: &[&dyn Strategy] = &[
    &as_is::AsIs,
    &naive::Naive,
    &aqe::Coalesce,
    &aqe::Skew,
    &columns::ONE_SELECT,
    &columns::WITH_COLUMNS,
    &columns::REDUCE,
    &columns::TEMP_VIEWS,
    &columns::STRUCT,
    &columns::TRANSFORM,
    &udfs::BUILT_IN,
    &udfs::JVM,
    &udfs::PANDAS,
    &udfs::PYARROW,
    &udfs::ARROW,
    &udfs::PICKLED,
    &dataframe::DataFrame,
    &prune::Prune,
    &layout::PartitionTable,
    &layout::SortTable,
    &compact::Compact,
    &unsplit::SplitFiles,
    &jdbc_read::BetterBounds,
    &jdbc_read::FetchSize,
    &unsplit::RepartitionRead,
    &range_buckets::RangeBuckets,
    &broadcast::Broadcast,
    &broadcast_hot::BroadcastHot,
    &spread_nulls::SpreadNulls,
    &salted::Salted,
    &salted::SaltedHot,
    &two_phase::TwoPhase,
    &two_phase::TwoPhaseHot,
    &two_level::TwoLevel,
    &windows::PartitionedWindow,
    &windows::TopK,
    &writes::Coalesce,
    &writes::Repartition,
    &writes::Rebalance,
    &jdbc_write::BatchSize,
    &jdbc_write::RewriteInserts,
    &split_size::SplitSize,
    &state_partitions::StatePartitions,
    &more_partitions::MorePartitions,
    &aqe_tuned::AqeTuned,
];

/// The most salts that a strategy chooses or is given.
pub const MAX_SALTS: u32 = 1_000_000;
/// The most keys that a rewrite lists by value.
const MAX_HOT_KEYS: usize = 1000;

pub trait Strategy: Sync {
    fn name(&self) -> &'static str;

    fn summary(&self) -> &'static str;

    /// Whether it is tried on `job` without being asked for. The remedies for one trap stay out of other rankings.
    fn concerns(&self, _job: &Workload) -> bool {
        true
    }

    /// The rewrites worth simulating, the simplest first.
    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot>;
}

/// What a strategy may look at.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub job: &'a Workload,
    /// The job with the key counts of every operator.
    pub steps: &'a Steps,
    /// The job as it runs now.
    pub run: &'a Run,
    /// The user's choice, if there is one.
    pub salts: Option<u32>,
}

/// Why a strategy does not apply.
#[derive(Debug, Clone, PartialEq)]
pub struct WhyNot(pub String);

impl From<&str> for WhyNot {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

impl From<Problem> for WhyNot {
    fn from(problem: Problem) -> Self {
        Self(problem.message().to_owned())
    }
}

#[derive(Debug, Clone)]
pub struct Rewrite {
    pub job: Workload,
    /// What it does, as a clause that starts with a verb.
    pub action: String,
    /// What it chose, in a few words.
    pub parameters: String,
    /// The settings that it changes.
    pub settings: Vec<(String, String)>,
    /// It changes operators or hints.
    pub edits_plan: bool,
    /// What is known to keep it from gaining, should it not gain.
    pub handicap: Option<String>,
}

impl Rewrite {
    fn new(job: &Workload, action: impl Into<String>) -> Self {
        Self {
            job: job.clone(),
            action: action.into(),
            parameters: String::new(),
            settings: Vec::new(),
            edits_plan: false,
            handicap: None,
        }
    }

    fn choosing(self, parameters: impl Into<String>) -> Self {
        Self { parameters: parameters.into(), ..self }
    }

    fn plan(&mut self) -> &mut Workload {
        self.edits_plan = true;
        &mut self.job
    }

    fn changing(mut self, tables: &[Arc<Table>], change: impl Fn(&mut Table)) -> Self {
        for table in tables {
            self.plan().change_table(&table.name, |table| {
                let mut table = table.clone();
                change(&mut table);
                table
            });
        }
        self
    }

    /// Puts other operators in the place of some, over the same inputs.
    fn reworking(mut self, ops: impl IntoIterator<Item = (NodeId, Op)>) -> Result<Self, WhyNot> {
        for (node, op) in ops {
            let inputs = self.job[node].inputs.clone();
            self.plan().rework(node, op, &inputs)?;
        }
        Ok(self)
    }

    /// Without a sort before it, a round-robin shuffle can lose or repeat rows when a task runs again.
    fn retry_safe(self) -> Result<Self, WhyNot> {
        self.set("spark.sql.execution.sortBeforeRepartition", true)
    }

    fn handicapped(self, handicap: Option<&str>) -> Self {
        Self { handicap: handicap.map(str::to_owned), ..self }
    }

    /// Sets a Spark setting. One that already has the value is not listed.
    fn set(mut self, name: &str, value: impl ToString) -> Result<Self, WhyNot> {
        let (before, value) = (self.job.conf.clone(), value.to_string());
        self.job.conf.set(name, &value)?;
        if self.job.conf != before {
            if !before.has(name) {
                return Err(WhyNot(format!("Spark {} has no {name}", before.version)));
            }
            self.settings.push((name.to_owned(), value));
        }
        Ok(self)
    }

    /// This rewrite, followed by one that was made from its job.
    pub fn then(mut self, next: Self) -> Self {
        self.settings.retain(|(name, _)| next.settings.iter().all(|(later, _)| later != name));
        let parameters = [self.parameters, next.parameters].into_iter().filter(|part| !part.is_empty());
        Self {
            job: next.job,
            action: format!("{}, and then {}", self.action, next.action),
            parameters: parameters.collect::<Vec<_>>().join("; "),
            settings: [self.settings, next.settings].concat(),
            edits_plan: self.edits_plan || next.edits_plan,
            handicap: self.handicap.or(next.handicap),
        }
    }

    pub fn changes_nothing(&self) -> bool {
        !self.edits_plan && self.settings.is_empty()
    }
}

impl Given<'_> {
    fn require_shuffle(&self) -> Result<(), WhyNot> {
        if self.job.log.is_some() && self.steps.results().is_empty() {
            return Err("no shuffle of this log is modelled".into());
        }
        let shuffles = self.run.failure.is_some() || self.run.tasks().any(|task| task.write_rows.0 > 0);
        if shuffles { Ok(()) } else { Err("the job shuffles nothing".into()) }
    }

    /// The user's salts, or else these guesses, each as a power of two.
    fn salt_counts(&self, guesses: impl IntoIterator<Item = f64>) -> Vec<u32> {
        if let Some(salts) = self.salts {
            return vec![salts];
        }
        let mut counts: Vec<u32> =
            guesses.into_iter().map(|guess| guess.clamp(2.0, 65_536.0).log2().round().exp2() as u32).collect();
        counts.dedup();
        counts
    }

    /// The tasks that can work on one shuffle at once.
    fn lanes(&self) -> f64 {
        f64::from(self.job.conf.slots().min(self.job.conf.planned_partitions()))
    }

    /// The share of a shuffle's rows from which one key holds its stage up: it fills a partition by itself,
    /// and is a quarter of what each slot has to do.
    fn hot_share(&self) -> f64 {
        (1.0 / f64::from(self.job.conf.planned_partitions())).max(0.25 / self.lanes()).min(0.25)
    }
}

/// What `pick` finds in a scenario's operators. A log's are fitted stand-ins, which no fix can edit.
fn operators<'a, T>(job: &'a Workload, pick: impl Fn(&'a Op) -> Option<T>) -> Vec<(NodeId, T)> {
    let nodes = if job.log.is_none() { job.live() } else { Vec::new() };
    nodes.into_iter().filter_map(|node| Some((node, pick(&job[node].op)?))).collect()
}

/// A scenario's tables that pass `test`.
fn tables(job: &Workload, test: impl Fn(&Table) -> bool) -> Vec<Arc<Table>> {
    if job.log.is_none() { job.tables().into_iter().filter(|table| test(table)).collect() } else { Vec::new() }
}

/// `found`, unless it is empty.
fn some<T>(found: Vec<T>, why_not: &str) -> Result<Vec<T>, WhyNot> {
    if found.is_empty() { Err(why_not.into()) } else { Ok(found) }
}

fn names(tables: &[Arc<Table>]) -> String {
    tables.iter().map(|table| table.name.as_str()).collect::<Vec<_>>().join(" and ")
}

/// The strategies that `a+b` names, in the order that they apply.
pub fn parse(combination: &str) -> Result<Vec<&'static dyn Strategy>, Problem> {
    let names: Vec<&str> = combination.split('+').map(str::trim).collect();
    match names.iter().find(|&&name| ALL.iter().all(|strategy| strategy.name() != name)) {
        Some(unknown) => Err(Problem::unknown("strategy", unknown, ALL.iter().map(|strategy| strategy.name()))),
        None => Ok(ALL.iter().copied().filter(|strategy| names.contains(&strategy.name())).collect()),
    }
}
