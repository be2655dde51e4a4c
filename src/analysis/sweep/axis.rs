//! What a sweep can vary, and how each value changes a job.

use std::str::FromStr;

use super::skew;
use super::values::{self, Value};
use crate::input::{Changes, Scale};
use crate::problem::Problem;
use crate::strategy::MAX_SALTS;
use crate::workload::Workload;

const NAMES: [&str; 7] = ["salts", "executors", "cores", "memory", "scale", "skew", "exponent"];

/// One `NAME=VALUES`.
#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    pub name: String,
    pub values: Vec<Value>,
    pub(super) target: Target,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Target {
    Salts,
    Executors,
    Cores,
    Memory,
    Setting,
    /// Of the table that is named, or else as `--scale` chooses.
    Scale(Option<String>),
    /// The share of the top key of the column that is named, or else of the most skewed.
    Skew(Option<String>),
    /// The Zipf exponent of such a column.
    Exponent(Option<String>),
}

impl FromStr for Axis {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let Some((name, list)) = text.split_once('=') else {
            let problem = Problem::new(format!("`{text}` has no values"));
            return Err(problem.hint("write NAME=VALUES with no space, such as executors=10,20,40"));
        };
        let name = name.trim();
        let (head, of) = name.split_once('.').map_or((name, None), |(head, of)| (head, Some(of.to_owned())));
        let target = match (name, head) {
            ("salts", _) => Target::Salts,
            ("executors" | "num-executors" | "spark.executor.instances", _) => Target::Executors,
            ("cores" | "executor-cores" | "spark.executor.cores", _) => Target::Cores,
            ("memory" | "executor-memory" | "spark.executor.memory", _) => Target::Memory,
            (_, "spark") => Target::Setting,
            (_, "scale") => Target::Scale(of),
            (_, "skew" | "hot") => Target::Skew(of),
            (_, "exponent") => Target::Exponent(of),
            _ => {
                let known = NAMES.into_iter().chain(["spark.sql.shuffle.partitions"]);
                return Err(Problem::unknown("thing to vary", name, known));
            }
        };
        Ok(Self { name: name.to_owned(), values: values::parse(list).map_err(|problem| problem.within(name))?, target })
    }
}

impl Axis {
    pub(super) fn is_executors(&self) -> bool {
        matches!(self.target, Target::Executors)
    }

    /// Whether the values are amounts, and so in ascending order.
    pub fn is_numeric(&self) -> bool {
        self.values.iter().all(|value| value.amount.is_some())
    }

    /// Whether larger values ask more of the cluster, so that the data is what varies and not a choice.
    pub fn is_demand(&self) -> bool {
        matches!(self.target, Target::Scale(_) | Target::Skew(_) | Target::Exponent(_))
    }

    pub fn is_scale(&self) -> bool {
        matches!(self.target, Target::Scale(_))
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.target == other.target && (self.target != Target::Setting || self.name == other.name)
    }

    /// Settles which column is meant, so that no other axis can change that, and refuses a setting with no effect.
    pub(super) fn resolve(&mut self, job: &Workload, shuffled: &[skew::Column]) -> Result<(), Problem> {
        match &mut self.target {
            Target::Skew(column) | Target::Exponent(column) => {
                *column = Some(skew::choose(job, shuffled, column.as_deref())?);
            }
            Target::Setting if !job.conf.clone().set_if_modelled(&self.name, &self.values[0].text)? => {
                job.conf.clone().set(&self.name, &self.values[0].text)?;
                return Err(Problem::new("the setting is not modelled, so every point would be the same"));
            }
            _ => {}
        }
        Ok(())
    }

    /// The column whose keys it changes.
    pub fn column(&self) -> Option<&str> {
        match &self.target {
            Target::Skew(column) | Target::Exponent(column) => column.as_deref(),
            _ => None,
        }
    }

    /// Changes the job's keys at once, and adds everything else to `variant`.
    pub(super) fn apply(&self, value: &Value, job: &mut Workload, variant: &mut Variant) -> Result<(), Problem> {
        let (text, changes) = (value.text.clone(), &mut variant.changes);
        let number = || text.parse::<f64>().map_err(|_| Problem::new(format!("`{text}` is not a number")));
        match &self.target {
            Target::Salts => {
                let salts = text.parse().ok().filter(|salts| (1..=MAX_SALTS).contains(salts));
                variant.salts = Some(salts.ok_or_else(|| format!("`{text}` is not from 1 to {MAX_SALTS}"))?);
            }
            Target::Executors => changes.executors = Some(text),
            Target::Cores => changes.executor_cores = Some(text),
            Target::Memory => changes.executor_memory = Some(text),
            Target::Setting => changes.conf.push((self.name.clone(), text)),
            Target::Scale(table) => changes.scales.push(Scale { table: table.clone(), ..text.parse()? }),
            Target::Skew(column) => skew::set_top_share(job, column.as_deref().unwrap_or_default(), number()?)?,
            Target::Exponent(column) => skew::set_exponent(job, column.as_deref().unwrap_or_default(), number()?)?,
        }
        Ok(())
    }
}

/// How one point differs from the input.
#[derive(Default)]
pub(super) struct Variant {
    pub changes: Changes,
    pub salts: Option<u32>,
}
