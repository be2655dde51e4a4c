//! The simulator against real Spark, against reports from the field, and against its own laws.

mod command_line;
mod field_notes;
mod fitted_logs;
mod histograms;
mod layers;
mod memory;
mod plans;
mod planted_effects;
mod properties;
mod recordings;
mod settings;
mod traps;
mod types;
mod vectors;

use std::path::{Path, PathBuf};

use skewsim::analysis::{self, Comparison, Options};
use skewsim::input::{self, Changes};
use skewsim::workload::Workload;

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn load(scenario: &str) -> Workload {
    input::from_toml(scenario, Path::new("test.toml"), &Changes::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// No strategies means all of them.
fn compare(job: &Workload, strategies: &[&str], salts: Option<u32>) -> Comparison {
    let strategies = strategies.iter().map(|&name| name.to_owned()).collect();
    analysis::compare(job, &Options { strategies, salts, ..Options::default() }).unwrap()
}
