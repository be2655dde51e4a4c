//! Joins whose result has each key once, as `USING` gives it.

use super::columns::Column;
use super::program::{Action, Expr, Matching, Operator};
use super::translate::Translation;
use crate::spark::join::Side;
use crate::workload::Join;

impl Translation<'_> {
    pub fn join(&mut self, inputs: [usize; 2], join: &Join) -> usize {
        let on = self.names.all(&join.on);
        if join.null_safe || join.between.is_some() {
            return self.join_on_condition(inputs, join, &on);
        }
        let keys = on.iter().map(|key| self.column(inputs[0], key));
        let others = self.joined_columns(inputs, join).into_iter().filter(|column| !on.contains(&column.name));
        let columns = keys.chain(others).collect();
        self.add("joined", Action::Join { inputs, on: Matching::Using(on), how: join.how, hints: join.hints }, columns)
    }

    /// `USING` takes no condition, so the right side's keys get names of their own until they are matched.
    fn join_on_condition(&mut self, [left, right]: [usize; 2], join: &Join, on: &[String]) -> usize {
        let theirs: Vec<String> = on.iter().map(|key| self.names.fresh(&format!("{key}_right"))).collect();
        let pairs =
            || on.iter().zip(&theirs).map(|(ours, theirs)| [ours, theirs].map(|name| Expr::Column(name.clone())));
        let mut renames: Vec<(String, String)> = on.iter().cloned().zip(theirs.iter().cloned()).collect();
        let equals = if join.null_safe { Operator::Same } else { Operator::Equal };
        let mut tests: Vec<Expr> = pairs().map(|[ours, theirs]| ours.binary(equals, theirs)).collect();
        if let Some(between) = &join.between {
            let [start, end] = [&between.start, &between.end].map(|bound| {
                let has = |step: usize| self.columns[step].iter().any(|column| column.name == *bound);
                if has(left) && has(right) && renames.iter().all(|(old, _)| old != bound) {
                    renames.push((bound.clone(), self.names.fresh(&format!("{bound}_right"))));
                }
                Expr::Column(renames.iter().find(|(old, _)| old == bound).map_or(bound, |(_, new)| new).clone())
            });
            let point = || Expr::Column(self.names.get(&between.column));
            tests.extend([start.binary(Operator::AtMost, point()), point().binary(Operator::Less, end)]);
        }
        let inputs = [left, self.renamed(right, renames)];
        let test = tests.into_iter().reduce(|all, test| all.binary(Operator::And, test)).unwrap_or(Expr::Boolean(true));
        let action = Action::Join { inputs, on: Matching::On(test), how: join.how, hints: join.hints };
        let joined = self.add("joined", action, self.joined_columns(inputs, join));
        if join.how.keeps_unmatched(Side::Right) && !on.is_empty() {
            let merged =
                on.iter().zip(pairs()).map(|(key, pair)| (self.column(left, key), Expr::call("coalesce", pair)));
            return self.set(joined, "merged", merged.collect(), theirs.clone());
        }
        if !join.how.is_filter() {
            self.drop_from(joined, theirs);
        }
        joined
    }

    fn renamed(&mut self, input: usize, renames: Vec<(String, String)>) -> usize {
        let value = |(old, new): &(String, String)| {
            (Column { name: new.clone(), ..self.column(input, old) }, Expr::Column(old.clone()))
        };
        let values: Vec<(Column, Expr)> = renames.iter().map(value).collect();
        if values.is_empty() {
            return input;
        }
        self.set(input, "renamed", values, renames.into_iter().map(|(old, _)| old).collect())
    }

    fn joined_columns(&self, inputs: [usize; 2], join: &Join) -> Vec<Column> {
        inputs[..if join.how.is_filter() { 1 } else { 2 }]
            .iter()
            .flat_map(|&input| self.columns[input].clone())
            .collect()
    }
}
