//! Settings mean what they mean in Spark.

use std::fs;

use proptest::prelude::*;
use skewsim::input::{self, Changes};
use skewsim::sim::Simulator;
use skewsim::spark::Conf;
use skewsim::units::Bytes;
use skewsim::workload::Workload;

use crate::command_line::skewsim;
use crate::{compare, data, load};

const DYNAMIC: &str = "spark.dynamicAllocation.enabled true\n";

fn with_properties(text: &str) -> Result<Workload, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let changes = Changes { properties_file: Some(file.path().to_owned()), ..Changes::default() };
    input::load(data("faults/dynamic.toml").to_str().unwrap(), &changes).map_err(|problem| problem.to_string())
}

fn fault(name: &str) -> String {
    fs::read_to_string(data("faults").join(name)).unwrap()
}

#[test]
fn only_max_executors_caps_dynamic_allocation() {
    let executors = |text: &str| {
        let mut job = with_properties(text).unwrap();
        Changes { scales: vec!["20".parse().unwrap()], ..Changes::default() }.apply(&mut job).unwrap();
        (job.conf.first_executors(), Simulator::default().run(&job).executors)
    };
    assert_eq!(executors(&fault("dynamic.conf")), (20, 200));
    assert_eq!(executors(&format!("{}spark.executor.instances 30", fault("dynamic.conf"))), (30, 200));
    assert_eq!(
        executors(&format!("{DYNAMIC}spark.executor.instances 3\nspark.dynamicAllocation.maxExecutors 7")),
        (3, 7)
    );
    assert!(executors(&format!("{DYNAMIC}spark.executor.instances 3")).1 > 200);
    assert_eq!(executors("spark.executor.instances 3\nspark.dynamicAllocation.maxExecutors 7").1, 3);
}

#[test]
fn a_short_job_is_priced_at_the_executors_that_it_gets_in_time() {
    let job = with_properties(&fault("dynamic.conf")).unwrap();
    let comparison = compare(&job, &["as-is"], None);
    assert_eq!(comparison.notes, ["dynamic allocation starts with 20 and can grow to 200 executors"]);
    let folder = tempfile::tempdir().unwrap();
    for name in ["dynamic.toml", "dynamic.conf"] {
        fs::write(folder.path().join(name), fault(name)).unwrap();
    }
    let line = "plan dynamic.toml --properties-file dynamic.conf --deadline 1m --strategy as-is --no-files";
    let (_, _, notes) = skewsim(&folder, line);
    let peak = comparison.as_is().unwrap().finished().unwrap().executors;
    let (_, out, swept) =
        skewsim(&folder, &line.replace("plan", "sweep").replace("--deadline 1m", "--vary executors=50..800:x2"));
    assert!(swept.contains("only the first count") && !out.contains("knee"), "{out}{swept}");
    assert!((20..40).contains(&peak) && notes.contains(&format!("its peak, {peak} executors")), "{notes}");
}

#[test]
fn a_first_count_over_the_cap_is_cut_down_with_a_note() {
    let job = with_properties(&format!("{DYNAMIC}--num-executors 9\nspark.dynamicAllocation.maxExecutors 7")).unwrap();
    let comparison = compare(&job, &["as-is"], None);
    assert!(comparison.executors == 7 && comparison.notes[0].contains("refuses on YARN"), "{:?}", comparison.notes);
}

#[test]
fn pasted_flags_are_applied() {
    for text in [
        &fault("submit-flags.conf"),
        "spark-submit —executor-memory 8g –-conf “spark.sql.shuffle.partitions=800” job.py",
        "–executor-memory 8g\n–conf spark.sql.shuffle.partitions=800",
        "spark-submit --master yarn \\\n  --executor-memory=8g \\\n  --conf \"spark.sql.shuffle.partitions=800\" \\\n  job.py --executor-memory-of-mine 1",
        "--executor-memory 8g -c 'spark.sql.shuffle.partitions=800'\r\nspark.executor.memory 2g\r\n",
    ] {
        let conf = with_properties(text).unwrap().conf;
        assert_eq!((conf.shuffle_partitions, conf.executor_memory), (800, Bytes::mib(8192)), "{text}");
    }
}

