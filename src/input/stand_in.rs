//! Values that Spark hashes like a key which the simulator cannot hold: a hidden one, or one of several columns.
//!
//! Each round of Murmur3 can be undone, so a value's last four bytes can be chosen to give any hash.

use crate::spark::hash;
use crate::spark::value::Value;

pub(super) fn long(target: i32) -> Value {
    let high = last_word(unfinished(hash::int(0, hash::SEED), 4), unfinished(target, 8));
    Value::Integer((i64::from(high as i32) << 32).into())
}

/// `label`, then a mark and eight letters or digits.
pub(super) fn text(label: &str, target: i32) -> Value {
    const LETTERS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let mut text = format!("{label} #").into_bytes();
    text.resize(text.len().next_multiple_of(4), b'#');
    let length = text.len() as u32;
    let (state, goal) = (unfinished(hash::bytes(&text, hash::SEED), length), unfinished(target, length + 8));
    let ending = |attempt: usize| {
        let free = [0, 5, 10, 15].map(|shift| LETTERS[attempt >> shift & 31]);
        [free, last_word(unfinished(hash::int(i32::from_le_bytes(free), state as i32), 4), goal).to_le_bytes()]
    };
    // About one attempt in 300 succeeds, and there are a million.
    let found = (0..1 << 20).map(ending).find(|[_, last]| last.iter().all(u8::is_ascii_alphanumeric));
    text.extend(found.unwrap_or_else(|| ending(0)).as_flattened());
    Value::Bytes(text.into())
}

/// The state of a hash of `length` bytes before its final mixing.
fn unfinished(hash: i32, length: u32) -> u32 {
    let mut state = hash as u32;
    state = (state ^ state >> 16).wrapping_mul(0x7ed1_b41d);
    state = (state ^ state >> 13 ^ state >> 26).wrapping_mul(0xa5cb_9243);
    state ^ state >> 16 ^ length
}

/// The word that takes a hash from `state` to `goal` in one round.
fn last_word(state: u32, goal: u32) -> u32 {
    let mixed = goal.wrapping_sub(0xe654_6b64).wrapping_mul(0xcccc_cccd).rotate_right(13) ^ state;
    mixed.wrapping_mul(0x56ed_309b).rotate_right(15).wrapping_mul(0xdee1_3bb1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::spark::value::KeyType;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_stand_in_has_the_hash_that_was_asked_for(target: i32, label in ".{0,9}") {
            prop_assert_eq!(hash::value(&long(target), KeyType::Long, hash::SEED), target);
            prop_assert_eq!(hash::value(&text(&label, target), KeyType::String, hash::SEED), target);
        }
    }
}
