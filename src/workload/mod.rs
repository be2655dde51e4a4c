//! A job as a graph of operators, with the settings that it runs under.

mod access;
mod buckets;
mod code;
mod jdbc;
mod log;
mod op;
mod schema;
mod table;

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::Arc;

pub use access::{Access, Language, Origin, Selection};
pub use code::{Derive, Engine, Purpose, Style, Udf, Work};
pub use jdbc::{Bounds, Database, DatabaseCosts, Insert, JdbcRead};
pub use log::{Arrival, Coalesced, Fit, Log, Logged, LoggedStage, LoggedTask, Shortfall, WrittenFiles};
pub use op::{Aggregate, Between, Bucket, Bucketed, Exchange, Expr, Filter, Function, Join, Op, Salt};
pub use schema::{Column, key_type};
use serde::Serialize;
pub use table::{Files, KeyWidths, Payload, Table};

use crate::keys::{Key, KeySet};
use crate::problem::Problem;
use crate::spark::Conf;
use crate::spark::join::Hint;
use crate::units::Seconds;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct NodeId(usize);

/// What the user's own code adds to an operator, for each row that it emits (an aggregate or a logged stage: reads).
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct RowCost {
    pub cpu: Seconds,
    /// Time in which the slot is held but the processor is free, such as a call to a service.
    pub wait: Seconds,
}

/// How the user lets a fix change an operator's result. Without it, every fix returns the same rows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Leeway {
    /// A window may start again for each value of these columns.
    pub by: Vec<String>,
    /// A window need keep only this many rows of each group.
    pub top: Option<u32>,
    /// A key's list may come as several rows.
    pub chunks: bool,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub op: Op,
    pub inputs: Vec<NodeId>,
    pub columns: Vec<Column>,
    pub cost: RowCost,
    pub leeway: Leeway,
}

impl Node {
    fn new(op: Op, inputs: &[NodeId], columns: Vec<Column>) -> Self {
        Self { op, inputs: inputs.to_vec(), columns, cost: RowCost::default(), leeway: Leeway::default() }
    }
}

/// A query for the most frequent values of a key column.
#[derive(Debug, Clone, PartialEq)]
pub struct Lookup {
    /// The column under the name that it has where the fix tests it.
    pub tested: String,
    pub table: String,
    pub column: String,
    /// The job's own filters that spare it the reading of the table's other rows.
    pub filters: Vec<(String, KeySet)>,
    pub count: usize,
}

/// A job to simulate. Nodes enter only through [`push`](Self::push), so every column that one names exists.
#[derive(Debug, Clone)]
pub struct Workload {
    pub name: String,
    pub conf: Conf,
    /// The event log that it was fitted to, if any, and the factor on that log's fact data.
    pub log: Option<Arc<Log>>,
    pub scale: f64,
    /// The key columns whose values only stand in for the user's: hidden ones, and several columns as one.
    pub stand_ins: BTreeSet<String>,
    /// The queries that a fix runs first, since it cannot list hot keys whose values are not known.
    pub lookups: Vec<Lookup>,
    nodes: Vec<Node>,
    root: NodeId,
}

impl Workload {
    /// A job that scans `table`, and so far does nothing else.
    pub fn new(name: String, conf: Conf, table: Arc<Table>) -> Self {
        let scan = Node::new(Op::Source(table.clone()), &[], schema::of_table(&table));
        Self {
            name,
            conf,
            log: None,
            scale: 1.0,
            stand_ins: BTreeSet::new(),
            lookups: Vec::new(),
            nodes: vec![scan],
            root: NodeId(0),
        }
    }

    /// An application in which every stage keeps its recorded tasks, until operators are added for some.
    pub fn of_log(name: String, log: Log) -> Self {
        let whole = Node::new(Op::Application, &[], Vec::new());
        Self {
            name,
            conf: log.conf.clone(),
            log: Some(Arc::new(log)),
            scale: 1.0,
            stand_ins: BTreeSet::new(),
            lookups: Vec::new(),
            nodes: vec![whole],
            root: NodeId(0),
        }
    }

