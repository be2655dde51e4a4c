//! A workload's operators as a program's steps.

use std::collections::{BTreeMap, BTreeSet};

use super::columns::{self, Column, Content, Reads};
use super::names::{ColumnNames, Namer};
use super::program::{Action, Expr, Operator, Program, Shuffle, Sink, Step};
use super::{jdbc, layout};
use crate::keys::KeySet;
use crate::workload::{self, Exchange, Filter, NodeId, Op, Payload, Workload};

const SHARE_STEPS: u32 = 1_000_000;
const SHARE: &str = "This test stands for your own filter, and keeps the same share of the rows.";
const COMPUTED: &str = "The padding stands for your own expressions, and gives rows of the same width.";
const TOP: &str = "With this filter right after the window, each map task sends only its own first rows.";

pub struct Translation<'a> {
    pub job: &'a Workload,
    pub reads: BTreeMap<NodeId, Reads>,
    pub names: ColumnNames,
    pub program: Program,
    /// The output of each step.
    pub columns: Vec<Vec<Column>>,
    pub variables: Namer,
    pub live: Vec<NodeId>,
    pub inputs: Inputs,
    /// For each column whose hot keys a query finds, the name of that query.
    pub lists: BTreeMap<String, String>,
}

/// Where the rows of a job's tables come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Inputs {
    Tables,
    /// From the user's unknown code, over tables.
    FromScans,
    /// From the user's unknown code, over shuffles whose blocks arrive in any order.
    FromShuffles,
}

pub fn program(job: &Workload, inputs: Inputs) -> Program {
    let mut translation = Translation { inputs, ..Translation::new(job) };
    let tables = job.tables();
    let reads: Vec<usize> = tables.iter().map(|table| translation.read(table)).collect();
    // In SQL, a step with a table's name would hide that table.
    for table in &tables {
        translation.variables.reserve(&table.name);
        translation.variables.reserve(&layout::stored_name(job, table));
    }
    let scans: BTreeMap<_, _> =
        tables.iter().zip(reads).map(|(table, read)| (&table.name, translation.scan(table, read))).collect();
    let mut step_of = BTreeMap::new();
    for node in job.live() {
        let step = match &job[node].op {
            Op::Source(table) => scans[&table.name],
            _ => translation.operator(node, &job[node].inputs.iter().map(|input| step_of[input]).collect::<Vec<_>>()),
        };
        step_of.insert(node, step);
    }
    let last = step_of[&job.root()];
    let last = if last < tables.len() { translation.set(last, "", Vec::new(), Vec::new()) } else { last };
    translation.program.steps[last].name = "result".to_owned();
    translation.program
}

impl<'a> Translation<'a> {
    pub fn new(job: &'a Workload) -> Self {
        Self {
            job,
            reads: columns::reads(job),
            names: ColumnNames::of(job),
            program: Program::default(),
            columns: Vec::new(),
            variables: Namer::for_variables(),
            live: job.live(),
            inputs: Inputs::Tables,
            lists: BTreeMap::new(),
        }
    }

    fn operator(&mut self, node: NodeId, inputs: &[usize]) -> usize {
        let (job, input) = (self.job, inputs[0]);
        let same = self.columns[input].clone();
        match &job[node].op {
            Op::Filter(filter) => {
                let role = match filter {
                    Filter::Keys { keys, .. } if *keys == KeySet::not_null() => "kept",
                    Filter::Keys { keys: KeySet::Only(_), .. } => "chosen",
                    Filter::Keys { keys: KeySet::Except(_) | KeySet::NotBelow(_), .. } => "rest",
                    _ => "kept",
                };
                let (test, note) = self.test(node, input, filter);
                self.keep(input, role, test, note)
            }
            Op::Derive(derive) => self.derive(input, derive),
            Op::Udf(udf) => self.udf(node, input, udf),
            Op::Bucket(bucket) => self.bucket(node, input, bucket),
            Op::Project(outputs) => self.project(node, input, outputs),
            Op::Salt(salt) => self.salt(node, input, salt),
            Op::Join(join) => self.join([input, inputs[1]], join),
            Op::Aggregate(aggregate) => self.aggregate(input, aggregate),
            Op::Window { by, order, top } => self.window(node, input, by, order.as_deref(), *top),
            Op::Sort { by } => self.add("ordered", Action::Sort(input, self.names.all(by)), same),
            Op::Exchange(exchange) => {
                let (kind, partitions) = match exchange {
                    Exchange::Repartition { by, partitions } => {
                        (Shuffle::Hash, partitions.or(by.is_empty().then_some(job.conf.planned_partitions())))
                    }
                    Exchange::Range { partitions, .. } => (Shuffle::Range, *partitions),
                    Exchange::Rebalance { .. } => (Shuffle::Rebalance, None),
                };
                self.shuffle(input, kind, partitions, self.names.all(exchange.by()))
            }
            Op::Coalesce(partitions) => self.shuffle(input, Shuffle::Coalesce, Some(*partitions), Vec::new()),
            Op::Source(_) | Op::Logged(_) | Op::Application => unreachable!("these have no input to work on"),
            Op::Union => self.add("combined", Action::Union([input, inputs[1]]), same),
            Op::Write { by } => {
                self.program.sink = Sink::Files { by: self.names.all(by) };
                input
            }
            Op::Insert(insert) => {
                self.program.sink = Sink::Database(jdbc::target(insert));
                input
            }
        }
    }

