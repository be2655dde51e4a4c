//! Counts, the memory cap, the tail and clustering.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;

fn plain_counts(keys: &[u64]) -> BTreeMap<u64, u64> {
    let mut counts = BTreeMap::new();
    keys.iter().for_each(|&key| *counts.entry(key).or_default() += 1);
    counts
}

fn assert_top_is_exact(key: &KeyProfile, counts: &BTreeMap<u64, u64>, top: usize) {
    let mut largest: Vec<u64> = counts.values().copied().collect();
    largest.sort_unstable_by(|a, b| b.cmp(a));
    largest.truncate(top);
    assert_eq!(key.top.iter().map(|top| top.count).collect::<Vec<_>>(), largest);
    assert!(key.top.iter().all(|top| counts[&top.label().trim_start_matches('k').parse().unwrap()] == top.count));
}

fn on_threads(threads: usize, work: impl FnOnce() -> Profile + Send) -> Profile {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[test]
fn many_keys_are_counted_exactly_and_their_shape_is_found() {
    let keys = zipf(400_000, 1e6);
    let (profile, counts) = (of_file("t.csv", csv(&keys), |_| {}).unwrap(), plain_counts(&keys));
    let key = &profile.keys["k"];
    assert_top_is_exact(key, &counts, 1000);
    assert_eq!((key.distinct, key.error), (counts.len() as u64, None));
    assert_eq!(key.bands().fold((0, 0), |sum, band| (sum.0 + band.keys, sum.1 + band.rows)), (key.distinct, 400_000));
    assert!((key.exponent.unwrap() - 1.0).abs() < 0.05, "{:?}", key.exponent);
}

#[test]
fn past_the_cap_top_counts_stay_exact_the_error_holds_and_threads_change_nothing() {
    let keys = zipf(500_000, 1e8);
    let (text, counts) = (csv(keys.iter().map(|key| format!("k{key}"))), plain_counts(&keys));
    let capped = || of_file("t.csv", &text, |request| (request.memory, request.top) = (Bytes::mib(1), 200)).unwrap();
    let profile = on_threads(1, capped);
    let (key, error) = (&profile.keys["k"], profile.keys["k"].error.unwrap());
    assert_top_is_exact(key, &counts, 200);
    assert!(error.exact_from_rows <= key.top[199].count, "{error:?}");
    assert!(key.distinct.abs_diff(counts.len() as u64) <= error.distinct && error.distinct < key.distinct / 20);
    assert_eq!(on_threads(5, capped), profile);
}

#[test]
fn threads_do_not_change_which_of_many_tied_keys_are_listed() {
    let text = csv((0..200_000).map(|key| format!("k{key}")));
    let [one, five] = [1, 5].map(|threads| on_threads(threads, || of_file("t.csv", &text, |_| {}).unwrap()));
    assert_eq!((one.keys["k"].distinct, one.keys["k"].clustering), (200_000, None));
    assert_eq!(one, five);
}

#[test]
fn clustering_tells_where_a_key_s_rows_lie() {
    let clustering = |files: Vec<Vec<u64>>| {
        let names: Vec<_> = (0..files.len()).map(|file| format!("{file}.csv")).collect();
        let folder = folder(&names.iter().map(String::as_str).zip(files.iter().map(csv)).collect::<Vec<_>>());
        measure(&request(folder.path(), &["k"])).unwrap().keys["k"].clustering.unwrap()
    };
    let cut = |keys: &[u64]| keys.chunks(2000).map(<[u64]>::to_vec).collect::<Vec<_>>();
    let scattered = zipf(40_000, 2000.0);
    let mut sorted = scattered.clone();
    sorted.sort_unstable();
    let by_hash = (0..20).map(|file| scattered.iter().copied().filter(|key| key % 20 == file).collect()).collect();
    let mut sorted_within_files = cut(&scattered);
    sorted_within_files.iter_mut().for_each(|file| file.sort_unstable());
    let sessions_and_a_default: Vec<u64> = (0..40_000).map(|row| if row % 3 == 0 { 0 } else { row / 20 }).collect();

    for together in [cut(&sorted), vec![sorted], by_hash] {
        assert!(clustering(together) > 0.9);
    }
    for apart in [cut(&scattered), vec![scattered], sorted_within_files, cut(&sessions_and_a_default)] {
        assert!(clustering(apart) < 0.1);
    }
}

#[test]
fn a_row_s_width_is_that_of_sparks_layout_and_random_text_does_not_compress() {
    let rows = |text: &dyn Fn(u64) -> String| {
        let rows = (0..3000).map(|row| format!("{row},{},2024-01-31\n", text(row))).collect::<String>();
        of_file("t.csv", format!("k,text,day\n{rows}"), |_| {}).unwrap()
    };
    let random = |row: u64| (0..25).map(|at| format!("{:08x}", skewsim::spark::hash::long(row as i64, at))).collect();
    let (same, random) = (rows(&|_| "x".repeat(197)), rows(&random));
    // Null bits, three slots, and the text padded to a multiple of eight.
    assert_eq!((same.columns, same.row_bytes, random.row_bytes), (3, 232.0, 232.0));
    let [same, random] = [same, random].map(|profile| profile.shuffle_row_bytes.unwrap());
    assert!(same.lz4 < 12.0 && random.lz4 > 190.0 && random.zstd < 130.0, "{same:?} {random:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_keys_have_the_counts_of_a_plain_map(keys in prop::collection::vec(0..300_u64, 1..2000), top in 1..400_usize) {
        let profile = of_file("t.csv", csv(&keys), |request| request.top = top).unwrap();
        assert_top_is_exact(&profile.keys["k"], &plain_counts(&keys), top);
        prop_assert_eq!(profile.keys["k"].bands().map(|band| band.rows).sum::<u64>(), keys.len() as u64);
    }
}
