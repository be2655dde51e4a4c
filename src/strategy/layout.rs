//! Storing a table so that a filter can skip most of it.

use std::sync::Arc;

use super::{Given, Rewrite, Strategy, WhyNot, operators, some};
use crate::keys::KeySet;
use crate::spark::value::{KeyType, Value};
use crate::workload::{Files, Filter, Op, Purpose, Table, Udf, Workload};

pub struct PartitionTable;
pub struct SortTable;

/// With more, the listing and the small files cost every other reader more than this one gains.
const MOST_FOLDERS: f64 = 10_000.0;
const UNFILTERED: &str = "the job picks no values or range of a stored table's key";
const BLIND: &str = "Spark cannot push this filter into the scan";

/// The stored tables and columns that a filter picks values or a range of, where the layout does not help yet.
fn filtered(job: &Workload) -> Vec<(Arc<Table>, &String)> {
    let filters = operators(job, |op| match op {
        Op::Filter(filter) | Op::Udf(Udf { purpose: Purpose::Test(filter), .. }) => match filter {
            Filter::Keys { column, keys: KeySet::Only(_) | KeySet::Below(_) } => Some(column),
            _ => None,
        },
        _ => None,
    });
    let site = |(node, column)| {
        let table = job.tables().into_iter().find(|table| table.name == job.leading_table(node).name)?;
        let helps = [&table.access.partitioned_by, &table.sorted_by].iter().any(|own| own.as_ref() == Some(column));
        (table.access.is_stored() && table.key(column).is_some() && !helps).then_some((table, column))
    };
    filters.into_iter().filter_map(site).collect()
}

fn has_empty_text(table: &Table, column: &str) -> bool {
    let key = table.key(column).filter(|key| key.kind == KeyType::String);
    let code = key.and_then(|key| key.dictionary.code(key.kind, &Value::Bytes([].into())));
    key.zip(code).is_some_and(|(key, code)| key.counts.count_of(code).rows > 0.0)
}

fn stored(given: &Given, how: &str, (table, column): (Arc<Table>, &String), change: impl Fn(&mut Table)) -> Rewrite {
    let action = format!("reads a copy of {} that is {how} {column}, whose one-time making is not counted", table.name);
    Rewrite::new(given.job, action).choosing(column).handicapped(Some(BLIND)).changing(&[table], |table| {
        table.access.is_rewritten = true;
        change(table);
    })
}

impl Strategy for PartitionTable {
    fn name(&self) -> &'static str {
        "partition-table"
    }

    fn summary(&self) -> &'static str {
        "Store the table in a folder for each value of the filter's column"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !filtered(job).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let mut sites = some(filtered(given.job), UNFILTERED)?;
        sites.retain(|(table, column)| table.key(column).is_some_and(|key| key.counts.distinct() <= MOST_FOLDERS));
        let mut sites = some(sites, "the filter's column has over 10,000 values")?;
        sites.retain(|(table, column)| !has_empty_text(table, column));
        let rewrite = |(table, column): (Arc<Table>, &String)| {
            stored(given, "partitioned by", (table, column), |table| {
                table.access.partitioned_by = Some(column.clone());
                let (before, count) = (table.files.count(), table.files.count().max(table.folders()));
                table.files = match table.files {
                    Files::Sized { size, splittable, .. } => {
                        Files::sharing(size.get() * before as f64, count, splittable)
                    }
                    Files::Tasks(_) => Files::Tasks(count),
                };
            })
        };
        Ok(some(sites, "the column has empty strings, which a folder's name turns into NULL")?
            .into_iter()
            .map(rewrite)
            .collect())
    }
}

impl Strategy for SortTable {
    fn name(&self) -> &'static str {
        "sort-table"
    }

    fn summary(&self) -> &'static str {
        "Store the table in the order of the filter's column"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !filtered(job).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let rewrite = |(table, column): (Arc<Table>, &String)| {
            stored(given, "sorted by", (table, column), |table| table.sorted_by = Some(column.clone()))
        };
        Ok(some(filtered(given.job), UNFILTERED)?.into_iter().map(rewrite).collect())
    }
}
