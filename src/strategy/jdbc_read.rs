//! Reading a database with more tasks, and in fewer round trips.

use std::sync::Arc;

use super::{Given, Rewrite, Strategy, WhyNot, some, tables};
use crate::keys::{Key, NULL};
use crate::spark::value::KeyType;
use crate::units::{Bytes, counted};
use crate::workload::{Bounds, JdbcRead, Origin, Table, Workload};

pub struct BetterBounds;
pub struct FetchSize;

/// The server's own limits are not modelled, so no fix asks more of it than this.
const MOST_CONNECTIONS: u32 = 32;
/// Larger fetches save no round trips that matter, and each is held in the heap.
const FETCH_ROWS: f64 = 10_000.0;
const FETCH_BYTES: Bytes = Bytes::mib(32);

fn is_jdbc(table: &Table) -> bool {
    table.access.jdbc().is_some()
}

/// The largest table in a database, and how it is read.
fn largest(job: &Workload) -> Result<(Arc<Table>, JdbcRead), WhyNot> {
    let read = tables(job, is_jdbc).into_iter().filter_map(|table| Some((table.clone(), table.access.jdbc()?.clone())));
    read.max_by(|a, b| a.0.rows.total_cmp(&b.0.rows)).ok_or_else(|| "the job reads no database".into())
}

fn reading(given: &Given, table: &Arc<Table>, read: JdbcRead, action: String) -> Rewrite {
    let changed = if table.access.jdbc() == Some(&read) { &[] } else { std::slice::from_ref(table) };
    Rewrite::new(given.job, action).changing(changed, |table| table.access.origin = Origin::Jdbc(read.clone()))
}

/// The least and the greatest value, and then the same without the outer hundredths, which may be far off.
fn extents(key: &Key) -> Vec<[i64; 2]> {
    let nulls = key.counts.count_of(NULL).rows;
    let inner = [0.01, 0.99].map(|share| key.counts.key_at(nulls + share * (key.counts.rows() - nulls)).0);
    key.counts.extent().into_iter().flat_map(|all| [all, inner]).map(|ends| ends.map(|end| end as i64)).collect()
}

impl Strategy for BetterBounds {
    fn name(&self) -> &'static str {
        "jdbc-bounds"
    }

    fn summary(&self) -> &'static str {
        "Divide a JDBC read among the slots, between the column's real bounds"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !tables(job, is_jdbc).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let (table, read) = largest(given.job)?;
        let slots = given.job.conf.slots().min(MOST_CONNECTIONS);
        let mut rewrites = Vec::new();
        // Before 4.3, Spark refuses a partition column without a zone.
        let can_divide = |kind: KeyType| kind != KeyType::TimestampNtz || given.job.conf.version.is_from(4, 3);
        for (column, key) in table.keys.iter().filter(|(_, key)| key.kind.is_countable() && can_divide(key.kind)) {
            // Only the user knows the indexes, but a unique column is taken to be the primary key.
            let own = read.bounds.as_ref().filter(|bounds| bounds.column == *column);
            let is_indexed = own.map_or(key.counts.is_unique(), |bounds| bounds.is_indexed);
            for ([lower, upper], partitions) in
                extents(key).into_iter().flat_map(|ends| [slots, MOST_CONNECTIONS].map(|count| (ends, count)))
            {
                let [from, to] = [lower, upper].map(|end| key.label(end.into()));
                let tasks = counted(partitions, "task");
                let action = format!("reads {} with {tasks}, which divide {column} from {from} to {to}", table.name);
                let bounds = Some(Bounds { column: column.clone(), lower, upper, partitions, is_indexed });
                rewrites.push(
                    reading(given, &table, JdbcRead { bounds, ..read.clone() }, action)
                        .choosing(format!("{tasks} by {column}")),
                );
            }
        }
        some(rewrites, "the table has no key that is a whole number, a date or a timestamp")
    }
}

impl Strategy for FetchSize {
    fn name(&self) -> &'static str {
        "jdbc-fetch-size"
    }

    fn summary(&self) -> &'static str {
        "Fetch more rows in each round trip"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !tables(job, is_jdbc).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let (table, mut read) = largest(given.job)?;
        let width = table.selected_payload().map_or(0.0, |payload| payload.width) + 8.0 * table.keys.len() as f64;
        let size = (FETCH_BYTES.get() / width).clamp(1.0, FETCH_ROWS) as u32;
        if read.rows_per_fetch(given.job.conf.version) != size {
            (read.fetch_size, read.has_cursor) = (Some(size), read.database.needs_cursor());
        }
        let rows = counted(size, "row");
        let rewrite = reading(given, &table, read, format!("fetches {rows} in each round trip")).choosing(rows);
        Ok(vec![rewrite.handicapped(Some("the time goes to the rows, and not to the round trips"))])
    }
}
