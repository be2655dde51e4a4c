//! A table that few tasks read, as a gzip file cannot be split.

use std::sync::Arc;

use super::{Given, Rewrite, Strategy, WhyNot, names, operators, some, tables};
use crate::units::counted;
use crate::workload::{Exchange, Files, Op, RowCost, Table, Workload};

pub struct RepartitionRead;
pub struct SplitFiles;

/// Whether it has files that Spark would split if it could, and that leave half of the slots or more idle.
fn is_unsplit(table: &Table, job: &Workload) -> bool {
    let Files::Sized { count, size, splittable: false } = table.files else { return false };
    table.access.is_stored() && size > job.conf.file_open_cost && 2 * count <= job.conf.slots().into()
}

/// The tables that few tasks read, where the user's own code then has to run in those tasks.
fn narrow(job: &Workload) -> Vec<Arc<Table>> {
    let has_code = |&node: &_| matches!(job[node].op, Op::Udf(_)) || job[node].cost != RowCost::default();
    let runs_code =
        |table: &Table| job.live().iter().any(|node| has_code(node) && job.leading_table(*node).name == table.name);
    tables(job, |table| {
        let tasks = match (table.access.jdbc(), table.files) {
            (Some(read), _) => read.partitions().into(),
            (None, Files::Tasks(tasks)) => tasks,
            (None, Files::Sized { .. }) => return is_unsplit(table, job),
        };
        2 * tasks <= job.conf.slots().into() && runs_code(table)
    })
}

impl Strategy for RepartitionRead {
    fn name(&self) -> &'static str {
        "repartition-read"
    }

    fn summary(&self) -> &'static str {
        "Repartition right after a read that has few tasks"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !narrow(job).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let (job, slots) = (given.job, given.job.conf.slots());
        let narrow = some(narrow(job), "no table is read by too few tasks for the work that follows")?;
        let tasks = counted(slots, "task");
        let action = format!("shuffles the rows of {} to {tasks} as soon as they are read", names(&narrow));
        let mut rewrite =
            Rewrite::new(job, action).choosing(tasks).handicapped(Some("the read itself still has few tasks"));
        let is_narrow = |op: &Op| matches!(op, Op::Source(own) if narrow.iter().any(|table| table.name == own.name));
        for (node, scan) in operators(job, |op| is_narrow(op).then(|| op.clone())) {
            let read = rewrite.plan().push(scan, &[])?;
            let shuffle = Exchange::Repartition { by: Vec::new(), partitions: Some(slots) };
            rewrite.plan().rework(node, Op::Exchange(shuffle), &[read])?;
        }
        Ok(vec![rewrite.retry_safe()?])
    }
}

impl Strategy for SplitFiles {
    fn name(&self) -> &'static str {
        "split-files"
    }

    fn summary(&self) -> &'static str {
        "Store files that cannot be split again as files that can"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !tables(job, |table| is_unsplit(table, job)).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let job = given.job;
        let whole = some(tables(job, |table| is_unsplit(table, job)), "no table has few `files` that cannot be split")?;
        let split = |table: &Table| {
            let (bytes, slots) = (table.files.bytes().unwrap_or_default(), u64::from(job.conf.slots()));
            let waves = (bytes / job.conf.max_partition_bytes.get() / slots as f64).ceil().max(1.0) as u64;
            Files::sharing(bytes, (waves * slots).max(table.folders()), true)
        };
        let files = counted(whole.iter().map(|table| split(table).count()).sum::<u64>(), "file");
        let action = format!("reads a copy of {} in {files}, whose one-time making is not counted", names(&whole));
        Ok(vec![Rewrite::new(job, action).choosing(files).changing(&whole, |table| {
            (table.files, table.access.is_rewritten) = (split(table), true);
        })])
    }
}
