//! What a sweep varies, and what it marks.

use skewsim::analysis::sweep::{Sweep, sweep};
use skewsim::analysis::{Status, compare};
use skewsim::workload::Workload;

use crate::{JOIN, assert_refused, job, json, only, skewsim};

fn swept(job: &Workload, axes: &[&str], strategies: &[&str]) -> Sweep {
    sweep(job, axes.iter().map(|axis| axis.parse().unwrap()).collect(), &only(strategies), &|_, _| ()).unwrap()
}

fn walls(sweep: &Sweep, strategy: usize) -> Vec<f64> {
    sweep.points.iter().map(|point| point.cells[strategy].wall().unwrap()).collect()
}

#[test]
fn every_point_is_what_run_gives_with_the_same_flags() {
    let axes = "executors=10 cores=2 memory=6g scale=0.5,2 salts=4 spark.sql.shuffle.partitions=64,96";
    let points = &json(&format!("sweep hot-key-join --strategy salted --vary {axes}"))["points"];
    assert_eq!(points.as_array().unwrap().len(), 4);
    for point in points.as_array().unwrap() {
        let (scale, partitions) = (&point["scale"], &point["spark.sql.shuffle.partitions"]);
        let run = json(&format!(
            "run hot-key-join --strategy salted --num-executors 10 --executor-cores 2 --executor-memory 6g --salts 4 \
             --scale {scale} --conf spark.sql.shuffle.partitions={partitions}"
        ));
        let salted = run["strategies"].as_array().unwrap().iter().find(|own| own["strategy"] == "salted").unwrap();
        for figure in ["wall_s", "job_s_high", "speedup", "shuffle_write_bytes", "spill_bytes", "tasks"] {
            assert_eq!(point[figure], salted[figure], "{figure}");
        }
    }
}

#[test]
fn varying_the_skew_is_like_writing_it_in_the_scenario() {
    let varied = walls(&swept(&job(JOIN, 0.05), &["skew=20%,0.4"], &["as-is"]), 0);
    for (wall, hot) in varied.into_iter().zip([0.2, 0.4]) {
        let written = compare(&job(JOIN, hot), &only(&["as-is"])).unwrap().outcomes[0].finished().unwrap().times.wall;
        assert!((wall / written.0 - 1.0).abs() < 0.01, "{wall} against {written}");
    }
}

#[test]
fn a_steeper_zipf_key_is_slower() {
    let walls = walls(&swept(&job(JOIN, 0.0), &["exponent.events.id=0,1.2,2"], &["as-is"]), 0);
    assert!(walls[0] * 1.5 < walls[1] && walls[1] * 1.5 < walls[2], "{walls:?}");
}

#[test]
fn a_hot_key_has_its_knee_long_before_even_data() {
    let knee = |hot| swept(&job(JOIN, hot), &["executors=1..1024:x2"], &["as-is"]).knees[0].point;
    assert!(knee(0.3) + 3 <= knee(0.0), "{} and {}", knee(0.3), knee(0.0));
}

#[test]
fn too_few_salts_and_too_many_both_lose() {
    let sweep = swept(&job(JOIN, 0.3), &["salts=1..1024:x2", "executors=200"], &["salted"]);
    let (walls, (best, _)) = (walls(&sweep, 0), sweep.best.unwrap());
    assert!(walls.iter().all(|&wall| wall >= walls[best]));
    assert!(walls[0] > 1.5 * walls[best] && walls[10] > 1.5 * walls[best], "{walls:?}");
}

#[test]
fn the_winner_changes_once_as_a_key_grows_hot() {
    let sweep = swept(&job(JOIN, 0.1), &["skew=0..0.4:0.02"], &["as-is", "aqe-skew"]);
    let changes: Vec<_> = (0..sweep.points.len()).filter_map(|point| sweep.former_winner(point, 0)).collect();
    assert_eq!((changes, sweep.points[20].winner), (vec![0], Some(1)));
}

#[test]
fn a_point_that_fails_is_a_row_with_its_reason() {
    let sweep = swept(&job(JOIN, 0.0), &["scale.users=0.01,1"], &["broadcast"]);
    let [fits, too_large] = [0, 1].map(|point| &sweep.points[point].cells[0]);
    assert_eq!((fits.status, too_large.status, sweep.points[1].winner), (Status::Ok, Status::Fails, None));
    assert!(too_large.reason.contains("cannot broadcast users"));
}

#[test]
fn the_csv_has_a_row_for_each_strategy_at_each_point_and_one_best() {
    let output = skewsim(
        "sweep --vary executors=2..4 hot-key-join --vary memory=4g,8g --strategy as-is,salted --format csv",
        "2",
    );
    let mut reader = csv::Reader::from_reader(&output.stdout[..]);
    let header = reader.headers().unwrap().clone();
    assert!(header.iter().take(6).eq(["executors", "memory", "strategy", "status", "reason", "wall_s"]));
    let best = header.iter().position(|name| name == "best").unwrap();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), rows.iter().filter(|row| &row[best] == "true").count()), (12, 1));
}

#[test]
fn a_bad_axis_is_refused_with_its_cause() {
    for (vary, cause) in [
        ("executers=1,2", "did you mean `executors`"),
        ("spark.sql.shuffle.partitons=1,2", "did you mean `spark.sql.shuffle.partitions`"),
        ("spark.serializer=a,b", "not modelled"),
        ("executors", "NAME=VALUES"),
        ("executors=", "no value"),
        ("executors=0,1", "at least 1"),
        ("salts=1.5", "is not from 1"),
        ("skew=30", "write 0.3 or 30%"),
        ("skew.nope=0.1", "unknown key column"),
        ("scale.nope=2", "unknown table"),
        ("scale=1e9", "over the limit"),
        ("executors=1..1000 salts=1..1000", "over the limit"),
        ("cores=1 spark.executor.cores=2", "varied twice"),
    ] {
        assert_refused(&format!("sweep hot-key-join --vary {vary}"), cause);
    }
}
