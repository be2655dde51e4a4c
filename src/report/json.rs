//! The whole result as one document, down to stages.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::columns::{self, Column, Value};
use super::figures::{Report, StageFigures, StrategyFigures};
use crate::analysis::KeyFrequency;
use crate::codegen::Code;
use crate::run::{Decision, HotKey, PlanNode};
use crate::units::{Bytes, Rows};

#[derive(Serialize)]
struct ResultJson<'a> {
    name: &'a str,
    skewsim_version: &'static str,
    spark_version: String,
    executors: u32,
    executor_cores: u32,
    executor_memory_bytes: Bytes,
    seed: u64,
    costs: &'a str,
    winner: Option<&'a str>,
    verdict: &'a str,
    notes: &'a [String],
    strategies: Vec<StrategyJson<'a>>,
    keys: Vec<KeyJson<'a>>,
}

#[derive(Serialize)]
struct StrategyJson<'a> {
    #[serde(flatten)]
    figures: Fields,
    settings: BTreeMap<&'a str, &'a str>,
    code: &'a Option<Code>,
    decisions: Vec<DecisionJson<'a>>,
    stages: Vec<StageJson<'a>>,
    initial_plan: Option<&'a PlanNode>,
    final_plan: Option<&'a PlanNode>,
}

#[derive(Serialize)]
struct DecisionJson<'a> {
    rule: &'static str,
    text: String,
    #[serde(flatten)]
    decision: &'a Decision,
}

#[derive(Serialize)]
struct StageJson<'a> {
    #[serde(flatten)]
    figures: Fields,
    parents: &'a [usize],
    hot_key: &'a Option<HotKey>,
    work: &'a BTreeMap<&'static str, f64>,
}

#[derive(Serialize)]
struct KeyJson<'a> {
    table: &'a str,
    column: &'a str,
    rows: Rows,
    distinct: Rows,
    null_rows: Rows,
    top: Vec<TopKeyJson<'a>>,
}

#[derive(Serialize)]
struct TopKeyJson<'a> {
    key: &'a str,
    rows: Rows,
}

/// An object whose fields keep the order of their columns.
pub(super) struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    pub(super) fn of<T>(columns: Vec<Column<T>>, row: &T) -> Self {
        Self(columns.into_iter().map(|(name, value)| (name, value(row))).collect())
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

pub(super) fn result(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let comparison = report.comparison;
    let result = ResultJson {
        name: &comparison.name,
        skewsim_version: env!("CARGO_PKG_VERSION"),
        spark_version: comparison.version.to_string(),
        executors: comparison.executors,
        executor_cores: comparison.executor_cores,
        executor_memory_bytes: comparison.executor_memory,
        seed: comparison.seed,
        costs: &comparison.costs,
        winner: comparison.winning().map(|outcome| outcome.strategy.as_str()),
        verdict: &comparison.verdict,
        notes: &comparison.notes,
        strategies: report.strategies.iter().map(strategy).collect(),
        keys: comparison.keys.iter().map(key).collect(),
    };
    write(&result, out)
}

pub(super) fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

fn strategy<'a>(figures: &StrategyFigures<'a>) -> StrategyJson<'a> {
    let run = figures.outcome.run.as_ref();
    let decisions = run.into_iter().flat_map(|run| &run.decisions);
    StrategyJson {
        figures: Fields::of(columns::summary(), figures),
        settings: figures.outcome.settings.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect(),
        code: &figures.outcome.code,
        decisions: decisions
            .map(|decision| DecisionJson {
                rule: decision.verdict.rule(),
                text: decision.verdict.to_string(),
                decision,
            })
            .collect(),
        stages: figures.stages.iter().map(stage).collect(),
        initial_plan: run.map(|run| &run.initial_plan),
        final_plan: run.map(|run| &run.final_plan),
    }
}

fn stage<'a>(figures: &StageFigures<'a>) -> StageJson<'a> {
    let stage = figures.stage;
    let figures = Fields::of(columns::stage(), figures);
    StageJson { figures, parents: &stage.parents, hot_key: &stage.hot_key, work: &stage.work }
}

fn key(key: &KeyFrequency) -> KeyJson<'_> {
    KeyJson {
        table: &key.table,
        column: &key.column,
        rows: Rows::rounded(key.rows),
        distinct: Rows::rounded(key.distinct),
        null_rows: Rows::rounded(key.nulls),
        top: key.top.iter().map(|(key, rows)| TopKeyJson { key, rows: Rows::rounded(*rows) }).collect(),
    }
}
