//! `profile = "..."` on a scenario's table.

use std::sync::Arc;

use skewsim::analysis::{self, Options};
use skewsim::data::Relation;
use skewsim::input::{self, Changes};
use skewsim::keys::{Key, KeySet, NULL};
use skewsim::spark::hash;
use skewsim::workload::{Files, Table, Workload};

use super::*;

fn load(text: &str, folder: &Path) -> Result<Workload, Problem> {
    input::from_toml(text, &folder.join("job.toml"), &Changes::default())
}

fn table_with(profile: &Path, fields: &str) -> Result<Arc<Table>, Problem> {
    let text = format!("[tables.t]\nprofile = '{}'\n{fields}\n[job]\nfrom = 't'", profile.display());
    Ok(load(&text, Path::new(""))?.tables()[0].clone())
}

pub fn table_of(profile: &Path) -> Result<Arc<Table>, Problem> {
    table_with(profile, "")
}

/// Of every key but NULL, in order.
pub fn counts_and_hashes(key: &Key) -> Vec<(u64, i32)> {
    let keys = key.counts.select(&KeySet::not_null()).heaviest(0.0, usize::MAX).into_iter();
    let mut all: Vec<_> = keys.map(|(code, rows)| (rows as u64, key.hash(code, key.kind, hash::SEED))).collect();
    all.sort_unstable();
    all
}

fn stored(text: &str, change: impl FnOnce(&mut Request)) -> String {
    serde_json::to_string(&of_file("t.csv", text, change).unwrap()).unwrap()
}

/// The rows of `a` joined with the table `b`, whose fields may name `b.json`.
fn joined_rows(a: String, b: String, fields: &str, on: &str) -> Result<u64, Problem> {
    let step = format!("{{ op = 'join', with = 'b', on = {on} }}");
    let text = format!("[tables.a]\nprofile = 'a.json'\n[tables.b]\n{fields}\n[job]\nfrom = 'a'\nsteps = [{step}]");
    let job = load(&text, folder(&[("a.json", a), ("b.json", b)]).path())?;
    let comparison = analysis::compare(&job, &Options { strategies: vec!["as-is".to_owned()], ..Options::default() })?;
    Ok(comparison.outcomes[0].run.as_ref().unwrap().result_rows.0)
}

/// What a row of the table `t`, whose profile is `p.json`, takes in the first shuffle of `job`.
fn written_row_bytes(job: &str, folder: &Path) -> f64 {
    let job = load(&format!("[tables.t]\nprofile = 'p.json'\nrows = 2e7\npartitions = 2\n{job}"), folder).unwrap();
    let comparison = analysis::compare(&job, &Options { strategies: vec!["as-is".to_owned()], ..Options::default() });
    let run = comparison.unwrap().outcomes.remove(0).run.unwrap();
    run.stages[0].tasks.iter().map(|task| task.write_bytes.0).sum::<u64>() as f64 / 2e7
}

#[test]
fn a_profile_in_version_1_still_opens() {
    let table = table_of(&fixture("version-1.profile.json")).unwrap();
    let text = &table.keys[0].1;
    assert_eq!((table.rows, text.label(text.counts.most_frequent())), (240.0, "Zürich".to_owned()));
    assert_eq!((text.counts.rows().round(), text.counts.distinct()), (240.0, 7.0));
    assert!(matches!(table.files, Files::Sized { count: 2, splittable: true, .. }));
    assert_eq!(table.keys[1].0, "day,number");
    let hidden = &table_of(&fixture("version-1-hidden.profile.json")).unwrap().keys[0].1;
    assert_eq!(counts_and_hashes(hidden).last(), counts_and_hashes(text).last());
}

