//! A row count, with whichever separators the exporter's country uses.

use crate::problem::Problem;

const MARKS: [char; 2] = ['.', ','];
/// These only ever separate thousands.
const GAPS: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'];

/// What a file's counts show about the meaning of `1.234` and `1,234`.
#[derive(Debug, Clone, Copy)]
pub struct Notation {
    /// Semicolons are the delimiter where the comma is the decimal mark, but other people use them too.
    semicolons: bool,
    /// For each of [`MARKS`], whether a count can only be read with it as the decimal mark.
    decimal: [bool; 2],
    /// Whether a count has no mark, which rules out a fixed three decimals.
    bare_small: bool,
    /// Whether a count of four digits or more has none, which rules out thousands separators.
    bare_large: bool,
}

impl Notation {
    pub fn new(delimiter: char) -> Self {
        Self { semicolons: delimiter == ';', decimal: [false; 2], bare_small: false, bare_large: false }
    }

    pub fn observe(&mut self, count: &str) {
        match MARKS.map(|decimal| with_decimal(count, decimal).is_some()) {
            [point, comma] if point != comma => self.decimal[usize::from(comma)] = true,
            _ if is_digits(count) && count.len() > 3 => self.bare_large = true,
            _ => self.bare_small |= is_digits(count),
        }
    }

    /// The decimal mark, given a count that has `mark` before its last three digits.
    fn decimal_mark(self, mark: char) -> Option<char> {
        match (self.decimal, mark) {
            ([true, false], _) => Some('.'),
            ([false, true], _) => Some(','),
            ([true, true], _) => None,
            (_, ',') if !self.semicolons => Some('.'),
            _ if self.semicolons && self.bare_small && !self.bare_large => Some(other(mark)),
            _ => None,
        }
    }
}

/// Reads a count. `notation` is consulted only if the text has two readings.
pub fn parse(text: &str, notation: impl Fn() -> Notation) -> Result<f64, Problem> {
    if let Ok(count) = text.parse::<u64>() {
        return Ok(count as f64);
    }
    let number = match MARKS.map(|decimal| with_decimal(text, decimal)) {
        [Some(point), Some(comma)] if point != comma => {
            let decimal = notation().decimal_mark(if text.contains('.') { '.' } else { ',' }).ok_or_else(|| {
                Problem::new(format!("`{text}` may be {} or {}", point.min(comma), point.max(comma)))
                    .hint("export the counts without thousands separators or decimals")
            })?;
            with_decimal(text, decimal)
        }
        [point, comma] => point.or(comma),
    };
    number.filter(|count| count.fract() == 0.0).ok_or_else(|| {
        let message = if text.is_empty() { "the count is missing".into() } else { format!("`{text}` is not a count") };
        Problem::new(message).hint("each line under the header is a key and its whole number of rows")
    })
}

/// Whether `text` is meant as a number, even one that is no count.
pub fn is_numeric(text: &str) -> bool {
    MARKS.iter().any(|&decimal| with_decimal(text.trim().trim_start_matches('-'), decimal).is_some())
}

/// The value of `text` if `decimal` is the decimal mark.
fn with_decimal(text: &str, decimal: char) -> Option<f64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, "0"));
    let groups: Vec<&str> = whole.split(|c| c == other(decimal) || GAPS.contains(&c)).collect();
    let well_grouped = match groups[..] {
        [_, _, ..] if digits != text => false,
        // India groups by two above the thousands.
        [first, ref middle @ .., last] => {
            first.len() <= 3
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
        }
        _ => true,
    };
    let readable = well_grouped && groups.iter().all(|group| is_digits(group)) && is_digits(fraction);
    readable.then(|| format!("{}.{fraction}e{exponent}", groups.concat()).parse().ok())?
}

fn other(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
