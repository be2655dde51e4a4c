//! The values of one `--vary`: lists and ranges.

use crate::problem::Problem;
use crate::units::Bytes;

/// The most points that a sweep may have.
pub const MOST_POINTS: usize = 100_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Value {
    /// As a flag or a setting takes it.
    pub text: String,
    /// The number, or the size in bytes, if it is either.
    pub amount: Option<f64>,
}

/// Reads values and ranges between commas. Amounts come out in ascending order, and nothing comes out twice.
pub(super) fn parse(list: &str) -> Result<Vec<Value>, Problem> {
    let mut texts = Vec::new();
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        match item.split_once("..") {
            Some((from, rest)) => texts.extend(range(from.trim(), rest)?),
            None => texts.push(percent(item).map_or_else(|| item.to_owned(), plain)),
        }
        if texts.len() > MOST_POINTS {
            return Err(too_many());
        }
    }
    let mut values: Vec<_> = texts.into_iter().map(|text| Value { amount: amount(&text), text }).collect();
    if values.iter().all(|value| value.amount.is_some()) {
        values.sort_by(|a, b| a.amount.unwrap_or(0.0).total_cmp(&b.amount.unwrap_or(0.0)));
        values.dedup_by_key(|value| value.amount);
    } else {
        let mut seen = foldhash::HashSet::default();
        values.retain(|value| seen.insert(value.text.clone()));
    }
    if values.is_empty() { Err(Problem::new("no value is given").hint(FORMS)) } else { Ok(values) }
}

const FORMS: &str = "write a list such as `8,64,512`, or a range such as `1..20`, `10..100:10` or `4g..64g:x2`";

pub(super) fn too_many() -> Problem {
    Problem::new(format!("the sweep is over the limit of {MOST_POINTS} points"))
        .hint("take longer steps, as in `1..4096:x2`")
}

/// `FROM..TO`, by ones in the last digit that is written; or with `:STEP` to add, or `:xFACTOR` to multiply.
fn range(from: &str, rest: &str) -> Result<Vec<String>, Problem> {
    let (to, step) = rest.split_once(':').unwrap_or((rest, ""));
    let (to, step) = (to.trim().trim_start_matches('='), step.trim());
    let read = |text: &str| {
        amount(text).ok_or_else(|| Problem::new(format!("`{text}` is neither a number nor a size")).hint(FORMS))
    };
    let (first, last) = (read(from)?, read(to)?);
    let is_size = |text: &str| number(text).is_none();
    let factor = step.strip_prefix(['x', '*']).map(read).transpose()?;
    let stride = if step.is_empty() || factor.is_some() { last_digit(from).min(last_digit(to)) } else { read(step)? };
    let refuse = |why: &str| Err(Problem::new(format!("the range `{from}..{rest}` {why}")).hint(FORMS));
    if first != 0.0 && is_size(from) != is_size(to)
        || factor.is_none() && !step.is_empty() && is_size(step) != is_size(to)
    {
        return refuse("needs a unit on every size");
    }
    if last < first || stride <= 0.0 || factor.is_some_and(|factor| factor <= 1.0 || first <= 0.0) {
        return refuse("never reaches its end");
    }
    let at = |index: i32| factor.map_or(first + f64::from(index) * stride, |factor| first * factor.powi(index));
    let amounts = (0..=MOST_POINTS as i32).map(at).take_while(|amount| *amount <= last + last.abs() * 1e-12);
    // A factor keeps to the digits of the ends, so that whole numbers stay whole.
    let rounded = amounts.map(|amount| if factor.is_some() { (amount / stride).round() * stride } else { amount });
    Ok(rounded.map(|amount| if is_size(to) { Bytes::rounded(amount).spark_text() } else { plain(amount) }).collect())
}

fn percent(text: &str) -> Option<f64> {
    Some(number(text.strip_suffix('%')?.trim())? / 100.0)
}

fn number(text: &str) -> Option<f64> {
    let bare = text.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite());
    bare.or_else(|| percent(text))
}

fn amount(text: &str) -> Option<f64> {
    number(text).or_else(|| text.parse().ok().map(Bytes::get))
}

/// What a one in the last written digit is worth: 0.1 for `2.5`, and a GiB for `16g`.
fn last_digit(text: &str) -> f64 {
    let (digits, unit) = text.split_at(text.find(|c: char| c.is_alphabetic() || c == '%').unwrap_or(text.len()));
    let decimals = digits.trim().split_once('.').map_or(0, |(_, decimals)| decimals.len());
    amount(&format!("1{unit}")).unwrap_or(1.0) / 10f64.powi(decimals as i32)
}

/// Without the error that adding up decimals leaves.
fn plain(amount: f64) -> String {
    format!("{amount:.9}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lists_and_ranges_give_their_values_in_order() {
        for (list, expected) in [
            ("512, 8,64,8,", "8 64 512"),
            ("1..4", "1 2 3 4"),
            ("0.1..0.3", "0.1 0.2 0.3"),
            ("10..35:10,1", "1 10 20 30"),
            ("2..12:x1.5", "2 3 5 7 10"),
            ("512m..2g:x2", "512m 1g 2g"),
            ("4g..6g", "4g 5g 6g"),
            ("0..20%:10%,5%", "0 0.05 0.1 0.2"),
            ("10m,-1", "-1 10m"),
            ("zstd,lz4,zstd", "zstd lz4"),
        ] {
            let texts: Vec<_> = parse(list).unwrap().into_iter().map(|value| value.text).collect();
            assert_eq!(texts.join(" "), expected, "{list}");
        }
    }

    #[test]
    fn a_range_that_is_endless_or_unclear_is_refused() {
        for list in ["", "9..1", "1..9:0", "0..9:x2", "1..9:x1", "a..z", "4..16g", "4g..16g:4", "1..1e12"] {
            assert!(parse(list).is_err(), "{list}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_whole_range_is_rusts(from in 0..500_u32, more in 0..500_u32, step in 1..50_usize) {
            let values = parse(&format!("{from}..{}:{step}", from + more)).unwrap().into_iter().map(|value| value.text);
            prop_assert!(values.eq((from..=from + more).step_by(step).map(|value| value.to_string())));
        }
    }
}
