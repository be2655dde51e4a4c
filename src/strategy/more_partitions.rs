//! The first thing that everyone tries.

use super::{Given, Rewrite, Strategy, WhyNot};
use crate::units::{Bytes, counted};

/// The usual advice for the size of a shuffle partition.
const USUAL_SIZE: Bytes = Bytes::mib(128);
/// Beyond this many, the map statuses burden the driver in ways that the model leaves out.
const MOST: f64 = 100_000.0;

pub struct MorePartitions;

impl Strategy for MorePartitions {
    fn name(&self) -> &'static str {
        "more-partitions"
    }

    fn summary(&self) -> &'static str {
        "The best shuffle partition count, which may be fewer"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        given.require_shuffle()?;
        if given.job.is_stateful() {
            return Err("a checkpoint fixes the number of state partitions; `state-partitions` starts a new one".into());
        }
        let conf = &given.job.conf;
        let (now, slots) = (f64::from(conf.planned_partitions()), f64::from(conf.slots()));
        let written = given.run.stages.iter().map(|stage| stage.tasks.iter().map(|task| task.write_bytes.get()).sum());
        let by_size = (written.fold(0.0, f64::max) / USUAL_SIZE.get() / slots).ceil() * slots;
        let mut guesses = vec![now, slots, 3.0 * slots, by_size, 4.0 * now.min(by_size.max(4.0 * slots))];
        // One partition more than this, and AQE may no longer see skew.
        let visible = f64::from(conf.min_partitions_to_highly_compress);
        guesses.extend((conf.adaptive && guesses.iter().any(|&guess| guess > visible)).then_some(visible));
        let mut counts: Vec<u32> = Vec::new();
        for count in guesses.into_iter().map(|guess| guess.clamp(1.0, MOST.max(now)) as u32) {
            if counts
                .iter()
                .all(|&tried| tried.abs_diff(count) > tried / 4 || f64::from(count) == visible && tried != count)
            {
                counts.push(count);
            }
        }
        let rewrite = |count: u32| {
            let action = match f64::from(count) == now {
                true => format!("keeps {}, as no other count is faster", counted(count, "partition")),
                false => format!("shuffles into {} instead of {now}", counted(count, "partition")),
            };
            let rewrite = Rewrite::new(given.job, action).choosing(counted(count, "partition"));
            match conf.initial_partitions.filter(|_| conf.adaptive && conf.coalesce) {
                Some(_) => rewrite.set("spark.sql.adaptive.coalescePartitions.initialPartitionNum", count),
                None => rewrite.set("spark.sql.shuffle.partitions", count),
            }
        };
        counts.into_iter().map(rewrite).collect()
    }
}
