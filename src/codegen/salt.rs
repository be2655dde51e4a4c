//! A salt that is the same when a task runs again.
//!
//! Spark may rerun one map task after some reducers have read its first output. With `rand()`, rows then change
//! partitions, and are lost or repeated. So a salt is a hash of what cannot change: the row's values, and its partition.

use super::columns::{Column, Content};
use super::program::{Action, Expr};
use super::translate::Translation;
use crate::workload::{Function, NodeId, Op, Salt};

const OF_ROW: &str = "The salt is a hash of the row, not rand(), so a retried task cannot lose or repeat rows.";
const OF_VALUE: &str = "Equal values get the same salt, so the distinct counts of the salts add up.";

impl Translation<'_> {
    pub fn salt(&mut self, node: NodeId, input: usize, salt: &Salt) -> usize {
        let scope = salt.scope.as_ref().map(|(column, keys)| self.is_among(input, column, keys, true));
        let scoped = |value: Expr| match scope {
            Some(test) => test.then(value, Expr::Integer(0)),
            None => value,
        };
        let (value, role, note) = if salt.copy {
            let salts = Expr::call("sequence", [Expr::Integer(0), scoped(Expr::Integer(i128::from(salt.salts) - 1))]);
            (Expr::call("explode", [salts]), "copied", None)
        } else {
            let (parts, note) = self.hashed(node, input);
            (scoped(Expr::bucket(parts, salt.salts).cast("int")), "salted", Some(note))
        };
        let column = Column { name: self.names.get(&salt.column), content: Content::Salt };
        let added = self.set(input, role, vec![(column, value)], Vec::new());
        self.program.steps[added].note = note.map(str::to_owned);
        added
    }

    /// What the salt is a hash of. It reads no column that Spark could otherwise prune.
    fn hashed(&self, node: NodeId, input: usize) -> (Vec<Expr>, &'static str) {
        let counted = self.readers(node).find_map(|reader| match &self.job[reader].op {
            Op::Aggregate(aggregate) if aggregate.function == Function::CountDistinct => aggregate.of.as_ref(),
            _ => None,
        });
        if let Some(of) = counted {
            return (vec![self.column(input, &self.names.get(of)).value()], OF_VALUE);
        }
        let (reads, columns) = (&self.reads[&node], &self.columns[input]);
        if reads.everything && columns.iter().all(|column| column.content.is_stable()) {
            return (vec![Expr::Star], OF_ROW);
        }
        let is_read = |column: &Column| {
            let is_known = !matches!(column.content, Content::Payload) || self.orders_by(&column.name);
            reads.everything && is_known || reads.named.iter().any(|name| self.names.get(name) == column.name)
        };
        let read = columns.iter().filter(|column| column.content.is_stable() && is_read(column));
        // A few columns may have few values. The partition then still spreads them.
        let parts = read.map(Column::value).chain([Expr::call("spark_partition_id", [])]);
        (parts.collect(), OF_ROW)
    }

    fn orders_by(&self, column: &str) -> bool {
        let mut values = self.program.steps.iter().flat_map(|step| match &step.action {
            Action::Set(_, values) => &values[..],
            _ => &[],
        });
        values.any(|(_, value)| matches!(value, Expr::RowNumber { order, .. } if order == &[column]))
    }
}
