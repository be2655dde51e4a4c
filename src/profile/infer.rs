//! The type that Spark infers for values that are stored as text.

use super::cells::Cells;
use super::moment::{self, MICROS_PER_DAY};
use crate::spark::value::{KeyType, Value};

const HUGE_INTEGER: KeyType = KeyType::Decimal { precision: 38, scale: 0 };
const NUMBERS: [KeyType; 4] = [KeyType::Int, KeyType::Long, HUGE_INTEGER, KeyType::Double];
const TOTALS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];

/// The narrowest type that holds `text`, as with `inferSchema`.
pub fn narrowest(text: &[u8]) -> KeyType {
    let Ok(text) = str::from_utf8(text.trim_ascii()) else { return KeyType::String };
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let candidates: &[KeyType] = match text.as_bytes() {
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _] if moment::timestamp(text.as_bytes()).is_some() => {
            return KeyType::Date;
        }
        [b'0'..=b'9', ..] if moment::timestamp(text.as_bytes()).is_some() => return KeyType::Timestamp,
        _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => &NUMBERS,
        _ if digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => &[KeyType::Double],
        _ if ["NaN", "Infinity"].contains(&digits) || ["Inf", "-Inf"].contains(&text) => &[KeyType::Double],
        _ => &[KeyType::Boolean],
    };
    candidates.iter().copied().find(|&kind| parse(kind, text).is_some()).unwrap_or(KeyType::String)
}

/// Reads a value in any form that Spark's readers take.
pub fn parse(kind: KeyType, text: &str) -> Option<Value> {
    let moment = || moment::timestamp(text.trim().as_bytes());
    match kind {
        KeyType::Date => moment().map(|micros| Value::Integer(micros.div_euclid(MICROS_PER_DAY).into())),
        KeyType::Timestamp | KeyType::TimestampNtz => moment().map(|micros| Value::Integer(micros.into())),
        // For Java, `7d` and `7f` are numbers.
        KeyType::Double => text.strip_suffix(['d', 'D', 'f', 'F']).and_then(|number| kind.parse(number)),
        _ => None,
    }
    .or_else(|| kind.parse(text))
}

/// Whether `text` is how a spreadsheet labels the sum of the lines above.
pub fn is_total(text: &str) -> bool {
    TOTALS.iter().any(|total| total.eq_ignore_ascii_case(text.trim().trim_end_matches(':')))
}

/// The narrowest type that holds the values of both.
pub fn wider(known: Option<KeyType>, other: KeyType) -> KeyType {
    let Some(known) = known.filter(|&known| known != other) else { return other };
    let place = |kind| NUMBERS.iter().position(|&number| number == kind);
    match (place(known).zip(place(other)), known.min(other), known.max(other)) {
        (Some((a, b)), ..) => NUMBERS[a.max(b)],
        (_, KeyType::Date, KeyType::Timestamp) => KeyType::Timestamp,
        _ => KeyType::String,
    }
}

/// Adds the value that `text` spells, if the cells' type has one. An `inferred` type takes only what implies it.
#[inline]
pub fn push_text(cells: &mut Cells, text: &[u8], inferred: bool) -> bool {
    match cells.kind {
        KeyType::String | KeyType::Binary => cells.push_bytes(text),
        KeyType::Int | KeyType::Long => match plain_integer(text) {
            Some(number) if cells.kind == KeyType::Long || i32::try_from(number).is_ok() => {
                cells.push_integer(number.into());
            }
            _ => return push_parsed(cells, text, inferred),
        },
        _ => return push_parsed(cells, text, inferred),
    }
    true
}

fn push_parsed(cells: &mut Cells, text: &[u8], inferred: bool) -> bool {
    let kind = cells.kind;
    let value = str::from_utf8(text).ok().and_then(|text| parse(kind, text));
    let value = value.filter(|_| !inferred || wider(Some(kind), narrowest(text)) == kind);
    value.map(|value| cells.push(Some(&value))).is_some()
}

/// A minus sign, perhaps, and then only digits.
#[inline]
fn plain_integer(text: &[u8]) -> Option<i64> {
    let is_negative = *text.first()? == b'-';
    let digits = &text[usize::from(is_negative)..];
    let size = match digits.len() {
        1..=8 => eight_digits(digits)?,
        9..=16 => {
            let (high, low) = digits.split_at(digits.len() - 8);
            eight_digits(high)? * 100_000_000 + eight_digits(low)?
        }
        17..=19 => {
            let (high, low) = digits.split_at(digits.len() - 16);
            (eight_digits(high)? * 100_000_000 + eight_digits(&low[..8])?) * 100_000_000 + eight_digits(&low[8..])?
        }
        _ => return None,
    };
    i64::try_from(size).ok().map(|size| if is_negative { -size } else { size })
}

/// One to eight digits, read as one word, because a loop over them would be mispredicted at every length.
#[inline]
fn eight_digits(digits: &[u8]) -> Option<u64> {
    const ONES: u64 = u64::MAX / 255;
    let length = digits.len();
    let word = match (digits.first_chunk(), digits.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (length - 4))
        }
        _ => [0, length / 2, length - 1].iter().fold(0, |word, &at| word | u64::from(digits[at]) << (8 * at)),
    };
    let word = (word ^ (ONES * 0x30)) << (64 - 8 * length);
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    ((word | word.wrapping_add(ONES * 6)) & (ONES * 0xf0) == 0).then_some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn types_widen_as_in_spark() {
        let kind = |texts: &[&str]| texts.iter().fold(None, |kind, text| Some(wider(kind, narrowest(text.as_bytes()))));
        for (texts, expected) in [
            (&["7", "-007"][..], "int"),
            (&["7", "3000000000"], "long"),
            (&["7", "18446744073709551615"], "decimal(38,0)"),
            (&["7", "7.0", "NaN"], "double"),
            (&["2024-01-31", "2024-01-31 06:00:00"], "timestamp"),
            (&["true", "FALSE"], "boolean"),
            (&["true", "1"], "string"),
            (&["2024-13-01"], "string"),
            (&["7", "NA"], "string"),
        ] {
            assert_eq!(kind(texts).unwrap().to_string(), expected, "{texts:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn integers_are_read_as_the_standard_library_reads_them(text in "-?[0-9]{0,10}[/:a ]?[0-9]{0,9}") {
            prop_assert_eq!(plain_integer(text.as_bytes()), text.parse().ok());
        }
    }
}
