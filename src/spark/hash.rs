//! Spark's Murmur3, which places every row of a hash shuffle (`Murmur3Hash`, `HashPartitioning`).

use super::value::{KeyType, Value};

/// The hash of a row before its first key column. A NULL column leaves the hash as it is.
pub const SEED: i32 = 42;

/// Folds one non-null column into the hash of the columns before it.
pub fn value(value: &Value, kind: KeyType, seed: i32) -> i32 {
    match (value, kind) {
        (Value::Bytes(text), _) => bytes(text, seed),
        (Value::Real(number), KeyType::Float) if number.is_nan() => int(0x7fc0_0000, seed),
        (Value::Real(number), _) if number.is_nan() => long(0x7ff8 << 48, seed),
        // Adding zero turns -0.0 into 0.0.
        (Value::Real(number), KeyType::Float) => int((*number as f32 + 0.0).to_bits() as i32, seed),
        (Value::Real(number), _) => long((number + 0.0).to_bits() as i64, seed),
        (Value::Integer(unscaled), KeyType::Decimal { precision: 19.., .. }) => bytes(&wide_decimal(*unscaled), seed),
        (
            Value::Integer(number),
            KeyType::Long | KeyType::Timestamp | KeyType::TimestampNtz | KeyType::Decimal { .. },
        ) => long(*number as i64, seed),
        (Value::Integer(number), _) => int(*number as i32, seed),
    }
}

pub fn int(number: i32, seed: i32) -> i32 {
    finish(round(seed as u32, number as u32), 4)
}

pub fn long(number: i64, seed: i32) -> i32 {
    finish(round(round(seed as u32, number as u32), (number >> 32) as u32), 8)
}

/// Unlike standard Murmur3, each byte after the last whole word is sign-extended and gets a full round.
pub fn bytes(bytes: &[u8], seed: i32) -> i32 {
    let (words, tail) = bytes.as_chunks::<4>();
    let words = words.iter().map(|word| u32::from_le_bytes(*word));
    finish(words.chain(tail.iter().map(|&byte| byte as i8 as u32)).fold(seed as u32, round), bytes.len() as u32)
}

pub fn partition(hash: i32, partitions: u32) -> u32 {
    hash.rem_euclid(partitions as i32) as u32
}

/// The shortest big-endian two's complement form, as Java's `BigInteger` gives it.
pub(super) fn wide_decimal(unscaled: i128) -> Vec<u8> {
    let sign_bits = if unscaled < 0 { unscaled.leading_ones() } else { unscaled.leading_zeros() };
    unscaled.to_be_bytes()[(sign_bits as usize - 1) / 8..].to_vec()
}

fn round(hash: u32, word: u32) -> u32 {
    let mixed = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    (hash ^ mixed).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

fn finish(hash: u32, length: u32) -> i32 {
    let mut hash = hash ^ length;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    (hash ^ (hash >> 16)) as i32
}