    /// The test that keeps the filter's rows, and what the reader has to know of it.
    pub fn test(&mut self, node: NodeId, input: usize, filter: &Filter) -> (Expr, Option<String>) {
        match filter {
            Filter::Share(share) => {
                let stable = self.columns[input].iter().filter(|column| column.content.is_stable());
                // The constant keeps this hash apart from a salt's, and from that of the next such filter.
                let filters = self.program.steps.iter().filter(|step| step.note.as_deref() == Some(SHARE)).count();
                let parts = stable.map(Column::value).chain([Expr::Integer(filters as i128)]);
                (is_within_share(parts, *share), Some(SHARE.to_owned()))
            }
            Filter::Keys { column, keys } => {
                // A filter before a join whose rows go into a union only divides that join in two.
                let divides = self
                    .readers(node)
                    .filter(|&reader| matches!(self.job[reader].op, Op::Join(_)))
                    .flat_map(|join| self.readers(join))
                    .any(|next| matches!(self.job[next].op, Op::Union));
                (self.is_among(input, column, keys, divides), None)
            }
        }
    }

    pub fn keep(&mut self, input: usize, role: &str, test: Expr, note: Option<String>) -> usize {
        let added = self.add(&self.name_after(input, role), Action::Keep(input, test), self.columns[input].clone());
        self.program.steps[added].note = note;
        added
    }

    fn window(&mut self, node: NodeId, input: usize, by: &[String], order: Option<&str>, top: Option<u32>) -> usize {
        let name = self.names.get(self.job[node].columns.last().map_or("", |column| &column.name));
        let order = order.map(|order| self.column(input, &self.names.get(order)).parts()).unwrap_or_default();
        let number = Expr::RowNumber { by: self.names.all(by), order };
        let column = Column { name: name.clone(), content: Content::Number };
        let numbered = self.set(input, "numbered", vec![(column, number)], Vec::new());
        top.map_or(numbered, |top| {
            let test = Expr::Column(name).binary(Operator::AtMost, Expr::Integer(top.into()));
            self.keep(numbered, "top", test, Some(TOP.to_owned()))
        })
    }

    pub fn shuffle(&mut self, input: usize, kind: Shuffle, partitions: Option<u32>, by: Vec<String>) -> usize {
        let name = if kind == Shuffle::Coalesce { "coalesced" } else { "shuffled" };
        self.add(name, Action::Shuffle { input, kind, partitions, by }, self.columns[input].clone())
    }

    /// A step that emits `values` alone. A bundle stays one, unless it gets another name.
    pub fn select(&mut self, input: usize, role: &str, values: Vec<(Column, Expr)>, note: Option<String>) -> usize {
        let item = |(column, value): &(Column, Expr)| match &column.content {
            Content::Bundle(parts) => parts.iter().map(|part| (part.clone(), Expr::Column(part.clone()))).collect(),
            _ => vec![(column.name.clone(), value.clone())],
        };
        let action = Action::Select(input, values.iter().flat_map(item).collect());
        let added = self.add(&self.name_after(input, role), action, values.into_iter().map(|pair| pair.0).collect());
        self.program.steps[added].note = note;
        added
    }

