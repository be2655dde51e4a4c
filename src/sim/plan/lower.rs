//! Spark's logical optimiser: prunes columns, and pushes key filters down.

use std::sync::Arc;

use tree::{Optimiser, Tree};

use super::steps::{Kind, Predicate, Step, Steps};
use super::{Progress, estimate};
use crate::data::{self, Field, Relation};
use crate::keys::{KeySet, NULL};
use crate::spark::join::{self, Algorithm, JoinType, Side};
use crate::workload::{Bucketed, Derive, Engine, Expr, Filter, Join, NodeId, Op, Purpose, RowCost, Udf, Workload};

mod groups;
mod scan;
mod tree;

struct Lowering<'a> {
    job: &'a Workload,
    seed: u64,
    steps: Vec<Step>,
}

impl Steps {
    pub(in crate::sim) fn new(job: &Workload, seed: u64) -> Self {
        let start = || Lowering { job, seed, steps: Vec::new() };
        let broadcasts = |join: &Join, right: &Tree| {
            let mut lowering = start();
            let root = lowering.lower(right, &join.on, Vec::new());
            let (size, _) = estimate::sizes(&Self(lowering.steps), &Progress::default(), &job.conf)[root];
            let inputs = [(f64::INFINITY, join.hints[0]), (size, join.hints[1])];
            let inputs = inputs.map(|(size, hint)| join::Input { size, hint, ..join::Input::default() });
            matches!(join::select(join.how, true, inputs, &job.conf).0, Algorithm::BroadcastHash(_))
        };
        let mut lowering = start();
        lowering.whole(&[Optimiser { job, broadcasts: &broadcasts }.tree(job.root())]);
        Self(lowering.steps)
    }
}

fn with(names: &[String], more: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.iter().cloned().chain(more.into_iter().map(|name| name.as_ref().to_owned())).collect()
}

