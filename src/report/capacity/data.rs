//! A plan as data: every simulated choice in CSV, and the answers in JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use indexmap::IndexMap;
use serde::Serialize;

use super::{PlanReport, answer, commands};
use crate::analysis::capacity::{Answer, Choice, Freedom, Limit, Spot};
use crate::report::columns::{self, Column, Value, known};
use crate::report::{csv, json};
use crate::units::Seconds;

type Record = IndexMap<&'static str, Value>;

struct Row<'a> {
    report: &'a PlanReport<'a>,
    choice: &'a Choice,
}

#[derive(Serialize)]
struct PlanJson<'a> {
    name: &'a str,
    skewsim_version: &'static str,
    seed: u64,
    costs: &'a str,
    deadline_s: Value,
    budget: Option<f64>,
    percentile: f64,
    runs_per_month: f64,
    currency: &'a str,
    example_prices: bool,
    verdict: String,
    notes: &'a [String],
    recommended: Option<AnswerJson<'a>>,
    no_code_change: Option<AnswerJson<'a>>,
    machines_only: Option<AnswerJson<'a>>,
    today: Record,
    frontier: Vec<Record>,
    growth: Vec<Record>,
    growth_curve: Vec<Record>,
    spot: Option<SpotJson>,
}

#[derive(Serialize)]
struct SpotJson {
    cost_per_run: Value,
    share_losing_a_machine: Value,
    share_in_time: Value,
    times: Vec<Record>,
    simulated_runs: usize,
}

#[derive(Serialize)]
struct AnswerJson<'a> {
    #[serde(flatten)]
    figures: Record,
    settings: BTreeMap<&'a str, &'a str>,
    floor_s: Value,
    floor_cause: Option<&'a str>,
    spark_submit: String,
    run: String,
}

pub(super) fn csv(report: &PlanReport, out: &mut dyn Write) -> io::Result<()> {
    let header = own().into_iter().map(|(name, _)| name).chain(columns::figures().into_iter().map(|(name, _)| name));
    let rows = report.plan.choices.iter().map(|choice| {
        let settings: Vec<_> = choice.all_settings().cloned().collect();
        record(report, choice).into_values().chain([columns::settings(&settings)])
    });
    csv::write(header.chain(["settings"]), rows, out)
}

pub(super) fn json(report: &PlanReport, out: &mut dyn Write) -> io::Result<()> {
    let plan = report.plan;
    let [recommended, no_code_change, machines_only] = Freedom::ALL.map(|freedom| {
        let Answer { choice, floor, .. } = plan.answer(freedom)?;
        Some(AnswerJson {
            figures: record(report, choice),
            settings: choice.all_settings().map(|(name, value)| (name.as_str(), value.as_str())).collect(),
            floor_s: known(floor, |floor| floor.time),
            floor_cause: floor.as_ref().map(|floor| floor.cause.as_str()),
            spark_submit: commands::spark_submit(report, choice).join(" "),
            run: commands::run(report, choice).join(" "),
        })
    });
    let limit = |Limit { event, scale, reach, failure }: &Limit| {
        Record::from([
            (
                "event",
                ["misses-deadline", "spills", "loses-broadcast", "fails", "outgrows-cache"][*event as usize].into(),
            ),
            ("scale", known(scale, |&scale| scale)),
            ("tried_up_to", (*reach).into()),
            ("month", known(&scale.and_then(|scale| report.month(scale)), |&month| month as u64)),
            ("failure", known(failure, |failure| Value::from(failure.as_str()))),
        ])
    };
    let curve = plan.growth.iter().flat_map(|growth| &growth.curve);
    let today = plan.today.figures.clone().ok();
    let figures = columns::figures().into_iter().map(|(name, value)| (name, known(&today, value)));
    let rest = [
        ("cost_per_run", known(&plan.today.cost, |&cost| cost)),
        ("status", report.status_today().name().into()),
        ("reason", known(&plan.today.figures.as_ref().err(), |reason| Value::from(reason.as_str()))),
    ];
    let result = PlanJson {
        name: &plan.name,
        skewsim_version: env!("CARGO_PKG_VERSION"),
        seed: plan.seed,
        costs: &plan.costs,
        deadline_s: known(&plan.goal.deadline, |&deadline| deadline),
        budget: plan.goal.budget,
        percentile: plan.goal.percentile,
        runs_per_month: report.runs_per_month,
        currency: &plan.machines.currency,
        example_prices: plan.machines.example,
        verdict: answer::verdict(report),
        notes: &plan.notes,
        recommended,
        no_code_change,
        machines_only,
        today: figures.chain(rest).collect(),
        frontier: plan.answers.iter().take(1).flat_map(|best| &best.frontier).map(|at| record(report, at)).collect(),
        growth: plan.growth.iter().flat_map(|growth| &growth.limits).map(limit).collect(),
        growth_curve: curve
            .map(|(scale, time)| {
                Record::from([("scale", (*scale).into()), ("percentile_s", known(time, |&time| time))])
            })
            .collect(),
        spot: plan.spot.iter().flatten().map(spot).next(),
    };
    json::write(&result, out)
}

fn spot(spot: &Spot) -> SpotJson {
    let time = |&(percentile, time): &(f64, Seconds)| {
        Record::from([("percentile", percentile.into()), ("wall_s", time.into())])
    };
    SpotJson {
        cost_per_run: spot.cost.into(),
        share_losing_a_machine: spot.disturbed.into(),
        share_in_time: known(&spot.in_time, |&share| share),
        times: spot.times.iter().map(time).collect(),
        simulated_runs: spot.simulated_runs,
    }
}

fn record(report: &PlanReport, choice: &Choice) -> Record {
    let figures = columns::figures().into_iter().map(|(name, value)| (name, value(&choice.figures)));
    own().into_iter().map(|(name, value)| (name, value(&Row { report, choice }))).chain(figures).collect()
}

fn own<'a>() -> Vec<Column<Row<'a>>> {
    vec![
        ("strategy", |row| row.choice.strategy.as_str().into()),
        ("parameters", |row| row.choice.parameters.as_str().into()),
        ("changes_code", |row| row.choice.edits_code.into()),
        ("machine", |row| row.choice.cluster.machine.as_str().into()),
        ("machines", |row| Value::Count(row.choice.cluster.machines.into())),
        ("executors", |row| Value::Count(row.choice.cluster.executors.into())),
        ("executor_cores", |row| Value::Count(row.choice.cluster.cores.into())),
        ("executor_memory_bytes", |row| row.choice.cluster.memory.into()),
        ("cost_per_run", |row| row.choice.cost.into()),
        ("cost_per_month", |row| (row.choice.cost * row.report.runs_per_month).into()),
        ("meets_goal", |row| row.report.plan.goal.is_met_by(row.choice).into()),
        ("recommended", |row| row.best().is_some_and(|best| best.choice == *row.choice).into()),
        ("on_frontier", |row| row.best().is_some_and(|best| best.frontier.contains(row.choice)).into()),
        ("percentile_s", |row| row.choice.time.into()),
    ]
}

impl Row<'_> {
    fn best(&self) -> Option<&Answer> {
        self.report.plan.answers.first()
    }
}
