//! Dropping the columns that the result does not need, where they are read.

use super::{Given, Rewrite, Strategy, WhyNot, names, some, tables};
use crate::workload::{Table, Workload};

pub struct Prune;

fn has_surplus(table: &Table) -> bool {
    table.access.needs.is_some() && table.access.needs != table.access.select
}

impl Strategy for Prune {
    fn name(&self) -> &'static str {
        "prune"
    }

    fn summary(&self) -> &'static str {
        "Select only the columns that the result needs"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !tables(job, has_surplus).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let wide = some(tables(given.job, has_surplus), "no table says in `needs` that it has columns to spare")?;
        let action = format!("selects only the columns of {} that the result needs", names(&wide));
        let handicap = wide.iter().any(|table| table.access.rdd.is_some()).then_some("an RDD reads every column first");
        let rewrite = Rewrite::new(given.job, action).handicapped(handicap);
        Ok(vec![rewrite.changing(&wide, |table| table.access.select = table.access.needs.clone())])
    }
}
