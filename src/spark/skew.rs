//! When AQE calls a partition skewed, and how it cuts one (`OptimizeSkewedJoin`, `ShufflePartitionsUtil`).

use super::{Conf, map_status};

/// A piece of a skewed join partition is fused with its neighbour when under this share of the target.
pub const JOIN_SMALL_FACTOR: f64 = 0.2;

/// The bounds that one side of a join is judged by.
#[derive(Debug, Clone, Copy)]
pub struct SkewBounds {
    pub median: u64,
    /// A partition must be above this: both the threshold and the factor times the median.
    pub cutoff: u64,
    /// The size that pieces aim for.
    pub target: u64,
}

impl SkewBounds {
    pub fn new(sizes: &[u64], conf: &Conf) -> Self {
        let median = map_status::median(sizes);
        let cutoff = conf.skew_threshold.0.max((median as f64 * conf.skew_factor) as u64);
        let ordinary = sizes.iter().filter(|&&size| size <= cutoff);
        let (count, total) = ordinary.fold((0, 0), |(count, total), &size| (count + 1, total + u128::from(size)));
        Self { median, cutoff, target: conf.advisory_size.0.max((total / count.max(1)) as u64) }
    }
}

/// The first map task of each piece. A cut never goes through one map task's block.
pub fn piece_starts(blocks: &[u64], target: u64, small_factor: f64) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut previous: Option<u64> = None;
    let mut close = |start: usize, size: u64| {
        let small = |size: u64| (size as f64) < target as f64 * small_factor;
        previous = Some(match previous {
            Some(last) if ((last + size) as f64) < target as f64 * 1.2 || small(last) || small(size) => last + size,
            _ => {
                starts.push(start);
                size
            }
        });
    };
    let (mut start, mut size) = (0, 0);
    for (map, &block) in blocks.iter().enumerate() {
        if map > 0 && size + block > target {
            close(start, size);
            (start, size) = (map, 0);
        }
        size += block;
    }
    close(start, size);
    starts
}
