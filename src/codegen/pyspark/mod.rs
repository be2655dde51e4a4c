//! Spells a program with the DataFrame API of Spark 3.5 and later.

mod derive;
mod expr;
mod hashed;
mod io;
mod udf;
mod wrap;

use super::names::{self, Namer};
use super::program::{Action, Expr, Matching, Program, Shuffle, Source, Step, hint_name};
use super::{WIDTH, comment, filled, paragraphs, setting_lines, sql};
use crate::spark::Version;
use crate::spark::join::{Hint, JoinType};

/// Each import, after what only code that needs it has.
const IMPORTS: [(&str, &str); 11] = [
    (" hashlib.", "import hashlib"),
    ("os.environ[", "import os"),
    (" re.", "import re"),
    ("reduce(", "from functools import reduce"),
    ("reduce(add, ", "from operator import add"),
    (" pd.", "import pandas as pd"),
    (" pa.Array", "import pyarrow as pa"),
    (" pc.", "import pyarrow.compute as pc"),
    ("._jdf.", "from pyspark.sql import DataFrame"),
    ("Window.", "from pyspark.sql import Window"),
    ("F.", "from pyspark.sql import functions as F"),
];

/// A method and its arguments.
type Call = (&'static str, Vec<String>);

struct Printer<'a> {
    steps: &'a [Step],
    version: Version,
    lines: Vec<String>,
    variables: Namer,
    /// The lists of keys that have a name, each after its name.
    lists: Vec<(String, Vec<String>)>,
}

pub fn print(programs: &[Program], settings: &[(String, String)], version: Version) -> String {
    let mut bodies: Vec<String> = programs.iter().map(|program| body(program, version)).collect();
    for chooser in &hashed::HASHED {
        if bodies.iter().any(|body| body.contains(&format!("*{}(", chooser.name))) {
            bodies.insert(0, format!("\n{}", chooser.definition()));
        }
    }
    let imports = IMPORTS.iter().filter(|(used, _)| bodies.iter().any(|body| body.contains(used)));
    let imports: Vec<&str> = imports.map(|(_, line)| *line).collect();
    let settings =
        setting_lines(settings, "# ", |name, value| format!("spark.conf.set({}, {})", text(name), text(value)));
    paragraphs([imports.join("\n"), settings.join("\n")].into_iter().chain(bodies))
}

fn body(program: &Program, version: Version) -> String {
    let lines = Vec::from_iter(program.preface.as_ref().map(|preface| comment("# ", preface)));
    let mut printer = Printer { steps: &program.steps, version, lines, variables: Namer::default(), lists: vec![] };
    program.steps.iter().for_each(|step| printer.variables.reserve(&step.name));
    let tables = program.steps.iter().take_while(|step| matches!(step.action, Action::Read(_))).count();
    let mut noted = Vec::new();
    for (index, step) in program.steps.iter().enumerate() {
        printer.lines.extend((index == tables).then(String::new));
        let statement = printer.statement(step);
        if let Some(note) = step.note.as_deref().or(io::note(&step.action)).filter(|note| !noted.contains(note)) {
            printer.lines.push(comment("# ", note));
            noted.push(note);
        }
        printer.lines.push(statement);
    }
    printer.lines.extend(io::sink(program));
    let functions = program.functions.iter().map(|function| udf::definition(function, version) + "\n\n\n");
    functions.chain([printer.lines.join("\n")]).collect()
}

