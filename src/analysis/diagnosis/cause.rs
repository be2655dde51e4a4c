//! The things that make a stage slow.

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
}

impl Cause {
    pub const ALL: [Self; 11] = [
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
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
