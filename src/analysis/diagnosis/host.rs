//! A host, or one executor, whose tasks are slow for the data that they have.

use std::collections::BTreeMap;

use super::cause::Cause;
use super::subject::{Subject, Symptom, Wave, bytes_in, fold, rows_in, time};
use crate::eventlog::{Executor, Task};
use crate::stats::lower_median;
use crate::units::counted;

const SLOWER: f64 = 2.0;
/// Fewer slow tasks than this may share a host by chance.
const LEAST_TASKS: usize = 3;

pub(super) fn slow_host(subject: &Subject) -> Option<Symptom> {
    let executors = &subject.context.application.executors;
    slowest(subject, |task| executors[task.executor as usize].host).or_else(|| slowest(subject, |task| task.executor))
}

fn slowest(subject: &Subject, group_of: impl Fn(&Task) -> u32) -> Option<Symptom> {
    let tasks = || subject.loaded.iter().map(|&at| subject.task(at));
    let mut groups: BTreeMap<u32, Vec<&Task>> = BTreeMap::new();
    tasks().for_each(|task| groups.entry(group_of(task)).or_default().push(task));
    if groups.len() < 2 {
        return None;
    }
    let (bytes, rows) =
        (lower_median(tasks().map(|task| bytes_in(task).get())), lower_median(tasks().map(|task| rows_in(task).get())));
    // Extra data excuses a long task. Less data does not make a short one suspect.
    let excuse =
        |task: &Task| (bytes_in(task).get() / bytes.max(1.0)).max(rows_in(task).get() / rows.max(1.0)).max(1.0);
    let pace = |task: &Task| task.duration().0 / excuse(task);
    let slowdowns = |own: &[&Task], usual: [f64; 3]| -> Vec<f64> {
        let compared = own.iter().map(|task| (pace(task), usual[subject.wave(task) as usize]));
        compared.filter(|&(_, usual)| usual > 0.0).map(|(pace, usual)| pace / usual).collect()
    };
    let usual_without = |left_out: Option<u32>| {
        let others = |wave| tasks().filter(move |task| subject.wave(task) == wave);
        [Wave::ColdExecutor, Wave::First, Wave::Later]
            .map(|wave| lower_median(others(wave).filter(|task| Some(group_of(task)) != left_out).map(pace)))
    };
    let overall = usual_without(None);
    let ranked = groups.iter().filter(|(_, own)| own.len() >= LEAST_TASKS);
    let ranked = ranked.map(|(group, own)| (group, own, lower_median(slowdowns(own, overall))));
    let (&group, own, _) = ranked.max_by(|a, b| a.2.total_cmp(&b.2))?;
    let slowdowns = slowdowns(own, usual_without(Some(group)));
    let slower = lower_median(slowdowns.iter().copied());
    if slowdowns.len() < LEAST_TASKS || slower < SLOWER {
        return None;
    }
    let own_time: f64 = own.iter().map(|task| task.duration().0).sum();
    let last_end = |on_it: bool| {
        tasks().filter(|task| (group_of(task) == group) == on_it).map(|task| task.end.0).fold(0.0, f64::max)
    };
    let lost = subject
        .share_of_span(own_time * (1.0 - 1.0 / slower))
        .max((last_end(true) - last_end(false)).min(subject.slack));
    let evidence = format!(
        "The {} on {} take {} as long as those elsewhere, for the same data; their median is {}.",
        counted(own.len(), "task"),
        name(own, &subject.context.application.executors),
        fold(slower),
        time(lower_median(own.iter().map(|task| task.duration().0))),
    );
    let advice = if subject.context.application.is_on("spark.speculation") {
        "Check that machine's disks, network and other tenants."
    } else {
        "Check that machine's disks, network and other tenants. spark.speculation=true reruns its tasks elsewhere."
    };
    Some(Symptom::new(Cause::SlowHost, lost, evidence, advice))
}

/// Executor numbers lead to the host in the Spark UI, without naming it here.
fn name(tasks: &[&Task], executors: &[Executor]) -> String {
    let mut ids: Vec<u32> = tasks.iter().filter_map(|task| executors[task.executor as usize].id).collect();
    ids.sort_unstable();
    ids.dedup();
    match ids[..] {
        [] => "the driver".to_owned(),
        [id] => format!("executor {id}"),
        [first, second, ..] => format!("the host of executors {first} and {second}"),
    }
}
