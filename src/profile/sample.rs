//! Some of a table's rows as a shuffle holds them, to measure their width and compression.

use super::format::ByCodec;
use super::listing::Partition;
use crate::spark::codec::{CHUNK, Codec};
use crate::spark::row::{self, RowWriter};
use crate::spark::value::{KeyType, Value};

/// The most chunks that go through each codec.
const CHUNKS: usize = 6;

pub type Field = (KeyType, Option<Value>);

#[derive(Debug, Default)]
pub struct Sample {
    bytes: Vec<u8>,
    rows: usize,
    pub columns: usize,
}

impl Sample {
    /// Adds a row of the table's file number `file`.
    pub fn push(&mut self, fields: &[Field], partitions: &[Partition], file: usize) {
        let columns = fields.len() + partitions.len();
        let mut writer = RowWriter::new(&mut self.bytes, columns);
        fields.iter().for_each(|(kind, value)| writer.value(value.as_ref(), *kind));
        partitions.iter().for_each(|partition| writer.value(partition.values[file].as_ref(), partition.kind));
        writer.finish();
        (self.rows, self.columns) = (self.rows + 1, self.columns.max(columns));
    }

    pub fn joined(samples: Vec<Self>) -> Self {
        samples.into_iter().fold(Self::default(), |mut all, sample| {
            all.bytes.extend(sample.bytes);
            Self { rows: all.rows + sample.rows, columns: all.columns.max(sample.columns), ..all }
        })
    }

    /// Without the length before each row.
    pub fn row_bytes(&self) -> f64 {
        self.bytes.len() as f64 / self.rows as f64 - row::LENGTH_PREFIX
    }

    pub fn shuffle_row_bytes(&self) -> ByCodec {
        let step = (self.bytes.len() / CHUNK).div_ceil(CHUNKS).max(1);
        let whole = if self.bytes.len() < CHUNK { self.bytes.len() } else { self.bytes.len() / CHUNK * CHUNK };
        let chunks = || self.bytes[..whole].chunks(CHUNK).step_by(step);
        let [lz4, snappy, zstd] = [Codec::Lz4, Codec::Snappy, Codec::Zstd].map(|codec| {
            let packed: usize = chunks().map(|chunk| codec.compressed_size(chunk)).sum();
            let share = packed as f64 / chunks().map(<[u8]>::len).sum::<usize>() as f64;
            hundredths(share * (self.row_bytes() + row::LENGTH_PREFIX))
        });
        ByCodec { lz4, snappy, zstd }
    }
}

pub fn hundredths(amount: f64) -> f64 {
    (amount * 100.0).round() / 100.0
}

/// A list or a struct as a binary value of about the size and content of Spark's nested layout.
pub fn nested(members: &[Field], is_list: bool) -> Vec<u8> {
    let mut slots = vec![0; 8 * members.len().div_ceil(64)];
    if is_list {
        slots.splice(..0, (members.len() as u64).to_le_bytes());
    }
    let mut rest = Vec::new();
    for (kind, value) in members {
        let word = match value {
            None => 0,
            Some(Value::Integer(number)) => *number as u64,
            Some(Value::Real(number)) if *kind == KeyType::Float => (*number as f32).to_bits().into(),
            Some(Value::Real(number)) => number.to_bits(),
            Some(Value::Bytes(bytes)) => {
                let word = (rest.len() as u64) << 32 | bytes.len() as u64;
                rest.extend_from_slice(bytes);
                rest.resize(rest.len().next_multiple_of(8), 0);
                word
            }
        };
        slots.extend(&word.to_le_bytes()[..if is_list { kind.default_size().min(8.0) as usize } else { 8 }]);
    }
    slots.resize(slots.len().next_multiple_of(8), 0);
    [slots, rest].concat()
}
