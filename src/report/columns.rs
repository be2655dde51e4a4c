//! The named figures of a strategy and of a stage. CSV and JSON both read these lists, so they cannot disagree.

use serde::{Serialize, Serializer};

use super::figures::{StageFigures, StrategyFigures};
use crate::analysis::Figures;
use crate::units::{Bytes, Rows, Seconds};

/// Decimals have six places, which is a microsecond in a time.
pub(super) const MILLIONTHS: u64 = 1_000_000;

pub(super) enum Value {
    Unknown,
    Text(String),
    /// Text, unless it spells a number.
    Key(String),
    Count(u64),
    Decimal(f64),
    Flag(bool),
}

pub(super) type Column<T> = (&'static str, fn(&T) -> Value);

pub(super) fn summary<'a>() -> Vec<Column<StrategyFigures<'a>>> {
    vec![
        ("strategy", |s| s.name().into()),
        ("status", |s| s.outcome.status.name().into()),
        ("reason", |s| s.outcome.reason.as_str().into()),
        ("wall_s", |s| known(&s.totals, |t| t.run.times.wall)),
        ("job_s", |s| known(&s.totals, |t| t.run.times.job)),
        ("job_s_low", |s| known(&s.totals, |t| t.run.times.low)),
        ("job_s_high", |s| known(&s.totals, |t| t.run.times.high)),
        ("speedup", |s| known(&s.outcome.speedup, |&speedup| speedup)),
        ("core_s", |s| known(&s.totals, |t| t.core)),
        ("shuffle_write_rows", |s| known(&s.totals, |t| t.write_rows)),
        ("shuffle_write_bytes", |s| known(&s.totals, |t| t.write_bytes)),
        ("spill_bytes", |s| known(&s.totals, |t| t.spill)),
        ("skewed_partitions", |s| known(&s.totals, |t| t.run.skewed_partitions() as u64)),
        ("longest_task_s", |s| known(&s.totals, |t| t.longest_task)),
        ("tasks", |s| known(&s.totals, |t| t.tasks)),
        ("result_rows", |s| known(&s.totals, |t| t.run.result_rows)),
        ("files_written", |s| known(&s.totals, |t| t.run.files_written)),
        ("parameters", |s| s.outcome.parameters.as_str().into()),
    ]
}

pub(super) fn stage<'a>() -> Vec<Column<StageFigures<'a>>> {
    vec![
        ("stage", |s| Value::Count(s.stage.number as u64)),
        ("name", |s| s.stage.name.as_str().into()),
        ("tasks", |s| s.tasks().into()),
        ("start_s", |s| known(&s.times, |_| s.stage.start)),
        ("end_s", |s| known(&s.times, |_| s.stage.end)),
        ("task_min_s", |s| known(&s.times, |t| t.min)),
        ("task_p25_s", |s| known(&s.times, |t| t.p25)),
        ("task_p50_s", |s| known(&s.times, |t| t.median)),
        ("task_p75_s", |s| known(&s.times, |t| t.p75)),
        ("task_p95_s", |s| known(&s.times, |t| t.p95)),
        ("task_max_s", |s| known(&s.times, |t| t.max)),
        ("core_s", |s| known(&s.times, |t| t.core)),
        ("shuffle_read_rows", |s| s.read_rows.into()),
        ("shuffle_read_bytes", |s| s.read_bytes.into()),
        ("shuffle_write_rows", |s| s.write_rows.into()),
        ("shuffle_write_bytes", |s| s.write_bytes.into()),
        ("spill_bytes", |s| s.spill.into()),
    ]
}

/// Of a run that a sweep or a plan keeps, under the names that a summary gives them.
pub(super) fn figures() -> Vec<Column<Figures>> {
    vec![
        ("wall_s", |run| run.times.wall.into()),
        ("job_s", |run| run.times.job.into()),
        ("job_s_low", |run| run.times.low.into()),
        ("job_s_high", |run| run.times.high.into()),
        ("core_s", |run| run.core.into()),
        ("shuffle_write_bytes", |run| run.shuffled.into()),
        ("spill_bytes", |run| run.spilled.into()),
        ("longest_task_s", |run| run.longest_task.into()),
        ("tasks", |run| Value::Count(run.tasks as u64)),
    ]
}

/// In one cell.
pub(super) fn settings(settings: &[(String, String)]) -> Value {
    Value::Text(settings.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "))
}

pub(super) fn known<T, V: Into<Value>>(whole: &Option<T>, part: impl FnOnce(&T) -> V) -> Value {
    whole.as_ref().map_or(Value::Unknown, |whole| part(whole).into())
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<Rows> for Value {
    fn from(rows: Rows) -> Self {
        Self::Count(rows.0)
    }
}

impl From<Bytes> for Value {
    fn from(bytes: Bytes) -> Self {
        Self::Count(bytes.0)
    }
}

impl From<f64> for Value {
    fn from(amount: f64) -> Self {
        let rounded = (amount * MILLIONTHS as f64).round() / MILLIONTHS as f64;
        if rounded.is_finite() { Self::Decimal(rounded) } else { Self::Unknown }
    }
}

impl From<Seconds> for Value {
    fn from(time: Seconds) -> Self {
        time.0.into()
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unknown => serializer.serialize_none(),
            Self::Text(text) | Self::Key(text) => serializer.serialize_str(text),
            Self::Count(count) => serializer.serialize_u64(*count),
            Self::Decimal(amount) => serializer.serialize_f64(*amount),
            Self::Flag(flag) => serializer.serialize_bool(*flag),
        }
    }
}
