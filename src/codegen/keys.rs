//! Key values as literals, and the test for a set of them.

use super::columns::{Column, Content};
use super::program::{Action, Expr, Operator};
use super::translate::Translation;
use crate::keys::{Code, Distribution, Key, KeySet, NULL};
use crate::spark::value::{KeyType, Value};

const FOUND: &str = "The hot keys' values are not known, so this finds them. Listing them saves the query.";

impl Translation<'_> {
    /// Holds for exactly the rows whose `column` is in `set`. `IN` and `NOT IN` never hold for NULL, so it has its
    /// own test. `is_hot` says that a fix chose the set, so that another would give the same result.
    pub fn is_among(&mut self, step: usize, column: &str, set: &KeySet, is_hot: bool) -> Expr {
        let Column { name, content } = self.column(step, &self.names.get(column));
        let key = if let Content::Key(key) = content { key } else { Key::whole(KeyType::Int, Distribution::default()) };
        let negated = matches!(set, KeySet::Except(_));
        let is_null = |negated| Expr::IsNull { column: name.clone(), negated };
        if let KeySet::Below(bound) | KeySet::NotBelow(bound) = set {
            let bound = literal(key.kind, &key.kind.whole(*bound));
            let compared = |operator| Expr::Column(name.clone()).binary(operator, bound);
            return match set.contains(NULL) {
                true => is_null(false).binary(Operator::Or, compared(Operator::AtLeast)),
                false => compared(Operator::Less),
            };
        }
        let codes: Vec<Code> = set.listed().iter().copied().filter(|&code| code != NULL).collect();
        if codes.is_empty() && negated {
            return if set.contains(NULL) { Expr::Boolean(true) } else { is_null(true) };
        }
        let tests = match is_hot && !codes.is_empty() && self.job.stand_ins.contains(column) {
            true => vec![Expr::InFound { list: self.found(step, &name, codes.len()), column: name.clone(), negated }],
            false => listed(&name, &key, &codes, negated),
        };
        let tests = set.contains(NULL).then(|| is_null(false)).into_iter().chain(tests);
        tests.reduce(|any, test| any.binary(Operator::Or, test)).unwrap_or(Expr::Boolean(false))
    }

    /// The list that stands for keys whose values are unknown: as many of the most frequent, in the table whose
    /// top key has most rows.
    fn found(&mut self, step: usize, column: &str, count: usize) -> String {
        let is_same = |action: &Action| matches!(action, Action::MostFrequent { column: own, count: as_many, .. } if own == column && *as_many == count);
        if let Some(step) = self.program.steps.iter().find(|step| is_same(&step.action)) {
            return step.name.clone();
        }
        // The first steps are the tables, in this order.
        let tables = self.job.tables();
        let peak = |at: usize| Some((at, tables[at].keys.iter().find(|(name, _)| name == column)?.1.counts.peak()));
        let input = (0..tables.len()).filter_map(peak).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(step, |(at, _)| at);
        let action = Action::MostFrequent { input, column: column.to_owned(), count };
        let added = self.add("hot_keys", action, Vec::new());
        self.program.steps[added].note = Some(FOUND.to_owned());
        self.program.steps[added].name.clone()
    }
}

/// Tests of which one holds for a listed value or, if `negated`, one test that holds for any other.
fn listed(column: &str, key: &Key, codes: &[Code], negated: bool) -> Vec<Expr> {
    let (mut tests, mut values) = (Vec::new(), Vec::new());
    for value in codes.iter().filter_map(|&code| key.value(code)) {
        match value {
            // Parquet's statistics leave NaN out, so a scan that compares with it can skip its rows.
            Value::Real(number) if number.is_nan() && !negated => {
                tests.push(Expr::call("isnan", [Expr::Column(column.to_owned())]));
            }
            _ => values.push(literal(key.kind, &value)),
        }
    }
    tests.extend((!values.is_empty()).then(|| Expr::In { column: column.to_owned(), values, negated }));
    tests
}

pub fn literal(kind: KeyType, value: &Value) -> Expr {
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
