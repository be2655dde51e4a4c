//! The functions that choose a salt's columns when the code runs, since only then are their names and types known.

pub struct Chooser {
    pub name: &'static str,
    purpose: &'static str,
    /// A pattern for the types that are left out.
    skipped: &'static str,
}

/// The second is for rows that unknown code has made from a shuffle.
pub const HASHED: [Chooser; 2] = [
    Chooser { name: "hashable_columns", purpose: "Spark cannot hash a map or a variant.", skipped: "map<|variant" },
    Chooser {
        name: "stable_columns",
        purpose: "Spark cannot hash a map or a variant, and a list or a sum can differ in a retried task.",
        skipped: "map<|variant|array<|double|float",
    },
];

impl Chooser {
    pub fn definition(&self) -> String {
        let Self { name, purpose, skipped } = self;
        format!(
            r#"def {name}(frame):
    """{purpose}"""
    names = [name for name, kind in frame.dtypes if not re.search("{skipped}", kind)]
    return ["`" + name.replace("`", "``") + "`" for name in names]
"#
        )
    }
}
