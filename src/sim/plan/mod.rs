//! Spark's planner: logical steps, the physical plan over them, and how AQE has each stage read its shuffles.

mod describe;
mod estimate;
mod lower;
mod physical;
mod reads;
mod requirements;
mod splits;
mod steps;

pub(super) use describe::{stage_name, tree};
pub(super) use physical::{Boundary, Partitioning, Plan, Progress, ShuffleSpec};
pub(super) use reads::{Read, Reads};
pub(super) use splits::{MAX_TASKS, Pieces, too_many_tasks};
pub use steps::{Kind, Predicate, Step, Steps};
