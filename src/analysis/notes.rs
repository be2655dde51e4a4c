//! What the user should know beside a result.

use crate::spark::{Conf, Version, memory};
use crate::units::{Bytes, counted};
use crate::workload::{JdbcRead, Shortfall, Workload};

pub fn of(job: &Workload) -> Vec<String> {
    let ignored = job.conf.ignored.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let mut notes = job.log.as_ref().map(|log| log.notes.clone()).unwrap_or_default();
    notes.extend((!ignored.is_empty()).then(|| format!("accepted, but not modelled: {ignored}")));
    if let Some(log) = job.log.as_ref().filter(|log| !matches!(log.shortfall, Some(Shortfall::Failed(_)))) {
        notes.extend((log.modelled < 0.995).then(|| format!(
            "{:.0}% of the log's task time is modelled; the rest keeps its recorded tasks, which only the cluster and \
             the scale change",
            log.modelled * 100.0
        )));
        let version = job.conf.version;
        notes.extend((version < Version::V3 && log.modelled > 0.0).then(|| {
            format!("changes follow the rules of Spark {}, with the settings and defaults of {version}", Version::V3)
        }));
        notes.extend((log.local && job.conf.executor_slots() > log.conf.executor_slots()).then(|| {
            let processors = counted(log.conf.executor_slots(), "processor");
            format!(
                "the further slots share the {processors} that this local log shows; --num-executors adds processors"
            )
        }));
        notes.extend(cache_shortfall(job));
    }
    notes.extend(allocation(job));
    let is_ignored = |read: &JdbcRead| read.fetch_size.is_some_and(|rows| rows > 0) && read.ignores_fetch_size();
    notes.extend(job.tables().iter().filter(|table| table.access.jdbc().is_some_and(is_ignored)).map(|table| {
        format!(
            "MySQL's driver ignores the fetch size of {}; if your job sets useCursorFetch, say `cursor_fetch = true`",
            table.name
        )
    }));
    notes
}

/// What dynamic allocation makes of the count of executors.
fn allocation(job: &Workload) -> Option<String> {
    let (conf, most) = (&job.conf, counted(job.conf.executors, "executor"));
    if !conf.dynamic_allocation {
        return job.log.as_ref().filter(|log| log.conf.dynamic_allocation).map(|_| {
            format!(
                "the log had dynamic allocation, and this is a fixed cluster of {most}; Spark gives one only with \
                 --conf spark.dynamicAllocation.enabled=false"
            )
        });
    }
    let limit = match conf.max_executors {
        Some(limit) if limit < conf.asked_executors() => {
            "; its first count is over its maxExecutors, which Spark refuses on YARN"
        }
        Some(limit) if limit <= conf.executors => "",
        _ => ", which is all that the job can use; set spark.dynamicAllocation.maxExecutors to what the cluster has",
    };
    let first = conf.first_executors();
    job.allocates().then(|| format!("dynamic allocation starts with {first} and can grow to {most}{limit}"))
}

/// What the executors can keep in their caches.
pub fn cache_room(conf: &Conf) -> f64 {
    memory::storage_pool(conf) * f64::from(conf.executors)
}

/// The room that keeps as much of a logged job's cached data in memory as the log's own cluster did.
pub fn cache_need(job: &Workload) -> f64 {
    job.log.as_ref().map_or(0.0, |log| log.cached.get().min(cache_room(&log.conf)) * job.scale)
}

/// Recomputing a lost cache can cost several times the job, and a log cannot tell how much.
pub fn cache_shortfall(job: &Workload) -> Option<String> {
    let (cached, room) = (job.log.as_ref()?.cached.get() * job.scale, cache_room(&job.conf));
    (room < cache_need(job)).then(|| {
        let [cached, room] = [cached, room].map(Bytes::rounded);
        format!("the job caches about {cached} and this cluster holds {room}, so it may be far slower than predicted")
    })
}
