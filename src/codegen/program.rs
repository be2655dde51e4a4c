//! A job as named steps and expressions that both languages can spell. Every name in it is final, and unquoted.

use crate::spark::join::{Hint, JoinType};

#[derive(Debug, Default)]
pub struct Program {
    /// What the reader has to know first.
    pub preface: Option<String>,
    /// Each reads only earlier ones. The last gives the result.
    pub steps: Vec<Step>,
    /// The columns that the result is stored by, if it is stored.
    pub write: Option<Vec<String>>,
}

#[derive(Debug)]
pub struct Step {
    /// A plain identifier.
    pub name: String,
    pub action: Action,
    /// The columns that are removed after the action.
    pub dropped: Vec<String>,
    /// The columns that it emits, in the order that SQL gives them.
    pub columns: Vec<String>,
    pub note: Option<&'static str>,
}

/// Each `usize` is an earlier step.
#[derive(Debug)]
pub enum Action {
    Table(String),
    Keep(usize, Expr),
    /// Adds or replaces these columns and keeps all others, whether the scenario knows them or not.
    Set(usize, Vec<(String, Expr)>),
    /// Emits these columns alone.
    Select(usize, Vec<(String, Expr)>),
    Join {
        inputs: [usize; 2],
        on: Matching,
        how: JoinType,
        hints: [Option<Hint>; 2],
    },
    Group {
        input: usize,
        by: Vec<String>,
        values: Vec<(String, Expr)>,
    },
    Sort(usize, Vec<String>),
    Shuffle {
        input: usize,
        kind: Shuffle,
        partitions: Option<u32>,
        by: Vec<String>,
    },
    Union([usize; 2]),
    /// Not rows but a list: the most frequent values of a column, NULL aside.
    MostFrequent {
        input: usize,
        column: String,
        count: usize,
    },
}

#[derive(Debug)]
pub enum Matching {
    /// Columns that both sides have, and that the result has once. None is a cross join.
    Using(Vec<String>),
    On(Expr),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shuffle {
    Hash,
    Range,
    Rebalance,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Column(String),
    /// Every column, as the argument of a function.
    Star,
    Integer(i128),
    Boolean(bool),
    Text(String),
    /// A function that has this name in both languages.
    Call(&'static str, Vec<Expr>),
    CountDistinct(Box<Expr>),
    Cast(Box<Expr>, String),
    /// The second where the first holds, and otherwise the third.
    If(Box<[Expr; 3]>),
    Binary(Operator, Box<[Expr; 2]>),
    In {
        column: String,
        values: Vec<Expr>,
        negated: bool,
    },
    /// The same, for the list that a step finds.
    InFound {
        column: String,
        list: String,
        negated: bool,
    },
    IsNull {
        column: String,
        negated: bool,
    },
    RowNumber {
        by: Vec<String>,
        order: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operator {
    And,
    Or,
    Less,
    /// `<=>`
    Same,
}

impl Expr {
    pub fn call(function: &'static str, arguments: impl IntoIterator<Item = Self>) -> Self {
        Self::Call(function, arguments.into_iter().collect())
    }

    pub fn cast(self, kind: impl ToString) -> Self {
        Self::Cast(Box::new(self), kind.to_string())
    }

    pub fn binary(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, Box::new([self, other]))
    }

    /// A hash of `parts`, from 0 to `buckets` - 1.
    pub fn bucket(parts: impl IntoIterator<Item = Self>, buckets: u32) -> Self {
        Self::call("pmod", [Self::call("xxhash64", parts), Self::Integer(buckets.into())])
    }

    pub fn is_column(&self, name: &str) -> bool {
        matches!(self, Self::Column(own) if own == name)
    }
}

pub fn hint_name(hint: Hint) -> &'static str {
    match hint {
        Hint::Broadcast => "broadcast",
        Hint::Merge => "merge",
        Hint::ShuffleHash => "shuffle_hash",
        Hint::ShuffleReplicateNl => "shuffle_replicate_nl",
    }
}
