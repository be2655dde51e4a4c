//! A table's profile: the verdict, the stored file, its keys as CSV, and its charts.

mod verdict;

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use super::columns::Value;
use super::folder::{self, Output};
use super::{Format, SaveError, Saved, chart, csv, document, folder_name, json};
use crate::profile::{KeyProfile, Profile};
use crate::spark::hash;

pub struct ProfileReport<'a> {
    pub profile: &'a Profile,
    /// The shuffle partitions that the verdict assumes.
    pub partitions: u32,
}

/// A listed key, or NULL.
pub(super) struct Hot {
    pub label: String,
    pub rows: u64,
    hash: i32,
    is_null: bool,
}

/// Up to `most` keys, largest first. NULL is among them if it is that frequent.
pub(super) fn hottest(key: &KeyProfile, most: usize) -> Vec<Hot> {
    let listed = key.top.iter().take(most);
    let mut hot: Vec<_> =
        listed.map(|top| Hot { label: top.label(), rows: top.count, hash: top.hash, is_null: false }).collect();
    if key.nulls > 0 {
        let null = Hot { label: "NULL".to_owned(), rows: key.nulls, hash: hash::SEED, is_null: true };
        hot.insert(hot.partition_point(|hot| hot.rows > key.nulls), null);
    }
    hot.truncate(most);
    hot
}

impl ProfileReport<'_> {
    pub fn print(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => document::terminal(&verdict::blocks(self), out),
            Format::Markdown => document::markdown(&verdict::blocks(self), out),
            Format::Json => json::write(self.profile, out),
            Format::Csv => self.listed_keys(out),
        }
    }

    pub fn file_name(&self) -> String {
        format!("{}.profile.json", folder_name(&self.profile.name))
    }

    /// The files are named after the table, so that several profiles can share a folder.
    pub fn save(&self, folder: &Path, charts: bool, stop: &AtomicBool) -> Result<Saved, SaveError> {
        let stored = Output { name: self.file_name(), content: Some(Box::new(|out| json::write(self.profile, out))) };
        let outputs: Vec<_> = [stored].into_iter().chain(chart::profile::outputs(self.profile, charts)).collect();
        folder::save(folder, &outputs, stop)
    }

    fn listed_keys(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows = self.profile.keys.iter().flat_map(|(column, key)| {
            hottest(key, usize::MAX).into_iter().map(move |hot| {
                let label = if hot.is_null { Value::Unknown } else { Value::Key(hot.label) };
                let share = hot.rows as f64 / self.profile.rows as f64;
                let partition = u64::from(hash::partition(hot.hash, self.partitions));
                [column.as_str().into(), label, hot.rows.into(), share.into(), partition.into()]
            })
        });
        csv::write(["column", "key", "count", "share", "partition"], rows, out)
    }
}
