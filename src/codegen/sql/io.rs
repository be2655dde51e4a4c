//! Where a statement's rows come from, and where they go.

use super::expr::text;
use super::identifiers;
use crate::codegen::comment;
use crate::codegen::jdbc::LOGIN;
use crate::codegen::names::table_identifier;
use crate::codegen::program::{Action, Connection, Program, Sink, Source};

const OUTPUT: &str = "output_table";

/// What follows `FROM` for the read called `name`.
pub fn relation(source: &Source, name: &str) -> String {
    match source {
        Source::Table(table) | Source::Stream(table) => table_identifier(table),
        Source::Range { rows, partitions, .. } => format!("range(0, {rows}, 1, {partitions})"),
        Source::Database(_) => view_name(name),
    }
}

/// It is not the table's own name, which the view would hide for the rest of the session.
fn view_name(name: &str) -> String {
    format!("{name}_jdbc")
}

/// The statements that make a view of each table in a database.
pub fn views(program: &Program) -> Vec<String> {
    let read = program.steps.iter().filter_map(|step| match &step.action {
        Action::Read(Source::Database(connection)) => Some(view(&step.name, connection, None)),
        _ => None,
    });
    let written = match &program.sink {
        Sink::Database(connection) if program.stream.is_none() => Some(view(OUTPUT, connection, Some(OUTPUT))),
        _ => None,
    };
    read.chain(written).collect()
}

fn view(name: &str, connection: &Connection, table: Option<&str>) -> String {
    let login = LOGIN.iter().map(|(option, ending)| format!("{option} '${{env:{}_{ending}}}'", connection.variables));
    let own = connection.options.iter().map(|(option, value)| (*option, value.as_str()));
    let others = table.map(|table| ("dbtable", table)).into_iter().chain(own);
    let options: Vec<String> = login.chain(others.map(|(option, value)| format!("{option} {}", text(value)))).collect();
    let note = connection.note.map_or(String::new(), |note| comment("-- ", note) + "\n");
    let (view, options) = (view_name(name), options.join(",\n  "));
    format!("{note}CREATE OR REPLACE TEMPORARY VIEW {view} USING jdbc OPTIONS (\n  {options}\n);")
}

/// What precedes the query, if its rows are stored.
pub fn sink(program: &Program) -> Option<String> {
    let create = |table: &str, by: &[String]| {
        let folders = if by.is_empty() { String::new() } else { format!(" PARTITIONED BY ({})", identifiers(by)) };
        format!("CREATE TABLE {} USING parquet{folders} AS", table_identifier(table))
    };
    match &program.sink {
        _ if program.stream.is_some() => None,
        Sink::None => None,
        Sink::Files { by } => Some(create(OUTPUT, by)),
        Sink::NewTable { name, by } => Some(create(name, by)),
        Sink::Database(_) => Some(format!("INSERT INTO {} BY NAME", view_name(OUTPUT))),
    }
}