#[test]
fn a_setting_that_would_not_take_effect_is_refused_with_the_cause() {
    for (text, cause) in [
        ("SET spark.sql.shuffle.partitions=800;", "not in the form of a properties file"),
        (r#"spark.conf.set("spark.sql.shuffle.partitions", 800)"#, "not in the form of a properties file"),
        (r#"  "spark.sql.shuffle.partitions": "800","#, "not in the form of a properties file"),
        ("spark-submit job.py --executor-memory 8g", "stands after the application"),
        ("spark-submit job.py --executor-memory=8g", "stands after the application"),
        (r#"export PYSPARK_SUBMIT_ARGS="--num-executors 10 pyspark-shell""#, "has `spark.executor.instances`"),
        (r#""--executor-cores", "2","#, "has `spark.executor.cores`"),
        (r#"{"numExecutors": 10}"#, "has `spark.executor.instances`"),
        ("--executor-memroy 8g", "did you mean `--executor-memory`"),
        ("--conf 'spark.sql.shuffle.partitions=800", "quote"),
        ("--conf spark.sql.shuffle.partitions", "needs KEY=VALUE"),
    ] {
        let message = with_properties(text).unwrap_err();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

fn in_version(version: &str, table: &str, steps: &str) -> Workload {
    load(&format!(
        "spark_version = '{version}'\njob = {{ from = 't', steps = [{steps}] }}\n[tables.t]\nrows = 1e5\n{table}"
    ))
}

#[test]
fn the_fetch_size_and_arrow_udfs_became_defaults_in_4_2() {
    for (version, is_new) in [("3.5", false), ("4.0", false), ("4.1.2", false), ("4.2", true), ("4", true)] {
        let job = in_version(version, "payload = '20b'\njdbc = { latency = '1ms' }", "{ op = 'udf' }");
        let read = job.tables()[0].access.jdbc().unwrap().clone();
        assert_eq!(read.rows_per_fetch(job.conf.version), if is_new { 1000 } else { 0 }, "{version}");
        let run = Simulator::default().run(&job);
        assert_eq!(run.stages[0].work.contains_key("arrow_row"), is_new, "{version}");
    }
}

#[test]
fn a_default_follows_the_minor_version_and_a_given_value_stays() {
    let conf = |version: &str| Conf::new(version.parse().unwrap());
    assert_eq!(["3.5", "4.2", "4.3"].map(|version| conf(version).sort_aggregation), [false, false, true]);
    assert_eq!(["3.5", "4.0"].map(|version| conf(version).speculation_rule()), [(0.75, 1.5), (0.9, 3.0)]);
    let mut given = conf("4.3");
    given.set("spark.sql.execution.replaceHashWithSortAgg", "true").unwrap();
    given.move_to("4.0".parse().unwrap());
    assert!(given.sort_aggregation);
    given.set("spark.sql.maxBroadcastTableSize", "1g").unwrap();
    assert!(given.ignored.contains("spark.sql.maxBroadcastTableSize"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn flags_give_what_the_same_properties_do(
        (partitions, executors, gigabytes) in (1..5000u32, 1..500u32, 1..64u32),
        between in prop::sample::select(&[" ", "\n", " \\\n    ", "\r\n"]),
        equals in prop::sample::select(&[" ", "="]),
        quote in prop::sample::select(&["", "'", "\""]),
    ) {
        let plain = format!("spark.sql.shuffle.partitions {partitions}\nspark.executor.instances {executors}\nspark.executor.memory {gigabytes}g");
        let flags = [
            format!("--conf{equals}{quote}spark.sql.shuffle.partitions={partitions}{quote}"),
            format!("--num-executors{equals}{executors}"),
            format!("--executor-memory{equals}{quote}{gigabytes}g{quote}"),
        ];
        prop_assert_eq!(with_properties(&flags.join(between)).unwrap().conf, with_properties(&plain).unwrap().conf);
    }
}
