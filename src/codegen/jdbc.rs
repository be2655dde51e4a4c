//! The options of a JDBC read or write. The address and the login come from the environment.

use super::names::{backticked, is_plain};
use super::program::Connection;
use crate::spark::value::{KeyType, Value};
use crate::workload::{Database, Insert, JdbcRead, Table};

/// Spark's option, and how the name of the variable that holds it ends.
pub const LOGIN: [(&str, &str); 3] = [("url", "URL"), ("user", "USER"), ("password", "PASSWORD")];
const BOUNDS: &str = "The bounds filter nothing: rows beyond them go to the first and the last task. Each task has a \
    connection of its own, and sees the table as it is when that task starts.";
const APPENDS: &str = "This appends. Each task commits by itself, so a job that fails leaves some of its rows.";
const UNKNOWN_DRIVER: &str = "This appends. Each task commits by itself, so a job that fails leaves some of its rows. \
    Add your driver's own option for many-row inserts.";

#[derive(PartialEq)]
enum Dialect {
    PostgreSql,
    MySql,
    Other,
}

impl Dialect {
    fn of(database: &Database) -> Self {
        match database.name.to_lowercase().as_str() {
            "postgresql" | "postgres" => Self::PostgreSql,
            "mysql" | "mariadb" => Self::MySql,
            _ => Self::Other,
        }
    }

    /// Without it, Spark may not find a driver that came with `--jars`.
    fn driver(&self) -> Option<(&'static str, String)> {
        (*self == Self::PostgreSql).then(|| ("driver", "org.postgresql.Driver".to_owned()))
    }

    /// Spark puts `dbtable` into its query as it is.
    fn table(&self, name: &str) -> String {
        let quoted = |part: &str| match self {
            _ if is_plain(part) => part.to_owned(),
            Self::MySql => backticked(part),
            _ => format!("\"{}\"", part.replace('"', "\"\"")),
        };
        match name.split('.').any(str::is_empty) {
            true => quoted(name),
            false => name.split('.').map(quoted).collect::<Vec<_>>().join("."),
        }
    }
}

pub fn source(table: &Table, read: &JdbcRead) -> Connection {
    let dialect = Dialect::of(&read.database);
    let mut options = Vec::from_iter(dialect.driver());
    options.push(("dbtable", dialect.table(&table.name)));
    if let Some(bounds) = &read.bounds {
        let kind = table.key(&bounds.column).map_or(KeyType::Long, |key| key.kind);
        // Without an offset, the session's time zone would decide.
        let zone = if kind == KeyType::Timestamp { "Z" } else { "" };
        let shown = |bound: i64| kind.show(&Value::Integer(bound.into())) + zone;
        options.extend([
            ("partitionColumn", bounds.column.clone()),
            ("lowerBound", shown(bounds.lower)),
            ("upperBound", shown(bounds.upper)),
            ("numPartitions", bounds.partitions.to_string()),
        ]);
    }
    options.extend(read.fetch_size.filter(|_| !read.ignores_fetch_size()).map(|rows| ("fetchsize", rows.to_string())));
    options.extend(read.has_cursor.then(|| ("useCursorFetch", "true".to_owned())));
    Connection { variables: "JDBC_SOURCE", options, note: read.bounds.as_ref().map(|_| BOUNDS) }
}

pub fn target(insert: &Insert) -> Connection {
    let dialect = Dialect::of(&insert.database);
    let mut options = Vec::from_iter(dialect.driver());
    options.push(("batchsize", insert.batch_size.to_string()));
    let mut note = APPENDS;
    match dialect {
        _ if !insert.rewrites => {}
        Dialect::PostgreSql => options.push(("reWriteBatchedInserts", "true".to_owned())),
        Dialect::MySql => options.push(("rewriteBatchedStatements", "true".to_owned())),
        Dialect::Other => note = UNKNOWN_DRIVER,
    }
    options.extend((!insert.transactions).then(|| ("isolationLevel", "NONE".to_owned())));
    Connection { variables: "JDBC_TARGET", options, note: Some(note) }
}
