//! Keeping a stream's state in as many partitions as it needs. Each one costs a task and a commit in every batch.

use super::{Given, Rewrite, Strategy, WhyNot};
use crate::spark::conf::MAX_PARTITIONS;
use crate::units::counted;
use crate::workload::Workload;

pub struct StatePartitions;

impl Strategy for StatePartitions {
    fn name(&self) -> &'static str {
        "state-partitions"
    }

    fn summary(&self) -> &'static str {
        "The best number of state partitions, from a new checkpoint"
    }

    fn concerns(&self, job: &Workload) -> bool {
        job.is_stateful()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        if !given.job.is_stateful() {
            return Err("the job is no stream with state".into());
        }
        let conf = &given.job.conf;
        let rewrite = |count: u32| {
            let partitions = counted(count, "partition");
            let action = format!("keeps the state in {partitions}, which takes a new checkpoint");
            Rewrite::new(given.job, action).choosing(partitions).set("spark.sql.shuffle.partitions", count)
        };
        [conf.shuffle_partitions, conf.slots(), (3 * conf.slots()).min(MAX_PARTITIONS)]
            .into_iter()
            .map(rewrite)
            .collect()
    }
}
