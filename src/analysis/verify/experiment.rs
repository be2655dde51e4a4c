//! What Spark is asked to run, and what its event log says of each run.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::tables;
use crate::codegen;
use crate::eventlog::Application;
use crate::problem::Problem;
use crate::run::{Run, Times};
use crate::spark::Conf;
use crate::units::Seconds;
use crate::workload::{Op, Workload};

/// An open cost as large as a partition gives every file a scan task of its own.
const TASK_PER_FILE: [(&str, &str); 2] =
    [("spark.sql.files.maxPartitionBytes", "8g"), ("spark.sql.files.openCostInBytes", "8g")];

/// Programs that read the same tables.
pub(in crate::analysis) struct Experiment {
    /// The job whose tables are generated.
    pub job: Workload,
    pub seed: u64,
    pub trials: Vec<Trial>,
}

pub(in crate::analysis) struct Trial {
    label: String,
    code: String,
    writes: bool,
    /// The code makes columns by the dozen, so the time that it takes to build the query is part of the prediction.
    builds_at_length: bool,
    settings: BTreeMap<String, String>,
}

/// When one run took place, by the driver's clock.
#[derive(Debug, Deserialize)]
pub(super) struct Timing {
    /// The application that it ran in, from 1.
    session: usize,
    start_ms: i64,
    end_ms: i64,
    failure: Option<String>,
}

/// What Spark did with one trial.
#[derive(Debug, Clone, PartialEq)]
pub struct Measurement {
    /// The run of median wall time, or the faster of the middle two. It has no plans or decisions.
    pub run: Run,
    /// Of every run, in order.
    pub walls: Vec<Seconds>,
}

impl Trial {
    /// Runs `code`, which is `job` with a fix that changes `settings`.
    pub fn new(label: String, job: &Workload, code: &codegen::Code, settings: &[(String, String)]) -> Self {
        let conf = Conf { min_file_partitions: None, max_file_partitions: None, ..job.conf.clone() };
        let own = conf.spelt().into_iter().chain(TASK_PER_FILE.map(|(name, value)| (name, value.to_owned())));
        let settings = own.map(|(name, value)| (name.to_owned(), value)).chain(settings.iter().cloned()).collect();
        let writes = matches!(job[job.root()].op, Op::Write { .. });
        let builds_at_length = job.live().into_iter().any(|node| matches!(job[node].op, Op::Derive(_)));
        Self { label, code: code.pyspark.clone(), writes, builds_at_length, settings }
    }
}

impl Experiment {
    pub(super) fn plan(&self) -> Result<Value, Problem> {
        let trials = self.trials.iter().map(|Trial { label, code, writes, settings, .. }| {
            let (session, application): (BTreeMap<_, _>, BTreeMap<_, _>) =
                settings.iter().partition(|(name, _)| codegen::is_session_setting(name));
            json!({ "label": label, "code": code, "writes": writes, "session": session, "application": application })
        });
        Ok(json!({ "tables": tables::recipes(&self.job, self.seed)?, "trials": trials.collect::<Vec<_>>() }))
    }
}

pub(super) fn measured(trial: &Trial, timings: &[Timing], applications: &[Application]) -> Measurement {
    let mut runs: Vec<Run> =
        timings.iter().map(|timing| run(trial, timing, &applications[timing.session - 1])).collect();
    let walls = runs.iter().map(|run| run.times.wall).collect();
    runs.sort_by(|a, b| a.times.wall.0.total_cmp(&b.times.wall.0));
    let failed = runs.iter().position(|run| run.failure.is_some());
    Measurement { run: runs.swap_remove(failed.unwrap_or((runs.len() - 1) / 2)), walls }
}

fn run(trial: &Trial, timing: &Timing, application: &Application) -> Run {
    let epoch = application.start_epoch_ms.unwrap_or_default();
    let during =
        |moment: Seconds| (timing.start_ms..=timing.end_ms).contains(&(epoch + (moment.0 * 1e3).round() as i64));
    let spans = application.busy_spans().into_iter().filter(|&(start, _)| during(start));
    let job: Seconds = spans.map(|(start, end)| end - start).sum();
    // A write holds a second query within it.
    let queries = application.queries.iter().filter(|query| during(query.start));
    let least = if trial.builds_at_length { (timing.end_ms - timing.start_ms) as f64 / 1e3 } else { job.0 };
    let wall = Seconds(queries.map(|query| (query.end - query.start).0).fold(least, f64::max));
    let mut run = application.run();
    run.stages.retain(|stage| during(stage.start));
    Run { failure: timing.failure.clone(), times: Times { wall, job, low: job, high: job, ..Times::default() }, ..run }
}
