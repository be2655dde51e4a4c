//! What comes just before a write, which decides its tasks and so its files.

use super::{Given, Rewrite, Strategy, WhyNot};
use crate::units::counted;
use crate::workload::{Exchange, NodeId, Op, Workload};

pub struct Coalesce;
pub struct Repartition;
pub struct Rebalance;

const UNDOES_ORDER: &str = "a shuffle would undo the order of the rows";

/// The columns that have folders, if the job ends by writing files.
fn folders(job: &Workload) -> Result<&Vec<String>, WhyNot> {
    if let Op::Write { by } = &job[job.root()].op { Ok(by) } else { Err("the job writes no files".into()) }
}

/// Has `op` feed the write, in the place of any shuffle or coalesce that does so now.
fn before_write(given: &Given, op: Op, action: String) -> Result<Rewrite, WhyNot> {
    let (job, mut rewrite) = (given.job, Rewrite::new(given.job, action));
    let write = job.root();
    let mut input = job[write].inputs[0];
    match (&job[input].op, &op) {
        (Op::Exchange(now), Op::Exchange(wanted)) if now == wanted => return Ok(rewrite),
        (Op::Coalesce(now), Op::Coalesce(wanted)) if now == wanted => return Ok(rewrite),
        (Op::Exchange(_) | Op::Coalesce(_), _) => input = job[input].inputs[0],
        _ => {}
    }
    if matches!(job[input].op, Op::Sort { .. }) && matches!(op, Op::Exchange(_)) {
        return Err(UNDOES_ORDER.into());
    }
    if matches!(&op, Op::Exchange(shuffle) if shuffle.by().is_empty()) {
        rewrite = rewrite.retry_safe()?;
    }
    let feed = rewrite.plan().push(op, &[input])?;
    rewrite.plan().rework(write, job[write].op.clone(), &[feed])?;
    Ok(rewrite)
}

/// The number of files is part of the result, so a shuffle takes the place of the user's `coalesce` with the same count.
fn keeping_count(given: &Given, node: NodeId) -> Result<Vec<Rewrite>, WhyNot> {
    let job = given.job;
    let Op::Coalesce(tasks) = job[node].op else {
        return Err("the job already shuffles into a set number of files".into());
    };
    if matches!(job[job[node].inputs[0]].op, Op::Sort { .. }) {
        return Err(UNDOES_ORDER.into());
    }
    let action = format!(
        "shuffles into the job's {} in place of its coalesce, so the work before it keeps its tasks",
        counted(tasks, "partition")
    );
    let shuffle = Op::Exchange(Exchange::Repartition { by: Vec::new(), partitions: Some(tasks) });
    Ok(vec![
        Rewrite::new(job, action).choosing(counted(tasks, "partition")).reworking([(node, shuffle)])?.retry_safe()?,
    ])
}

impl Strategy for Coalesce {
    fn name(&self) -> &'static str {
        "coalesce"
    }

    fn summary(&self) -> &'static str {
        "Merge tasks before a write, without a shuffle"
    }

    fn concerns(&self, job: &Workload) -> bool {
        folders(job).is_ok()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        folders(given.job)?;
        let (slots, writers) = (given.job.conf.slots(), given.run.stages.last().map_or(0, |stage| stage.tasks.len()));
        if writers <= slots as usize {
            return Err("the write has no more tasks than there are slots".into());
        }
        let tasks = counted(slots, "task");
        let rewrite = before_write(given, Op::Coalesce(slots), format!("merges the last stage into {tasks}"))?;
        Ok(vec![rewrite.choosing(tasks)])
    }
}

impl Strategy for Repartition {
    fn name(&self) -> &'static str {
        "repartition"
    }

    fn summary(&self) -> &'static str {
        "Shuffle before a write, so that one task fills each folder"
    }

    fn concerns(&self, job: &Workload) -> bool {
        folders(job).is_ok()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let (by, slots) = (folders(given.job)?.clone(), given.job.conf.slots());
        if let Some(node) = given.job.file_count() {
            return keeping_count(given, node);
        }
        let action = match by.is_empty() {
            true => format!("deals the rows out to {} before the write", counted(slots, "task")),
            false => format!("shuffles by {} before the write, so each folder gets one file", by.join(", ")),
        };
        let partitions = by.is_empty().then_some(slots);
        Ok(vec![before_write(given, Op::Exchange(Exchange::Repartition { by, partitions }), action)?])
    }
}

impl Strategy for Rebalance {
    fn name(&self) -> &'static str {
        "rebalance"
    }

    fn summary(&self) -> &'static str {
        "Shuffle before a write, and let AQE size the files"
    }

    fn concerns(&self, job: &Workload) -> bool {
        folders(job).is_ok()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let op = Op::Exchange(Exchange::Rebalance { by: folders(given.job)?.clone() });
        let action = "rebalances before the write, so AQE merges small partitions and splits large ones".to_owned();
        Ok(vec![before_write(given, op, action)?.set("spark.sql.adaptive.enabled", true)?])
    }
}
