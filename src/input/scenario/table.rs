//! A scenario's `[tables]`.

use std::path::Path;
use std::sync::Arc;

use super::field::{At, Fault, Scalar};
use super::format::{self, Scenario};
use super::key::KeyColumn;
use crate::input::limits;
use crate::keys::{Dictionary, Key};
use crate::problem::Problem;
use crate::spark::conf::MAX_PARTITIONS;
use crate::units::Bytes;
use crate::workload::{Files, Payload, Table};

/// What a scan task reads when the table does not say: Spark's default `maxPartitionBytes`.
const STORED_PER_TASK: Bytes = Bytes::mib(128);

pub struct Tables {
    all: Vec<Arc<Table>>,
    pub dictionary: Arc<Dictionary>,
}

impl Tables {
    pub fn named(&self, name: &At<String>) -> Result<&Arc<Table>, Fault> {
        let unknown = || name.blame(Problem::unknown("table", name, self.all.iter().map(|table| table.name.as_str())));
        self.all.iter().find(|table| table.name == **name).ok_or_else(unknown)
    }
}

/// Every histogram is read before any table is built, because their keys share one dictionary.
pub fn build_all(scenario: &Scenario, folder: &Path) -> Result<Tables, Fault> {
    let mut columns = Vec::new();
    for table in scenario.tables.values() {
        let read = table.keys.iter().map(|(name, key)| KeyColumn::read(name, key, folder));
        columns.push(read.collect::<Result<Vec<_>, _>>()?);
    }
    let dictionary = Arc::new(Dictionary::new(columns.iter().flatten().flat_map(KeyColumn::listed_values)));
    let tables = scenario.tables.iter().zip(columns);
    let all = tables.map(|((name, spec), columns)| build(name, spec, &columns, &dictionary).map(Arc::new));
    Ok(Tables { all: all.collect::<Result<_, _>>()?, dictionary })
}

fn build(
    name: &At<String>,
    spec: &format::Table,
    columns: &[KeyColumn],
    dictionary: &Arc<Dictionary>,
) -> Result<Table, Fault> {
    let rows = rows(name, spec, columns)?;
    let mut payload = payload(&spec.payload, &spec.compression)?;
    let mut keys = Vec::new();
    for column in columns {
        let key = column.build(rows, dictionary)?;
        column.set_widths(&key, &mut payload)?;
        keys.push((column.name.to_string(), key));
    }
    if keys.is_empty() && payload.is_none() {
        return Err(name.refuse(format!("table `{}` has no columns", **name), "give it `keys` or a `payload`"));
    }
    if let Some(sorted_by) = &spec.sorted_by
        && keys.iter().all(|(name, _)| *name != **sorted_by)
    {
        return Err(sorted_by.blame(Problem::unknown("key column", sorted_by, keys.iter().map(|(name, _)| &name[..]))));
    }
    let files = files(spec, rows * stored_width(&keys, payload.as_ref()))?;
    let sorted_by = spec.sorted_by.as_deref().cloned();
    Ok(Table { name: name.to_string(), rows, files, keys, payload, sorted_by })
}

fn rows(name: &At<String>, spec: &format::Table, columns: &[KeyColumn]) -> Result<f64, Fault> {
    if let Some(rows) = &spec.rows {
        return Ok(rows.count("rows", limits::ROWS)? as f64);
    }
    let mut totals = columns.iter().filter_map(|column| Some((column.name, column.listed_rows()?)));
    let (first, rows) = totals
        .next()
        .ok_or_else(|| name.refuse(format!("table `{}` has no `rows`", **name), "add, say, `rows = 1_000_000`"))?;
    match totals.find(|&(_, other)| other != rows) {
        Some((second, other)) => Err(second.refuse(
            format!("the histogram of `{}` has {other} rows, but that of `{}` has {rows}", **second, **first),
            "give the table `rows`, and both are scaled to that",
        )),
        None => Ok(rows),
    }
}

pub fn payload(width: &Option<At<Scalar>>, compression: &Option<At<f64>>) -> Result<Option<Payload>, Fault> {
    match (width, compression) {
        (None, None) => Ok(None),
        (None, Some(ratio)) => Err(ratio.refuse("there is no payload to compress", "add, say, `payload = \"120b\"`")),
        (Some(width), ratio) => Ok(Some(Payload {
            width: width.size("payload", limits::PAYLOAD)?.get(),
            compression: ratio
                .as_ref()
                .map_or(Ok(1.0), |ratio| ratio.between("compression", 1.0..=limits::COMPRESSION))?,
            by_key: None,
        })),
    }
}

fn stored_width(keys: &[(String, Key)], payload: Option<&Payload>) -> f64 {
    let keys: f64 = keys.iter().map(|(_, key)| key.kind.default_size()).sum();
    keys + payload.map_or(0.0, |payload| payload.width / payload.compression)
}

fn files(spec: &format::Table, stored_bytes: f64) -> Result<Files, Fault> {
    Ok(match (&spec.partitions, &spec.files) {
        (Some(partitions), Some(_)) => {
            return Err(partitions.refuse("`partitions` and `files` both set the scan tasks", "keep one of them"));
        }
        (Some(partitions), None) => Files::Tasks(partitions.count("partitions", MAX_PARTITIONS.into())?),
        (None, Some(files)) => {
            let size = files.size.size("size", limits::FILE_SIZE)?;
            if size == Bytes(0) {
                return Err(files.size.refuse("empty files hold no rows", "give the size of each file on disk"));
            }
            let splittable = files.splittable.unwrap_or(true);
            Files::Sized { count: files.count.count("count", limits::FILES)?, size, splittable }
        }
        (None, None) => Files::Tasks((stored_bytes / STORED_PER_TASK.get()).ceil().max(1.0) as u64),
    })
}
