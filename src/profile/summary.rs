//! One key's counts, put in the form that a profile stores.

use std::cmp::Ordering;

use super::cells::LONGEST_LISTED;
use super::count::Counts;
use super::format::{Band, KeyProfile, TopKey};
use super::request::Wanted;
use super::sample::hundredths;
use crate::problem::Problem;
use crate::spark::hash;
use crate::spark::value::{KeyType, Value};
use crate::units::Bytes;

/// `columns` has the type in which each was read.
pub fn key_profile(mut counts: Counts, columns: &[(&Wanted, KeyType)], hidden: bool) -> Result<KeyProfile, Problem> {
    counts.top.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| order(&a.0, &b.0)));
    let mut top = Vec::with_capacity(counts.top.len());
    for (values, count) in counts.top {
        let (mut hash, mut parts) = (hash::SEED, Vec::with_capacity(values.len()));
        for (value, &(column, read)) in values.into_iter().zip(columns) {
            if matches!(&value, Some(Value::Bytes(bytes)) if bytes.len() > LONGEST_LISTED) {
                let (name, limit) = (&column.name, Bytes(LONGEST_LISTED as u64));
                return Err(Problem::new(format!("a listed value of `{name}` is over the limit of {limit}"))
                    .hint("a lower --top leaves out rare keys; or profile a hash of the column"));
            }
            let kind = column.given.unwrap_or(read);
            let value = value.map(|value| cast(value, read, kind));
            hash = value.as_ref().map_or(hash, |value| hash::value(value, kind, hash));
            if !hidden {
                parts.push(value.map_or(Ok(serde_json::Value::Null), |value| json(value, kind, &column.name))?);
            }
        }
        top.push(TopKey { key: if parts.len() > 1 { Some(parts.into()) } else { parts.pop() }, count, hash });
    }
    if hidden {
        // The order of the values would tell something about them.
        top.sort_by_key(|top| (!top.count, top.hash));
    }
    let mut key = KeyProfile {
        types: columns.iter().map(|&(column, read)| column.given.unwrap_or(read).to_string()).collect(),
        nulls: counts.nulls,
        distinct: counts.distinct,
        clustering: counts.clustering.map(hundredths),
        exponent: None,
        shuffle_row_bytes: None,
        error: counts.error,
        top,
        tail: counts.tail,
    };
    key.exponent = zipf_exponent(key.bands()).map(hundredths);
    Ok(key)
}

/// Whether counts that were taken in one type hold for the other, with Spark's spelling of each value.
pub fn can_cast(from: KeyType, to: KeyType) -> bool {
    let spelled_alike = from.is_integral() || matches!(from, KeyType::Date | KeyType::Boolean | KeyType::Binary);
    let is_scaled = from.is_integral() && matches!(to, KeyType::Decimal { scale: 1.., .. });
    from.common(to) == Some(to) && !is_scaled
        || from.is_timestamp() && to.is_timestamp()
        || to == KeyType::String && spelled_alike
        || (from, to) == (KeyType::String, KeyType::Binary)
}

fn cast(value: Value, from: KeyType, to: KeyType) -> Value {
    match value {
        Value::Integer(_) if to == KeyType::String => Value::Bytes(from.show(&value).into_bytes().into()),
        _ => value,
    }
}

fn json(value: Value, kind: KeyType, column: &str) -> Result<serde_json::Value, Problem> {
    Ok(match value {
        Value::Integer(number) if kind.is_integral() => (number as i64).into(),
        Value::Bytes(bytes) if kind == KeyType::String => String::from_utf8(bytes.into())
            .map_err(|error| {
                Problem::new(format!("the key `{}` is not valid UTF-8", String::from_utf8_lossy(error.as_bytes())))
                    .hint(format!("save the data as UTF-8, or count its bytes with --type {column}=binary"))
            })?
            .into(),
        _ => kind.show(&value).into(),
    })
}

fn order(a: &[Option<Value>], b: &[Option<Value>]) -> Ordering {
    let orders = a.iter().zip(b).map(|pair| match pair {
        (Some(a), Some(b)) => crate::keys::order(a, b),
        (a, b) => a.is_some().cmp(&b.is_some()),
    });
    orders.fold(Ordering::Equal, Ordering::then)
}

/// The slope of count against rank on logarithmic axes, through ranks at even distances there.
fn zipf_exponent(bands: impl Iterator<Item = Band>) -> Option<f64> {
    // Fewer rows say more about chance than about the key, and a few hot keys say nothing about the rest.
    const FEWEST_ROWS: f64 = 10.0;
    const FIRST_RANK: f64 = 10.0;
    let (mut points, mut ranks, mut next) = (Vec::new(), 0.0, FIRST_RANK);
    for band in bands.take_while(|band| band.rows_per_key() >= FEWEST_ROWS) {
        ranks += band.keys as f64;
        while next <= ranks {
            points.push((next.ln(), band.rows_per_key().ln()));
            next = (next * 1.25).ceil();
        }
    }
    let mean = |of: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
    let (x, y) = (mean(&|point| point.0), mean(&|point| point.1));
    let slope = mean(&|point| (point.0 - x) * (point.1 - y)) / mean(&|point| (point.0 - x).powi(2));
    (points.len() >= 6).then_some(slope.abs())
}
