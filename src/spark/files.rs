//! How a scan packs files into tasks (`FilePartition`).

use std::cmp::Reverse;

use super::Conf;

/// A part of one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    pub file: usize,
    pub offset: u64,
    pub length: u64,
}

/// The most bytes that one piece holds, and that one task is filled to.
pub fn split_size(sizes: &[u64], conf: &Conf) -> u64 {
    let open = conf.file_open_cost.0;
    let total: u128 = sizes.iter().filter(|&&size| size > 0).map(|&size| u128::from(size) + u128::from(open)).sum();
    let per_slot = total / u128::from(conf.min_file_partitions.unwrap_or(conf.parallelism()));
    (per_slot.max(open.into()).min(conf.max_partition_bytes.0.into()) as u64).max(1)
}

/// The pieces that each scan task reads.
pub fn pack(sizes: &[u64], splittable: bool, conf: &Conf) -> Vec<Vec<Piece>> {
    let (split, open) = (split_size(sizes, conf), conf.file_open_cost.0);
    let mut pieces = Vec::new();
    for (file, &size) in sizes.iter().enumerate().filter(|&(_, &size)| size > 0) {
        let step = if splittable { split } else { size };
        let offsets = (0..size).step_by(step as usize);
        pieces.extend(offsets.map(|offset| Piece { file, offset, length: step.min(size - offset) }));
    }
    pieces.sort_by_key(|piece| Reverse(piece.length));
    let tasks = fill(&pieces, split, open);
    match conf.max_file_partitions {
        Some(most) if tasks.len() > most as usize => {
            let total =
                pieces.iter().fold(0_u64, |total, piece| total.saturating_add(piece.length).saturating_add(open));
            fill(&pieces, total.div_ceil(most.into()), open)
        }
        _ => tasks,
    }
}

fn fill(pieces: &[Piece], capacity: u64, open: u64) -> Vec<Vec<Piece>> {
    let mut tasks: Vec<Vec<Piece>> = Vec::new();
    let mut load = 0_u64;
    for &piece in pieces {
        match tasks.last_mut() {
            Some(task) if load.saturating_add(piece.length) <= capacity => task.push(piece),
            _ => {
                tasks.push(vec![piece]);
                load = 0;
            }
        }
        load = load.saturating_add(piece.length).saturating_add(open);
    }
    tasks
}
