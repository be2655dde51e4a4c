//! One line of a log, reduced to what is kept. Times here are milliseconds since 1970.

mod description;
mod plan;
mod progress;
mod stage;
mod task;

use std::borrow::Cow;
use std::collections::BTreeMap;

use description::Description;
use progress::Progress;
use serde::Deserialize;
use serde::de::IgnoredAny;
pub(super) use stage::{Block, RddKind, StageInfo};
pub(super) use task::TaskEvent;

use super::application::Settings;
use super::names;
use super::query::{AccumulatorId, Plan};
use crate::spark::conf::SETTINGS;

pub(super) enum Event {
    Version(String),
    Environment { settings: Settings, master: Option<String> },
    ApplicationStart(i64),
    ApplicationEnd(i64),
    ExecutorAdded(ExecutorChange),
    ExecutorRemoved(ExecutorChange),
    JobStart(JobStart),
    JobEnd(JobEnd),
    StageSubmitted(StageInfo),
    StageCompleted(StageInfo),
    TaskStart(TaskEvent),
    TaskEnd(TaskEvent),
    BlockUpdated(Block),
    QueryStart(QueryChange),
    QueryReplanned(QueryChange),
    QueryMetrics(QueryChange),
    QueryEnd(QueryChange),
    Progress(Progress),
    Broken,
}

/// A metric. Some are written as -1 when unknown, which counts as zero.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "i64")]
pub(super) struct Count(pub u64);

impl From<i64> for Count {
    fn from(count: i64) -> Self {
        Self(count.max(0) as u64)
    }
}

/// The few entries that are kept of a map that holds the whole environment.
#[derive(Default, Deserialize)]
#[serde(from = "Option<BTreeMap<String, Option<String>>>")]
pub(super) struct Properties {
    pub settings: Settings,
    pub query: Option<u64>,
    pub listed_paths: Option<u64>,
    master: Option<String>,
}

