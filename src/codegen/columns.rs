//! What each column holds, and which columns the rest of the job reads.

use std::collections::{BTreeMap, BTreeSet};

use super::program::Expr;
use crate::keys::{Distribution, Key};
use crate::spark::value::KeyType;
use crate::workload::{self, Bucketed, Filter, NodeId, Op, Purpose, Workload};

#[derive(Debug, Clone)]
pub struct Column {
    /// As the code spells it.
    pub name: String,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub enum Content {
    Key(Key),
    Salt,
    /// One binary column that stands for all of a table's others.
    Payload,
    /// No column, but a name for several that the workload has as one payload.
    Bundle(Vec<String>),
    /// An end of an interval. The workload has it within a payload, so it stays as long as one does.
    Bound,
    /// A value of which only the text can be relied on.
    Other,
    Number,
    List,
    /// The sum of a decimal in a first phase, with the type that the whole sum has.
    PartialSum(String),
    /// The sum of an average's first phase, with the column that has the count and the type of the average.
    PartialAverage {
        count: String,
        kind: Option<String>,
    },
}

impl Column {
    /// A long whose values the code does not need to know.
    pub fn long(name: String) -> Self {
        Self { name, content: Content::Key(Key::whole(KeyType::Long, Distribution::default())) }
    }

    /// The names that it has in the frame.
    pub fn parts(&self) -> Vec<String> {
        if let Content::Bundle(parts) = &self.content { parts.clone() } else { vec![self.name.clone()] }
    }

    /// It as one value.
    pub fn value(&self) -> Expr {
        match &self.parts()[..] {
            [only] => Expr::Column(only.clone()),
            parts => Expr::call("struct", parts.iter().cloned().map(Expr::Column)),
        }
    }
}

impl Content {
    /// Whether a row has the same value when its task runs again. The order of a list, the rounding of a sum and
    /// the numbers of tied rows all follow the order in which shuffle blocks arrive.
    pub fn is_stable(&self) -> bool {
        matches!(self, Self::Key(_) | Self::Salt | Self::Payload | Self::Bundle(_) | Self::Bound)
    }
}

/// What is read of an operator's output, by the workload's names.
#[derive(Debug, Clone, Default)]
pub struct Reads {
    pub named: BTreeSet<String>,
    /// The result has all the columns, so also those that the scenario does not list.
    pub everything: bool,
}

/// Whether a project can be written as renames and drops, which leave a real table's other columns in place.
pub fn keeps_the_rest(outputs: &[(String, workload::Expr)], input: &[workload::Column]) -> bool {
    let uses =
        |column: &String| outputs.iter().filter(|(_, expr)| *expr == workload::Expr::Column(column.clone())).count();
    let is_simple = |(name, expr): &(String, workload::Expr)| match expr {
        workload::Expr::Column(source) => {
            uses(source) == 1 && (source == name || input.iter().all(|column| column.name != *name))
        }
        workload::Expr::Computed { .. } => false,
    };
    outputs.iter().all(is_simple) && input.iter().all(|column| column.key.is_some() || uses(&column.name) == 1)
}

/// Whether a task that runs again gets `node`'s rows in the same order, as it does from files and not from a shuffle.
pub fn keeps_its_order(job: &Workload, node: NodeId) -> bool {
    job.under(node).into_iter().all(|node| match &job[node].op {
        Op::Source(table) => table.access.jdbc().is_none() && table.access.trigger.is_none(),
        Op::Filter(_) | Op::Project(_) | Op::Derive(_) | Op::Udf(_) | Op::Salt(_) | Op::Bucket(_) => true,
        _ => false,
    })
}

pub fn reads(job: &Workload) -> BTreeMap<NodeId, Reads> {
    let mut all = BTreeMap::from([(job.root(), Reads { everything: true, ..Reads::default() })]);
    for node in job.live().into_iter().rev() {
        for (side, &input) in job[node].inputs.iter().enumerate() {
            let own = of_input(&job[node].op, side, &job[input].columns, all[&node].clone());
            let reads = all.entry(input).or_default();
            reads.named.extend(own.named);
            reads.everything |= own.everything;
        }
    }
    all
}

fn tested(filter: &Filter) -> Vec<String> {
    if let Filter::Keys { column, .. } = filter { vec![column.clone()] } else { vec![] }
}

fn of_input(op: &Op, side: usize, input: &[workload::Column], mut reads: Reads) -> Reads {
    let own: Vec<String> = match op {
        Op::Source(_) | Op::Logged(_) | Op::Application | Op::Union | Op::Salt(_) | Op::Coalesce(_) | Op::Insert(_) => {
            vec![]
        }
        Op::Filter(filter) => tested(filter),
        Op::Derive(derive) => Vec::from_iter(derive.of.clone()),
        Op::Udf(udf) => match &udf.purpose {
            Purpose::Test(filter) => tested(filter),
            Purpose::Column { name, .. } if reads.everything || reads.named.contains(name) => vec![udf.of.clone()],
            Purpose::Column { .. } => vec![],
        },
        Op::Bucket(bucket) => match &bucket.of {
            Bucketed::Point(column) => vec![column.clone()],
            Bucketed::Interval { .. } => vec![],
        },
        Op::Sort { by } | Op::Write { by } => by.clone(),
        Op::Exchange(exchange) => exchange.by().to_vec(),
        Op::Window { by, order, .. } => by.iter().chain(order).cloned().collect(),
        Op::Join(join) => {
            if side == 1 && join.how.is_filter() {
                reads = Reads::default();
            }
            let point = join.between.as_ref().filter(|_| side == 0).map(|between| &between.column);
            join.on.iter().chain(point).cloned().collect()
        }
        Op::Aggregate(aggregate) => {
            reads = Reads::default();
            aggregate.by.iter().chain(&aggregate.of).cloned().collect()
        }
        Op::Project(outputs) => {
            let (above, is_open) = (std::mem::take(&mut reads), keeps_the_rest(outputs, input));
            reads.everything = above.everything && is_open;
            let read = outputs.iter().filter(|(name, _)| above.named.contains(name) || above.everything && !is_open);
            let sources = read.flat_map(|(_, expr)| match expr {
                workload::Expr::Column(source) => std::slice::from_ref(source),
                workload::Expr::Computed { from, .. } => from,
            });
            sources.cloned().collect()
        }
    };
    reads.named.extend(own);
    reads
}
