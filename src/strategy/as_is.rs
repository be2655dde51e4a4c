//! The baseline.

use super::{Given, Rewrite, Strategy, WhyNot};

pub struct AsIs;

impl Strategy for AsIs {
    fn name(&self) -> &'static str {
        "as-is"
    }

    fn summary(&self) -> &'static str {
        "The input unchanged; speed-ups are against this"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        Ok(vec![Rewrite::new(given.job, "changes nothing")])
    }
}
