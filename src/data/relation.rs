//! An operator's output: its row count, and the counts of each key column.

use std::sync::Arc;

use super::KeyColumn;
use super::salt::Salting;
use crate::keys::{Count, Distribution, Key, KeySet, NULL};
use crate::spark::row;
use crate::spark::value::KeyType;
use crate::workload::{Expr, Filter, Payload, Salt, Table};

/// Columns are independent of each other, apart from what `grouped_by` and `salting` say.
#[derive(Debug, Clone, Default)]
pub struct Relation {
    pub rows: f64,
    pub columns: Vec<Column>,
    /// No two rows agree on all of these columns.
    pub(super) grouped_by: Option<Vec<String>>,
    pub(super) salting: Option<Arc<Salting>>,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub field: Field,
}

#[derive(Debug, Clone)]
pub enum Field {
    Key(KeyColumn),
    /// `filled` is the share of rows in which an outer join has not left it NULL.
    Payload {
        payload: Payload,
        filled: f64,
    },
    /// A computed number, such as a sum, with this many significant bits.
    Number {
        bits: u8,
    },
    /// `elements` has the grouping keys of each collected value, and `element` is the column collected.
    List {
        elements: Arc<Relation>,
        element: Box<Field>,
    },
}

/// Bytes that some rows have beyond the common width: `raw` for each row of `units`, `packed` once compressed.
#[derive(Debug)]
pub struct Extra {
    pub units: Relation,
    pub raw: f64,
    pub packed: f64,
}

/// A list's buffer row, element count and null bits.
const EMPTY_LIST: f64 = 32.0;
/// What an element's 8-byte offset and length come to once compressed.
const PACKED_OFFSET: f64 = 4.0;

impl Field {
    /// The mean bytes beyond the field's slot in a row.
    fn variable_width(&self) -> f64 {
        match self {
            Self::Key(key) => key.variable_width,
            Self::Payload { payload, filled } => padded(payload.width) * filled,
            Self::Number { .. } => 0.0,
            Self::List { .. } => EMPTY_LIST,
        }
    }

    /// About what a value takes in a Parquet file.
    fn stored_width(&self) -> f64 {
        match self {
            Self::Key(key) => (key.counts.distinct().max(2.0).log2() / 8.0 + 2.0).max(self.variable_width() / 2.0),
            Self::Payload { payload, filled } => (payload.width / payload.compression + 4.0) * filled,
            Self::Number { bits } => f64::from(*bits) / 8.0,
            Self::List { .. } => 1.0,
        }
    }

    /// The size that Spark's planner assumes.
    fn default_size(&self) -> f64 {
        match self {
            Self::Key(key) => key.source.kind.default_size(),
            Self::Payload { .. } => KeyType::Binary.default_size(),
            Self::Number { .. } => KeyType::Long.default_size(),
            Self::List { element, .. } => element.default_size(),
        }
    }

    /// The field once `kept` of the rows remain, and each of those is then emitted `copies` times.
    pub(super) fn resampled(&self, kept: f64, copies: f64) -> Self {
        match self {
            _ if kept == 1.0 && copies == 1.0 => self.clone(),
            Self::Key(key) => Self::Key(key.resampled(kept, copies)),
            Self::List { elements, element } => {
                Self::List { elements: Arc::new(elements.resampled(kept, copies)), element: element.clone() }
            }
            Self::Payload { .. } | Self::Number { .. } => self.clone(),
        }
    }
}

fn padded(width: f64) -> f64 {
    (width / 8.0).ceil() * 8.0
}

impl Relation {
    pub fn new(rows: f64, columns: Vec<Column>) -> Self {
        Self { rows, columns, grouped_by: None, salting: None }
    }

    pub fn of_table(table: &Table) -> Self {
        let keys = table.keys.iter().map(|(name, key)| (name.clone(), Field::Key(KeyColumn::new(key.clone()))));
        let payload =
            table.selected_payload().map(|payload| (table.payload_name(), Field::Payload { payload, filled: 1.0 }));
        Self::new(table.rows, keys.chain(payload).map(|(name, field)| Column { name, field }).collect())
    }

