//! One SQL query of an application, as an application of its own.

use super::application::{Application, Executor, Job, Stage, Task};
use super::query::Query;
use crate::units::Seconds;

impl Application {
    /// The query at this index with its jobs and stages, and the executors that it had. Moments count from its start.
    pub fn excerpt(&self, query: usize) -> Self {
        let Query { start, end, .. } = self.queries[query];
        let moved = |moment: Seconds| Seconds((moment.0.min(end.0) - start.0).max(0.0));
        let jobs: Vec<usize> = (0..self.jobs.len()).filter(|&job| self.jobs[job].query == Some(query)).collect();
        let new_job = |job: Option<usize>| jobs.binary_search(&job?).ok();
        let stages: Vec<usize> = (0..self.stages.len()).filter(|&at| new_job(self.stages[at].job).is_some()).collect();
        let renumbered = |old: &Vec<usize>| old.iter().filter_map(|at| stages.binary_search(at).ok()).collect();

        let task = |task: &Task| Task { start: moved(task.start), end: moved(task.end), ..*task };
        let stage = |old: &Stage| Stage {
            job: new_job(old.job),
            parents: renumbered(&old.parents),
            start: moved(old.start),
            end: moved(old.end),
            tasks: old.tasks.iter().map(task).collect(),
            ..old.clone()
        };
        let job = |old: &Job| Job {
            start: moved(old.start),
            end: moved(old.end),
            stages: renumbered(&old.stages),
            query: Some(0),
            ..old.clone()
        };
        let executor = |old: &Executor| Executor { added: moved(old.added), removed: old.removed.map(moved), ..*old };
        let old = &self.queries[query];
        let stages_of = old.stages_of.iter().map(renumbered).collect();
        Self {
            spark_version: self.spark_version.clone(),
            local: self.local,
            settings: self.settings.clone(),
            start_epoch_ms: Some(self.start_epoch_ms.unwrap_or_default().saturating_add((start.0 * 1e3) as i64)),
            end: Some(moved(end)),
            last_event: moved(end),
            executors: self.executors.iter().map(executor).collect(),
            jobs: jobs.iter().map(|&at| job(&self.jobs[at])).collect(),
            stages: stages.iter().map(|&at| stage(&self.stages[at])).collect(),
            queries: vec![Query { start: Seconds(0.0), end: moved(end), stages_of, ..old.clone() }],
            ..Self::default()
        }
    }
}
