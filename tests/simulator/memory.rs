//! Input within the limits gets an answer or a refusal under a cap on the memory, and never aborts.
#![cfg(target_os = "linux")]

use std::env;
use std::path::Path;
use std::process::{Command, Output};

fn capped(kib: u32, line: &str, input: impl AsRef<Path>) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"ulimit -v {kib} && exec "$@""#), "sh", env!("CARGO_BIN_EXE_skewsim")]);
    shell.args(line.split(' ')).arg(input.as_ref()).arg("--no-files").env("RAYON_NUM_THREADS", "64").output().unwrap()
}

#[track_caller]
fn assert_answers_or_refuses(output: &Output) {
    let error = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => assert!(!output.stdout.is_empty()),
        Some(2) => assert!(error.contains("needs more memory than the process may have"), "{error}"),
        _ => panic!("{}: {error}", output.status),
    }
}

#[test]
fn a_plan_for_a_thousand_times_the_data_fits_in_2_gb() {
    let output = capped(2_000_000, "plan --scale 1000 --deadline 1h", "hot-key-join");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_job_that_does_not_fit_is_refused_with_the_cause() {
    let output = capped(600_000, "run --scale 1000", "hot-key-join");
    assert_eq!(output.status.code(), Some(2));
    assert_answers_or_refuses(&output);
}

#[test]
#[ignore = "needs the public logs in SKEWSIM_EVENTLOGS"]
fn a_public_log_at_300_times_its_data_does_not_abort() {
    let folder = env::var_os("SKEWSIM_EVENTLOGS").expect("SKEWSIM_EVENTLOGS");
    let log = Path::new(&folder).join("nds_q72_dataproc_2_2.zstd");
    assert_answers_or_refuses(&capped(2_000_000, "run --scale 300", log));
}
