//! Where a table's rows come from, and how the job reads them.

use super::JdbcRead;
use crate::units::Seconds;

#[derive(Debug, Clone, PartialEq)]
pub struct Access {
    pub origin: Origin,
    /// How many columns the payload stands for.
    pub columns: u32,
    /// The key column that has a folder for each value.
    pub partitioned_by: Option<String>,
    /// The part of the payload that the job keeps. Otherwise it keeps all.
    pub select: Option<Selection>,
    /// The part that the result needs, if that is less than the job keeps.
    pub needs: Option<Selection>,
    /// The job reads an RDD, which Spark's optimiser cannot see into.
    pub rdd: Option<Language>,
    /// Set for a stream. The table's rows are those that arrive in this time.
    pub trigger: Option<Seconds>,
    /// A fix first stores the table again, in the files, folders and order that it now has.
    pub is_rewritten: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Origin {
    #[default]
    Files,
    /// `spark.range`.
    Generated,
    Jdbc(JdbcRead),
}

/// Some of a payload's columns.
#[derive(Debug, Clone, PartialEq)]
pub struct Selection {
    pub columns: u32,
    /// Empty if the scenario only counts them.
    pub names: Vec<String>,
    /// Of all of them together.
    pub width: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Jvm,
    Python,
}

impl Default for Access {
    fn default() -> Self {
        let (origin, partitioned_by, select, needs, rdd, trigger, is_rewritten) = Default::default();
        Self { origin, columns: 1, partitioned_by, select, needs, rdd, trigger, is_rewritten }
    }
}

impl Access {
    /// How many of the payload's columns the job keeps.
    pub fn selected_columns(&self) -> u32 {
        self.select.as_ref().map_or(self.columns, |select| select.columns)
    }

    pub fn jdbc(&self) -> Option<&JdbcRead> {
        if let Origin::Jdbc(read) = &self.origin { Some(read) } else { None }
    }

    /// Whether the table is files that a fix could store in another way.
    pub fn is_stored(&self) -> bool {
        self.origin == Origin::Files && self.trigger.is_none()
    }
}
