//! Key values as literals, and the test for a set of them.

use super::program::{Expr, Operator};
use crate::keys::{Key, KeySet, NULL};
use crate::spark::value::{KeyType, Value};

/// Holds for exactly the rows whose `column` is in `set`. `IN` and `NOT IN` never hold for NULL, so it has its own test.
pub fn is_among(column: &str, key: &Key, set: &KeySet) -> Expr {
    let negated = matches!(set, KeySet::Except(_));
    let (mut tests, mut values) = (Vec::new(), Vec::new());
    for value in set.listed().iter().filter_map(|&code| key.value(code)) {
        match value {
            // Parquet's statistics leave NaN out, so a scan that compares with it can skip its rows.
            Value::Real(number) if number.is_nan() && !negated => {
                tests.push(Expr::call("isnan", [Expr::Column(column.to_owned())]));
            }
            _ => values.push(literal(key.kind, &value)),
        }
    }
    let is_null = |negated| Expr::IsNull { column: column.to_owned(), negated };
    if values.is_empty() && negated {
        return if set.contains(NULL) { Expr::Boolean(true) } else { is_null(true) };
    }
    tests.extend(set.contains(NULL).then(|| is_null(false)));
    tests.extend((!values.is_empty()).then(|| Expr::In { column: column.to_owned(), values, negated }));
    tests.into_iter().reduce(|any, test| any.binary(Operator::Or, test)).unwrap_or(Expr::Boolean(false))
}

fn literal(kind: KeyType, value: &Value) -> Expr {
    let text = kind.show(value);
    match (kind, value) {
        (KeyType::Boolean, Value::Integer(number)) => Expr::Boolean(*number != 0),
        (_, Value::Integer(number)) if kind.is_integral() => Expr::Integer(*number),
        (KeyType::String, Value::Bytes(bytes)) if str::from_utf8(bytes).is_ok() => Expr::Text(text),
        (_, Value::Bytes(bytes)) => {
            let binary = Expr::call("unhex", [Expr::Text(hex::encode(bytes))]);
            if kind == KeyType::Binary { binary } else { binary.cast(kind) }
        }
        // Without an offset, the session's time zone would decide.
        (KeyType::Timestamp, _) => Expr::Text(format!("{text}Z")).cast(kind),
        _ => Expr::Text(text).cast(kind),
    }
}
