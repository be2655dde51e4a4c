//! A minor release of Spark. Defaults and rules change between these, and not only between major ones.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u32,
    minor: u32,
}

impl Version {
    /// Spark 3.5, the oldest release whose rules are modelled. Only a log can be older.
    pub const V3: Self = Self::new(3, 5);
    /// Spark 4.3, the newest. It stands for any later one.
    pub const V4: Self = Self::new(4, 3);

    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    pub fn is_from(self, major: u32, minor: u32) -> bool {
        self >= Self::new(major, minor)
    }

    /// Such as `4.3`, also for the newest release.
    pub fn number(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }

    /// The release whose rules the simulator follows for this one.
    pub fn modelled(self) -> Self {
        self.clamp(Self::V3, Self::V4)
    }
}

impl Default for Version {
    fn default() -> Self {
        Self::V4
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split(['.', '-']).collect::<Vec<_>>()[..] {
            ["3"] | ["3", "5" | "x", ..] => Ok(Self::V3),
            ["4"] | ["4", "x" | "X" | "*", ..] => Ok(Self::V4),
            ["4", minor, ..] if let Ok(minor) = minor.parse() => Ok(Self::new(4, minor).modelled()),
            _ => Err(format!(
                "Spark `{text}` is not modelled; choose `3.5`, one of `4.0` to `4.3`, or `4` for the newest"
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::V4 { f.write_str("4.x") } else { f.write_str(&self.number()) }
    }
}
