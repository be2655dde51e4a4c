//! Key values as literals, and the test for a set of them.

use super::columns::{Column, Content};
use super::program::{Action, Expr, Operator};
use super::translate::Translation;
use crate::keys::{Code, Distribution, Key, KeySet, NULL};
use crate::spark::value::{KeyType, Value};
use crate::workload::{Lookup, Op, key_type};

const FOUND: &str = "The hot keys' values are not known, so this finds them. Its time is in the prediction, and \
    listing the keys saves that.";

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
        let lookup = self.job.lookups.iter().find(|lookup| is_hot && !codes.is_empty() && lookup.tested == column);
        let tests = match lookup {
            Some(lookup) => vec![Expr::InFound { list: self.found(lookup), column: name.clone(), negated }],
            None if is_hot => {
                listed(&name, &Key { kind: self.joined_type(column, key.kind), ..key }, &codes, negated, true)
            }
            None => listed(&name, &key, &codes, negated, false),
        };
        let tests = set.contains(NULL).then(|| is_null(false)).into_iter().chain(tests);
        tests.reduce(|any, test| any.binary(Operator::Or, test)).unwrap_or(Expr::Boolean(false))
    }

    /// The type in which the job's joins compare `column`. Both sides of a join must test for the same values.
    fn joined_type(&self, column: &str, own: KeyType) -> KeyType {
        let joins = self.live.iter().map(|&node| &self.job[node]);
        let joins = joins.filter(|node| matches!(&node.op, Op::Join(join) if join.on.iter().any(|key| key == column)));
        let kinds =
            joins.flat_map(|join| &join.inputs).filter_map(|&input| key_type(&self.job[input].columns, column).ok());
        kinds.fold(own, |all, kind| all.common(kind).unwrap_or(all))
    }

    /// The list that stands for keys whose values are unknown.
    fn found(&mut self, lookup: &Lookup) -> String {
        if let Some(name) = self.lists.get(&lookup.tested) {
            return name.clone();
        }
        // The first steps are the tables, in this order.
        let table = self.job.tables().iter().position(|table| table.name == lookup.table);
        let mut input = table.expect("a lookup names one of the job's tables");
        // A stream cannot be collected, so its query reads the table's rows so far.
        for (column, keys) in lookup.filters.iter().filter(|_| self.job.trigger(self.job.root()).is_none()) {
            let test = self.is_among(input, column, keys, false);
            input = self.keep(input, "searched", test, None);
        }
        let action = Action::MostFrequent { input, column: lookup.column.clone(), count: lookup.count };
        let added = self.add("hot_keys", action, Vec::new());
        self.program.steps[added].note = Some(FOUND.to_owned());
        self.lists.insert(lookup.tested.clone(), self.program.steps[added].name.clone());
        self.program.steps[added].name.clone()
    }
}

/// Tests of which one holds for a listed value or, if `negated`, one test that holds for any other.
fn listed(column: &str, key: &Key, codes: &[Code], negated: bool, is_hot: bool) -> Vec<Expr> {
    let (mut tests, mut values) = (Vec::new(), Vec::new());
    for value in codes.iter().filter_map(|&code| key.value(code)) {
        match value {
            // Parquet's statistics leave NaN out, so a scan that compares with it can skip its rows.
            Value::Real(number) if number.is_nan() && !negated => {
                tests.push(Expr::call("isnan", [Expr::Column(column.to_owned())]));
            }
            // Text seldom names its zone, and Spark then takes the session's. One more hot key changes no result.
            _ if is_hot && key.kind == KeyType::Timestamp => {
                values.extend([literal(key.kind, &value), Expr::Text(key.kind.show(&value)).cast(key.kind)]);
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
