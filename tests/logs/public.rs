//! Public logs of many Spark versions and platforms, in a folder with an `index.csv` of their expected totals.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs};

use super::partial::assert_is_no_whole_run;
use super::privacy::every_output;
use super::{json, read, text_of};

const FACTS: [&str; 6] = [
    "task_end_events",
    "successful_tasks",
    "completed_stage_attempts",
    "shuffle_bytes_written",
    "app_duration_ms",
    "peak_executor_cores",
];

fn logs() -> Vec<(PathBuf, BTreeMap<String, String>)> {
    let folder = PathBuf::from(env::var_os("SKEWSIM_EVENTLOGS").expect("SKEWSIM_EVENTLOGS")).canonicalize().unwrap();
    let mut index = csv::Reader::from_path(folder.join("index.csv")).unwrap();
    let rows = index.deserialize::<BTreeMap<String, String>>().map(Result::unwrap);
    let logs: Vec<_> = rows.map(|row| (folder.join(&row["file"]), row)).collect();
    assert!(!logs.is_empty());
    logs
}

#[test]
#[ignore = "needs the public logs in SKEWSIM_EVENTLOGS"]
fn every_public_log_gives_its_known_totals() {
    for (log, row) in logs() {
        let observed = &json(&[&log])["observed"];
        for fact in FACTS {
            assert_eq!(observed[fact].as_u64(), row[fact].parse().ok(), "{fact} of {}", log.display());
        }
    }
}

#[test]
#[ignore = "needs the public logs in SKEWSIM_EVENTLOGS"]
fn a_log_saved_again_with_spaces_gives_the_same_application() {
    for (log, _) in logs() {
        let text = text_of(&log);
        assert!(read(&text) == read(text.replace("{\"Event\":", "{ \"Event\":")), "{}", log.display());
    }
}

/// The users, hosts, names, paths and addresses in a log.
fn private_words(text: &str) -> BTreeSet<&str> {
    const FIELDS: [&str; 7] = ["User", "user.name", "Host", "spark.driver.host", "App Name", "user.home", "user.dir"];
    let mut words = BTreeSet::new();
    for field in FIELDS {
        words.extend(text.split(&format!("\"{field}\":\"")).skip(1).filter_map(|rest| rest.split('"').next()));
    }
    let tokens = text.split(|c: char| !(c.is_alphanumeric() || "/@._-".contains(c)));
    words.extend(tokens.filter(|token| token.len() > 6 && token.contains(['/', '@'])));
    // Some clusters run as the user `spark`.
    words.retain(|word| word.len() > 2 && *word != "spark");
    words
}

#[test]
#[ignore = "needs the public logs in SKEWSIM_EVENTLOGS"]
fn no_output_of_a_public_log_has_its_users_hosts_or_paths() {
    for (log, _) in logs() {
        let text = text_of(&log);
        // The log's own name is the user's choice, and is shown.
        let output = every_output(&[&log]).replace(&skewsim::eventlog::name(log.to_str().unwrap()), "");
        // The page's style sheet has this selector.
        let output = output.replace(":root", "");
        let words = private_words(&text);
        assert!(words.len() > 3, "{}", log.display());
        for word in words {
            let stands_alone = |(at, _): (usize, &str)| {
                !output[..at].ends_with(char::is_alphanumeric)
                    && !output[at + word.len()..].starts_with(char::is_alphanumeric)
            };
            assert!(
                !output.contains(word) || !output.match_indices(word).any(stands_alone),
                "`{word}` of {}",
                log.display()
            );
        }
    }
}

#[test]
#[ignore = "needs the public logs in SKEWSIM_EVENTLOGS"]
fn a_truncated_or_halved_public_log_is_incomplete() {
    let named = |start: &str| logs().into_iter().find(|(_, row)| row["file"].starts_with(start)).unwrap().0;
    assert_is_no_whole_run(&named("truncated_eventlog"), "incomplete", "incomplete");
    let (folder, whole) = (tempfile::tempdir().unwrap(), named("nds_q72"));
    for bytes in [fs::read(&whole).unwrap(), text_of(&whole).into_bytes()] {
        fs::write(folder.path().join("half"), &bytes[..bytes.len() / 2]).unwrap();
        assert_is_no_whole_run(&folder.path().join("half"), "incomplete", "incomplete");
    }
}
