//! The parts of a logged application that a rewrite has changed, each as a job of its own.
//!
//! A log shows neither the user's code nor any key's value. So a part starts from the rows that enter a shuffle,
//! which the user has to put in, and its code finds the hot keys by a query.

use super::program::Program;
use super::translate::Inputs;
use super::{split, translate};
use crate::spark::join::Hint;
use crate::workload::{NodeId, Op, Workload};

const CONDITION: &str = " Your join has more to it than equal columns: a cast, an expression, <=> or a further test. \
    Keep your own condition in place of the keys here, and add the salt to it if there is one.";

pub fn programs(job: &Workload) -> Vec<Program> {
    let program = |node: NodeId| match (&job[node].op, &job[node].inputs[..]) {
        (Op::Logged(logged), &[input]) if is_rewritten(job, input) => {
            let part = split::split(job, input).ok()?;
            let inputs: Vec<String> = part.tables().iter().map(|table| table.name.clone()).collect();
            let condition = if logged.has_condition { CONDITION } else { "" };
            let preface = format!(
                "In place of {}. For {}, put its left and right inputs, filtered and with only the columns that the \
                 query needs, and with the keys under the same names.{condition}",
                logged.title.escape_debug(),
                inputs.join(" and ")
            );
            let reads_shuffle = |node: NodeId| match (&job[node].op, &job.log) {
                (Op::Logged(own), Some(log)) => !log.stages[own.stage].parents.is_empty(),
                _ => false,
            };
            let origin =
                if job.under(input).into_iter().any(reads_shuffle) { Inputs::FromShuffles } else { Inputs::FromScans };
            Some(Program { preface: Some(preface), ..translate::program(&part, origin) })
        }
        _ => None,
    };
    job.live().into_iter().filter_map(program).collect()
}

fn is_rewritten(job: &Workload, node: NodeId) -> bool {
    match &job[node].op {
        Op::Salt(_) | Op::Union => true,
        Op::Join(join) if join.hints.contains(&Some(Hint::Broadcast)) => true,
        Op::Logged(_) => false,
        _ => job[node].inputs.iter().any(|&input| is_rewritten(job, input)),
    }
}
