//! Rows as a shuffle file holds them: a length, then an `UnsafeRow`.

use super::hash;
use super::value::{KeyType, Value};

/// Each row in a shuffle file follows its length.
pub const LENGTH_PREFIX: f64 = 4.0;

/// The null bits and the 8-byte slots of a row with `fields` columns.
pub fn fixed_size(fields: usize) -> usize {
    8 * fields.div_ceil(64) + 8 * fields
}

/// What a value takes beyond its slot.
pub fn variable_size(value: &Value, kind: KeyType) -> usize {
    match (value, kind) {
        (Value::Bytes(bytes), _) => bytes.len().next_multiple_of(8),
        (_, KeyType::Decimal { precision: 19.., .. }) => 16,
        _ => 0,
    }
}

/// Appends one row to a buffer, a column at a time.
pub struct RowWriter<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    field: usize,
    slots: usize,
}

impl<'a> RowWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>, fields: usize) -> Self {
        let start = out.len() + 4;
        out.resize(start + fixed_size(fields), 0);
        Self { out, start, field: 0, slots: start + 8 * fields.div_ceil(64) }
    }

    pub fn word(&mut self, word: u64) {
        self.out[self.slots + 8 * self.field..][..8].copy_from_slice(&word.to_le_bytes());
        self.field += 1;
    }

    pub fn null(&mut self) {
        self.out[self.start + self.field / 8] |= 1 << (self.field % 8);
        self.field += 1;
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.padded(bytes, bytes.len().next_multiple_of(8));
    }

    pub fn value(&mut self, value: Option<&Value>, kind: KeyType) {
        match (value, kind) {
            (None, _) => self.null(),
            (Some(Value::Bytes(bytes)), _) => self.bytes(bytes),
            (Some(Value::Real(number)), KeyType::Float) => self.word((*number as f32).to_bits().into()),
            (Some(Value::Real(number)), _) => self.word(number.to_bits()),
            (Some(Value::Integer(number)), KeyType::Decimal { precision: 19.., .. }) => {
                self.padded(&hash::wide_decimal(*number), 16);
            }
            (Some(Value::Integer(number)), _) => {
                self.word(*number as u64 & u64::MAX >> (64 - 8 * kind.default_size() as u32))
            }
        }
    }

    pub fn finish(self) {
        let length = (self.out.len() - self.start) as u32;
        self.out[self.start - 4..self.start].copy_from_slice(&length.to_be_bytes());
    }

    fn padded(&mut self, bytes: &[u8], room: usize) {
        let end = self.out.len();
        self.word(((end - self.start) as u64) << 32 | bytes.len() as u64);
        self.out.extend_from_slice(bytes);
        self.out.resize(end + room, 0);
    }
}
