//! A physical plan, as a tree of labels.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct PlanNode {
    /// Spark's name for the operator, and its arguments.
    pub label: String,
    pub inputs: Vec<PlanNode>,
}

impl PlanNode {
    pub fn over(self, label: String) -> Self {
        Self { label, inputs: vec![self] }
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        writeln!(f, "{}", self.label)?;
        for (index, input) in self.inputs.iter().enumerate() {
            let (branch, below) = if index + 1 == self.inputs.len() { ("+- ", "   ") } else { (":- ", ":  ") };
            write!(f, "{indent}{branch}")?;
            input.write(f, &format!("{indent}{below}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for PlanNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, "")
    }
}
