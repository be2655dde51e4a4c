//! Counts, the memory cap, the tail and clustering.

use std::collections::BTreeMap;

use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::*;
use skewsim::spark::hash;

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

/// A Parquet file with the column `k`, in which 0 is NULL, and a text that follows it.
fn parquet(keys: &[u64], properties: WriterPropertiesBuilder) -> Vec<u8> {
    let schema = parse_message_type("message t { optional int64 k; required binary text (UTF8); }").unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), properties.build().into()).unwrap();
    for keys in keys.chunks(40_000) {
        let levels: Vec<i16> = keys.iter().map(|&key| (key > 0).into()).collect();
        let numbers: Vec<i64> = keys.iter().filter(|&&key| key > 0).map(|&key| key as i64).collect();
        let text = |&key: &u64| [1, 2, 3, 4].map(|seed| format!("{:x}", hash::long(key as i64, seed))).concat();
        let texts: Vec<ByteArray> = keys.iter().map(|key| text(key).into_bytes().into()).collect();
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(&numbers, Some(&levels), None).unwrap();
        column.close().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&texts, None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn parquet_gives_the_same_profile_in_every_encoding_and_on_any_threads() {
    let keys: Vec<u64> = zipf(160_000, 1e6).into_iter().map(|key| if key % 7 == 3 { 0 } else { key }).collect();
    let mut counts = plain_counts(&keys);
    let nulls = counts.remove(&0).unwrap();
    let plain = || WriterProperties::builder().set_dictionary_enabled(false);
    let encodings = [
        WriterProperties::builder(),
        WriterProperties::builder().set_dictionary_page_size_limit(20_000),
        plain(),
        plain().set_writer_version(WriterVersion::PARQUET_2_0),
    ];
    let profiles = encodings.map(|properties| {
        let file = parquet(&keys, properties);
        let [one, five] = [1, 5].map(|threads| on_threads(threads, || of_file("t.parquet", &file, |_| {}).unwrap()));
        assert_eq!(one, five);
        one
    });
    let key = &profiles[0].keys["k"];
    assert_top_is_exact(key, &counts, 1000);
    assert_eq!((key.nulls, key.distinct), (nulls, counts.len() as u64));
    assert!(key.shuffle_row_bytes.unwrap().lz4 < 0.8 * profiles[0].shuffle_row_bytes.unwrap().lz4);
    assert!(profiles.iter().all(|profile| profile.keys == profiles[0].keys));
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
