//! Each fixture is a real Spark run with one trap, or the same job without it.

use skewsim::analysis::diagnosis::Cause::{self, *};
use skewsim::analysis::diagnosis::Diagnosis;
use skewsim::eventlog::{Application, Batch};
use skewsim::units::{Rows, Seconds};

use super::{causes, diagnose, fixture, json, read, skewsim, stderr, stdout, text};

const TRAPS: [(&str, &[Cause]); 26] = [
    ("column-loop", &[ColumnLoop]),
    ("cold-column-loop", &[ColumnLoop]),
    ("explained-loop", &[ColumnLoop]),
    ("python-udf", &[PythonUdf]),
    ("small-files", &[SmallFiles]),
    ("jdbc-one-task", &[JdbcOneTask]),
    ("spark-3.5/column-loop", &[ColumnLoop]),
    ("spark-3.5/python-udf", &[PythonUdf]),
    ("spark-3.5/small-files", &[SmallFiles]),
    ("spark-3.5/jdbc-one-task", &[JdbcOneTask]),
    ("spark-3.5/jdbc-row-writes", &[JdbcWrites]),
    ("jdbc-bounds", &[JdbcBounds]),
    ("jdbc-narrow-bounds", &[JdbcBounds]),
    ("jdbc-row-writes", &[JdbcWrites]),
    ("file-listing", &[FileListing]),
    ("small-writes", &[SmallWrites]),
    ("udf-filter", &[WideScan, PythonUdf]),
    // Its one file is one row group.
    ("rdd-scan", &[WideScan, FewPartitions]),
    ("huge-group", &[HugeGroup]),
    ("group-out-of-memory", &[HugeGroup]),
    ("global-window", &[GlobalWindow]),
    ("nested-loop", &[NestedLoop]),
    ("cartesian", &[NestedLoop]),
    ("stream-state", &[StatePartitions]),
    ("stream-backlog", &[Backlog]),
    ("stream-no-trigger", &[Backlog]),
];

const HEALTHY: [&str; 18] = [
    "one-select",
    "cold-one-select",
    "driver-sleeps",
    "cold-driver-sleeps",
    "built-in",
    "few-files",
    "jdbc-partitioned",
    "jdbc-batched-writes",
    "rebalanced-write",
    "pushed-filter",
    "top-k",
    "range-buckets",
    "stream-healthy",
    "spark-3.5/one-select",
    "spark-3.5/driver-sleeps",
    "spark-3.5/built-in",
    "spark-3.5/few-files",
    "spark-3.5/jdbc-partitioned",
];

fn application(name: &str) -> Application {
    read(text(&format!("traps/{name}")))
}

fn diagnosis(name: &str) -> Diagnosis {
    let application = application(name);
    Diagnosis::new(name, &application).with_remedies(&application)
}

fn causes_in(application: &Application) -> Vec<Cause> {
    causes(&Diagnosis::new("", application))
}

#[test]
fn each_trap_is_named_and_is_not_taken_for_skew() {
    for (log, expected) in TRAPS {
        let diagnosis = diagnosis(log);
        assert_eq!(causes(&diagnosis), expected, "{log}");
        assert!(diagnosis.remedies.is_none(), "{log}");
        let finding = &diagnosis.findings[0];
        assert!(finding.lost < diagnosis.observed.duration, "{log}");
        let words = format!("{} {} {}", diagnosis.verdict(), finding.evidence, finding.advice);
        assert!(!words.contains("skew") && !words.contains("salt"), "{log}: {words}");
    }
}

#[test]
fn the_same_job_without_the_trap_has_none() {
    for log in HEALTHY {
        let causes = causes(&diagnosis(log));
        // On 3.5 the driver holds each stride in memory, which keeps the collector busy.
        let expected: &[Cause] = if log == "spark-3.5/jdbc-partitioned" { &[Gc] } else { &[] };
        assert_eq!(causes, expected, "{log}");
    }
}

