//! One log in every packing, and the inputs that are refused.

use std::fs;
use std::io::{Cursor, Write};

use skewsim::eventlog;
use zip::write::SimpleFileOptions;

use super::{read, text};

const BLOCK: usize = 32 << 10;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd_frames(bytes: &[u8]) -> Vec<u8> {
    bytes.chunks(BLOCK).flat_map(|block| zstd::encode_all(block, 1).unwrap()).collect()
}

fn lz4_java(bytes: &[u8]) -> Vec<u8> {
    let block = |block: &[u8]| {
        let packed = lz4::block::compress(block, None, false).unwrap();
        let numbers = [packed.len() as u32, block.len() as u32, 0].map(u32::to_le_bytes);
        [b"LZ4Block\x25", numbers.as_flattened(), &packed].concat()
    };
    bytes.chunks(BLOCK).flat_map(block).collect()
}

fn snappy_java(bytes: &[u8]) -> Vec<u8> {
    let block = |block| {
        let packed = snap::raw::Encoder::new().compress_vec(block).unwrap();
        [&(packed.len() as u32).to_be_bytes()[..], &packed].concat()
    };
    b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01".iter().copied().chain(bytes.chunks(BLOCK).flat_map(block)).collect()
}

fn lzf(bytes: &[u8]) -> Vec<u8> {
    let block = |block: &[u8]| {
        let mut packed = vec![0; 2 * BLOCK];
        let length = lzf_rust::compress(block, &mut packed).unwrap();
        let lengths = [length as u16, block.len() as u16].map(u16::to_be_bytes);
        [b"ZV\x01", lengths.as_flattened(), &packed[..length]].concat()
    };
    bytes.chunks(BLOCK).flat_map(block).collect()
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    eventlog::read_from(bytes.as_ref()).unwrap_err().message().to_owned()
}

#[test]
fn every_packing_gives_the_same_application() {
    let text = text("healthy");
    let (plain, expected) = (text.as_bytes(), read(&text));
    assert_eq!((expected.jobs.len(), expected.broken_lines), (3, 0));
    let clutter = [("__MACOSX/._log.gz", &b"\0\x05"[..]), ("cluster.json", b"{\"id\":1}"), ("log.gz", &gzip(plain))];
    for (form, bytes) in [
        ("zstd", zstd_frames(plain)),
        ("lz4", lz4_java(plain)),
        ("snappy", snappy_java(plain)),
        ("lzf", lzf(plain)),
        ("gzip", gzip(plain)),
        ("zip", zip(&clutter)),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("BOM and no last newline", format!("\u{feff}{}", text.trim_end()).into()),
        ("UTF-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("spaces", text.replace("{\"Event\":", "{ \"Event\": ").into()),
    ] {
        assert!(read(bytes) == expected, "{form}");
    }
}

#[test]
fn the_parts_of_a_directory_are_joined_in_order() {
    let text = text("healthy");
    let lines: Vec<&str> = text.lines().collect();
    for names in [
        ["events_2_app.zstd", "events_9_app.zstd", "events_10_app.zstd"],
        ["eventlog-2024-01-01--09-00.gz", "eventlog-2024-01-01--10-00.gz", "eventlog"],
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("appstatus_app"), "").unwrap();
        for (name, part) in names.iter().zip(lines.chunks(lines.len().div_ceil(3))) {
            fs::write(folder.path().join(name), gzip(part.join("\n").as_bytes())).unwrap();
        }
        assert!(eventlog::read(folder.path().to_str().unwrap()).unwrap() == read(&text), "{names:?}");
    }
}

#[test]
fn a_stream_that_stops_in_a_block_gives_what_came_before() {
    let text = text("healthy");
    for pack in [zstd_frames, lz4_java, snappy_java, lzf, gzip] {
        let packed = pack(text.as_bytes());
        let application = read(&packed[..packed.len() * 2 / 3]);
        assert!(application.cut_short && application.end.is_none() && application.tasks().count() > 0);
    }
}

#[test]
fn broken_lines_are_counted_and_unknown_events_are_not() {
    let text = text("healthy");
    let extra = "{\"Event\":\"com.example.Custom\",\"n\":[1]}\n\n{\"Event\":\"SparkListenerTaskEnd\",\"Stage\nnoise\n";
    let application = read(text.replacen('\n', &format!("\n{extra}"), 1));
    assert_eq!((application.broken_lines, application.stages), (2, read(&text).stages));
}

#[test]
fn a_deep_plan_is_read_and_a_bottomless_one_is_a_broken_line() {
    let start = |depth: usize| {
        let plan = r#"{"nodeName":"Union","children":["#.repeat(depth) + &"]}".repeat(depth);
        let event = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart";
        format!(r#"{{"Event":"{event}","executionId":{depth},"time":1,"sparkPlanInfo":{plan}}}"#)
    };
    let application = read(format!("{}\n{}", start(500), start(100_000)));
    assert_eq!((application.queries[0].final_plan.len(), application.broken_lines), (500, 1));
}

#[test]
fn what_is_not_one_log_is_refused() {
    for bytes in [&b""[..], b"24/01/01 INFO SparkContext: Running Spark", b"{\"a\":1}\n", &gzip(b"a,b\n1,2\n")] {
        assert_eq!(refusal(bytes), "not a Spark event log");
    }
    let (one, other) = (text("healthy"), text("gc"));
    assert_eq!(refusal(zip(&[("a", one.as_bytes()), ("b", other.as_bytes())])), "holds 2 event logs");
    assert_eq!(refusal(one + &other), "holds more than one application");
}

#[test]
fn an_archive_that_expands_without_end_is_refused() {
    let start = zstd::encode_all(text("healthy").as_bytes(), 1).unwrap();
    let filler = zstd::encode_all(&vec![b' '; 16 << 20][..], 1).unwrap().repeat(100);
    assert_eq!(refusal([start, filler].concat()), "expands to over 256 MiB and over 500 times its size");
    let nested = (0..6).fold(text("healthy").into_bytes(), |bytes, _| gzip(&bytes));
    assert_eq!(refusal(nested), "is packed more than 4 layers deep");
}
