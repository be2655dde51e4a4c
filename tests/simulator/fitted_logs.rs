//! Jobs fitted to real event logs.

use std::path::Path;

use skewsim::analysis::Status;
use skewsim::eventlog;
use skewsim::input::{self, Changes, Scale};
use skewsim::run::Run;
use skewsim::sim::Simulator;
use skewsim::sim::costs::{Cost, Costs};
use skewsim::workload::{Shortfall, Workload};

use crate::{compare, data, load};

fn own_log(name: &str) -> String {
    data(&format!("whatif/{name}.zstd")).to_str().unwrap().to_owned()
}

fn fitted(name: &str, changes: Changes) -> Workload {
    input::load(&own_log(name), &changes).unwrap()
}

fn run(job: &Workload) -> Run {
    Simulator::default().run(job)
}

/// Ours, and the public ones in the folder that `SKEWSIM_EVENTLOGS` names. A run that failed has no time to predict.
fn all_logs() -> Vec<String> {
    let folders = [data("whatif")].into_iter().chain(std::env::var_os("SKEWSIM_EVENTLOGS").map(Into::into));
    let paths = folders.flat_map(|folder| std::fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    let logs = paths.filter(|path| eventlog::is_log(path)).map(|path| path.to_str().unwrap().to_owned());
    logs.filter(|log| !matches!(eventlog::read(log).unwrap().shortfall(), Some(Shortfall::Failed(_)))).collect()
}

#[test]
fn as_is_takes_the_time_that_the_log_did_and_every_strategy_runs() {
    let logs = all_logs();
    assert!(logs.len() >= 4);
    for log in logs {
        let comparison = compare(&input::load(&log, &Changes::default()).unwrap(), &[], None);
        let simulated = comparison.as_is().unwrap().finished().unwrap().times.job.0;
        let error = simulated / eventlog::read(&log).unwrap().job_time().0 - 1.0;
        println!("{:+.1}% {}", error * 100.0, Path::new(&log).file_name().unwrap().display());
        assert!(error.abs() < 0.03 && comparison.outcomes.len() == 12, "{log}: {error}");
    }
}

#[test]
fn fewer_slots_or_more_data_never_make_a_logged_job_much_faster() {
    for log in all_logs() {
        let job = input::load(&log, &Changes::default()).unwrap();
        let changed = |changes: Changes| {
            let mut job = job.clone();
            changes.apply(&mut job).unwrap();
            run(&job).times.job.0
        };
        let cores = Some(job.conf.task_cpus.to_string());
        let one_slot =
            changed(Changes { executors: Some("1".to_owned()), executor_cores: cores, ..Changes::default() });
        let doubled = changed(Changes { scales: vec![Scale { table: None, factor: 2.0 }], ..Changes::default() });
        let plain = run(&job).times.job.0;
        assert!(one_slot > 0.5 * plain && doubled > 0.97 * plain, "{log}: {plain} {one_slot} {doubled}");
    }
}

#[test]
fn a_split_in_the_log_is_undone_and_its_hot_keys_are_found() {
    let job = fitted("split-wait-join", Changes::default());
    let comparison = compare(&job, &["aqe-coalesce"], None);
    let shares: Vec<f64> = comparison.keys[0].top[..2].iter().map(|(_, rows)| rows / comparison.keys[0].rows).collect();
    assert!((shares[0] - 0.2).abs() < 0.02 && (shares[1] - 0.1).abs() < 0.02, "{shares:?}");
    assert!(comparison.as_is().unwrap().finished().unwrap().skewed_partitions() > 0);
    assert!(comparison.outcome("aqe-coalesce").unwrap().speedup.unwrap() < 0.7);
}

#[test]
fn a_hot_key_is_found_inside_a_coalesced_task_and_null_by_its_partition() {
    let comparison = compare(&fitted("coalesced-left-join", Changes::default()), &["spread-nulls"], None);
    let (key, rows) = &comparison.keys[0].top[0];
    assert!(key == "NULL" && (rows / comparison.keys[0].rows - 0.45).abs() < 0.03, "{key} {rows}");
    assert_eq!(comparison.outcome("spread-nulls").unwrap().status, Status::Ok);
}

#[test]
fn each_further_task_of_a_stage_that_writes_pays_for_a_file() {
    let per_task = |name| {
        let log = fitted(name, Changes::default()).log.unwrap();
        log.stages.iter().filter_map(|stage| Some(stage.fit.as_ref()?.per_task)).fold(0.0, f64::max)
    };
    let file = Costs::default()[Cost::WriteFile];
    assert!(per_task("window-then-write") >= file && per_task("tiny-sum") < file);
}

#[test]
fn a_sum_after_a_broadcast_shuffles_only_its_groups() {
    let comparison = compare(&fitted("join-then-sum", Changes::default()), &["broadcast"], None);
    let shuffled = |name| comparison.outcome(name).unwrap().finished().unwrap().shuffled_bytes().get();
    assert!(shuffled("broadcast") < shuffled("as-is") / 10.0);
}

#[test]
fn scale_grows_the_facts_and_not_the_small_side() {
    let scales = vec![Scale { table: None, factor: 3.0 }];
    let [plain, tripled] = [Changes::default(), Changes { scales, ..Changes::default() }]
        .map(|changes| run(&fitted("split-wait-join", changes)).shuffled_rows().0);
    assert_eq!((plain, tripled), (15_000, 39_000));
}

#[test]
fn a_scenario_made_from_a_log_behaves_like_it() {
    let log = own_log("split-wait-join");
    let scenario = run(&load(&input::scenario_from_log(&log, None).unwrap().0));
    let ratio = scenario.times.job.0 / eventlog::read(&log).unwrap().job_time().0;
    assert!((0.7..1.3).contains(&ratio) && scenario.skewed_partitions() > 0, "{ratio}");
    for log in all_logs() {
        if let Ok((text, _)) = input::scenario_from_log(&log, None) {
            assert_eq!(run(&load(&text)).failure, None, "{text}");
        }
    }
}
