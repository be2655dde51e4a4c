//! The SQL types that a key can have, and their values.

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Timestamp};

use crate::problem::Problem;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum KeyType {
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    /// What a clock shows, in no zone. Spark casts it to a `Timestamp` in the session's zone.
    TimestampNtz,
    Timestamp,
    String,
    Binary,
}

/// A non-null value, in the form that Spark hashes.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A boolean, an integer, days or microseconds since 1970, or a decimal without its point.
    Integer(i128),
    Real(f64),
    Bytes(Box<[u8]>),
}

const NAMES: [(&str, KeyType); 18] = [
    ("long", KeyType::Long),
    ("int", KeyType::Int),
    ("short", KeyType::Short),
    ("byte", KeyType::Byte),
    ("boolean", KeyType::Boolean),
    ("float", KeyType::Float),
    ("double", KeyType::Double),
    ("string", KeyType::String),
    ("binary", KeyType::Binary),
    ("date", KeyType::Date),
    ("timestamp", KeyType::Timestamp),
    ("timestamp_ntz", KeyType::TimestampNtz),
    ("decimal", KeyType::Decimal { precision: 10, scale: 0 }),
    ("bigint", KeyType::Long),
    ("integer", KeyType::Int),
    ("smallint", KeyType::Short),
    ("tinyint", KeyType::Byte),
    ("bool", KeyType::Boolean),
];
const MICROS_PER_DAY: i64 = 86_400_000_000;

