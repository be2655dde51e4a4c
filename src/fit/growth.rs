//! Which stages grow with the fact data, and what the application keeps in its caches.

use std::collections::BTreeMap;

use crate::eventlog::{Application, Operator, Stage, Task};
use crate::units::Bytes;
use crate::workload::LoggedStage;

/// Every scan is fact data, unless it feeds the smaller side of a join. The keys stay, so an aggregate's result does.
pub fn mark(app: &Application, stages: &mut [LoggedStage]) {
    let written: Vec<f64> = app.stages.iter().map(|stage| total(stage, |task| task.write_bytes)).collect();
    let mut is_small = vec![false; stages.len()];
    for (index, stage) in app.stages.iter().enumerate().rev() {
        let has = |wanted: fn(&Operator) -> bool| stage.operators.iter().any(|&at| wanted(&app.plan_of(stage)[at]));
        is_small[index] |= has(|operator| operator.name.contains("BroadcastExchange"));
        let joins = has(Operator::is_join) || stage.scopes.iter().any(|scope| scope.to_lowercase().contains("join"));
        let largest = stage.parents.iter().map(|&parent| written[parent]).fold(0.0, f64::max);
        for &parent in &stage.parents {
            is_small[parent] |= is_small[index] || joins && written[parent] < largest;
        }
    }
    for (index, stage) in app.stages.iter().enumerate() {
        let input = total(stage, |task| task.input_bytes);
        let read: f64 = stage.parents.iter().map(|&parent| written[parent]).sum();
        let grows = |&parent: &usize| written[parent] * stages[parent].growth[1];
        let fed = stage.parents.iter().map(|&parent| stages[parent].growth[1]).fold(0.0, f64::max);
        let is_scan = stage.parents.is_empty() && (input > 0.0 || written[index] > 0.0 || stage.tasks.len() > 1);
        let growth = match is_scan {
            _ if is_small[index] => [0.0; 2],
            true => [1.0; 2],
            false => {
                let share = (input + stage.parents.iter().map(grows).sum::<f64>()) / (input + read).max(1.0);
                [share, if input == 0.0 && merges_groups(app, stage) { 0.0 } else { share.max(fed) }]
            }
        };
        (stages[index].is_scan, stages[index].growth) = (is_scan, growth);
    }
}

fn total(stage: &Stage, of: fn(&Task) -> Bytes) -> f64 {
    stage.successes().map(|task| of(task).get()).sum()
}

/// An aggregate that is not the map side of the stage's own shuffle.
pub fn merges_groups(app: &Application, stage: &Stage) -> bool {
    let operators = stage.operators.iter().map(|&at| &app.plan_of(stage)[at]);
    let aggregates = operators.clone().filter(|operator| operator.is_aggregate()).count();
    let top = operators.clone().find(|operator| !operator.is_wrapper() && !operator.is_shuffle());
    let writes_shuffle = operators.take(1).any(Operator::is_shuffle);
    aggregates > usize::from(writes_shuffle && top.is_some_and(|top| top.is_aggregate()))
}

/// Where the log gives no size for a cached RDD, the most that a later stage read of it stands in.
pub fn cached(app: &Application) -> Bytes {
    let mut sizes: BTreeMap<u32, Option<f64>> = BTreeMap::new();
    for stage in &app.stages {
        let each = total(stage, |task| task.input_bytes) / stage.cached.len().max(1) as f64;
        for &rdd in &stage.cached {
            sizes.entry(rdd).and_modify(|size| *size = Some(size.unwrap_or(0.0).max(each))).or_insert(None);
        }
    }
    let size = |(rdd, read): (u32, Option<f64>)| {
        app.cached.get(&rdd).map(|known| known.memory.get()).filter(|&size| size > 0.0).or(read).unwrap_or(0.0)
    };
    // Iterative jobs drop each RDD as they make the next, so the largest two are what is held at once.
    let mut sizes: Vec<f64> = sizes.into_iter().map(size).collect();
    sizes.sort_by(f64::total_cmp);
    Bytes::rounded(sizes.iter().rev().take(2).sum())
}
