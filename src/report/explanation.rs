//! How Spark plans and runs a job, and why.

use super::document::{Align, Block, Table};
use super::figures::{Report, StageFigures, StrategyFigures};
use super::ranking::{conf_lines, range, size};
use super::text::{grouped, percent, printable};
use crate::analysis::Status;
use crate::run::{Decision, PlanNode, Run};

pub(super) fn blocks(report: &Report) -> Vec<Block> {
    let mut blocks = Vec::new();
    for strategy in &report.strategies {
        let outcome = strategy.outcome;
        blocks.push(Block::Title(format!("{}, {}: {}", report.name(), outcome.strategy, report.setup())));
        if !outcome.settings.is_empty() {
            blocks.extend([Block::Heading("Settings".to_owned()), conf_lines(&outcome.settings)]);
        }
        if let Some(run) = &outcome.run {
            blocks.extend(plans(run));
            blocks.extend(rules(&run.decisions));
            blocks.extend(stages(&strategy.stages));
        }
        blocks.extend([Block::Heading("Result".to_owned()), Block::Terms(result(strategy))]);
    }
    blocks
}

fn plans(run: &Run) -> Vec<Block> {
    let plan = |heading: &str, plan: &PlanNode| {
        [
            Block::Heading(heading.to_owned()),
            Block::Code(one_line_labels(plan).to_string().lines().map(Into::into).collect()),
        ]
    };
    let (before, after) = (&run.initial_plan, &run.final_plan);
    match (before.label.is_empty(), after.label.is_empty(), run.failure.is_some()) {
        (true, ..) => Vec::new(),
        (_, true, _) => plan("Plan before AQE", before).into(),
        (.., true) if before == after => plan("Plan (unchanged when the job fails)", before).into(),
        _ if before == after => plan("Plan (the same before and after AQE)", before).into(),
        _ => plan("Plan before AQE", before).into_iter().chain(plan("Plan after AQE", after)).collect(),
    }
}

/// A line break in a table's name must not pass for another operator.
fn one_line_labels(plan: &PlanNode) -> PlanNode {
    PlanNode { label: printable(&plan.label).into_owned(), inputs: plan.inputs.iter().map(one_line_labels).collect() }
}

/// The verdicts, gathered under each subject in the order in which Spark first meets it.
fn rules(decisions: &[Decision]) -> Vec<Block> {
    let mut subjects: Vec<(&str, Vec<(String, String)>)> = Vec::new();
    for Decision { subject, verdict } in decisions {
        let term = (verdict.rule().to_owned(), verdict.to_string());
        match subjects.iter_mut().find(|(known, _)| known == subject) {
            Some((_, terms)) => terms.push(term),
            None => subjects.push((subject, vec![term])),
        }
    }
    let blocks = |(subject, terms)| [Block::Heading(format!("Rules for {subject}")), Block::Terms(terms)];
    subjects.into_iter().flat_map(blocks).collect()
}

fn stages(stages: &[StageFigures]) -> Vec<Block> {
    if stages.is_empty() {
        return Vec::new();
    }
    let figures = ["tasks", "time", "median task", "max task", "read", "written", "spill"];
    let columns =
        [("#", Align::Right), ("stage", Align::Wrap)].into_iter().chain(figures.map(|name| (name, Align::Right)));
    let table = Table { columns: columns.collect(), rows: stages.iter().map(stage_row).collect(), marked: None };
    let mut blocks = vec![Block::Heading("Stages".to_owned()), Block::Table(table)];
    let hot_keys = stages.iter().filter_map(|StageFigures { stage, .. }| {
        let key = stage.hot_key.as_ref()?;
        let text = format!("{} = {} has {} of its shuffle's rows", key.column, key.value, percent(key.share));
        Some((format!("stage {}", stage.number), text))
    });
    let hot_keys: Vec<_> = hot_keys.collect();
    if !hot_keys.is_empty() {
        blocks.extend([Block::Heading("Most frequent keys".to_owned()), Block::Terms(hot_keys)]);
    }
    blocks
}

fn stage_row(figures: &StageFigures) -> Vec<String> {
    let stage = figures.stage;
    let times =
        figures.times.map(|times| [stage.end - stage.start, times.median, times.max].map(|time| time.to_string()));
    let sizes = [figures.read_bytes, figures.write_bytes, figures.spill].map(size);
    let identity = [stage.number.to_string(), stage.name.clone(), grouped(figures.tasks())];
    [identity, times.unwrap_or_default(), sizes].concat()
}

fn result(strategy: &StrategyFigures) -> Vec<(String, String)> {
    let outcome = strategy.outcome;
    let time = strategy
        .totals
        .as_ref()
        .map(|totals| format!("{} ({})", totals.run.times.wall, range(totals.run.times.wall_range())));
    let why = match outcome.status {
        Status::Ok | Status::Incomplete => "reason",
        Status::Fails => "fails",
        Status::NotApplicable => "does not apply",
    };
    let terms =
        [("time", time.unwrap_or_default()), ("choice", outcome.parameters.clone()), (why, outcome.reason.clone())];
    terms.into_iter().filter(|(_, text)| !text.is_empty()).map(|(term, text)| (term.to_owned(), text)).collect()
}
