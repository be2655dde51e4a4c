//! One Parquet file: its footer, and the pages of its columns.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::column::page::PageReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy, RowGroupMetaData,
};
use parquet::file::serialized_reader::SerializedPageReader;

use super::cursor::{self, Cursor, Reader};
use super::guard::{Chunk, Counted};
use super::leaf::{Leaf, Rows};
use super::pages::wrong_length;
use crate::problem::Problem;
use crate::profile::cells::Cells;
use crate::profile::listing::unreadable;
use crate::profile::request::position;
use crate::profile::sample::{MOST_COLUMNS, too_wide};
use crate::spark::value::KeyType;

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
        let file = Self { path, footer: blamed(path, || reader.parse_and_finish(&file))? };
        if file.leaves() > MOST_COLUMNS {
            return Err(too_wide(path.display()));
        }
        let has_values = |group: &RowGroupMetaData| {
            group.num_rows() >= 0 && group.columns().iter().all(|own| own.num_values() >= group.num_rows())
        };
        if !file.footer.row_groups().iter().all(has_values) {
            file.read::<()>(|| Err(wrong_length()))?;
        }
        Ok(file)
    }

    /// Runs `read`, and names this file if that fails.
    pub fn read<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T, Problem> {
        blamed(self.path, read)
    }

    pub fn leaves(&self) -> usize {
        self.footer.file_metadata().schema_descr().num_columns()
    }

    pub fn leaf(&self, column: usize) -> Leaf {
        Leaf::new(self.footer.file_metadata(), column)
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
        let (file, chunk) = (File::open(self.path)?, self.footer.row_group(group).column(column));
        // Some writers give 0 for a dictionary that is not there, or that the data's own offset points at.
        let mended = (chunk
            .dictionary_page_offset()
            .is_some_and(|at| at == 0 || at >= chunk.data_page_offset() && chunk.data_page_offset() > 0))
        .then(|| chunk.clone().into_builder().set_dictionary_page_offset(None).build());
        let mended = mended.transpose()?;
        let chunk = mended.as_ref().unwrap_or(chunk);
        let file = Arc::new(Chunk::new(file, chunk)?);
        let pages = Box::new(SerializedPageReader::new(file, chunk, self.rows(group), None)?);
        let leaf = self.leaf(column);
        let values = if leaf.column.max_rep_level() > 0 { chunk.num_values() as u64 } else { self.rows(group) as u64 };
        Ok(Box::new(Counted { pages, leaf, values }))
    }

    /// Whether the module [`pages`](super::pages) can read them.
    pub fn has_simple_pages(&self, group: usize, column: usize) -> bool {
        super::pages::can_read(&self.leaf(column), self.footer.row_group(group).column(column), self.rows(group))
    }

    /// For the first `rows` of a row group, in the type `kind`.
    pub fn reader(&self, group: usize, column: usize, kind: KeyType, rows: usize) -> Result<Reader<'static>> {
        let (leaf, pages) = (self.leaf(column), self.pages(group, column)?);
        Ok(if rows <= cursor::MOST_ROWS && self.has_simple_pages(group, column) {
            Reader::Simple(Cursor::new(leaf, kind, pages, rows))
        } else {
            Reader::Any(Box::new(Rows::new(leaf, pages)), Cells::new(kind))
        })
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
