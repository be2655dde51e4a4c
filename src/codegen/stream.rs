//! What starts a job whose rows are a stream.

use super::program::{OutputMode, Stream};
use crate::units::counted;
use crate::workload::{NodeId, Op, Workload};

pub fn of(job: &Workload, settings: &[(String, String)]) -> Option<Stream> {
    let milliseconds = (job.trigger(job.root())?.0 * 1000.0).round() as u64;
    let trigger = match milliseconds % 1000 {
        0 => counted(milliseconds / 1000, "second"),
        _ => counted(milliseconds, "millisecond"),
    };
    let needs_new_checkpoint = settings.iter().any(|(name, _)| name == "spark.sql.shuffle.partitions");
    let sorts = |&node: &NodeId| matches!(job[node].op, Op::Sort { .. }) && job.trigger(node).is_some();
    let mode = match job.is_stateful() {
        false => OutputMode::Append,
        true if job.live().iter().any(sorts) => OutputMode::Complete,
        true => OutputMode::Update,
    };
    Some(Stream { trigger, mode, needs_new_checkpoint })
}