impl Lowering<'_> {
    /// Adds the steps that emit the `wanted` columns of those rows of `tree` that pass `predicates`.
    fn lower(&mut self, tree: &Tree, wanted: &[String], mut predicates: Vec<Predicate>) -> usize {
        let node = tree.node;
        predicates.extend(tree.not_null.iter().map(|column| (column.clone(), KeySet::not_null())));
        let inherited = predicates.clone();
        let (below, here): (Vec<_>, Vec<_>) =
            predicates.into_iter().partition(|predicate| self.passes(node, predicate));
        let read = with(wanted, here.iter().map(|(column, _)| column));
        let mut step = self.operator(tree, &read, below);
        for (index, (column, keys)) in here.iter().cloned().enumerate() {
            let filter = Filter::Keys { column, keys };
            let still_read = with(wanted, here[index + 1..].iter().map(|(column, _)| column));
            let relation = self.steps[step].relation.filtered(&filter).pruned(&still_read);
            step = self.add(node, Kind::Filter(filter), vec![step], relation, RowCost::default());
        }
        self.steps[step].inherited = inherited;
        step
    }

    /// Whether a filter on `column` can be applied before `node` and give the same rows.
    fn passes(&self, node: NodeId, predicate: &Predicate) -> bool {
        let column = &predicate.0;
        match &self.job[node].op {
            Op::Source(table) => scan::skips(table, predicate, &self.job.conf),
            Op::Write { .. } | Op::Insert(_) | Op::Logged(_) | Op::Application => false,
            Op::Bucket(bucket) => bucket.column != *column,
            Op::Salt(salt) => salt.column != *column,
            Op::Window { by, .. } => by.contains(column),
            Op::Join(join) => !join.on.contains(column) || join.how != JoinType::Full,
            Op::Filter(_)
            | Op::Project(_)
            | Op::Aggregate(_)
            | Op::Sort { .. }
            | Op::Exchange(_)
            | Op::Union
            | Op::Derive(_)
            | Op::Udf(_)
            | Op::Coalesce(_) => true,
        }
    }

    fn operator(&mut self, tree: &Tree, wanted: &[String], mut predicates: Vec<Predicate>) -> usize {
        let (job, &Tree { node, ref inputs, .. }) = (self.job, tree);
        let mut cost = job[node].cost;
        let mut unary = |this: &mut Self, reads: &[String]| {
            let input = this.lower(&inputs[0], &with(wanted, reads), std::mem::take(&mut predicates));
            (vec![input], this.steps[input].relation.clone())
        };
        let (kind, (inputs, relation)) = match &job[node].op {
            Op::Source(table) => return self.scan(node, table, wanted, predicates),
            Op::Filter(Filter::Keys { column, keys })
            | Op::Udf(Udf { engine: Engine::BuiltIn, purpose: Purpose::Test(Filter::Keys { column, keys }), .. })
                if cost == RowCost::default() =>
            {
                predicates.retain(|(own, set)| (own, set) != (column, keys));
                predicates.push((column.clone(), keys.clone()));
                return self.lower(&inputs[0], wanted, predicates);
            }
            // Code whose column nothing reads never runs.
            Op::Derive(Derive { output: name, .. }) | Op::Udf(Udf { purpose: Purpose::Column { name, .. }, .. })
                if !wanted.contains(name) =>
            {
                return self.lower(&inputs[0], wanted, predicates);
            }
            Op::Window { top: None, .. } if job[node].columns.last().is_some_and(|own| !wanted.contains(&own.name)) => {
                return self.lower(&inputs[0], wanted, predicates);
            }
            Op::Derive(derive) => {
                let (inputs, input) = unary(self, derive.of.as_slice());
                let field = Field::Payload { payload: derive.payload(), filled: 1.0 };
                (Kind::Derive(derive.clone()), (inputs, input.with_column(&derive.output, field)))
            }
            Op::Udf(udf) => {
                let (inputs, input) = unary(self, std::slice::from_ref(&udf.of));
                let output = match &udf.purpose {
                    Purpose::Column { name, payload } => {
                        input.with_column(name, Field::Payload { payload: payload.clone(), filled: 1.0 })
                    }
                    Purpose::Test(filter) => input.filtered(filter),
                };
                (Kind::Udf(udf.clone()), (inputs, output))
            }
            Op::Bucket(bucket) => {
                let reads = if let Bucketed::Point(column) = &bucket.of { vec![column.clone()] } else { vec![] };
                let (inputs, input) = unary(self, &reads);
                (Kind::Bucket(bucket.clone()), (inputs, input.bucketed(bucket)))
            }
            Op::Coalesce(tasks) => (Kind::Coalesce(*tasks), unary(self, &[])),
            Op::Insert(insert) => (Kind::Insert(insert.clone()), unary(self, &[])),
            Op::Filter(filter) => {
                let reads = if let Filter::Keys { column, .. } = filter { vec![column.clone()] } else { vec![] };
                let (inputs, input) = unary(self, &reads);
                (Kind::Filter(filter.clone()), (inputs, input.filtered(filter)))
            }
            Op::Project(outputs) => return self.project(tree, outputs, wanted, predicates),
            Op::Salt(salt) => {
                let (inputs, input) = unary(self, &with(&salt.of, salt.scope.iter().map(|(column, _)| column)));
                (Kind::Salt(salt.clone()), (inputs, input.salted(salt)))
            }
            Op::Join(join) => return self.join(tree, join, wanted, predicates),
            Op::Aggregate(aggregate) => return self.aggregate(tree, aggregate, wanted, predicates),
            Op::Window { by, order, top } => {
                let input = unary(self, &with(by, order)).0[0];
                (Kind::Window { by: by.clone(), order: order.clone() }, self.window(node, by, order, *top, input))
            }
            Op::Sort { by } => (Kind::Sort { by: by.clone() }, unary(self, by)),
            Op::Exchange(exchange) => {
                let read = with(wanted, exchange.by());
                let input = self.lower(inputs[0].before(exchange, &read, job), &read, predicates);
                (Kind::Exchange(exchange.clone()), (vec![input], self.steps[input].relation.clone()))
            }
            Op::Union => {
                let [first, second] = [0, 1].map(|side| self.lower(&inputs[side], wanted, predicates.clone()));
                (Kind::Union, (vec![first, second], self.steps[first].relation.union(&self.steps[second].relation)))
            }
            Op::Write { by } => (Kind::Write { by: by.clone() }, unary(self, by)),
            Op::Logged(logged) => {
                let growth = job.log.as_ref().map_or(1.0, |log| log.stages[logged.stage].grown(job.scale)[1]);
                let mut inputs = self.whole(inputs);
                if logged.combines {
                    inputs[0] = self.combine(node, &logged.clustered_by, inputs[0], std::mem::take(&mut cost));
                }
                (Kind::Logged(logged.clone()), (inputs, Relation::of_table(&logged.table).resampled(growth, 1.0)))
            }
            Op::Application => (Kind::Application, (self.whole(inputs), Relation::default())),
        };
        self.add(node, kind, inputs, relation.pruned(wanted), cost)
    }

    /// Lowers each of `trees` with all of its columns.
    fn whole(&mut self, trees: &[Tree]) -> Vec<usize> {
        trees.iter().map(|tree| self.lower(tree, &self.names(tree), Vec::new())).collect()
    }

    fn names(&self, tree: &Tree) -> Vec<String> {
        tree.columns(self.job).iter().map(|column| column.name.clone()).collect()
    }

    fn project(
        &mut self,
        tree: &Tree,
        outputs: &[(String, Expr)],
        wanted: &[String],
        predicates: Vec<Predicate>,
    ) -> usize {
        let sources = |name: &String| match outputs.iter().find(|(output, _)| output == name) {
            Some((_, Expr::Column(source))) => vec![source.clone()],
            Some((_, Expr::Computed { from, .. })) => from.clone(),
            None => vec![],
        };
        let renamed = predicates.into_iter().filter_map(|(column, keys)| Some((sources(&column).pop()?, keys)));
        let read: Vec<String> = wanted.iter().flat_map(sources).collect();
        let input = self.lower(&tree.inputs[0], &read, renamed.collect());
        let relation = self.steps[input].relation.projected(outputs).pruned(wanted);
        let step = self.add(tree.node, Kind::Project, vec![input], relation, self.job[tree.node].cost);
        let copies = outputs.iter().filter_map(|(name, expr)| match expr {
            Expr::Column(source) => Some((source.clone(), name.clone())),
            Expr::Computed { .. } => None,
        });
        self.steps[step].names = copies.collect();
        step
    }

    fn join(&mut self, tree: &Tree, join: &Join, wanted: &[String], predicates: Vec<Predicate>) -> usize {
        let (job, &Tree { node, ref inputs, .. }) = (self.job, tree);
        let has = |side: Side, name: &String| {
            let visible = side == Side::Left || !join.how.is_filter() || join.on.contains(name);
            visible && inputs[side as usize].columns(job).iter().any(|column| column.name == *name)
        };
        // A filter that rejects NULL in one side's column also rejects the other's unmatched rows (`EliminateOuterJoin`).
        let rejects_padding = |side: Side| {
            predicates
                .iter()
                .any(|(column, keys)| has(side, column) && !join.on.contains(column) && !keys.contains(NULL))
        };
        let kept = Side::BOTH.map(|side| join.how.keeps_unmatched(side) && !rejects_padding(side.other()));
        let how = match kept {
            _ if join.how.is_filter() => join.how,
            [true, true] => JoinType::Full,
            [true, false] => JoinType::Left,
            [false, true] => JoinType::Right,
            [false, false] => JoinType::Inner,
        };
        let is_padded = |column: &String| {
            !join.on.contains(column)
                && Side::BOTH.iter().any(|&side| has(side, column) && how.keeps_unmatched(side.other()))
        };
        let (above, below): (Vec<_>, Vec<_>) = predicates.into_iter().partition(|(column, _)| is_padded(column));
        let read = with(wanted, above.iter().map(|(column, _)| column));
        let [left, right] = Side::BOTH.map(|side| {
            let mut own: Vec<Predicate> = below.iter().filter(|(column, _)| has(side, column)).cloned().collect();
            if job.conf.constraint_propagation && !join.null_safe && !how.keeps_unmatched(side) {
                own.extend(join.on.iter().map(|key| (key.clone(), KeySet::not_null())));
            }
            let mut columns: Vec<String> = with(&read, &join.on).into_iter().filter(|name| has(side, name)).collect();
            // The ends of an interval are somewhere in the right side's payload.
            columns.extend(join.between.iter().flat_map(|between| match side {
                Side::Left => vec![between.column.clone()],
                Side::Right => self.names(&inputs[1]),
            }));
            self.lower(&inputs[side as usize], &columns, self.needed(inputs[side as usize].node, own))
        });
        let join = Join { how, ..join.clone() };
        let sides = [left, right].map(|input| &self.steps[input].relation);
        let joined = match &join.between {
            Some(between) => data::join_ranges(sides, &join, between.matches),
            None => data::join(sides, &join, &read, self.seed),
        };
        let relation = joined.relation.pruned(&read);
        let mut step =
            self.add(node, Kind::Join { join, joined: Arc::new(joined) }, vec![left, right], relation, job[node].cost);
        for (column, keys) in above {
            let filter = Filter::Keys { column, keys };
            step = self.add(
                node,
                Kind::Filter(filter.clone()),
                vec![step],
                self.steps[step].relation.filtered(&filter),
                RowCost::default(),
            );
        }
        self.steps[step].relation = self.steps[step].relation.pruned(wanted);
        step
    }

    /// Each predicate once, and none on a salt, which is never NULL.
    fn needed(&self, node: NodeId, predicates: Vec<Predicate>) -> Vec<Predicate> {
        let is_salt = |column: &String| matches!(&self.job[node].op, Op::Salt(salt) if salt.column == *column);
        let mut needed = Vec::new();
        for predicate in predicates {
            if !is_salt(&predicate.0) && !needed.contains(&predicate) {
                needed.push(predicate);
            }
        }
        needed
    }

    fn add(&mut self, node: NodeId, kind: Kind, inputs: Vec<usize>, relation: Relation, cost: RowCost) -> usize {
        let (stored_per_width, pushed, inherited, names) = Default::default();
        self.steps.push(Step { node, kind, inputs, relation, cost, stored_per_width, pushed, inherited, names });
        self.steps.len() - 1
    }
}
