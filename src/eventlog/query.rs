//! SQL executions and their physical plans.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::application::Settings;
use crate::spark::join::JoinType;
use crate::units::Seconds;

pub type AccumulatorId = u64;

/// Spark's names for the SQL metrics that are kept.
pub mod metric {
    pub const OUTPUT_ROWS: &str = "number of output rows";
    pub const RECORDS_READ: &str = "records read";
    pub const LOCAL_BYTES_READ: &str = "local bytes read";
    pub const REMOTE_BYTES_READ: &str = "remote bytes read";
    pub const RECORDS_WRITTEN: &str = "shuffle records written";
    pub const BYTES_WRITTEN: &str = "shuffle bytes written";
    /// An exchange's rows before compression.
    pub const DATA_SIZE: &str = "data size";

    pub const PER_TASK: [&str; 7] =
        [OUTPUT_ROWS, RECORDS_READ, LOCAL_BYTES_READ, REMOTE_BYTES_READ, RECORDS_WRITTEN, BYTES_WRITTEN, DATA_SIZE];

    /// In milliseconds, as are the two below. Only a columnar scan has it.
    pub const SCAN_TIME: &str = "scan time";
    pub const PYTHON_TIME: &str = "time to execute Python code";
    pub const COMMIT_TIME: &str = "time to commit changes";
    pub const STATE_ROWS: &str = "number of total state rows";

    pub const PER_STAGE: [&str; 4] = [SCAN_TIME, PYTHON_TIME, COMMIT_TIME, STATE_ROWS];

    /// The driver sets these two.
    pub const WRITTEN_FILES: &str = "number of written files";
    pub const WRITTEN_FOLDERS: &str = "number of dynamic part";

    /// Spark 1.x and 2.x add the statistics that the UI shows, as in `data size total (min, med, max)`.
    #[inline]
    pub(crate) fn plain(name: &[u8]) -> &[u8] {
        name.strip_suffix(b" (min, med, max)").map_or(name, |name| name.strip_suffix(b" total").unwrap_or(name))
    }
}

/// A hash of a SQL metric's name, of which a large log has millions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct MetricName(u64);

impl MetricName {
    #[inline]
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64(name.as_ref()))
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    pub id: u64,
    pub start: Seconds,
    pub end: Seconds,
    pub ending: QueryEnding,
    /// The class of the exception that ended it, if the log names one.
    pub failure: Option<String>,
    /// The settings that the session had changed.
    pub settings: Settings,
    /// The plan after AQE's last update, if there is one.
    pub final_plan: Plan,
    /// The metrics that the driver sets, such as a scan's files and an AQE read's partitions.
    pub driver_metrics: BTreeMap<AccumulatorId, u64>,
    /// For each operator of the final plan, the stage attempts that it ran in. An exchange runs where it is written.
    pub stages_of: Vec<Vec<usize>>,
    pub columns: Columns,
    /// Set if it writes to a database, or is a part of a query that does.
    pub jdbc_write: Option<JdbcWrite>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum QueryEnding {
    Succeeded,
    Failed,
    Cancelled,
    /// Before 3.4, Spark does not log how a query ended.
    Ended,
    /// The log ends first.
    #[default]
    Unfinished,
}

/// The columns that a query's projections compute. Spark numbers columns in the order in which the driver makes them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Columns {
    pub computed: u64,
    /// The columns of the widest projection.
    pub width: u64,
    /// How many the log shows to have had a call of their own. Spark 4 shows none by default.
    pub one_by_one: u64,
    /// The median number of the computed columns.
    pub middle_id: Option<u64>,
    /// The highest number of a column that any operator computes.
    pub newest_id: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JdbcWrite {
    pub batch_size: u64,
    /// False with `isolationLevel=NONE`, which commits each batch.
    pub transactions: bool,
}

/// A plan's operators in pre-order: the root first, and each operator before its inputs. As in the log, a reused
/// exchange repeats the subtree that it stands for, with the same accumulators.
pub type Plan = Arc<[Operator]>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Operator {
    /// Such as `SortMergeJoin` or `Scan parquet`, without any table, path or number.
    pub name: String,
    /// Spark's `simpleString`, up to 4 KiB. It holds paths and literals, so it must not be shown.
    pub text: String,
    pub inputs: Vec<usize>,
    pub metrics: Vec<(MetricName, AccumulatorId)>,
}

impl Operator {
    /// The bytes that are kept of its text.
    pub(super) const MOST_TEXT: usize = 4096;

    pub fn metric(&self, name: &str) -> Option<AccumulatorId> {
        let name = MetricName::of(name);
        self.metrics.iter().find(|&&(known, _)| known == name).map(|&(_, id)| id)
    }

    pub fn is_shuffle(&self) -> bool {
        self.name.ends_with("Exchange") && !self.name.contains("Broadcast") && self.name != "ReusedExchange"
    }

    pub fn is_join(&self) -> bool {
        self.name.ends_with("Join") || self.name == "CartesianProduct"
    }

    pub fn is_aggregate(&self) -> bool {
        self.name.ends_with("Aggregate")
    }

    /// A cross join counts as inner, and an existence join as semi.
    pub fn join_type(&self) -> Option<JoinType> {
        let mut words = self.is_join().then(|| self.text.split([' ', ',', '(']))?;
        let named = words.find_map(|word| match word {
            "Inner" | "Cross" => Some(JoinType::Inner),
            "LeftOuter" | "LeftSingle" => Some(JoinType::Left),
            "RightOuter" => Some(JoinType::Right),
            "FullOuter" => Some(JoinType::Full),
            "LeftSemi" | "ExistenceJoin" => Some(JoinType::Semi),
            "LeftAnti" => Some(JoinType::Anti),
            _ => None,
        });
        Some(named.unwrap_or(JoinType::Inner))
    }

    /// Whether it is AQE's reader of a shuffle, which may coalesce or split partitions.
    pub fn is_adaptive_read(&self) -> bool {
        self.name.ends_with("AQEShuffleRead") || self.name.ends_with("CustomShuffleReader")
    }

    /// Whether it only marks how the plan is run, and does nothing to the rows.
    pub fn is_wrapper(&self) -> bool {
        ["WholeStageCodegen", "InputAdapter", "AdaptiveSparkPlan", "ReusedExchange"].contains(&self.name.as_str())
            || self.name.ends_with("QueryStage")
            || self.is_adaptive_read()
    }
}

impl Query {
    /// How many skewed partitions one of AQE's readers split.
    pub fn split_partitions(&self, reader: &Operator) -> u64 {
        self.driver_metric(reader, "number of skewed partitions").unwrap_or(0)
    }

    pub fn driver_metric(&self, operator: &Operator, name: &str) -> Option<u64> {
        self.driver_metrics.get(&operator.metric(name)?).copied()
    }
}
