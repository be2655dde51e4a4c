//! The remedies that a diagnosis ranks.

use skewsim::analysis::diagnosis::{Diagnosis, Remedies};
use skewsim::eventlog::{Application, Stage};

use super::{diagnose, fixture, json, read, stdout, text};

fn remedies(application: &Application) -> Option<Remedies> {
    Diagnosis::new("", application).with_remedies(application).remedies
}

fn gaining(remedies: &Remedies) -> Vec<&str> {
    remedies.gains.iter().map(|&(at, _)| remedies.comparison.outcomes[at].strategy.as_str()).collect()
}

#[test]
fn a_hot_join_key_gets_remedies_in_order_with_settings_to_paste() {
    let result = json(&[fixture("skewed-bytes")]);
    let gains = result["remedies"]["gains"].as_array().unwrap();
    assert!(gains.iter().map(|gain| gain["saving_s"].as_f64().unwrap()).rev().is_sorted());
    let tuned = gains.iter().find(|gain| gain["strategy"] == "aqe-tuned").unwrap();
    assert!(tuned["settings"]["spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes"].is_string());
    assert!(gains.iter().all(|gain| gain["strategy"] != "more-partitions"));
    assert!(stdout(&diagnose(&[fixture("skewed-bytes")], "")).contains("--conf spark.sql."));
}

#[test]
fn tiny_tasks_are_cured_by_coalescing() {
    assert!(gaining(&remedies(&read(text("tiny-tasks"))).unwrap()).iter().any(|name| name.starts_with("aqe-")));
}

#[test]
fn nothing_is_simulated_for_a_healthy_run_or_a_cause_that_no_strategy_touches() {
    for log in ["healthy", "slow-host", "failures", "gc"] {
        assert!(remedies(&read(text(log))).is_none(), "{log}");
    }
}

#[test]
fn of_a_large_application_the_query_at_fault_gives_the_same_savings() {
    let mut application = read(text("skewed-bytes"));
    let whole = remedies(&application).unwrap();
    let mut idle = application.stages[0].tasks[0];
    (idle.start, idle.end) = (application.duration(), application.duration());
    application.stages.push(Stage {
        id: 99,
        start: idle.start,
        end: idle.end,
        tasks: vec![idle; 30_000],
        ..Stage::default()
    });
    let part = remedies(&application).unwrap();
    assert_eq!((whole.query, part.query), (None, Some(application.queries[0].id)));
    assert_eq!(gaining(&whole), gaining(&part));
    assert!((whole.gains[0].1.0 / part.gains[0].1.0 - 1.0).abs() < 0.02);
}
