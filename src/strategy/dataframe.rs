//! Reading a table where Spark's optimiser can see what the job needs of it.

use super::{Given, Rewrite, Strategy, WhyNot, names, some, tables};
use crate::workload::{Table, Workload};

pub struct DataFrame;

fn is_rdd(table: &Table) -> bool {
    table.access.rdd.is_some()
}

impl Strategy for DataFrame {
    fn name(&self) -> &'static str {
        "dataframe"
    }

    fn summary(&self) -> &'static str {
        "Read with a DataFrame, not an RDD"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !tables(job, is_rdd).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let read = some(tables(given.job, is_rdd), "the job reads no RDD")?;
        let action = format!("reads {} as a DataFrame, so Spark prunes columns and pushes filters down", names(&read));
        Ok(vec![Rewrite::new(given.job, action).changing(&read, |table| table.access.rdd = None)])
    }
}
