//! The result of comparing strategies: plain data for every renderer.

use std::sync::Arc;

use serde::Serialize;

use crate::codegen::Code;
use crate::run::Run;
use crate::spark::Version;
use crate::units::Bytes;
use crate::workload::Shortfall;

#[derive(Debug, Clone, PartialEq)]
pub struct Comparison {
    pub name: String,
    pub version: Version,
    /// Under dynamic allocation, the most that the cluster can have.
    pub executors: u32,
    pub dynamic_allocation: bool,
    pub executor_cores: u32,
    pub executor_memory: Bytes,
    pub seed: u64,
    /// The name of the cost table.
    pub costs: String,
    /// Fastest first, then those that fail, then those that do not apply. `as-is` is always among them.
    pub outcomes: Vec<Outcome>,
    /// The strategy to choose, as an index into `outcomes`. It is `as-is` unless another is clearly faster,
    /// and `None` if all fail.
    pub winner: Option<usize>,
    /// Which strategy wins and why, in a sentence or two.
    pub verdict: String,
    /// What the user should know beside the result, such as settings that the model ignores.
    pub notes: Vec<String>,
    /// The key columns that the job shuffles or joins by, the most skewed first.
    pub keys: Vec<KeyFrequency>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ok,
    /// Its figures cover only the part of a job that an incomplete log shows.
    Incomplete,
    Fails,
    NotApplicable,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// Such as `salted` or `salted+aqe-skew`.
    pub strategy: String,
    pub status: Status,
    /// What the strategy chose, in a few words: `16 salts`. Empty if it had nothing to choose.
    pub parameters: String,
    /// The Spark settings that it changes, spelt as `--conf` takes them.
    pub settings: Vec<(String, String)>,
    /// Whether it changes operators or hints, and not settings alone.
    pub edits_plan: bool,
    /// The job with the fix in it. `None` if it does not apply, or changes nothing in a job from a log.
    pub code: Option<Code>,
    /// Why it gains, loses, fails or does not apply.
    pub reason: String,
    /// The wall time of `as-is` over its own, if both finish.
    pub speedup: Option<f64>,
    /// `None` if it does not apply. A run that fails has the stages before the failure, and no times.
    /// A strategy that changes nothing shares the run of `as-is`.
    pub run: Option<Arc<Run>>,
}

/// A table's key column, from its most frequent key down.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct KeyFrequency {
    pub table: String,
    pub column: String,
    pub rows: f64,
    pub distinct: f64,
    pub nulls: f64,
    /// The most frequent keys and their rows. NULL is among them if it is that frequent.
    pub top: Vec<(String, f64)>,
    /// `(rank from 1, rows)` at the first and last rank of each stretch of equal counts.
    pub curve: Vec<(f64, f64)>,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["ok", "incomplete", "fails", "not-applicable"][self as usize]
    }

    pub fn of(run: &Run) -> Self {
        match run.failure {
            Some(_) => Self::Fails,
            None if run.is_partial => Self::Incomplete,
            None => Self::Ok,
        }
    }

    /// That of a real run.
    pub fn of_log(shortfall: Option<&Shortfall>) -> Self {
        match shortfall {
            Some(Shortfall::Failed(_)) => Self::Fails,
            Some(Shortfall::Incomplete(_)) => Self::Incomplete,
            None => Self::Ok,
        }
    }
}

impl Outcome {
    /// The run, if Spark finishes it.
    pub fn finished(&self) -> Option<&Run> {
        self.run.as_deref().filter(|run| run.failure.is_none())
    }
}

impl Comparison {
    pub fn outcome(&self, strategy: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.strategy == strategy)
    }

    pub fn as_is(&self) -> Option<&Outcome> {
        self.outcome("as-is")
    }

    pub fn winning(&self) -> Option<&Outcome> {
        self.winner.map(|winner| &self.outcomes[winner])
    }
}