impl From<Option<BTreeMap<String, Option<String>>>> for Properties {
    fn from(all: Option<BTreeMap<String, Option<String>>>) -> Self {
        const FAMILIES: [&str; 3] = ["spark.speculation", "spark.dynamicAllocation.", "spark.scheduler.mode"];
        let all = all.unwrap_or_default();
        let text = |name: &str| all.get(name)?.clone();
        let is_kept = |name: &&String| {
            SETTINGS.iter().any(|setting| setting.name == *name) || FAMILIES.iter().any(|start| name.starts_with(start))
        };
        Self {
            settings: all.keys().filter(is_kept).filter_map(|name| Some((name.clone(), text(name)?))).collect(),
            query: text("spark.sql.execution.id").and_then(|id| id.parse().ok()),
            listed_paths: text("spark.job.description").and_then(|job| names::listed_paths(&job)),
            master: text("spark.master"),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct ExecutorChange {
    #[serde(rename = "Timestamp")]
    pub time: i64,
    #[serde(rename = "Executor ID")]
    pub id: String,
    #[serde(rename = "Executor Info", default)]
    pub info: ExecutorInfo,
}

#[derive(Default, Deserialize)]
pub(super) struct ExecutorInfo {
    #[serde(rename = "Host")]
    pub host: String,
    #[serde(rename = "Total Cores")]
    pub cores: u16,
}

#[derive(Deserialize)]
pub(super) struct JobStart {
    #[serde(rename = "Job ID")]
    pub id: u32,
    #[serde(rename = "Submission Time")]
    pub time: Option<i64>,
    #[serde(rename = "Stage Infos", default)]
    pub stages: Vec<StageInfo>,
    #[serde(rename = "Stage IDs", default)]
    pub stage_ids: Vec<u32>,
    #[serde(rename = "Properties", default)]
    pub properties: Properties,
}

#[derive(Deserialize)]
pub(super) struct JobEnd {
    #[serde(rename = "Job ID")]
    pub id: u32,
    #[serde(rename = "Completion Time")]
    pub time: Option<i64>,
    #[serde(rename = "Job Result")]
    pub result: JobResult,
}

#[derive(Deserialize)]
pub(super) struct JobResult {
    #[serde(rename = "Result")]
    pub name: String,
}

/// The fields of all the SQL events.
#[derive(Deserialize)]
pub(super) struct QueryChange {
    #[serde(rename = "executionId")]
    pub id: u64,
    /// The execution that this one is a part of.
    #[serde(rename = "rootExecutionId")]
    pub root: Option<i64>,
    pub time: Option<i64>,
    #[serde(rename = "physicalPlanDescription", default)]
    pub description: Box<Description>,
    #[serde(rename = "sparkPlanInfo", default, deserialize_with = "plan::flatten")]
    pub plan: Plan,
    #[serde(rename = "modifiedConfigs", default)]
    pub properties: Properties,
    #[serde(rename = "accumUpdates", default)]
    pub updates: Vec<(AccumulatorId, Count)>,
}

/// The fields of the events about the whole application.
#[derive(Deserialize)]
struct General {
    #[serde(rename = "Spark Version")]
    version: Option<String>,
    #[serde(rename = "Timestamp")]
    time: Option<i64>,
    #[serde(rename = "Spark Properties", default)]
    properties: Properties,
}

/// `None` for a sound event that is of no use here.
pub(super) fn parse(line: &str) -> Option<Event> {
    let line = line.strip_prefix('\u{feff}').unwrap_or(line);
    name(line).and_then(|name| parse_as(&name, line)).unwrap_or(Some(Event::Broken))
}

/// Spark writes the name first, so it can be had without parsing.
fn name(line: &str) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Named {
        #[serde(rename = "Event")]
        name: String,
    }
    match line.strip_prefix(r#"{"Event":""#) {
        Some(rest) => memchr::memchr(b'"', rest.as_bytes()).map(|end| rest[..end].into()),
        None => json::<Named>(line).map(|named| named.name.into()),
    }
}

fn parse_as(name: &str, line: &str) -> Option<Option<Event>> {
    let general = || json::<General>(line);
    let name = name.strip_prefix("org.apache.spark.sql.execution.ui.").unwrap_or(name);
    Some(Some(match name.strip_prefix("SparkListener").unwrap_or(name) {
        "TaskEnd" => Event::TaskEnd(task::parse(line)?),
        "TaskStart" => Event::TaskStart(task::parse(line)?),
        "StageSubmitted" => Event::StageSubmitted(json::<stage::StageEvent>(line)?.info),
        "StageCompleted" => Event::StageCompleted(json::<stage::StageEvent>(line)?.info),
        "BlockUpdated" => return Some(json::<stage::BlockEvent>(line)?.info.cached().map(Event::BlockUpdated)),
        "JobStart" => Event::JobStart(json(line)?),
        "JobEnd" => Event::JobEnd(json(line)?),
        "ExecutorAdded" => Event::ExecutorAdded(json(line)?),
        "ExecutorRemoved" => Event::ExecutorRemoved(json(line)?),
        "SQLExecutionStart" => Event::QueryStart(plan::parse_deep(line)?),
        "SQLAdaptiveExecutionUpdate" => Event::QueryReplanned(plan::parse_deep(line)?),
        "DriverAccumUpdates" => Event::QueryMetrics(json(line)?),
        "SQLExecutionEnd" => Event::QueryEnd(json(line)?),
        "org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent" => match progress::parse(line) {
            Some(progress) => Event::Progress(progress),
            None => return json::<IgnoredAny>(line).map(|_| None),
        },
        "LogStart" | "DBCEventLoggingListenerMetadata" => return Some(general()?.version.map(Event::Version)),
        "ApplicationStart" => Event::ApplicationStart(general()?.time?),
        "ApplicationEnd" => Event::ApplicationEnd(general()?.time?),
        "EnvironmentUpdate" => {
            let Properties { settings, master, .. } = general()?.properties;
            Event::Environment { settings, master }
        }
        _ => return json::<IgnoredAny>(line).map(|_| None),
    }))
}

fn json<'a, T: Deserialize<'a>>(line: &'a str) -> Option<T> {
    serde_json::from_str(line).ok()
}
