//! A scenario file: a cluster, its tables and a chain of steps, in TOML.

mod access;
mod chain;
mod code;
pub(super) mod field;
mod filter;
mod format;
mod jdbc;
mod join;
mod key;
mod overlap;
mod profiled;
mod settings;
mod step;
mod stream;
mod table;

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::{Changes, limits};
use crate::problem::Problem;
use crate::workload::Workload;
use field::Fault;
use format::Scenario;

const FORMAT_VERSION: u32 = 1;

/// Builds the job that `text` describes. Histograms and profiles are found from the folder of `file`.
pub fn from_toml(text: &str, file: &Path, changes: &Changes) -> Result<Workload, Problem> {
    let place = |fault: Fault| placed(fault, file, text);
    let document = DeTable::parse(text).map_err(misread).map_err(place)?;
    let scenario = scenario(&document).map_err(place)?;
    let mut job = build(&scenario, document.get_ref(), file, changes).map_err(place)?;
    // The changes may bring a job back within the limits. If they leave it as it was, the file is at fault.
    let excess = check_limits(&scenario, &job).err();
    match (changes.apply(&mut job), excess) {
        (Ok(()), _) => Ok(job),
        (Err(problem), Some(fault)) if problem == *fault.get_ref() => Err(place(fault)),
        (Err(problem), _) => Err(problem),
    }
}

/// Points at the fault's place in a file's `text`, or else names the file.
pub(super) fn placed(fault: Fault, file: &Path, text: &str) -> Problem {
    match fault.span() {
        Range { start: 0, end: 0 } => fault.into_inner().within(file.display()),
        span => fault.into_inner().at(&file.display().to_string(), text, span),
    }
}

/// The JSON Schema of a scenario file.
pub fn schema() -> String {
    format!("{:#}", schemars::schema_for!(Scenario).as_value())
}

/// A name becomes a folder, so it must be one step of a path.
pub(super) fn check_name(name: &str) -> Result<(), Problem> {
    let unfit = |c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c);
    if name.trim_matches(['.', ' ']).is_empty() || name.len() > 200 || name.contains(unfit) {
        return Err(Problem::new(format!("`{}` cannot name a folder of results", name.escape_debug()))
            .hint("use a short name such as `orders-by-customer`"));
    }
    Ok(())
}

fn scenario(document: &Spanned<DeTable<'_>>) -> Result<Scenario, Fault> {
    // A later format may have any fields, so its version is the thing to report.
    if let Some(version) = document.get_ref().get("version")
        && version.get_ref().as_integer().is_none_or(|number| number.as_str() != FORMAT_VERSION.to_string())
    {
        let problem = Problem::new(format!("this skewsim reads only version {FORMAT_VERSION} of the scenario format"))
            .hint("a later format needs a newer skewsim; Spark's version is `spark_version`");
        return Err(Spanned::new(version.span(), problem));
    }
    Scenario::deserialize(Deserializer::from(document.clone())).map_err(misread)
}

fn build(scenario: &Scenario, document: &DeTable<'_>, file: &Path, changes: &Changes) -> Result<Workload, Fault> {
    let name = match &scenario.name {
        Some(name) => name.read(|name| check_name(name).map(|()| name.clone()))?,
        None => {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            check_name(&stem).map_or("scenario", |()| &stem).to_owned()
        }
    };
    let conf = settings::conf(scenario, document, changes.spark_version)?;
    let tables = table::build_all(scenario, file.parent().unwrap_or(Path::new("")), &conf)?;
    chain::build(name, conf, &tables, &scenario.job)
}

fn check_limits(scenario: &Scenario, job: &Workload) -> Result<(), Fault> {
    let cluster = scenario
        .cluster
        .as_ref()
        .map_or(0..0, |cluster| cluster.cores.as_ref().map_or(cluster.span(), |cores| cores.span()));
    limits::check_cluster(&job.conf).map_err(|problem| Spanned::new(cluster, problem))?;
    for table in job.tables() {
        if let Some(name) = scenario.tables.keys().find(|name| ***name == table.name) {
            name.read(|_| limits::check_table(&table, &job.conf))?;
        }
    }
    Ok(())
}

/// Puts the parser's complaint in the user's words. Serde gives the names that it knows only within its message.
pub(super) fn misread(error: toml::de::Error) -> Fault {
    let message = error.message().trim();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let problem = match (message.split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(name)) => Problem::unknown("field", name, quoted),
        (Some("unknown variant"), Some(name)) => Problem::unknown("value", name, quoted),
        (Some("missing field"), Some("tables" | "job")) => {
            let problem = Problem::new("a scenario needs a [tables.NAME] section and a [job] section");
            return Spanned::new(0..0, problem.hint("`skewsim new` prints one to start from"));
        }
        _ => Problem::new(
            message
                .replace("expected f64", "expected a number")
                .replace("expected i64", "expected a whole number")
                .replace("expected a sequence", "expected a list in [ ]"),
        ),
    };
    Spanned::new(error.span().unwrap_or_default(), problem)
}
