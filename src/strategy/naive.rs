//! The plain shuffle that the remedies improve on.

use super::{Given, Rewrite, Strategy, WhyNot};
use crate::spark::join::Hint;

pub struct Naive;

impl Strategy for Naive {
    fn name(&self) -> &'static str {
        "naive"
    }

    fn summary(&self) -> &'static str {
        "Plain shuffle: AQE and broadcasts off"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let mut rewrite = Rewrite::new(given.job, "turns AQE and broadcasts off")
            .set("spark.sql.adaptive.enabled", false)?
            .set("spark.sql.autoBroadcastJoinThreshold", -1)?;
        let hints = rewrite.job.hints_mut().flat_map(|(_, hints)| hints);
        rewrite.edits_plan = hints.filter_map(|hint| hint.take_if(|hint| *hint == Hint::Broadcast)).count() > 0;
        Ok(vec![rewrite])
    }
}