#[test]
fn the_evidence_has_the_job_s_own_numbers() {
    for (log, numbers) in [
        ("column-loop", "400 columns"),
        ("spark-3.5/column-loop", "400 columns, which the plan"),
        ("explained-loop", "300 columns, which the plan"),
        ("python-udf", "5M rows"),
        ("small-files", "8000 files of 10.7 KiB"),
        ("file-listing", "1200 paths"),
        ("small-writes", "400 files of 25.4 KiB on average in 10 folders"),
        ("udf-filter", "keeps 80k (2%)"),
        ("jdbc-one-task", "all 4M rows"),
        ("jdbc-bounds", "upperBound is far too high"),
        ("jdbc-narrow-bounds", "upperBound is too low"),
        ("jdbc-row-writes", "batchsize=1 makes that 200k round trips"),
        ("group-out-of-memory", "OutOfMemoryError"),
        ("nested-loop", "1.5M rows meets 2k others"),
        ("cartesian", "100k rows meets 2k others"),
        ("stream-state", "100 state partitions on 2 slots"),
        ("stream-backlog", "show to be 1 s"),
    ] {
        let evidence = &diagnosis(log).findings[0].evidence;
        assert!(evidence.contains(numbers), "{log}: {evidence}");
    }
}

#[test]
fn a_hot_key_under_a_python_udf_is_still_skew() {
    let diagnosis = diagnosis("udf-after-hot-key");
    let skew = diagnosis.findings.iter().find(|finding| finding.cause.is_skew()).unwrap();
    assert_eq!((skew.operator.as_deref(), &skew.key_columns[..]), (Some("SortMergeJoin"), &["customer_id".into()][..]));
    assert!(causes(&diagnosis).contains(&PythonUdf) && diagnosis.remedies.is_some());
}

#[test]
fn a_hot_key_in_any_other_aggregate_is_still_skew() {
    let other = read(text("traps/huge-group").replace("collect_list(", "percentile("));
    assert_eq!(causes_in(&other), [SkewedBytes]);
}

#[test]
fn each_fix_names_a_scenario_in_which_its_strategies_run() {
    let mut fixes: Vec<_> = TRAPS.iter().map(|(log, _)| diagnosis(log).findings.remove(0).fix.unwrap()).collect();
    fixes.sort_by_key(|fix| (fix.scenario, fix.strategies));
    fixes.dedup_by_key(|fix| (fix.scenario, fix.strategies));
    for fix in fixes {
        let run = skewsim("run").args([fix.scenario, "--no-files", "--format", "csv"]).output().unwrap();
        for strategy in fix.strategies {
            let is_listed = stdout(&run).lines().any(|line| line.starts_with(&format!("{strategy},ok,")));
            assert!(is_listed, "{strategy} in {}: {}", fix.scenario, stderr(&run));
        }
    }
}

#[test]
fn the_fix_is_printed_and_a_trap_breaks_its_own_budget_only() {
    let log = [fixture("traps/jdbc-bounds")];
    let output = diagnose(&log, "--fail-on skew");
    assert!(output.status.success());
    assert!(stdout(&output).contains("`skewsim run jdbc-read`") && stdout(&output).contains("lowerBound=low"));
    assert_eq!(diagnose(&log, "--fail-on jdbc-bounds").status.code(), Some(1));
    assert_eq!(json(&log)["findings"][0]["fix"]["strategies"][0], "jdbc-bounds");
}

#[test]
fn a_loop_is_filed_under_the_driver_and_not_under_its_stage() {
    let diagnosis = diagnosis("cold-column-loop");
    assert!(diagnosis.verdict().contains("in the driver before stage 0"));
    assert!(diagnosis.stages[0].causes.is_empty());
}

#[test]
fn a_pause_before_a_first_wide_query_gets_only_a_note() {
    assert!(diagnosis("cold-driver-sleeps").notes[0].contains("does not show why"));
    for log in ["cold-one-select", "driver-sleeps", "cold-column-loop"] {
        assert_eq!(diagnosis(log).notes, [""; 0], "{log}");
    }
}

