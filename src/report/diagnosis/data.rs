//! Diagnoses as CSV and JSON, from the same lists of columns.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use crate::analysis::Status;
use crate::analysis::diagnosis::{
    Activity, Cause, Contrast, Diagnosis, Finding, Fix, Remedies, Review, Segment, StageSummary,
};
use crate::codegen::Code;
use crate::report::columns::{self, Column, Value, known};
use crate::report::csv;
use crate::report::figures::Report;
use crate::report::json::{self, Fields};

type Of<'a, T> = (&'a Diagnosis, &'a T);

fn observed_columns() -> Vec<Column<Diagnosis>> {
    vec![
        ("status", |log| Status::of_log(log.observed.shortfall.as_ref()).name().into()),
        ("task_end_events", |log| log.observed.task_end_events.into()),
        ("successful_tasks", |log| log.observed.successful_tasks.into()),
        ("failed_tasks", |log| log.observed.failed_tasks.into()),
        ("completed_stage_attempts", |log| log.observed.completed_stage_attempts.into()),
        ("jobs", |log| log.observed.jobs.into()),
        ("failed_jobs", |log| log.observed.failed_jobs.into()),
        ("unfinished_jobs", |log| log.observed.unfinished_jobs.into()),
        ("input_bytes", |log| log.observed.input.into()),
        ("shuffle_bytes_written", |log| log.observed.shuffle_written.into()),
        ("spill_bytes", |log| log.observed.spill.into()),
        ("app_duration_ms", |log| {
            known(&log.observed.has_ended.then_some(log.observed.duration), |time| (time.0 * 1e3).round() as u64)
        }),
        ("job_s", |log| log.observed.job_time.into()),
        ("core_s", |log| log.observed.task_time.into()),
        ("longest_task_s", |log| log.observed.longest_task.into()),
        ("gc_s", |log| log.observed.gc.into()),
        ("fetch_wait_s", |log| log.observed.fetch_wait.into()),
        ("peak_executors", |log| u64::from(log.observed.executors).into()),
        ("peak_executor_cores", |log| known(&log.observed.peak_executor_cores, |&cores| u64::from(cores))),
        ("peak_slots", |log| u64::from(log.observed.slots).into()),
        ("broken_lines", |log| log.observed.broken_lines.into()),
    ]
}

fn time_columns() -> Vec<Column<Diagnosis>> {
    vec![
        ("total_s", |log| log.observed.duration.into()),
        ("start_up_s", |log| log.time_in(Activity::StartUp).into()),
        ("stages_s", |log| log.time_in(Activity::Stage).into()),
        ("driver_s", |log| log.time_in(Activity::Driver).into()),
        ("no_executor_s", |log| log.time_in(Activity::NoExecutor).into()),
        ("shut_down_s", |log| log.time_in(Activity::ShutDown).into()),
        ("idle_share_in_jobs", |log| known(&log.busy_in_jobs, |busy| 1.0 - busy)),
        ("idle_share", |log| known(&log.busy_overall, |busy| 1.0 - busy)),
    ]
}

fn worst<'a>(&(log, finding): &Of<'a, Finding>) -> &'a StageSummary {
    &log.stages[finding.stages[0]]
}

fn finding_columns<'a>() -> Vec<Column<Of<'a, Finding>>> {
    vec![
        ("cause", |(_, finding)| finding.cause.name().into()),
        ("stage", |of| u64::from(worst(of).id).into()),
        ("attempt", |of| u64::from(worst(of).attempt).into()),
        ("stage_name", |of| worst(of).name.as_str().into()),
        ("lost_s", |(_, finding)| finding.lost.into()),
        ("query", |(_, finding)| known(&finding.query, |&query| query)),
        ("operator", |(_, finding)| finding.operator.clone().map_or(Value::Unknown, Value::Text)),
        ("evidence", |(_, finding)| finding.evidence.as_str().into()),
        ("advice", |(_, finding)| finding.advice.as_str().into()),
    ]
}

fn stage<'a>(&(log, segment): &Of<'a, Segment>) -> Option<&'a StageSummary> {
    segment.stage.map(|at| &log.stages[at])
}

fn segment_columns<'a>() -> Vec<Column<Of<'a, Segment>>> {
    vec![
        ("activity", |(_, segment)| segment.activity.name().into()),
        ("start_s", |(_, segment)| segment.start.into()),
        ("end_s", |(_, segment)| segment.end.into()),
        ("stage", |of| known(&stage(of), |stage| u64::from(stage.id))),
        ("attempt", |of| known(&stage(of), |stage| u64::from(stage.attempt))),
        ("stage_name", |of| known(&stage(of), |stage| stage.name.as_str())),
    ]
}

fn stage_ids(log: &Diagnosis, finding: &Finding) -> Vec<u32> {
    finding.stages.iter().map(|&at| log.stages[at].id).collect()
}

