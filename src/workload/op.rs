//! The operators. A strategy's rewrite is made of these too, so the simulator knows no strategy by name.

use std::fmt;
use std::sync::Arc;

use super::{Derive, Insert, Logged, Payload, Table, Udf};
use crate::keys::{Code, KeySet};
use crate::spark::join::{Hint, JoinType};

#[derive(Debug, Clone)]
pub enum Op {
    Source(Arc<Table>),
    Filter(Filter),
    /// The output's columns, each with its source.
    Project(Vec<(String, Expr)>),
    Derive(Derive),
    Udf(Udf),
    Salt(Salt),
    Bucket(Bucket),
    Join(Join),
    Aggregate(Aggregate),
    /// Numbers the rows of each key in the order of one column. With no key, all rows are one group.
    Window {
        by: Vec<String>,
        order: Option<String>,
        /// Only this many rows of each group stay.
        top: Option<u32>,
    },
    /// A total order.
    Sort {
        by: Vec<String>,
    },
    Exchange(Exchange),
    /// Merges neighbouring tasks into this many, without a shuffle.
    Coalesce(u32),
    /// The rows of two inputs that have the same columns.
    Union,
    /// Stores the rows in a folder for each value of `by`.
    Write {
        by: Vec<String>,
    },
    /// Appends the rows to a table in a database.
    Insert(Insert),
    Logged(Logged),
    /// The root of a logged application. Each input ends a query, and the log says when each may start.
    Application,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Filter {
    /// Keeps this share of the rows, whatever their keys.
    Share(f64),
    Keys {
        column: String,
        keys: KeySet,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Column(String),
    /// A new payload, worked out from these columns.
    Computed {
        payload: Payload,
        from: Vec<String>,
    },
}

/// Adds an int column with values from 0 to `salts` - 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Salt {
    pub column: String,
    pub salts: u32,
    /// The rows that are salted; the others get 0. `None` is every row.
    pub scope: Option<(String, KeySet)>,
    /// Each row is emitted once for every salt, and not once with a random one.
    pub copy: bool,
    /// The columns that a random salt is a hash of.
    pub of: Vec<String>,
    /// It is also a hash of the row's place in its task, or of the task. Spark moves no filter past such a salt.
    pub by_task: bool,
}

impl Salt {
    /// A random one that hashes nothing yet.
    pub fn new(column: String, salts: u32, scope: Option<(String, KeySet)>) -> Self {
        Self { column, salts, scope, copy: false, of: Vec::new(), by_task: false }
    }
}

/// Adds a long column that says which stretch of `width` values a row is in.
#[derive(Debug, Clone, PartialEq)]
pub struct Bucket {
    pub column: String,
    /// In the units of the values: days for a date, and microseconds for a timestamp.
    pub width: Code,
    pub of: Bucketed,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Bucketed {
    Point(String),
    /// A row is emitted once for each bucket that its interval reaches.
    Interval {
        between: Between,
        /// The least and greatest values that the intervals are spread over.
        covers: [Code; 2],
    },
}

/// The condition `start <= column < end`.
#[derive(Debug, Clone, PartialEq)]
pub struct Between {
    /// A key column of the left side.
    pub column: String,
    /// The user's names for two columns within the right side's payload.
    pub start: String,
    pub end: String,
    /// The mean number of right rows that a left row matches.
    pub matches: f64,
}

/// A join on columns that both sides have under the same names, on a range, or on both. With neither, it is a cross join.
#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    pub on: Vec<String>,
    pub between: Option<Between>,
    pub how: JoinType,
    /// `<=>`: NULL matches NULL.
    pub null_safe: bool,
    pub hints: [Option<Hint>; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Sum,
    Count,
    CountDistinct,
    /// Given lists, it joins them into one.
    CollectList,
    /// Grouped by a salt, it keeps the sum and the count for the average that merges it.
    Avg,
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["sum", "count", "count_distinct", "collect_list", "avg"][*self as usize])
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Aggregate {
    pub by: Vec<String>,
    pub function: Function,
    /// The column that the function reads.
    pub of: Option<String>,
    pub output: String,
    /// Whether the function can be applied in part before the shuffle. A pandas UDF cannot.
    pub map_side: bool,
}

/// A shuffle that the user asks for. With no `by`, rows are dealt out in turn.
#[derive(Debug, Clone, PartialEq)]
pub enum Exchange {
    Repartition { by: Vec<String>, partitions: Option<u32> },
    Range { by: Vec<String>, partitions: Option<u32> },
    Rebalance { by: Vec<String> },
}

impl Op {
    /// The number of partitions that the user asks for here.
    pub fn partitions(&self) -> Option<u32> {
        match self {
            Self::Exchange(Exchange::Repartition { partitions, .. } | Exchange::Range { partitions, .. }) => {
                *partitions
            }
            Self::Coalesce(partitions) => Some(*partitions),
            _ => None,
        }
    }
}

impl Exchange {
    pub fn by(&self) -> &[String] {
        let (Self::Repartition { by, .. } | Self::Range { by, .. } | Self::Rebalance { by }) = self;
        by
    }
}
