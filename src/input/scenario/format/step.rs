//! The fields of a job's step.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Jdbc;
use crate::input::scenario::field::{At, Names, Scalar};

// One struct serves every `op`, because an enum with a tag would lose the places of its fields.
/// One operator. Each field's description starts with the ops that take it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a step such as { op = \"sort\", by = \"id\" }")]
pub struct Step {
    pub op: At<Op>,
    /// filter: the share of rows that stay: whatever their keys, or those with the lowest values of `column`.
    pub keep: Option<At<f64>>,
    /// filter: the key column that is tested. join: the one that lies `between` two of the right table.
    pub column: Option<At<String>>,
    /// filter: keeps the rows that have one of these values.
    pub only: Option<At<Vec<At<Scalar>>>>,
    /// filter: drops the rows that have one of these values or, as in SQL, NULL.
    pub except: Option<At<Vec<At<Scalar>>>>,
    /// filter: drops the rows whose key is NULL.
    pub not_null: Option<At<bool>>,
    /// project: the columns that stay.
    pub columns: Option<At<Names>>,
    /// project: the width of a new payload, computed from the old ones. udf: that of its result, by default "8b".
    pub payload: Option<At<Scalar>>,
    /// project, udf: the compression of the new payload. The default is 1.
    pub compression: Option<At<f64>>,
    /// columns: how many are computed.
    pub count: Option<At<f64>>,
    pub style: Option<At<Style>>,
    pub expression: Option<At<Expression>>,
    /// columns: each call replaces the same column.
    pub overwrite: Option<At<bool>>,
    pub udf: Option<At<Udf>>,
    pub work: Option<At<Work>>,
    /// The executors have not used Python yet.
    pub cold: Option<At<bool>>,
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
    /// join: the right table's two columns in the condition `start <= column < end`.
    pub between: Option<At<[String; 2]>>,
    /// join: with `between`, the mean number of right rows that a left row matches. The default is 1.
    pub matches: Option<At<f64>>,
    /// join: with `between`, the job already joins on a bucket of the range too.
    pub bucketed: Option<At<bool>>,
    /// aggregate, window, sort, repartition, rebalance, write: the key columns.
    pub by: Option<At<Names>>,
    pub function: Option<At<Function>>,
    /// aggregate, udf: the column that the function reads. The default is the first table's payload.
    pub of: Option<At<String>>,
    /// aggregate: false if the function cannot be applied in part before the shuffle, as with a pandas UDF.
    pub map_side: Option<At<bool>>,
    /// aggregate: a fix may return a key's list as several rows.
    pub allow_chunks: Option<At<bool>>,
    /// window: the column that orders each key's rows. The default is the first table's payload.
    pub order: Option<At<String>>,
    /// window: the job keeps only this many rows of each key.
    pub top: Option<At<f64>>,
    /// window: a fix may keep only this many rows of each key.
    pub allow_top: Option<At<f64>>,
    /// window: a fix may number the rows afresh for each value of these columns.
    pub allow_by: Option<At<Names>>,
    /// repartition, coalesce: the number of partitions.
    pub partitions: Option<At<f64>>,
    /// repartition: by ranges of the key, not by its hash.
    pub range: Option<At<bool>>,
    pub distribution: Option<At<WriteDistribution>>,
    /// write: the rows go to a database, and not to files.
    pub jdbc: Option<At<Jdbc>>,
    /// filter, project, columns, udf, join, aggregate, window, write: processor time that your code adds per row, such as "2us".
    pub cpu: Option<At<String>>,
    /// filter, project, udf, join, aggregate, window, write: time spent waiting per row, such as "3ms".
    pub wait: Option<At<String>>,
}

/// What the step does.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Filter,
    Project,
    Columns,
    Udf,
    Join,
    Aggregate,
    Window,
    Sort,
    Repartition,
    Coalesce,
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

/// columns: how the code makes them. The default is loop, which is withColumn in a loop.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    #[serde(alias = "withColumn")]
    Loop,
    Reduce,
    TempViews,
    #[serde(alias = "selectExpr")]
    Select,
    #[serde(alias = "withColumns")]
    WithColumns,
    Struct,
    Transform,
}

/// columns: what each one computes. The default is arithmetic.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expression {
    Arithmetic,
    When,
}

/// udf, filter: what runs the function. python is a plain UDF: over Arrow from Spark 4.2, and pickled before.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Udf {
    #[serde(alias = "built-in")]
    Builtin,
    #[serde(alias = "java", alias = "scala")]
    Jvm,
    Python,
    Pickled,
    Arrow,
    Pandas,
    #[serde(alias = "pandas_vectorized")]
    PandasVectorised,
    Pyarrow,
}

/// udf, filter: what the function does. Opaque work has no built-in, JVM or vectorised form.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Arithmetic,
    Text,
    Opaque,
}
