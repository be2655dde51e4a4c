//! The things that make a run slow.

use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    SkewedBytes,
    SkewedRecords,
    JoinExplosion,
    FewPartitions,
    TinyTasks,
    Spill,
    Gc,
    FetchWait,
    SlowHost,
    Failures,
    /// A task far slower than its peers, for no reason that the log shows.
    Straggler,
    // The traps start here.
    ColumnLoop,
    PythonUdf,
    WideScan,
    SmallFiles,
    FileListing,
    SmallWrites,
    HugeGroup,
    GlobalWindow,
    NestedLoop,
    JdbcOneTask,
    JdbcBounds,
    JdbcWrites,
    StatePartitions,
    Backlog,
}

impl Cause {
    pub const ALL: [Self; 25] = [
        Self::SkewedBytes,
        Self::SkewedRecords,
        Self::JoinExplosion,
        Self::FewPartitions,
        Self::TinyTasks,
        Self::Spill,
        Self::Gc,
        Self::FetchWait,
        Self::SlowHost,
        Self::Failures,
        Self::Straggler,
        Self::ColumnLoop,
        Self::PythonUdf,
        Self::WideScan,
        Self::SmallFiles,
        Self::FileListing,
        Self::SmallWrites,
        Self::HugeGroup,
        Self::GlobalWindow,
        Self::NestedLoop,
        Self::JdbcOneTask,
        Self::JdbcBounds,
        Self::JdbcWrites,
        Self::StatePartitions,
        Self::Backlog,
    ];

    /// As in CSV, JSON and `--fail-on`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// As in a sentence.
    pub fn label(self) -> &'static str {
        self.words().1
    }

    pub fn is_skew(self) -> bool {
        matches!(self, Self::SkewedBytes | Self::SkewedRecords | Self::JoinExplosion)
    }

    /// Whether it lies in the job's code, files or sources, where no change to a shuffle reaches it.
    pub fn is_trap(self) -> bool {
        self >= Self::ColumnLoop
    }

    /// Whether its time passes on the driver, before the stage that it is filed under.
    pub fn is_on_driver(self) -> bool {
        self == Self::ColumnLoop
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::SkewedBytes => ("skewed-bytes", "skew in bytes"),
            Self::SkewedRecords => ("skewed-records", "skew in records"),
            Self::JoinExplosion => ("join-explosion", "join explosion"),
            Self::FewPartitions => ("few-partitions", "too few keys or partitions"),
            Self::TinyTasks => ("tiny-tasks", "too many tiny tasks"),
            Self::Spill => ("spill", "spill to disk"),
            Self::Gc => ("gc", "garbage collection"),
            Self::FetchWait => ("fetch-wait", "fetch wait"),
            Self::SlowHost => ("slow-host", "a slow host"),
            Self::Failures => ("failures", "failures and retries"),
            Self::Straggler => ("straggler", "an unexplained straggler"),
            Self::ColumnLoop => ("column-loop", "columns added one at a time"),
            Self::PythonUdf => ("python-udf", "a Python UDF"),
            Self::WideScan => ("wide-scan", "a scan that cannot skip anything"),
            Self::SmallFiles => ("small-files", "small files"),
            Self::FileListing => ("file-listing", "listing files"),
            Self::SmallWrites => ("small-writes", "writing small files"),
            Self::HugeGroup => ("huge-group", "a huge collected group"),
            Self::GlobalWindow => ("global-window", "a global window"),
            Self::NestedLoop => ("nested-loop", "a join of every row with every row"),
            Self::JdbcOneTask => ("jdbc-one-task", "a one-task JDBC read"),
            Self::JdbcBounds => ("jdbc-bounds", "JDBC bounds that miss the data"),
            Self::JdbcWrites => ("jdbc-writes", "row-by-row JDBC writes"),
            Self::StatePartitions => ("state-partitions", "too many state partitions"),
            Self::Backlog => ("backlog", "a stream that falls behind"),
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
