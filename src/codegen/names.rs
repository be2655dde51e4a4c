//! Names that are safe in both languages, and that shadow none of the user's.

use std::collections::{BTreeMap, BTreeSet};

use crate::workload::{Op, Table, Workload};

/// Words that Spark SQL reserves in some mode, or reads as a value.
const SQL_WORDS: &str = "all and anti any as authorization between both by call case cast check collate collation column \
    constraint create cross current_date current_time current_timestamp current_user distinct else end escape except \
    execute false fetch filter for foreign from full grant group having in inner intersect interval into is join \
    lateral leading left like limit minus natural not null offset on only or order outer overlaps primary recursive \
    references right select semi session_user some sql table then time to trailing true union unique unknown user \
    using values when where window with within";

/// Python's keywords, and the names that the printed code or its reader relies on.
const PYTHON_WORDS: &str = "add and as assert async await break checkpoint_path class continue dataframe def del elif \
    else except expressions f false finally for from global hashable_columns hashlib if import in is lambda list n name \
    new_checkpoint_path none nonlocal not or os output_path output_table pa pass pc pd query raise range re reduce \
    result return spark stable_columns sum sums terms true try value while window with write_batch yield";

/// Whether SQL reads `name` as an identifier without quotes.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !SQL_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(name))
}

pub fn backticked(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn identifier(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { backticked(name) }
}

/// A table as the code names it. Dots in its name separate its catalog and database.
pub fn table_identifier(name: &str) -> String {
    match name.split('.').any(str::is_empty) {
        true => backticked(name),
        false => name.split('.').map(identifier).collect::<Vec<_>>().join("."),
    }
}

/// Hands out plain identifiers. Spark ignores case, so no two differ by that alone.
#[derive(Debug, Default)]
pub struct Namer(BTreeSet<String>);

impl Namer {
    pub fn for_variables() -> Self {
        Self(PYTHON_WORDS.split(' ').map(str::to_owned).collect())
    }

    pub fn reserve(&mut self, name: &str) {
        self.0.insert(name.to_lowercase());
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let words = wanted.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 't');
        }
        let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        names.find(|name| is_plain(name) && self.0.insert(name.to_lowercase())).unwrap_or_default()
    }
}

/// What the code calls each of a workload's columns. A table's keys keep their names, and the rest get plain ones.
#[derive(Debug, Default)]
pub struct ColumnNames {
    known: BTreeMap<String, String>,
    namer: Namer,
}

impl ColumnNames {
    pub fn of(job: &Workload) -> Self {
        let (mut names, tables) = (Self::default(), job.tables());
        for (key, _) in tables.iter().flat_map(|table| &table.keys) {
            names.namer.reserve(key);
            names.known.insert(key.clone(), key.clone());
        }
        // The columns that a scenario names within a payload are real ones too.
        let selections = tables.iter().flat_map(|table| table.access.select.iter().chain(&table.access.needs));
        selections.flat_map(|selection| &selection.names).for_each(|name| names.namer.reserve(name));
        // Payloads come first, so that every rewrite of a job gives them the same names.
        let mut payloads: Vec<String> = tables.iter().map(|table| table.payload_name()).collect();
        payloads.sort();
        payloads.iter().for_each(|name| names.add(name, name));
        for node in job.live() {
            // A real table has columns that the scenario does not list, and `salt` could be one.
            match &job[node].op {
                Op::Salt(salt) => names.add(&salt.column, &format!("skew_{}", salt.column)),
                Op::Bucket(bucket) => names.add(&bucket.column, "range_bucket"),
                _ => {}
            }
            job[node].columns.iter().for_each(|column| names.add(&column.name, &column.name));
        }
        names
    }

    fn add(&mut self, name: &str, wanted: &str) {
        if !self.known.contains_key(name) {
            self.known.insert(name.to_owned(), self.namer.fresh(wanted));
        }
    }

    pub fn get(&self, name: &str) -> String {
        self.known.get(name).map_or(name, String::as_str).to_owned()
    }

    pub fn all(&self, names: &[String]) -> Vec<String> {
        names.iter().map(|name| self.get(name)).collect()
    }

    /// A name for a column that the workload does not have.
    pub fn fresh(&mut self, wanted: &str) -> String {
        self.namer.fresh(wanted)
    }
}

/// The binary column that stands, in the code of `job` and of its rewrites, for the columns of `table` that are not keys.
pub fn payload_column(job: &Workload, table: &Table) -> String {
    ColumnNames::of(job).get(&table.payload_name())
}
