//! The traps that are not skew: what Spark skips, counts and refuses.

use std::path::Path;

use skewsim::analysis::Status;
use skewsim::input::{self, Changes};
use skewsim::run::{Pace, Run, Verdict};
use skewsim::sim::Simulator;

use crate::{compare, load};

fn scenario(table: &str, steps: &str) -> String {
    format!(
        "cluster = {{ executors = 1, cores = 2, memory = '6g' }}\n\
         tables.ranges = {{ rows = 2000, partitions = 2, payload = '16b' }}\n\
         job = {{ from = 't', steps = [{steps}] }}\n[tables.t]\n{table}"
    )
}

fn run(table: &str, steps: &str) -> Run {
    Simulator::default().run(&load(&scenario(table, steps)))
}

fn work(run: &Run, cost: &str) -> f64 {
    run.stages.iter().filter_map(|stage| stage.work.get(cost)).sum::<f64>().round()
}

fn tasks(run: &Run) -> Vec<usize> {
    run.stages.iter().map(|stage| stage.tasks.len()).collect()
}

const WIDE: &str = "rows = 1e6\ncolumns = 100\nfiles = { count = 20, size = '38m' }\nkeys.day.distinct = 20\n";
const RANGE: &str = "{ op = 'filter', column = 'day', keep = 0.05";
const PLAIN: &str = "rows = 1e6\npartitions = 8\npayload = '64b'\nkeys.id.distinct = 10_000\n";

#[test]
fn a_filter_skips_rows_only_if_the_layout_allows_and_spark_can_see_it() {
    for (layout, filter, scanned, count) in [
        ("", "", 1e6, 7),
        ("sorted_by = 'day'", "", 5e4, 7),
        ("partitioned_by = 'day'", "", 5e4, 2),
        ("partitioned_by = 'day'", ", udf = 'jvm'", 1e6, 7),
        ("partitioned_by = 'day'", ", udf = 'builtin'", 5e4, 2),
        ("partitioned_by = 'day'\nrdd = 'jvm'", "", 1e6, 7),
    ] {
        let run = run(&format!("{WIDE}{layout}"), &format!("{RANGE}{filter} }}"));
        assert_eq!(
            (work(&run, "columnar_row"), tasks(&run), run.result_rows.0),
            (scanned, vec![count], 50_000),
            "{layout}{filter}"
        );
    }
}

#[test]
fn without_pushdown_folders_are_still_skipped_but_row_groups_are_not() {
    let scanned = ["sorted_by", "partitioned_by"].map(|layout| {
        let table = format!("{WIDE}{layout} = 'day'\n[spark]\n'spark.sql.parquet.filterPushdown' = false");
        work(&run(&table, &format!("{RANGE} }}")), "columnar_row")
    });
    assert_eq!(scanned, [1e6, 5e4]);
}

#[test]
fn an_rdd_reads_the_columns_that_the_job_drops() {
    let values = |more: &str| work(&run(&format!("{WIDE}{more}"), ""), "scan_value");
    assert_eq!(values("select.columns = 2\nrdd = 'jvm'"), values(""));
    assert!(values("select.columns = 2") < values("") / 10.0);
}

#[test]
fn a_job_lists_the_folders_once_there_are_over_32() {
    let stages = |folders: u32| {
        let table = format!(
            "rows = 8e6\nfiles = {{ count = 4000, size = '64k' }}\npartitioned_by = 'day'\nkeys.day.distinct = {folders}"
        );
        tasks(&run(&table, ""))
    };
    assert_eq!([stages(32), stages(400)], [vec![125], vec![400, 125]]);
}

#[test]
fn each_task_writes_a_file_for_each_folder() {
    let table = "rows = 5e5\npartitions = 16\nkeys.day.distinct = 10";
    let before = [
        "",
        "{ op = 'coalesce', partitions = 2 },",
        "{ op = 'repartition', partitions = 8 },",
        "{ op = 'rebalance', by = 'day' },",
    ];
    let files = before.map(|step| run(table, &format!("{step}{{ op = 'write', by = 'day' }}")).files_written);
    assert_eq!(files, [160, 20, 80, 10]);
}

#[test]
fn a_udf_that_nothing_reads_never_runs_and_neighbours_share_a_worker() {
    let udf = "{ op = 'udf', udf = 'pickled' },";
    let counts = [format!("{udf}{{ op = 'aggregate', function = 'count' }}"), udf.to_owned(), udf.repeat(3)];
    assert_eq!(counts.map(|steps| work(&run(PLAIN, &steps), "python_task")), [0.0, 8.0, 8.0]);
}

