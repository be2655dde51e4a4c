//! A histogram as a JSON list of pairs. Unlike CSV, that keeps NULL, the empty string and the word "NULL" apart.

use serde_json::Value as Json;

use super::{BYTES_PER_KEY, Histogram};
use crate::input::limits;
use crate::input::text::Text;
use crate::problem::Problem;
use crate::spark::value::KeyType;

pub(super) fn read(text: &Text, kind: Option<KeyType>) -> Result<Histogram, Problem> {
    let most = memchr::memchr_iter(b'[', text.content.as_bytes()).count();
    if most > limits::HISTOGRAM_LINES {
        return Err(Problem::new(format!("`{}` is over the limit of {} keys", text.file, limits::HISTOGRAM_LINES)));
    }
    text.needs((most * BYTES_PER_KEY + 2 * text.content.len()) as u64)?;
    let pairs: Vec<(Json, f64)> = serde_json::from_str(&text.content).map_err(|error| {
        Problem::new(format!("`{}` is not a histogram: {error}", text.file)).hint(r#"write `[["key", 12], [null, 3]]`"#)
    })?;
    let (mut histogram, own) = (Histogram::new(kind, pairs.len()), kind.unwrap_or(KeyType::Long));
    for (key, rows) in pairs {
        let key = match key {
            Json::Null => None,
            Json::String(text) => Some(text),
            other => Some(other.to_string()),
        };
        let misfit = |key: &str| {
            Problem::new(format!("in `{}`, `{key}` is not a key of type {own}", text.file))
                .hint("give the column's `type` beside `histogram`")
        };
        if rows < 0.0 || rows.fract() != 0.0 {
            return Err(Problem::new(format!("in `{}`, {rows} is not a count", text.file)));
        }
        histogram.add(key.map(|key| own.parse(&key).ok_or_else(|| misfit(&key))).transpose()?, rows);
    }
    Ok(histogram)
}