    fn project(&mut self, node: NodeId, input: usize, outputs: &[(String, workload::Expr)]) -> usize {
        let output = |(name, expr): &(String, workload::Expr)| {
            let name = self.names.get(name);
            match expr {
                workload::Expr::Column(source) => {
                    let source = self.column(input, &self.names.get(source));
                    let is_packed = matches!(source.content, Content::Bundle(_)) && source.name != name;
                    let content = if is_packed { Content::Other } else { source.content.clone() };
                    (Column { name, content }, source.value())
                }
                workload::Expr::Computed { payload, from } => {
                    let from = from.iter().map(|source| self.column(input, &self.names.get(source)));
                    (Column { name, content: Content::Payload }, computed(payload, from))
                }
            }
        };
        let mut values: Vec<(Column, Expr)> = outputs.iter().map(output).collect();
        let below = self.job[node].inputs[0];
        let is_open = columns::keeps_the_rest(outputs, &self.job[below].columns);
        if is_open || self.job[node].columns.iter().any(|column| column.key.is_none()) {
            let bounds = self.columns[input].iter().filter(|column| matches!(column.content, Content::Bound));
            values.extend(bounds.map(|column| (column.clone(), column.value())));
        }
        if !is_open {
            let computes = outputs.iter().any(|(_, expr)| matches!(expr, workload::Expr::Computed { .. }));
            return self.select(input, "selected", values, computes.then(|| COMPUTED.to_owned()));
        }
        let is_unchanged = |(column, value): &(Column, Expr)| *value == column.value();
        let stays = |old: &&Column| values.iter().any(|pair| pair.0.name == old.name && is_unchanged(pair));
        let dropped: Vec<String> =
            self.columns[input].iter().filter(|old| !stays(old)).map(|old| old.name.clone()).collect();
        values.retain(|pair| !is_unchanged(pair));
        if values.is_empty() && dropped.is_empty() {
            return input;
        }
        if values.is_empty() && matches!(self.job[below].op, Op::Join(_)) && self.readers(below).count() == 1 {
            self.drop_from(input, dropped);
            return input;
        }
        self.set(input, if values.is_empty() { "selected" } else { "renamed" }, values, dropped)
    }

    pub fn add(&mut self, name: &str, action: Action, columns: Vec<Column>) -> usize {
        let (name, names) = (self.variables.fresh(name), columns.iter().flat_map(Column::parts).collect());
        self.program.steps.push(Step { name, action, dropped: Vec::new(), columns: names, note: None });
        self.columns.push(columns);
        self.columns.len() - 1
    }

    /// A step that adds or replaces `values`, and then drops some columns.
    pub fn set(&mut self, input: usize, role: &str, values: Vec<(Column, Expr)>, dropped: Vec<String>) -> usize {
        let kept = self.columns[input].iter().filter(|old| values.iter().all(|(new, _)| new.name != old.name));
        let columns = kept.chain(values.iter().map(|(column, _)| column)).cloned().collect();
        let values = values.into_iter().map(|(column, value)| (column.name, value)).collect();
        let added = self.add(&self.name_after(input, role), Action::Set(input, values), columns);
        self.drop_from(added, dropped);
        added
    }

    pub fn drop_from(&mut self, step: usize, dropped: Vec<String>) {
        let parts = |name: &String| self.column(step, name).parts();
        let (gone, dropped): (_, Vec<String>) = (&dropped, dropped.iter().flat_map(parts).collect());
        self.columns[step].retain(|column| !gone.contains(&column.name));
        let is_dropped = BTreeSet::from_iter(&dropped);
        self.program.steps[step].columns.retain(|name| !is_dropped.contains(name));
        if let Action::Set(_, values) = &mut self.program.steps[step].action {
            values.retain(|(name, _)| !dropped.contains(name));
        }
        self.program.steps[step].dropped.extend(dropped);
    }

    /// `orders_salted` for a step on the rows of one table, and otherwise the role alone.
    pub fn name_after(&self, input: usize, role: &str) -> String {
        let step = &self.program.steps[input];
        match step.action {
            Action::Read(_) => format!("{}_{role}", step.name),
            Action::Keep(input, _)
            | Action::Set(input, _)
            | Action::Select(input, _)
            | Action::Derive(input, _)
            | Action::Rdd { input, .. } => self.name_after(input, role),
            _ => role.to_owned(),
        }
    }

    pub fn column(&self, step: usize, name: &str) -> Column {
        let found = self.columns[step].iter().find(|column| column.name == name);
        found.expect("a workload names only columns that exist").clone()
    }

    pub fn readers(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.live.iter().copied().filter(move |&reader| self.job[reader].inputs.contains(&node))
    }
}

/// Holds for this share of the rows, by a hash of `parts`.
pub fn is_within_share(parts: impl IntoIterator<Item = Expr>, share: f64) -> Expr {
    let limit = Expr::Integer((share * f64::from(SHARE_STEPS)).round() as i128);
    Expr::bucket(parts, SHARE_STEPS).binary(Operator::Less, limit)
}

/// The first bytes of the old columns, and then zeros.
pub fn computed(payload: &Payload, from: impl IntoIterator<Item = Column>) -> Expr {
    let bytes = from.into_iter().map(|column| match column.content {
        Content::Payload => column.value(),
        Content::List => Expr::call("size", [column.value()]).cast("string").cast("binary"),
        _ => column.value().cast("string").cast("binary"),
    });
    let zero = Expr::call("unhex", [Expr::Text("00".to_owned())]);
    let [width, random] =
        [1.0, payload.compression].map(|ratio| Expr::Integer((payload.width / ratio).round() as i128));
    let start = Expr::call("substring", [Expr::call("concat", bytes.chain([zero.clone()])), Expr::Integer(1), random]);
    Expr::call("rpad", [start, width, zero])
}
