//! Tasks and stages that failed, and what it cost to run them again.

use std::collections::BTreeMap;

use super::cause::Cause;
use super::subject::{Subject, Symptom, time};
use crate::eventlog::{Ending, Outcome, Task};
use crate::units::counted;

/// With this share of attempts failing, a job is near to giving up, however quickly they fail.
const GRAVE_SHARE: f64 = 0.1;

pub(super) fn failures(subject: &Subject) -> Option<Symptom> {
    let stage = subject.stage;
    let failed: Vec<&Task> = stage.tasks.iter().filter(|task| task.failed()).collect();
    let redone = || stage.tasks.iter().filter(|task| task.outcome == Outcome::Resubmitted);
    // AQE and a limit cancel the stages that they no longer need, which Spark logs as failed.
    let gave_up = stage.ending == Ending::Failed && (stage.failure.is_some() || !failed.is_empty());
    let wasted: f64 = failed.iter().copied().chain(redone()).map(|task| task.duration().0).sum();

    let mut evidence = Vec::new();
    if !failed.is_empty() {
        let mut errors: Vec<_> = stage.task_errors.iter().collect();
        errors.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let shown = |&(error, count): &(&String, &u32)| {
            if errors.len() == 1 { error.clone() } else { format!("{count} {error}") }
        };
        let errors: Vec<_> = errors.iter().take(3).map(shown).collect();
        evidence.push(format!(
            "{} failed ({}), wasting {}.",
            counted(failed.len(), "attempt"),
            errors.join(", "),
            time(wasted)
        ));
    }
    if redone().next().is_some() {
        evidence
            .push(format!("The output of {} was lost with an executor.", counted(redone().count(), "finished task")));
    }
    if stage.attempt > 0 {
        evidence.push(format!("The stage had to run again, for {}.", counted(stage.planned_tasks, "task")));
    }
    if gave_up {
        let class = stage.failure.as_ref().map(|class| format!(" with {class}"));
        evidence.push(format!("The stage failed{}.", class.unwrap_or_default()));
    }
    if evidence.is_empty() {
        return None;
    }
    let lost =
        if gave_up || stage.attempt > 0 { subject.span } else { (wasted / subject.slots).max(delay(subject, &failed)) };
    let grave = gave_up || failed.len() > 1 && failed.len() as f64 >= GRAVE_SHARE * stage.attempts().count() as f64;
    let has = |outcome| stage.tasks.iter().any(|task| task.outcome == outcome);
    let advice = if stage.task_errors.keys().any(|error| error.contains("OutOfMemory")) {
        "Tasks ran out of memory. Use more partitions, even out the largest, or raise spark.executor.memory."
    } else if has(Outcome::Failed) || gave_up && failed.is_empty() {
        "Read the first exception in the Spark UI or the executor's log."
    } else {
        "An executor or its shuffle files were lost. Its log says why: often the container's memory limit \
         (spark.executor.memoryOverhead), or a reclaimed machine."
    };
    Some(Symptom { grave, ..Symptom::new(Cause::Failures, lost, evidence.join(" "), advice) })
}

/// How long the stage ran on for the sake of retried tasks alone.
fn delay(subject: &Subject, failed: &[&Task]) -> f64 {
    let mut first_tries: BTreeMap<u32, f64> = BTreeMap::new();
    for task in failed {
        first_tries.entry(task.index).or_insert(task.start.0);
    }
    let end_without_retries =
        |task: &Task| first_tries.get(&task.index).map_or(task.end.0, |first| first + task.duration().0);
    let end = |end_of: &dyn Fn(&Task) -> f64| subject.stage.successes().map(end_of).fold(0.0, f64::max);
    end(&|task| task.end.0) - end(&end_without_retries)
}
