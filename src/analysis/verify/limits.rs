//! What `verify` cannot build or run. It writes plain Parquet tables, and has none of the user's functions or databases.

use std::sync::Arc;

use crate::analysis::compare::combine;
use crate::analysis::{Comparison, Options, Status};
use crate::problem::Problem;
use crate::strategy::{self, Given};
use crate::workload::{Op, Origin, Table, Workload};

/// Refuses a job that Spark cannot be given as the simulator has it.
pub fn check(job: &Workload) -> Result<(), Problem> {
    let hint = "`skewsim run` predicts this job; to check the rest of it on Spark, take that part out of the scenario";
    obstacle(job).map_or(Ok(()), |obstacle| Err(Problem::new(obstacle).hint(hint)))
}

/// Makes the strategies whose rewrite of `job` cannot be run ones that do not apply.
pub(super) fn leave_out(predicted: &mut Comparison, job: &Workload, options: &Options) -> Result<(), Problem> {
    let sim = options.simulator();
    let steps = sim.lower(job);
    let as_is = Arc::new(sim.run_lowered(job, &steps));
    for outcome in predicted.outcomes.iter_mut().filter(|outcome| outcome.status == Status::Ok) {
        let given = Given { job, steps: &steps, run: &as_is, salts: options.salts };
        let trial = combine(&sim, &strategy::parse(&outcome.strategy)?, given, &as_is);
        if let Some(obstacle) = trial.ok().and_then(|trial| obstacle(&trial.rewrite.job)) {
            (outcome.status, outcome.reason) = (Status::NotApplicable, obstacle);
            (outcome.code, outcome.speedup, outcome.run, predicted.winner) = (None, None, None, None);
        }
    }
    Ok(())
}

fn obstacle(job: &Workload) -> Option<String> {
    job.live().into_iter().find_map(|node| match &job[node].op {
        Op::Source(table) => {
            table_obstacle(table).map(|what| format!("`verify` cannot build `{}`, which {what}", table.name))
        }
        Op::Udf(_) => Some("`verify` cannot run a UDF, as it does not have your function".to_owned()),
        Op::Insert(_) => Some("`verify` cannot write to a database".to_owned()),
        Op::Join(join) if join.between.is_some() => {
            Some("`verify` cannot build the intervals of a join on a range".to_owned())
        }
        _ => None,
    })
}

fn table_obstacle(Table { access, .. }: &Table) -> Option<&'static str> {
    let obstacles = [
        (access.jdbc().is_some(), "is in a database"),
        (access.trigger.is_some(), "is a stream"),
        (access.rdd.is_some(), "is an RDD"),
        (access.origin == Origin::Generated, "is generated and not stored"),
        (access.is_rewritten, "the fix stores in another layout"),
        (access.partitioned_by.is_some(), "has a folder for each value of a key"),
        (access.select.is_some(), "is read in part, as its payload is built as one column"),
        (access.columns > 1, "has a payload of several columns"),
    ];
    obstacles.into_iter().find_map(|(applies, what)| applies.then_some(what))
}
