//! The time that it takes to store a table again. That is spent once, so it stands beside a fix's time and not in it.

use std::sync::Arc;

use crate::sim::Simulator;
use crate::spark::conf::MAX_PARTITIONS;
use crate::units::Seconds;
use crate::workload::{Access, Exchange, Op, Table, Workload};

/// A further sentence for the reason of a fix that reads copies of some of `job`'s tables.
pub fn sentence(sim: &Simulator, job: &Workload, fixed: &Workload) -> Option<String> {
    let (tables, copies) = (job.tables(), fixed.tables().into_iter().filter(|copy| copy.access.is_rewritten));
    let of = |copy: Arc<Table>| time(sim, job, tables.iter().find(|table| table.name == copy.name)?, &copy);
    let times: Vec<Seconds> = copies.map(of).collect::<Option<_>>()?;
    (!times.is_empty()).then(|| format!(" Making the copy takes about {}.", times.into_iter().sum::<Seconds>()))
}

fn time(sim: &Simulator, job: &Workload, table: &Table, copy: &Table) -> Option<Seconds> {
    let whole = Table { access: Access { select: None, rdd: None, ..table.access.clone() }, ..table.clone() };
    let mut copying = Workload::new(job.name.clone(), job.conf.clone(), Arc::new(whole));
    let folders = Vec::from_iter(copy.access.partitioned_by.clone());
    let partitions = Some(copy.files.count().min(MAX_PARTITIONS.into()) as u32);
    let shuffle = match &copy.sorted_by {
        Some(order) => Exchange::Range { by: vec![order.clone()], partitions },
        None if folders.is_empty() => Exchange::Repartition { by: Vec::new(), partitions },
        None => Exchange::Rebalance { by: folders.clone() },
    };
    copying.append(Op::Exchange(shuffle)).ok()?;
    copying.append(Op::Write { by: folders }).ok()?;
    let run = sim.run(&copying);
    run.failure.is_none().then_some(run.times.wall)
}
