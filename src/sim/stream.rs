//! A stream: one micro-batch, and what follows when a batch outlasts its trigger.

use super::plan::Steps;
use super::{Simulator, driver};
use crate::run::{Decision, Pace, Run, Verdict};
use crate::units::Seconds;
use crate::workload::{Table, Workload};

pub fn run(sim: &Simulator, job: &Workload, steps: &Steps, trigger: Seconds) -> Run {
    let mut job = job.clone();
    // State is stored by partition, so AQE may not merge or split them. Before 4.1, Spark keeps AQE from every stream.
    job.conf.adaptive &= job.conf.version.is_from(4, 1) && !job.is_stateful();
    let mut run = driver::run(sim, &job, steps).0;
    if run.failure.is_none() {
        let name = job.leading_table(job.root()).name.clone();
        let batch = run.times.wall;
        let pace = if batch <= trigger {
            Pace::KeepsUp
        } else {
            job.change_table(&name, |table| Table { files: table.files, ..table.scaled(2.0) });
            let doubled = driver::run(sim, &job, &sim.lower(&job)).0;
            pace(trigger, batch, doubled.failure.is_none().then_some(doubled.times.wall))
        };
        let verdict = Verdict::Triggered { trigger, batch, pace };
        run.decisions.push(Decision { subject: format!("the stream {name}"), verdict });
    }
    run
}

/// A late batch is followed at once by one with all the rows that came meanwhile. So batches grow, and they settle
/// only if the rows of one interval take less than an interval, fixed costs aside.
fn pace(trigger: Seconds, batch: Seconds, doubled: Option<Seconds>) -> Pace {
    let per_interval = doubled.map_or(batch.0, |doubled| (doubled - batch).0.clamp(0.0, batch.0));
    if per_interval < trigger.0 {
        Pace::Settles { batch: Seconds((batch.0 - per_interval) / (1.0 - per_interval / trigger.0)) }
    } else {
        Pace::FallsBehind { per_hour: Seconds(3600.0 * (1.0 - trigger.0 / per_interval)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_settle_where_a_batch_takes_as_long_as_its_rows_took_to_arrive() {
        // 8 s fixed, and 5 s for the rows of 10 s: a batch of 16 s of rows takes 8 + 8 s.
        assert_eq!(pace(Seconds(10.0), Seconds(13.0), Some(Seconds(18.0))), Pace::Settles { batch: Seconds(16.0) });
    }

    #[test]
    fn rows_that_take_twice_as_long_as_they_arrive_lose_half_of_each_hour() {
        assert_eq!(
            pace(Seconds(10.0), Seconds(21.0), Some(Seconds(41.0))),
            Pace::FallsBehind { per_hour: Seconds(1800.0) }
        );
    }
}
