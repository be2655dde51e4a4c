//! The work that is priced, cost files, and fitting one to event logs.

use std::fs;

use serde_json::Value;
use skewsim::run::Stage;
use skewsim::sim::Simulator;
use skewsim::sim::costs::Costs;
use tempfile::TempDir;

use crate::{load, skewsim};

const VERSION_1: &str = include_str!("../data/costs/version-1.toml");

/// The stage that writes a shuffle of 100M rows from 10 files, and the one that reads and sorts it.
fn shuffle_and_sort(settings: &str, hot: f64) -> [Stage; 2] {
    let job = load(&format!(
        r#"job = {{ from = "facts", steps = [{{ op = "window", by = "id", order = "id" }}] }}
        cluster = {{ executors = 1, cores = 2, memory = "2g" }}
        spark = {{ {settings} }}
        tables.facts = {{ rows = 1e8, partitions = 10, payload = "80b", keys.id = {{ distinct = 1e7, hot = [{hot}] }} }}"#
    ));
    Simulator::default().run(&job).stages.try_into().unwrap()
}

#[test]
fn a_coalesced_task_fetches_one_block_from_each_map_task() {
    for adaptive in [false, true] {
        let settings = format!("spark.sql.shuffle.partitions = 5000, spark.sql.adaptive.enabled = {adaptive}");
        let [_, reader] = shuffle_and_sort(&settings, 0.001);
        assert_eq!(reader.tasks.len() < 500, adaptive);
        assert_eq!(reader.work["shuffle_read_block"].round(), 10.0 * reader.tasks.len() as f64);
    }
}

#[test]
fn a_shuffle_is_written_twice_if_each_partition_has_a_file_or_the_writer_spills() {
    for (partitions, spills, copies) in [(200, false, 1.99..2.01), (201, true, 1.5..2.0)] {
        let [writer, _] = shuffle_and_sort(&format!("spark.sql.shuffle.partitions = {partitions}"), 0.001);
        let written: f64 = writer.tasks.iter().map(|task| task.write_bytes.get()).sum();
        assert!(copies.contains(&(writer.work["local_file_byte"] / written)), "{partitions}: {:?}", writer.work);
        assert_eq!(writer.tasks[0].spill.0 > 0, spills);
        assert!(!writer.work.contains_key("spill_row"));
    }
}

#[test]
fn a_sort_misses_the_cache_for_large_tasks_but_not_for_a_hot_key() {
    let missed = |partitions: u32, hot| {
        let settings = format!("spark.sql.shuffle.partitions = {partitions}, spark.sql.adaptive.enabled = false");
        shuffle_and_sort(&settings, hot)[1].work.get("sort_gather_row").map_or(0.0, |rows| rows / 1e8)
    };
    assert!(missed(4, 0.001) > 0.99 && (missed(4, 0.6) - 0.4).abs() < 0.01);
    assert_eq!(missed(5000, 0.6), 0.0);
}

#[test]
fn no_probed_price_is_zero_since_a_fit_could_not_scale_it() {
    let entries = Costs::entries();
    let probed: Vec<_> = entries.iter().filter(|(_, entry)| entry.source.starts_with("fitted to the probes")).collect();
    assert!(probed.len() > 30 && probed.iter().all(|(_, entry)| entry.value > 0.0));
}

fn with_file(name: &str, content: impl AsRef<[u8]>) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    folder
}

fn as_is(folder: &TempDir, flags: &str) -> Value {
    let (status, out, error) =
        skewsim(folder, &format!("run hot-sum --strategy as-is --no-files --format json{flags}"));
    assert_eq!(status, 0, "{error}");
    serde_json::from_str(&out).unwrap()
}

#[test]
fn a_version_1_file_changes_the_times_and_is_named_in_the_result() {
    for text in [VERSION_1.to_owned(), format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))] {
        let folder = with_file("ours.toml", text);
        let [default, ours] = ["", " --costs ours.toml"].map(|flags| as_is(&folder, flags));
        assert_eq!([&default["costs"], &ours["costs"]], ["built-in", "ours.toml"]);
        let driver_time =
            |result: &Value| ["wall_s", "job_s"].map(|time| result["strategies"][0][time].as_f64().unwrap());
        let [wall, job] = driver_time(&ours);
        assert!((wall - job - 100.0).abs() < 0.01);
    }
}

#[test]
fn a_bad_cost_file_is_refused_with_its_cause() {
    for (text, cause) in [
        ("version = 2\nprices = 1", "newer skewsim"),
        ("[costs]\nquery = 1", "`version`"),
        ("version = 1\n[costs]\nscan_rows = 1e-8", "did you mean `scan_row`"),
        ("version = 1\n[costs]\nquery = -1", "from 0 to"),
        ("version = 1\n[costs]\nquery = nan", "from 0 to"),
        ("version = 1\n[costs]\nquery = \"1s\"", "a number"),
    ] {
        let (status, _, error) = skewsim(&with_file("bad.toml", text), "run hot-sum --costs bad.toml");
        assert!(status == 2 && error.contains(cause) && error.contains("bad.toml"), "{error}");
    }
}

/// The real log of four of `calibrate`'s probes, with every task `slowdown` times as long.
fn recorded_log(slowdown: i64) -> String {
    let log = zstd::decode_all(&include_bytes!("../data/costs/probes.zstd")[..]).unwrap();
    let slowed = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        if event["Event"] == "SparkListenerTaskEnd" {
            let [start, end] = ["Launch Time", "Finish Time"].map(|time| event["Task Info"][time].as_i64().unwrap());
            event["Task Info"]["Finish Time"] = (start + (end - start) * slowdown).into();
        }
        format!("{event}\n")
    };
    String::from_utf8(log).unwrap().lines().map(slowed).collect()
}

#[test]
fn logs_of_a_slower_cluster_give_slower_predictions() {
    let [quick, slow] = [1, 3].map(|slowdown| {
        let folder = with_file("log", recorded_log(slowdown));
        let (status, _, error) = skewsim(&folder, "calibrate log --out .");
        assert_eq!(status, 0, "{error}");
        as_is(&folder, " --costs costs.toml")["strategies"][0]["core_s"].as_f64().unwrap()
    });
    assert!((2.4..3.6).contains(&(slow / quick)), "{slow} against {quick}");
}

#[test]
fn a_log_with_nothing_to_price_is_refused() {
    let start: String =
        recorded_log(1).lines().take_while(|line| !line.contains("JobStart")).map(|line| format!("{line}\n")).collect();
    let (status, _, error) = skewsim(&with_file("log", start), "calibrate log");
    assert!(status == 2 && error.contains("0 of the 0 stages"), "{error}");
}

#[test]
fn a_log_whose_time_is_not_sparks_own_work_is_refused() {
    let (status, _, error) = skewsim(&with_file("log", recorded_log(50)), "calibrate log");
    assert!(status == 2 && error.contains("no costs explain"), "{error}");
}
