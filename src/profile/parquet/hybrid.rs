//! Parquet's mix of repeated and bit-packed numbers, which holds dictionary indexes and NULL marks.

use parquet::errors::Result;

use super::damage;

/// The numbers that are unpacked at once.
const BATCH: usize = 512;

pub enum Run<'a> {
    Repeated { number: u32, times: usize },
    Listed(&'a [u32]),
}

/// Visits the first `count` numbers of `width` bits.
pub fn decode(
    mut bytes: &[u8],
    width: usize,
    mut count: usize,
    mut visit: impl FnMut(Run) -> Result<()>,
) -> Result<()> {
    let short = || damage("a page ends early");
    let unpack = UNPACKERS.get(width).ok_or_else(|| damage("an index is wider than 32 bits"))?;
    let mut numbers = [[0; 8]; BATCH / 8];
    while count > 0 {
        let length = bytes.iter().take(5).position(|byte| byte & 0x80 == 0).ok_or_else(short)? + 1;
        let header = bytes[..length].iter().rev().fold(0, |header, byte| header << 7 | u64::from(byte & 0x7f));
        bytes = &bytes[length..];
        let size = (header >> 1) as usize;
        if header & 1 == 0 {
            let number = bytes.split_off(..width.div_ceil(8)).ok_or_else(short)?;
            let number = number.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte));
            visit(Run::Repeated { number, times: size.min(count) })?;
            count -= size.min(count);
            continue;
        }
        let mut left = size.saturating_mul(8).min(count);
        count -= left;
        while left > 0 {
            let wanted = left.min(BATCH);
            let groups = wanted.div_ceil(8);
            if bytes.len() < (wanted * width).div_ceil(8) {
                return Err(short());
            }
            unpack(bytes, &mut numbers[..groups]);
            visit(Run::Listed(&numbers.as_flattened()[..wanted]))?;
            (bytes, left) = (bytes.get(groups * width..).unwrap_or_default(), left - wanted);
        }
    }
    Ok(())
}

/// Eight numbers take `WIDTH` bytes. With the width fixed, each is one load, shift and mask.
fn unpack<const WIDTH: usize>(bytes: &[u8], groups: &mut [[u32; 8]]) {
    for (group, numbers) in groups.iter_mut().enumerate() {
        let (rest, mut padded) = (&bytes[group * WIDTH..], [0; 40]);
        let window = rest.first_chunk::<40>().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        for (at, number) in numbers.iter_mut().enumerate() {
            let word = u64::from_le_bytes(window[at * WIDTH / 8..].as_chunks().0[0]);
            *number = (word >> (at * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32;
        }
    }
}

type Unpacker = fn(&[u8], &mut [[u32; 8]]);

macro_rules! unpackers {
    ($($width:literal)*) => { [$(unpack::<$width>),*] };
}

const UNPACKERS: [Unpacker; 33] =
    unpackers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(bytes: &[u8], count: usize) -> Result<Vec<u32>> {
        let mut all = Vec::new();
        let visit = |run: Run| {
            match run {
                Run::Repeated { number, times } => all.extend(vec![number; times]),
                Run::Listed(listed) => all.extend(listed),
            }
            Ok(())
        };
        decode(bytes, 3, count, visit).map(|()| all)
    }

    #[test]
    fn a_repeated_run_is_followed_by_a_packed_one_whose_padding_is_dropped() {
        let bytes = [2 << 1, 5, 1 << 1 | 1, 0b1000_1000, 0b1100_0110, 0b1111_1010];
        assert_eq!(numbers(&bytes, 9).unwrap(), [5, 5, 0, 1, 2, 3, 4, 5, 6]);
        assert!(numbers(&bytes, 11).is_err() && numbers(&bytes[..5], 9).is_err());
    }
}
