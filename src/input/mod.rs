//! What the user gives us, turned into a [`Workload`]: scenarios, histograms, profiles, event logs and command-line changes.

mod built_in;
mod changes;
mod cluster;
mod costs;
mod histogram;
mod limits;
mod log;
mod machines;
mod profile;
mod properties;
mod scenario;
mod stand_in;
mod text;

use std::path::Path;

pub use built_in::{BUILT_INS, BuiltIn, starter};
pub use changes::{Changes, Scale};
pub use costs::load_costs;
pub use log::scenario_from_log;
pub use machines::{EXAMPLE_MACHINES, Machine, Machines};
pub use scenario::{from_toml, schema};

use crate::eventlog;
use crate::problem::Problem;
use crate::workload::Workload;
use text::Text;

/// Loads the scenario file or event log at `input`, or else the built-in scenario of that name.
pub fn load(input: &str, changes: &Changes) -> Result<Workload, Problem> {
    let path = Path::new(input);
    match built_in::named(input) {
        // A folder of results is often named after its scenario.
        Some(built_in) if !path.is_file() => from_toml(built_in.text, Path::new(&format!("{input}.toml")), changes),
        _ if input == "-" || eventlog::is_log(path) => log::load(input, changes),
        _ if path.exists() => from_toml(&Text::read_toml(path)?.content, path, changes),
        _ => Err(not_found(input)),
    }
}

fn not_found(input: &str) -> Problem {
    let problem = Problem::new(format!("`{input}` is neither a file nor a built-in scenario"));
    let with_ending = format!("{input}.toml");
    if Path::new(&with_ending).is_file() {
        return problem.hint(format!("did you mean `{with_ending}`?"));
    }
    let names = BUILT_INS.iter().map(|built_in| built_in.name);
    match crate::problem::nearest(input.trim_end_matches(".toml"), names, 1 + input.len() / 4) {
        Some(name) => problem.hint(format!("did you mean the built-in `{name}`?")),
        None => problem.hint("`skewsim list` names the built-in scenarios, and `skewsim new` starts a file"),
    }
}
