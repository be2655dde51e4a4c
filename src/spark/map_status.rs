//! The block sizes that a map task reports to the driver, which are all that AQE ever sees (`MapStatus`).

use std::sync::LazyLock;

use super::Conf;

/// What each one-byte code stands for: the powers of 1.1, truncated.
static STEPS: LazyLock<[u64; 256]> = LazyLock::new(|| {
    let mut power = 1.0_f64;
    std::array::from_fn(|code| {
        let step = if code == 0 { 0 } else { power as u64 };
        power *= 1.1;
        step
    })
});

/// The byte that stands for a block's size.
pub fn code(size: u64) -> u8 {
    STEPS.partition_point(|&step| step < size).min(255) as u8
}

pub fn size_of_code(code: u8) -> u64 {
    STEPS[usize::from(code)]
}

/// A size after its trip through one byte: up to 10% too large, and never above 33 GiB.
pub fn quantised(size: u64) -> u64 {
    size_of_code(code(size))
}

/// Whether map tasks report one mean for most of their blocks (`HighlyCompressedMapStatus`).
pub fn is_highly_compressed(partitions: usize, conf: &Conf) -> bool {
    partitions > conf.min_partitions_to_highly_compress as usize
}

/// The size from which a highly compressed status reports a block by itself.
pub fn accurate_threshold(blocks: &[u64], conf: &Conf) -> u64 {
    if conf.accurate_block_skewed_factor <= 0.0 || blocks.is_empty() {
        return conf.accurate_block_threshold.0;
    }
    let rank = (conf.max_accurate_skewed_blocks as usize).clamp(1, blocks.len());
    let kth_largest = *blocks.to_vec().select_nth_unstable(blocks.len() - rank).1;
    let skewed = (median(blocks) as f64 * conf.accurate_block_skewed_factor) as u64;
    conf.accurate_block_threshold.0.min(skewed.max(kth_largest))
}

/// What one map task reports for each of its blocks.
pub fn reported(blocks: &[u64], conf: &Conf) -> Vec<u64> {
    if !is_highly_compressed(blocks.len(), conf) {
        return blocks.iter().map(|&size| quantised(size)).collect();
    }
    let threshold = accurate_threshold(blocks, conf);
    let is_averaged = |size: u64| size > 0 && size < threshold;
    let (count, total) =
        blocks.iter().filter(|&&size| is_averaged(size)).fold((0, 0), |(n, sum), size| (n + 1, sum + size));
    blocks.iter().map(|&size| if is_averaged(size) { total / count } else { quantised(size) }).collect()
}

/// Spark's `Utils.median`: zeros count, and the result is at least 1.
pub fn median(sizes: &[u64]) -> u64 {
    if sizes.is_empty() {
        return 1;
    }
    let mut sizes = sizes.to_vec();
    let (middle, even) = (sizes.len() / 2, sizes.len().is_multiple_of(2));
    let (below, &mut upper, _) = sizes.select_nth_unstable(middle);
    let lower = below.iter().copied().max().filter(|_| even).unwrap_or(upper);
    lower.midpoint(upper).max(1)
}
