//! Event logs: reading them, diagnosing them, and the `diagnose` command.

mod causes;
mod command;
mod events;
mod formats;
mod history;
mod limits;
mod partial;
mod path;
mod privacy;
mod properties;
mod public;
mod remedies;
mod traps;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use skewsim::analysis::diagnosis::{Cause, Diagnosis};
use skewsim::eventlog::{self, Application};

/// A log of a real Spark run, made by `tools/sparklab/planted.py` or `planted_traps.py`.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/data/logs/{name}.zstd"))
}

/// An input that once got a wrong answer.
fn fault(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/faults").join(name)
}

fn text_of(log: &Path) -> String {
    let mut text = Vec::new();
    eventlog::unpack(log, |part| {
        part.read_to_end(&mut text).unwrap();
    })
    .unwrap();
    String::from_utf8_lossy(&text).into_owned()
}

fn text(name: &str) -> String {
    text_of(&fixture(name))
}

fn read(bytes: impl AsRef<[u8]>) -> Application {
    eventlog::read_from(bytes.as_ref()).unwrap()
}

fn diagnosis(name: &str) -> Diagnosis {
    Diagnosis::new(name, &read(text(name)))
}

fn causes(diagnosis: &Diagnosis) -> Vec<Cause> {
    diagnosis.findings.iter().map(|finding| finding.cause).collect()
}

/// Never goes through a proxy, so that a URL reaches the test's own server and nothing else.
fn skewsim(command: &str) -> Command {
    let mut skewsim = Command::new(env!("CARGO_BIN_EXE_skewsim"));
    for proxy in ["http_proxy", "https_proxy", "all_proxy"] {
        skewsim.env_remove(proxy).env_remove(proxy.to_uppercase());
    }
    skewsim.arg(command);
    skewsim
}

fn diagnose(logs: &[impl AsRef<Path>], flags: &str) -> Output {
    skewsim("diagnose")
        .args(logs.iter().map(AsRef::as_ref))
        .arg("--no-files")
        .args(flags.split_whitespace())
        .output()
        .unwrap()
}

fn json(logs: &[impl AsRef<Path>]) -> Value {
    let output = diagnose(logs, "--format json");
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
