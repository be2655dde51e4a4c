//! A workload's tables, as the recipes from which `driver.py` has Spark write them.

use rand::RngExt;
use serde::Serialize;

use crate::codegen;
use crate::keys::{Distribution, Key, NULL, Span};
use crate::problem::Problem;
use crate::seed;
use crate::spark::value::{KeyType, Value};
use crate::units::Rows;
use crate::workload::{Table, Workload};

/// A column's pieces are broadcast.
const MAX_PIECES: usize = 2_000_000;

#[derive(Debug, Serialize)]
pub(super) struct Recipe {
    /// As generated code asks for it.
    name: String,
    label: String,
    rows: u64,
    files: u64,
    seed: u32,
    keys: Vec<KeyRecipe>,
    payload: Option<String>,
    width: u32,
    widest: u32,
    compression: f64,
}

#[derive(Debug, Serialize)]
struct KeyRecipe {
    name: String,
    /// Each key gets exactly its rows, and not a random draw.
    exact: bool,
    sorted: bool,
    /// SQL that turns the number, or the text, at `{}` into the key's type.
    from_whole: String,
    from_text: String,
    /// In key order.
    pieces: Vec<Piece>,
}

/// Consecutive keys that share some rows evenly: the rows, the first key if it is a whole number, the keys,
/// the text of a key that is not, and the width of their payload if it is their own. NULL has neither value.
#[derive(Debug, Serialize)]
struct Piece(f64, Option<i64>, u64, Option<String>, Option<u32>);

pub(super) fn recipes(job: &Workload, seed: u64) -> Result<Vec<Recipe>, Problem> {
    let tables = job.tables();
    let seeds = tables.iter().map(|table| seed::stream(seed, &table.name, 0).random());
    tables.iter().zip(seeds).map(|(table, seed)| recipe(job, table, seed)).collect()
}

fn recipe(job: &Workload, table: &Table, seed: u32) -> Result<Recipe, Problem> {
    let files = table.files.count();
    let payload = table.payload.as_ref();
    let width = payload.map_or(0.0, |payload| payload.width);
    let own_widths = payload.and_then(|payload| payload.by_key.as_ref()).into_iter().flat_map(|by| &by.widths);
    Ok(Recipe {
        name: codegen::table_identifier(&table.name),
        label: format!("{} rows of {}", Rows::rounded(table.rows), table.name.escape_debug()),
        rows: Rows::rounded(table.rows).0,
        files,
        seed,
        keys: table.keys.iter().map(|(name, key)| key_recipe(table, name, key)).collect::<Result<_, _>>()?,
        payload: payload.map(|_| codegen::payload_column(job, table)),
        width: width as u32,
        widest: own_widths.map(|&(_, own)| own).fold(width, f64::max) as u32,
        compression: payload.map_or(1.0, |payload| payload.compression),
    })
}

fn key_recipe(table: &Table, name: &str, key: &Key) -> Result<KeyRecipe, Problem> {
    if key.counts.spans().len() > MAX_PIECES {
        return Err(Problem::new(format!("`{name}` lists over {MAX_PIECES} keys, which is too many to generate"))
            .hint("describe it with `skewsim profile`, which lists only the frequent ones"));
    }
    let by_key = table.payload.as_ref().and_then(|payload| payload.by_key.as_ref()).filter(|by| by.column == name);
    // Zipped with the counts, this gives each such key a span of its own. A width may be zero, and a count may not.
    let widths = by_key.into_iter().flat_map(|by| &by.widths).map(|&(code, width)| (code, width + 1.0));
    let zipped = key.counts.zip(&Distribution::from_counts(widths.collect()));
    let piece = |span: Span| {
        let [count, width] = zipped.pairs[span.class as usize].counts;
        let (first, text) = match key.value(span.start) {
            None => (None, None),
            Some(_) if i64::try_from(span.start).is_ok() => (Some(span.start as i64), None),
            Some(Value::Bytes(bytes)) => (None, Some(hex::encode(bytes))),
            Some(value) => (None, Some(key.kind.show(&value))),
        };
        let width = (width.rows > 0.0).then_some(width.rows as u32).map(|width| width - 1);
        (count.rows > 0.0).then_some(Piece(count.rows * span.keys as f64, first, span.keys, text, width))
    };
    let kind = key.kind;
    let from_whole = match kind {
        KeyType::Date => "date_from_unix_date(CAST({} AS INT))".to_owned(),
        KeyType::Timestamp => "timestamp_micros({})".to_owned(),
        KeyType::TimestampNtz => {
            "TIMESTAMP_NTZ '1970-01-01' + make_dt_interval(0, 0, 0, CAST({} AS DECIMAL(20, 0)) / 1000000)".to_owned()
        }
        KeyType::Binary => "CAST(CAST({} AS STRING) AS BINARY)".to_owned(),
        _ => format!("CAST({{}} AS {kind})"),
    };
    let text = if matches!(kind, KeyType::String | KeyType::Binary) { "unhex({})" } else { "{}" };
    Ok(KeyRecipe {
        name: name.to_owned(),
        exact: is_exact(&key.counts),
        sorted: table.sorted_by.as_deref() == Some(name),
        from_whole,
        from_text: format!("CAST({text} AS {kind})"),
        pieces: zipped.spans.iter().filter_map(piece).collect(),
    })
}

/// Whether the count of every key but NULL is known, and does not vary from draw to draw.
pub(super) fn is_exact(counts: &Distribution) -> bool {
    let mut counts = counts.spans().iter().filter(|span| span.start != NULL).map(|span| counts.count(span));
    counts.all(|count| count.mean_square() <= count.rows.powi(2) * (1.0 + 1e-12))
}
