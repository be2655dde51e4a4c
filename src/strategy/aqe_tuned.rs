//! AQE with thresholds that suit the job, and with what blinds or blocks it set aside.

use super::aqe::adaptive;
use super::{Given, Rewrite, Strategy, WhyNot};
use crate::sim::plan::Kind;
use crate::spark::map_status;
use crate::units::Bytes;

/// Smaller tasks are mostly overhead.
const SMALLEST_TARGET: Bytes = Bytes::kib(16);

pub struct AqeTuned;

impl Strategy for AqeTuned {
    fn name(&self) -> &'static str {
        "aqe-tuned"
    }

    fn summary(&self) -> &'static str {
        "AQE with thresholds chosen for this job"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let mut rewrites = vec![adaptive(given, "keeps AQE's thresholds, as no others are faster", true)?];
        let can_force = given.job.conf.has("spark.sql.adaptive.forceOptimizeSkewedJoin");
        for force in if can_force && a_step_relies_on_a_join(given) { &[false, true][..] } else { &[false] } {
            for target in targets(given) {
                rewrites.push(tuned(given, target, *force)?);
            }
        }
        Ok(rewrites)
    }
}

/// Partition sizes that give each slot a few tasks, or spread the largest partition over all slots.
fn targets(given: &Given) -> Vec<Bytes> {
    let slots = f64::from(given.job.conf.slots());
    let read =
        given.run.straggling_stage().map_or(0.0, |stage| stage.tasks.iter().map(|task| task.read_bytes.get()).sum());
    let joins = || given.run.joins.iter().flat_map(|join| join.shuffled).flatten();
    let total = joins().map(|shuffle| shuffle.total.get()).fold(read, f64::max);
    let largest = joins().map(|shuffle| shuffle.largest.get()).reduce(f64::max).unwrap_or(total / 4.0);
    let advisory = given.job.conf.advisory_size.get();
    let sizes = [
        (total / slots / 2.0).min(advisory * 4.0),
        (total / slots / 2.0).min(advisory),
        (largest / slots).min(advisory),
    ];
    let mut targets: Vec<Bytes> =
        sizes.map(|size| Bytes::rounded(size.max(SMALLEST_TARGET.get()).log2().floor().exp2())).into();
    targets.sort_by(|a, b| b.cmp(a));
    targets.dedup();
    targets
}

fn tuned(given: &Given, target: Bytes, force: bool) -> Result<Rewrite, WhyNot> {
    let conf = &given.job.conf;
    let has_join = given.run.joins.iter().any(|join| join.planned.is_shuffled());
    let action = match (has_join, force) {
        (false, _) => format!("has AQE aim at partitions of {target}"),
        (true, false) => format!("has AQE cut skewed partitions into pieces of {target}"),
        (true, true) => {
            format!("has AQE cut skewed partitions into pieces of {target}, even at the price of a shuffle")
        }
    };
    let mut rewrite = adaptive(given, &action, true)?
        .choosing(format!("{target} target{}", if force { ", forced" } else { "" }))
        .set("spark.sql.adaptive.advisoryPartitionSizeInBytes", target.spark_text())?
        .set(
            "spark.sql.adaptive.coalescePartitions.minPartitionSize",
            conf.min_partition_size.min(target).spark_text(),
        )?;
    if has_join {
        rewrite = rewrite
            .set(
                "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes",
                conf.skew_threshold.min(target).spark_text(),
            )?
            .set("spark.sql.adaptive.skewJoin.skewedPartitionFactor", conf.skew_factor.min(2.0))?
            .set("spark.sql.adaptive.forceOptimizeSkewedJoin", force || conf.force_skew_join)?;
    }
    if map_status::is_highly_compressed(conf.planned_partitions() as usize, conf)
        && conf.accurate_block_skewed_factor <= 0.0
        && conf.has("spark.shuffle.accurateBlockSkewedFactor")
    {
        rewrite = rewrite.set("spark.shuffle.accurateBlockSkewedFactor", 5)?;
    }
    Ok(rewrite)
}

/// Whether something after a join groups or joins by the same keys, so that a split needs forcing.
fn a_step_relies_on_a_join(given: &Given) -> bool {
    let keys = given.steps.iter().filter_map(|(_, step)| match &step.kind {
        Kind::Join { join, .. } => Some((true, &join.on)),
        Kind::Final { aggregate, .. } => Some((false, &aggregate.by)),
        Kind::Window { by, .. } => Some((false, by)),
        _ => None,
    });
    let keys: Vec<_> = keys.collect();
    let is_relied_on = |index: usize, on: &[String]| {
        keys[index + 1..].iter().any(|(_, later)| on.iter().all(|key| later.contains(key)))
    };
    keys.iter().enumerate().any(|(index, (is_join, on))| *is_join && is_relied_on(index, on))
}
