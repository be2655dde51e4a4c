//! The most that input may ask for. Each limit keeps a simulation within seconds and its sums exact.

use crate::problem::Problem;
use crate::spark::Conf;
use crate::spark::conf::MAX_PARTITIONS;
use crate::spark::files::{self, Alike};
use crate::units::{Bytes, Seconds};
use crate::workload::{Files, Table, Workload};

pub const ROWS: u64 = crate::profile::MOST_ROWS;
pub const FILES: u64 = 5_000_000;
pub const FILE_SIZE: Bytes = Bytes::gib(1 << 20);
pub const PAYLOAD: Bytes = Bytes::gib(1);
pub const COMPRESSION: f64 = 10_000.0;
/// Of a Zipf exponent and a lognormal sigma. At this value nearly every row already has one key.
pub const SKEW: f64 = 10.0;
pub const ROW_COST: Seconds = Seconds(3600.0);
pub const TRIGGER: Seconds = Seconds(86_400.0);
pub const COLUMNS: u64 = 100_000;
pub const STEPS: usize = 200;
pub const KEY_COLUMNS: usize = 16;
/// Of a scenario, over all its tables.
pub const KEYS: usize = 10_000;
const SETTINGS: usize = 10_000;
pub const LISTED_KEYS: usize = 10_000;
pub const SLOTS: u32 = 1_000_000;
const ADDED_TASKS: f64 = 5e6;
pub const SCENARIO_SIZE: Bytes = Bytes::mib(10);
pub const HISTOGRAM_SIZE: Bytes = Bytes::gib(2);
pub const HISTOGRAM_LINE: Bytes = Bytes::mib(1);
/// Twenty million keys, with room for a title, a header and a total.
pub const HISTOGRAM_LINES: usize = 20_001_000;

pub fn check_settings(count: usize) -> Result<(), Problem> {
    if count > SETTINGS {
        Err(Problem::new(format!("the file is over the limit of {SETTINGS} settings")))
    } else {
        Ok(())
    }
}

pub fn check_cluster(conf: &Conf) -> Result<(), Problem> {
    if conf.task_cpus > conf.executor_cores {
        let (asked, cores) = (conf.task_cpus, conf.executor_cores);
        return Err(Problem::new(format!("`spark.task.cpus` is {asked}, but an executor has only {cores}"))
            .hint("Spark would never start a task; give the executors more cores"));
    }
    if conf.slots() > SLOTS {
        return Err(Problem::new(format!("the cluster has {} slots, over the limit of {SLOTS}", conf.slots()))
            .hint("use fewer executors or cores"));
    }
    Ok(())
}

pub fn check_log(job: &Workload) -> Result<(), Problem> {
    let stages = job.log.iter().flat_map(|log| &log.stages);
    let tasks: f64 = stages.map(|stage| stage.task_count(job.scale).0 as f64 - stage.tasks.len() as f64).sum();
    if tasks > ADDED_TASKS || job.scale > ROWS as f64 {
        return Err(
            Problem::new(format!("it would add over {ADDED_TASKS} tasks to the log's")).hint("use a smaller scale")
        );
    }
    Ok(())
}

pub fn check_table(table: &Table, conf: &Conf) -> Result<(), Problem> {
    let refuse = |what: String, hint| Err(Problem::new(format!("table `{}` has {what}", table.name)).hint(hint));
    if table.rows < 1.0 {
        return refuse("no rows".to_owned(), "use a larger scale");
    }
    if table.rows > ROWS as f64 {
        return refuse(format!("{:e} rows, over the limit of {ROWS:e}", table.rows), "use fewer rows");
    }
    if let Files::Sized { count, .. } = table.files
        && count > FILES
    {
        return refuse(format!("{count} files, over the limit of {FILES}"), "use fewer, larger files");
    }
    let tasks = file_tasks(table.files, conf);
    if tasks > MAX_PARTITIONS.into() {
        let hint = match table.files {
            Files::Tasks(_) => "give it fewer `partitions`",
            Files::Sized { .. } => "raise `spark.sql.files.maxPartitionBytes`, or use less data",
        };
        return refuse(format!("{tasks} scan tasks, over the limit of {MAX_PARTITIONS}"), hint);
    }
    for (name, key) in &table.keys {
        // Only a run of drawn or unique keys can outgrow its type; listed keys were read as that type.
        let last = key.counts.spans().last().filter(|span| span.keys > 1).map(|span| span.end() - 1);
        if last.is_some_and(|last| last > key.kind.whole_range().1) {
            return refuse(format!("more values of `{name}` than fit in type {}", key.kind), "use a wider `type`");
        }
    }
    Ok(())
}

pub fn scan_tasks(table: &Table, conf: &Conf) -> u128 {
    match table.access.jdbc() {
        Some(read) => read.partitions().into(),
        None => file_tasks(table.files, conf),
    }
}

/// The tasks of a scan before `maxPartitionNum` merges them, without building the pieces of each file.
fn file_tasks(files: Files, conf: &Conf) -> u128 {
    let (count, size, splittable) = match files {
        Files::Tasks(tasks) => return tasks.into(),
        Files::Sized { count, size, splittable } => (count, size.0, splittable),
    };
    let split = files::split_size(&[Alike { count, size }], conf);
    let (whole_pieces, rest) = if splittable || size < split { (size / split, size % split) } else { (1, 0) };
    let rests_per_task = 1 + (split - rest) / rest.saturating_add(conf.file_open_cost.0).max(1);
    let rest_tasks = if rest == 0 { 0 } else { count.div_ceil(rests_per_task) };
    u128::from(count) * u128::from(whole_pieces) + u128::from(rest_tasks)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn counted_scan_tasks_are_those_that_packing_builds(count in 1..200_u64, kib in 1..600_000_u64, splittable: bool) {
            let (conf, size) = (Conf::default(), Bytes::kib(kib));
            let packed = files::pack(&[Alike { count, size: size.0 }], splittable, &conf);
            prop_assert_eq!(file_tasks(Files::Sized { count, size, splittable }, &conf), packed[packed.len() - 1].task as u128 + 1);
        }
    }
}