impl KeyType {
    pub fn is_integral(self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    /// Whether every value is a whole number, of days or microseconds if need be, so that ranges can be cut evenly.
    pub fn is_countable(self) -> bool {
        self.is_integral() || self == Self::Date || self.is_timestamp()
    }

    pub fn is_timestamp(self) -> bool {
        matches!(self, Self::Timestamp | Self::TimestampNtz)
    }

    /// The precision and scale of the narrowest decimal that holds every value (`DecimalType.forType`).
    fn as_decimal(self) -> Option<(u8, u8)> {
        match self {
            Self::Decimal { precision, scale } => Some((precision, scale)),
            Self::Byte => Some((3, 0)),
            Self::Short => Some((5, 0)),
            Self::Int => Some((10, 0)),
            Self::Long => Some((20, 0)),
            _ => None,
        }
    }

    /// The type that Spark casts both sides of `a = b` to before hashing, where that keeps every value.
    pub fn common(self, other: Self) -> Option<Self> {
        if self == other || self.is_integral() && other.is_integral() || self.is_timestamp() && other.is_timestamp() {
            return Some(self.max(other));
        }
        let ((ours, our_scale), (theirs, their_scale)) = self.as_decimal().zip(other.as_decimal())?;
        let scale = our_scale.max(their_scale);
        let precision = (ours - our_scale).max(theirs - their_scale) + scale;
        // A listed value is kept without its point, so two decimals must have that in the same place.
        let is_aligned = our_scale == their_scale || self.is_integral() || other.is_integral();
        (is_aligned && precision <= 38).then_some(Self::Decimal { precision, scale })
    }

    /// The least and greatest whole numbers that the type holds exactly, up to 30 digits. A longer number is listed
    /// in a dictionary, as a text is.
    pub fn whole_range(self) -> (i128, i128) {
        let bits = |bits: u32| (-(1 << bits), (1 << bits) - 1);
        match self {
            Self::Boolean => (0, 1),
            Self::Byte => bits(7),
            Self::Short => bits(15),
            Self::Int | Self::Date => bits(31),
            Self::Float => bits(24),
            Self::Double => bits(53),
            Self::Decimal { precision, scale } => {
                let most = 10_i128.pow(u32::from(precision - scale).min(30)) - 1;
                (-most, most)
            }
            Self::Long | Self::Timestamp | Self::TimestampNtz | Self::String | Self::Binary => bits(63),
        }
    }

    /// The whole number `number` as a value of this type. Text types hold its digits.
    pub fn whole(self, number: i128) -> Value {
        match self {
            Self::Float | Self::Double => Value::Real(number as f64),
            Self::Decimal { scale, .. } => Value::Integer(number.saturating_mul(10_i128.pow(scale.into()))),
            Self::String | Self::Binary => Value::Bytes(number.to_string().into_bytes().into()),
            _ => Value::Integer(number),
        }
    }

    /// The number that [`whole`](Self::whole) turns into `value`, if there is one.
    pub fn as_whole(self, value: &Value) -> Option<i128> {
        let number = match (value, self) {
            (Value::Integer(unscaled), Self::Decimal { scale, .. }) => unscaled / 10_i128.pow(scale.into()),
            (Value::Integer(number), _) => *number,
            (Value::Real(number), _) => *number as i128,
            (Value::Bytes(text), _) => str::from_utf8(text).ok()?.parse().ok()?,
        };
        let (least, most) = self.whole_range();
        ((least..=most).contains(&number) && self.whole(number) == *value).then_some(number)
    }

    /// Reads a value as Spark prints it. Binary is hex; a timestamp with no offset is UTC.
    pub fn parse(self, text: &str) -> Option<Value> {
        let trimmed = text.trim();
        let (least, most) = self.whole_range();
        let integer = || unscaled(trimmed, 0).filter(|number| (least..=most).contains(number));
        Some(match self {
            Self::String => Value::Bytes(text.as_bytes().into()),
            Self::Binary => Value::Bytes(hex::decode(trimmed.trim_start_matches("0x")).ok()?.into()),
            Self::Boolean => Value::Integer(integer().or(trimmed.to_lowercase().parse::<bool>().ok().map(i128::from))?),
            Self::Float => Value::Real(trimmed.parse::<f32>().ok()?.into()),
            Self::Double => Value::Real(trimmed.parse().ok()?),
            Self::Decimal { precision, scale } => {
                Value::Integer(unscaled(trimmed, scale).filter(|n| n.unsigned_abs() < 10_u128.pow(precision.into()))?)
            }
            Self::Date => Value::Integer(integer().or_else(|| {
                let midnight = DateTime::from(trimmed.parse::<Date>().ok()?);
                Some(utc_micros(midnight)?.div_euclid(MICROS_PER_DAY).into())
            })?),
            Self::Timestamp => Value::Integer(integer().or_else(|| {
                let zoned = trimmed.parse::<Timestamp>().ok().map(Timestamp::as_microsecond);
                zoned.or_else(|| utc_micros(trimmed.parse().ok()?)).map(i128::from)
            })?),
            Self::TimestampNtz => {
                Value::Integer(integer().or_else(|| utc_micros(trimmed.parse().ok()?).map(i128::from))?)
            }
            Self::Byte | Self::Short | Self::Int | Self::Long => Value::Integer(integer()?),
        })
    }

    /// The text that [`parse`](Self::parse) reads back.
    pub fn show(self, value: &Value) -> String {
        let moment = |micros: i128| {
            let since_1970 = SignedDuration::from_micros(i64::try_from(micros).ok()?);
            DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(since_1970).ok()
        };
        match (value, self) {
            (Value::Bytes(bytes), Self::Binary) => hex::encode(bytes),
            (Value::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into_owned(),
            (Value::Real(number), Self::Float) => (*number as f32).to_string(),
            (Value::Real(number), _) => number.to_string(),
            (Value::Integer(number), Self::Boolean) => (*number != 0).to_string(),
            (Value::Integer(days), Self::Date) => {
                moment(days * i128::from(MICROS_PER_DAY)).map_or(days.to_string(), |at| at.date().to_string())
            }
            (Value::Integer(micros), Self::Timestamp | Self::TimestampNtz) => {
                moment(*micros).map_or(micros.to_string(), |at| at.to_string())
            }
            (Value::Integer(unscaled), Self::Decimal { scale, .. }) if scale > 0 => {
                let (one, digits) = (10_u128.pow(scale.into()), unscaled.unsigned_abs());
                let sign = if *unscaled < 0 { "-" } else { "" };
                format!("{sign}{}.{:0width$}", digits / one, digits % one, width = scale.into())
            }
            (Value::Integer(number), _) => number.to_string(),
        }
    }

    /// The size that Spark's planner assumes for a column of this type (`DataType.defaultSize`).
    pub fn default_size(self) -> f64 {
        match self {
            Self::Boolean | Self::Byte => 1.0,
            Self::Short => 2.0,
            Self::Int | Self::Float | Self::Date => 4.0,
            Self::Decimal { precision: 19.., .. } => 16.0,
            Self::Long | Self::Double | Self::Timestamp | Self::TimestampNtz | Self::Decimal { .. } => 8.0,
            Self::String => 20.0,
            Self::Binary => 100.0,
        }
    }
}

fn utc_micros(moment: DateTime) -> Option<i64> {
    // A `Timestamp` ends a day short of 9999-12-31, which many tables use for "never".
    moment.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_micros().try_into().ok()
}

/// The digits of a decimal number with exactly `scale` of them after the point, if none is lost.
fn unscaled(text: &str, scale: u8) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    if scale == 0 && fraction.is_empty() {
        return whole.parse().ok();
    }
    let readable = fraction.len() <= scale.into() && text.ends_with(|c: char| c.is_ascii_digit());
    readable.then(|| format!("{whole}{fraction:0<width$}", width = scale.into()).parse().ok())?
}

impl FromStr for KeyType {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let name = text.to_lowercase().replace(' ', "");
        if let Some(arguments) = name.strip_prefix("decimal(").and_then(|rest| rest.strip_suffix(')')) {
            let (precision, scale) = arguments.split_once(',').unwrap_or((arguments, "0"));
            return match (precision.parse(), scale.parse()) {
                (Ok(precision @ 1..=38), Ok(scale)) if scale <= precision => Ok(Self::Decimal { precision, scale }),
                _ => Err(Problem::new(format!("`{text}` is not a decimal type"))
                    .hint("the precision is 1 to 38, and the scale at most the precision")),
            };
        }
        let found = NAMES.iter().find(|(known, _)| *known == name).map(|&(_, kind)| kind);
        found.ok_or_else(|| Problem::unknown("key type", text, NAMES.iter().map(|&(known, _)| known)))
    }
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            _ => f.write_str(NAMES.iter().find(|(_, kind)| kind == self).map_or("", |&(name, _)| name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_print_as_they_were_read() {
        for (kind, text) in [
            ("date", "1969-12-31"),
            ("timestamp", "2024-01-01T06:00:00.5"),
            ("decimal(10,2)", "-0.05"),
            ("binary", "00ff"),
            ("float", "0.1"),
            ("boolean", "true"),
        ] {
            let kind: KeyType = kind.parse().unwrap();
            assert_eq!(kind.show(&kind.parse(text).unwrap()), text);
        }
    }

    #[test]
    fn a_value_that_its_type_cannot_hold_is_refused() {
        for (kind, text) in [("int", "2147483648"), ("long", "1.5"), ("decimal(3,1)", "100"), ("decimal(3,1)", "")] {
            assert_eq!(kind.parse::<KeyType>().unwrap().parse(text), None, "{kind} {text}");
        }
    }

    #[test]
    fn a_string_with_a_leading_zero_is_not_the_number() {
        let whole = |text| KeyType::String.as_whole(&KeyType::String.parse(text).unwrap());
        assert_eq!((whole("7"), whole("07")), (Some(7), None));
    }
}