impl Printer<'_> {
    fn statement(&mut self, step: &Step) -> String {
        if let Action::Derive(input, derived) = &step.action {
            return self.derive(&step.name, &self.steps[*input].name, derived);
        }
        let mut dropped = step.dropped.clone();
        let (subject, mut calls) = self.calls(&step.action, &mut dropped);
        calls.extend((!dropped.is_empty()).then(|| ("drop", texts(&dropped))));
        let frame = chain(&format!("{} = ", step.name), &subject, &calls);
        match step.action {
            Action::MostFrequent { .. } => format!("{frame}\n{0} = [row[0] for row in {0}.collect()]", step.name),
            _ => frame,
        }
    }

    /// The frame that a step starts from, and what it calls on that. A rename takes its column out of `dropped`.
    fn calls(&mut self, action: &Action, dropped: &mut Vec<String>) -> (String, Vec<Call>) {
        let (input, calls) = match action {
            Action::Read(source) => return io::read(source),
            Action::Rdd { input, in_python, kept } => {
                return io::rdd(&self.steps[*input].name, *in_python, kept.as_deref());
            }
            Action::Derive(..) => unreachable!("it takes several statements"),
            Action::SortWithin(input, by) => (input, vec![("sortWithinPartitions", references(by))]),
            Action::Keep(input, test) => (input, vec![("where", vec![self.expr(test)])]),
            Action::Set(input, values) => {
                let set = |(name, value): &(String, Expr)| match dropped.iter().position(|old| value.is_column(old)) {
                    Some(at) => ("withColumnRenamed", vec![text(&dropped.remove(at)), text(name)]),
                    None => ("withColumn", vec![text(name), self.expr(value)]),
                };
                (input, values.iter().map(set).collect())
            }
            Action::Select(input, values) => (input, vec![("select", self.aliased(values))]),
            Action::Join { inputs, on, how, hints } => {
                let [left, right] = [0, 1].map(|side| hinted(&self.steps[inputs[side]].name, hints[side]));
                let keys = match on {
                    Matching::Using(keys) if keys.is_empty() => return (left, vec![("crossJoin", vec![right])]),
                    Matching::Using(keys) if keys.len() == 1 => text(&keys[0]),
                    Matching::Using(keys) => format!("[{}]", texts(keys).join(", ")),
                    Matching::On(test) => self.condition(test),
                };
                let how = (*how != JoinType::Inner).then(|| text(&how.to_string()));
                return (left, vec![("join", [right, keys].into_iter().chain(how).collect())]);
            }
            Action::Group { input, by, values } => {
                let groups = (!by.is_empty()).then(|| ("groupBy", references(by)));
                (input, groups.into_iter().chain([("agg", self.aliased(values))]).collect())
            }
            Action::Sort(input, by) => (input, vec![("orderBy", references(by))]),
            // Before Spark 4, `DataFrame.hint` can take no column.
            Action::Shuffle { input, kind: Shuffle::Rebalance, by, .. }
                if !self.version.is_from(4, 0) && !by.is_empty() =>
            {
                let hint = sql::shuffle_hint(Shuffle::Rebalance, None, by).replace('{', "{{").replace('}', "}}");
                let query = text(&format!("SELECT /*+ {hint} */ * FROM {{rows}}"));
                return ("spark".to_owned(), vec![("sql", vec![query, format!("rows={}", self.steps[*input].name)])]);
            }
            Action::Shuffle { input, kind, partitions, by } => {
                let count = partitions.map(|count| count.to_string());
                let (method, first) = match kind {
                    Shuffle::Hash => ("repartition", count),
                    Shuffle::Range => ("repartitionByRange", count),
                    Shuffle::Coalesce => ("coalesce", count),
                    Shuffle::Rebalance => ("hint", Some(text("rebalance"))),
                };
                (input, vec![(method, first.into_iter().chain(references(by)).collect())])
            }
            Action::MostFrequent { input, column, count } => {
                let calls = [
                    ("where", self.expr(&Expr::IsNull { column: column.clone(), negated: true })),
                    ("groupBy", reference(column)),
                    ("agg", r#"F.count("*").alias("skew_rows")"#.to_owned()),
                    ("orderBy", r#"F.desc("skew_rows")"#.to_owned()),
                    ("limit", count.to_string()),
                ];
                let calls = calls.map(|(method, argument)| (method, vec![argument]));
                // A stream cannot be collected, but the rows that its table has so far can.
                if let Action::Read(Source::Stream(name)) = &self.steps[*input].action {
                    let (spark, table) = io::read(&Source::Table(name.clone()));
                    return (spark, [table, calls.into()].concat());
                }
                (input, calls.into())
            }
            Action::Union([first, second]) => (first, vec![("union", vec![self.steps[*second].name.clone()])]),
        };
        (self.steps[*input].name.clone(), calls)
    }

    fn aliased(&mut self, values: &[(String, Expr)]) -> Vec<String> {
        let aliased = |(name, value): &(String, Expr)| match value.is_column(name) {
            true => reference(name),
            false => format!("{}.alias({})", self.subject(value), text(name)),
        };
        values.iter().map(aliased).collect()
    }
}

/// `start`, and then the calls on `subject`, on one line if they fit. An argument may have lines of its own.
fn chain(start: &str, subject: &str, calls: &[Call]) -> String {
    let inline = |(method, arguments): &Call| format!(".{method}({})", arguments.join(", "));
    let fits = |line: &str, indent: usize| indent + line.len() <= WIDTH && !line.contains('\n');
    let broken = |(method, arguments): &Call, indent: &str| {
        let inner = format!("\n{indent}    ");
        let arguments: Vec<String> =
            arguments.iter().map(|argument| wrap::wrapped(argument, indent.len() + 4)).collect();
        let lines = match arguments.iter().any(|argument| argument.contains('\n')) {
            true => arguments.join(",\n").replace('\n', &inner),
            false => filled(&arguments, &inner[1..]),
        };
        format!(".{method}({inner}{lines},\n{indent})")
    };
    let line = format!("{start}{subject}{}", calls.iter().map(inline).collect::<String>());
    match calls {
        _ if fits(&line, 0) => line,
        [call] if fits(&format!("{start}{subject}.{}(", call.0), 0) => format!("{start}{subject}{}", broken(call, "")),
        _ => {
            let fitted = |call| if fits(&inline(call), 4) { inline(call) } else { broken(call, "    ") };
            let lines: String = calls.iter().map(|call| format!("\n    {}", fitted(call))).collect();
            format!("{start}(\n    {subject}{lines}\n)")
        }
    }
}

fn hinted(frame: &str, hint: Option<Hint>) -> String {
    match hint {
        None => frame.to_owned(),
        Some(Hint::Broadcast) => format!("F.broadcast({frame})"),
        Some(hint) => format!("{frame}.hint({})", text(hint_name(hint))),
    }
}

/// A Python string literal.
fn text(value: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if super::is_legible(c) => c.to_string(),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", value.chars().map(escape).collect::<String>())
}

fn texts(values: &[String]) -> Vec<String> {
    values.iter().map(|value| text(value)).collect()
}

/// A column's name for where Spark parses it, and would take a dot as a field of a struct.
fn reference(name: &str) -> String {
    if name.contains(['.', '`', '*']) { text(&names::backticked(name)) } else { text(name) }
}

fn references(names: &[String]) -> Vec<String> {
    names.iter().map(|name| reference(name)).collect()
}