    /// Why the log that it was fitted to is not that of a whole run.
    pub fn shortfall(&self) -> Option<&Shortfall> {
        self.log.as_ref()?.shortfall.as_ref()
    }

    /// Whether dynamic allocation is simulated. A log that had it keeps the executors that it was granted, until
    /// those settings change.
    pub fn allocates(&self) -> bool {
        let policy = self.conf.allocation_policy();
        policy.is_some() && self.log.as_ref().is_none_or(|log| log.conf.allocation_policy() != policy)
    }

    /// The operator whose rows are the job's result.
    pub fn root(&self) -> NodeId {
        self.root
    }

    pub fn set_root(&mut self, root: NodeId) {
        self.root = root;
    }

    /// Adds an operator, unless it names a column that its inputs lack.
    pub fn push(&mut self, op: Op, inputs: &[NodeId]) -> Result<NodeId, Problem> {
        let columns = schema::output(&op, &inputs.iter().map(|&input| &self[input].columns[..]).collect::<Vec<_>>())?;
        self.nodes.push(Node::new(op, inputs, columns));
        Ok(NodeId(self.nodes.len() - 1))
    }

    /// Adds an operator over the job's result, which is then that operator's.
    pub fn append(&mut self, op: Op) -> Result<(), Problem> {
        self.root = self.push(op, &[self.root])?;
        Ok(())
    }

    pub fn set_cost(&mut self, node: NodeId, cost: RowCost) {
        self.nodes[node.0].cost = cost;
    }

    pub fn set_leeway(&mut self, node: NodeId, leeway: Leeway) {
        self.nodes[node.0].leeway = leeway;
    }

    /// Puts `op` over `inputs` in the place of an operator that emits the same columns.
    pub fn rework(&mut self, node: NodeId, op: Op, inputs: &[NodeId]) -> Result<(), Problem> {
        let new = self.push(op, inputs)?;
        if self[new].columns != self[node].columns {
            return Err(Problem::new("the operator emits other columns than the one that it replaces"));
        }
        self.nodes[node.0] = Node { cost: self[node].cost, leeway: self[node].leeway.clone(), ..self[new].clone() };
        Ok(())
    }

    /// Makes the readers of `node` read `with` instead, cut down to the columns that they had.
    pub fn replace(&mut self, node: NodeId, with: NodeId) -> Result<(), Problem> {
        let same = self[node].columns.iter().map(|column| (column.name.clone(), Expr::Column(column.name.clone())));
        let projected = self.push(Op::Project(same.collect()), &[with])?;
        self.nodes[node.0] = self[projected].clone();
        Ok(())
    }

    /// The operators that the result depends on, inputs first.
    pub fn live(&self) -> Vec<NodeId> {
        self.under(self.root)
    }

    /// `top` and the operators that it depends on, inputs first.
    pub fn under(&self, top: NodeId) -> Vec<NodeId> {
        fn visit(job: &Workload, node: NodeId, order: &mut Vec<NodeId>) {
            if !order.contains(&node) {
                job[node].inputs.iter().for_each(|&input| visit(job, input, order));
                order.push(node);
            }
        }
        let mut order = Vec::new();
        visit(self, top, &mut order);
        order
    }

    /// The tables that the job reads, each once.
    pub fn tables(&self) -> Vec<Arc<Table>> {
        let mut tables: Vec<Arc<Table>> = Vec::new();
        for node in self.live() {
            if let Op::Source(table) | Op::Logged(Logged { table, .. }) = &self[node].op
                && tables.iter().all(|seen| seen.name != table.name)
            {
                tables.push(table.clone());
            }
        }
        tables
    }

    /// The table whose rows flow into `node` from the left.
    pub fn leading_table(&self, node: NodeId) -> &Table {
        match &self[node].op {
            Op::Source(table) | Op::Logged(Logged { table, .. }) => table,
            _ => self.leading_table(self[node].inputs[0]),
        }
    }

    /// The table's key column that `column` of `node`'s output comes from.
    pub fn source_key(&self, node: NodeId, column: &str) -> Option<&Key> {
        self.source(node, column).and_then(|(table, name)| table.key(name))
    }

