//! Spells a program as one Spark SQL statement, with a common table expression for each step.

mod derive;
mod expr;
mod io;

pub use expr::{expr, sign};

use super::names::identifier;
use super::program::{Action, Derived, Expr, Function, Matching, Program, Shuffle, Step, hint_name};
use super::{WIDTH, comment, filled, paragraphs, setting_lines};
use crate::spark::Version;
use crate::spark::join::{Hint, JoinType};
use crate::workload::{Engine, Style};

const NO_RDD: &str = "SQL cannot read an RDD. This reads the table itself, as the `dataframe` fix does.";
const NO_LOOP: &str = "SQL has no loop, so this is the job as one SELECT. The expressions stand for your own.";
const NO_STREAM: &str = "SQL cannot start a stream, so this is the query of one batch. To stream it, register the \
    frame from readStream as a view in place of its table, and start the result of spark.sql as the PySpark does.";
const WHOLE_ROW: &str = "The salt is a hash of the row, not rand(), so a retried task cannot lose or repeat rows. Name \
    the row's id in place of * if the query goes on to drop columns, or if one is a map or a variant.";
const LISTS_COLUMNS: &str = "Spark 3.5 has no `* EXCEPT`, so columns are listed. Put a table's other columns in \
    place of its payload.";

struct Printer<'a> {
    steps: &'a [Step],
    version: Version,
    lists_columns: bool,
}

pub fn print(programs: &[Program], settings: &[(String, String)], version: Version) -> String {
    let statements: Vec<String> = programs.iter().map(|program| statement(program, version)).collect();
    let mut lines = setting_lines(settings, "-- ", |name, value| format!("SET {name}={value};"));
    // These need their variables filled in, and have every other `$` escaped.
    lines.extend(programs.iter().flat_map(io::views));
    // Spark replaces `${name}` before it parses, even between backticks.
    if statements.iter().any(|statement| statement.contains("${")) {
        lines.push("SET spark.sql.variable.substitute=false;".to_owned());
    }
    paragraphs([lines.join("\n")].into_iter().chain(statements))
}

/// What the program has and SQL cannot say.
fn limits(program: &Program) -> impl Iterator<Item = String> {
    let functions = program.functions.iter().map(|Function { name, engine, .. }| match engine {
        Engine::Jvm => format!("SQL cannot register {name}. First do that as the PySpark does."),
        _ => format!(
            "SQL cannot define {name}. First define it as the PySpark does, and call spark.udf.register(\"{name}\", {name})."
        ),
    });
    functions.chain(program.stream.as_ref().map(|_| NO_STREAM.to_owned()))
}

/// A step's note, or else why its SQL is not what its PySpark is.
fn note(step: &Step) -> Option<&str> {
    match &step.action {
        Action::Rdd { .. } => Some(NO_RDD),
        Action::Derive(_, Derived { style: Style::Loop | Style::Reduce | Style::TempViews, .. }) => Some(NO_LOOP),
        Action::Set(_, values) if values.iter().any(|(_, value)| value.has_star_row()) => Some(WHOLE_ROW),
        _ => step.note.as_deref(),
    }
}

fn statement(program: &Program, version: Version) -> String {
    let mut printer = Printer { steps: &program.steps, version, lists_columns: false };
    let (mut queries, mut noted) = (Vec::new(), Vec::new());
    for step in program.steps.iter().filter(|step| !matches!(step.action, Action::Read(_))) {
        let note = note(step).filter(|note| !noted.contains(note));
        noted.extend(note);
        let note = note.map(|note| comment("-- ", note)).unwrap_or_default();
        let clauses: Vec<String> = note.lines().map(str::to_owned).chain(printer.query(step)).collect();
        queries.push((&step.name, clauses));
    }
    let result = queries.pop().map(|(_, clauses)| clauses).unwrap_or_default();
    let named = queries.iter().map(|(name, clauses)| format!("{name} AS (\n  {}\n)", clauses.join("\n  ")));
    let with = (!queries.is_empty()).then(|| format!("WITH {}", named.collect::<Vec<_>>().join(", ")));
    let lists = printer.lists_columns.then(|| comment("-- ", LISTS_COLUMNS));
    let preface = program.preface.as_ref().map(|preface| comment("-- ", preface));
    let comments = preface.into_iter().chain(limits(program).map(|limit| comment("-- ", &limit))).chain(lists);
    comments.chain(io::sink(program)).chain(with).chain(result).collect::<Vec<_>>().join("\n") + ";"
}

