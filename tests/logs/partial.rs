//! A failed, cut-off or running log is never passed off as a whole job.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use skewsim::analysis::{self, Options, Status};
use skewsim::workload::Shortfall;

use super::{fault, fixture, json, read, skewsim, stderr, stdout, text};

const SIMULATING: [&str; 3] = ["run", "sweep --vary executors=1,2", "plan --deadline 10m"];

/// The standard output and the standard error of a command that succeeds.
fn printed(line: &str, log: &Path) -> (String, String) {
    let mut words = line.split(' ');
    let output = skewsim(words.next().unwrap()).args(words).arg(log).output().unwrap();
    assert!(output.status.success(), "{line}: {}", stderr(&output));
    (stdout(&output), stderr(&output))
}

fn as_json(line: &str, log: &Path) -> Value {
    serde_json::from_str(&printed(&format!("{line} --no-files --format json"), log).0).unwrap()
}

/// Every command and format gives the `cause`, no strategy is `ok`, and nothing is priced.
pub fn assert_is_no_whole_run(log: &Path, status: &str, cause: &str) {
    for line in SIMULATING.into_iter().chain(["diagnose"]) {
        for format in ["table", "markdown", "csv", "json"] {
            let (out, notes) = printed(&format!("{line} --no-files --format {format}"), log);
            let words = out.split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(notes.contains(cause), "{line} as {format}: {notes}");
            assert!(matches!(format, "csv" | "json") || words.contains(cause), "{line} as {format}: {out}");
            assert!(!out.contains(",ok,") && !out.replace(' ', "").contains("\"status\":\"ok\""), "{line}: {out}");
        }
    }
    assert!(printed("explain", log).1.contains(cause));
    let strategies = as_json("run", log)["strategies"].take();
    let as_is = strategies.as_array().unwrap().iter().find(|own| own["strategy"] == "as-is").unwrap();
    let plan = as_json("plan --deadline 10m", log);
    assert_eq!([&as_is["status"], &plan["today"]["status"], &json(&[log])["observed"]["status"]], [status; 3]);
    assert!(plan["recommended"].is_null() && plan["today"]["wall_s"].is_null(), "{plan}");
    assert!(plan["today"]["cost_per_run"].is_null() && plan["growth"] == Value::Array(Vec::new()), "{plan}");
}

#[test]
fn the_time_until_a_crash_is_no_baseline() {
    for (name, cause) in [("died-in-hash-join.zstd", "OutOfMemoryError"), ("died-between-executors.jsonl", "failed")] {
        assert_is_no_whole_run(&fault(name), "fails", cause);
        let result = as_json("run", &fault(name));
        assert!(result["strategies"].as_array().unwrap().iter().all(|own| own["wall_s"].is_null()), "{result}");
    }
}

