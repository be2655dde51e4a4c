//! One Parquet file: its footer, and the pages of its columns.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::column::page::PageReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::file::serialized_reader::SerializedPageReader;

use super::leaf::{Leaf, Rows};
use crate::problem::Problem;
use crate::profile::listing::unreadable;
use crate::profile::request::position;

pub struct ParquetFile<'a> {
    path: &'a Path,
    pub footer: ParquetMetaData,
}

impl<'a> ParquetFile<'a> {
    pub fn open(path: &'a Path) -> Result<Self, Problem> {
        let file = File::open(path).map_err(|error| unreadable(path, error))?;
        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
        let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
        Ok(Self { path, footer: blamed(path, || reader.parse_and_finish(&file))? })
    }

    /// Runs `read`, and names this file if that fails.
    pub fn read<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T, Problem> {
        blamed(self.path, read)
    }

    pub fn leaves(&self) -> usize {
        self.footer.file_metadata().schema_descr().num_columns()
    }

    pub fn leaf(&self, column: usize) -> Leaf {
        Leaf::new(self.footer.file_metadata().schema_descr().column(column))
    }

    /// For each leaf: `a.b` for a field of a struct, and the name of the whole for a part of a list or map.
    pub fn names(&self) -> Vec<String> {
        let columns = self.footer.file_metadata().schema_descr().columns().iter();
        let names = columns.map(|column| match column.max_rep_level() {
            0 => column.path().string(),
            _ => column.path().parts()[0].clone(),
        });
        names.collect()
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        position(name, self.names().iter().map(String::as_str))
    }

    pub fn rows(&self, group: usize) -> usize {
        usize::try_from(self.footer.row_group(group).num_rows()).unwrap_or(0)
    }

    pub fn pages(&self, group: usize, column: usize) -> Result<Box<dyn PageReader>> {
        // Readers move the position of the file that they share, so each opens its own.
        let (file, chunk) = (Arc::new(File::open(self.path)?), self.footer.row_group(group).column(column));
        Ok(Box::new(SerializedPageReader::new(file, chunk, self.rows(group), None)?))
    }

    /// Whether the module [`pages`](super::pages) can read them.
    pub fn has_simple_pages(&self, group: usize, column: usize) -> bool {
        super::pages::can_read(&self.leaf(column), self.footer.row_group(group).column(column), self.rows(group))
    }

    pub fn row_reader(&self, group: usize, column: usize) -> Result<Rows> {
        Ok(Rows::new(self.leaf(column), self.pages(group, column)?))
    }
}

fn blamed<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T, Problem> {
    let cause = match super::unwind::caught(read) {
        Some(Ok(result)) => return Ok(result),
        Some(Err(ParquetError::NYI(feature))) => return Err(unreadable(path, feature)),
        Some(Err(error)) => error.to_string().replace("Parquet error: ", "").replace("External: ", ""),
        None => "it contradicts itself".to_owned(),
    };
    Err(Problem::new(format!("`{}` is not a valid Parquet file: {cause}", path.display()))
        .hint("it may be cut short, or still being written; copy or write it again"))
}
