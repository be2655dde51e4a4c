//! A table of Parquet files.

mod file;
mod hybrid;
mod leaf;
mod pages;
mod sampling;
mod sinks;
mod unwind;

use parquet::errors::{ParquetError, Result};
use rayon::prelude::*;

use super::cells::{Cells, NULL};
use super::count::{Counter, Part};
use super::listing::Listing;
use super::request::{Wanted, no_column};
use super::sample::{Placement, Sample};
use super::{Progress, Source, in_order, lot, summary};
use crate::problem::Problem;
use crate::spark::value::{KeyType, Value};
use file::ParquetFile;
use sampling::Extent;

/// The rows that are decoded and counted at once.
const BATCH: usize = 2048;

fn damage(what: &str) -> ParquetError {
    ParquetError::General(what.to_owned())
}

pub struct Table<'a> {
    listing: &'a Listing,
    wanted: &'a [Wanted],
    kinds: Vec<KeyType>,
    /// Where whole rows are still to be sampled.
    places: Vec<(usize, usize)>,
    /// Footers can be large, so only those of the first files are kept, and the others are read again.
    opened: Vec<Option<ParquetFile<'a>>>,
    rows: u64,
}

/// Where one file has a wanted column.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Leaf(usize),
    /// In its folder's name. A column that it lacks is NULL, as with Spark's `mergeSchema`.
    Constant(Option<&'a Value>),
}

/// One of a key's columns in one file, and the type in which it is read.
type KeyColumn<'a> = (Origin<'a>, KeyType);

impl<'a> Table<'a> {
    pub fn open(listing: &'a Listing, wanted: &'a [Wanted]) -> Result<Self, Problem> {
        let outlines = in_order(listing.files.par_iter().enumerate().map(|(number, file)| {
            let file = ParquetFile::open(&file.path)?;
            let leaves: Vec<_> = wanted.iter().map(|column| file.find(&column.name).map(|at| file.leaf(at))).collect();
            let groups: Vec<_> = (0..file.footer.num_row_groups()).map(|group| Extent::of(&file, group)).collect();
            Ok::<_, Problem>((leaves, groups, (number < rayon::current_num_threads()).then_some(file)))
        }))?;
        let (leaves, groups, opened): (Vec<_>, Vec<_>, Vec<_>) = outlines.into_iter().collect();
        let rows = groups.iter().flatten().fold(0_u64, |rows, group| rows.saturating_add(group.rows as u64));
        let kind = |(at, column): (usize, &Wanted)| match listing.partition(&column.name) {
            Some(partition) => Ok(partition.kind),
            None => stored_type(listing, column, leaves.iter().map(|leaves| leaves[at].as_ref())),
        };
        let kinds = wanted.iter().enumerate().map(kind).collect::<Result<_, _>>()?;
        Ok(Self { listing, wanted, kinds, places: sampling::places(&groups), opened, rows })
    }

    fn read_file(&self, number: usize, counters: &[Counter], progress: &dyn Progress) -> Result<Vec<Sample>, Problem> {
        let listed = &self.listing.files[number];
        let file = match &self.opened[number] {
            Some(file) => file,
            None => &ParquetFile::open(&listed.path)?,
        };
        let origin = |column: &Wanted| match self.listing.partition(&column.name) {
            Some(partition) => Origin::Constant(partition.values[number].as_ref()),
            None => (file.find(&column.name).filter(|&leaf| !file.leaf(leaf).is_void()))
                .map_or(Origin::Constant(None), Origin::Leaf),
        };
        let origins: Vec<_> = self.wanted.iter().map(origin).collect();
        let key = |counter: &Counter| counter.columns.iter().map(|&at| (origins[at], self.kinds[at])).collect();
        let keys: Vec<Vec<KeyColumn>> = counters.iter().map(key).collect();
        let groups = file.footer.num_row_groups();
        let read_group = |group| {
            for (counter, columns) in counters.iter().zip(&keys) {
                let mut part = Part::new(counter);
                count(file, group, columns, &mut part)?;
                part.finish(lot(number, group));
            }
            progress.advance(listed.size / groups as u64);
            Ok(())
        };
        let places: Vec<_> = self.places.chunk_by(|a, b| a == b).filter(|same| same[0].0 == number).collect();
        let sample = |same: &[_]| sampling::rows(file, same[0], same.len(), &keys, &self.listing.partitions);
        // Sampling takes as long as counting many row groups, so it must not come last.
        let (samples, counted) = rayon::join(
            || in_order(places.into_par_iter().map(|same| file.read(|| sample(same)))),
            || in_order((0..groups).into_par_iter().with_max_len(1).map(|group| file.read(|| read_group(group)))),
        );
        counted.and(samples)
    }
}

