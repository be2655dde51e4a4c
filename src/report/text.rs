//! Keeps the user's names as text, whatever they contain and wherever they are shown.

use std::borrow::Cow;

use crate::units::{Bytes, three_digits};

/// Spells out the characters that would steer a terminal, reorder a line or break an XML document.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_to_show = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(unsafe_to_show) {
        return text.into();
    }
    text.chars().map(|c| if unsafe_to_show(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// A spreadsheet takes a leading apostrophe to mean that the cell is not a formula.
pub(super) fn spreadsheet_text(text: &str) -> String {
    let text = printable(text);
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{text}")
}

/// For an element's content, or an attribute in double quotes.
pub(super) fn html_text(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// One line of Markdown that renders as `text`.
pub(super) fn markdown_text(text: &str) -> String {
    let characters: Vec<char> = printable(text.trim()).chars().collect();
    let in_word = |at: usize| characters.get(at).is_some_and(|c| c.is_alphanumeric());
    let first_non_digit = characters.iter().position(|c| !c.is_ascii_digit());
    let mut escaped = String::new();
    for (at, &c) in characters.iter().enumerate() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if at > 0 && in_word(at - 1) && in_word(at + 1) => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            '-' | '+' if at == 0 => escaped.extend(['\\', c]),
            '.' | ')' if first_non_digit == Some(at) && !in_word(at + 1) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A name for one folder, which can be neither hidden, nor a flag, nor a way out of its parent.
pub fn folder_name(name: &str) -> String {
    const MOST_BYTES: usize = 100;
    let plain: String = name.chars().map(|c| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' }).collect();
    match plain[..plain.floor_char_boundary(MOST_BYTES)].trim_matches(['.', '-']) {
        "" => "scenario".to_owned(),
        name => name.to_owned(),
    }
}

/// A ratio: `3.25×`.
pub(super) fn times(ratio: f64) -> String {
    let decimals = if ratio < 0.0095 { 4 } else { usize::from(ratio < 9.995) + usize::from(ratio < 99.95) };
    format!("{ratio:.decimals$}×")
}

/// A share of one: `30%`.
pub(super) fn percent(share: f64) -> String {
    match share * 100.0 {
        tiny if tiny > 0.0 && tiny < 0.01 => "under 0.01%".to_owned(),
        percent => format!("{}%", three_digits(percent)),
    }
}

/// An exact count: `16,000`.
pub(super) fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}

/// An exact count with its noun: `1 task`, `16,000 tasks`.
pub(super) fn grouped_with(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A combination of strategies, spaced so that a table can wrap it.
pub(super) fn spaced(strategy: &str) -> String {
    strategy.replace('+', " + ")
}

/// `20 executors with 4 cores and 16 GiB`.
pub(super) fn executors_of(count: u32, cores: u32, memory: Bytes) -> String {
    format!("{} with {} and {memory}", grouped_with(count.into(), "executor"), grouped_with(cores.into(), "core"))
}

/// `Spark 4.x on up to 20 executors with 4 cores and 16 GiB`.
pub(super) fn spark_on(version: impl std::fmt::Display, executors: &str, is_dynamic: bool) -> String {
    format!("Spark {version} on {}{executors}", if is_dynamic { "up to " } else { "" })
}

/// `$1,250`, `$12.50` or `EUR 0.042`.
pub(super) fn money(amount: f64, currency: &str) -> String {
    let gap = if currency.ends_with(char::is_alphabetic) { " " } else { "" };
    match amount {
        99.995.. => format!("{currency}{gap}{}", grouped(amount.round() as u64)),
        0.0995.. | ..=0.0 => format!("{currency}{gap}{amount:.2}"),
        _ => format!("{currency}{gap}{amount:.*}", (1.0 - amount.log10().floor()) as usize),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_its_parent_folder() {
        let names = ["../../etc", "/tmp/x", "..", "", "C:\\x", "-rf", "北京 v1.2"].map(folder_name);
        assert_eq!(names, ["etc", "tmp-x", "scenario", "scenario", "C--x", "rf", "北京-v1.2"]);
    }

    #[test]
    fn markdown_leaves_ordinary_names_alone() {
        assert_eq!(markdown_text("1.5 s for customer_id, as-is"), "1.5 s for customer_id, as-is");
    }

    #[test]
    fn markup_in_a_name_is_escaped() {
        assert_eq!(markdown_text("1. <b>|_a_\n"), r"1\. &lt;b&gt;\|\_a\_");
    }
}
