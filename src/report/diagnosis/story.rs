//! One run, for people: where the time went, why, and what to do.

use crate::analysis::diagnosis::{Activity, Diagnosis, Finding, Segment, StageSummary};
use crate::report::document::{Align, Block, Table};
use crate::report::figures::titled;
use crate::report::text::{grouped, grouped_with};
use crate::units::Seconds;
use crate::workload::Shortfall;

const MOST_STAGES: usize = 8;
const MOST_FINDINGS: usize = 6;

pub(super) fn blocks(log: &Diagnosis) -> Vec<Block> {
    let mut blocks = vec![Block::Title(title(log))];
    if !log.stages.is_empty() {
        blocks.extend([Block::Heading(format!("Where the {} went", log.observed.duration)), Block::Terms(time(log))]);
        blocks.extend(critical_path(log));
    }
    blocks.push(Block::Paragraph(log.verdict()));
    blocks.extend(findings(log));
    blocks
}

/// The log's name, which says so if the log is not that of a whole run.
pub(in crate::report) fn name(log: &Diagnosis) -> String {
    match &log.observed.shortfall {
        Some(Shortfall::Failed(_)) => format!("{} (failed run)", log.name),
        shortfall => titled(&log.name, shortfall.is_some()),
    }
}

pub(super) fn title(log: &Diagnosis) -> String {
    let observed = &log.observed;
    format!(
        "{}: Spark {} on {} with {}; {}, {}",
        name(log),
        observed.spark_version.as_deref().unwrap_or("of unknown version"),
        grouped_with(observed.executors.into(), "executor"),
        grouped_with(observed.slots.into(), "slot"),
        grouped_with(observed.jobs, "job"),
        grouped_with(observed.task_end_events, "task"),
    )
}

/// To the whole percent, which is all that a share of a real run's time can claim.
pub(super) fn share(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn time(log: &Diagnosis) -> Vec<(String, String)> {
    let spent = Activity::ALL.into_iter().map(|activity| (activity, log.time_in(activity)));
    let terms = spent.filter(|(_, time)| time.0 > 0.0).map(|(activity, time)| {
        let amount = format!("{time} ({})", share(time.0 / log.observed.duration.0));
        (activity.label().to_owned(), amount + &longest_wait(log, activity).unwrap_or_default())
    });
    let idle = log.busy_in_jobs.zip(log.busy_overall).map(|(in_jobs, overall)| {
        let text = format!("{} while jobs ran, and {} over the whole run", share(1.0 - in_jobs), share(1.0 - overall));
        ("idle slots".to_owned(), text)
    });
    terms.chain(idle).collect()
}

fn longest_wait(log: &Diagnosis, activity: Activity) -> Option<String> {
    let waits: Vec<&Segment> = log.path.iter().filter(|segment| segment.activity == activity).collect();
    let longest = waits.iter().max_by(|a, b| a.duration().0.total_cmp(&b.duration().0))?;
    let stage = log.stages[longest.stage?].number();
    match activity {
        Activity::Driver | Activity::NoExecutor if waits.len() == 1 => Some(format!(", before stage {stage}")),
        Activity::Driver | Activity::NoExecutor => Some(format!(
            "; the longest of {} is {}, before stage {stage}",
            grouped(waits.len() as u64),
            longest.duration()
        )),
        _ => None,
    }
}

fn critical_path(log: &Diagnosis) -> [Block; 2] {
    let mut stages: Vec<(usize, &StageSummary)> =
        log.stages.iter().enumerate().filter(|(_, stage)| stage.on_path.0 > 0.0).collect();
    stages.sort_by(|a, b| b.1.on_path.0.total_cmp(&a.1.on_path.0));
    let rest = stages.split_off(MOST_STAGES.min(stages.len()));
    stages.sort_by_key(|&(at, _)| at);
    let mut rows: Vec<_> = stages.iter().map(|(_, stage)| stage_row(stage)).collect();
    if !rest.is_empty() {
        let time: Seconds = rest.iter().map(|(_, stage)| stage.on_path).sum();
        let mut row = vec![String::new(), grouped_with(rest.len() as u64, "shorter stage"), time.to_string()];
        row.resize(8, String::new());
        rows.push(row);
    }
    let figures = ["time", "tasks", "median", "max task", "idle"].map(|name| (name, Align::Right));
    let columns =
        [("#", Align::Right), ("stage", Align::Wrap)].into_iter().chain(figures).chain([("cause", Align::Left)]);
    let worst = log.findings.first().filter(|finding| !finding.cause.is_on_driver()).map(|finding| finding.stages[0]);
    let marked = stages.iter().position(|&(at, _)| Some(at) == worst);
    [Block::Heading("Critical path".to_owned()), Block::Table(Table { columns: columns.collect(), rows, marked })]
}

fn stage_row(stage: &StageSummary) -> Vec<String> {
    vec![
        stage.number(),
        stage.name.clone(),
        stage.on_path.to_string(),
        grouped(stage.tasks.into()),
        if stage.median_task.0 > 0.0 { stage.median_task.to_string() } else { "–".to_owned() },
        stage.longest_task.to_string(),
        stage.busy.map_or("–".to_owned(), |busy| share(1.0 - busy)),
        stage.causes.first().map_or("", |cause| cause.name()).to_owned(),
    ]
}

/// With the remedies for them.
pub(super) fn findings(log: &Diagnosis) -> Vec<Block> {
    let (shown, rest) = log.findings.split_at(MOST_FINDINGS.min(log.findings.len()));
    let mut blocks: Vec<Block> = shown.iter().flat_map(|each| finding(log, each)).collect();
    if !rest.is_empty() {
        let count = grouped_with(rest.len() as u64, "smaller finding");
        blocks.push(Block::Paragraph(format!("The CSV and JSON formats list {count} as well.")));
    }
    blocks.extend(log.remedies.iter().flat_map(super::remedies::blocks));
    blocks
}

fn finding(log: &Diagnosis, finding: &Finding) -> Vec<Block> {
    let beside = if finding.on_critical_path { "" } else { ", beside the critical path" };
    let heading = format!("In {}: {}, about {}{beside}", log.place(finding), finding.cause.label(), finding.lost);
    let mut operator = finding.operator.clone().unwrap_or_else(|| log.stages[finding.stages[0]].name.clone());
    if !finding.key_columns.is_empty() {
        operator += &format!(" on {}", finding.key_columns.join(", "));
    }
    operator.extend(finding.query.map(|query| format!(", in SQL query {query}")));
    let aqe = (!finding.aqe.is_empty()).then(|| ("AQE", format!("No help: {}.", finding.aqe.join(". Also, "))));
    let terms = [("operator", operator), ("evidence", finding.evidence.clone())].into_iter().chain(aqe);
    let compare = finding.fix.as_ref().map(|fix| {
        (
            "compare",
            format!("`skewsim run {}` simulates {} on a job like this.", fix.scenario, fix.strategies.join(", ")),
        )
    });
    let terms = terms.chain([("try", finding.advice.clone())]).chain(compare);
    let terms = terms.map(|(term, text)| (term.to_owned(), text)).collect();
    let code = finding.fix.iter().flat_map(|fix| {
        [Block::Heading("In PySpark, with your own names".to_owned()), Block::Source("python", fix.pyspark.clone())]
    });
    [Block::Heading(heading), Block::Terms(terms)].into_iter().chain(code).collect()
}
