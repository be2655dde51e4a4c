//! AQE's merging of small neighbouring partitions (`CoalesceShufflePartitions`, `ShufflePartitionsUtil`).

use std::ops::Range;

#[derive(Debug, Clone, Copy)]
pub struct Coalesce {
    pub advisory: u64,
    /// The number of tasks to aim for when that makes them smaller than `advisory`.
    pub min_count: u64,
    pub min_size: u64,
    /// The most partitions that one task may read.
    pub max_reducers: usize,
}

/// Each partition's size over shuffles that must stay aligned. Those with unequal counts are left as they are.
pub fn summed<'a>(mut shuffles: impl Iterator<Item = &'a [u64]>) -> Option<Vec<u64>> {
    let first = shuffles.next()?.to_vec();
    shuffles.try_fold(first, |sums, sizes| {
        (sums.len() == sizes.len())
            .then(|| sums.iter().zip(sizes).map(|(sum, &size)| sum.saturating_add(size)).collect())
    })
}

impl Coalesce {
    pub fn target(&self, sizes: &[u64]) -> u64 {
        let total = sizes.iter().fold(0_u64, |total, &size| total.saturating_add(size));
        total.div_ceil(self.min_count.max(1)).min(self.advisory).max(self.min_size)
    }

    /// The partitions that each task reads, or `None` if merging would not save a task.
    ///
    /// `sizes` are summed over the shuffles that must stay aligned. Each partition in `split`, which ascends,
    /// was cut up for skew and keeps a range to itself.
    pub fn ranges(&self, sizes: &[u64], split: &[usize]) -> Option<Vec<Range<usize>>> {
        let target = self.target(sizes);
        let mut ranges = Vec::new();
        let mut start = 0;
        for &partition in split {
            ranges.extend(self.walk(sizes, start..partition, target, true));
            ranges.push(partition..partition + 1);
            start = partition + 1;
        }
        ranges.extend(self.walk(sizes, start..sizes.len(), target, !split.is_empty()));
        (ranges.len() < sizes.len()).then_some(ranges)
    }

    fn walk(&self, sizes: &[u64], stretch: Range<usize>, target: u64, may_vanish: bool) -> Vec<Range<usize>> {
        let mut closed: Vec<Range<usize>> = Vec::new();
        let (mut start, mut open_size, mut last_size) = (stretch.start, 0_u64, 0_u64);
        let fits_in_last = |closed: &[Range<usize>], end: usize| {
            closed.last().is_some_and(|last| end - last.start <= self.max_reducers)
        };
        for index in stretch.clone() {
            let size = sizes[index];
            let full = index - start >= self.max_reducers;
            let overflows = index > start && open_size.saturating_add(size) > target;
            if full || overflows && open_size >= self.min_size {
                if open_size > 0 {
                    closed.push(start..index);
                }
                (start, last_size, open_size) = (index, open_size, size);
            } else if overflows && 0 < last_size && last_size < size && fits_in_last(&closed, index) {
                extend_last(&mut closed, index);
                (start, last_size, open_size) = (index, last_size.saturating_add(open_size), size);
            } else {
                open_size = open_size.saturating_add(size);
            }
        }
        if open_size < self.min_size && last_size > 0 && fits_in_last(&closed, stretch.end) {
            extend_last(&mut closed, stretch.end);
        } else if open_size > 0 || closed.is_empty() && !may_vanish {
            closed.push(start..stretch.end);
        }
        closed
    }
}

fn extend_last(ranges: &mut [Range<usize>], end: usize) {
    if let Some(last) = ranges.last_mut() {
        last.end = end;
    }
}
