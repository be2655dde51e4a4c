//! The size of a cluster under dynamic allocation, where only `maxExecutors` is a cap.

use super::limits;
use crate::problem::Problem;
use crate::spark::conf::MAX_EXECUTORS;
use crate::workload::Workload;

/// Gives the job as many executors as dynamic allocation may grow to. Without a cap, that is what its tasks can use.
pub(super) fn size(job: &mut Workload) -> Result<(), Problem> {
    let conf = &job.conf;
    if !conf.dynamic_allocation && conf.instances == Some(0) && job.log.as_ref().is_none_or(|log| log.conf != *conf) {
        return Err(Problem::new("`spark.executor.instances` is 0, which needs dynamic allocation")
            .hint("give at least 1 executor, or set spark.dynamicAllocation.enabled=true"));
    }
    if !job.allocates() {
        return Ok(());
    }
    let (first, room) = (conf.first_executors(), (limits::SLOTS / conf.executor_slots()).min(MAX_EXECUTORS));
    let size = match conf.max_executors {
        Some(most) if most <= room => most,
        _ => (most_tasks(job).div_ceil(conf.executor_slots().into()).min(room.into()) as u32).max(first),
    };
    job.conf.executors = size.clamp(1, MAX_EXECUTORS);
    Ok(())
}

/// The most tasks that can wait at one time: those of all scans, or of one stage.
fn most_tasks(job: &Workload) -> u128 {
    let of_inputs = match &job.log {
        Some(log) => log.stages.iter().map(|stage| stage.task_count(job.scale).0 as u128).max().unwrap_or(0),
        None => job.tables().iter().map(|table| limits::scan_tasks(table, &job.conf)).sum(),
    };
    let asked = job.live().into_iter().filter_map(|node| job[node].op.partitions());
    asked.chain([job.conf.planned_partitions()]).map(u128::from).fold(of_inputs, u128::max)
}
