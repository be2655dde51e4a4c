//! Parquet files that are made for one point.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::*;

/// One row group of optional columns, whose schema is `fields`.
fn file<T: DataType>(fields: &str, columns: &[Vec<Option<T::T>>], settings: WriterPropertiesBuilder) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::new(settings.build())).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for rows in columns {
        let levels: Vec<i16> = rows.iter().map(|row| row.is_some().into()).collect();
        let values: Vec<_> = rows.iter().flatten().cloned().collect();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(&values, Some(&levels), None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

fn plain() -> WriterPropertiesBuilder {
    WriterProperties::builder()
}

fn strings(texts: impl IntoIterator<Item = Option<String>>) -> Vec<Option<ByteArray>> {
    texts.into_iter().map(|text| text.map(|text| text.into_bytes().into())).collect()
}

fn read(bytes: Vec<u8>) -> Result<String, Problem> {
    of_file("t.parquet", bytes, |_| {}).map(|profile| line(&profile.keys[0]))
}

#[test]
fn early_dates_keep_their_names_if_spark_wrote_them_in_the_julian_calendar() {
    // As Spark 4.3 stores them in its legacy mode.
    let days = [-719_164, -354_220, -141_428, -25_568].map(Some).to_vec();
    let with = |key: &str, value: &str| {
        let marks = vec![KeyValue::new(format!("org.apache.spark.{key}"), value.to_owned())];
        let settings = plain().set_key_value_metadata(Some(marks));
        read(file::<Int32Type>("optional int32 k (DATE);", std::slice::from_ref(&days), settings)).unwrap()
    };
    let expected = "date 0001-01-01=1 1000-03-01=1 1582-10-04=1 1899-12-31=1 -=0";
    assert_eq!([with("legacyDateTime", ""), with("version", "2.4.8")], [expected; 2]);
    assert!(with("version", "3.5.1").contains("1582-10-14"));
}

#[test]
fn decimals_of_one_scale_are_hashed_in_the_widest_type() {
    let decimal = |precision| {
        file::<Int64Type>(&format!("optional int64 k (DECIMAL({precision},1));"), &[vec![Some(15)]], plain())
    };
    let wide = file::<ByteArrayType>("optional binary k (DECIMAL(22,1));", &[vec![Some(vec![15].into())]], plain());
    let files = [("a.parquet", decimal(10)), ("b.parquet", wide), ("c.parquet", decimal(12))];
    let key = &measure(&request(folder(&files).path(), &["k"])).unwrap().keys[0];
    assert_eq!((line(key).as_str(), key.top[0].hash), ("decimal(22,1) 1.5=3 -=0", -357_711_666));
}

#[test]
fn a_row_group_that_is_counted_in_slices_loses_no_page() {
    let rows = (0..4_400_000).map(|row| Some(row % 4).filter(|&key| key > 0)).collect();
    let bytes = file::<Int32Type>("optional int32 k;", &[rows], plain());
    assert_eq!(read(bytes).unwrap(), "int 1=1100000 2=1100000 3=1100000 -=1100000");
}

#[test]
fn columns_whose_pages_end_apart_stay_in_step_while_the_threads_tables_grow() {
    const ROWS: usize = 600_000;
    let column =
        |values: usize| strings((0..ROWS).map(|row| (row % values > 0).then(|| format!("{:9}", row % values))));
    // The first column outgrows its dictionary.
    let settings = plain().set_dictionary_page_size_limit(2000).set_data_page_size_limit(3000);
    let bytes = file::<ByteArrayType>(
        "optional binary k (UTF8); optional binary j (UTF8);",
        &[column(625), column(48)],
        settings,
    );
    let profile = of_file("t.parquet", bytes, |request| request.keys = vec!["k,j".parse().unwrap()]).unwrap();
    let key = &profile.keys[0];
    assert_eq!((key.distinct, key.nulls), (29_999, 20));
    assert!(key.bands().all(|band| band.rows == 20 * band.keys));
}

#[test]
fn a_long_value_that_the_dictionary_repeats_is_measured_and_is_no_key() {
    let columns = [strings(vec![Some("a".to_owned()); 100]), strings(vec![Some("b".repeat(200_000)); 100])];
    let bytes = file::<ByteArrayType>("optional binary k (UTF8); optional binary j;", &columns, plain());
    assert_eq!(of_file("t.parquet", &bytes, |_| {}).unwrap().row_bytes, 200_032.0);
    let problem = of_file("t.parquet", bytes, |request| request.keys = vec!["j".parse().unwrap()]).unwrap_err();
    assert!(problem.message().contains("`j` is over the limit of 16 KiB"), "{problem}");
}

#[test]
fn a_page_that_claims_gigabytes_is_refused_before_they_are_taken() {
    const HUGE: [u8; 5] = [0xfe, 0xff, 0xff, 0xff, 0x0f];
    let texts = [strings((0..7).map(|row| Some(format!("key {row}"))))];
    let with = |settings| file::<ByteArrayType>("optional binary k;", &texts, settings);
    // The bytes after the change are lost to it, so that the footer's offsets hold.
    let changed = |mut bytes: Vec<u8>, before: &[u8], last: bool, kept: usize| {
        let mut places = (0..bytes.len() / 2).filter(|&at| bytes[at..].starts_with(before));
        let at = if last { places.next_back() } else { places.next() }.unwrap() + before.len();
        bytes.copy_within(at + 1..at + 1 + kept, at + HUGE.len());
        bytes[at..][..HUGE.len()].copy_from_slice(&HUGE);
        read(bytes).unwrap_err().to_string()
    };
    let packed = with(plain().set_compression(Compression::SNAPPY));
    assert!(changed(packed, b"PAR1\x15\x04\x15", false, 20).contains("a page is larger than its column"));
    // Before the number of lengths come the size of a block, 128, and its four parts.
    for (encoding, last) in [(Encoding::DELTA_LENGTH_BYTE_ARRAY, false), (Encoding::DELTA_BYTE_ARRAY, true)] {
        let bytes = with(plain().set_dictionary_enabled(false).set_encoding(encoding));
        assert!(read(bytes.clone()).is_ok());
        assert!(changed(bytes, b"\x80\x01\x04", last, 0).contains("more values than it can have"));
    }
}

#[test]
fn a_key_of_two_columns_has_the_same_counts_with_whole_partial_or_no_dictionaries() {
    // New values keep coming, so a small dictionary overflows.
    let first = strings((0..30_000).map(|row| (row % 7 > 0).then(|| format!("v{}", row / 3 % (5 + row / 400)))));
    let second = strings((0..30_000).map(|row| (row % 5 > 0).then(|| format!("w{}", row / 2 % 4))));
    let columns = [first, second];
    let counted = |settings: WriterPropertiesBuilder| {
        let settings = settings.set_data_page_row_count_limit(3000).set_write_batch_size(1000);
        let bytes =
            file::<ByteArrayType>("optional binary a (STRING); optional binary b (STRING);", &columns, settings);
        line(&measure(&request(folder(&[("t.parquet", bytes)]).path(), &["a,b"])).unwrap().keys[0])
    };
    let expected = counted(plain().set_dictionary_enabled(false));
    assert!(expected.ends_with("-=858"), "{expected}");
    assert_eq!([counted(plain()), counted(plain().set_dictionary_page_size_limit(200))], [&*expected; 2]);
}

#[test]
fn a_timestamp_that_is_not_adjusted_to_utc_has_no_zone() {
    let with = |is_adjusted: bool| {
        let field = format!("optional int64 k (TIMESTAMP(MICROS,{is_adjusted}));");
        read(file::<Int64Type>(&field, &[vec![Some(3_600_000_000)]], plain())).unwrap()
    };
    assert_eq!(with(false), "timestamp_ntz 1970-01-01T01:00:00=1 -=0");
    assert!(with(true).starts_with("timestamp 1970-01-01T01:00:00"));
}

#[test]
fn a_dictionary_offset_of_zero_means_that_there_is_none() {
    let mut bytes =
        file::<Int32Type>("optional int32 k;", &[vec![Some(7), Some(7), None]], plain().set_dictionary_enabled(false));
    let mut stored = tempfile::tempfile().unwrap();
    stored.write_all(&bytes).unwrap();
    let mut footer = ParquetMetaDataReader::new().parse_and_finish(&stored).unwrap().into_builder();
    let mut groups = footer.take_row_groups();
    let chunk = &mut groups[0].columns_mut()[0];
    *chunk = chunk.clone().into_builder().set_dictionary_page_offset(Some(0)).build().unwrap();
    ParquetMetaDataWriter::new(&mut bytes, &footer.set_row_groups(groups).build()).finish().unwrap();
    assert_eq!(read(bytes).unwrap(), "int 7=2 -=1");
}
