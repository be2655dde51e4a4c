//! Aggregates. One that groups by a salt is a first phase, and emits what the next needs to be exact.

use super::columns::{Column, Content};
use super::program::{Action, Expr, Shuffle};
use super::translate::Translation;
use crate::keys::Key;
use crate::spark::value::KeyType;
use crate::workload::{Aggregate, Function};

const NO_MAP_SIDE: &str = "This shuffle stands for a function with no partial step. Leave it out beside your own.";
const CHECKSUM: &str = "The checksum stands for your own expression.";

impl Translation<'_> {
    pub fn aggregate(&mut self, mut input: usize, aggregate: &Aggregate) -> usize {
        let by = self.names.all(&aggregate.by);
        let keys: Vec<Column> = by.iter().map(|key| self.column(input, key)).collect();
        let has_salt = |columns: &[Column]| columns.iter().any(|column| matches!(column.content, Content::Salt));
        let is_first_phase = has_salt(&keys);
        let merges_counts = has_salt(&self.columns[input])
            && matches!(&self.program.steps[input].action, Action::Group { values, .. }
                if matches!(values[0].1, Expr::Call("count", _) | Expr::CountDistinct(_)));
        let of = aggregate.of.as_ref().map(|of| self.column(input, &self.names.get(of)));
        let name = self.names.get(&aggregate.output);
        let mut values = match &of {
            Some(of) if aggregate.function == Function::Avg && is_first_phase => self.partial_average(name, of),
            // A sum of a decimal has ten more digits, and a sum of those sums would have twenty.
            Some(
                of @ Column { content: Content::Key(Key { kind: KeyType::Decimal { precision, scale }, .. }), .. },
            ) if aggregate.function == Function::Sum && is_first_phase => {
                let kind = KeyType::Decimal { precision: (precision + 10).min(38), scale: *scale };
                vec![(Column { name, content: Content::PartialSum(kind.to_string()) }, Expr::call("sum", [of.value()]))]
            }
            Some(of) => vec![measure(name, aggregate.function, of)],
            None => vec![(Column { name, content: Content::Number }, Expr::call("count", [Expr::Star]))],
        };
        if merges_counts && by.is_empty() {
            // The count of no rows is 0, but the sum of no counts is NULL.
            values[0].1 = Expr::call("coalesce", [values[0].1.clone(), Expr::Integer(0)]);
        }
        if !aggregate.map_side {
            let partitions = by.is_empty().then_some(1);
            let action = Action::Shuffle { input, kind: Shuffle::Hash, partitions, by: by.clone() };
            input = self.add("shuffled", action, self.columns[input].clone());
            self.program.steps[input].note = Some(NO_MAP_SIDE.to_owned());
        }
        let columns = keys.into_iter().chain(values.iter().map(|(column, _)| column.clone())).collect();
        let values = values.into_iter().map(|(column, value)| (column.name, value)).collect();
        let added =
            self.add(if is_first_phase { "partial" } else { "grouped" }, Action::Group { input, by, values }, columns);
        let adds = matches!(aggregate.function, Function::Sum | Function::Avg);
        self.program.steps[added].note = of.filter(|of| adds && !is_numeric(of)).map(|_| CHECKSUM.to_owned());
        added
    }

    /// An average of averages would weigh every salt alike, so the first phase emits a sum and a count.
    fn partial_average(&mut self, name: String, of: &Column) -> Vec<(Column, Expr)> {
        let count = self.names.fresh(&format!("{name}_rows"));
        // As in Spark's own `avg`, a decimal gains four digits, and anything else is summed as a double.
        let (summand, kind) = match &of.content {
            Content::Key(key) if let KeyType::Decimal { precision, scale } = key.kind => {
                let kind = KeyType::Decimal { precision: (precision + 4).min(38), scale: (scale + 4).min(38) };
                (number(of), Some(kind.to_string()))
            }
            _ => (number(of).cast("double"), None),
        };
        vec![
            (
                Column { name, content: Content::PartialAverage { count: count.clone(), kind } },
                Expr::call("sum", [summand]),
            ),
            (Column { name: count, content: Content::Number }, Expr::call("count", [of.value()])),
        ]
    }
}

fn measure(name: String, function: Function, of: &Column) -> (Column, Expr) {
    let column = || of.value();
    let value = match (function, &of.content) {
        (Function::Avg, Content::PartialAverage { count, kind }) => {
            let sums = [column(), Expr::Column(count.clone())].map(|part| Expr::call("sum", [part]));
            kind.iter().fold(Expr::call("try_divide", sums), Expr::cast)
        }
        (Function::Avg, _) => Expr::call("avg", [number(of)]),
        (Function::Sum, Content::PartialSum(kind)) => Expr::call("sum", [column()]).cast(kind),
        (Function::Sum, _) => Expr::call("sum", [number(of)]),
        (Function::Count, _) => Expr::call("count", [column()]),
        (Function::CountDistinct, _) => Expr::CountDistinct(Box::new(column())),
        (Function::CollectList, Content::List) => Expr::call("flatten", [Expr::call("collect_list", [column()])]),
        (Function::CollectList, _) => Expr::call("collect_list", [column()]),
    };
    (Column { name, content: if function == Function::CollectList { Content::List } else { Content::Number } }, value)
}

fn is_numeric(column: &Column) -> bool {
    match &column.content {
        Content::Key(key) => {
            key.kind.is_integral() || matches!(key.kind, KeyType::Float | KeyType::Double | KeyType::Decimal { .. })
        }
        Content::Salt | Content::Number | Content::PartialSum(_) | Content::PartialAverage { .. } => true,
        Content::Payload | Content::Bundle(_) | Content::Bound | Content::Other | Content::List => false,
    }
}

/// The column, or a number that stands for it if it cannot be added up.
pub fn number(column: &Column) -> Expr {
    let value = column.value();
    match column.content {
        _ if is_numeric(column) => value,
        Content::Payload => Expr::call("crc32", [value]),
        Content::List => Expr::call("size", [value]),
        _ => Expr::call("crc32", [value.cast("string")]),
    }
}
