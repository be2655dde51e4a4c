//! How a scan packs files into tasks (`FilePartition`). Equal files are packed by arithmetic, not one by one.

use std::cmp::Reverse;

use super::Conf;

/// Files of one size that are listed one after another.
#[derive(Debug, Clone, Copy)]
pub struct Alike {
    pub count: u64,
    pub size: u64,
}

/// The same part of each of `files` files, from the one numbered `file` on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    /// The scan task that reads it.
    pub task: usize,
    pub file: u64,
    pub files: u64,
    pub offset: u64,
    pub length: u64,
}

/// The most bytes that one piece holds, and that one task is filled to.
pub fn split_size(files: &[Alike], conf: &Conf) -> u64 {
    let open = conf.file_open_cost.0;
    let load = |alike: &Alike| u128::from(alike.count) * (u128::from(alike.size) + u128::from(open));
    let total: u128 = files.iter().filter(|alike| alike.size > 0).map(load).sum();
    let per_slot = total / u128::from(conf.min_file_partitions.unwrap_or(conf.first_parallelism()));
    (per_slot.max(open.into()).min(conf.max_partition_bytes.0.into()) as u64).max(1)
}

/// The pieces of the files, in the order of their tasks.
pub fn pack(files: &[Alike], splittable: bool, conf: &Conf) -> Vec<Piece> {
    let (split, open) = (split_size(files, conf), conf.file_open_cost.0);
    let (mut pieces, mut first) = (Vec::new(), 0);
    for &Alike { count, size } in files {
        let rest = if splittable { size % split } else { size };
        for file in first..first + if rest < size { count } else { 0 } {
            let offsets = (0..size - rest).step_by(split as usize);
            pieces.extend(offsets.map(|offset| Piece { task: 0, file, files: 1, offset, length: split }));
        }
        pieces.extend((rest > 0).then_some(Piece {
            task: 0,
            file: first,
            files: count,
            offset: size - rest,
            length: rest,
        }));
        first += count;
    }
    pieces.sort_by_key(|piece| Reverse(piece.length));
    let packed = fill(&pieces, split, open);
    match conf.max_file_partitions {
        Some(most) if packed.last().is_some_and(|last| last.task >= most as usize) => {
            let loads = pieces.iter().map(|piece| piece.length.saturating_add(open).saturating_mul(piece.files));
            fill(&pieces, loads.fold(0, u64::saturating_add).div_ceil(most.into()), open)
        }
        _ => packed,
    }
}

fn fill(pieces: &[Piece], capacity: u64, open: u64) -> Vec<Piece> {
    let (mut packed, mut task, mut load) = (Vec::new(), 0, 0_u64);
    for mut left in pieces.iter().copied() {
        let each = left.length.saturating_add(open);
        while left.files > 0 {
            if load > 0 && load.saturating_add(left.length) > capacity {
                (task, load) = (task + 1, 0);
            }
            // A task takes its first piece however large, and the cost of opening a file counts only for later ones.
            let files = (1 + capacity.saturating_sub(load.saturating_add(left.length)) / each).min(left.files);
            packed.push(Piece { task, files, ..left });
            load = load.saturating_add(each.saturating_mul(files));
            left = Piece { file: left.file + files, files: left.files - files, ..left };
        }
    }
    packed
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equal_files_are_packed_as_they_are_one_by_one(
            count in 1..200_u64,
            kib in prop_oneof![1..9000_u64, 1..600_000_u64],
            splittable: bool,
            max_file_partitions in prop::option::of(1..50_u32),
        ) {
            let (conf, size) = (Conf { max_file_partitions, ..Conf::default() }, kib << 10);
            let spelt_out = |files: &[Alike]| -> Vec<Piece> {
                let each = |piece: Piece| (piece.file..piece.file + piece.files).map(move |file| Piece { file, files: 1, ..piece });
                pack(files, splittable, &conf).into_iter().flat_map(each).collect()
            };
            prop_assert_eq!(spelt_out(&[Alike { count, size }]), spelt_out(&vec![Alike { count: 1, size }; count as usize]));
        }
    }
}
