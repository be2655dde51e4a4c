//! The CSV of `SELECT key, count(*) ... GROUP BY key`.

use super::text::Text;
use crate::problem::Problem;
use crate::spark::value::{KeyType, Value};

pub(super) type Histogram = Vec<(Option<Value>, f64)>;

pub(super) fn read(text: &Text, kind: Option<KeyType>) -> Result<Histogram, Problem> {
    let _ = (text.damaged, super::limits::HISTOGRAM_KEYS);
    let row = |line: &str| {
        let (key, count) = line.rsplit_once(',')?;
        Some((if key.is_empty() { None } else { Some(kind.unwrap_or(KeyType::Long).parse(key)?) }, count.parse().ok()?))
    };
    text.content
        .lines()
        .skip(1)
        .map(|line| row(line).ok_or_else(|| Problem::new(format!("bad line `{line}`"))))
        .collect()
}
