//! What else money buys, what growth breaks, and what the plan takes for granted.

use super::PlanReport;
use super::answer::{COLUMNS, choice_cells};
use crate::analysis::capacity::{Choice, Event, Limit, USABLE_MEMORY};
use crate::report::document::{Block, Table};
use crate::report::page;
use crate::report::text::{grouped_with, percent};
use crate::units::three_digits;

/// Each row of the frontier is at least this much faster than the one before.
const FRONTIER_STEP: f64 = 1.3;

pub(super) fn frontier(report: &PlanReport) -> Vec<Block> {
    let Some(answer) = report.plan.answers.first() else { return Vec::new() };
    let mut rows: Vec<&Choice> = answer.frontier.iter().collect();
    rows.dedup_by(|next, kept| **next != answer.choice && next.time.0 * FRONTIER_STEP > kept.time.0);
    let table = Table {
        columns: COLUMNS.into(),
        marked: rows.iter().position(|choice| **choice == answer.choice),
        rows: rows.into_iter().map(|choice| choice_cells(report, choice).into()).collect(),
    };
    vec![Block::Heading("What more money buys".to_owned()), Block::Table(table)]
}

pub(super) fn growth(report: &PlanReport) -> Vec<Block> {
    let Some(growth) = &report.plan.growth else { return Vec::new() };
    let furthest = growth.curve.last().map_or(1.0, |&(scale, _)| scale);
    let term = |Limit { event, scale, failure }: &Limit| {
        let when = match *scale {
            None => format!("not up to {}", report.grown(furthest)),
            Some(..=1.0) => "already".to_owned(),
            Some(scale) => format!("at {}", report.grown(scale)),
        };
        let basis = if *event == Event::LosesBroadcast { ", if every table grows" } else { "" };
        let why = failure.as_ref().filter(|_| *event != Event::MissesDeadline);
        let name = ["deadline missed", "spill begins", "broadcast no longer fits", "job fails"][*event as usize];
        (name.to_owned(), format!("{when}{basis}{}", why.map_or(String::new(), |why| format!(": {why}"))))
    };
    let rate = report.monthly_growth.map_or(String::new(), |rate| format!(" by {} a month", percent(rate - 1.0)));
    let heading = format!("As the data grows{rate}, with the same cluster and settings");
    vec![Block::Heading(heading), Block::Terms(growth.limits.iter().map(term).collect())]
}

pub(super) fn assumptions(report: &PlanReport) -> Vec<Block> {
    let plan = report.plan;
    let source = match plan.machines.example {
        true => "EXAMPLES, and no provider's. `skewsim machines` prints the file to edit and pass with --machines.",
        false => "From your machines file.",
    };
    let (startup, driver, runs) = (plan.machines.startup, &plan.driver.machine, three_digits(report.runs_per_month));
    let heap = plan.driver.memory;
    let tried = grouped_with(plan.choices.len() as u64, "simulated choice");
    let terms = [
        ("prices", source.to_owned()),
        (
            "cost",
            format!(
                "The machines and a {driver} for the driver and its {heap}, for a typical run and {startup} of start-up. A month is {runs} runs."
            ),
        ),
        ("slow run", format!("The time that {} stay within, from the job's start.", report.share_of_runs())),
        (
            "machines",
            format!(
                "Every core is as fast as today's, and every executor has a disk and a network link like today's. \
             Executors get {} of a machine's memory, overhead included.",
                percent(USABLE_MEMORY)
            ),
        ),
        ("today", format!("{}, priced on the cheapest machines that hold it.", page::setup(&plan.conf))),
        ("search", format!("The best of {tried}.")),
    ];
    page::assumptions(terms.map(|(term, text)| (term.to_owned(), text)).into(), plan.seed, &plan.notes).into()
}
