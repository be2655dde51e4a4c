//! What the generator prints.

use proptest::prelude::*;
use skewsim::analysis::{self, Options, Status};
use skewsim::codegen::Code;
use skewsim::input::BUILT_INS;
use tempfile::TempDir;

use crate::{load, skewsim};

const JOIN: &str = r#"{ op = "join", with = "customers", on = "id", how = "left" }"#;

fn scenario(steps: &str) -> String {
    format!(
        r#"
        cluster = {{ executors = 8, cores = 4, memory = "8g" }}
        spark = {{ "spark.sql.autoBroadcastJoinThreshold" = -1 }}
        job = {{ from = "orders", steps = [{steps}] }}
        [tables.orders]
        rows = 1e6
        payload = "50b"
        keys.id = {{ distinct = 1000, hot = [0.3], nulls = 0.2 }}
        keys.day = {{ type = "date", distinct = 30 }}
        [tables.customers]
        rows = 1000
        payload = "50b"
        keys.id = {{ distribution = "unique" }}
        "#
    )
}

pub fn code(scenario: &str, strategy: &str) -> Code {
    let options = Options { strategies: vec![strategy.to_owned()], salts: Some(8), ..Options::default() };
    analysis::compare(&load(scenario), &options).unwrap().outcome(strategy).unwrap().code.clone().unwrap()
}

#[test]
fn hot_keys_are_salted_and_only_their_matches_are_copied() {
    let Code { pyspark, sql } = code(&scenario(JOIN), "salted-hot");
    let expected = "\
WITH orders_salted AS (
  -- The salt is a hash of the row, not rand(), so a retried task cannot lose or repeat rows. Name
  -- the row's id in place of * if the query goes on to drop columns, or if one is a map or a
  -- variant.
  SELECT *, IF(id IS NULL OR id IN (0), CAST(pmod(xxhash64(*), 8) AS INT), 0) AS skew_salt
  FROM orders
), customers_copied AS (
  SELECT *, explode(sequence(0, IF(id IS NULL OR id IN (0), 7, 0))) AS skew_salt
  FROM customers
)
SELECT * EXCEPT (skew_salt)
FROM orders_salted
LEFT JOIN customers_copied USING (id, skew_salt);
";
    assert_eq!(sql, expected);
    let last = r#"result = orders_salted.join(customers_copied, ["id", "skew_salt"], "left").drop("skew_salt")"#;
    assert_eq!(pyspark.lines().last(), Some(last));
}

#[test]
fn sql_for_spark_3_5_lists_its_columns() {
    let sql = code(&format!("spark_version = \"3.5\"\n{}", scenario(JOIN)), "salted").sql;
    assert!(sql.contains("\nSELECT id, day, orders_payload, customers_payload\n"), "{sql}");
}

