//! The fields of a scenario file. Their doc comments are the descriptions in the JSON Schema.

mod source;
mod step;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

pub use source::*;
pub use step::*;

use super::field::{At, Scalar};

/// A Spark job for skewsim to simulate.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a scenario")]
pub struct Scenario {
    /// The version of this file format: 1.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// Names the folder of results. The default is the file's name.
    pub name: Option<At<String>>,
    /// Whose rules and defaults apply: "3.5", "4.0" to "4.3", or "4" for the newest (the default).
    pub spark_version: Option<At<Scalar>>,
    pub cluster: Option<At<Cluster>>,
    /// Spark's settings, under their own names. What is unset has Spark's default.
    #[serde(default, rename = "spark")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    _spark: Option<serde::de::IgnoredAny>,
    /// The tables that the job may read, by name.
    pub tables: IndexMap<At<String>, Table>,
    pub job: Job,
}

/// Shorthand for the settings that size the cluster.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [cluster] section")]
pub struct Cluster {
    /// The number of executors (spark.executor.instances).
    pub executors: Option<At<Scalar>>,
    /// The cores of each executor (spark.executor.cores).
    pub cores: Option<At<Scalar>>,
    /// The heap of each executor, such as "16g" (spark.executor.memory).
    pub memory: Option<At<Scalar>>,
    /// The driver's heap (spark.driver.memory). The default is an executor's.
    pub driver_memory: Option<At<Scalar>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [tables.NAME] section")]
pub struct Table {
    /// A file from `skewsim profile`, relative to the scenario. It gives every other field that is left out.
    pub profile: Option<At<String>>,
    /// May be left out when a histogram or a profile gives it. Beside those, it scales the counts.
    pub rows: Option<At<f64>>,
    /// The number of scan tasks. The default is one for every 128 MiB stored.
    pub partitions: Option<At<f64>>,
    pub files: Option<At<Files>>,
    /// The width of all the columns that are not keys, such as "120b".
    pub payload: Option<At<Scalar>>,
    /// How many times smaller the payload becomes when compressed. The default, 1, is random bytes.
    pub compression: Option<At<f64>>,
    /// The key column in whose order the rows are stored. Otherwise they are scattered evenly.
    pub sorted_by: Option<At<String>>,
    /// The key column that has a folder for each value.
    pub partitioned_by: Option<At<String>>,
    /// How many columns the payload is. Without a `payload`, each has 8 bytes.
    pub columns: Option<At<f64>>,
    /// The part of the payload that the job keeps. The default is all.
    pub select: Option<At<Part>>,
    /// The part of the payload that the result needs, which lets the strategy `prune` drop the rest.
    pub needs: Option<At<Part>>,
    /// The rows come from spark.range, and not from files.
    pub generated: Option<At<bool>>,
    pub rdd: Option<At<Rdd>>,
    /// The table is in a database.
    pub jdbc: Option<At<Jdbc>>,
    /// The table is a stream, and `rows` arrive in each such interval, such as "10s".
    pub trigger: Option<At<String>>,
    /// The columns that the job joins, groups, sorts or filters by. They are independent of each other.
    #[serde(default)]
    pub keys: IndexMap<At<String>, Key>,
}

/// Equal files, which Spark packs into scan tasks. Use in place of `partitions`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "files such as { count = 9000, size = \"30m\" }")]
pub struct Files {
    /// The number of files.
    pub count: At<f64>,
    /// The size of each on disk, such as "30m".
    pub size: At<Scalar>,
    /// Whether several tasks can share a file: true (the default) for Parquet, false for gzip.
    pub splittable: Option<bool>,
}

/// A key column, whose counts come from a distribution or a histogram.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a key such as { distinct = 1000 }")]
pub struct Key {
    /// A Spark SQL type: long (the default), int, string, date, decimal(10,2) and so on.
    #[serde(rename = "type")]
    pub kind: Option<At<String>>,
    pub distribution: Option<At<Distribution>>,
    /// The number of values to draw from, with the hot ones and without NULL.
    pub distinct: Option<At<f64>>,
    /// Of a Zipf distribution. The default is 1.
    pub exponent: Option<At<f64>>,
    /// Of a lognormal distribution. The default is 1.
    pub sigma: Option<At<f64>>,
    /// The shares of all rows that ranks 0, 1, ... have.
    pub hot: Option<At<Vec<At<f64>>>>,
    /// The share of all rows whose key is NULL.
    pub nulls: Option<At<f64>>,
    /// The value of rank 0. The default is 0.
    pub offset: Option<At<i64>>,
    /// A CSV file of keys and counts, relative to the scenario.
    pub histogram: Option<At<String>>,
    /// The payload width of the rows of ranks 0, 1, ..., or of a histogram's most frequent keys.
    pub hot_payload: Option<At<Vec<At<Scalar>>>>,
}

/// How the rows that are neither hot nor NULL are divided. The default is uniform.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    Uniform,
    Zipf,
    Lognormal,
    Unique,
}

/// A chain of steps. Without a final write, every column is computed and nothing is stored.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [job] section")]
pub struct Job {
    /// The table that the first step reads.
    pub from: At<String>,
    /// What is done to its rows, in order.
    #[serde(default)]
    pub steps: Vec<Step>,
}
