//! A job as named steps and expressions that both languages can spell. Every name in it is final, and unquoted.

use crate::spark::join::{Hint, JoinType};
use crate::workload::{Engine, Style};

#[derive(Debug, Default)]
pub struct Program {
    /// What the reader has to know first.
    pub preface: Option<String>,
    pub functions: Vec<Function>,
    /// Each reads only earlier ones. The reads come first, and the last gives the result.
    pub steps: Vec<Step>,
    pub sink: Sink,
    pub stream: Option<Stream>,
}

#[derive(Debug)]
pub enum Source {
    Table(String),
    Stream(String),
    /// The column `id`, from 0. A stream has that many rows in each batch.
    Range {
        rows: u64,
        partitions: u64,
        is_stream: bool,
    },
    Database(Connection),
}

#[derive(Debug, Default)]
pub enum Sink {
    /// The rows are left to the user.
    #[default]
    None,
    /// In a folder for each value of `by`.
    Files {
        by: Vec<String>,
    },
    NewTable {
        name: String,
        by: Vec<String>,
    },
    Database(Connection),
}

/// A table in a database.
#[derive(Debug)]
pub struct Connection {
    /// How the names start of the environment variables that hold the address and the login.
    pub variables: &'static str,
    /// Spark's other options. A write has no `dbtable`, which is the user's to name.
    pub options: Vec<(&'static str, String)>,
    pub note: Option<&'static str>,
}

#[derive(Debug)]
pub struct Stream {
    /// An interval, as Spark reads it.
    pub trigger: String,
    pub mode: OutputMode,
    /// The job has a setting that an existing checkpoint would override.
    pub needs_new_checkpoint: bool,
}

/// Which rows each batch of a stream emits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OutputMode {
    Append,
    Update,
    Complete,
}

/// A UDF of one argument.
#[derive(Debug, Clone, PartialEq)]
pub struct Function {
    pub name: String,
    pub engine: Engine,
    pub body: Body,
}

/// What stands for the user's code. It gives the same values in every engine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Body {
    /// A double, times 1.5, plus 2.
    Rescale,
    /// The first group of [`FIRST_NUMBER`] in a string.
    FirstNumber,
    /// A digest of a string, by Python's own library.
    Fingerprint,
    /// Whether a long is under this one.
    IsBelow(i128),
}

/// It matches every string.
pub const FIRST_NUMBER: &str = "[^0-9]*([0-9]*)";

/// The columns `stem`_1 to `stem`_`count`, or the one column `stem` that is their sum.
#[derive(Debug, Clone)]
pub struct Derived {
    pub stem: String,
    pub count: u32,
    pub style: Style,
    /// The number that they are made from.
    pub source: Expr,
    pub is_conditional: bool,
    pub is_summed: bool,
}

impl Derived {
    pub fn names(&self) -> Vec<String> {
        match self.is_summed {
            true => vec![self.stem.clone()],
            false => (1..=self.count).map(|number| format!("{}_{number}", self.stem)).collect(),
        }
    }

    /// How many terms of the sum are added up first. One chain of some hundreds overflows Spark's stack.
    pub fn group(&self) -> usize {
        self.count.isqrt().max(50) as usize
    }

    pub fn condition(&self) -> Option<Expr> {
        self.is_conditional.then(|| self.source.clone().binary(Operator::AtLeast, Expr::Integer(100)))
    }

    /// The value of column `number` where the condition holds. Elsewhere it is `number` itself.
    pub fn product(&self, number: Expr) -> Expr {
        self.source.clone().binary(Operator::Times, number)
    }

    pub fn value(&self, number: Expr) -> Expr {
        match self.condition() {
            Some(test) => test.then(self.product(number.clone()), number),
            None => self.product(number),
        }
    }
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
    pub note: Option<String>,
}

/// Each `usize` is an earlier step.
#[derive(Debug)]
pub enum Action {
    Read(Source),
    /// The rows pass through an RDD, in the JVM or in Python, and come back with the `kept` columns or with all.
    Rdd {
        input: usize,
        in_python: bool,
        kept: Option<Vec<String>>,
    },
    Derive(usize, Derived),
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
    /// Orders each partition by itself.
    SortWithin(usize, Vec<String>),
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
    /// No shuffle: neighbouring partitions are merged.
    Coalesce,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Column(String),
    /// Every column, as the argument of a function.
    Star,
    Row(Row),
    Null,
    Integer(i128),
    Boolean(bool),
    Text(String),
    /// Code that is already in the language being printed, such as a loop's variable.
    Verbatim(String),
    /// One of the program's functions.
    Udf(Function, Box<Expr>),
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
        order: Vec<String>,
    },
}

/// The columns of a step that a salt can hash, whether the scenario lists them or not, as a function's arguments.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub frame: String,
    /// Columns that can differ when a task runs again.
    pub except: Vec<String>,
    /// It may have other such columns, whose names are not known.
    pub may_be_unstable: bool,
    /// The columns that the scenario lists, for a Spark whose SQL has no `* EXCEPT`.
    pub listed: Option<Vec<Expr>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operator {
    And,
    Or,
    Less,
    AtMost,
    AtLeast,
    Equal,
    /// `<=>`
    Same,
    Plus,
    Minus,
    Times,
    /// Division with a fraction.
    Over,
}

impl Operator {
    /// `left` and `right` with `sign` between them. `rank` says how tightly the language binds each operator.
    pub fn spelled(self, sign: &str, sides: &[Expr; 2], texts: [String; 2], rank: fn(Self) -> u8) -> String {
        let [left, right] = [0, 1].map(|side| match &sides[side] {
            Expr::Binary(inner, _) if rank(*inner) < rank(self) + side as u8 => format!("({})", texts[side]),
            _ => texts[side].clone(),
        });
        format!("{left} {sign} {right}")
    }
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

    pub fn then(self, value: Self, otherwise: Self) -> Self {
        Self::If(Box::new([self, value, otherwise]))
    }

    /// A hash of `parts`, from 0 to `buckets` - 1.
    pub fn bucket(parts: impl IntoIterator<Item = Self>, buckets: impl Into<i128>) -> Self {
        Self::call("pmod", [Self::call("xxhash64", parts), Self::Integer(buckets.into())])
    }

    /// The start of 1970, as a `timestamp_ntz`.
    pub fn clock_epoch() -> Self {
        Self::Text("1970-01-01".to_owned()).cast("timestamp_ntz")
    }

    /// Whether it is a salt that SQL spells with `*`.
    pub fn has_star_row(&self) -> bool {
        match self {
            Self::Row(row) => row.listed.is_none(),
            Self::Cast(value, _) => value.has_star_row(),
            Self::Call(_, arguments) => arguments.iter().any(Self::has_star_row),
            Self::If(parts) => parts.iter().any(Self::has_star_row),
            _ => false,
        }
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
