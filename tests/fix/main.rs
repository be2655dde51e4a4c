//! The generated code, and what `verify` and `calibrate` do without Spark. `tools/check_*.py` check them with it.

mod code;
mod costs;
mod harm;
mod traps;
mod verify;

use std::path::Path;
use std::process::Command;

use skewsim::input::{self, Changes};
use skewsim::workload::Workload;
use tempfile::TempDir;

fn load(scenario: &str) -> Workload {
    input::from_toml(scenario, Path::new("test.toml"), &Changes::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// The exit status, standard output and standard error of a command line, run in `folder`.
fn skewsim(folder: &TempDir, line: &str) -> (i32, String, String) {
    let done = Command::new(env!("CARGO_BIN_EXE_skewsim")).args(line.split(' ')).current_dir(folder).output().unwrap();
    let [out, error] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (done.status.code().unwrap(), out, error)
}
