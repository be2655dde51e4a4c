//! Task events, which are most of a log's bytes.

mod usual;

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::stage::{Block, BlockUpdate};
use super::{Count, json};
use crate::eventlog::application::{Outcome, Task};
use crate::eventlog::executors::{ExecutorId, HostId};
use crate::eventlog::names;
use crate::eventlog::query::{AccumulatorId, metric};
use crate::units::{Bytes, Rows, Seconds};

pub struct TaskEvent {
    /// The stage's id and attempt.
    pub stage: (u32, u32),
    pub id: u64,
    pub executor: ExecutorId,
    pub host: HostId,
    pub start: i64,
    pub end: i64,
    /// Without its executor, start and end, which depend on earlier events.
    pub task: Task,
    pub error: Option<String>,
    pub metrics: Vec<(AccumulatorId, u64)>,
    pub blocks: Vec<Block>,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "Stage ID")]
    stage: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    attempt: i32,
    #[serde(rename = "Task End Reason", borrow)]
    reason: Option<Reason<'a>>,
    #[serde(rename = "Task Info", borrow)]
    info: Info<'a>,
    #[serde(rename = "Task Metrics")]
    metrics: Option<Metrics>,
}

#[derive(Deserialize)]
struct Reason<'a> {
    #[serde(rename = "Reason", borrow)]
    name: Cow<'a, str>,
    #[serde(rename = "Class Name")]
    class: Option<String>,
}

#[derive(Deserialize)]
struct Info<'a> {
    #[serde(rename = "Task ID")]
    id: u64,
    #[serde(rename = "Index")]
    index: u32,
    #[serde(rename = "Launch Time")]
    start: i64,
    #[serde(rename = "Finish Time", default)]
    end: i64,
    #[serde(rename = "Executor ID", borrow)]
    executor: Cow<'a, str>,
    #[serde(rename = "Host", default, borrow)]
    host: Cow<'a, str>,
    #[serde(rename = "Speculative", default)]
    speculative: bool,
    #[serde(rename = "Accumulables", default, deserialize_with = "kept")]
    accumulators: Vec<(AccumulatorId, u64)>,
}