#[test]
fn half_a_log_is_called_incomplete_in_every_command_and_file() {
    let (folder, text) = (tempfile::tempdir().unwrap(), text("skewed-records"));
    let log = folder.path().join("half");
    fs::write(&log, &text[..text.rfind(r#"{"Event":"SparkListenerTaskEnd""#).unwrap()]).unwrap();
    assert_is_no_whole_run(&log, "incomplete", "incomplete");
    assert!(stderr(&skewsim("new").arg("--from").arg(&log).output().unwrap()).contains("incomplete"));
    for line in SIMULATING.into_iter().chain(["diagnose"]) {
        let out = tempfile::tempdir().unwrap();
        printed(&format!("{line} --out {}", out.path().display()), &log);
        for file in fs::read_dir(&out).unwrap().map(|entry| entry.unwrap().path()) {
            if file.extension().is_some_and(|kind| kind == "html" || kind == "svg") {
                assert!(fs::read_to_string(&file).unwrap().contains("incomplete"), "{line}: {}", file.display());
            }
        }
    }
}

#[test]
fn a_run_that_gets_over_its_failed_tasks_is_whole() {
    assert_eq!(json(&[fixture("failures")])["observed"]["status"], "ok");
    assert!(as_json("plan --deadline 10m", &fixture("failures"))["recommended"].is_object());
}

#[test]
fn an_exit_code_fails_a_run_whose_jobs_all_succeeded() {
    let mut application = read(text("healthy"));
    assert_eq!(application.shortfall(), None);
    application.exit_code = Some(13);
    assert_eq!(application.shortfall(), Some(Shortfall::Failed("its exit code is 13".to_owned())));
}

#[test]
fn the_user_can_vouch_for_a_log_and_the_doubt_stays_in_a_note() {
    let log = fault("died-in-hash-join.zstd");
    let (out, notes) = printed("plan --deadline 10m --no-files --whole-run", &log);
    assert!(out.contains("The cheapest way") && out.contains("--whole-run"), "{out}");
    assert!(notes.contains("taken as a whole run, although the logged run failed"), "{notes}");
    printed("diagnose --no-files --fail-on time=1h --whole-run", &log);
}

/// The healthy log, with these events some milliseconds before its end.
fn ending_with(events: impl Fn(i64) -> Vec<Value>) -> Option<Shortfall> {
    let text = text("healthy");
    let (before, last) = text.trim_end().rsplit_once('\n').unwrap();
    let end = serde_json::from_str::<Value>(last).unwrap()["Timestamp"].as_i64().unwrap();
    let added: String = events(end).iter().map(|event| format!("{event}\n")).collect();
    read(format!("{before}\n{added}{last}")).shortfall()
}

fn query(is_start: bool, id: u32, time: i64, error: &str) -> Value {
    let name =
        format!("org.apache.spark.sql.execution.ui.SparkListenerSQLExecution{}", ["End", "Start"][is_start as usize]);
    serde_json::json!({ "Event": name, "executionId": id, "time": time, "errorMessage": error })
}

fn stream_end(exception: Option<&str>) -> Value {
    let name = "org.apache.spark.sql.streaming.StreamingQueryListener$QueryTerminatedEvent";
    serde_json::json!({ "Event": name, "exception": exception })
}

#[test]
fn a_stream_that_dies_fails_the_run_and_one_that_is_stopped_in_a_batch_does_not() {
    let died = ending_with(|_| vec![stream_end(Some("kafka.common.OffsetException: at /secret"))]);
    assert_eq!(died, Some(Shortfall::Failed("a stream ended with OffsetException".to_owned())));
    let batch = |end| vec![query(true, 90, end - 1, ""), query(false, 90, end, "java.lang.InterruptedException")];
    assert!(matches!(ending_with(batch), Some(Shortfall::Incomplete(_))));
    assert_eq!(ending_with(|end| [batch(end), vec![stream_end(None)]].concat()), None);
}

#[test]
fn a_query_that_runs_inside_or_just_after_a_failed_one_is_no_recovery() {
    let error = "org.apache.spark.sql.AnalysisException: no such table";
    let inside = |end| {
        [(true, 90, 2, ""), (true, 91, 1, ""), (false, 91, 1, ""), (false, 90, 0, error)]
            .map(|(is_start, id, before, error)| query(is_start, id, end - before, error))
            .into()
    };
    let after = |end| {
        [(true, 90, 2, ""), (false, 90, 2, error), (true, 91, 1, ""), (false, 91, 0, "")]
            .map(|(is_start, id, before, error)| query(is_start, id, end - before, error))
            .into()
    };
    let failed = Some(Shortfall::Failed("SQL query 90 ended with AnalysisException".to_owned()));
    assert_eq!([ending_with(inside), ending_with(after)], [failed.clone(), failed]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_log_cut_anywhere_has_no_strategy_that_is_ok(
        name in prop::sample::select(&["skewed-bytes", "healthy", "failures", "aqe-splits", "traps/small-writes"]),
        cut: Index,
    ) {
        let text = text(name);
        let application = read(&text.as_bytes()[..200 + cut.index(text.trim_end().len() - 200)]);
        prop_assert!(application.shortfall().is_some());
        if let Ok(job) = skewsim::fit::workload(&application, name.to_owned()) {
            let outcomes = analysis::compare(&job, &Options::default()).unwrap().outcomes;
            prop_assert!(outcomes.iter().all(|outcome| outcome.status != Status::Ok));
        }
    }
}
