//! A stream's report on one micro-batch.

use serde::Deserialize;

use super::{Count, json};
use crate::eventlog::application::Batch;
use crate::units::{Rows, Seconds};

pub struct Progress {
    /// Spark's id for this run of the stream.
    pub run: String,
    pub batch: Batch,
}

#[derive(Deserialize)]
struct Line {
    progress: Report,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    run_id: String,
    timestamp: String,
    duration_ms: Durations,
    sources: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Durations {
    trigger_execution: Count,
    add_batch: Option<Count>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    num_input_rows: Count,
}

/// `None` for a trigger that ran no batch, or a report in another form.
pub(super) fn parse(line: &str) -> Option<Progress> {
    let Report { run_id, timestamp, duration_ms, sources } = json::<Line>(line)?.progress;
    duration_ms.add_batch?;
    let batch = Batch {
        start_epoch_ms: timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond(),
        duration: Seconds(duration_ms.trigger_execution.0 as f64 / 1e3),
        rows: sources.iter().map(|source| Rows(source.num_input_rows.0)).sum(),
    };
    Some(Progress { run: run_id, batch })
}
