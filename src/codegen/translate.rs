//! A workload's operators as a program's steps.

use std::collections::BTreeMap;

use super::columns::{self, Column, Content, Reads};
use super::names::{ColumnNames, Namer};
use super::program::{Action, Expr, Operator, Program, Shuffle, Step};
use crate::keys::KeySet;
use crate::workload::{self, Exchange, Filter, NodeId, Op, Payload, Table, Workload};

const SHARE_STEPS: u32 = 1_000_000;
const SHARE: &str = "This test stands for your own filter, and keeps the same share of the rows.";
const COMPUTED: &str = "The padding stands for your own expressions, and gives rows of the same width.";

pub struct Translation<'a> {
    pub job: &'a Workload,
    pub reads: BTreeMap<NodeId, Reads>,
    pub names: ColumnNames,
    pub program: Program,
    /// The output of each step.
    pub columns: Vec<Vec<Column>>,
    variables: Namer,
    live: Vec<NodeId>,
}

pub fn program(job: &Workload) -> Program {
    let mut translation = Translation {
        job,
        reads: columns::reads(job),
        names: ColumnNames::of(job),
        program: Program::default(),
        columns: Vec::new(),
        variables: Namer::for_variables(),
        live: job.live(),
    };
    let tables = job.tables();
    let scans: BTreeMap<_, _> = tables.iter().map(|table| (&table.name, translation.scan(table))).collect();
    // In SQL, a step with a table's name would hide that table.
    tables.iter().for_each(|table| translation.variables.reserve(&table.name));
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

impl Translation<'_> {
    fn scan(&mut self, table: &Table) -> usize {
        let keys =
            table.keys.iter().map(|(name, key)| Column { name: name.clone(), content: Content::Key(key.clone()) });
        let payload = Column { name: self.names.get(&table.payload_name()), content: Content::Payload };
        let columns = keys.chain(table.payload.as_ref().map(|_| payload)).collect();
        self.add(&table.name, Action::Table(table.name.clone()), columns)
    }

    fn operator(&mut self, node: NodeId, inputs: &[usize]) -> usize {
        let (job, input) = (self.job, inputs[0]);
        let same = self.columns[input].clone();
        match &job[node].op {
            Op::Source(table) => self.scan(table),
            Op::Filter(Filter::Share(share)) => self.sample(input, *share),
            Op::Filter(Filter::Keys { column, keys }) => {
                let name = self.name_after(input, if matches!(keys, KeySet::Only(_)) { "chosen" } else { "rest" });
                // A filter before a join whose rows go into a union only divides that join in two.
                let divides = self
                    .readers(node)
                    .flat_map(|join| self.readers(join))
                    .any(|next| matches!(job[next].op, Op::Union));
                let test = self.is_among(input, column, keys, divides);
                self.add(&name, Action::Keep(input, test), same)
            }
            Op::Project(outputs) => self.project(node, input, outputs),
            Op::Salt(salt) => self.salt(node, input, salt),
            Op::Join(join) => self.join([input, inputs[1]], join),
            Op::Aggregate(aggregate) => self.aggregate(input, aggregate),
            Op::Derive(_) | Op::Udf(_) | Op::Bucket(_) | Op::Coalesce(_) | Op::Insert(_) => {
                self.placeholder(node, input)
            } // TRAP-CODE
            Op::Window { by, order, top: _ } => {
                // TRAP-CODE: top; also Join::between, Table::access, KeySet::Below
                let name = self.names.get(job[node].columns.last().map_or("", |column| &column.name));
                let order = order.as_ref().map(|order| self.names.get(order));
                let number =
                    (Column { name, content: Content::Number }, Expr::RowNumber { by: self.names.all(by), order });
                self.set(input, "numbered", vec![number], Vec::new())
            }
            Op::Sort { by } => self.add("ordered", Action::Sort(input, self.names.all(by)), same),
            Op::Exchange(exchange) => {
                let (kind, partitions) = match exchange {
                    Exchange::Repartition { by, partitions } => {
                        (Shuffle::Hash, partitions.or(by.is_empty().then_some(job.conf.planned_partitions())))
                    }
                    Exchange::Range { partitions, .. } => (Shuffle::Range, *partitions),
                    Exchange::Rebalance { .. } => (Shuffle::Rebalance, None),
                };
                self.add(
                    "shuffled",
                    Action::Shuffle { input, kind, partitions, by: self.names.all(exchange.by()) },
                    same,
                )
            }
            Op::Logged(_) | Op::Application => unreachable!("a job from a log is printed in parts"),
            Op::Union => self.add("combined", Action::Union([input, inputs[1]]), same),
            Op::Write { by } => {
                self.program.write = Some(self.names.all(by));
                input
            }
        }
    }

    // TRAP-CODE
    fn placeholder(&mut self, node: NodeId, input: usize) -> usize {
        let new = self.job[node].columns.iter().skip(self.job[self.job[node].inputs[0]].columns.len());
        let values =
            new.map(|own| (Column { name: self.names.get(&own.name), content: Content::Number }, Expr::Integer(0)));
        self.set(input, "todo", values.collect(), Vec::new())
    }

    fn sample(&mut self, input: usize, share: f64) -> usize {
        let same = self.columns[input].clone();
        let stable = same.iter().filter(|column| column.content.is_stable());
        // The constant keeps this hash apart from a salt's, and from that of the next such filter.
        let filters = self.program.steps.iter().filter(|step| step.note == Some(SHARE)).count();
        let parts = stable.map(|column| Expr::Column(column.name.clone())).chain([Expr::Integer(filters as i128)]);
        let limit = Expr::Integer((share * f64::from(SHARE_STEPS)).round() as i128);
        let test = Expr::bucket(parts, SHARE_STEPS).binary(Operator::Less, limit);
        let added = self.add(&self.name_after(input, "kept"), Action::Keep(input, test), same);
        self.program.steps[added].note = Some(SHARE);
        added
    }

    fn project(&mut self, node: NodeId, input: usize, outputs: &[(String, workload::Expr)]) -> usize {
        let output = |(name, expr): &(String, workload::Expr)| {
            let (content, value) = match expr {
                workload::Expr::Column(source) => {
                    let Column { name, content } = self.column(input, &self.names.get(source));
                    (content, Expr::Column(name))
                }
                workload::Expr::Computed { payload, from } => (Content::Payload, self.computed(input, payload, from)),
            };
            (Column { name: self.names.get(name), content }, value)
        };
        let mut values: Vec<(Column, Expr)> = outputs.iter().map(output).collect();
        let below = self.job[node].inputs[0];
        if !columns::keeps_the_rest(outputs, &self.job[below].columns) {
            let computes = values.iter().any(|(_, value)| !matches!(value, Expr::Column(_)));
            let (columns, values) =
                values.into_iter().map(|(column, value)| (column.clone(), (column.name, value))).unzip();
            let added = self.add(&self.name_after(input, "selected"), Action::Select(input, values), columns);
            self.program.steps[added].note = computes.then_some(COMPUTED);
            return added;
        }
        let stays = |name: &String| values.iter().any(|(column, value)| column.name == *name && value.is_column(name));
        let dropped: Vec<String> =
            self.program.steps[input].columns.iter().filter(|name| !stays(name)).cloned().collect();
        values.retain(|(column, value)| !value.is_column(&column.name));
        if values.is_empty() && dropped.is_empty() {
            return input;
        }
        if values.is_empty() && matches!(self.job[below].op, Op::Join(_)) && self.readers(below).count() == 1 {
            self.drop_from(input, dropped);
            return input;
        }
        self.set(input, if values.is_empty() { "selected" } else { "renamed" }, values, dropped)
    }

    /// The first bytes of the old payloads, and then zeros.
    fn computed(&self, input: usize, payload: &Payload, from: &[String]) -> Expr {
        let columns = self.names.all(from).into_iter().map(|name| self.column(input, &name));
        let bytes = columns.map(|Column { name, content }| match content {
            Content::Payload => Expr::Column(name),
            Content::List => Expr::call("size", [Expr::Column(name)]).cast("string").cast("binary"),
            _ => Expr::Column(name).cast("string").cast("binary"),
        });
        let zero = Expr::call("unhex", [Expr::Text("00".to_owned())]);
        let [width, random] =
            [1.0, payload.compression].map(|ratio| Expr::Integer((payload.width / ratio).round() as i128));
        let start =
            Expr::call("substring", [Expr::call("concat", bytes.chain([zero.clone()])), Expr::Integer(1), random]);
        Expr::call("rpad", [start, width, zero])
    }

    pub fn add(&mut self, name: &str, action: Action, columns: Vec<Column>) -> usize {
        let (name, names) = (self.variables.fresh(name), columns.iter().map(|column| column.name.clone()).collect());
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
        self.columns[step].retain(|column| !dropped.contains(&column.name));
        self.program.steps[step].columns.retain(|name| !dropped.contains(name));
        if let Action::Set(_, values) = &mut self.program.steps[step].action {
            values.retain(|(name, _)| !dropped.contains(name));
        }
        self.program.steps[step].dropped.extend(dropped);
    }

    /// `orders_salted` for a step on the rows of one table, and otherwise the role alone.
    fn name_after(&self, input: usize, role: &str) -> String {
        let step = &self.program.steps[input];
        match step.action {
            Action::Table(_) => format!("{}_{role}", step.name),
            Action::Keep(input, _) | Action::Set(input, _) | Action::Select(input, _) => self.name_after(input, role),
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
