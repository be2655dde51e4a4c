//! `skewsim diagnose` as a process.

use std::fs::{self, File};

use serde_json::json;

use super::{diagnose, fixture, json, skewsim, stderr, stdout, text};

#[test]
fn the_totals_are_those_of_the_events() {
    let events: Vec<serde_json::Value> = text("failures").lines().map(|line| line.parse().unwrap()).collect();
    let time =
        |event: &str, field: &str| events.iter().find(|each| each["Event"] == event).unwrap()[field].as_u64().unwrap();
    let observed = &json(&[fixture("failures")])["observed"];
    for (fact, expected) in [
        ("task_end_events", 11),
        ("successful_tasks", 8),
        ("failed_tasks", 3),
        ("completed_stage_attempts", 1),
        ("peak_executor_cores", 4),
        (
            "app_duration_ms",
            time("SparkListenerApplicationEnd", "Timestamp") - time("SparkListenerApplicationStart", "Timestamp"),
        ),
    ] {
        assert_eq!(observed[fact], expected, "{fact}");
    }
    let job_ms = time("SparkListenerJobEnd", "Completion Time") - time("SparkListenerJobStart", "Submission Time");
    assert_eq!(observed["job_s"], job_ms as f64 / 1e3);
}

#[test]
fn the_report_leads_with_the_time_and_goes_on_to_the_cause() {
    for format in ["table", "markdown"] {
        let report = stdout(&diagnose(&[fixture("skewed-bytes")], &format!("--format {format}")));
        let parts =
            ["Where the", "idle slots", "Critical path", "skew in bytes", "SortMergeJoin on customer_id", "AQE"];
        let places = parts.map(|part| report.find(part).unwrap_or_else(|| panic!("no `{part}` in {report}")));
        assert!(places.is_sorted(), "{report}");
    }
}

#[test]
fn standard_input_reads_like_a_file() {
    let input = File::open(fixture("gc")).unwrap();
    let output = skewsim("diagnose").args(["-", "--no-files", "--format", "csv"]).stdin(input).output().unwrap();
    assert!(stdout(&output).lines().nth(1).unwrap().starts_with("log,gc,0,0,"), "{}", stdout(&output));
}

#[test]
fn the_files_are_the_same_on_any_number_of_threads() {
    let files = |threads: &str| {
        let folder = tempfile::tempdir().unwrap();
        let mut command = skewsim("diagnose");
        command.arg(fixture("skewed-bytes")).env("RAYON_NUM_THREADS", threads).current_dir(&folder);
        assert!(command.output().unwrap().status.success());
        let names = "findings.csv critical-path.csv diagnosis.json summary.csv stages.csv tasks.csv critical-path.svg \
                     timeline.svg partitions.svg task-times.png strategies.svg report.html";
        let read = |name| fs::read(folder.path().join("output/skewed-bytes-diagnosis").join(name)).expect(name);
        names.split(' ').map(read).collect::<Vec<_>>()
    };
    assert!(files("1") == files("3"));
}

#[test]
fn two_logs_are_compared() {
    let logs = [fixture("skewed-bytes"), fixture("aqe-splits")];
    let comparison = &json(&logs)["comparison"];
    assert_eq!((&comparison["cured"], &comparison["new"]), (&json!(["skewed-bytes"]), &json!([])));
    let changed = json!({"name": "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "a": null, "b": "2m"});
    assert_eq!(comparison["settings"][1], changed);
    assert!(stdout(&diagnose(&logs, "")).contains("B / A"));
    assert!(stdout(&diagnose(&[&logs[0], &logs[0]], "")).contains("B and A are level"));
}

#[test]
fn more_logs_get_a_line_each() {
    let report = stdout(&diagnose(&["gc", "healthy", "few-keys"].map(fixture), ""));
    assert!(report.lines().any(|line| line.contains("few-keys") && line.contains("few-partitions")), "{report}");
}

#[test]
fn a_broken_budget_gives_status_1_and_a_mistyped_one_2() {
    for (logs, budget, status, words) in [
        (&["skewed-records"][..], "skew", 1, "has skew in records"),
        (&["gc"], "skew,spill,time=1h", 0, ""),
        (&["healthy"], "any", 0, ""),
        (&["healthy"], "job-time=100ms", 1, "job-time=100ms: healthy has"),
        (&["spill"], "spill=1m", 1, "MiB"),
        (&["skewed-bytes", "healthy"], "any", 0, ""),
        (&["healthy", "slow-host"], "slower=10%", 1, "more job time"),
        (&["slow-host", "healthy"], "slower=10%", 0, ""),
        (&["healthy"], "slower=10%", 2, "needs two logs"),
        (&["healthy"], "spil", 2, "did you mean `spill`"),
        (&["healthy"], "time", 2, "needs a limit"),
        (&["healthy"], "time=soon", 2, "not a duration"),
    ] {
        let output = diagnose(&logs.iter().map(|log| fixture(log)).collect::<Vec<_>>(), &format!("--fail-on {budget}"));
        assert_eq!(output.status.code(), Some(status), "{budget}: {}", stderr(&output));
        assert!(stderr(&output).contains(words), "{budget}: {}", stderr(&output));
    }
}

#[test]
fn a_cut_off_log_is_flagged_and_passes_no_budget() {
    let (folder, text) = (tempfile::tempdir().unwrap(), text("healthy"));
    let log = [folder.path().join("cut")];
    fs::write(&log[0], &text[..text.rfind("SparkListenerTaskEnd").unwrap()]).unwrap();
    assert!(json(&log)["observed"]["app_duration_ms"].is_null());
    let output = diagnose(&log, "--fail-on time=1h");
    assert_eq!(output.status.code(), Some(1));
    assert!(["1 broken line", "it ends during stage"].iter().all(|words| stderr(&output).contains(words)));
}

#[test]
fn a_file_that_is_no_log_gives_status_2() {
    for (path, words) in [("Cargo.toml", "not a Spark event log"), ("no-such-log", "cannot be read")] {
        let output = diagnose(&[path], "");
        assert_eq!((output.status.code(), stderr(&output).contains(words)), (Some(2), true), "{}", stderr(&output));
    }
}
