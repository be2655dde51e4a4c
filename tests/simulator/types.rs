//! Keys have Spark's types.

use std::fs;

use skewsim::input::{self, Changes};
use skewsim::sim::Simulator;

use crate::{compare, data, load};

#[test]
fn a_decimal_has_up_to_38_digits() {
    let scenario = fs::read_to_string(data("faults/wide-decimal.toml")).unwrap();
    let refusal = |text: &str| input::from_toml(text, "t.toml".as_ref(), &Changes::default()).unwrap_err().to_string();
    assert!(refusal(&scenario).contains("Spark casts both to double"), "{}", refusal(&scenario));
    for other in ["decimal(20,0)", "decimal(38,0)", "long"] {
        let run = Simulator::default().run(&load(&scenario.replace("\"string\"", &format!("'{other}'"))));
        assert_eq!(run.result_rows.0, 890_000, "{other}");
    }
    assert!(refusal(&scenario.replace("(20,0)", "(39,0)")).contains("38"));
    assert!(refusal(&scenario.replace("(20,0)", "(18,0)")).contains("18"));
}

/// The code of a hot-key fix for a histogram in which `hot` has nearly all of the rows.
fn salted_hot(kind: &str, hot: &str, other: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.json"), format!(r#"[["{hot}", 9e8], ["{other}", 1e3], [null, 1]]"#)).unwrap();
    fs::write(folder.path().join("once.json"), format!(r#"[["{hot}", 1], ["{other}", 1]]"#)).unwrap();
    let scenario = format!(
        "cluster = {{ executors = 8, cores = 4 }}\nspark.spark.sql.autoBroadcastJoinThreshold = -1\n\
         tables.a = {{ payload = '50b', keys.k = {{ type = '{kind}', histogram = 'k.json' }} }}\n\
         tables.b.keys.k = {{ type = '{kind}', histogram = 'once.json' }}\n\
         job = {{ from = 'a', steps = [{{ op = 'join', with = 'b', on = 'k' }}] }}"
    );
    let job = input::from_toml(&scenario, &folder.path().join("t.toml"), &Changes::default()).unwrap();
    compare(&job, &["salted-hot"], Some(4)).outcome("salted-hot").unwrap().code.clone().unwrap().sql
}

#[test]
fn a_hot_key_is_printed_in_its_own_type() {
    let wide = "9".repeat(38);
    assert!(salted_hot("decimal(38,0)", &wide, "1").contains(&wide));
    let sql = salted_hot("timestamp_ntz", "2024-03-10 02:30:00", "2024-03-11 00:00:00");
    assert!(sql.contains("CAST('2024-03-10T02:30:00' AS TIMESTAMP_NTZ)") && !sql.contains("00Z"), "{sql}");
    assert!(salted_hot("timestamp", "2024-03-10 02:30:00", "2024-03-11 00:00:00").contains("02:30:00Z"));
}