#[test]
fn a_cold_start_costs_each_slot_once() {
    let starts = ["false", "true"].map(|cold| {
        let run = run(PLAIN, &format!("{{ op = 'udf', udf = 'pickled', cold = {cold} }}"));
        [work(&run, "python_daemon"), work(&run, "python_worker")]
    });
    assert_eq!(starts, [[0.0; 2], [2.0; 2]]);
}

#[test]
fn a_salt_on_the_hot_key_alone_leaves_the_other_groups_whole() {
    let shuffled = |hot: &str, strategy: &str| {
        let job = load(&scenario(&format!("{PLAIN}{hot}"), "{ op = 'aggregate', by = 'id' }"));
        let comparison = compare(&job, &[strategy], Some(16));
        let outcome = comparison.outcomes.iter().find(|outcome| outcome.strategy == strategy).unwrap();
        outcome.run.as_ref().map(|run| run.shuffled_rows().0)
    };
    let [all, hot] = ["two-phase", "two-phase-hot"].map(|strategy| shuffled("keys.id.hot = [0.2]", strategy).unwrap());
    // 8 tasks each emit 9,999 keys and 16 salts, and the second phase each key once more.
    assert!(hot.abs_diff(8 * 10_015 + 10_000) < 50 && all > 5 * hot, "{hot}, {all}");
    assert_eq!(shuffled("", "two-phase-hot"), None);
}

#[test]
fn rewritten_inserts_gain_only_in_large_batches() {
    let gain = |size: u32| {
        let [plain, rewritten] = [false, true].map(|rewrite| {
            let step = format!("{{ op = 'write', jdbc = {{ batch_size = {size}, rewrite_inserts = {rewrite} }} }}");
            run(PLAIN, &step).times.job.0
        });
        plain / rewritten
    };
    assert!(gain(20) < 1.2 && gain(2000) > 1.4, "{}, {}", gain(20), gain(2000));
}

#[test]
fn opaque_work_is_never_offered_a_faster_language() {
    let comparison = compare(&load(&scenario(PLAIN, "{ op = 'udf' }")), &["udf-builtin", "udf-pickled"], None);
    let status = |name: &str| comparison.outcomes.iter().find(|outcome| outcome.strategy == name).unwrap().status;
    assert_eq!([status("udf-builtin"), status("udf-pickled")], [Status::NotApplicable, Status::Ok]);
}

#[test]
fn a_column_loop_costs_the_driver_and_not_the_tasks() {
    let [looped, selected] =
        ["loop", "select"].map(|style| run(PLAIN, &format!("{{ op = 'columns', count = 500, style = '{style}' }}")));
    assert!((looped.times.job.0 / selected.times.job.0 - 1.0).abs() < 1e-9);
    assert!(looped.times.wall.0 > 3.0 * selected.times.wall.0);
}

#[test]
fn a_top_k_filter_shuffles_k_rows_of_each_task_up_to_sparks_threshold() {
    let shuffled = |top: u32| {
        let run = run(PLAIN, &format!("{{ op = 'window', top = {top} }}"));
        (run.shuffled_rows().0, run.result_rows.0)
    };
    assert_eq!([shuffled(10), shuffled(1001)], [(80, 10), (1_000_000, 1001)]);
}

#[test]
fn a_result_changes_only_with_the_scenarios_leave() {
    for (step, leave, strategy) in [
        ("op = 'window'", "allow_top = 5", "top-k"),
        ("op = 'window'", "allow_by = 'id'", "partitioned-window"),
        ("op = 'aggregate', function = 'collect_list'", "allow_chunks = true", "two-level"),
    ] {
        let statuses = [format!("{{ {step} }}"), format!("{{ {step}, {leave} }}")].map(|step| {
            let comparison = compare(&load(&scenario(PLAIN, &step)), &[strategy], None);
            comparison.outcomes.iter().find(|outcome| outcome.strategy == strategy).unwrap().status
        });
        assert_eq!(statuses, [Status::NotApplicable, Status::Ok], "{strategy}");
    }
}

