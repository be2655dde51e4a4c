//! The fields that say how a table is read, and what a database costs.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::scenario::field::{At, Scalar};

/// Some of a payload's columns.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a part such as { columns = 2 }")]
pub struct Part {
    /// Their names, or their number. The default is 1.
    pub columns: Option<At<Columns>>,
    /// Their width together. The default is their share of the table's `columns`.
    pub payload: Option<At<Scalar>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of columns, or a list of their names")]
pub enum Columns {
    Counted(u32),
    Named(Vec<String>),
}

/// The job reads the table as an RDD, in this language.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rdd {
    #[serde(alias = "java", alias = "scala")]
    Jvm,
    Python,
}

/// A JDBC read or write. Spark's own names for the options are accepted too.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "options such as { fetch_size = 1000 }")]
pub struct Jdbc {
    /// The default, "postgresql", has measured costs. Any other needs `costs`.
    pub database: Option<At<String>>,
    pub costs: Option<At<DatabaseCosts>>,
    /// What the network adds to each round trip, such as "1ms". The default is none.
    pub latency: Option<At<String>>,
    /// read: the key column that the tasks divide among them. Without it, one task reads all.
    #[serde(alias = "partitionColumn")]
    pub partition_column: Option<At<String>>,
    /// read: where the strides begin. It filters nothing.
    #[serde(alias = "lowerBound")]
    pub lower_bound: Option<At<Scalar>>,
    /// read: where the strides end. It filters nothing.
    #[serde(alias = "upperBound")]
    pub upper_bound: Option<At<Scalar>>,
    /// read: the number of tasks.
    #[serde(alias = "numPartitions")]
    pub partitions: Option<At<f64>>,
    /// read: false if the partition column has no index.
    pub indexed: Option<At<bool>>,
    /// read: the rows in each round trip; 0 is all.
    #[serde(alias = "fetchsize")]
    pub fetch_size: Option<At<f64>>,
    /// read: MySQL's driver heeds `fetch_size` only if this is true. Otherwise it fetches a task's whole result.
    #[serde(alias = "useCursorFetch")]
    pub cursor_fetch: Option<At<bool>>,
    /// write: the rows in each round trip. The default is 1000.
    #[serde(alias = "batchsize")]
    pub batch_size: Option<At<f64>>,
    /// write: the driver merges each batch into many-row statements.
    #[serde(alias = "reWriteBatchedInserts")]
    pub rewrite_inserts: Option<At<bool>>,
    /// write: false for isolationLevel=NONE, under which each batch commits.
    pub transactions: Option<At<bool>>,
}

/// Your own measurements of a database, as times such as "2us".
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "costs such as { round_trip = \"200us\", row = \"2us\" }")]
pub struct DatabaseCosts {
    /// A fetch, a batch or a commit, beyond its rows.
    pub round_trip: At<String>,
    /// Each row that is read or inserted.
    pub row: At<String>,
    /// Each byte of those. The default is none.
    pub byte: Option<At<String>>,
    /// Each row that the server passes over for lack of an index. The default is `row`.
    pub skipped_row: Option<At<String>>,
    /// Each row of a many-row insert, if the driver can make those.
    pub rewritten_row: Option<At<String>>,
}
