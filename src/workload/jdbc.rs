//! Reads from a database, and writes to one.

use crate::spark::{Version, jdbc};
use crate::units::Seconds;

#[derive(Debug, Clone, PartialEq)]
pub struct Database {
    pub name: String,
    /// What the network adds to each round trip.
    pub latency: Seconds,
    /// `None` is PostgreSQL, whose costs are in the cost table.
    pub costs: Option<DatabaseCosts>,
}

/// The user's own figures for a database.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DatabaseCosts {
    /// A fetch, a batch or a commit, beyond its rows.
    pub round_trip: Seconds,
    /// A row that is read or inserted, and each of its bytes.
    pub row: Seconds,
    pub byte: Seconds,
    /// A row that the server passes over for lack of an index.
    pub skipped_row: Seconds,
    /// A row of a many-row `INSERT`, if the driver can make those.
    pub rewritten_row: Option<Seconds>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct JdbcRead {
    pub database: Database,
    /// Without them, one task reads the table.
    pub bounds: Option<Bounds>,
    /// The rows in each round trip: 0 is all of them, and `None` is the default.
    pub fetch_size: Option<u32>,
    /// MySQL's `useCursorFetch`.
    pub has_cursor: bool,
}

impl Database {
    /// MySQL's Connector/J ignores the fetch size, unless it is told to use a cursor.
    pub fn needs_cursor(&self) -> bool {
        self.name == "mysql"
    }
}

impl JdbcRead {
    /// The tasks that it asks for. Spark makes fewer if the bounds hold fewer values.
    pub fn partitions(&self) -> u32 {
        self.bounds.as_ref().map_or(1, |bounds| bounds.partitions)
    }

    pub fn ignores_fetch_size(&self) -> bool {
        self.database.needs_cursor() && !self.has_cursor
    }

    /// The rows that the driver really takes in each round trip. 0 is all of them.
    pub fn rows_per_fetch(&self, version: Version) -> u32 {
        match self.database.needs_cursor() {
            true => self.fetch_size.filter(|_| !self.ignores_fetch_size()).unwrap_or(0),
            false => self.fetch_size.unwrap_or(jdbc::postgresql_fetch_size(version)),
        }
    }
}

/// Spark's `partitionColumn`, `lowerBound`, `upperBound` and `numPartitions`. Dates are days, and times microseconds.
#[derive(Debug, Clone, PartialEq)]
pub struct Bounds {
    pub column: String,
    pub lower: i64,
    pub upper: i64,
    pub partitions: u32,
    /// Without an index, each task's query passes over the whole table.
    pub is_indexed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Insert {
    pub database: Database,
    pub batch_size: u32,
    /// The driver merges a batch into many-row statements.
    pub rewrites: bool,
    /// A task commits once. With `isolationLevel=NONE`, each batch does.
    pub transactions: bool,
}
