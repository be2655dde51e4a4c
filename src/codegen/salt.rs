//! A salt that is the same when a task runs again.
//!
//! Spark may rerun one map task after some reducers have read its first output. With `rand()`, rows then change
//! partitions, and are lost or repeated. So a salt is a hash of what cannot change: the row's values, its partition,
//! or its place among the rows that a task reads from files.

use super::columns::{self, Column, Content};
use super::program::{Expr, Row};
use super::translate::{Inputs, Translation};
use crate::workload::{Function, NodeId, Op, Salt};

const OF_COLUMNS: &str = "The salt is a hash of columns, not rand(), so a retried task cannot lose or repeat rows.";
const OF_ROW: &str = "The salt is a hash of the row, not rand(), so a retried task cannot lose or repeat rows. If the \
    job goes on to drop columns, drop them before this, or Spark will read them.";
const OF_PLACE: &str = "The salt is a hash of the row's place, not rand(), so a retried task cannot lose or repeat \
    rows. Spark moves no filter past it, so keep your filters above it.";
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
            let (parts, note) = self.hashed(node, input, salt);
            (scoped(Expr::bucket(parts, salt.salts).cast("int")), "salted", Some(note))
        };
        let column = Column { name: self.names.get(&salt.column), content: Content::Salt };
        let added = self.set(input, role, vec![(column, value)], Vec::new());
        self.program.steps[added].note = note;
        added
    }

    /// What the salt is a hash of, and what the reader has to know of that.
    fn hashed(&self, node: NodeId, input: usize, salt: &Salt) -> (Vec<Expr>, String) {
        let columns: Vec<Column> = salt.of.iter().map(|name| self.column(input, &self.names.get(name))).collect();
        let mut parts: Vec<Expr> = columns.iter().map(Column::value).collect();
        let reads = &self.reads[&node];
        // A payload that no operator names has no name in the user's table either.
        let mut unnamed = salt.of.iter().zip(&columns).filter(|(name, _)| !reads.named.contains(*name));
        let unnamed = unnamed.find(|(_, column)| matches!(column.content, Content::Payload));
        let counts =
            |reader| matches!(&self.job[reader].op, Op::Aggregate(own) if own.function == Function::CountDistinct);
        let note = match unnamed {
            _ if self.readers(node).any(counts) => OF_VALUE.to_owned(),
            Some(_) if reads.everything => return (vec![self.whole_row(input)], OF_ROW.to_owned()),
            Some((_, Column { name, .. })) => {
                format!("{OF_COLUMNS} In place of {name}, put a narrow column with many values, such as the row's id.")
            }
            None if salt.by_task => {
                let is_in_order = self.inputs == Inputs::Tables && columns::keeps_its_order(self.job, node);
                parts.push(Expr::call(
                    if is_in_order { "monotonically_increasing_id" } else { "spark_partition_id" },
                    [],
                ));
                OF_PLACE.to_owned()
            }
            None if parts.is_empty() => return (vec![Expr::Integer(0)], OF_COLUMNS.to_owned()),
            None => OF_COLUMNS.to_owned(),
        };
        (parts, note)
    }

    fn whole_row(&self, input: usize) -> Expr {
        let (stable, others): (Vec<&Column>, Vec<_>) =
            self.columns[input].iter().partition(|own| own.content.is_stable());
        Expr::Row(Row {
            frame: self.program.steps[input].name.clone(),
            except: others.into_iter().flat_map(Column::parts).collect(),
            may_be_unstable: self.inputs == Inputs::FromShuffles,
            listed: (!self.job.conf.version.is_from(4, 0)).then(|| stable.into_iter().map(Column::value).collect()),
        })
    }
}
