//! The fields of a scenario file. Their doc comments are the descriptions in the JSON Schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::field::{At, Names, Scalar};

/// A Spark job for skewsim to simulate.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a scenario")]
pub struct Scenario {
    /// The version of this file format: 1.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// Names the folder of results. The default is the file's name.
    pub name: Option<At<String>>,
    /// Whose rules apply: "3.5", or "4" (the default).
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

// One struct serves every `op`, because an enum with a tag would lose the places of its fields.
/// One operator. Each field's description starts with the ops that take it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a step such as { op = \"sort\", by = \"id\" }")]
pub struct Step {
    pub op: At<Op>,
    /// filter: the share of rows that stay, whatever their keys.
    pub keep: Option<At<f64>>,
    /// filter: the key column that `only`, `except` and `not_null` test.
    pub column: Option<At<String>>,
    /// filter: keeps the rows that have one of these values.
    pub only: Option<At<Vec<At<Scalar>>>>,
    /// filter: drops the rows that have one of these values or, as in SQL, NULL.
    pub except: Option<At<Vec<At<Scalar>>>>,
    /// filter: drops the rows whose key is NULL.
    pub not_null: Option<At<bool>>,
    /// project: the columns that stay.
    pub columns: Option<At<Names>>,
    /// project: the width of a new payload, computed from the old ones.
    pub payload: Option<At<Scalar>>,
    /// project: the compression of the new payload. The default is 1.
    pub compression: Option<At<f64>>,
    /// join: the table on the right.
    pub with: Option<At<String>>,
    /// join: the key columns.
    pub on: Option<At<Names>>,
    /// join: the right table's names for them, if they differ.
    pub with_on: Option<At<Names>>,
    pub how: Option<At<How>>,
    pub hint: Option<At<Hint>>,
    /// join: NULL matches NULL, as with `<=>`.
    pub null_safe: Option<At<bool>>,
    /// join: steps applied to the right table first.
    pub with_steps: Option<At<Vec<Step>>>,
    /// aggregate, window, sort, repartition, rebalance, write: the key columns.
    pub by: Option<At<Names>>,
    pub function: Option<At<Function>>,
    /// aggregate: the column that the function reads. The default is the first table's payload.
    pub of: Option<At<String>>,
    /// aggregate: false if the function cannot be applied in part before the shuffle, as with a pandas UDF.
    pub map_side: Option<At<bool>>,
    /// window: the column that orders each key's rows. The default is the first table's payload.
    pub order: Option<At<String>>,
    /// repartition: the number of partitions.
    pub partitions: Option<At<f64>>,
    /// repartition: by ranges of the key, not by its hash.
    pub range: Option<At<bool>>,
    pub distribution: Option<At<WriteDistribution>>,
    /// filter, project, join, aggregate, window, write: processor time that your code adds per row, such as "2us".
    pub cpu: Option<At<String>>,
    /// filter, project, join, aggregate, window, write: time spent waiting per row, such as "3ms".
    pub wait: Option<At<String>>,
}

/// What the step does.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Filter,
    Project,
    Join,
    Aggregate,
    Window,
    Sort,
    Repartition,
    Rebalance,
    Write,
}

/// join: its type. The default is inner.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Inner,
    #[serde(alias = "left_outer", alias = "leftouter")]
    Left,
    #[serde(alias = "right_outer", alias = "rightouter")]
    Right,
    #[serde(alias = "outer", alias = "full_outer", alias = "fullouter")]
    Full,
    #[serde(alias = "left_semi", alias = "leftsemi")]
    Semi,
    #[serde(alias = "left_anti", alias = "leftanti")]
    Anti,
    Cross,
}

/// join: a hint on the right table.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hint {
    #[serde(alias = "broadcastjoin", alias = "mapjoin")]
    Broadcast,
    #[serde(alias = "shuffle_merge", alias = "mergejoin")]
    Merge,
    ShuffleHash,
    ShuffleReplicateNl,
}

/// aggregate: what is computed for each group. The default is sum.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Sum,
    Count,
    CountDistinct,
    CollectList,
    #[serde(alias = "mean")]
    Avg,
}

/// write: the shuffle that comes before it. The default is none.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WriteDistribution {
    None,
    Hash,
    Range,
    Rebalance,
}
