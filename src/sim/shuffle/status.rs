//! The sizes that a shuffle's map tasks report, as expected values over blocks whose rows vary by chance.

use super::matrix::Matrix;
use crate::spark::{Conf, hash, map_status};

/// Rounding up to a power of 1.1 adds this much on average: 0.1 / ln 1.1.
const MEAN_ROUNDING: f64 = 1.049_206;

/// How the map tasks of one class report: blocks under `accurate_from` as their `mean`.
#[derive(Debug, Clone, Copy, Default)]
struct Reporting {
    accurate_from: f64,
    mean: f64,
    /// The blocks that share the mean.
    averaged: f64,
}

#[derive(Debug)]
pub struct Statuses {
    pub partitions: Vec<u64>,
    classes: Vec<Reporting>,
}

impl Statuses {
    pub fn new(matrix: &Matrix, conf: &Conf) -> Self {
        let count = matrix.spread.len();
        let averages = map_status::is_highly_compressed(count, conf);
        let reporting =
            |share: f64| if averages { Reporting::averaging(matrix, share, conf) } else { Reporting::default() };
        let classes: Vec<Reporting> = matrix.maps.classes.iter().map(|class| reporting(class.mean)).collect();
        let mut sums = vec![0.0; count];
        for (class, reporting) in matrix.maps.classes.iter().zip(&classes) {
            for (partition, sum) in sums.iter_mut().enumerate() {
                *sum += class.tasks * reporting.block(matrix, partition, class.mean * matrix.spread[partition]);
            }
        }
        // Located rows in an averaged block raise the mean that their map task reports for all of its blocks.
        let mut smeared = 0.0;
        for each in &matrix.located {
            let (partition, map) = (each.partition as usize, each.map as usize);
            let (reporting, spread) = (&classes[matrix.maps.of[map] as usize], matrix.spread_rows(partition, map));
            if matrix.size(partition, spread + each.rows) < reporting.accurate_from && reporting.averaged >= 1.0 {
                smeared += each.rows * matrix.row_bytes[partition];
            } else {
                sums[partition] +=
                    quantised(matrix, partition, spread + each.rows) - reporting.block(matrix, partition, spread);
            }
        }
        Self {
            partitions: sums.into_iter().map(|sum| (sum + smeared / count as f64).round() as u64).collect(),
            classes,
        }
    }

    pub fn blocks(&self, matrix: &Matrix, partition: usize) -> Vec<u64> {
        let classes = self.classes.iter().zip(&matrix.maps.classes);
        let by_class: Vec<u64> = classes
            .map(|(own, class)| own.block(matrix, partition, class.mean * matrix.spread[partition]) as u64)
            .collect();
        // A mean between two steps of the scale is of blocks that report the one or the other.
        let step = |&mean: &u64| {
            let [below, above] = steps_around(mean);
            (below, above, ((mean - below) as f64 / (above - below).max(1) as f64 * f64::from(u32::MAX)) as u32)
        };
        let steps: Vec<(u64, u64, u32)> = by_class.iter().map(step).collect();
        let report = |(map, &class): (usize, &u32)| {
            let (below, above, chance) = steps[class as usize];
            if chance > 0 && (hash::int(map as i32, partition as i32) as u32) < chance { above } else { below }
        };
        let mut blocks: Vec<u64> = matrix.maps.of.iter().enumerate().map(report).collect();
        for each in matrix.located_in(partition) {
            let map = each.map as usize;
            let rows = each.rows + matrix.spread_rows(partition, map);
            blocks[map] = self.classes[matrix.maps.of[map] as usize].block(matrix, partition, rows) as u64;
        }
        blocks
    }
}

impl Reporting {
    fn averaging(matrix: &Matrix, share: f64, conf: &Conf) -> Self {
        let blocks = matrix
            .spread
            .iter()
            .enumerate()
            .map(|(partition, rows)| (matrix.filled(share * rows), matrix.size(partition, share * rows)));
        let blocks: Vec<(f64, f64)> = blocks.collect();
        let typical: Vec<u64> =
            blocks.iter().map(|&(filled, size)| if filled < 0.5 { 0 } else { size as u64 }).collect();
        let accurate_from = map_status::accurate_threshold(&typical, conf) as f64;
        let small = blocks.iter().filter(|&&(_, size)| size < accurate_from);
        let (averaged, bytes) =
            small.fold((0.0, 0.0), |(count, bytes), (filled, size)| (count + filled, bytes + filled * size));
        Self { accurate_from, mean: if averaged > 0.0 { bytes / averaged } else { 0.0 }, averaged }
    }

    /// The expected report for a block with a mean of `rows`.
    fn block(&self, matrix: &Matrix, partition: usize, rows: f64) -> f64 {
        if self.averaged >= 1.0 && matrix.size(partition, rows) < self.accurate_from {
            return matrix.filled(rows) * self.mean;
        }
        quantised(matrix, partition, rows)
    }
}

/// The sizes that a map status can report on either side of `size`, or `size` itself.
fn steps_around(size: u64) -> [u64; 2] {
    let above = map_status::quantised(size);
    if above > size { [map_status::size_of_code(map_status::code(size) - 1), above] } else { [size; 2] }
}

/// The expected size of a block after its trip through one byte. A small block's size varies over several
/// steps of the scale; a large one's stays on one, or falls either side of one edge.
fn quantised(matrix: &Matrix, partition: usize, rows: f64) -> f64 {
    let size = matrix.size(partition, rows);
    if rows < 800.0 && size < map_status::size_of_code(u8::MAX) as f64 {
        return matrix.filled(rows) * size * MEAN_ROUNDING;
    }
    let code = map_status::code(size as u64);
    let [below, step, above] =
        [code.saturating_sub(1), code, code.saturating_add(1)].map(|code| map_status::size_of_code(code) as f64);
    // A logistic curve with this slope is within 0.01 of the normal one.
    let beyond = |distance: f64| 1.0 / (1.0 + (1.702 * distance * rows.sqrt() / size).exp());
    step + (above - step) * beyond(step - size) - (step - below) * beyond(size - below)
}
