//! Sweeps and capacity plans: their reasoning, and their command lines.

mod logs;
mod machines;
mod plan;
mod spot;
mod sweep;

use std::path::Path;
use std::process::{Command, Output};

use skewsim::analysis::Options;
use skewsim::input::{self, Changes};
use skewsim::workload::Workload;

const JOIN: &str = r#"{ op = "join", with = "users", on = "id" }"#;
const WINDOW: &str = r#"{ op = "window", by = "id" }"#;

/// One step over a table whose top key has the share `hot`, with AQE off.
fn job(step: &str, hot: f64) -> Workload {
    let text = format!(
        r#"
        cluster = {{ executors = 4, cores = 4, memory = "8g" }}
        spark = {{ "spark.sql.adaptive.enabled" = false }}
        [tables.events]
        rows = 1e9
        partitions = 300
        payload = "60b"
        keys.id = {{ distinct = 4e7, hot = [{hot}] }}
        [tables.users]
        rows = 4e7
        partitions = 20
        payload = "200b"
        keys.id = {{ distribution = "unique" }}
        [job]
        from = "events"
        steps = [{step}]
        "#
    );
    input::from_toml(&text, Path::new("job.toml"), &Changes::default()).unwrap()
}

fn only(strategies: &[&str]) -> Options {
    Options { strategies: strategies.iter().map(|&name| name.to_owned()).collect(), ..Options::default() }
}

fn skewsim(line: &str, threads: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skewsim"));
    command.args(line.split(' ')).arg("--no-files").env("RAYON_NUM_THREADS", threads).output().unwrap()
}

fn json(line: &str) -> serde_json::Value {
    let output = skewsim(&format!("{line} --format json"), "2");
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn assert_refused(line: &str, cause: &str) {
    let output = skewsim(line, "2");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && message.contains(cause), "{line}: {message}");
}

#[test]
fn threads_change_no_byte() {
    for line in
        ["plan hot-key-join --deadline 2m --format json", "sweep null-keys --vary scale=1..3 cores=2,4 --format csv"]
    {
        let [one, many] = ["1", "5"].map(|threads| skewsim(line, threads).stdout);
        assert!(!one.is_empty() && one == many, "{line}");
    }
}