    /// The table that `column` of `node`'s output comes from, and the name that it has there.
    pub fn source<'a>(&'a self, node: NodeId, column: &str) -> Option<(&'a Table, &'a str)> {
        let Node { op, inputs, columns, .. } = &self[node];
        match op {
            Op::Source(table) | Op::Logged(Logged { table, .. }) => {
                Some((table, &columns.iter().find(|own| own.name == column)?.name))
            }
            Op::Project(outputs) => match outputs.iter().find(|(name, _)| name == column)? {
                (_, Expr::Column(source)) => self.source(inputs[0], source),
                (_, Expr::Computed { .. }) => None,
            },
            _ => {
                let has = |input: &&NodeId| self[**input].columns.iter().any(|own| own.name == column);
                self.source(*inputs.iter().find(has)?, column)
            }
        }
    }

    /// The columns of `node`'s output as Spark counts them, where one payload stands for many.
    pub fn width(&self, node: NodeId) -> u32 {
        let Node { op, inputs, columns, .. } = &self[node];
        let beyond = |input: &NodeId| self.width(*input) - self[*input].columns.len() as u32;
        columns.len() as u32
            + match op {
                Op::Source(table) => table.access.selected_columns() - 1,
                Op::Aggregate(_) => 0,
                Op::Project(_) if columns.iter().all(|column| column.key.is_some()) => 0,
                Op::Derive(derive) => beyond(&inputs[0]) + derive.added() - 1,
                Op::Join(join) if !join.how.is_filter() => inputs.iter().map(beyond).sum(),
                _ => inputs.first().map_or(0, beyond),
            }
    }

    /// The `coalesce` or `repartition` by which the user has chosen how many tasks write the job's files.
    pub fn file_count(&self) -> Option<NodeId> {
        let mut node = Some(self.root).filter(|&root| matches!(self[root].op, Op::Write { .. }))?;
        loop {
            node = self[node].inputs[0];
            if !matches!(self[node].op, Op::Filter(_) | Op::Project(_) | Op::Derive(_) | Op::Udf(_)) {
                return self[node].op.partitions().map(|_| node);
            }
        }
    }

    /// The time between two micro-batches, if `node`'s rows are a stream.
    pub fn trigger(&self, node: NodeId) -> Option<Seconds> {
        self.log.is_none().then(|| self.leading_table(node).access.trigger).flatten()
    }

    /// Whether the job is a stream with an aggregate, whose state lasts from one micro-batch to the next.
    pub fn is_stateful(&self) -> bool {
        let keeps_state = |&node: &NodeId| matches!(self[node].op, Op::Aggregate(_)) && self.trigger(node).is_some();
        self.trigger(self.root).is_some() && self.live().iter().any(keeps_state)
    }

    /// Gives the table called `name` that many times the rows and files.
    pub fn scale_table(&mut self, name: &str, factor: f64) {
        self.change_table(name, |table| table.scaled(factor));
    }

    /// Replaces the table called `name` with one that has the same columns.
    pub fn change_table(&mut self, name: &str, change: impl Fn(&Table) -> Table) {
        for node in &mut self.nodes {
            if let Op::Source(table) | Op::Logged(Logged { table, .. }) = &mut node.op
                && table.name == name
            {
                *table = Arc::new(change(table));
            }
        }
    }

    /// Puts a changed table in the place of each.
    pub fn map_tables(&mut self, change: impl Fn(&Table) -> Table) {
        for node in &mut self.nodes {
            if let Op::Source(table) = &mut node.op {
                *table = Arc::new(change(table));
            }
        }
    }

    /// Every join's hints, for a strategy to change.
    pub fn hints_mut(&mut self) -> impl Iterator<Item = (NodeId, &mut [Option<Hint>; 2])> {
        self.nodes.iter_mut().enumerate().filter_map(|(index, node)| match &mut node.op {
            Op::Join(join) => Some((NodeId(index), &mut join.hints)),
            _ => None,
        })
    }
}

impl Index<NodeId> for Workload {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.0]
    }
}
