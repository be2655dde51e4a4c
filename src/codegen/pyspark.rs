//! Spells a program with the DataFrame API of Spark 3.5 and later.

use super::names::{self, Namer};
use super::program::{Action, Expr, Matching, Operator, Program, Shuffle, Step, hint_name};
use super::{WIDTH, comment, filled, paragraphs, setting_lines, sql};
use crate::spark::Version;
use crate::spark::join::{Hint, JoinType};

/// A longer list of keys gets a line and a name of its own.
const INLINE_LIST: usize = 24;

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
    let bodies: Vec<String> = programs.iter().map(|program| body(program, version)).collect();
    let imports = [("F.row_number().over(Window", "Window"), ("F.", "functions as F")];
    let imports = imports.iter().filter(|(used, _)| bodies.iter().any(|body| body.contains(used)));
    let imports: Vec<String> = imports.map(|(_, name)| format!("from pyspark.sql import {name}")).collect();
    let settings =
        setting_lines(settings, "# ", |name, value| format!("spark.conf.set({}, {})", text(name), text(value)));
    paragraphs([imports.join("\n"), settings.join("\n")].into_iter().chain(bodies))
}

fn body(program: &Program, version: Version) -> String {
    let lines = Vec::from_iter(program.preface.as_ref().map(|preface| comment("# ", preface)));
    let mut printer = Printer { steps: &program.steps, version, lines, variables: Namer::default(), lists: vec![] };
    program.steps.iter().for_each(|step| printer.variables.reserve(&step.name));
    let tables = program.steps.iter().take_while(|step| matches!(step.action, Action::Table(_))).count();
    let mut noted = Vec::new();
    for (index, step) in program.steps.iter().enumerate() {
        printer.lines.extend((index == tables).then(String::new));
        let statement = printer.statement(step);
        if let Some(note) = step.note.filter(|note| !noted.contains(note)) {
            printer.lines.push(comment("# ", note));
            noted.push(note);
        }
        printer.lines.push(statement);
    }
    if let Some(by) = &program.write {
        let folders = if by.is_empty() { String::new() } else { format!(".partitionBy({})", texts(by).join(", ")) };
        printer.lines.push(format!("result.write{folders}.parquet(output_path)"));
    }
    printer.lines.join("\n")
}

