//! The operators that run the user's own code: columns made by the dozen, and UDFs.

use std::fmt;

use super::{Filter, Payload};

/// Computes many columns from one. They travel as the single payload `output`.
#[derive(Debug, Clone, PartialEq)]
pub struct Derive {
    pub count: u32,
    pub style: Style,
    /// Each column is a `when` on the same condition, and not arithmetic.
    pub is_conditional: bool,
    /// Each call replaces one column with a function of itself, so the frame does not widen.
    pub overwrites: bool,
    /// The column that they are computed from, if the input has a key.
    pub of: Option<String>,
    pub output: String,
}

/// How the code spells a [`Derive`]. Spark runs the same projection for all but `Transform`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Loop,
    Reduce,
    TempViews,
    Select,
    WithColumns,
    /// One `when` that gives a struct of all the values.
    Struct,
    /// An array, a `transform` over it, and a column for each element.
    Transform,
}

impl Derive {
    /// The columns that the frame gains.
    pub fn added(&self) -> u32 {
        if self.overwrites { 1 } else { self.count }
    }

    /// Why these columns cannot be written in `style`, if they cannot.
    pub fn misfit(&self, style: Style) -> Option<&'static str> {
        match style {
            Style::Struct | Style::Transform if self.overwrites => Some("each value is computed from the one before"),
            Style::Struct if !self.is_conditional => Some("the columns repeat no condition"),
            _ => None,
        }
    }

    pub fn payload(&self) -> Payload {
        Payload { width: 8.0 * f64::from(self.added()), compression: 2.0, by_key: None }
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Loop => "withColumn in a loop",
            Self::Reduce => "withColumn under reduce",
            Self::TempViews => "a temporary view for each column",
            Self::Select => "one select",
            Self::WithColumns => "one withColumns",
            Self::Struct => "one struct",
            Self::Transform => "transform over an array",
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Udf {
    pub engine: Engine,
    pub work: Work,
    /// The column that it reads.
    pub of: String,
    pub purpose: Purpose,
    /// The executors have no Python workers yet.
    pub is_cold: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Purpose {
    Column {
        name: String,
        payload: Payload,
    },
    /// It says which rows stay, and those are the rows that this filter would keep.
    Test(Filter),
}

/// What runs a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    BuiltIn,
    Jvm,
    /// Python, a row at a time, over pickle or over Arrow.
    Pickled,
    Arrow,
    /// A pandas UDF that calls `Series.apply`, and one that uses the operations of a `Series`.
    Pandas,
    PandasVectorised,
    /// An Arrow UDF that uses `pyarrow.compute`.
    PyArrow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Arithmetic,
    /// Such as a regular expression.
    Text,
    /// Only the function's own language can do it, a row at a time.
    Opaque,
}

impl Engine {
    pub fn is_python(self) -> bool {
        !matches!(self, Self::BuiltIn | Self::Jvm)
    }

    /// Whether Python's interpreter calls the function for each row.
    pub fn is_interpreted(self) -> bool {
        matches!(self, Self::Pickled | Self::Arrow | Self::Pandas)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BuiltIn => "a built-in expression",
            Self::Jvm => "a JVM UDF",
            Self::Pickled => "a pickled Python UDF",
            Self::Arrow => "a Python UDF over Arrow",
            Self::Pandas => "a pandas UDF with apply",
            Self::PandasVectorised => "a vectorised pandas UDF",
            Self::PyArrow => "an Arrow UDF with pyarrow.compute",
        })
    }
}
