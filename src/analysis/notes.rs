//! What the user should know beside a result.

use crate::spark::memory;
use crate::units::Bytes;
use crate::workload::{Log, Workload};

pub fn of(job: &Workload) -> Vec<String> {
    let ignored = job.conf.ignored.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let mut notes = Vec::from_iter((!ignored.is_empty()).then(|| format!("accepted, but not modelled: {ignored}")));
    if let Some(log) = &job.log {
        notes.extend((log.modelled < 0.995).then(|| format!(
            "{:.0}% of the log's task time is modelled; the rest keeps its recorded tasks, which only the cluster and \
             the scale change",
            log.modelled.abs() * 100.0
        )));
        notes.extend(cache_shortfall(job, log));
    }
    notes
}

/// Recomputing a lost cache can cost several times the job, and a log cannot tell how much.
fn cache_shortfall(job: &Workload, log: &Log) -> Option<String> {
    let [room, before] = [&job.conf, &log.conf].map(|conf| memory::execution_pool(conf) * f64::from(conf.executors));
    let cached = log.cached.get() * job.scale;
    (cached > room && cached / room > log.cached.get() / before).then(|| {
        let [cached, room] = [cached, room].map(Bytes::rounded);
        format!("the job caches about {cached} and this cluster holds {room}, so it may be far slower than predicted")
    })
}
