//! Files from Spark, pandas and DuckDB, against what Spark makes of them.

use std::collections::BTreeMap;

use serde::Deserialize;
use skewsim::profile::{KeyProfile, Profile};
use skewsim::spark::value::KeyType;

use super::*;

#[derive(Deserialize)]
struct Table {
    path: String,
    rows: u64,
    keys: BTreeMap<String, Key>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Key {
    types: Vec<String>,
    counts_and_hashes: Vec<(u64, i32)>,
}

fn expected() -> Vec<Table> {
    let text = fs::read_to_string(fixture("expected.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn assert_agrees(own: &KeyProfile, sparks: &Key, rows: u64, context: &str) {
    let types = |names: &[String]| names.iter().map(|name| name.parse().unwrap()).collect::<Vec<KeyType>>();
    let mut counts_and_hashes: Vec<_> = own.top.iter().map(|top| (top.count, top.hash)).collect();
    counts_and_hashes.sort_unstable();
    assert_eq!((types(&own.types), &counts_and_hashes), (types(&sparks.types), &sparks.counts_and_hashes), "{context}");
    let filled: u64 = counts_and_hashes.iter().map(|(count, _)| count).sum();
    assert_eq!((own.nulls, own.distinct), (rows - filled, counts_and_hashes.len() as u64), "{context}");
}

#[test]
fn every_writer_s_files_give_sparks_types_counts_and_hashes() {
    let tables = expected();
    assert!(tables.len() >= 20);
    for table in tables {
        let keys: Vec<&str> = table.keys.keys().map(String::as_str).collect();
        let profile = measure(&request(fixture(&table.path), &keys)).unwrap_or_else(|problem| panic!("{problem}"));
        assert_eq!(profile.rows, table.rows, "{}", table.path);
        for (name, sparks) in &table.keys {
            assert_agrees(&profile.keys[name], sparks, table.rows, &format!("{name} of {}", table.path));
        }
    }
}

#[test]
fn the_query_s_result_agrees_with_spark_and_loads_with_its_hashes() {
    let table = expected().into_iter().find(|table| table.path == "spark/default").unwrap();
    let saved = fixture("query/text/part-00000-c000.txt");
    let profile: Profile = serde_json::from_slice(&fs::read(&saved).unwrap()).unwrap();
    assert_eq!((profile.name.as_str(), profile.rows), ("it's ${x}", table.rows));
    let loaded = scenarios::table_of(&saved).unwrap();
    for (name, key) in &loaded.keys {
        assert_agrees(&profile.keys[name], &table.keys[name], table.rows, name);
        assert_eq!(scenarios::counts_and_hashes(key), table.keys[name].counts_and_hashes, "{name}");
    }
    assert_eq!(loaded.keys.len(), table.keys.len());
}

#[test]
fn a_stored_profile_loads_with_sparks_hashes_whether_or_not_it_hides_its_values() {
    let table = expected().into_iter().find(|table| table.path == "spark/default").unwrap();
    let keys: Vec<&str> = table.keys.keys().map(String::as_str).collect();
    for hide_values in [false, true] {
        let profile = measure(&Request { hide_values, ..request(fixture(&table.path), &keys) }).unwrap();
        let json = serde_json::to_string(&profile).unwrap();
        assert_eq!(json.contains("Zürich") || json.contains("\"key\""), !hide_values);
        for (name, key) in &scenarios::table_of(&folder(&[("p.json", json)]).path().join("p.json")).unwrap().keys {
            assert_eq!(scenarios::counts_and_hashes(key), table.keys[name].counts_and_hashes, "{name}");
        }
    }
}

#[test]
fn a_given_type_changes_the_hash_as_a_cast_does() {
    let hash_of_seven = |column: &str, kind: &str| {
        let types = vec![(column.to_owned(), kind.parse().unwrap())];
        let profile = measure(&Request { types, ..request(fixture("spark/default"), &[column]) })?;
        Ok::<_, Problem>(profile.keys[0].top.iter().find(|top| top.label() == "7").unwrap().hash)
    };
    assert_ne!(hash_of_seven("number", "int"), hash_of_seven("big", "long"));
    assert_eq!(hash_of_seven("number", "long"), hash_of_seven("big", "long"));
    assert_eq!(hash_of_seven("number", "string"), Ok(skewsim::spark::hash::bytes(b"7", 42)));
    assert!(hash_of_seven("big", "int").unwrap_err().message().contains("stored as long"));
}

#[test]
fn a_codec_that_spark_lacks_opens_too() {
    let keys =
        |name| measure(&request(fixture(name), &["text", "big"])).unwrap().keys.values().map(line).collect::<Vec<_>>();
    assert_eq!(keys("pandas/brotli.parquet"), keys("pandas/delta.parquet"));
}

#[test]
fn only_files_that_spark_can_split_are_splittable() {
    let splittable = ["none", "bzip2", "gzip", "snappy"].map(|codec| {
        measure(&request(fixture(&format!("spark/csv-{codec}")), &["text"])).unwrap().files.unwrap().splittable
    });
    assert_eq!(splittable, [true, true, false, false]);
}
