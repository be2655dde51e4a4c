//! AQE's cutting of skewed partitions, in joins (`OptimizeSkewedJoin`) and rebalances.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::physical::{Origin, Plan, Progress};
use super::requirements::relying_step;
use super::steps::{Kind, Steps};
use crate::run::{SkewVerdict, Verdict};
use crate::sim::Failure;
use crate::sim::shuffle::Shuffle;
use crate::spark::join::{JoinType, Side};
use crate::spark::skew::{self, SkewBounds};
use crate::spark::{Conf, map_status};
use crate::units::{Bytes, Rows};

/// The most tasks that AQE or a cartesian product may make of one stage. A driver cannot track more.
pub const MAX_TASKS: f64 = 2e6;
/// The most blocks of skewed partitions that are sized one by one. Beyond it, each has its expected size.
const BLOCK_BUDGET: usize = 1 << 21;

/// The ranges of map tasks that each partition is cut into. A partition that is not cut is absent.
pub type Pieces = BTreeMap<usize, Vec<Range<usize>>>;

/// The pieces of each side of a join. AQE copies its plan after every stage, and the copies share them.
#[derive(Debug, Clone, Default)]
pub struct Split(pub Arc<[Pieces; 2]>);

impl Split {
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Pieces::is_empty)
    }

    /// Each partition that is cut on either side, with the tasks that it becomes.
    pub fn tasks(&self) -> BTreeMap<usize, usize> {
        let pieces = |side: usize, partition: &usize| self.0[side].get(partition).map_or(1, Vec::len);
        self.0
            .iter()
            .flat_map(Pieces::keys)
            .map(|partition| (*partition, pieces(0, partition) * pieces(1, partition)))
            .collect()
    }
}

/// Decides for each open join whose inputs have finished. Says whether any is split.
pub fn judge_joins(
    plan: &mut Plan,
    steps: &Steps,
    open: &[bool],
    progress: &Progress,
    conf: &Conf,
) -> Result<bool, Failure> {
    let mut split_joins = Vec::new();
    for (index, step) in steps.iter().filter(|&(index, _)| open[index]) {
        let (Kind::Join { join, .. }, Some(algorithm)) = (&step.kind, plan.algorithm(index)) else { continue };
        let streamed = algorithm.broadcast_side().map(Side::other);
        let sides: Vec<Side> = match streamed {
            None if algorithm.is_shuffled() => Side::BOTH.to_vec(),
            Some(side)
                if conf.version.is_from(4, 2)
                    && !conf.local_read
                    && plan.boundary(step.inputs[side as usize]).is_some() =>
            {
                vec![side]
            }
            _ => Vec::new(),
        };
        let input = |side: Side| step.inputs[side as usize];
        let is_own_shuffle =
            |side: Side| plan.0[input(side)].shuffle.as_ref().is_some_and(|spec| spec.origin == Origin::Planner);
        let whole = |outcome| vec![Verdict::SkewJoin { side: None, outcome }];
        let mut split = Split::default();
        let verdicts = if sides.is_empty() {
            Vec::new()
        } else if !conf.skew_join {
            whole(SkewVerdict::Off { setting: "spark.sql.adaptive.skewJoin.enabled" })
        } else if let Some(&side) = sides.iter().find(|&&side| !is_own_shuffle(side)) {
            whole(SkewVerdict::InputNotAShuffle { input: steps.title(input(side)) })
        } else {
            let shuffles: Option<Vec<&Shuffle>> =
                sides.iter().map(|&side| progress.finished_shuffle(input(side))).collect();
            let judge = |(&side, shuffle)| {
                let (pieces, outcome) = judge_side(shuffle, join.how, side, conf);
                Arc::make_mut(&mut split.0)[side as usize] = pieces;
                Verdict::SkewJoin { side: Some(side), outcome }
            };
            sides.iter().zip(shuffles.unwrap_or_default()).map(judge).collect()
        };
        split_joins.extend((!split.is_empty()).then_some(index));
        (plan.0[index].split, plan.0[index].skew_verdicts) = (split, verdicts);
    }
    // Spark rewrites all joins together, and drops the whole rewrite if any of it would need a shuffle.
    let needed_by =
        split_joins.iter().find_map(|&join| relying_step(plan, steps, join)).filter(|_| !conf.force_skew_join);
    for &join in &split_joins {
        let choices = &mut plan.0[join];
        let tasks: f64 = choices.split.tasks().values().map(|&tasks| tasks as f64).sum();
        if let Some(needed_by) = needed_by {
            choices.split = Split::default();
            for verdict in &mut choices.skew_verdicts {
                if let Verdict::SkewJoin { outcome, .. } = verdict {
                    decline(outcome, steps.title(needed_by));
                }
            }
        } else if tasks > MAX_TASKS {
            return Err(too_many_tasks(&format!("AQE would split {}", steps.title(join)), tasks));
        }
    }
    Ok(needed_by.is_none() && !split_joins.is_empty())
}

pub(in crate::sim) fn too_many_tasks(what: &str, tasks: f64) -> Failure {
    Failure(format!("{what} into {} tasks, more than a driver can track", Rows::rounded(tasks)))
}

