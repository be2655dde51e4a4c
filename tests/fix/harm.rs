//! A fix keeps the job's pruning and its files, and its time has all that it adds. `tools/check_harm.py` runs the code.

use std::fs;
use std::path::Path;

use skewsim::analysis::{self, Comparison, Options, Outcome, Status};
use skewsim::codegen::Code;
use skewsim::input;
use skewsim::run::Run;

use crate::load;

fn fault(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/faults").join(name)).unwrap()
}

fn compare(scenario: &str) -> Comparison {
    analysis::compare(&load(scenario), &Options::default()).unwrap()
}

fn of<'a>(comparison: &'a Comparison, strategy: &str) -> (&'a Outcome, &'a Run, &'a Code) {
    let outcome = comparison.outcome(strategy).unwrap();
    (outcome, outcome.finished().expect(&outcome.reason), outcome.code.as_ref().unwrap())
}

fn work(run: &Run, cost: &str) -> f64 {
    run.stages.iter().filter_map(|stage| stage.work.get(cost)).sum()
}

#[test]
fn a_filter_after_a_salt_still_prunes_the_folders() {
    let comparison = compare(&fault("filter-after-salt.toml"));
    for strategy in ["salted", "salted-hot"] {
        let (_, run, Code { pyspark, sql }) = of(&comparison, strategy);
        for cost in ["file_open", "scan_byte"] {
            assert_eq!(work(run, cost), work(of(&comparison, "as-is").1, cost), "{cost}");
        }
        // Spark moves no filter past these two, so they may only follow the job's filter.
        for code in [pyspark, sql] {
            let salt = ["spark_partition_id", "monotonically_increasing_id"].iter().find_map(|name| code.find(name));
            assert!(salt.is_none_or(|salt| code.find("3, 4, 5, 6, 7").unwrap() < salt), "{code}");
            assert!(!code.contains("xxhash64(*") && !code.contains("\"*\""), "{code}");
        }
    }
}

#[test]
fn a_salt_that_needs_a_further_column_pays_for_reading_it() {
    let counted = fault("filter-after-salt.toml").replace(r#"by="region""#, r#"by="region", function="count""#);
    // Spark may prune the folders of `sales` by this filter too, so the salt has to be one that filters can pass.
    let comparison = compare(
        &counted
            .replace(r#"{op="filter", column="day", only=[3,4,5,6,7]}"#, r#"{op="filter", column="region", only=[3]}"#),
    );
    let (_, run, code) = of(&comparison, "salted");
    let reads_payload = code.sql.contains("sales_payload");
    assert!(!code.sql.contains("_id()"), "{}", code.sql);
    assert!(
        reads_payload && work(run, "scan_byte") > 2.0 * work(of(&comparison, "as-is").1, "scan_byte"),
        "{}",
        code.sql
    );
}

#[test]
fn the_query_for_hot_keys_is_in_the_predicted_time() {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/logs/skewed-records.zstd");
    let comparison = analysis::compare(&input::load(log, &Default::default()).unwrap(), &Options::default()).unwrap();
    for outcome in comparison.outcomes.iter().filter(|outcome| outcome.status == Status::Ok) {
        let run = outcome.finished().unwrap();
        let has_query = outcome.code.as_ref().is_some_and(|code| code.pyspark.contains("hot_keys"));
        assert_eq!(run.lookup_time.0 > 0.0, has_query, "{}", outcome.strategy);
        assert_eq!(outcome.reason.contains("finds the hot keys"), has_query, "{}", outcome.reason);
        let stages = run.stages.iter().filter(|stage| stage.name.starts_with("find hot keys"));
        let time: f64 = stages.map(|stage| (stage.end - stage.start).0).sum();
        assert!((time - run.lookup_time.0).abs() < 1e-6 && time < run.times.job.0, "{}", outcome.strategy);
    }
    assert!(of(&comparison, "salted-hot").1.lookup_time.0 > 0.0);
}

#[test]
fn no_fix_changes_a_number_of_files_that_the_job_sets() {
    let comparison = compare(&fault("forty-files.toml"));
    assert!(comparison.outcomes.iter().filter_map(Outcome::finished).all(|run| run.files_written == 40));
    let (outcome, _, code) = of(&comparison, "repartition");
    assert!(code.pyspark.contains(".repartition(40)") && outcome.speedup > Some(1.1), "{}", outcome.reason);
    assert!(comparison.outcome("rebalance").unwrap().reason.contains("asks for 40"));
}

#[test]
fn a_fix_that_changes_a_number_of_files_that_nothing_sets_says_so() {
    let comparison = compare(&fault("one-gzip-file.toml"));
    assert!(of(&comparison, "repartition-read").0.reason.contains("It writes 40 files in place of 1."));
}

#[test]
fn one_gzip_file_is_repartitioned_after_the_read_or_split() {
    let comparison = compare(&fault("one-gzip-file.toml"));
    for (strategy, seconds) in [("as-is", 16.0 * 60.0), ("repartition-read", 7.7 * 60.0), ("split-files", 27.0)] {
        let wall = of(&comparison, strategy).1.times.wall;
        assert!((wall.0 / seconds - 1.0).abs() < 0.1, "{strategy} takes {wall}");
    }
    assert!(of(&comparison, "split-files").0.reason.contains("Making the copy takes about"));
}

#[test]
fn a_round_robin_fix_turns_on_the_sort_that_makes_it_safe_to_retry() {
    const SORT: &str = "spark.sql.execution.sortBeforeRepartition";
    let comparison = compare(&fault("forty-files.toml").replace("[spark]", &format!("[spark]\n'{SORT}' = false")));
    assert_eq!(of(&comparison, "repartition").0.settings, [(SORT.to_owned(), "true".to_owned())]);
}

#[test]
fn mysql_heeds_a_fetch_size_only_with_a_cursor() {
    // With few enough rows, a task's whole result fits in the heap.
    let small = fault("mysql.toml").replace("80_000_000", "800_000");
    let (plain, with_cursor) =
        (compare(&small), compare(&small.replace("fetch_size=10", "fetch_size=10, useCursorFetch=true")));
    assert!(!of(&plain, "as-is").2.pyspark.contains("fetchsize") && plain.notes[0].contains("ignores the fetch size"));
    let (fix, _, Code { pyspark, sql }) = of(&plain, "jdbc-fetch-size");
    assert!([pyspark, sql].iter().all(|code| code.contains("fetchsize") && code.contains("useCursorFetch")), "{sql}");
    assert!(fix.speedup < Some(1.05) && of(&with_cursor, "jdbc-fetch-size").0.speedup > Some(10.0));

    let whole = compare(&fault("mysql.toml"));
    assert_eq!(
        [whole.as_is(), whole.outcome("jdbc-fetch-size")].map(|own| own.unwrap().status),
        [Status::Fails, Status::Ok]
    );
}

#[test]
fn a_fix_for_a_log_says_when_it_changes_the_number_of_files() {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/whatif/window-then-write.zstd");
    let application = skewsim::eventlog::read(log).unwrap();
    let tasks = application.stages.iter().flat_map(|stage| &stage.tasks);
    let written = tasks.filter(|task| task.output_bytes.0 > 0).count() as u64;
    let comparison = analysis::compare(&input::load(log, &Default::default()).unwrap(), &Options::default()).unwrap();
    assert_eq!(comparison.as_is().unwrap().finished().unwrap().files_written, written);
    let (naive, run, _) = of(&comparison, "naive");
    assert!(run.files_written > 10 * written && naive.reason.contains("files"), "{}", naive.reason);
}
