//! Joins whose result has each key once, as `USING` gives it.

use super::columns::Column;
use super::program::{Action, Expr, Matching, Operator};
use super::translate::Translation;
use crate::spark::join::Side;
use crate::workload::Join;

impl Translation<'_> {
    pub fn join(&mut self, inputs: [usize; 2], join: &Join) -> usize {
        let on = self.names.all(&join.on);
        if join.null_safe {
            return self.null_safe_join(inputs, join, &on);
        }
        let keys = on.iter().map(|key| self.column(inputs[0], key));
        let others = self.joined_columns(inputs, join).into_iter().filter(|column| !on.contains(&column.name));
        let columns = keys.chain(others).collect();
        self.add("joined", Action::Join { inputs, on: Matching::Using(on), how: join.how, hints: join.hints }, columns)
    }

    /// `USING` has no null-safe form, so the right side's keys get names of their own until they are matched.
    fn null_safe_join(&mut self, [left, right]: [usize; 2], join: &Join, on: &[String]) -> usize {
        let theirs: Vec<String> = on.iter().map(|key| self.names.fresh(&format!("{key}_right"))).collect();
        let pairs =
            || on.iter().zip(&theirs).map(|(ours, theirs)| [ours, theirs].map(|name| Expr::Column(name.clone())));
        let renamed = on
            .iter()
            .zip(&theirs)
            .map(|(key, name)| (Column { name: name.clone(), ..self.column(right, key) }, Expr::Column(key.clone())));
        let inputs = [left, self.set(right, "renamed", renamed.collect(), on.to_vec())];
        let tests = pairs().map(|[ours, theirs]| ours.binary(Operator::Same, theirs));
        let test = tests.reduce(|all, test| all.binary(Operator::And, test)).unwrap_or(Expr::Boolean(true));
        let action = Action::Join { inputs, on: Matching::On(test), how: join.how, hints: join.hints };
        let joined = self.add("joined", action, self.joined_columns(inputs, join));
        if join.how.keeps_unmatched(Side::Right) {
            let merged =
                on.iter().zip(pairs()).map(|(key, pair)| (self.column(left, key), Expr::call("coalesce", pair)));
            return self.set(joined, "merged", merged.collect(), theirs.clone());
        }
        if !join.how.is_filter() {
            self.drop_from(joined, theirs);
        }
        joined
    }

    fn joined_columns(&self, inputs: [usize; 2], join: &Join) -> Vec<Column> {
        inputs[..if join.how.is_filter() { 1 } else { 2 }]
            .iter()
            .flat_map(|&input| self.columns[input].clone())
            .collect()
    }
}
