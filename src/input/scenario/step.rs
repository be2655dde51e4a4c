//! What can be checked of a job's steps without its columns: their number, their fields and their times.

use super::field::{At, Fault, given, refuse_others};
use super::format::{Op, Step};
use crate::input::limits;
use crate::units::Seconds;

pub fn check(steps: &[Step], ends_job: bool, seen: &mut usize) -> Result<(), Fault> {
    for (index, step) in steps.iter().enumerate() {
        *seen += 1;
        if *seen > limits::STEPS {
            return Err(step.op.blame(format!("the job is over the limit of {} steps", limits::STEPS)));
        }
        if *step.op == Op::Write && !(ends_job && index + 1 == steps.len()) {
            return Err(step
                .op
                .refuse("a write must be the job's last step", "describe what follows as another scenario"));
        }
        let (owner, taken) = match *step.op {
            Op::Filter => ("a filter", "keep column only except not_null udf work cpu wait"),
            Op::Project => ("a project", "columns payload compression cpu wait"),
            Op::Columns => ("a columns step", "count style expression overwrite cpu"),
            Op::Udf => ("a udf", "udf work cold of payload compression cpu wait"),
            Op::Join => {
                ("a join", "with on with_on how hint null_safe with_steps column between matches bucketed cpu wait")
            }
            Op::Aggregate => ("an aggregate", "by function of map_side allow_chunks cpu wait"),
            Op::Window => ("a window", "by order top allow_top allow_by cpu wait"),
            Op::Sort => ("a sort", "by"),
            Op::Repartition => ("a repartition", "by partitions range"),
            Op::Coalesce => ("a coalesce", "partitions"),
            Op::Rebalance => ("a rebalance", "by"),
            Op::Write if step.jdbc.is_some() => ("a JDBC write", "jdbc cpu wait"),
            Op::Write => ("a write", "by distribution jdbc cpu wait"),
        };
        let fields = [
            &given!(step, keep, column, only, except, not_null, columns, payload, compression)[..],
            &given!(step, count, style, expression, overwrite, udf, work, cold),
            &given!(step, with, on, with_on, how, hint, null_safe, with_steps, between, matches, bucketed),
            &given!(step, by, function, of, map_side, allow_chunks, order, top, allow_top, allow_by),
            &given!(step, partitions, range, distribution, jdbc, cpu, wait),
        ];
        refuse_others(owner, &fields.concat(), &taken.split(' ').collect::<Vec<_>>())?;
        check(step.with_steps.as_deref().map_or(&[], Vec::as_slice), false, seen)?;
    }
    Ok(())
}

pub fn time(text: &At<String>, most: Seconds) -> Result<Seconds, Fault> {
    text.read(|text| match text.parse::<Seconds>()? {
        time if time > most => Err(format!("the time is over the limit of {most}")),
        time => Ok(time),
    })
}
