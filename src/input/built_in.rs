//! The scenarios and histograms that ship inside the program.

use super::text::Text;
use crate::problem::Problem;

#[derive(Debug, Clone, Copy)]
pub struct BuiltIn {
    pub name: &'static str,
    pub text: &'static str,
}

impl BuiltIn {
    /// What the scenario teaches: its first comment line.
    pub fn summary(&self) -> &str {
        self.text.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])
    }
}

macro_rules! embed {
    ($folder:literal, $ending:literal: $($name:literal),*) => {
        &[$(BuiltIn { name: $name, text: include_str!(concat!("../../scenarios/", $folder, $name, $ending)) }),*]
    };
}

/// In an order that suits a first reading.
pub const BUILT_INS: &[BuiltIn] = embed!("", ".toml":
    "hot-key-join", "zipf-join", "null-keys", "hot-sum", "two-phase-wins", "global-window", "tiny-partitions",
    "join-explosion", "hidden-skew", "record-skew", "broadcast-fails", "partitioned-write", "flights",
    "column-loop", "python-udf", "wide-scan", "small-files", "small-writes", "huge-group", "top-k-window", "range-join",
    "jdbc-read", "jdbc-write", "stream-state", "stream-join"
);
const HISTOGRAMS: &[BuiltIn] = embed!("keys/", ".csv": "tailnum", "planes", "dest", "airports");
const STARTER: &str = include_str!("starter.toml");

pub(super) fn named(name: &str) -> Option<&'static BuiltIn> {
    BUILT_INS.iter().find(|built_in| built_in.name == name)
}

pub(super) fn histogram(name: &str) -> Result<Text, Problem> {
    let found = HISTOGRAMS.iter().find(|histogram| histogram.name == name);
    let found =
        found.ok_or_else(|| Problem::unknown("built-in histogram", name, HISTOGRAMS.iter().map(|known| known.name)))?;
    Ok(Text { file: format!("built-in:{name}"), content: found.text.to_owned(), damaged: false })
}

/// A commented scenario to start from: the built-in one called `name`, or a new one with that name.
pub fn starter(name: Option<&str>) -> Result<String, Problem> {
    let name = name.map_or("my-job", |name| name.trim_end_matches(".toml"));
    if let Some(built_in) = named(name) {
        return Ok(built_in.text.to_owned());
    }
    super::scenario::check_name(name)?;
    Ok(STARTER.replacen("\"my-job\"", &toml::Value::from(name).to_string(), 1))
}
