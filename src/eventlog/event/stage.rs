//! The parts of events that describe stages, RDDs and cached blocks.

use serde::Deserialize;

use super::{Count, json};
use crate::eventlog::names;
use crate::eventlog::query::AccumulatorId;
use crate::units::Bytes;

#[derive(Deserialize)]
pub(super) struct StageEvent {
    #[serde(rename = "Stage Info")]
    pub info: StageInfo,
}

#[derive(Deserialize)]
pub struct StageInfo {
    #[serde(rename = "Stage ID")]
    pub id: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    pub attempt: u32,
    #[serde(rename = "Stage Name", default)]
    pub name: String,
    #[serde(rename = "Number of Tasks", default)]
    pub tasks: u32,
    #[serde(rename = "RDD Info", default)]
    pub rdds: Vec<Rdd>,
    #[serde(rename = "Parent IDs")]
    pub parents: Option<Vec<u32>>,
    #[serde(rename = "Submission Time")]
    pub start: Option<i64>,
    #[serde(rename = "Completion Time")]
    pub end: Option<i64>,
    #[serde(rename = "Failure Reason")]
    pub failure: Option<String>,
    #[serde(rename = "Accumulables", default)]
    pub accumulators: Vec<Accumulator>,
}

#[derive(Deserialize)]
pub struct Accumulator {
    #[serde(rename = "ID")]
    pub id: AccumulatorId,
}

#[derive(Deserialize)]
pub struct Rdd {
    #[serde(rename = "RDD ID")]
    pub id: u32,
    /// JSON inside a string.
    #[serde(rename = "Scope")]
    scope: Option<String>,
    #[serde(rename = "Storage Level", default)]
    level: StorageLevel,
    #[serde(rename = "Number of Partitions", default)]
    pub partitions: u32,
    #[serde(rename = "Memory Size", default)]
    pub memory: Count,
    #[serde(rename = "Disk Size", default)]
    pub disk: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StorageLevel {
    #[serde(rename = "Use Disk")]
    disk: bool,
    #[serde(rename = "Use Memory")]
    memory: bool,
}

impl Rdd {
    pub fn is_cached(&self) -> bool {
        self.level.disk || self.level.memory
    }

    pub fn scope(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Scope {
            name: String,
        }
        json::<Scope>(self.scope.as_ref()?).map(|scope| names::operator(&scope.name))
    }
}

/// A cached partition of an RDD.
pub struct Block {
    pub rdd: u32,
    pub partition: u32,
    pub memory: Bytes,
    pub disk: Bytes,
}

#[derive(Deserialize)]
pub(super) struct BlockEvent {
    #[serde(rename = "Block Updated Info")]
    pub info: BlockUpdate,
}

/// A block event has the sizes beside the id. A task's metrics have them under `Status`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct BlockUpdate {
    #[serde(rename = "Block ID")]
    id: String,
    #[serde(rename = "Status")]
    status: Option<Box<BlockUpdate>>,
    #[serde(rename = "Memory Size")]
    memory: Count,
    #[serde(rename = "Disk Size")]
    disk: Count,
}

impl BlockUpdate {
    pub(super) fn cached(&self) -> Option<Block> {
        let (rdd, partition) = self.id.strip_prefix("rdd_")?.split_once('_')?;
        let sizes = self.status.as_deref().unwrap_or(self);
        let (memory, disk) = (Bytes(sizes.memory.0), Bytes(sizes.disk.0));
        Some(Block { rdd: rdd.parse().ok()?, partition: partition.parse().ok()?, memory, disk })
    }
}
