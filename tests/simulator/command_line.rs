//! The binary, as a user runs it in an empty folder.

use std::fs;
use std::process::Command;

use skewsim::input::BUILT_INS;
use tempfile::TempDir;

/// The exit status, standard output and standard error.
pub fn skewsim(folder: &TempDir, line: &str) -> (i32, String, String) {
    let done = Command::new(env!("CARGO_BIN_EXE_skewsim")).args(line.split(' ')).current_dir(folder).output().unwrap();
    let [out, error] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (done.status.code().unwrap(), out, error)
}

#[cfg(unix)]
#[test]
fn an_interrupt_is_reported_and_ends_the_process_by_its_signal() {
    use std::io::Write;
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    let mut command = Command::new(env!("CARGO_BIN_EXE_skewsim"));
    let mut child = command.args(["diagnose", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so the program has started once it is written.
    let mut input = child.stdin.take().unwrap();
    input.write_all("{\"Event\":\"SparkListenerLogStart\"}\n".repeat(50_000).as_bytes()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let done = child.wait_with_output().unwrap();
    assert_eq!((done.status.signal(), &done.stderr[..]), (Some(2), &b"error: interrupted\n"[..]));
}

#[test]
fn every_built_in_scenario_teaches_what_it_says() {
    let lessons = [
        ("hot-key-join", "aqe-skew", 3.0..99.0),
        ("zipf-join", "aqe-tuned", 2.0..99.0),
        ("null-keys", "spread-nulls", 3.0..99.0),
        ("hot-sum", "two-phase", 0.0..1.0),
        ("two-phase-wins", "two-phase", 3.0..99.0),
        ("global-window", "more-partitions", 0.99..1.01),
        ("tiny-partitions", "more-partitions", 1.5..99.0),
        ("join-explosion", "aqe-skew", 0.99..1.01),
        ("hidden-skew", "aqe-tuned", 2.0..99.0),
        ("record-skew", "aqe-skew", 0.95..1.1),
        ("partitioned-write", "rebalance", 3.0..99.0),
        ("flights", "salted-hot", 1.5..99.0),
        ("column-loop", "one-select", 3.0..99.0),
        ("python-udf", "udf-builtin", 2.0..99.0),
        ("wide-scan", "dataframe", 10.0..999.0),
        ("small-files", "compact", 4.0..99.0),
        ("small-writes", "rebalance", 4.0..99.0),
        ("top-k-window", "top-k", 50.0..9999.0),
        ("range-join", "range-buckets", 50.0..9999.0),
        ("jdbc-read", "jdbc-bounds", 8.0..17.0),
        ("jdbc-write", "jdbc-batch-size", 2.0..99.0),
        ("stream-state", "state-partitions", 4.0..99.0),
        ("stream-join", "salted-hot", 2.0..99.0),
    ];
    let failing = ["broadcast-fails", "huge-group"];
    assert_eq!(lessons.len() + failing.len(), BUILT_INS.len());
    let folder = TempDir::new().unwrap();
    for (scenario, strategy, speedups) in lessons {
        let (_, out, _) = skewsim(&folder, &format!("run {scenario} --strategy {strategy} --no-files --format json"));
        let result: serde_json::Value = serde_json::from_str(&out).unwrap();
        let row = result["strategies"].as_array().unwrap().iter().find(|row| row["strategy"] == strategy).unwrap();
        assert!(speedups.contains(&row["speedup"].as_f64().unwrap()), "{scenario}: {}", row["speedup"]);
    }
    for scenario in failing {
        assert!(skewsim(&folder, &format!("run {scenario} --no-files")).1.contains("as it is, the job fails"));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_job_that_fails_is_a_result_with_every_file() {
    let folder = TempDir::new().unwrap();
    let (status, out, _) = skewsim(&folder, "run broadcast-fails --strategy as-is --no-charts");
    assert!(status == 0 && out.contains("cannot broadcast"), "{out}");
    let read = |name: &str| fs::read_to_string(folder.path().join("output/broadcast-fails").join(name)).unwrap();
    assert!(read("summary.csv").contains("as-is,fails,"));
    assert!(read("stages.csv").starts_with("strategy,stage,") && read("tasks.csv").starts_with("strategy,stage,task,"));
}

#[test]
fn the_starter_scenario_runs_and_explains() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("job.toml"), skewsim(&folder, "new").1).unwrap();
    assert_eq!(skewsim(&folder, "run job.toml --no-files").0, 0);
    let (_, out, _) =
        skewsim(&folder, "explain job.toml --conf spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=1t");
    assert!(out.contains("Plan after AQE") && out.contains("is under the 1 TiB"), "{out}");
}

#[test]
fn bad_input_exits_2_with_the_line_and_a_hint() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("job.toml"), "[tables.a]\nrows = 5\npartitons = 2\n").unwrap();
    for (line, wanted) in [
        ("run job.toml", "job.toml:3:1"),
        ("run job.toml", "did you mean `partitions`"),
        ("run flihgts", "`flights`"),
        ("run flights --strategy slated", "`salted`"),
        ("run flights --conf spark.sql.shuffle.partitons=8", "`spark.sql.shuffle.partitions`"),
        ("run flights --conf spark.sql.shuffle.partitions=2000000000", "spark.sql.shuffle.partitions"),
        ("run flights --scale 1e9", "--scale"),
    ] {
        let (status, out, error) = skewsim(&folder, line);
        assert!(status == 2 && out.is_empty() && error.contains(wanted), "{line}: {error}");
    }
}

#[test]
fn a_real_setting_that_the_model_ignores_is_named() {
    let (status, _, error) = skewsim(&TempDir::new().unwrap(), "run hot-sum --no-files --conf spark.ui.port=4041");
    assert!(status == 0 && error.contains("not modelled: spark.ui.port"), "{error}");
}

#[test]
fn list_schema_and_completions_print_to_standard_output() {
    for (line, wanted) in [("list", "salted-hot"), ("schema", "\"$schema\""), ("completions bash", "--num-executors")] {
        let (status, out, error) = skewsim(&TempDir::new().unwrap(), line);
        assert!(status == 0 && out.contains(wanted) && error.is_empty(), "{line}");
    }
}

#[test]
fn a_fix_never_prints_the_stand_ins_of_a_profile() {
    let folder = TempDir::new().unwrap();
    let rows = (0..4000).map(|row| if row % 2 == 0 { "777,1\n".to_owned() } else { format!("{row},{}\n", row % 5) });
    fs::write(folder.path().join("facts.csv"), "shop,day\n".to_owned() + &rows.collect::<String>()).unwrap();
    for (key, flags) in [("shop", " --hide-values"), ("shop,day", "")] {
        assert_eq!(skewsim(&folder, &format!("profile facts.csv --key {key} --out .{flags}")).0, 0);
        let scenario = format!(
            "cluster = {{ executors = 8, cores = 4, memory = '8g' }}\nspark.spark.sql.autoBroadcastJoinThreshold = -1\n\
             tables.facts = {{ profile = 'facts.profile.json', rows = 1e8 }}\ntables.other.profile = 'facts.profile.json'\n\
             job = {{ from = 'facts', steps = [{{ op = 'join', with = 'other', on = '{key}', how = 'semi' }}] }}"
        );
        fs::write(folder.path().join("job.toml"), scenario).unwrap();
        let (_, out, error) = skewsim(&folder, "run job.toml --strategy salted-hot --no-files --format json");
        let result: serde_json::Value = serde_json::from_str(&out).unwrap_or_else(|_| panic!("{error}"));
        let row = result["strategies"].as_array().unwrap().iter().find(|row| row["strategy"] == "salted-hot").unwrap();
        let code = row["code"]["pyspark"].as_str().unwrap();
        assert!(code.contains("groupBy") && !code.contains("shop,day"), "{code}");
    }
}
