//! Giving a range join an equality, so that Spark can hash or merge it.

use super::{Given, Rewrite, Strategy, WhyNot, operators, some};
use crate::workload::{Join, NodeId, Op, Workload};

pub struct RangeBuckets;

fn loops(job: &Workload) -> Vec<(NodeId, ())> {
    operators(job, |op| matches!(op, Op::Join(Join { between: Some(_), on, .. }) if on.is_empty()).then_some(()))
}

impl Strategy for RangeBuckets {
    fn name(&self) -> &'static str {
        "range-buckets"
    }

    fn summary(&self) -> &'static str {
        "Join a range on buckets of it too"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !loops(job).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let action = "joins on a bucket as wide as the mean interval too, so a row meets only the intervals near it";
        let (mut rewrite, mut widths) = (Rewrite::new(given.job, action), Vec::new());
        for (node, ()) in some(loops(given.job), "no join is on a range alone")? {
            widths.push(format!("buckets of {}", rewrite.plan().bucket_join(node)?));
        }
        Ok(vec![rewrite.choosing(widths.join(", "))])
    }
}
