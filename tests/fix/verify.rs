//! What `verify` does before Spark starts, and without it.

use proptest::prelude::*;
use skewsim::analysis::verify::{Machine, check, miniature, rehearse};
use skewsim::analysis::{self, Options, Status};
use skewsim::input::{BUILT_INS, BuiltIn};
use skewsim::run::Run;
use skewsim::sim::Simulator;
use skewsim::units::{Bytes, Seconds};
use skewsim::workload::Workload;
use tempfile::TempDir;

use crate::{load, skewsim};

const LAPTOP: Machine = Machine { cores: 4, heap: Bytes::gib(8) };

fn built_in(name: &str) -> Workload {
    load(BUILT_INS.iter().find(|built_in| built_in.name == name).unwrap().text)
}

fn simulate(job: &Workload) -> Run {
    Simulator::default().run(job)
}

#[test]
fn every_built_in_scenario_that_can_be_built_shrinks_to_fit_a_laptop() {
    let possible: Vec<_> = BUILT_INS.iter().filter(|built_in| check(&load(built_in.text)).is_ok()).collect();
    assert!(possible.len() >= 13);
    for BuiltIn { name, text, .. } in possible {
        let options = Options { strategies: vec!["aqe-skew".to_owned()], ..Options::default() };
        let rehearsal = rehearse(&load(text), &options, Some(LAPTOP), Seconds(20.0)).unwrap();
        let wall = rehearsal.predicted.as_is().unwrap().finished().unwrap_or_else(|| panic!("{name} fails")).times.wall;
        let is_overhead = rehearsal.notes.iter().any(|note| note.contains("does not fall with its rows"));
        assert_eq!(is_overhead, *name == "small-writes");
        assert!(is_overhead || (1.0..=20.0).contains(&wall.0), "{name}: {wall}");
        assert_eq!(rehearsal.notes[0].starts_with("scaled down"), rehearsal.scale < 1.0, "{name}");
    }
}

#[test]
fn a_job_that_cannot_be_built_is_refused_before_spark_is_looked_for() {
    let folder = TempDir::new().unwrap();
    for (name, cause) in [
        ("jdbc-read", "is in a database"),
        ("jdbc-write", "database"),
        ("stream-state", "is a stream"),
        ("python-udf", "UDF"),
        ("range-join", "intervals"),
        ("small-files", "a folder for each value"),
        ("column-loop", "several columns"),
    ] {
        let (status, _, error) = skewsim(&folder, &format!("verify {name} --python ./no-such-python"));
        assert!(status == 2 && error.contains(cause), "{name}: {error}");
    }
}

#[test]
fn a_fix_that_cannot_be_built_is_left_out() {
    let job = built_in("huge-group");
    let options = Options { strategies: vec!["prune".to_owned()], ..Options::default() };
    assert_eq!(analysis::compare(&job, &options).unwrap().outcome("prune").unwrap().status, Status::Ok);
    let predicted = rehearse(&job, &options, Some(LAPTOP), Seconds(20.0)).unwrap().predicted;
    let outcome = predicted.outcome("prune").unwrap();
    assert!(outcome.status == Status::NotApplicable && outcome.reason.contains("cannot build `events`"));
}

#[test]
fn a_job_that_fits_is_run_as_it_is() {
    let job = miniature(&built_in("hot-sum"), 1e-4, Some(LAPTOP));
    let rehearsal = rehearse(&job, &Options::default(), Some(LAPTOP), Seconds(20.0)).unwrap();
    assert_eq!((rehearsal.scale, &rehearsal.job.conf, rehearsal.notes.len()), (1.0, &job.conf, 0));
}

#[test]
fn with_no_strategy_named_the_best_two_are_run_beside_as_is() {
    let job = built_in("null-keys");
    let best = analysis::compare(&job, &Options::default()).unwrap().outcomes.remove(0).strategy;
    let chosen = rehearse(&job, &Options::default(), Some(LAPTOP), Seconds(20.0)).unwrap().predicted;
    assert!(chosen.outcomes.len() == 3 && chosen.as_is().is_some() && chosen.outcome(&best).is_some());
}

#[test]
fn aqe_splits_a_miniature_as_it_does_the_whole() {
    let mut job = built_in("hot-key-join");
    job.conf.adaptive = true;
    let [whole, small] = [&job, &miniature(&job, 0.004, Some(LAPTOP))].map(simulate);
    assert_eq!((whole.skewed_partitions(), small.skewed_partitions()), (1, 1));
    assert_eq!(whole.joins[0].algorithm, small.joins[0].algorithm);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_miniature_keeps_its_hot_keys_and_its_matches(exponent in 0.0..1.5_f64, hot in 0.05..0.5_f64, scale in 0.001..0.5_f64) {
        let job = load(&format!(
            r#"job = {{ from = "facts", steps = [{{ op = "join", with = "keys", on = "id" }}] }}
            tables.keys = {{ rows = 1e7, keys.id.distribution = "unique" }}
            tables.facts = {{ rows = 1e9, keys.id = {{ distribution = "zipf", distinct = 1e7, exponent = {exponent}, hot = [{hot}], nulls = 0.1 }} }}"#
        ));
        let small = miniature(&job, scale, Some(LAPTOP));
        let facts = &small.tables()[0];
        prop_assert!((facts.keys[0].1.counts.count_of(0).rows / (1e9 * scale) - hot).abs() < 1e-6);
        prop_assert!((simulate(&small).result_rows.get() / facts.rows - 0.9).abs() < 1e-3);
        prop_assert!(small.tables()[1].rows < 1e7 * scale + 3000.0);
    }
}

#[test]
fn without_pyspark_it_says_how_to_install_it() {
    let folder = TempDir::new().unwrap();
    for command in ["verify hot-sum", "calibrate"] {
        let (status, _, error) = skewsim(&folder, &format!("{command} --python ./no-such-python"));
        assert!(status == 1 && error.contains("pip install pyspark"), "{error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn bad_usage_is_refused_before_spark_is_looked_for() {
    let folder = TempDir::new().unwrap();
    for (flags, cause) in [
        ("--master yarn", "--data-dir"),
        ("--master local[many]", "not a master"),
        ("--strategy saltd", "did you mean `salted`"),
        ("--max-time 0s", "above zero"),
        ("-- --num-executors=4", "before `--`"),
    ] {
        let (status, _, error) = skewsim(&folder, &format!("verify hot-sum --python ./no-such-python {flags}"));
        assert!(status == 2 && error.contains(cause), "{flags}: {error}");
    }
}
