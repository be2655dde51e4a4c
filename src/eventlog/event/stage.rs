//! The parts of events that describe stages, RDDs and cached blocks.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Count, json};
use crate::eventlog::names;
use crate::eventlog::query::{AccumulatorId, metric};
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
    #[serde(rename = "Accumulables", default, deserialize_with = "accumulators")]
    pub accumulators: Vec<Accumulator>,
}

pub struct Accumulator {
    pub id: AccumulatorId,
    /// Its name and value, if it is one of [`metric::PER_STAGE`].
    pub total: Option<(&'static str, u64)>,
}

fn accumulators<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<Accumulator>, D::Error> {
    #[derive(Deserialize)]
    struct Logged<'a> {
        #[serde(rename = "ID")]
        id: AccumulatorId,
        #[serde(rename = "Name", borrow)]
        name: Option<&'a RawValue>,
        #[serde(rename = "Value", borrow)]
        value: Option<&'a RawValue>,
    }
    let total = |logged: &Logged| {
        let name = metric::plain(logged.name?.get().trim_matches('"'));
        let name = metric::PER_STAGE.into_iter().find(|&kept| kept == name)?;
        Some((name, logged.value?.get().trim_matches('"').parse().ok()?))
    };
    let all = Vec::<Logged>::deserialize(json)?;
    Ok(all.iter().map(|logged| Accumulator { id: logged.id, total: total(logged) }).collect())
}

#[derive(Deserialize)]
pub struct Rdd {
    #[serde(rename = "RDD ID")]
    pub id: u32,
    #[serde(rename = "Name", default, deserialize_with = "kind")]
    pub kind: RddKind,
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

#[derive(Clone, Copy, Default, PartialEq)]
pub enum RddKind {
    Jdbc,
    Python,
    #[default]
    Other,
}

/// An RDD is named after its class, unless it has a path or a whole plan for a name.
fn kind<'de, D: Deserializer<'de>>(json: D) -> Result<RddKind, D::Error> {
    Ok(match <&RawValue>::deserialize(json)?.get().trim_matches('"') {
        "JDBCRDD" | "JdbcRDD" => RddKind::Jdbc,
        "PythonRDD" => RddKind::Python,
        _ => RddKind::Other,
    })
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
