//! What a page says of the task under the pointer.

use std::collections::BTreeMap;

use crate::report::text::grouped;
use crate::run::{Run, Stage, Task};

/// Keeps a page small, however many tasks there are.
const MOST_TASKS: usize = 4096;
/// The slots and the time are each cut into this many parts.
const GRID: usize = MOST_TASKS.isqrt();

/// Every task as its stage and index. Of very many, the longest that starts in each part of a timeline.
pub(super) fn told(run: &Run) -> Vec<(&Stage, usize)> {
    let tasks = run.stages.iter().flat_map(|stage| (0..stage.tasks.len()).map(move |index| (stage, index)));
    if run.tasks().nth(MOST_TASKS).is_none() {
        return tasks.collect();
    }
    let end = run.tasks().map(|task| task.end.0).fold(f64::MIN_POSITIVE, f64::max);
    let mut longest = BTreeMap::new();
    for (stage, index) in tasks {
        let task = &stage.tasks[index];
        let part = (task.slot as usize * GRID / run.slots.max(1) as usize, (task.start.0 / end * GRID as f64) as usize);
        let kept = longest.entry(part).or_insert((stage, index));
        if task.duration() > kept.0.tasks[kept.1].duration() {
            *kept = (stage, index);
        }
    }
    longest.into_values().collect()
}

pub(super) fn task(stage: &Stage, index: usize) -> String {
    const MOST_LETTERS: usize = 60;
    let task @ Task { executor, start, .. } = &stage.tasks[index];
    let title: String = stage.title().chars().take(MOST_LETTERS).collect();
    let mut text = format!("task {}: {}\n{title}", grouped(index as u64), task.duration());
    text += &format!("\nexecutor {executor}, from {start}");
    for (verb, rows, bytes) in
        [("reads", task.read_rows, task.read_bytes), ("writes", task.write_rows, task.write_bytes)]
    {
        text.extend((bytes.0 > 0).then(|| format!("\n{verb} {rows} rows, {bytes}")));
    }
    text.extend((task.spill.0 > 0).then(|| format!("\nspills {}", task.spill)));
    text
}
