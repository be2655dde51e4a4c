//! One line of a log, reduced to what is kept. Times here are milliseconds since 1970.

mod accumulators;
mod block;
mod description;
mod executor;
mod json;
mod plan;
mod progress;
mod properties;
mod stage;
mod stream_end;
mod task;

pub(super) use block::Block;
use description::Description;
pub(super) use executor::{ExecutorChange, Profile};
use json::{Json, lossy, members, unescaped};
use progress::Progress;
use properties::Properties;
pub(super) use stage::StageInfo;
pub(super) use task::{Launch, TaskEnd};

use super::application::StreamEnd;
use super::lineage::Listing;
use super::names;
use super::query::{AccumulatorId, Plan, QueryEnding};

pub(super) enum Event {
    /// Spark's version. Databricks starts each part with this, and numbers the parts from 0.
    LogStart {
        version: Option<String>,
        part: Option<u64>,
    },
    Environment(Properties),
    ApplicationStart(i64),
    ApplicationEnd {
        time: i64,
        exit_code: Option<i32>,
    },
    ProfileAdded(Profile),
    ExecutorAdded(ExecutorChange),
    ExecutorRemoved(ExecutorChange),
    JobStart(JobChange),
    JobEnd(JobChange),
    StageSubmitted(Box<StageInfo>),
    StageCompleted(Box<StageInfo>),
    TaskStart(Launch),
    TaskEnd(TaskEnd),
    BlockUpdated(Block),
    QueryStart(QueryChange),
    QueryReplanned(QueryChange),
    QueryMetrics(QueryChange),
    QueryEnd(QueryChange),
    Progress(Progress),
    StreamEnd(StreamEnd),
}

/// The events of a run of lines.
#[derive(Default)]
pub(super) struct Events {
    pub list: Vec<Event>,
    pub broken_lines: u64,
}

/// The fields of both job events.
#[derive(Default)]
pub(super) struct JobChange {
    pub id: u32,
    pub time: Option<i64>,
    pub listings: Vec<(u32, Listing)>,
    pub stage_ids: Vec<u32>,
    pub properties: Properties,
    pub succeeded: bool,
    pub is_cancelled: bool,
}

/// The fields of all the SQL events.
#[derive(Default)]
pub(super) struct QueryChange {
    pub id: u64,
    /// The execution that this one is a part of.
    pub root: Option<i64>,
    pub time: Option<i64>,
    pub description: Description,
    pub plan: Plan,
    pub properties: Properties,
    pub updates: Vec<(AccumulatorId, u64)>,
    pub ending: Option<QueryEnding>,
    pub failure: Option<String>,
}

/// The fields of the events about the whole application.
#[derive(Default)]
struct General {
    version: Option<String>,
    part: Option<u64>,
    time: Option<i64>,
    exit_code: Option<i32>,
    properties: Properties,
}

impl Events {
    pub(super) fn add_line(&mut self, line: &[u8]) {
        if line.is_empty() || parse(line, &mut self.list).is_some() {
            return;
        }
        // Another program may have saved the log again, in its own way.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if !line.starts_with(b"{") || json::compacted(line).and_then(|line| parse(&line, &mut self.list)).is_none() {
            self.broken_lines += 1;
        }
    }
}

/// Adds the line's event, unless it is of no use here. `None` for a broken line.
fn parse(line: &[u8], events: &mut Vec<Event>) -> Option<()> {
    let name = name(line)?;
    let name = name.strip_prefix(b"org.apache.spark.sql.execution.ui.").unwrap_or(name);
    let name = name.strip_prefix(b"SparkListener").unwrap_or(name);
    if let b"TaskEnd" | b"TaskStart" = name {
        let mut end = TaskEnd::default();
        Json::whole(line, |json| task::read(json, &mut end))?;
        events.push(if name == b"TaskEnd" { Event::TaskEnd(end) } else { Event::TaskStart(end.launch) });
    } else {
        events.extend(parse_other(name, line)?);
    }
    Some(())
}

/// Spark writes the name first, so it can be had without parsing.
fn name(line: &[u8]) -> Option<&[u8]> {
    let mut json = Json(line);
    if json.eat(br#"{"Event":"#) { json.string() } else { member(line, b"Event", Json::string) }
}

/// The one member that is needed of a line.
fn member<'a, T>(line: &'a [u8], key: &[u8], read: fn(&mut Json<'a>) -> Option<T>) -> Option<T> {
    let mut found = None;
    let entry = |name: &[u8], json: &mut Json<'a>| {
        if name == key { read(json).map(|value| found = Some(value)) } else { json.skip() }
    };
    Json::whole(line, |json| json.entries(entry)).and(found)
}

