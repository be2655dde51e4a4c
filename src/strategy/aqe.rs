//! AQE with the job's own thresholds.

use super::{Given, Rewrite, Strategy, WhyNot};

pub struct Coalesce;
pub struct Skew;

/// Turns AQE and its coalescing on, and its skew splitting on or off.
pub(super) fn adaptive(given: &Given, action: &str, splits: bool) -> Result<Rewrite, WhyNot> {
    given.require_shuffle()?;
    Rewrite::new(given.job, action)
        .set("spark.sql.adaptive.enabled", true)?
        .set("spark.sql.adaptive.coalescePartitions.enabled", true)?
        .set("spark.sql.adaptive.skewJoin.enabled", splits)
}

impl Strategy for Coalesce {
    fn name(&self) -> &'static str {
        "aqe-coalesce"
    }

    fn summary(&self) -> &'static str {
        "AQE merges small partitions, and splits no join"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        Ok(vec![adaptive(given, "lets AQE merge small partitions, and split no join", false)?])
    }
}

impl Strategy for Skew {
    fn name(&self) -> &'static str {
        "aqe-skew"
    }

    fn summary(&self) -> &'static str {
        "AQE merges small partitions and splits skewed ones"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        Ok(vec![adaptive(given, "lets AQE merge small partitions and split skewed ones", true)?])
    }
}
