//! Prints any [`Workload`] as PySpark and as Spark SQL. A rewrite is an ordinary workload, so no strategy is known here.
//!
//! `translate` turns the graph into a [`program::Program`], whose steps mean the same in both languages, and
//! `pyspark` and `sql` spell it.

mod aggregate;
mod columns;
mod generated;
mod jdbc;
mod join;
mod keys;
mod layout;
mod logged;
mod names;
mod own_code;
mod program;
mod pyspark;
mod range;
mod salt;
mod source;
mod split;
mod sql;
mod stream;
mod translate;

pub use names::{payload_column, table_identifier};
use program::Program;
use serde::Serialize;

use crate::workload::Workload;

/// The columns at which code is wrapped, where it can be.
const WIDTH: usize = 98;

/// One job in two languages. Each text starts with the settings that a session can change.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Code {
    /// Reads `spark.table(...)` and leaves the rows in `result`. A job that writes stores them at `output_path` or,
    /// in a database, in `output_table`. A stream is started as `query`.
    pub pyspark: String,
    pub sql: String,
}

/// The code of `job`, to be run with `settings` changed. For a job from a log, it is the settings and the joins that
/// were rewritten, and is empty if there are none.
pub fn generate(job: &Workload, settings: &[(String, String)]) -> Code {
    let programs: Vec<Program> = match job.log {
        Some(_) => logged::programs(job),
        None if job.stand_ins.is_empty() => programs(job, settings),
        None => programs(split::split(job, job.root()).as_ref().unwrap_or(job), settings),
    };
    let version = job.conf.version;
    Code { pyspark: pyspark::print(&programs, settings, version), sql: sql::print(&programs, settings, version) }
}

/// What has to be done once, and then the job.
fn programs(job: &Workload, settings: &[(String, String)]) -> Vec<Program> {
    let tables = job.tables();
    let once = tables.iter().filter(|table| table.access.is_rewritten).map(|table| layout::program(job, table));
    once.chain([Program { stream: stream::of(job, settings), ..translate::program(job, translate::Inputs::Tables) }])
        .collect()
}

/// The parts that are not empty, with a blank line between them.
fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).map(|part| part + "\n").collect::<Vec<_>>().join("\n")
}

/// Whether a running session can change this setting. The others are fixed when the application is submitted.
pub fn is_session_setting(name: &str) -> bool {
    name.starts_with("spark.sql.")
}

/// `text` as comment lines that start with `mark`.
fn comment(mark: &str, text: &str) -> String {
    let options = textwrap::Options::new(WIDTH).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(text, options.initial_indent(mark).subsequent_indent(mark))
}

/// The lines that make the settings, with a comment for each that only spark-submit can make.
fn setting_lines(settings: &[(String, String)], mark: &str, set: fn(&str, &str) -> String) -> Vec<String> {
    let line = |(name, value): &(String, String)| match is_session_setting(name) {
        true => set(name, value),
        false => format!("{mark}Submit with --conf {name}={value}"),
    };
    settings.iter().map(line).collect()
}

/// The items with commas between them, on as few lines as fit after `indent`.
fn filled(items: &[String], indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| indent.len() + line.len() + item.len() + 3 <= WIDTH) {
            Some(line) => *line = format!("{line}, {item}"),
            None => lines.push(item.clone()),
        }
    }
    lines.join(&format!(",\n{indent}"))
}

/// Whether a character shows as itself in a terminal and an editor. Literals spell the others as escapes.
fn is_legible(c: char) -> bool {
    c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric()
}
