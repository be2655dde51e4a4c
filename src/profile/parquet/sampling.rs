//! Whole rows from a few row groups.

use parquet::errors::Result;

use super::file::ParquetFile;
use super::{KeyColumn, place};
use crate::profile::cells::Cells;
use crate::profile::listing::Partition;
use crate::profile::sample::{self, Field, Picks, Sample};
use crate::spark::value::{KeyType, Value};

const ROWS: usize = 512;
/// Neighbours are more alike than the rows of a shuffle block, so the rows come from a stretch this long.
const STRETCH: usize = 32_768;
/// Wide rows get a shorter stretch.
const STRETCH_BYTES: usize = 4 << 20;

/// A row group's rows, and the bytes of each before compression.
#[derive(Clone, Copy)]
pub struct Extent {
    pub rows: usize,
    width: f64,
}

impl Extent {
    pub fn of(file: &ParquetFile, group: usize) -> Self {
        let rows = file.rows(group);
        Self { rows, width: file.footer.row_group(group).total_byte_size() as f64 / rows.max(1) as f64 }
    }
}

/// The row groups to sample, as `(file, row group)`, at even steps through the rows.
/// A larger table gets more of them, and so does one whose row groups are not alike.
pub fn places(groups: &[Vec<Extent>]) -> Vec<(usize, usize)> {
    let total =
        |of: &dyn Fn(f64) -> f64| groups.iter().flatten().map(|own| own.rows as f64 * of(own.width)).sum::<f64>();
    let rows = total(&|_| 1.0);
    let mean = total(&|width| width) / rows;
    let deviation = total(&|width| (width - mean).abs()) / rows / mean;
    // Enough to have the mean within about 3%.
    let count = (rows / 25e6).max((deviation / 0.03).powi(2)).clamp(1.0, 32.0).round();
    let (mut places, mut reached) = (Vec::new(), 0.0);
    for (file, groups) in groups.iter().enumerate() {
        for (group, own) in groups.iter().enumerate() {
            reached += own.rows as f64;
            while (places.len() as f64 + 0.5) * rows / count < reached {
                places.push((file, group));
            }
        }
    }
    places
}

/// `times` the usual number of rows from one row group of the table's file number `number`.
pub fn rows(
    file: &ParquetFile,
    (number, group): (usize, usize),
    times: usize,
    keys: &[Vec<KeyColumn>],
    partitions: &[Partition],
) -> Result<Sample> {
    let width = Extent::of(file, group).width as usize;
    let stretch = (times * STRETCH.min(STRETCH_BYTES / width.max(1)).max(1)).min(file.rows(group));
    let count = stretch.min(times * ROWS);
    let keys = keys.iter().map(|columns| place(file, group, columns, stretch)).collect::<Result<Vec<_>>>()?;
    let picks = Picks::new((1..=count).map(|at| at * (stretch / count) - 1).collect(), &keys, file.leaves(), times);
    let mut rows: Vec<(usize, Vec<Field>)> = vec![(number, Vec::new()); picks.all.len()];
    let schema = file.footer.file_metadata().schema_descr();
    let leaves: Vec<usize> = (0..file.leaves()).collect();
    for leaves in leaves.chunk_by(|&a, &b| schema.get_column_root_idx(a) == schema.get_column_root_idx(b)) {
        let mut members: Vec<Vec<Field>> = vec![Vec::new(); rows.len()];
        for &leaf in leaves {
            let mut reader = file.row_reader(group, leaf)?;
            let (kind, is_list) = (reader.leaf.kind, reader.leaf.column.max_rep_level() > 0);
            let (mut cells, mut next) = (Cells::new(kind), 0);
            for (members, &row) in members.iter_mut().zip(&picks.all) {
                reader.read(row - next, 1, &mut cells)?;
                next = row + 1;
                let fields = (0..cells.ids().len()).map(|cell| (kind, cells.value(cell)));
                if is_list {
                    members.push(whole(&fields.filter(|(_, value)| value.is_some()).collect::<Vec<_>>(), true));
                } else {
                    members.extend(fields);
                }
            }
        }
        let is_struct = leaves.len() > 1 || {
            let only = schema.column(leaves[0]);
            only.max_rep_level() == 0 && only.path().parts().len() > 1
        };
        for ((_, row), members) in rows.iter_mut().zip(members) {
            row.extend(if is_struct { vec![whole(&members, false)] } else { members });
        }
    }
    Ok(picks.sample(&rows, partitions))
}

fn whole(members: &[Field], is_list: bool) -> Field {
    let is_filled = members.iter().any(|(_, value)| value.is_some());
    (KeyType::Binary, is_filled.then(|| Value::Bytes(sample::nested(members, is_list).into())))
}
