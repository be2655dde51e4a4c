//! Measures a real table: its size, its rows' width and compression, and how frequent its keys are.

mod cells;
mod commits;
mod count;
mod format;
mod infer;
mod listing;
mod moment;
mod parquet;
mod partition;
mod request;
mod sample;
mod sql;
mod storage;
mod summary;
mod text;

pub use format::{Band, ByCodec, FileSizes, KeyProfile, Profile, TopKey, Uncertainty, VERSION};
pub use infer::is_total;
pub use request::{KeyColumns, Request};
pub use sample::SHUFFLE_PARTITIONS;
pub use sql::spark_sql;

use rayon::prelude::*;

use crate::problem::Problem;
use crate::spark::value::KeyType;
use count::{Counter, FirstReading};
use listing::Listing;
use sample::Sample;
use storage::Format;

/// The most that a table may have. Sums of rows are then exact as `f64`.
pub const MOST_ROWS: u64 = 1_000_000_000_000_000;

/// Hears how far the reading is.
pub trait Progress: Sync {
    /// A reading of `bytes` begins. There is a further one if a type has to widen, or the keys outgrow the memory.
    fn start(&self, _bytes: u64) {}

    fn advance(&self, _bytes: u64) {}
}

/// For when nobody watches.
impl Progress for () {}

/// A table in one of the formats.
trait Source {
    /// The types in which the wanted columns are read.
    fn kinds(&self) -> Vec<KeyType>;

    /// If the format tells them before the reading.
    fn rows(&self) -> Option<u64> {
        None
    }

    /// Gives every row to the counters. Returns `None` if it learned that it has to start again in another way.
    fn read(&mut self, counters: &[Counter], progress: &dyn Progress) -> Result<Option<Sample>, Problem>;
}

/// A random number that is one part's own, whichever thread reads it.
fn lot(file: usize, part: usize) -> u64 {
    cells::scramble((file as u64) << 32 | part as u64)
}

/// Every result, or the first failure in their order, so that the message does not depend on the threads.
fn in_order<T: Send, E: Send>(results: impl IndexedParallelIterator<Item = Result<T, E>>) -> Result<Vec<T>, E> {
    results.collect::<Vec<_>>().into_iter().collect()
}

pub fn measure(request: &Request, progress: &dyn Progress) -> Result<Profile, Problem> {
    request.check()?;
    let (wanted, keys) = request.columns();
    let listing = Listing::of(&request.paths, &wanted)?;
    let files = listing.sizes();
    let mut source: Box<dyn Source> = match listing.format {
        Format::Parquet => Box::new(parquet::Table::open(&listing, &wanted)?),
        Format::Csv | Format::Json => Box::new(text::Table::new(&listing, &wanted, request)),
    };
    let memory = usize::try_from(request.memory.0).unwrap_or(usize::MAX) / keys.len().max(1);
    let (kinds, counters, sample) = loop {
        let kinds = source.kinds();
        let counters: Vec<_> =
            keys.iter().map(|key| Counter::new(key, &kinds, request.top, memory, source.rows())).collect();
        progress.start(files.bytes);
        if let Some(sample) = source.read(&counters, progress)? {
            break (kinds, counters, sample);
        }
    };
    let (first, second): (Vec<_>, Vec<_>) = counters.into_iter().map(|counter| counter.finish(&kinds)).unzip();
    if second.iter().any(Counter::is_needed) {
        progress.start(files.bytes);
        source
            .read(&second, progress)?
            .ok_or_else(|| listing::unreadable(&request.paths[0], "it changed meanwhile"))?;
    }
    let rows = first.first().map_or(0, FirstReading::rows);
    if rows == 0 {
        return Err(Problem::new(format!("`{}` has no rows", listing.place)));
    }
    let summarize = |(places, (first, second)): (&Vec<usize>, (FirstReading, Counter))| {
        let columns: Vec<_> = places.iter().map(|&place| (&wanted[place], kinds[place])).collect();
        summary::key_profile(first.counts(second), &columns, request.hide_values)
    };
    let (measured, (mixed, by_key)) = rayon::join(
        || keys.iter().zip(first.into_iter().zip(second)).map(summarize).collect::<Result<Vec<_>, _>>(),
        || sample.shuffle_row_bytes(),
    );
    let measured = measured?.into_iter().zip(by_key);
    let measured = measured.map(|(key, bytes)| KeyProfile { shuffle_row_bytes: Some(bytes), ..key });
    Ok(Profile {
        skewsim_profile: VERSION,
        name: request.name.clone(),
        rows,
        files: Some(files),
        scan_tasks: None,
        columns: sample.columns,
        row_bytes: sample::hundredths(sample.row_bytes()),
        shuffle_row_bytes: Some(mixed),
        keys: request.keys.iter().map(KeyColumns::name).zip(measured).collect(),
    })
}