impl Printer<'_> {
    fn statement(&mut self, step: &Step) -> String {
        let frame = self.assignment(step);
        match step.action {
            Action::MostFrequent { .. } => format!("{frame}\n{0} = [row[0] for row in {0}.collect()]", step.name),
            _ => frame,
        }
    }

    fn assignment(&mut self, step: &Step) -> String {
        let mut dropped = step.dropped.clone();
        let (subject, mut calls) = self.calls(&step.action, &mut dropped);
        calls.extend((!dropped.is_empty()).then(|| ("drop", texts(&dropped))));
        let inline = |(method, arguments): &Call| format!(".{method}({})", arguments.join(", "));
        let broken = |(method, arguments): &Call, indent: &str| {
            let inner = format!("{indent}    ");
            format!(".{method}(\n{inner}{},\n{indent})", filled(arguments, &inner))
        };
        let line = format!("{} = {subject}{}", step.name, calls.iter().map(inline).collect::<String>());
        match &calls[..] {
            _ if line.len() <= WIDTH => line,
            [call] => format!("{} = {subject}{}", step.name, broken(call, "")),
            _ => {
                let fitted = |call| if inline(call).len() + 4 <= WIDTH { inline(call) } else { broken(call, "    ") };
                let chain: String = calls.iter().map(|call| format!("\n    {}", fitted(call))).collect();
                format!("{} = (\n    {subject}{chain}\n)", step.name)
            }
        }
    }

    /// The frame that a step starts from, and what it calls on that. A rename takes its column out of `dropped`.
    fn calls(&mut self, action: &Action, dropped: &mut Vec<String>) -> (String, Vec<Call>) {
        let (input, calls) = match action {
            Action::Table(name) => {
                return ("spark".to_owned(), vec![("table", vec![text(&names::table_identifier(name))])]);
            }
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
                    Matching::On(test) => self.expr(test),
                };
                let how = (*how != JoinType::Inner).then(|| text(&how.to_string()));
                return (left, vec![("join", [right, keys].into_iter().chain(how).collect())]);
            }
            Action::Group { input, by, values } => {
                let groups = (!by.is_empty()).then(|| ("groupBy", references(by)));
                (input, groups.into_iter().chain([("agg", self.aliased(values))]).collect())
            }
            Action::Sort(input, by) => (input, vec![("orderBy", references(by))]),
            // There, `DataFrame.hint` can take no column.
            Action::Shuffle { input, kind: Shuffle::Rebalance, by, .. }
                if self.version == Version::V3 && !by.is_empty() =>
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
                (input, calls.map(|(method, argument)| (method, vec![argument])).into())
            }
            Action::Union([first, second]) => (first, vec![("union", vec![self.steps[*second].name.clone()])]),
        };
        (self.steps[*input].name.clone(), calls)
    }

    fn aliased(&mut self, values: &[(String, Expr)]) -> Vec<String> {
        let aliased = |(name, value): &(String, Expr)| match value.is_column(name) {
            true => reference(name),
            false => format!("{}.alias({})", self.expr(value), text(name)),
        };
        values.iter().map(aliased).collect()
    }

    /// An expression whose value is a `Column`.
    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Column(name) => format!("F.col({})", reference(name)),
            Expr::Star => text("*"),
            Expr::Integer(_) | Expr::Boolean(_) | Expr::Text(_) => format!("F.lit({})", self.value(expr)),
            // Before Spark 4, `F.rpad` and `F.substring` take only plain Python values after the first.
            Expr::Call("rpad", arguments) => format!("F.call_function(\"rpad\", {})", self.all(arguments, Self::expr)),
            Expr::Call(function @ ("substring" | "pmod"), arguments) => {
                format!("F.{function}({})", self.all(arguments, Self::value))
            }
            Expr::Call(function, arguments) => format!("F.{function}({})", self.all(arguments, Self::argument)),
            Expr::CountDistinct(of) => format!("F.count_distinct({})", self.argument(of)),
            Expr::Cast(value, kind) => format!("{}.cast({})", self.expr(value), text(kind)),
            Expr::If(parts) => {
                format!(
                    "F.when({}, {}).otherwise({})",
                    self.expr(&parts[0]),
                    self.value(&parts[1]),
                    self.value(&parts[2])
                )
            }
            Expr::Binary(operator, sides) => {
                let (left, right) = (self.expr(&sides[0]), self.value(&sides[1]));
                match operator {
                    Operator::And => format!("{left} & {right}"),
                    Operator::Or => format!("{left} | {right}"),
                    Operator::Less => format!("{left} < {right}"),
                    Operator::Same => format!("{left}.eqNullSafe({right})"),
                }
            }
            Expr::In { column, values, negated } => {
                format!(
                    "{}F.col({}).isin({})",
                    if *negated { "~" } else { "" },
                    reference(column),
                    self.list(column, values)
                )
            }
            Expr::InFound { column, list, negated } => {
                format!("{}F.col({}).isin({})", if *negated { "~" } else { "" }, reference(column), list)
            }
            Expr::IsNull { column, negated } => {
                format!("F.col({}).{}()", reference(column), if *negated { "isNotNull" } else { "isNull" })
            }
            Expr::RowNumber { by, order } => {
                let groups =
                    if by.is_empty() { String::new() } else { format!(".partitionBy({})", references(by).join(", ")) };
                let order = order.as_deref().map_or("F.lit(0)".to_owned(), reference);
                format!("F.row_number().over(Window{groups}.orderBy({order}))")
            }
        }
    }

    /// For where PySpark takes a Python value as a literal.
    fn value(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Integer(number) => number.to_string(),
            Expr::Boolean(truth) => if *truth { "True" } else { "False" }.to_owned(),
            Expr::Text(value) => text(value),
            _ => self.expr(expr),
        }
    }

    /// For where PySpark takes a string as a column's name.
    fn argument(&mut self, expr: &Expr) -> String {
        if let Expr::Column(name) = expr { reference(name) } else { self.expr(expr) }
    }

    fn all(&mut self, exprs: &[Expr], spell: fn(&mut Self, &Expr) -> String) -> String {
        exprs.iter().map(|expr| spell(self, expr)).collect::<Vec<_>>().join(", ")
    }

    fn list(&mut self, column: &str, values: &[Expr]) -> String {
        let items: Vec<String> = values.iter().map(|value| self.value(value)).collect();
        let inline = items.join(", ");
        if inline.len() <= INLINE_LIST {
            return inline;
        }
        if let Some((name, _)) = self.lists.iter().find(|(_, listed)| *listed == items) {
            return name.clone();
        }
        let name = self.variables.fresh(&format!("{column}_values"));
        self.lines.push(match format!("{name} = [{inline}]") {
            line if line.len() <= WIDTH => line,
            _ => format!("{name} = [\n    {},\n]", filled(&items, "    ")),
        });
        self.lists.push((name.clone(), items));
        name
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