impl Printer<'_> {
    /// A step's clauses, a line each.
    fn query(&mut self, step: &Step) -> Vec<String> {
        let (hint, items, rest) = match &step.action {
            Action::Read(_) => unreachable!("a read is named where it is used"),
            Action::Rdd { input, kept, .. } => {
                let items = kept.as_ref().map(|kept| kept.iter().map(|name| identifier(name)).collect());
                (None, items.unwrap_or_else(|| self.all_but(step, &[])), vec![self.from(*input)])
            }
            Action::Derive(input, derived) => {
                let (items, from) = self.derive(*input, derived);
                (None, items, from)
            }
            Action::SortWithin(input, by) => {
                (None, self.all_but(step, &[]), vec![self.from(*input), format!("SORT BY {}", identifiers(by))])
            }
            Action::Keep(input, test) => {
                (None, self.all_but(step, &[]), vec![self.from(*input), format!("WHERE {}", expr(test))])
            }
            Action::Set(input, values) => {
                let old = &self.steps[*input].columns;
                let replaced = values.iter().map(|(name, _)| name).filter(|name| old.contains(name));
                let gone: Vec<String> = step.dropped.iter().chain(replaced).cloned().collect();
                let kept = self.star(&step.columns[..step.columns.len() - values.len()], &gone);
                (None, [kept, aliased(values)].concat(), vec![self.from(*input)])
            }
            Action::Select(input, values) => (None, aliased(values), vec![self.from(*input)]),
            Action::Join { inputs, on, how, hints } => {
                let (hint, clauses) = self.join(*inputs, on, *how, *hints);
                (hint, self.all_but(step, &step.dropped), clauses)
            }
            Action::Group { input, by, values } => {
                let items = by.iter().map(|key| identifier(key)).chain(aliased(values)).collect();
                let groups = (!by.is_empty()).then(|| format!("GROUP BY {}", identifiers(by)));
                (None, items, [self.from(*input)].into_iter().chain(groups).collect())
            }
            Action::Sort(input, by) => {
                (None, self.all_but(step, &[]), vec![self.from(*input), format!("ORDER BY {}", identifiers(by))])
            }
            Action::Shuffle { input, kind, partitions, by } => {
                (Some(shuffle_hint(*kind, *partitions, by)), self.all_but(step, &[]), vec![self.from(*input)])
            }
            Action::MostFrequent { input, column, count } => {
                let key = identifier(column);
                return vec![
                    format!("SELECT collect_list({key}) FROM ("),
                    format!("  SELECT {key} {} WHERE {key} IS NOT NULL", self.from(*input)),
                    format!("  GROUP BY {key} ORDER BY count(*) DESC, {key} LIMIT {count}"),
                    ")".to_owned(),
                ];
            }
            Action::Union(inputs) => {
                let [first, second] = inputs.map(|input| format!("SELECT * {}", self.from(input)));
                return vec![first, "UNION ALL".to_owned(), second];
            }
        };
        let select = format!("SELECT{}", hint.map_or(String::new(), |hint| format!(" /*+ {hint} */")));
        let select = match format!("{select} {}", items.join(", ")) {
            line if line.len() + 2 <= WIDTH => line,
            _ => format!("{select}\n    {}", filled(&items, "    ")),
        };
        [vec![select], rest].concat()
    }

    fn all_but(&mut self, step: &Step, gone: &[String]) -> Vec<String> {
        self.star(&step.columns, gone)
    }

    /// The select list for all columns but those that are `gone`, of which the scenario knows the `kept` ones.
    fn star(&mut self, kept: &[String], gone: &[String]) -> Vec<String> {
        match self.version {
            _ if gone.is_empty() => vec!["*".to_owned()],
            version if version.is_from(4, 0) => vec![format!("* EXCEPT ({})", identifiers(gone))],
            _ => {
                self.lists_columns = true;
                kept.iter().map(|name| identifier(name)).collect()
            }
        }
    }

    fn relation(&self, step: usize) -> String {
        match &self.steps[step].action {
            Action::Read(source) => io::relation(source, &self.steps[step].name),
            _ => self.steps[step].name.clone(),
        }
    }

    fn from(&self, step: usize) -> String {
        format!("FROM {}", self.relation(step))
    }

    fn join(
        &self,
        inputs: [usize; 2],
        on: &Matching,
        how: JoinType,
        hints: [Option<Hint>; 2],
    ) -> (Option<String>, Vec<String>) {
        let mut aliases = inputs.map(|input| self.steps[input].name.clone());
        if inputs[0] == inputs[1] {
            aliases[1].push_str("_again");
        }
        let [left, right] = [0, 1].map(|side| match self.relation(inputs[side]) {
            relation if relation == aliases[side] => relation,
            relation => format!("{relation} AS {}", aliases[side]),
        });
        let hints = hints
            .iter()
            .zip(&aliases)
            .filter_map(|(hint, alias)| Some(format!("{}({alias})", hint_name((*hint)?).to_uppercase())));
        let hint = hints.reduce(|left, right| format!("{left}, {right}"));
        let kind = match how {
            JoinType::Inner => "",
            JoinType::Left => "LEFT ",
            JoinType::Right => "RIGHT ",
            JoinType::Full => "FULL ",
            JoinType::Semi => "LEFT SEMI ",
            JoinType::Anti => "LEFT ANTI ",
        };
        let join = match on {
            Matching::Using(keys) if keys.is_empty() => format!("CROSS JOIN {right}"),
            Matching::Using(keys) => format!("{kind}JOIN {right} USING ({})", identifiers(keys)),
            Matching::On(test) => format!("{kind}JOIN {right} ON {}", expr(test)),
        };
        (hint, vec![format!("FROM {left}"), join])
    }
}

pub fn shuffle_hint(kind: Shuffle, partitions: Option<u32>, by: &[String]) -> String {
    let name = match kind {
        Shuffle::Hash => "REPARTITION",
        Shuffle::Range => "REPARTITION_BY_RANGE",
        Shuffle::Rebalance => "REBALANCE",
        Shuffle::Coalesce => "COALESCE",
    };
    let arguments: Vec<String> =
        partitions.iter().map(u32::to_string).chain(by.iter().map(|key| identifier(key))).collect();
    if arguments.is_empty() { name.to_owned() } else { format!("{name}({})", arguments.join(", ")) }
}

fn aliased(values: &[(String, Expr)]) -> Vec<String> {
    let aliased = |(name, value): &(String, Expr)| match value.is_column(name) {
        true => identifier(name),
        false => format!("{} AS {}", expr(value), identifier(name)),
    };
    values.iter().map(aliased).collect()
}

fn identifiers(names: &[String]) -> String {
    names.iter().map(|name| identifier(name)).collect::<Vec<_>>().join(", ")
}