#[test]
fn a_profile_with_sizes_for_each_key_opens_unless_those_are_absurd() {
    let path = fixture("version-1-by-key.profile.json");
    assert_eq!(table_of(&path).unwrap().rows, 240.0);
    let mut json: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    json["keys"]["text"]["shuffle_row_bytes"]["lz4"] = 1e300.into();
    let problem = table_of(&folder(&[("p.json", json.to_string())]).path().join("p.json")).unwrap_err();
    assert!(problem.to_string().contains("p.json") && problem.to_string().contains("size is not from 0"), "{problem}");
}

#[test]
fn the_query_s_result_loads_however_it_was_saved() {
    let expected = counts_and_hashes(&table_of(&fixture("version-1.profile.json")).unwrap().keys[0].1);
    for name in ["query/csv", "query/json", "query/pandas.csv", "query/hidden"] {
        let table = table_of(&fixture(name)).unwrap_or_else(|problem| panic!("{problem}"));
        let own = counts_and_hashes(&table.keys[0].1);
        assert_eq!((table.rows, own.len(), &own[4..]), (240.0, 6, &expected[4..]), "{name}");
    }
}

#[test]
fn the_simulator_s_rows_have_the_measured_sizes() {
    let row =
        |(row, key): (usize, &u64)| format!("{key},{:x}-of-the-same-old-text,{}\n", hash::int(row as i32, 0), row % 9);
    let text = format!("k,a,b\n{}", zipf(20_000, 500.0).iter().enumerate().map(row).collect::<String>());
    let (profile, json) = (of_file("t.csv", &text, |_| {}).unwrap(), stored(&text, |_| {}));
    let folder = folder(&[("p.json", json)]);
    assert!(
        (Relation::of_table(&table_of(&folder.path().join("p.json")).unwrap()).width() - profile.row_bytes).abs()
            <= 4.0
    );
    let written = written_row_bytes("[job]\nfrom = 't'\nsteps = [{ op = 'repartition' }]", folder.path());
    let ratio = written / profile.shuffle_row_bytes.unwrap().lz4;
    assert!((ratio - 1.0).abs() < 0.05, "{ratio}");
}

#[test]
fn columns_that_follow_the_key_shrink_a_shuffle_by_it_and_no_other() {
    let row = |row: i32| {
        let [key, other] = [1, 2].map(|seed| hash::int(row, seed).rem_euclid(2000));
        let address: String = (0..6).map(|seed| format!("{:08x}", hash::int(key, seed))).collect();
        format!("{key},{other},{address}\n")
    };
    let text = format!("k,other,address\n{}", (0..60_000).map(row).collect::<String>());
    let profile = of_file("t.csv", text, |own| own.keys = request("", &["other", "k"]).keys).unwrap();
    let [by_key, by_other] = ["k", "other"].map(|key| profile.keys[key].shuffle_row_bytes.unwrap().lz4);
    let mixed = profile.shuffle_row_bytes.unwrap().lz4;
    assert!(by_key < mixed / 3.0 && (by_other / mixed - 1.0).abs() < 0.1, "{by_key} {by_other} {mixed}");

    let folder = folder(&[("p.json", serde_json::to_string(&profile).unwrap())]);
    for (key, measured) in [("k", by_key), ("other", by_other)] {
        let job = format!("[job]\nfrom = 't'\nsteps = [{{ op = 'repartition', by = '{key}' }}]");
        let ratio = written_row_bytes(&job, folder.path()) / measured;
        assert!((ratio - 1.0).abs() < 0.1, "{key}: {ratio}");
    }
}

#[test]
fn fields_beside_a_profile_replace_what_it_says() {
    let path = fixture("version-1.profile.json");
    let (plain, larger) = (table_of(&path).unwrap(), table_with(&path, "rows = 2400\ncompression = 7").unwrap());
    assert!(matches!(larger.files, Files::Sized { count: 20, .. }));
    assert_eq!(larger.keys[0].1.counts.count_of(NULL).rows, 10.0 * plain.keys[0].1.counts.count_of(NULL).rows);
    let [plain, larger] = [plain, larger].map(|table| table.payload.clone().unwrap());
    assert_eq!((larger.width, larger.compression), (plain.width, 7.0));
    let other = table_with(&path, "partitions = 9\nkeys.text = { distinct = 3 }").unwrap();
    assert_eq!((other.files, other.keys.len(), other.keys[1].1.counts.distinct().round()), (Files::Tasks(9), 2, 3.0));
}