#[derive(Deserialize)]
struct Accumulator<'a> {
    #[serde(rename = "ID")]
    id: AccumulatorId,
    #[serde(rename = "Name", borrow)]
    name: Option<&'a RawValue>,
    #[serde(rename = "Update", borrow)]
    update: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metrics {
    #[serde(rename = "Executor Deserialize Time")]
    deserialize_ms: Count,
    #[serde(rename = "Executor Run Time")]
    run_ms: Count,
    #[serde(rename = "Executor CPU Time")]
    cpu_ns: Count,
    #[serde(rename = "JVM GC Time")]
    gc_ms: Count,
    #[serde(rename = "Memory Bytes Spilled")]
    memory_spill: Count,
    #[serde(rename = "Disk Bytes Spilled")]
    disk_spill: Count,
    #[serde(rename = "Shuffle Read Metrics")]
    read: ShuffleRead,
    #[serde(rename = "Shuffle Write Metrics")]
    write: Transfer,
    #[serde(rename = "Input Metrics")]
    input: Transfer,
    #[serde(rename = "Output Metrics")]
    output: Transfer,
    #[serde(rename = "Updated Blocks")]
    blocks: Vec<BlockUpdate>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShuffleRead {
    #[serde(rename = "Remote Blocks Fetched")]
    remote_blocks: Count,
    #[serde(rename = "Local Blocks Fetched")]
    local_blocks: Count,
    #[serde(rename = "Fetch Wait Time")]
    wait_ms: Count,
    #[serde(rename = "Remote Bytes Read")]
    remote_bytes: Count,
    #[serde(rename = "Local Bytes Read")]
    local_bytes: Count,
    #[serde(rename = "Total Records Read")]
    rows: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Transfer {
    #[serde(rename = "Shuffle Bytes Written", alias = "Bytes Read", alias = "Bytes Written")]
    bytes: Count,
    #[serde(rename = "Shuffle Records Written", alias = "Records Read", alias = "Records Written")]
    rows: Count,
    #[serde(rename = "Shuffle Write Time")]
    time_ns: Count,
}

fn keeps(accumulator: &str) -> bool {
    metric::PER_TASK.contains(&metric::plain(accumulator))
}

/// SQL metrics are written as strings, and a user's accumulator may be anything.
fn kept<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<(AccumulatorId, u64)>, D::Error> {
    let kept = |Accumulator { id, name, update }: Accumulator| {
        let update = update.filter(|_| name.is_some_and(|name| keeps(name.get().trim_matches('"'))))?;
        Some((id, update.get().trim_matches('"').parse().ok()?))
    };
    Ok(Vec::deserialize(json)?.into_iter().filter_map(kept).collect())
}

impl Reason<'_> {
    fn outcome(&self) -> (Outcome, Option<String>) {
        let outcome = match &*self.name {
            "Success" => return (Outcome::Success, None),
            "Resubmitted" => return (Outcome::Resubmitted, None),
            "TaskKilled" | "TaskCommitDenied" => return (Outcome::Killed, None),
            "FetchFailed" => Outcome::FetchFailed,
            "ExecutorLostFailure" => Outcome::ExecutorLost,
            _ => Outcome::Failed,
        };
        let class = self.class.as_deref().and_then(names::exception);
        (outcome, Some(class.unwrap_or_else(|| names::operator(&self.name))))
    }
}

pub(super) fn parse(line: &str) -> Option<TaskEvent> {
    let Line { stage, attempt, reason, info, metrics } = usual::parse(line).or_else(|| json(line))?;
    let metrics = metrics.unwrap_or_default();
    let Metrics { read, write, input, output, .. } = &metrics;
    let (outcome, error) = reason.map(|reason| reason.outcome()).unwrap_or_default();
    let (ms, ns) = (|time: Count| Seconds(time.0 as f64 / 1e3), |time: Count| Seconds(time.0 as f64 / 1e9));
    let task = Task {
        index: info.index,
        outcome,
        speculative: info.speculative,
        run: ms(metrics.run_ms),
        cpu: ns(metrics.cpu_ns),
        gc: ms(metrics.gc_ms),
        deserialize: ms(metrics.deserialize_ms),
        fetch_wait: ms(read.wait_ms),
        write_time: ns(write.time_ns),
        input_rows: Rows(input.rows.0),
        input_bytes: Bytes(input.bytes.0),
        read_rows: Rows(read.rows.0),
        local_bytes: Bytes(read.local_bytes.0),
        remote_bytes: Bytes(read.remote_bytes.0),
        local_blocks: read.local_blocks.0.try_into().unwrap_or(u32::MAX),
        remote_blocks: read.remote_blocks.0.try_into().unwrap_or(u32::MAX),
        write_rows: Rows(write.rows.0),
        write_bytes: Bytes(write.bytes.0),
        output_rows: Rows(output.rows.0),
        output_bytes: Bytes(output.bytes.0),
        memory_spill: Bytes(metrics.memory_spill.0),
        disk_spill: Bytes(metrics.disk_spill.0),
        ..Task::default()
    };
    Some(TaskEvent {
        // Old versions write attempt -1 for a task that outlives its stage.
        stage: (stage, attempt.max(0) as u32),
        id: info.id,
        executor: ExecutorId::of(&info.executor),
        host: HostId::of(&info.host),
        start: info.start,
        end: info.end.max(info.start),
        task,
        error,
        metrics: info.accumulators,
        blocks: metrics.blocks.iter().filter_map(BlockUpdate::cached).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_spark_writes_takes_the_quick_way_and_half_a_line_does_not() {
        let log = zstd::decode_all(&include_bytes!("../../../../tests/data/logs/healthy.zstd")[..]).unwrap();
        let lines: Vec<_> =
            str::from_utf8(&log).unwrap().lines().filter(|line| line.contains("ListenerTask")).collect();
        assert_eq!(lines.iter().filter_map(|line| usual::parse(line)).count(), 34);
        let last = lines[lines.len() - 1];
        assert!((0..last.len()).all(|cut| usual::parse(&last[..cut]).is_none()));
    }
}