/// Moves everything but the application's start and its executors `seconds` later.
fn delay(application: &mut Application, seconds: f64) {
    let Application { queries, jobs, stages, end, last_event, .. } = application;
    let of_tasks = stages.iter_mut().flat_map(|stage| {
        let tasks = stage.tasks.iter_mut().flat_map(|task| [&mut task.start, &mut task.end]);
        tasks.chain([&mut stage.start, &mut stage.end])
    });
    let of_queries = queries.iter_mut().flat_map(|query| [&mut query.start, &mut query.end]);
    let of_jobs = jobs.iter_mut().flat_map(|job| [&mut job.start, &mut job.end]);
    of_tasks.chain(of_queries).chain(of_jobs).chain(end).chain([last_event]).for_each(|time| time.0 += seconds);
}

#[test]
fn an_hour_s_pause_is_no_loop_and_a_loop_is_not_charged_for_it() {
    let [mut narrow, mut looped] = ["built-in", "spark-3.5/column-loop"].map(application);
    delay(&mut narrow, 3600.0);
    delay(&mut looped, 3600.0);
    assert_eq!(causes_in(&narrow), []);
    assert!(Diagnosis::new("", &looped).findings[0].lost < Seconds(60.0));
}

#[test]
fn a_loop_is_found_before_an_earlier_action_that_pruned_its_columns() {
    let mut application = application("spark-3.5/column-loop");
    let mut later = application.clone();
    delay(&mut later, 1.0);
    application.queries[0].columns = Default::default();
    application.queries[0].columns.newest_id = later.queries[0].columns.newest_id.map(|id| id + 500);
    (later.jobs[0].query, later.jobs[0].stages, later.stages[0].job) = (Some(1), vec![1], Some(1));
    application.queries.extend(later.queries);
    application.jobs.extend(later.jobs);
    application.stages.extend(later.stages);
    (application.end, application.last_event) = (later.end, later.last_event);
    let finding = &Diagnosis::new("", &application).findings[0];
    assert_eq!((finding.cause, &finding.stages[..]), (ColumnLoop, &[0][..]));
    assert!(finding.lost > Seconds(10.0));
}

#[test]
fn full_batches_that_take_a_round_trip_for_each_row_were_sent_row_by_row() {
    let mut application = application("jdbc-batched-writes");
    application.stages[0].tasks.iter_mut().for_each(|task| task.output_rows = Rows(5000));
    let finding = &Diagnosis::new("", &application).findings[0];
    assert!(finding.cause == JdbcWrites && finding.advice.contains("rewriteBatchedStatements"));
}

/// Batches of these lengths under Spark's trigger rule, over the stages of a healthy stream.
fn triggered(interval: i64, lengths: &[i64]) -> Vec<Cause> {
    let mut application = application("stream-healthy");
    let mut start = application.start_epoch_ms.unwrap();
    let batch = |&length: &i64| {
        let batch = Batch { start_epoch_ms: start, duration: Seconds(length as f64 / 1e3), rows: Rows(1000) };
        start = (start + length).max((start / interval + 1) * interval) + 2;
        batch
    };
    application.streams = [(String::new(), lengths.iter().map(batch).collect())].into();
    let worst = application.streams[""].iter().max_by(|a, b| a.duration.0.total_cmp(&b.duration.0)).unwrap();
    let start = (worst.start_epoch_ms - application.start_epoch_ms.unwrap()) as f64 / 1e3;
    delay(&mut application, start);
    causes_in(&application)
}

#[test]
fn batches_are_late_only_against_the_trigger_that_they_had() {
    let lengths = [4000, 4000, 14_000, 15_000, 13_000, 16_000];
    assert_eq!(triggered(10_000, &lengths), [Backlog]);
    assert_eq!(triggered(60_000, &lengths), []);
    assert_eq!(triggered(10_000, &[25_000, 4000, 4000, 4000, 4000, 4000]), [], "a slow start");
    assert_eq!(triggered(1, &[14_000; 6]), [], "no trigger, and a steady pace");
}
