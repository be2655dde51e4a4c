//! A log or a profile has a key of several columns as one, named with commas between theirs. Code needs them apart.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::problem::Problem;
use crate::workload::{
    Aggregate, Derive, Exchange, Expr, Filter, Join, Lookup, NodeId, Op, Purpose, Salt, Table, Udf, Workload,
};

/// The operators from `root` down to the tables or the logged stages, with each stand-in as the columns it stands for.
pub fn split(job: &Workload, root: NodeId) -> Result<Workload, Problem> {
    let splitter = Splitter(job);
    let mut part = Workload::new(job.name.clone(), job.conf.clone(), splitter.table(job.leading_table(root)));
    let root = splitter.copy(root, &mut part, &mut BTreeMap::new())?;
    part.set_root(root);
    let tables = part.tables();
    let lookups = job.lookups.iter().filter(|lookup| tables.iter().any(|table| table.name == lookup.table));
    part.lookups = lookups.map(|lookup| splitter.lookup(lookup)).collect();
    Ok(part)
}

struct Splitter<'a>(&'a Workload);

fn once_each<T>(items: impl Iterator<Item = T>, name: impl Fn(&T) -> &String) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if kept.iter().all(|other| name(other) != name(&item)) {
            kept.push(item);
        }
        kept
    })
}

impl Splitter<'_> {
    fn stands_in(&self, name: &str) -> bool {
        self.0.log.is_some() || self.0.stand_ins.contains(name)
    }

    fn columns(&self, name: &str) -> Vec<String> {
        if self.stands_in(name) {
            name.split(',').map(|part| part.trim().to_owned()).collect()
        } else {
            vec![name.to_owned()]
        }
    }

    /// A hot combination has a hot value in its first column, and any test that both sides share keeps the result.
    fn first(&self, name: &str) -> String {
        self.columns(name).swap_remove(0)
    }

    fn all(&self, names: &[String]) -> Vec<String> {
        once_each(names.iter().flat_map(|name| self.columns(name)), |name| name)
    }

    fn table(&self, table: &Table) -> Arc<Table> {
        // A column that was also measured alone keeps its own values.
        let mut keys = Vec::from_iter(&table.keys);
        keys.sort_by_key(|(name, _)| self.stands_in(name));
        let keys =
            keys.into_iter().flat_map(|(name, key)| self.columns(name).into_iter().map(|name| (name, key.clone())));
        let mut split = Table { keys: once_each(keys, |(name, _)| name), ..table.clone() };
        for column in [&mut split.sorted_by, &mut split.access.partitioned_by].into_iter().flatten() {
            *column = self.first(column);
        }
        Arc::new(split)
    }

    fn copy(
        &self,
        node: NodeId,
        part: &mut Workload,
        copies: &mut BTreeMap<NodeId, NodeId>,
    ) -> Result<NodeId, Problem> {
        if let Some(&copied) = copies.get(&node) {
            return Ok(copied);
        }
        let op = self.op(self.0[node].op.clone());
        let inputs = self.0[node].inputs.iter().filter(|_| !matches!(op, Op::Source(_)));
        let inputs: Vec<NodeId> = inputs.map(|&input| self.copy(input, part, copies)).collect::<Result<_, _>>()?;
        let copied = part.push(op, &inputs)?;
        copies.insert(node, copied);
        Ok(copied)
    }

    fn lookup(&self, lookup: &Lookup) -> Lookup {
        let filters = lookup.filters.iter().map(|(column, keys)| (self.first(column), keys.clone())).collect();
        Lookup { tested: self.first(&lookup.tested), column: self.first(&lookup.column), filters, ..lookup.clone() }
    }

    fn filter(&self, filter: Filter) -> Filter {
        match filter {
            Filter::Keys { column, keys } => Filter::Keys { column: self.first(&column), keys },
            share => share,
        }
    }

    fn op(&self, op: Op) -> Op {
        let first = |name: Option<String>| name.map(|name| self.first(&name));
        match op {
            Op::Source(table) => Op::Source(self.table(&table)),
            Op::Logged(logged) => Op::Source(self.table(&logged.table)),
            Op::Filter(filter) => Op::Filter(self.filter(filter)),
            Op::Derive(derive) => Op::Derive(Derive { of: first(derive.of), ..derive }),
            Op::Udf(udf) => {
                let purpose = match udf.purpose {
                    Purpose::Test(filter) => Purpose::Test(self.filter(filter)),
                    column => column,
                };
                Op::Udf(Udf { of: self.first(&udf.of), purpose, ..udf })
            }
            Op::Project(outputs) => {
                let outputs = outputs.into_iter().flat_map(|(name, expr)| match expr {
                    Expr::Column(source) => self
                        .columns(&name)
                        .into_iter()
                        .zip(self.columns(&source).into_iter().map(Expr::Column))
                        .collect(),
                    computed => vec![(name, computed)],
                });
                Op::Project(once_each(outputs, |(name, _)| name))
            }
            Op::Salt(salt) => {
                let of = self.all(&salt.of);
                Op::Salt(Salt { scope: salt.scope.map(|(column, keys)| (self.first(&column), keys)), of, ..salt })
            }
            Op::Join(join) => Op::Join(Join { on: self.all(&join.on), ..join }),
            Op::Aggregate(own) => Op::Aggregate(Aggregate { by: self.all(&own.by), of: first(own.of), ..own }),
            Op::Window { by, order, top } => Op::Window { by: self.all(&by), order: first(order), top },
            Op::Sort { by } => Op::Sort { by: self.all(&by) },
            Op::Write { by } => Op::Write { by: self.all(&by) },
            Op::Exchange(mut exchange) => {
                let (Exchange::Repartition { by, .. } | Exchange::Range { by, .. } | Exchange::Rebalance { by }) =
                    &mut exchange;
                *by = self.all(by);
                Op::Exchange(exchange)
            }
            Op::Bucket(_) | Op::Coalesce(_) | Op::Insert(_) | Op::Union | Op::Application => op,
        }
    }
}