#[test]
fn a_salt_reads_no_column_that_the_job_prunes() {
    let sql =
        code(&scenario(&format!(r#"{JOIN}, {{ op = "aggregate", by = "day", function = "count" }}"#)), "salted").sql;
    assert!(sql.contains("xxhash64(id, day, monotonically_increasing_id())"), "{sql}");
}

#[test]
fn a_salt_reads_no_value_that_a_retry_could_change() {
    let sql = code(&scenario(&format!(r#"{{ op = "window", by = "day" }}, {JOIN}"#)), "salted").sql;
    assert!(sql.contains("xxhash64(* EXCEPT (row_number))"), "{sql}");
}

#[test]
fn an_average_in_two_phases_weighs_each_salt_by_its_rows() {
    let sql = code(&scenario(r#"{ op = "aggregate", by = "day", function = "avg", of = "id" }"#), "two-phase").sql;
    assert!(sql.contains("sum(CAST(id AS DOUBLE)) AS avg, count(id) AS avg_rows"), "{sql}");
    assert!(sql.contains("try_divide(sum(avg), sum(avg_rows)) AS avg"), "{sql}");
}

#[test]
fn a_distinct_count_in_two_phases_is_salted_by_its_value() {
    let steps = r#"{ op = "aggregate", by = "id", function = "count_distinct", of = "day", map_side = false }"#;
    let sql = code(&scenario(steps), "two-phase").sql;
    assert!(sql.contains("pmod(xxhash64(day), 8)") && sql.contains("sum(count_distinct)"), "{sql}");
}

#[test]
fn every_strategy_that_applies_has_code_that_fits_a_terminal() {
    for built_in in BUILT_INS {
        for outcome in analysis::compare(&load(built_in.text), &Options::default()).unwrap().outcomes {
            assert_eq!(outcome.code.is_none(), outcome.status == Status::NotApplicable);
            for line in outcome.code.iter().flat_map(|code| code.pyspark.lines()) {
                assert!(line.len() <= 120, "{} {}: {line}", built_in.name, outcome.strategy);
            }
        }
    }
}

#[test]
fn run_shows_the_winners_code_and_saves_the_rest() {
    let folder = TempDir::new().unwrap();
    let (_, out, _) = skewsim(&folder, "run null-keys --strategy spread-nulls,naive --no-charts --out here");
    assert!(out.contains("\nresult = clicks_salted.join(users_salted, "), "{out}");
    let [fixes, result] =
        ["fixes.md", "result.json"].map(|name| std::fs::read_to_string(folder.path().join("here").join(name)).unwrap());
    let result: serde_json::Value = serde_json::from_str(&result).unwrap();
    for strategy in result["strategies"].as_array().unwrap() {
        for language in ["pyspark", "sql"] {
            assert!(fixes.contains(strategy["code"][language].as_str().unwrap()));
        }
    }
}

/// The code without its layout, and without what stands in quotes.
pub fn skeleton(code: &str, quote: char) -> String {
    let (mut kept, mut characters, mut inside) = (String::new(), code.chars(), false);
    while let Some(c) = characters.next() {
        match c {
            '\\' if inside && quote == '"' => drop(characters.next()),
            _ if c == quote => inside = !inside,
            _ if !inside && !c.is_whitespace() && c != ',' => kept.push(c),
            _ => {}
        }
    }
    kept
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_column_name_changes_what_the_code_does(name in r#"[ "'`\\;#.)(,*é-]{1,8}"#) {
        let with_key = |name: &str| {
            let name = serde_json::to_string(&format!("x {name}")).unwrap();
            code(&scenario(JOIN).replace("keys.id", &format!("keys.{name}")).replace("\"id\"", &name), "broadcast-hot")
        };
        let (odd, plain) = (with_key(&name), with_key("y"));
        prop_assert_eq!(skeleton(&odd.pyspark, '"'), skeleton(&plain.pyspark, '"'));
        prop_assert_eq!(skeleton(&odd.sql, '`'), skeleton(&plain.sql, '`'));
    }
}

#[test]
fn a_fix_for_a_log_finds_its_hot_keys_by_a_query() {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/logs/skewed-records.zstd");
    let job = skewsim::input::load(log, &Default::default()).unwrap();
    let comparison = analysis::compare(&job, &Options::default()).unwrap();
    let code = |strategy| comparison.outcome(strategy).unwrap().code.clone();
    assert_eq!(code("as-is"), None);
    assert!(code("naive").unwrap().sql.lines().all(|line| line.starts_with("SET ")));
    let pyspark = code("salted-hot").unwrap().pyspark;
    assert_eq!(pyspark.matches(r#"F.col("customer_id").isin(hot_keys)"#).count(), 2, "{pyspark}");
}

#[test]
fn a_stand_in_for_two_columns_is_printed_as_both() {
    let mut job = load(&scenario(JOIN).replace("keys.id", "keys.'shop,till'").replace("\"id\"", "\"shop,till\""));
    job.stand_ins.insert("shop,till".to_owned());
    let comparison = analysis::compare(&job, &Options::default()).unwrap();
    for (strategy, keys) in [("salted-hot", "(shop, till, skew_salt)"), ("broadcast-hot", "(shop, till)")] {
        let sql = &comparison.outcome(strategy).unwrap().code.as_ref().unwrap().sql;
        assert!(sql.contains(&format!("USING {keys}")) && sql.contains("SELECT shop FROM orders"), "{sql}");
        assert!(!sql.contains(" IN ("), "{sql}");
    }
}
