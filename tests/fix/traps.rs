//! What the generator prints for the traps that are not skew.

use proptest::prelude::*;
use skewsim::codegen::Code;
use skewsim::input::BUILT_INS;

use crate::code::{code, skeleton};

fn built_in(name: &str, strategy: &str) -> Code {
    code(BUILT_INS.iter().find(|built_in| built_in.name == name).unwrap().text, strategy)
}

fn job(fields: &str, steps: &str) -> String {
    format!(
        "job = {{ from = 't', steps = [{steps}] }}\n[tables.t]\nrows = 1e6\ncolumns = 4\n\
         keys.id = {{ distinct = 1000, hot = [0.3] }}\n{fields}"
    )
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part} in\n{text}");
    }
}

#[test]
fn the_pyspark_for_many_columns_does_not_grow_with_them() {
    for strategy in ["as-is", "one-select", "with-columns", "reduce", "temp-views", "struct", "transform"] {
        let Code { pyspark, sql } = built_in("column-loop", strategy);
        assert!(pyspark.contains("range(1, 601)") && pyspark.lines().count() < 25, "{pyspark}");
        assert_has(&sql, &[" AS added_1,", " AS added_600"]);
    }
}

#[test]
fn a_step_that_names_a_payload_reads_the_columns_that_were_selected_of_it() {
    let list = "{ op = 'aggregate', by = 'id', function = 'collect_list' }";
    let sql = code(&job("select = { columns = ['a', 'b c'] }", list), "as-is").sql;
    assert_has(&sql, &["SELECT id, a, `b c`\n", "collect_list(struct(a, `b c`))"]);
    assert!(!sql.contains("payload"), "{sql}");
}

#[test]
fn a_table_is_rewritten_under_a_name_that_the_job_does_not_use() {
    let steps = "{ op = 'filter', column = 'id', keep = 0.1 }, { op = 'join', with = 'T_sorted', on = 'id' }";
    let other = "[tables.T_sorted]\nrows = 10\nkeys.id = { distribution = 'unique' }";
    let Code { pyspark, sql } = code(&job(other, steps), "sort-table");
    assert_has(&pyspark, &[r#".saveAsTable("t_sorted_2")"#, r#"t = spark.table("t_sorted_2")"#]);
    assert_has(&sql, &["CREATE TABLE t_sorted_2 USING parquet AS", "FROM t_sorted_2\n"]);
}

#[test]
fn no_fix_overwrites_anything_or_holds_a_login() {
    for (name, strategy) in [("small-files", "compact"), ("jdbc-write", "jdbc-rewrite"), ("jdbc-read", "jdbc-bounds")] {
        let Code { pyspark, sql } = built_in(name, strategy);
        for line in pyspark.lines().chain(sql.lines()).map(str::to_lowercase) {
            assert!(!line.contains("overwrite") && !line.contains("replace table"), "{line}");
            assert!(!line.contains("password") || line.contains("os.environ[") || line.contains("${env:"), "{line}");
        }
    }
}

#[test]
fn each_driver_gets_its_own_option_for_many_row_inserts() {
    let costs = "costs = { round_trip = '1ms', row = '5us', byte = '1ns', rewritten_row = '1us' }";
    for (fields, expected) in [
        (String::new(), r#""reWriteBatchedInserts", "true""#),
        (format!("database = 'MySQL', {costs}"), r#""rewriteBatchedStatements", "true""#),
        (format!("database = 'dameng', {costs}"), "own option for many-row inserts"),
    ] {
        let scenario = job("", &format!("{{ op = 'write', jdbc = {{ {fields} }} }}"));
        assert_has(&code(&scenario, "jdbc-rewrite").pyspark, &[expected]);
    }
}

#[test]
fn only_a_new_partition_count_takes_a_new_checkpoint() {
    assert_has(&built_in("stream-state", "as-is").pyspark, &[r#""checkpointLocation", checkpoint_path"#, "1 second"]);
    assert_has(&built_in("stream-state", "state-partitions").pyspark, &[", new_checkpoint_path)"]);
}

#[test]
fn a_statement_that_is_broken_over_lines_keeps_its_import() {
    let fields = "generated = true\nkeys.a_rather_long_name_for_a_column = { distinct = 9 }";
    let pyspark = code(&job(fields, "{ op = 'window', by = 'a_rather_long_name_for_a_column' }"), "as-is").pyspark;
    assert_has(&pyspark, &["F.row_number().over(\n", "import Window"]);
}

#[test]
fn sql_says_what_it_cannot_do() {
    for name in ["column-loop", "python-udf", "wide-scan", "stream-state"] {
        let sql = built_in(name, "as-is").sql;
        assert!(sql.contains("-- SQL cannot ") || sql.contains("-- SQL has no "), "{sql}");
    }
}

#[test]
fn an_interval_is_copied_only_if_it_has_values() {
    let sql = built_in("range-join", "range-buckets").sql;
    let copies = "explode(IF(first_ip < end_ip, sequence(floor(first_ip / 40000), floor(end_ip / 40000)), NULL))";
    assert_has(&sql, &[copies, "floor(ip / 40000)", "first_ip <= ip AND ip < end_ip"]);
}

#[test]
fn a_database_gets_a_tables_name_in_its_own_quotes() {
    let scenario = job("jdbc = {}", "").replace("'t'", r#"'sales.a"; --'"#).replace(".t]", r#".'sales.a"; --']"#);
    let Code { pyspark, sql } = code(&scenario, "as-is");
    assert_has(&pyspark, &[r#""dbtable", "sales.\"a\"\"; --\"""#]);
    assert_has(&sql, &[r#"dbtable 'sales."a""\u003b --"'"#]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_name_within_a_payload_changes_what_the_code_does(name in r#"[ "'`\\;#.)(,*{é-]{1,8}"#) {
        let with_name = |name: &str| {
            let [start, kept] = ["x", "y"].map(|first| serde_json::to_string(&format!("{first} {name}")).unwrap());
            let fields = format!("select = {{ columns = [{kept}] }}\n[tables.spans]\nrows = 100\npayload = '16b'");
            let join = format!("{{ op = 'join', with = 'spans', column = 'id', between = [{start}, 'stop'] }}");
            code(&job(&fields, &format!("{{ op = 'udf' }}, {join}")), "range-buckets")
        };
        let (odd, plain) = (with_name(&name), with_name("z"));
        // A longer name may put a statement on several lines, within brackets.
        let calls = |code: &str| skeleton(code, '"').replace(['(', ')'], "");
        prop_assert_eq!(calls(&odd.pyspark), calls(&plain.pyspark));
        prop_assert_eq!(skeleton(&odd.sql, '`'), skeleton(&plain.sql, '`'));
    }
}
