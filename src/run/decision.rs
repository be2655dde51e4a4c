//! What each of Spark's rules decided, with the numbers that decided it.

use std::fmt;

use serde::Serialize;

use crate::spark::join::{Algorithm, JoinType, Reason, Side};
use crate::units::{Bytes, Rows, Seconds, counted};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Decision {
    /// The table, join or shuffle that the rule looked at.
    pub subject: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Verdict {
    /// The driver's time to build a part of the plan.
    Analysed {
        what: String,
        time: Seconds,
    },
    /// With no tasks, the driver lists them by itself. `time` is the driver's.
    Listed {
        files: u64,
        folders: u64,
        tasks: usize,
        time: Seconds,
    },
    PushedDown {
        columns: Vec<String>,
        read: Rows,
        stored: Rows,
    },
    /// How a JDBC read's rows fall into its tasks.
    Strided {
        tasks: usize,
        most: Rows,
        rows: Rows,
    },
    /// `batch` is the time for the rows of one trigger interval.
    Triggered {
        trigger: Seconds,
        batch: Seconds,
        pace: Pace,
    },
    FilesPacked {
        files: u64,
        tasks: usize,
        split: Bytes,
    },
    JoinChosen {
        algorithm: Algorithm,
        reason: Reason,
    },
    /// AQE looked at the join again, with measured sizes.
    JoinRevisited {
        planned: Algorithm,
        algorithm: Algorithm,
        reason: Reason,
    },
    SkewJoin {
        side: Option<Side>,
        outcome: SkewVerdict,
    },
    Rebalanced {
        outcome: SkewVerdict,
    },
    Coalesced {
        partitions: usize,
        tasks: usize,
        target: Bytes,
    },
    CoalescingOff {
        setting: &'static str,
    },
    /// The user named a number of partitions.
    CountFixed {
        partitions: usize,
    },
    ReadLocally {
        tasks: usize,
    },
    NotReadLocally {
        needed_by: Option<String>,
    },
    /// What a log shows of its cluster.
    Estimated {
        effect: &'static str,
        estimate: String,
    },
}

/// What becomes of a stream over many triggers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "backlog", rename_all = "snake_case")]
pub enum Pace {
    KeepsUp,
    /// Batches follow each other without a pause, and grow to this length.
    Settles {
        batch: Seconds,
    },
    /// In each hour, the backlog grows by the rows of this much time.
    FallsBehind {
        per_hour: Seconds,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum SkewVerdict {
    Split {
        partitions: usize,
        pieces: usize,
        largest: Bytes,
        cutoff: Bytes,
        target: Bytes,
    },
    /// As an event log records a split: without the sizes.
    Logged {
        partitions: usize,
    },
    Off {
        setting: &'static str,
    },
    UnderThreshold {
        largest: Bytes,
        threshold: Bytes,
    },
    UnderFactor {
        largest: Bytes,
        median: Bytes,
        factor: f64,
    },
    /// A highly compressed map status averaged a partition that is over the cutoff.
    Hidden {
        actual: Bytes,
        reported: Bytes,
        partitions: usize,
        accurate_from: Bytes,
    },
    SideNotSplittable {
        how: JoinType,
        largest: Bytes,
    },
    /// The partition comes from too few map tasks, or is too near the target, to make two pieces.
    OnePiece {
        largest: Bytes,
        block: Bytes,
        target: Bytes,
    },
    InputNotAShuffle {
        input: String,
    },
    NeedsExtraShuffle {
        largest: Bytes,
        needed_by: String,
    },
}

impl Verdict {
    pub fn rule(&self) -> &'static str {
        match self {
            Self::Estimated { effect, .. } => effect,
            Self::Analysed { .. } => "analysis",
            Self::Listed { .. } => "file listing",
            Self::PushedDown { .. } => "pushdown",
            Self::Strided { .. } => "JDBC partitions",
            Self::Triggered { .. } => "trigger",
            Self::FilesPacked { .. } => "file packing",
            Self::JoinChosen { .. } => "join choice",
            Self::JoinRevisited { .. } => "AQE join switch",
            Self::SkewJoin { .. } => "AQE skew join",
            Self::Rebalanced { .. } => "AQE rebalance",
            Self::Coalesced { .. } | Self::CoalescingOff { .. } | Self::CountFixed { .. } => "AQE coalescing",
            Self::ReadLocally { .. } | Self::NotReadLocally { .. } => "AQE local read",
        }
    }

    pub fn skew(&self) -> Option<&SkewVerdict> {
        match self {
            Self::SkewJoin { outcome, .. } | Self::Rebalanced { outcome } => Some(outcome),
            _ => None,
        }
    }

    pub fn skewed_partitions(&self) -> usize {
        match self.skew() {
            Some(SkewVerdict::Split { partitions, .. } | SkewVerdict::Logged { partitions }) => *partitions,
            _ => 0,
        }
    }
}

fn write_reason(f: &mut fmt::Formatter<'_>, reason: &Reason) -> fmt::Result {
    let known = |measured: bool| if measured { "measures" } else { "is estimated at" };
    match *reason {
        Reason::Hinted => write!(f, "a hint asks for it"),
        Reason::Small { side, size, threshold, measured } => {
            write!(f, "the {side} side {} {size}, within the {threshold} broadcast threshold", known(measured))
        }
        Reason::TooLarge { side, size, threshold, measured } => {
            write!(f, "the {side} side {} {size}, over the {threshold} broadcast threshold", known(measured))
        }
        Reason::Sparse { side } => write!(f, "the {side} side is small, but most shuffle partitions are empty"),
        Reason::Hashable => write!(f, "one side's partitions are small enough to hash"),
        Reason::BroadcastOff => write!(f, "automatic broadcasts are off"),
        Reason::NeitherSideMayBeCopied => write!(f, "a full outer join can broadcast neither side"),
        Reason::OnlyALoop => write!(f, "without an equality, Spark has no other way to run this type of join"),
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Estimated { estimate, .. } => f.write_str(estimate),
            Self::Analysed { what, time } => write!(f, "adding {what} takes the driver {time}"),
            Self::Listed { files, folders, tasks, time } => {
                write!(f, "{} in {}, listed by ", counted(*files, "file"), counted(*folders, "folder"))?;
                match tasks {
                    0 => write!(f, "the driver in {time}"),
                    _ => write!(f, "a job of {}", counted(*tasks, "task")),
                }
            }
            Self::PushedDown { columns, read, stored } => {
                write!(f, "the filter on {} leaves {read} of {stored} rows to read", columns.join(" and "))
            }
            Self::Strided { tasks: 1, rows, .. } => write!(f, "one task reads all {rows} rows"),
            Self::Strided { tasks, most, rows } => write!(f, "one of {tasks} strides holds {most} of the {rows} rows"),
            Self::Triggered { trigger, batch, pace } => {
                write!(f, "a batch takes {batch} and the trigger is {trigger}, so ")?;
                match pace {
                    Pace::KeepsUp => write!(f, "the stream keeps up"),
                    Pace::Settles { batch } => write!(f, "batches grow until each takes {batch}"),
                    Pace::FallsBehind { per_hour } => write!(f, "the backlog grows by {per_hour} of rows in each hour"),
                }
            }
            Self::FilesPacked { files, tasks, split } => {
                write!(f, "{} packed into {} of up to {split}", counted(*files, "file"), counted(*tasks, "task"))
            }
            Self::JoinChosen { algorithm, reason } => write!(f, "{algorithm}: ").and_then(|()| write_reason(f, reason)),
            Self::JoinRevisited { planned, algorithm, reason } => {
                let change = if planned == algorithm { "stays a" } else { "switched to a" };
                write!(f, "{change} {algorithm}: ").and_then(|()| write_reason(f, reason))
            }
            Self::SkewJoin { side: Some(side), outcome } => write!(f, "{side} side {outcome}"),
            Self::SkewJoin { side: None, outcome } | Self::Rebalanced { outcome } => outcome.fmt(f),
            Self::Coalesced { partitions, tasks, target } if tasks < partitions => {
                write!(f, "{partitions} partitions merged into {}, aiming at {target} each", counted(*tasks, "range"))
            }
            Self::Coalesced { partitions, target, .. } => {
                write!(f, "not coalesced: no two neighbours among {partitions} partitions fit in the {target} target")
            }
            Self::CoalescingOff { setting } => write!(f, "not coalesced: {setting} is false"),
            Self::CountFixed { partitions } => {
                write!(f, "not coalesced: the job asks for exactly {partitions} partitions")
            }
            Self::ReadLocally { tasks } => {
                write!(f, "read by map task in {}, so keys no longer matter", counted(*tasks, "task"))
            }
            Self::NotReadLocally { needed_by: Some(operator) } => {
                write!(f, "read by key: {operator} relies on the partitioning")
            }
            Self::NotReadLocally { needed_by: None } => {
                write!(f, "read by key: spark.sql.adaptive.localShuffleReader.enabled is false")
            }
        }
    }
}

impl fmt::Display for SkewVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !matches!(self, Self::Split { .. } | Self::Logged { .. }) {
            write!(f, "not split: ")?;
        }
        match self {
            Self::Split { partitions, pieces, largest, cutoff, target } => write!(
                f,
                "split: {} over {cutoff} (the largest is {largest}) cut into {pieces} pieces, aiming at {target} each",
                counted(*partitions, "partition")
            ),
            Self::Logged { partitions } => write!(f, "split: {}", counted(*partitions, "partition")),
            Self::Off { setting } => write!(f, "{setting} is false"),
            Self::UnderThreshold { largest, threshold } => write!(f, "{largest} is under the {threshold} threshold"),
            Self::UnderFactor { largest, median, factor } => {
                write!(f, "{largest} is under {factor} times the median of {median}")
            }
            Self::Hidden { actual, reported, partitions, accurate_from } => write!(
                f,
                "a partition of {actual} is reported as {reported}, because with {partitions} partitions each map task \
                 averages its blocks under {accurate_from}"
            ),
            Self::SideNotSplittable { how, largest } => {
                write!(f, "a partition has {largest}, but a {how} join cannot split this side")
            }
            Self::OnePiece { largest, block, target } => write!(
                f,
                "{largest} makes only one piece: the target is {target}, and one map task's block of {block} cannot be cut"
            ),
            Self::InputNotAShuffle { input } => write!(f, "the join reads {input}, and not a shuffle of its own"),
            Self::NeedsExtraShuffle { largest, needed_by } => write!(
                f,
                "a partition has {largest}, but {needed_by} relies on the partitioning, so a split would add a shuffle"
            ),
        }
    }
}
