//! Each fixture is a real Spark run with one fault planted.

use skewsim::analysis::diagnosis::{Cause, Diagnosis};
use skewsim::eventlog::{Ending, Outcome};

use super::{causes, diagnosis, read, text};

#[test]
fn each_planted_cause_is_found_and_no_other() {
    for (log, cause) in [
        ("skewed-bytes", Cause::SkewedBytes),
        ("skewed-records", Cause::SkewedRecords),
        ("join-explosion", Cause::JoinExplosion),
        ("few-keys", Cause::FewPartitions),
        ("tiny-tasks", Cause::TinyTasks),
        ("spill", Cause::Spill),
        ("gc", Cause::Gc),
        ("fetch-wait", Cause::FetchWait),
        ("slow-host", Cause::SlowHost),
        ("failures", Cause::Failures),
    ] {
        assert_eq!(causes(&diagnosis(log)), [cause], "{log}");
    }
}

#[test]
fn a_healthy_run_and_a_cured_one_have_nothing_to_fix() {
    for log in ["healthy", "aqe-splits"] {
        let diagnosis = diagnosis(log);
        assert_eq!(diagnosis.findings, [], "{log}");
        assert!(diagnosis.verdict().contains("nothing to fix"), "{log}");
    }
}

#[test]
fn a_finding_names_its_operator_and_key() {
    for (log, operator) in
        [("skewed-bytes", "SortMergeJoin"), ("join-explosion", "SortMergeJoin"), ("few-keys", "Window")]
    {
        let finding = &diagnosis(log).findings[0];
        assert_eq!(finding.operator.as_deref(), Some(operator), "{log}");
        assert_eq!(finding.key_columns, ["customer_id"], "{log}");
    }
}

#[test]
fn the_slow_executor_and_the_exception_are_named() {
    assert!(diagnosis("slow-host").findings[0].evidence.contains("on executor 1 "));
    assert!(diagnosis("failures").findings[0].evidence.contains("3 attempts failed (PythonException)"));
}

#[test]
fn every_obstacle_to_aqe_is_given_and_no_other() {
    for (log, obstacles) in [
        ("skewed-bytes", &["under the 256 MiB threshold"][..]),
        ("skewed-records", &["never rows", "under the 256 MiB threshold"]),
        ("join-explosion", &["spark.sql.adaptive.enabled is false", "never its output", "under the 256 MiB"]),
        ("tiny-tasks", &["spark.sql.adaptive.enabled is false"]),
        ("aqe-full-join", &["a full join cannot split this side"]),
        ("aqe-extra-shuffle", &["Aggregate relies on the partitioning"]),
        ("aqe-one-mapper", &["one map task"]),
        ("aqe-hidden", &["with 2001 partitions"]),
        ("aqe-window", &["not for Window"]),
    ] {
        let diagnosis = diagnosis(log);
        let given = &diagnosis.findings[0].aqe;
        assert_eq!(given.len(), obstacles.len(), "{log}: {given:?}");
        assert!(given.iter().zip(obstacles).all(|(given, words)| given.contains(words)), "{log}: {given:?}");
    }
}

#[test]
fn a_hot_task_that_has_not_ended_is_sized_by_what_the_others_left() {
    let text = text("skewed-records");
    let application = read(&text);
    let last_task_end = text.rfind(r#"{"Event":"SparkListenerTaskEnd""#).unwrap();
    let mut running = read(&text[..last_task_end]);
    assert_eq!(Diagnosis::new("", &running).findings, [], "its bytes are ordinary");

    let hot = application.stages.last().unwrap().tasks.last().unwrap();
    running.stages[0].tasks[0].write_bytes.0 += (1 << 30) - hot.read_bytes().0;
    let finding = &Diagnosis::new("", &running).findings[0];
    assert_eq!(finding.cause, Cause::SkewedBytes);
    assert!(finding.evidence.starts_with("1 task of 16 did not finish, with 1 GiB to read"), "{}", finding.evidence);
}

#[test]
fn a_long_task_with_ordinary_data_is_not_called_skew() {
    let mut application = read(text("spill"));
    let stage = application.stages.last_mut().unwrap();
    let task = stage.tasks.last_mut().unwrap();
    for time in
        [&mut task.end, &mut task.run, &mut stage.end, &mut application.jobs[0].end, &mut application.last_event]
    {
        time.0 += 600.0;
    }
    application.end = None;
    assert_eq!(causes(&Diagnosis::new("", &application)), [Cause::Straggler]);
}

#[test]
fn a_stage_that_spark_cancelled_is_no_failure() {
    let mut application = read(text("healthy"));
    application.stages[0].ending = Ending::Failed;
    application.stages[0].tasks[0].outcome = Outcome::Killed;
    assert_eq!(Diagnosis::new("", &application).findings, []);
}

#[test]
fn the_run_of_a_log_counts_what_aqe_split() {
    assert_eq!(["skewed-bytes", "aqe-splits"].map(|log| read(text(log)).run().skewed_partitions()), [0, 1]);
}
