//! What to buy, in a paragraph and a table.

use super::{PlanReport, freedom_name, machines};
use crate::analysis::capacity::{Answer, Choice, Cluster, Event, Floor, Freedom, Plan};
use crate::analysis::{Figures, sentence};
use crate::report::document::{Align, Block, Table};
use crate::report::text::{grouped, spaced};
use crate::units::three_digits;

pub(super) fn blocks(report: &PlanReport) -> Vec<Block> {
    let goal = report.plan.goal;
    let limits = [goal.deadline.map(|time| time.to_string()), goal.budget.map(|most| report.money(most) + " a run")];
    let limits = Vec::from_iter(limits.into_iter().flatten()).join(" and ");
    let mut blocks = vec![
        Block::Title(format!("{}: capacity plan for {limits}", report.plan.name)),
        Block::Paragraph(verdict(report)),
    ];
    blocks.extend(headroom(report).map(Block::Paragraph));
    blocks.extend(alternatives(report).map(Block::Paragraph));
    blocks.push(Block::Table(table(report)));
    blocks
}

pub(super) fn verdict(report: &PlanReport) -> String {
    let Plan { goal, answers, failure, shortfall, .. } = report.plan;
    if let Some(shortfall) = shortfall {
        return format!(
            "There is no plan, because {shortfall}. A plan needs the log of a whole run, or a scenario. \
             `skewsim diagnose` shows what this log holds. If it does have all of the job's work, pass --whole-run."
        );
    }
    let Some(Answer { choice, floor, .. }) = answers.first() else {
        let why = failure.as_deref().unwrap_or("it has no stage");
        return format!("No cluster finishes the job, under any strategy tried. As it is, it fails: {why}.");
    };
    let (runs, cost) = (report.share_of_runs(), report.money(choice.cost));
    let month = report.money(choice.cost * report.runs_per_month);
    let what =
        format!("{}: {} in {runs}, for {cost} a run and {month} a month{}", way(choice), choice.time, report.prices());
    let budget = report.money(goal.budget.unwrap_or(0.0));
    match (goal.deadline, floor) {
        (Some(deadline), Some(Floor { time, cause })) => {
            format!(
                "No cluster meets {deadline}: the floor is {time} in {runs}. {} The cheapest way near it is {what}.",
                sentence(cause)
            )
        }
        (Some(deadline), _) if goal.is_in_budget(choice) => format!("The cheapest way to meet {deadline} is {what}."),
        (Some(deadline), _) => {
            format!("Nothing meets {deadline} within {budget} a run. The cheapest way in time is {what}.")
        }
        (None, _) if goal.is_in_budget(choice) => format!("The fastest way within {budget} a run is {what}."),
        (None, _) => format!("Nothing runs the job for {budget}. The cheapest way is {what}."),
    }
}

fn way(choice: &Choice) -> String {
    let cluster = machines(&choice.cluster);
    match choice.strategy.as_str() {
        "as-is" => format!("the job as it is on {cluster}"),
        name if choice.edits_code => format!("{name}, a change of code, on {cluster}"),
        name => format!("{name}, a change of settings only, on {cluster}"),
    }
}

/// The cheapest choice has little time to spare, which matters to one who says that the data grows.
fn headroom(report: &PlanReport) -> Option<String> {
    let limits = &report.plan.growth.as_ref()?.limits;
    let scale = limits.iter().find(|limit| limit.event == Event::MissesDeadline)?.scale?;
    let yearly = report.monthly_growth?.powi(12);
    (scale > 1.0 && scale < yearly).then(|| {
        let (missed, yearly) = (report.grown(scale), three_digits(yearly));
        format!("It misses the deadline at {missed}. To hold for a year, multiply --scale by {yearly}.")
    })
}

/// What it would take to change less.
fn alternatives(report: &PlanReport) -> Option<String> {
    let plan = report.plan;
    let mut freer = &plan.answers.first()?.choice;
    let mut sentences = Vec::new();
    for (freedom, lead) in
        [(Freedom::SettingsOnly, "With no change of code"), (Freedom::MachinesOnly, "With machines alone")]
    {
        let Some(Answer { choice, floor, .. }) = plan.answer(freedom) else {
            sentences.push(format!("{lead}, the job fails: {}.", plan.failure.as_deref().unwrap_or_default()));
            break;
        };
        let (cluster, cost) = (machines(&choice.cluster), report.money(choice.cost));
        sentences.extend((choice != freer).then(|| match floor {
            Some(Floor { time, cause }) => {
                format!("{lead}, the floor is {time} in {}. {}", report.share_of_runs(), sentence(cause))
            }
            None => format!("{lead}, it takes {cluster}: {} for {cost} a run.", choice.time),
        }));
        freer = choice;
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// The answers that differ from the one before.
pub(super) fn distinct(plan: &Plan) -> Vec<&Answer> {
    let mut answers: Vec<_> = plan.answers.iter().collect();
    answers.dedup_by_key(|answer| &answer.choice);
    answers
}

fn table(report: &PlanReport) -> Table {
    let (plan, today) = (report.plan, &report.plan.today);
    let answers = distinct(plan).into_iter().map(|Answer { freedom, choice, floor, .. }| {
        let name = match (freedom, floor) {
            (Freedom::Anything, _) if plan.goal.is_met_by(choice) => "recommended",
            (Freedom::Anything, _) => "nearest",
            _ => freedom_name(*freedom),
        };
        [name.to_owned()].into_iter().chain(choice_cells(report, choice)).collect()
    });
    let own = cells(report, "as-is", today.cluster.as_ref(), today.figures.as_ref().ok(), today.cost);
    Table {
        columns: [("option", Align::Left)].into_iter().chain(COLUMNS).collect(),
        rows: answers.chain([["today".to_owned()].into_iter().chain(own).collect()]).collect(),
        marked: plan.answers.first().map(|_| 0),
    }
}

pub(super) const COLUMNS: [(&str, Align); 7] = [
    ("strategy", Align::Wrap),
    ("machines", Align::Wrap),
    ("cores", Align::Right),
    ("typical", Align::Right),
    ("slow run", Align::Right),
    ("a run", Align::Right),
    ("a month", Align::Right),
];

pub(super) fn choice_cells(report: &PlanReport, choice: &Choice) -> [String; 7] {
    cells(report, &choice.strategy, Some(&choice.cluster), Some(&choice.figures), Some(choice.cost))
}

fn cells(
    report: &PlanReport,
    name: &str,
    on: Option<&Cluster>,
    run: Option<&Figures>,
    cost: Option<f64>,
) -> [String; 7] {
    let dash = || "–".to_owned();
    let conf = &report.plan.conf;
    let cores = on.map_or(conf.executors * conf.executor_cores, Cluster::total_cores);
    [
        spaced(name),
        on.map_or_else(dash, machines),
        grouped(cores.into()),
        run.map_or_else(|| report.status_today().name().to_owned(), |run| run.times.wall.to_string()),
        run.map_or_else(dash, |run| run.wall_at(report.plan.goal.percentile).to_string()),
        cost.map_or_else(dash, |cost| report.money(cost)),
        cost.map_or_else(dash, |cost| report.money(cost * report.runs_per_month)),
    ]
}
