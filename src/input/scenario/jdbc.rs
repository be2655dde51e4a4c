//! The `jdbc` field of a table and of a write.

use super::access::check_key;
use super::field::{At, Fault, Scalar, count, given, refuse_others};
use super::format::Jdbc;
use super::step::time;
use crate::input::limits;
use crate::spark::conf::MAX_PARTITIONS;
use crate::spark::value::KeyType;
use crate::units::Seconds;
use crate::workload::{Bounds, Database, DatabaseCosts, Insert, JdbcRead, Table};

/// Spark's default `batchsize`.
const BATCH_SIZE: u32 = 1000;
const MEASURED: &str = "postgresql";

pub fn read(spec: &At<Jdbc>, table: &Table) -> Result<JdbcRead, Fault> {
    let taken = [
        "database",
        "costs",
        "latency",
        "partition_column",
        "lower_bound",
        "upper_bound",
        "partitions",
        "indexed",
        "fetch_size",
        "cursor_fetch",
    ];
    refuse_others("a JDBC read", &given!(spec, batch_size, rewrite_inserts, transactions), &taken)?;
    let database = database(spec)?;
    let fetch_size = match &spec.fetch_size {
        Some(size) if **size == 0.0 => Some(0),
        Some(size) => Some(size.count("fetch_size", i32::MAX as u64)? as u32),
        None if database.name == MEASURED || database.needs_cursor() => None,
        None => {
            let message = format!("the default fetch size of {}'s driver is not known", database.name);
            return Err(spec.refuse(message, "give it in `fetch_size`"));
        }
    };
    if let Some(cursor) = spec.cursor_fetch.as_ref().filter(|_| !database.needs_cursor()) {
        return Err(
            cursor.refuse("only MySQL's driver has `useCursorFetch`", "remove it, or say `database = \"mysql\"`")
        );
    }
    let has_cursor = spec.cursor_fetch.as_deref() == Some(&true);
    Ok(JdbcRead { database, bounds: bounds(spec, table)?, fetch_size, has_cursor })
}

fn bounds(spec: &At<Jdbc>, table: &Table) -> Result<Option<Bounds>, Fault> {
    let (column, lower, upper, partitions) =
        match (&spec.partition_column, &spec.lower_bound, &spec.upper_bound, &spec.partitions) {
            (None, None, None, None) => return Ok(None),
            (Some(column), Some(lower), Some(upper), Some(partitions)) => (column, lower, upper, partitions),
            _ => {
                let hint = "give all of `partition_column`, `lower_bound`, `upper_bound` and `partitions`, or none";
                return Err(spec.refuse("Spark would read with one task, or refuse", hint));
            }
        };
    check_key(table, column)?;
    let kind = table.key(column).map_or(KeyType::Long, |key| key.kind);
    if !kind.is_countable() {
        return Err(
            column.refuse(format!("`{}` is {kind}", **column), "partition by a whole number, a date or a timestamp")
        );
    }
    // Spark reads a number as a long, whatever the column's type.
    let kind = if kind.is_integral() { KeyType::Long } else { kind };
    let bound = |Scalar(text): &Scalar| {
        let whole = kind.parse(text).and_then(|value| kind.as_whole(&value));
        whole.map(|whole| whole as i64).ok_or_else(|| format!("`{text}` is not a value of type {kind}"))
    };
    let [least, most] = [lower.read(bound)?, upper.read(bound)?];
    if least > most {
        return Err(lower.blame("`lower_bound` is over `upper_bound`".to_owned()));
    }
    Ok(Some(Bounds {
        column: column.to_string(),
        lower: least,
        upper: most,
        partitions: partitions.count("partitions", MAX_PARTITIONS.into())? as u32,
        is_indexed: spec.indexed.as_deref() != Some(&false),
    }))
}

pub fn insert(spec: &At<Jdbc>) -> Result<Insert, Fault> {
    let taken = ["database", "costs", "latency", "batch_size", "rewrite_inserts", "transactions"];
    let reading =
        given!(spec, partition_column, lower_bound, upper_bound, partitions, indexed, fetch_size, cursor_fetch);
    refuse_others("a JDBC write", &reading, &taken)?;
    let size = count(&spec.batch_size, "batch_size", i32::MAX as u32)?;
    Ok(Insert {
        database: database(spec)?,
        batch_size: size.unwrap_or(BATCH_SIZE),
        rewrites: spec.rewrite_inserts.as_deref() == Some(&true),
        transactions: spec.transactions.as_deref() != Some(&false),
    })
}

fn database(spec: &At<Jdbc>) -> Result<Database, Fault> {
    let name = spec.database.as_ref().map_or(MEASURED.to_owned(), |name| name.to_lowercase());
    let name = if name == "postgres" { MEASURED.to_owned() } else { name };
    let optional = |field: &Option<At<String>>| field.as_ref().map(|field| time(field, limits::ROW_COST)).transpose();
    let costs = match (&spec.costs, &spec.database) {
        (Some(costs), _) => {
            let row = time(&costs.row, limits::ROW_COST)?;
            Some(DatabaseCosts {
                round_trip: time(&costs.round_trip, limits::ROW_COST)?,
                row,
                byte: optional(&costs.byte)?.unwrap_or_default(),
                skipped_row: optional(&costs.skipped_row)?.unwrap_or(row),
                rewritten_row: optional(&costs.rewritten_row)?,
            })
        }
        (None, Some(given)) if name != MEASURED => {
            return Err(given.refuse(
                format!("only PostgreSQL has been measured, so the costs of {} are yours to supply", **given),
                "add, say, `costs = { round_trip = \"200us\", row = \"2us\" }`",
            ));
        }
        (None, _) => None,
    };
    Ok(Database { name, latency: optional(&spec.latency)?.unwrap_or(Seconds(0.0)), costs })
}