fn parse_other(name: &[u8], line: &[u8]) -> Option<Option<Event>> {
    let general = || Json::whole(line, general);
    let stage = || member(line, b"Stage Info", stage::read).map(Box::new);
    let query = |is_start| Json::whole(line, |json| query(json, is_start));
    let of_no_use = || Json::whole(line, Json::skip).map(|()| None);
    Some(Some(match name {
        b"StageSubmitted" => Event::StageSubmitted(stage()?),
        b"StageCompleted" => Event::StageCompleted(stage()?),
        b"BlockUpdated" => return Some(member(line, b"Block Updated Info", block::read)?.map(Event::BlockUpdated)),
        b"JobStart" => Event::JobStart(Json::whole(line, job)?),
        b"JobEnd" => Event::JobEnd(Json::whole(line, job)?),
        b"ResourceProfileAdded" => {
            return serde_json::from_slice(line).ok().map(Event::ProfileAdded).map(Some).or_else(of_no_use);
        }
        b"ExecutorAdded" => Event::ExecutorAdded(Json::whole(line, executor::read)?),
        b"ExecutorRemoved" => Event::ExecutorRemoved(Json::whole(line, executor::read)?),
        b"SQLExecutionStart" => Event::QueryStart(query(true)?),
        b"SQLAdaptiveExecutionUpdate" => Event::QueryReplanned(query(false)?),
        b"DriverAccumUpdates" => Event::QueryMetrics(query(false)?),
        b"SQLExecutionEnd" => Event::QueryEnd(query(false)?),
        b"org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent" => {
            return progress::parse(&lossy(line)).map(Event::Progress).map(Some).or_else(of_no_use);
        }
        b"org.apache.spark.sql.streaming.StreamingQueryListener$QueryTerminatedEvent" => {
            return stream_end::parse(&lossy(line)).map(Event::StreamEnd).map(Some).or_else(of_no_use);
        }
        b"LogStart" | b"DBCEventLoggingListenerMetadata" => {
            general().map(|General { version, part, .. }| Event::LogStart { version, part })?
        }
        b"ApplicationStart" => Event::ApplicationStart(general()?.time?),
        b"ApplicationEnd" => {
            let General { time, exit_code, .. } = general()?;
            Event::ApplicationEnd { time: time?, exit_code }
        }
        b"EnvironmentUpdate" => Event::Environment(general()?.properties),
        _ => return of_no_use(),
    }))
}

fn general(json: &mut Json) -> Option<General> {
    let mut event = General::default();
    members!(json {
        "Spark Version" => event.version = Some(json.text()?.into_owned()),
        "Timestamp" => event.time = Some(json.number()?),
        "Rollover Number" => event.part = Some(json.count()?),
        "ExitCode" => event.exit_code = Some(json.number()?),
        "Spark Properties" => event.properties = properties::read(json)?,
    });
    Some(event)
}

fn job(json: &mut Json) -> Option<JobChange> {
    let (mut id, mut job) = (None, JobChange::default());
    members!(json {
        "Job ID" => id = Some(json.number()?),
        "Submission Time" => job.time = Some(json.number()?),
        "Completion Time" => job.time = Some(json.number()?),
        "Stage Infos" => job.listings = json.collect(stage::listing)?,
        "Stage IDs" => job.stage_ids = json.collect(Json::number)?,
        "Properties" => job.properties = properties::read(json)?,
        "Job Result" => members!(json {
            "Result" => job.succeeded = json.string()? == b"JobSucceeded",
            "Exception" => members!(json {
                "Message" => job.is_cancelled = names::is_cancellation(&unescaped(json.string()?)),
            }),
        }),
    });
    Some(JobChange { id: id?, ..job })
}

fn query(json: &mut Json, is_start: bool) -> Option<QueryChange> {
    let (mut id, mut words, mut error, mut query) = (None, None, None, QueryChange::default());
    let update = |json: &mut Json| {
        let metric = json.expect(b"[").and_then(|()| json.number())?;
        let value = json.expect(b",").and_then(|()| json.count())?;
        json.expect(b"]").map(|()| (metric, value))
    };
    members!(json {
        "executionId" => id = Some(json.number()?),
        "rootExecutionId" => query.root = Some(json.number()?),
        "physicalPlanDescription" => words = Some(json.string()?),
        "sparkPlanInfo" => query.plan = plan::read(json)?,
        "time" => query.time = Some(json.number()?),
        "modifiedConfigs" => query.properties = properties::read(json)?,
        "accumUpdates" => query.updates = json.collect(update)?,
        "errorMessage" => error = Some(unescaped(json.string()?)),
    });
    query.ending = error.as_deref().map(|error| match error {
        "" => QueryEnding::Succeeded,
        _ if names::is_cancellation(error) => QueryEnding::Cancelled,
        _ => QueryEnding::Failed,
    });
    query.failure = error.and_then(|error| names::exception(&error));
    let description = words.filter(|_| is_start).map(|words| Description::of(&lossy(words))).unwrap_or_default();
    Some(QueryChange { id: id?, description, ..query })
}
