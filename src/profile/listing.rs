//! The files of a table, and the values that their Hive partition folders give them.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::format::FileSizes;
use super::request::{Wanted, position};
use super::storage::{Format, Storage};
use super::{in_order, infer};
use crate::problem::Problem;
use crate::spark::value::{KeyType, Value};

const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
const ASK_SPARK: &str = "--spark-sql prints a query that measures the table with Spark";

pub struct DataFile {
    pub path: PathBuf,
    pub size: u64,
    pub storage: Storage,
    /// From the folders `name=value` above it.
    folders: Vec<(String, Option<String>)>,
}

/// A column whose value is the same throughout each file.
pub struct Partition {
    pub name: String,
    pub kind: KeyType,
    /// For each file.
    pub values: Vec<Option<Value>>,
}

pub struct Listing {
    /// How to refer to the table in a message.
    pub place: String,
    pub format: Format,
    pub files: Vec<DataFile>,
    pub partitions: Vec<Partition>,
}

pub fn unreadable(path: &Path, cause: impl Display) -> Problem {
    Problem::new(format!("cannot read `{}`: {cause}", path.display()))
}

impl Listing {
    pub fn of(paths: &[PathBuf], wanted: &[Wanted]) -> Result<Self, Problem> {
        let mut found = Vec::new();
        for root in paths {
            walk(root, &mut found)?;
        }
        let place = paths.first().map_or(String::new(), |path| path.display().to_string());
        let files = in_order(found.into_par_iter().map(|(root, path, size)| DataFile::open(root, path, size)))?;
        let first = files.first().ok_or_else(|| Problem::new(format!("`{place}` holds no data")))?;
        let format = first.storage.format;
        if let Some(other) = files.iter().find(|file| file.storage.format != format) {
            let [(a, of_a), (b, of_b)] = [first, other].map(|file| (file.path.display(), file.storage.format.name()));
            return Err(Problem::new(format!("`{a}` is {of_a}, but `{b}` is {of_b}"))
                .hint("one of them is damaged or no part of the table; name only the table's files"));
        }
        let partitions = partitions(&files, wanted)?;
        Ok(Self { place, format, files, partitions })
    }

    pub fn partition_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.partitions.iter().map(|partition| partition.name.as_str())
    }

    pub fn partition(&self, name: &str) -> Option<&Partition> {
        position(name, self.partition_names()).map(|at| &self.partitions[at])
    }

    pub fn sizes(&self) -> FileSizes {
        let sizes = || self.files.iter().map(|file| file.size);
        FileSizes {
            format: self.format.name().to_owned(),
            count: self.files.len() as u64,
            bytes: sizes().sum(),
            largest_bytes: sizes().max().unwrap_or(0),
            splittable: self.files.iter().all(|file| file.storage.is_splittable()),
        }
    }
}

/// Adds the files that Spark would read, in the order of their names.
fn walk<'a>(root: &'a Path, found: &mut Vec<(&'a Path, PathBuf, u64)>) -> Result<(), Problem> {
    if root.to_string_lossy().contains("://") {
        return Err(unreadable(root, "it is not on this machine").hint(ASK_SPARK));
    }
    // Their folders also hold the files of rows that were since deleted or rewritten.
    for (marker, format) in [("_delta_log", "a Delta"), (".hoodie", "a Hudi"), ("metadata", "an Iceberg")] {
        if root.join(marker).is_dir() && (marker != "metadata" || root.join("data").is_dir()) {
            return Err(unreadable(root, format!("it is {format} table, whose files may be stale")).hint(ASK_SPARK));
        }
    }
    let is_shown = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name.starts_with('_') && !name.contains('='))
    };
    let failed = |error: walkdir::Error| {
        let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
        unreadable(error.path().unwrap_or(root), cause)
    };
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(failed)?;
        let metadata = entry.metadata().map_err(failed)?;
        if !metadata.is_dir() && !metadata.is_file() {
            return Err(unreadable(entry.path(), "it is not a regular file").hint("save the data to a file first"));
        }
        let is_parquet = entry.path().extension().is_some_and(|extension| extension == "parquet");
        if metadata.is_file() && (metadata.len() > 0 || is_parquet) {
            found.push((root, entry.into_path(), metadata.len()));
        }
    }
    Ok(())
}

impl DataFile {
    fn open(root: &Path, path: PathBuf, size: u64) -> Result<Self, Problem> {
        let folders = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = folders.filter_map(|folder| folder.to_str()?.split_once('='));
        let folders = folders
            .map(|(name, value)| (decode(name), (!["", NULL_PARTITION].contains(&value)).then(|| decode(value))))
            .collect();
        Ok(Self { storage: Storage::of(&path)?, path, size, folders })
    }

    fn folder(&self, name: &str) -> Option<&str> {
        self.folders.iter().find(|(own, _)| own == name)?.1.as_deref()
    }
}

fn partitions(files: &[DataFile], wanted: &[Wanted]) -> Result<Vec<Partition>, Problem> {
    let names = |file: &DataFile| file.folders.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
    let first = names(&files[0]);
    if let Some(other) = files.iter().find(|file| names(file) != first) {
        let (a, b) = (files[0].path.display(), other.path.display());
        return Err(Problem::new(format!("`{a}` and `{b}` are not partitioned by the same columns")));
    }
    let partition = |name: String| {
        let given = position(&name, wanted.iter().map(|column| column.name.as_str())).and_then(|at| wanted[at].given);
        let kinds = files.iter().filter_map(|file| file.folder(&name)).map(|text| infer::narrowest(text.as_bytes()));
        // Spark never takes a folder's value for a boolean.
        let inferred = kinds.reduce(|a, b| infer::wider(Some(a), b)).filter(|&kind| kind != KeyType::Boolean);
        let kind = given.or(inferred).unwrap_or(KeyType::String);
        let value = |file: &DataFile| {
            let wrong = |text| unreadable(&file.path, format!("`{text}` is not a value of type {kind}"));
            file.folder(&name).map(|text| kind.parse(text).ok_or_else(|| wrong(text))).transpose()
        };
        let values = files.iter().map(value).collect::<Result<_, _>>()?;
        Ok(Partition { name, kind, values })
    };
    first.into_iter().map(partition).collect()
}
