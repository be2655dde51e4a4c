//! Writing to a database in fewer round trips, and in fewer statements.

use super::{Given, Rewrite, Strategy, WhyNot};
use crate::units::counted;
use crate::workload::{Insert, Op, Workload};

pub struct BatchSize;
pub struct RewriteInserts;

/// Spark's default, and one for a distant server.
const BATCH_SIZES: [u32; 2] = [1000, 10_000];

fn insert(job: &Workload) -> Result<&Insert, WhyNot> {
    if let Op::Insert(insert) = &job[job.root()].op { Ok(insert) } else { Err("the job writes to no database".into()) }
}

fn inserting(given: &Given, changed: Insert, action: String) -> Result<Rewrite, WhyNot> {
    let op = (changed != *insert(given.job)?).then(|| (given.job.root(), Op::Insert(changed)));
    Rewrite::new(given.job, action).reworking(op)
}

impl Strategy for BatchSize {
    fn name(&self) -> &'static str {
        "jdbc-batch-size"
    }

    fn summary(&self) -> &'static str {
        "Send more rows in each batch of inserts"
    }

    fn concerns(&self, job: &Workload) -> bool {
        insert(job).is_ok()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let now = insert(given.job)?;
        let rewrite = |batch_size: u32| {
            let rows = counted(batch_size, "row");
            let rewrite =
                inserting(given, Insert { batch_size, ..now.clone() }, format!("sends {rows} in each batch"))?;
            Ok(rewrite.choosing(rows).handicapped(Some("the time goes to the rows, and not to the round trips")))
        };
        BATCH_SIZES.into_iter().map(rewrite).collect()
    }
}

impl Strategy for RewriteInserts {
    fn name(&self) -> &'static str {
        "jdbc-rewrite"
    }

    fn summary(&self) -> &'static str {
        "Have the JDBC driver merge a batch into many-row inserts"
    }

    fn concerns(&self, job: &Workload) -> bool {
        insert(job).is_ok()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let now = insert(given.job)?;
        if now.database.costs.is_some_and(|costs| costs.rewritten_row.is_none()) {
            return Err(WhyNot(format!("the costs of {} have no `rewritten_row`", now.database.name)));
        }
        let action = "has the driver merge each batch into many-row inserts".to_owned();
        let rewrite = inserting(given, Insert { rewrites: true, ..now.clone() }, action)?;
        Ok(vec![rewrite.handicapped(Some("the batches are too small to gain from merging"))])
    }
}
