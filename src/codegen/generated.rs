//! A table whose rows come from `spark.range`. Its columns stand in for the user's, with the same types and hot keys.

use super::columns::{Column, Content};
use super::keys::literal;
use super::program::{Action, Derived, Expr, Operator, Source};
use super::translate::{Translation, computed, is_within_share};
use crate::keys::{Code, Key, NULL};
use crate::spark::value::KeyType;
use crate::units::Rows;
use crate::workload::{Style, Table};

const MADE: &str = "These columns stand for your own.";
/// A key with at least this share of the rows, and several times the mean, keeps its share.
const HOT_SHARE: f64 = 0.05;
const MOST_HOT_KEYS: usize = 2;

fn row() -> Expr {
    Expr::Column("id".to_owned())
}

impl Translation<'_> {
    pub fn numbers(&mut self, table: &Table) -> usize {
        let (rows, partitions) = (Rows::rounded(table.rows).0, table.files.count());
        let source = Source::Range { rows, partitions, is_stream: table.access.trigger.is_some() };
        self.add(&table.name, Action::Read(source), vec![Column::long("id".to_owned())])
    }

    pub fn generated(&mut self, table: &Table, numbers: usize) -> usize {
        let id = self.columns[numbers][0].clone();
        let width = table.access.selected_columns();
        let (mut values, mut wide) = (Vec::new(), None);
        for (at, column) in self.table_columns(table).into_iter().enumerate() {
            let value = match (&column.content, table.selected_payload()) {
                (Content::Key(key), _) => key_value(table, &column.name, key, at),
                (Content::Payload, Some(payload)) if width <= 1 => computed(&payload, [id.clone()]),
                (Content::Payload, _) => {
                    wide = Some(column.name);
                    continue;
                }
                _ => self.bound(table, &column.name),
            };
            values.push((column, value));
        }
        let step = match &values[..] {
            [] => numbers,
            [(column, value)] if column.name == id.name && *value == row() => numbers,
            _ => self.select(numbers, "rows", values, Some(MADE.to_owned())),
        };
        let Some(stem) = wide else { return step };
        let source = self.factor(&self.columns[step][0]);
        let (is_conditional, is_summed) = (false, false);
        self.add_derived(step, Derived { stem, count: width, style: Style::Select, source, is_conditional, is_summed })
    }

    /// An end of intervals that are spread evenly over the values that they are joined with.
    fn bound(&self, table: &Table, name: &str) -> Expr {
        let mut joins = self.range_joins(table).filter(|(_, between)| between.start == name || between.end == name);
        let Some((join, between)) = joins.next() else { return row() };
        let Some(key) = self.job.source_key(join, &between.column) else { return row() };
        let [least, greatest] = key.counts.extent().unwrap_or_default();
        let stride = (((greatest - least + 1) as f64 / table.rows) as Code).max(1);
        let length = if between.end == name { (stride as f64 * between.matches).round() as Code } else { 0 };
        typed(shifted(row().binary(Operator::Times, Expr::Integer(stride)), least + length), key.kind)
    }
}

fn key_value(table: &Table, name: &str, key: &Key, at: usize) -> Expr {
    // Keys that are not whole numbers have codes beyond a long's.
    let first = key.counts.extent().map(|[least, _]| least).filter(|&least| i64::try_from(least).is_ok());
    let values = key.counts.spans().iter().filter(|span| span.start != NULL).map(|span| span.keys as f64);
    let distinct = values.sum::<f64>().max(1.0);
    let hashed = |seed: usize| [row(), Expr::Integer(seed as i128)];
    let rank = if key.counts.is_unique() {
        row()
    } else if table.sorted_by.as_deref() == Some(name) {
        let run = Expr::Integer((table.rows / distinct).ceil() as i128);
        Expr::call("floor", [row().binary(Operator::Over, run)])
    } else {
        Expr::bucket(hashed(2 * at), distinct as i128)
    };
    let even = typed(shifted(rank, first.unwrap_or(0)), key.kind);
    let hot = key.counts.heaviest(table.rows * HOT_SHARE.max(3.0 / distinct), MOST_HOT_KEYS);
    let mut share: f64 = hot.iter().map(|(_, rows)| rows / table.rows).sum();
    hot.into_iter().fold(even, |others, (code, rows)| {
        let test = is_within_share(hashed(2 * at + 1), share);
        share -= rows / table.rows;
        test.then(key.value(code).map_or(Expr::Null, |value| literal(key.kind, &value)), others)
    })
}

fn shifted(number: Expr, by: Code) -> Expr {
    if by == 0 { number } else { number.binary(Operator::Plus, Expr::Integer(by)) }
}

/// A long as the value that [`KeyType::whole`] gives it.
fn typed(number: Expr, kind: KeyType) -> Expr {
    match kind {
        KeyType::Long => number,
        KeyType::Date => Expr::call("date_from_unix_date", [number.cast("int")]),
        KeyType::Timestamp => Expr::call("timestamp_micros", [number]),
        KeyType::TimestampNtz => {
            let seconds = number.cast("decimal(20,0)").binary(Operator::Over, Expr::Integer(1_000_000));
            let none = || Expr::Integer(0);
            Expr::clock_epoch()
                .binary(Operator::Plus, Expr::call("make_dt_interval", [none(), none(), none(), seconds]))
        }
        KeyType::Binary => number.cast("string").cast(kind),
        _ => number.cast(kind),
    }
}