fn decline(outcome: &mut SkewVerdict, needed_by: String) {
    if let SkewVerdict::Split { largest, .. } = *outcome {
        *outcome = SkewVerdict::NeedsExtraShuffle { largest, needed_by };
    }
}

fn judge_side(shuffle: &Shuffle, how: JoinType, side: Side, conf: &Conf) -> (Pieces, SkewVerdict) {
    let sizes = shuffle.reported(conf);
    let bounds = SkewBounds::new(sizes, conf);
    let largest = Bytes(sizes.iter().copied().max().unwrap_or(0));
    let verdict = if largest.0 <= bounds.cutoff {
        hidden(shuffle, bounds.cutoff, conf).unwrap_or(if largest <= conf.skew_threshold {
            SkewVerdict::UnderThreshold { largest, threshold: conf.skew_threshold }
        } else {
            SkewVerdict::UnderFactor { largest, median: Bytes(bounds.median), factor: conf.skew_factor }
        })
    } else if !how.may_copy(side.other()) {
        SkewVerdict::SideNotSplittable { how, largest }
    } else {
        return cut(shuffle, bounds.cutoff, bounds.target, skew::JOIN_SMALL_FACTOR, conf);
    };
    (Pieces::new(), verdict)
}

/// `OptimizeSkewInRebalancePartitions`: any partition over the advisory size is cut.
pub fn judge_rebalance(shuffle: &Shuffle, needed_by: Option<String>, conf: &Conf) -> (Pieces, SkewVerdict) {
    let (largest, threshold) = (Bytes(shuffle.reported(conf).iter().copied().max().unwrap_or(0)), conf.advisory_size);
    let verdict = if !conf.rebalance_skew {
        SkewVerdict::Off { setting: "spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled" }
    } else if largest <= threshold {
        hidden(shuffle, threshold.0, conf).unwrap_or(SkewVerdict::UnderThreshold { largest, threshold })
    } else if let Some(needed_by) = needed_by {
        SkewVerdict::NeedsExtraShuffle { largest, needed_by }
    } else {
        return cut(shuffle, threshold.0, threshold.0, conf.rebalance_small_factor, conf);
    };
    (Pieces::new(), verdict)
}

/// The verdict for a partition that is over `cutoff` in truth, but not as reported.
fn hidden(shuffle: &Shuffle, cutoff: u64, conf: &Conf) -> Option<SkewVerdict> {
    let (partition, actual) = shuffle.largest();
    let partitions = shuffle.partitions();
    (map_status::is_highly_compressed(partitions, conf) && actual.0 > cutoff).then(|| SkewVerdict::Hidden {
        actual,
        reported: Bytes(shuffle.reported(conf)[partition]),
        partitions,
        accurate_from: conf.accurate_block_threshold,
    })
}

fn cut(shuffle: &Shuffle, cutoff: u64, target: u64, small_factor: f64, conf: &Conf) -> (Pieces, SkewVerdict) {
    // AQE plans again after every stage, but a finished shuffle's sizes and its one reader stay.
    shuffle.cut.get_or_init(|| cut_anew(shuffle, cutoff, target, small_factor, conf)).clone()
}

fn cut_anew(shuffle: &Shuffle, cutoff: u64, target: u64, small_factor: f64, conf: &Conf) -> (Pieces, SkewVerdict) {
    let reported = shuffle.reported(conf);
    let skewed: Vec<usize> = (0..reported.len()).filter(|&partition| reported[partition] > cutoff).collect();
    let piece_starts = |partition: usize| {
        if skewed.len().saturating_mul(shuffle.maps()) <= BLOCK_BUDGET {
            return skew::piece_starts(&shuffle.reported_blocks(partition, conf), target, small_factor);
        }
        let (firsts, sizes) = shuffle.reported_stretches(partition, target, conf);
        skew::piece_starts(&sizes, target, small_factor).into_iter().map(|stretch| firsts[stretch]).collect()
    };
    let (mut pieces, mut count) = (Pieces::new(), 0);
    for &partition in &skewed {
        let starts = piece_starts(partition);
        if starts.len() > 1 {
            count += starts.len();
            let ends = starts[1..].iter().copied().chain([shuffle.maps()]);
            pieces.insert(partition, starts.iter().copied().zip(ends).map(|(start, end)| start..end).collect());
        }
        if count as f64 > MAX_TASKS {
            break;
        }
    }
    let worst = skewed.iter().copied().min_by_key(|&partition| Reverse(reported[partition])).unwrap_or(0);
    let (largest, target) = (Bytes(reported[worst]), Bytes(target));
    let verdict = match pieces.len() {
        0 => {
            let block = Bytes(shuffle.reported_blocks(worst, conf).into_iter().max().unwrap_or(0));
            SkewVerdict::OnePiece { largest, block, target }
        }
        partitions => SkewVerdict::Split { partitions, pieces: count, largest, cutoff: Bytes(cutoff), target },
    };
    (pieces, verdict)
}