impl Source for Table<'_> {
    fn kinds(&self) -> Vec<KeyType> {
        self.kinds.clone()
    }

    fn rows(&self) -> Option<u64> {
        Some(self.rows)
    }

    fn read(&mut self, counters: &[Counter], progress: &dyn Progress) -> Result<Option<Sample>, Problem> {
        let files = (0..self.listing.files.len()).into_par_iter().with_max_len(1);
        let samples = in_order(files.map(|file| self.read_file(file, counters, progress).map(Sample::joined)))?;
        self.places.clear();
        Ok(Some(Sample::joined(samples)))
    }
}

/// The one type that holds a column's values in every file.
fn stored_type<'a>(
    listing: &Listing,
    column: &Wanted,
    leaves: impl Iterator<Item = Option<&'a leaf::Leaf>> + Clone,
) -> Result<KeyType, Problem> {
    let name = &column.name;
    let found = leaves.zip(&listing.files).filter_map(|(leaf, file)| Some((leaf?, file.path.display())));
    let Some((first, first_path)) = found.clone().min_by_key(|(leaf, _)| leaf.is_void()) else {
        let mut names = ParquetFile::open(&listing.files[0].path)?.names();
        names.dedup();
        return Err(no_column(&listing.place, name, names.iter().map(String::as_str).chain(listing.partition_names())));
    };
    let mut kind = first.kind;
    for (leaf, path) in found.filter(|(leaf, _)| !leaf.is_void()) {
        if leaf.column.max_rep_level() > 0 {
            return Err(Problem::new(format!("`{name}` holds a list or a map")).hint("a key has one value in each row"));
        }
        kind = kind.common(leaf.kind).ok_or_else(|| {
            Problem::new(format!("`{name}` is {} in `{first_path}`, but {} in `{path}`", first.kind, leaf.kind))
                .hint("Spark cannot read them as one table either")
        })?;
    }
    match column.given {
        Some(given) if !summary::can_cast(kind, given) => {
            Err(Problem::new(format!("`{name}` is stored as {kind}, and cannot be counted as {given}"))
                .hint("in Parquet, --type can widen a whole number, or turn it or a date into a string"))
        }
        _ => Ok(kind),
    }
}

/// Counts one key in one row group.
fn count(file: &ParquetFile, group: usize, columns: &[KeyColumn], part: &mut Part) -> Result<()> {
    let rows = file.rows(group);
    match *columns {
        _ if rows == 0 => Ok(()),
        [(Origin::Constant(value), kind)] => {
            let cells = Cells::constant(kind, value, 1);
            part.add_counted(&cells, &[rows as u64], if cells.ids()[0] == NULL { 0 } else { rows as u64 - 1 });
            Ok(())
        }
        [(Origin::Leaf(at), kind)] if file.has_simple_pages(group, at) => {
            pages::count(&file.leaf(at), kind, file.pages(group, at)?, rows, part)
        }
        _ => batches(file, group, columns, rows, |batch| part.add_rows(batch)),
    }
}

/// Where a shuffle by one key puts the first `rows` of a row group.
fn place(file: &ParquetFile, group: usize, columns: &[KeyColumn], rows: usize) -> Result<Placement> {
    match *columns {
        [(Origin::Leaf(at), kind)] if file.has_simple_pages(group, at) => {
            pages::place(&file.leaf(at), kind, file.pages(group, at)?, rows)
        }
        _ => {
            let mut placement = Placement::default();
            batches(file, group, columns, rows, |batch| placement.extend(batch)).map(|()| placement)
        }
    }
}

/// Decodes the first `rows` of a row group.
fn batches(
    file: &ParquetFile,
    group: usize,
    columns: &[KeyColumn],
    rows: usize,
    mut visit: impl FnMut(&[&Cells]),
) -> Result<()> {
    let reader = |&(origin, _): &KeyColumn| match origin {
        Origin::Leaf(at) => file.row_reader(group, at).map(Some),
        Origin::Constant(_) => Ok(None),
    };
    let mut readers = columns.iter().map(reader).collect::<Result<Vec<_>>>()?;
    let mut batch: Vec<Cells> = columns.iter().map(|&(_, kind)| Cells::new(kind)).collect();
    for start in (0..rows).step_by(BATCH) {
        let rows = BATCH.min(rows - start);
        for ((reader, cells), &(origin, kind)) in readers.iter_mut().zip(&mut batch).zip(columns) {
            match (reader, origin) {
                (Some(reader), _) => reader.read(0, rows, cells)?,
                (_, Origin::Constant(value)) if cells.ids().len() != rows => {
                    *cells = Cells::constant(kind, value, rows)
                }
                _ => {}
            }
        }
        visit(&batch.iter().collect::<Vec<_>>());
    }
    Ok(())
}
