//! No output names a user, a host or a path.

use std::fs;
use std::path::Path;

use super::{diagnose, fault, skewsim, stderr, stdout, text, text_of};

/// Everything that `diagnose` prints or saves for these logs, except bitmaps, which show what the SVG files do.
pub fn every_output(logs: &[&Path]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let saving = skewsim("diagnose").args(logs).args(["--out", "."]).current_dir(&folder).output().unwrap();
    assert!(saving.status.success(), "{}", stderr(&saving));
    let files = fs::read_dir(&folder).unwrap().filter_map(|file| fs::read_to_string(file.unwrap().path()).ok());
    let printed = [stdout(&saving), stderr(&saving), stdout(&diagnose(logs, "--format markdown"))];
    printed.into_iter().chain(files).collect()
}

#[test]
fn names_planted_all_over_a_log_reach_no_output() {
    let folder = tempfile::Builder::new().prefix("zebedee").tempdir().unwrap();
    let planted = |name: &str| {
        let mut text = text(name)
            .replace("redacted", "zebedee")
            .replace("127.0.0.1", "zebedee-1")
            .replace("localhost", "zebedee-1");
        for (after, secret) in [
            (r#""Stage Name":""#, "zebedee's "),
            (r#""Description":""#, "zebedee@example.com "),
            (r#""description":""#, "zebedee "),
            (r#""App Name":""#, "zebedee "),
            (r#""Spark Properties":{"#, r#""spark.hadoop.fs.s3a.secret.key":"zebedee","#),
            (r#""Properties":{"#, r#""spark.job.description":"zebedee","#),
            (r#""nodeName":"Range"#, " zebedee.orders"),
            (r#"hashpartitioning("#, "zebedee@example.com, "),
            (r#""simpleString":"Range "#, "s3://zebedee/orders "),
        ] {
            text = text.replace(after, &format!("{after}{secret}"));
        }
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        path
    };
    let [skew, host, failures] = ["skewed-bytes", "slow-host", "failures"].map(planted);
    for logs in [&[&*skew][..], &[&host], &[&failures], &[&failures, &skew]] {
        let output = every_output(logs);
        assert!(output.contains("evidence") && !output.contains("broken line"), "{logs:?}");
        assert_eq!(output.lines().find(|line| line.contains("zebedee")), None);
    }
}

#[test]
fn a_database_s_address_login_and_table_reach_no_output() {
    const URL: &str = "jdbc:postgresql://zebedee-1:5432/zebedee?user=zebedee&password=zebedee";
    let folder = tempfile::tempdir().unwrap();
    for (name, cause) in
        [("jdbc-one-task", "jdbc-one-task"), ("jdbc-bounds", "jdbc-bounds"), ("jdbc-row-writes", "jdbc-writes")]
    {
        let planted = text(&format!("traps/{name}"))
            .replace("*********(redacted)", URL)
            .replace("JDBCRelation(orders)", &format!("JDBCRelation((SELECT * FROM dblink('{URL}')) zebedee)"))
            .replace("dbtable=copied", "dbtable=zebedee")
            .replace(
                r#""Spark Properties":{"#,
                &format!(r#""Spark Properties":{{"spark.sql.catalog.db.url":"{URL}","#),
            );
        assert!(planted.matches(URL).count() > 1, "{name}");
        let path = folder.path().join("log");
        fs::write(&path, planted).unwrap();
        let output = every_output(&[&path]);
        assert!(output.contains(cause) && !output.contains("broken line"), "{name}");
        assert_eq!(output.lines().find(|line| line.contains("zebedee") || line.contains("jdbc:")), None);
    }
}

#[test]
fn a_literal_that_looks_like_a_key_column_reaches_no_report_or_fix() {
    let log = fault("literals.zstd");
    assert!(text_of(&log).contains("CANLIT1#12, x"));
    let mut output = every_output(&[&log]);
    for (command, flags) in [("run", "--no-files --format json"), ("explain", ""), ("new", "--from")] {
        let printed = skewsim(command).args(flags.split_whitespace()).arg(&log).output().unwrap();
        assert!(printed.status.success(), "{command}: {}", stderr(&printed));
        output += &(stdout(&printed) + &stderr(&printed));
    }
    assert_eq!(output.lines().find(|line| line.contains("CAN")), None);
}