#[test]
fn a_range_join_gets_the_operator_and_the_tasks_that_spark_gives_it() {
    let table = "rows = 5e4\npartitions = 2\nkeys.x.distinct = 2e6";
    for (how, threshold, more, operator, count) in [
        ("inner", "10m", "", "BroadcastNestedLoopJoin", 4),
        ("left", "-1", "", "BroadcastNestedLoopJoin", 4),
        ("inner", "-1", "", "CartesianProduct", 4),
        ("full", "10m", "", "BroadcastNestedLoopJoin", 7),
        ("inner", "10m", ", bucketed = true", "BroadcastHashJoin", 4),
    ] {
        let step =
            format!("{{ op = 'join', with = 'ranges', column = 'x', between = ['a', 'b'], how = '{how}'{more} }}");
        let run = run(&format!("{table}\n[spark]\nspark.sql.autoBroadcastJoinThreshold = '{threshold}'"), &step);
        assert_eq!(
            (run.joins[0].algorithm.to_string(), run.tasks().count(), run.result_rows.0),
            (operator.to_owned(), count, 50_000)
        );
    }
}

#[test]
fn jdbc_bounds_set_the_strides_and_filter_nothing() {
    let most = |upper: u32| {
        let table = format!(
            "rows = 2e6\nkeys.id = {{ distribution = 'unique', offset = 1 }}\n\
             jdbc = {{ partitionColumn = 'id', lowerBound = 1, upperBound = {upper}, numPartitions = 10 }}"
        );
        let run = run(&table, "");
        assert_eq!(run.result_rows.0, 2_000_000);
        run.decisions
            .iter()
            .find_map(|own| if let Verdict::Strided { most, .. } = own.verdict { Some(most.0) } else { None })
    };
    assert_eq!([2_000_000, 100_000_000, 200_000].map(most), [200_004, 2_000_000, 1_820_004].map(Some));
}

#[test]
fn another_database_is_priced_by_the_users_figures() {
    let costs = "database = 'Dameng', fetch_size = 10, costs = { round_trip = '10ms', row = '1ms' }";
    let time = run(&format!("rows = 1e5\nkeys.id.distinct = 9\njdbc = {{ {costs} }}"), "").times.job.0;
    assert!((time / 200.0 - 1.0).abs() < 0.03, "{time}");
}

#[test]
fn state_keeps_aqe_away_and_a_slow_batch_builds_a_backlog() {
    let pace = |trigger: &str, cpu: &str| {
        let run =
            run(&format!("{PLAIN}trigger = '{trigger}'"), &format!("{{ op = 'aggregate', by = 'id', cpu = '{cpu}' }}"));
        assert_eq!(tasks(&run), [8, 200]);
        run.decisions
            .iter()
            .find_map(|own| if let Verdict::Triggered { pace, .. } = own.verdict { Some(pace) } else { None })
    };
    assert_eq!(pace("60s", "0s"), Some(Pace::KeepsUp));
    assert!(matches!(pace("1s", "0s"), Some(Pace::Settles { .. })));
    assert!(matches!(pace("1s", "1ms"), Some(Pace::FallsBehind { .. })));
}

#[test]
fn what_spark_refuses_or_the_model_cannot_price_is_named() {
    for (table, step, cause) in [
        ("jdbc.database = 'dameng'", "", "yours to supply"),
        ("jdbc.partition_column = 'id'", "", "all of `partition_column`"),
        (
            "jdbc = { partitionColumn = 'name', lowerBound = 1, upperBound = 9, numPartitions = 2 }",
            "",
            "`name` is string",
        ),
        (
            "jdbc = { partitionColumn = 'id', lowerBound = 9, upperBound = 1, numPartitions = 2 }",
            "",
            "over `upper_bound`",
        ),
        ("jdbc.batch_size = 5", "", "a JDBC read takes no `batch_size`"),
        ("trigger = '1s'", "{ op = 'window' }", "numbers no rows"),
        ("trigger = '1s'", "{ op = 'aggregate', by = 'id' }, { op = 'aggregate' }", "second aggregate"),
        ("columns = 3\nselect.columns = 4", "", "from 1 to 3"),
        ("", "{ op = 'columns', count = 9, style = 'struct' }", "no condition"),
        (
            "",
            "{ op = 'join', with = 'ranges', column = 'id', between = ['a', 'b'], how = 'full', bucketed = true }",
            "unmatched",
        ),
    ] {
        let table = format!(
            "rows = 9\npayload = '9b'\nkeys.id.distinct = 9\nkeys.name = {{ type = 'string', distinct = 9 }}\n{table}"
        );
        let refusal =
            input::from_toml(&scenario(&table, step), Path::new("test.toml"), &Changes::default()).unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}
