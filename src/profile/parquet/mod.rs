//! A table of Parquet files.

mod cursor;
mod file;
mod grid;
mod guard;
mod hybrid;
mod leaf;
mod pages;
mod sampling;
mod sinks;
mod unwind;

use std::ops::Range;

use parquet::errors::{ParquetError, Result};
use rayon::prelude::*;

use super::cells::Cells;
use super::count::{Counter, Part};
use super::listing::Listing;
use super::request::{Wanted, no_column};
use super::sample::Sample;
use super::{MOST_ROWS, Progress, Source, in_order, lot, summary};
use crate::problem::Problem;
use crate::spark::value::{KeyType, Value};
use cursor::Reader;
use file::ParquetFile;
use grid::Grid;
use sampling::Extent;

/// The rows that are decoded and counted at once.
const BATCH: usize = 2048;
/// A row group with more rows is counted in slices, on several threads.
const SLICE: usize = 1 << 21;
/// Each slice has to step over the pages before it.
const MOST_SLICES: usize = 32;
/// For the footers that are kept. The others are read twice.
const FOOTER_BYTES: usize = 64 << 20;

fn damage(what: &str) -> ParquetError {
    ParquetError::General(what.to_owned())
}

pub struct Table<'a> {
    listing: &'a Listing,
    wanted: &'a [Wanted],
    kinds: Vec<KeyType>,
    /// Where whole rows are still to be sampled.
    places: Vec<(usize, usize)>,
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
            let is_kept =
                number < rayon::current_num_threads() || file.footer.memory_size() < FOOTER_BYTES / listing.files.len();
            Ok::<_, Problem>((leaves, groups, is_kept.then_some(file)))
        }))?;
        let (leaves, groups, opened): (Vec<_>, Vec<_>, Vec<_>) = outlines.into_iter().collect();
        let rows = groups.iter().flatten().fold(0_u64, |rows, group| rows.saturating_add(group.rows as u64));
        if rows > MOST_ROWS {
            return Err(Problem::new(format!("`{}` is over the limit of {MOST_ROWS:e} rows", listing.place)));
        }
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
            let rows = file.rows(group);
            for (counter, columns) in counters.iter().zip(&keys) {
                let is_simple = matches!(columns[..], [(Origin::Leaf(at), _)] if file.has_simple_pages(group, at));
                let slices = if is_simple { (rows / SLICE).clamp(1, MOST_SLICES) } else { 1 };
                let read_slice = |slice: usize| {
                    let mut part = Part::new(counter);
                    count(file, group, columns, slice * rows / slices..(slice + 1) * rows / slices, &mut part)?;
                    part.finish(lot(number, slice * groups + group));
                    Ok(())
                };
                in_order((0..slices).into_par_iter().with_max_len(1).map(|slice| file.read(|| read_slice(slice))))?;
            }
            progress.advance(listed.size / groups as u64);
            Ok(())
        };
        let places: Vec<_> = self.places.chunk_by(|a, b| a == b).filter(|same| same[0].0 == number).collect();
        let sample = |same: &[_]| sampling::rows(file, same[0], same.len(), &keys, &self.listing.partitions);
        // Sampling takes as long as counting many row groups, so it must not come last.
        let (samples, counted) = rayon::join(
            || in_order(places.into_par_iter().map(sample)),
            || in_order((0..groups).into_par_iter().with_max_len(1).map(read_group)),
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
        let inside = format!("{}.", name.to_lowercase());
        let fields: Vec<_> = names.iter().filter(|own| own.to_lowercase().starts_with(&inside)).cloned().collect();
        if !fields.is_empty() {
            return Err(Problem::new(format!("`{name}` is a struct"))
                .hint(format!("its fields together have the same hash: --key {}", fields.join(","))));
        }
        return Err(no_column(&listing.place, name, names.iter().map(String::as_str).chain(listing.partition_names())));
    };
    let mut kind = first.kind;
    for (leaf, path) in found.filter(|(leaf, _)| !leaf.is_void()) {
        if leaf.column.max_rep_level() > 0 {
            return Err(Problem::new(format!("`{name}` holds a list or a map")).hint("a key has one value in each row"));
        }
        kind = merged(kind, leaf.kind).ok_or_else(|| {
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

/// As with Spark's `mergeSchema`, and its widening of whole numbers.
fn merged(a: KeyType, b: KeyType) -> Option<KeyType> {
    match (a, b) {
        (KeyType::Decimal { scale, .. }, KeyType::Decimal { scale: other, .. }) if scale == other => Some(a.max(b)),
        (KeyType::Decimal { .. }, _) | (_, KeyType::Decimal { .. }) => None,
        _ => a.common(b),
    }
}

/// Counts one key in one row group, or in the `slice` of it if the key is one column of simple pages.
fn count(file: &ParquetFile, group: usize, columns: &[KeyColumn], slice: Range<usize>, part: &mut Part) -> Result<()> {
    let rows = file.rows(group);
    let constant = |&(origin, kind): &KeyColumn| match origin {
        Origin::Constant(value) => Some(Cells::constant(kind, value, 1)),
        Origin::Leaf(_) => None,
    };
    match (columns, columns.iter().map(constant).collect::<Option<Vec<_>>>()) {
        _ if rows == 0 => Ok(()),
        (_, Some(constants)) => {
            part.add_same(&constants.iter().collect::<Vec<_>>(), rows as u64);
            Ok(())
        }
        (&[(Origin::Leaf(at), kind)], _) if file.has_simple_pages(group, at) => {
            pages::count(&file.leaf(at), kind, file.pages(group, at)?, (slice, rows), part)
        }
        _ => {
            let (mut readers, mut grid) = (readers(file, group, columns, rows)?, None);
            batches(&mut readers, rows, |readers, some| {
                match grid.get_or_insert_with(|| Grid::new(readers, rows)) {
                    Some(grid) if grid.can_take(readers) => grid.take(readers, some),
                    _ => part.add_rows(&values(readers, some)?),
                }
                Ok(())
            })?;
            grid.into_iter().flatten().for_each(|grid| grid.finish(&mut readers, part));
            Ok(())
        }
    }
}

/// For the first `rows` of a row group.
fn readers<'a>(file: &ParquetFile, group: usize, columns: &[KeyColumn<'a>], rows: usize) -> Result<Vec<Reader<'a>>> {
    let reader = |&(origin, kind): &KeyColumn<'a>| match origin {
        Origin::Leaf(at) => file.reader(group, at, kind, rows),
        Origin::Constant(value) => Ok(Reader::Constant(value, Cells::new(kind))),
    };
    columns.iter().map(reader).collect()
}

/// Has `take` take the `rows`, as many at a time as all readers have ready.
fn batches(
    readers: &mut [Reader],
    mut rows: usize,
    mut take: impl FnMut(&mut [Reader], usize) -> Result<()>,
) -> Result<()> {
    while rows > 0 {
        let some =
            readers.iter_mut().try_fold(rows.min(BATCH), |some, reader| reader.ready().map(|own| own.min(some)))?;
        take(readers, some)?;
        rows -= some;
    }
    Ok(())
}

fn values<'a>(readers: &'a mut [Reader], rows: usize) -> Result<Vec<&'a Cells>> {
    readers.iter_mut().map(|reader| reader.take(0, rows)).collect()
}
