//! The files that a logged stage wrote, and how that number follows its tasks.

use crate::eventlog::{Application, Ending, Stage, metric};
use crate::workload::WrittenFiles;

/// Where each folder of a partitioned table has just one file, the shuffle has gathered its rows, and more tasks
/// write no more files.
pub fn written(app: &Application, stage: &Stage) -> WrittenFiles {
    let writing = stage.successes().filter(|task| task.output_bytes.0 > 0).count() as u64;
    if writing == 0 || stage.ending != Ending::Succeeded {
        return WrittenFiles::default();
    }
    let figure = |name: &str| {
        let query = app.query_of(stage)?;
        app.plan_of(stage).iter().find_map(|operator| query.driver_metric(operator, name))
    };
    let count = figure(metric::WRITTEN_FILES).unwrap_or(writing);
    let folders = figure(metric::WRITTEN_FOLDERS);
    let is_gathered = folders.is_some_and(|folders| count <= folders);
    // A large task also starts a new file when one is full.
    let most = folders.unwrap_or(0).max(1) as f64;
    let per_task = if is_gathered { 0.0 } else { (count as f64 / writing as f64).min(most) };
    WrittenFiles { count, per_task, tasks: WrittenFiles::writers(stage.successes().map(|task| task.read_rows.0)) }
}