    /// The rows of `table` that have one of the given keys in each given column.
    pub fn scanned<'a>(table: &Table, tests: impl IntoIterator<Item = &'a (String, KeySet)>) -> Self {
        tests.into_iter().fold(Self::of_table(table), |rows, (column, keys)| rows.selected(column, keys))
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.columns.iter().find(|column| column.name == name).map(|column| &column.field)
    }

    pub fn has_all(&self, names: &[String]) -> bool {
        names.iter().all(|name| self.field(name).is_some())
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// A column's counts. A column that is not a key has a different value in every row.
    pub fn key(&self, name: &str) -> KeyColumn {
        match self.field(name) {
            Some(Field::Key(key)) => key.clone(),
            _ => {
                let values = self.rows.ceil().clamp(1.0, 1e18);
                let each = Count::given(self.rows / values, 1.0);
                KeyColumn::new(Key::whole(KeyType::Long, Distribution::from_ranges([(0, values as u64, each)])))
            }
        }
    }

    /// Whether no two rows agree on all of `keys`.
    pub fn is_unique_on(&self, keys: &[String]) -> bool {
        self.grouped_by.as_ref().is_some_and(|by| by.iter().all(|name| keys.contains(name)))
            || keys.iter().any(|name| self.key(name).counts.is_unique())
    }

    /// The bytes of an `UnsafeRow`, without the [`extras`](Self::extras).
    pub fn width(&self) -> f64 {
        row::fixed_size(self.columns.len()) as f64
            + self.columns.iter().map(|column| column.field.variable_width()).sum::<f64>()
    }

    /// The rows that a salt applies to: those with the keys of its scope, or else all.
    pub fn rows_salted_by(&self, salt: &Salt) -> f64 {
        salt.scope.as_ref().map_or(self.rows, |(column, keys)| self.key(column).counts.select(keys).rows())
    }

    /// The mean bytes of one column's values.
    pub fn width_of(&self, name: &str) -> f64 {
        self.field(name).map_or(0.0, |field| field.variable_width().max(8.0))
    }

    /// The row width in Spark's size estimates.
    pub fn planning_width(&self) -> f64 {
        8.0 + self.columns.iter().map(|column| column.field.default_size()).sum::<f64>()
    }

    pub fn raw_bytes(&self) -> f64 {
        self.rows * self.width() + self.extras().iter().map(|extra| extra.units.rows * extra.raw).sum::<f64>()
    }

    /// The compressed bytes of a row, if the rows come from a log, which gives them as the payloads' compression.
    pub fn recorded_packed_width(&self) -> Option<f64> {
        const SALT: f64 = 2.0;
        let is_seen = |key: &KeyColumn| key.source.dictionary.seen().is_some();
        let packed = |column: &Column| match &column.field {
            Field::Payload { payload, filled } => payload.width / payload.compression * filled,
            Field::Key(key) if is_seen(key) => 0.0,
            _ => SALT,
        };
        let is_recorded = self.columns.iter().any(|column| matches!(&column.field, Field::Key(key) if is_seen(key)));
        is_recorded.then(|| self.columns.iter().map(packed).sum())
    }

    /// About what the rows take in Parquet files.
    pub fn stored_bytes(&self) -> f64 {
        let common = self.rows * self.columns.iter().map(|column| column.field.stored_width()).sum::<f64>();
        common + self.extras().iter().map(|extra| extra.units.rows * extra.packed).sum::<f64>()
    }

    /// The bytes that depend on a row's key: the elements of lists, and payloads with a width of their own.
    pub fn extras(&self) -> Vec<Extra> {
        let mut extras = Vec::new();
        for column in &self.columns {
            match &column.field {
                Field::List { elements, element } => {
                    let packed = match &**element {
                        Field::Payload { payload, .. } => payload.width / payload.compression + PACKED_OFFSET,
                        other => other.stored_width() + 1.0,
                    };
                    extras.push(Extra { units: (**elements).clone(), raw: 8.0 + element.variable_width(), packed });
                }
                Field::Payload { payload: Payload { width, compression, by_key: Some(by_key) }, filled } => {
                    extras.extend(by_key.widths.iter().map(|&(code, own)| Extra {
                        units: self.selected(&by_key.column, &KeySet::Only(vec![code])),
                        raw: (padded(own) - padded(*width)) * filled,
                        packed: (own - width) / compression * filled,
                    }));
                }
                _ => {}
            }
        }
        extras
    }

    pub fn filtered(&self, filter: &Filter) -> Self {
        match filter {
            Filter::Share(share) => self.resampled(*share, 1.0),
            Filter::Keys { column, keys } => self.selected(column, keys),
        }
    }

    pub(super) fn selected(&self, column: &str, keys: &KeySet) -> Self {
        let key = self.key(column);
        if *keys == KeySet::not_null() && key.counts.count_of(NULL).rows == 0.0 {
            return self.clone();
        }
        let counts = key.counts.select(keys);
        let rows = counts.rows();
        let kept = if self.rows > 0.0 { (rows / self.rows).min(1.0) } else { 0.0 };
        let selected = Field::Key(key.with(counts));
        let columns =
            self.map_fields(|name, field| if name == column { selected.clone() } else { field.resampled(kept, 1.0) });
        Self { rows, columns, grouped_by: self.grouped_by.clone(), salting: self.salting.clone() }
    }

    /// The relation with at most `most` rows for each value of `by`.
    pub fn capped(&self, by: &[String], most: f64) -> Self {
        let rows = self.groups(by).total(|count| count.rows.min(most)).min(self.rows);
        let mut capped = self.resampled(rows / self.rows.max(f64::MIN_POSITIVE), 1.0);
        if let Some(column) = capped.columns.iter_mut().find(|column| by == std::slice::from_ref(&column.name)) {
            let key = self.key(&column.name);
            let cap = |count: Count| if count.rows > most { Count::given(most, count.any()) } else { count };
            column.field = Field::Key(key.with(key.counts.map(cap)));
        }
        capped
    }

    pub fn resampled(&self, kept: f64, copies: f64) -> Self {
        let columns = self.map_fields(|_, field| field.resampled(kept, copies));
        let grouped_by = self.grouped_by.clone().filter(|_| copies <= 1.0);
        Self { rows: self.rows * kept * copies, columns, grouped_by, salting: self.salting.clone() }
    }

    pub fn projected(&self, outputs: &[(String, Expr)]) -> Self {
        let kept = |name: &String| outputs.contains(&(name.clone(), Expr::Column(name.clone())));
        let columns = outputs.iter().filter_map(|(name, expr)| {
            let field = match expr {
                Expr::Column(source) => self.settled(self.field(source)?, kept),
                Expr::Computed { payload, .. } => Field::Payload { payload: payload.clone(), filled: 1.0 },
            };
            Some(Column { name: name.clone(), field })
        });
        Self {
            rows: self.rows,
            columns: columns.collect(),
            grouped_by: self.grouped_by.clone().filter(|by| by.iter().all(kept)),
            salting: self.salting.clone().filter(|salting| kept(&salting.salt.column)),
        }
    }

    /// Only the columns among `names`.
    pub fn pruned(&self, names: &[String]) -> Self {
        let kept = self.columns.iter().filter(|column| names.contains(&column.name));
        self.projected(&kept.map(|column| (column.name.clone(), Expr::Column(column.name.clone()))).collect::<Vec<_>>())
    }

    /// A payload whose width goes by a key that is not `kept` takes its mean width.
    fn settled(&self, field: &Field, kept: impl Fn(&String) -> bool) -> Field {
        match field {
            Field::Payload { payload: Payload { width, compression, by_key: Some(by_key) }, filled }
                if !kept(&by_key.column) =>
            {
                let counts = self.key(&by_key.column).counts;
                let more: f64 =
                    by_key.widths.iter().map(|&(code, own)| counts.count_of(code).rows * (own - width)).sum();
                let width = width + more / self.rows.max(1.0);
                Field::Payload { payload: Payload { width, compression: *compression, by_key: None }, filled: *filled }
            }
            _ => field.clone(),
        }
    }

    pub fn with_column(mut self, name: &str, field: Field) -> Self {
        self.columns.push(Column { name: name.to_owned(), field });
        self
    }

    pub fn union(&self, other: &Self) -> Self {
        let rows = self.rows + other.rows;
        let columns = self.map_fields(|name, field| match (field, other.field(name)) {
            (Field::Key(ours), Some(Field::Key(theirs))) => Field::Key(ours.union(theirs)),
            (Field::Payload { payload, filled }, Some(Field::Payload { filled: theirs, .. })) if rows > 0.0 => {
                Field::Payload { payload: payload.clone(), filled: (filled * self.rows + theirs * other.rows) / rows }
            }
            (Field::List { elements, element }, Some(Field::List { elements: theirs, .. })) => {
                Field::List { elements: Arc::new(elements.union(theirs)), element: element.clone() }
            }
            _ => field.clone(),
        });
        Self::new(rows, columns)
    }

    /// The relation once the copies that a join made of these columns' rows no longer travel together.
    pub fn scattered(&self, names: &[String]) -> Self {
        let columns = self.map_fields(|name, field| match field {
            Field::Key(key) if names.iter().any(|each| each == name) => Field::Key(key.scattered()),
            _ => field.clone(),
        });
        Self { columns, ..self.clone() }
    }

    pub(super) fn map_fields(&self, change: impl Fn(&str, &Field) -> Field) -> Vec<Column> {
        self.columns
            .iter()
            .map(|column| Column { name: column.name.clone(), field: change(&column.name, &column.field) })
            .collect()
    }
}