pub(super) fn findings(review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let columns = finding_columns();
    let all = review.logs.iter().flat_map(|log| log.findings.iter().map(move |finding| (log, finding)));
    let rows = all.map(|(log, finding)| {
        let stages: Vec<_> = stage_ids(log, finding).iter().map(u32::to_string).collect();
        let lists = [
            finding.on_critical_path.to_string(),
            stages.join(" "),
            finding.key_columns.join(" "),
            finding.aqe.join("; "),
            finding.fix.as_ref().map_or("", |fix| fix.scenario).to_owned(),
        ];
        let mut row = vec![log.name.as_str().into()];
        row.extend(csv::values(&columns, &(log, finding)).chain(lists.map(Value::Text)));
        row
    });
    csv::write(
        ["log"].into_iter().chain(csv::names(&columns)).chain([
            "on_critical_path",
            "stages",
            "key_columns",
            "aqe",
            "scenario",
        ]),
        rows,
        out,
    )
}

pub(super) fn critical_path(review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let columns = segment_columns();
    let all = review.logs.iter().flat_map(|log| log.path.iter().map(move |segment| (log, segment)));
    let rows =
        all.map(|of| [of.0.name.as_str().into()].into_iter().chain(csv::values(&columns, &of)).collect::<Vec<_>>());
    csv::write(["log"].into_iter().chain(csv::names(&columns)), rows, out)
}

#[derive(Serialize)]
struct LogJson<'a> {
    name: &'a str,
    skewsim_version: &'static str,
    spark_version: &'a Option<String>,
    verdict: String,
    notes: &'a [String],
    observed: Fields,
    time: Fields,
    findings: Vec<FindingJson<'a>>,
    remedies: Option<RemediesJson<'a>>,
    critical_path: Vec<Fields>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    #[serde(flatten)]
    figures: Fields,
    on_critical_path: bool,
    stages: Vec<u32>,
    key_columns: &'a [String],
    aqe: &'a [String],
    fix: &'a Option<Fix>,
}

#[derive(Serialize)]
struct RemediesJson<'a> {
    query: Option<u64>,
    notes: &'a [String],
    gains: Vec<GainJson<'a>>,
}

#[derive(Serialize)]
struct GainJson<'a> {
    saving_s: Value,
    #[serde(flatten)]
    figures: Fields,
    settings: BTreeMap<&'a str, &'a str>,
    code: &'a Option<Code>,
}

#[derive(Serialize)]
struct LogsJson<'a> {
    comparison: Option<ContrastJson>,
    logs: Vec<LogJson<'a>>,
}

#[derive(Serialize)]
struct ContrastJson {
    verdict: String,
    cured: Vec<Cause>,
    new: Vec<Cause>,
    settings: Vec<Change<Option<String>>>,
    stages_s: Vec<Change<Value>>,
}

#[derive(Serialize)]
struct Change<T> {
    name: String,
    a: T,
    b: T,
}

pub(super) fn json(review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let contrast = |Contrast { verdict, settings, stages, cured, new }| ContrastJson {
        verdict,
        cured,
        new,
        settings: settings.into_iter().map(|(name, [a, b])| Change { name, a, b }).collect(),
        stages_s: stages.into_iter().map(|(name, [a, b])| Change { name, a: a.into(), b: b.into() }).collect(),
    };
    match &review.logs[..] {
        [only] => json::write(&log_json(only), out),
        logs => json::write(
            &LogsJson { comparison: review.contrast().map(contrast), logs: logs.iter().map(log_json).collect() },
            out,
        ),
    }
}

fn log_json(log: &Diagnosis) -> LogJson<'_> {
    let findings = log.findings.iter().map(|finding| FindingJson {
        figures: Fields::of(finding_columns(), &(log, finding)),
        on_critical_path: finding.on_critical_path,
        stages: stage_ids(log, finding),
        key_columns: &finding.key_columns,
        aqe: &finding.aqe,
        fix: &finding.fix,
    });
    LogJson {
        name: &log.name,
        skewsim_version: env!("CARGO_PKG_VERSION"),
        spark_version: &log.observed.spark_version,
        verdict: log.verdict(),
        notes: &log.notes,
        observed: Fields::of(observed_columns(), log),
        time: Fields::of(time_columns(), log),
        findings: findings.collect(),
        remedies: log.remedies.as_ref().map(remedies_json),
        critical_path: log.path.iter().map(|segment| Fields::of(segment_columns(), &(log, segment))).collect(),
    }
}

fn remedies_json(remedies: &Remedies) -> RemediesJson<'_> {
    let Remedies { query, comparison, gains } = remedies;
    let report = Report::new(comparison);
    let gains = gains.iter().map(|&(at, saving)| GainJson {
        saving_s: saving.into(),
        code: &comparison.outcomes[at].code,
        figures: Fields::of(columns::summary(), &report.strategies[at]),
        settings: comparison.outcomes[at]
            .settings
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect(),
    });
    RemediesJson { query: *query, notes: &comparison.notes, gains: gains.collect() }
}