#[test]
fn every_fact_finds_its_dimension_row_although_neither_profile_lists_all_keys() {
    let names = |keys: Vec<u64>| csv(keys.into_iter().map(|key| format!("c{key}")));
    let (facts, dimension) = (names(zipf(30_000, 5000.0)), names((1..=5000).collect()));
    for hide_values in [false, true] {
        let [a, b] = [&facts, &dimension]
            .map(|text| stored(text, |request| (request.top, request.hide_values) = (50, hide_values)));
        assert_eq!(joined_rows(a.clone(), b.clone(), "profile = 'b.json'", "'k'"), Ok(30_000));
        assert_eq!(joined_rows(a.clone(), b, "profile = 'b.json'\nrows = 20_000", "'k'"), Ok(30_000));
        let drawn = "rows = 5000\nkeys.k = { type = 'string', distribution = 'unique' }";
        assert_eq!(joined_rows(a, String::new(), drawn, "'k'"), Ok(30_000));
    }
}

#[test]
fn profiles_that_list_every_key_join_exactly() {
    let [a, b] = [["x", "x", "y", ""], ["x", "x", "z", ""]].map(|keys| stored(&csv(keys), |_| {}));
    assert_eq!(joined_rows(a, b, "profile = 'b.json'", "'k'"), Ok(4));
}

#[test]
fn columns_that_were_measured_together_join_together() {
    let text = format!("k,j\n{}", (0..100).map(|key| format!("{key},{key}\n")).collect::<String>());
    let with = |keys: &[&str]| stored(&text, |own| own.keys = request("", keys).keys);
    let join = |a, b| joined_rows(with(a), with(b), "profile = 'b.json'", "['k', 'j']");
    // Independent columns would match one row in a hundred.
    assert_eq!(join(&["k,j"], &["k,j"]), Ok(100));
    assert!(join(&["k,j"], &["k", "j"]).unwrap_err().message().contains("measured together"));
}

#[test]
fn hidden_keys_are_not_matched_with_plain_ones() {
    let [a, b] = [true, false].map(|hidden| stored(&csv(["x"]), |request| request.hide_values = hidden));
    assert!(joined_rows(a, b, "profile = 'b.json'", "'k'").unwrap_err().to_string().contains("--hide-values"));
}

#[test]
fn a_profile_past_the_cap_keeps_the_table_s_rows() {
    let json = stored(&csv(0..150_000), |request| request.memory = Bytes::mib(1));
    assert!(json.contains("exact_from_rows"));
    let table = table_of(&folder(&[("p.json", json)]).path().join("p.json")).unwrap();
    assert!(table.keys[0].1.counts.is_unique() && table.keys[0].1.counts.rows() == 150_000.0);
}

#[test]
fn a_damaged_or_later_profile_is_refused_by_name() {
    let sound = fs::read_to_string(fixture("version-1.profile.json")).unwrap();
    for (text, cause) in [
        (sound.replace("\"skewsim_profile\": 1", "\"skewsim_profile\": 2"), "version 2"),
        (sound[..sound.len() / 2].to_owned(), "cut short"),
        (sound.replace("\"rows\": 240", "\"rows\": 241"), "do not add up"),
        ("k,count\n1,2\n".to_owned(), "is not a profile"),
    ] {
        let problem = table_of(&folder(&[("p.json", text)]).path().join("p.json")).unwrap_err();
        assert!(problem.message().contains("p.json") && problem.message().contains(cause), "{problem}");
    }
}
