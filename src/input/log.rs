//! An event log as a job.

use super::Changes;
use crate::eventlog::Application;
use crate::problem::Problem;
use crate::workload::Workload;
use crate::{eventlog, fit};

pub(super) fn load(source: &str, changes: &Changes) -> Result<Workload, Problem> {
    let app = Application { is_taken_as_whole: changes.whole_run, ..eventlog::read(source)? };
    let mut job = fit::workload(&app, eventlog::name(source))?;
    drop(app);
    changes.spark_version.into_iter().for_each(|version| job.conf.move_to(version));
    changes.apply(&mut job)?;
    Ok(job)
}

/// A scenario for the slowest stage of the log at `source` that can be modelled, and what is wrong with that log.
pub fn scenario_from_log(source: &str, name: Option<&str>) -> Result<(String, Vec<String>), Problem> {
    let app = eventlog::read(source)?;
    let job = fit::workload(&app, name.map_or_else(|| eventlog::name(source), str::to_owned))?;
    let notes = job.log.as_ref().map(|log| log.notes.clone()).unwrap_or_default();
    Ok((fit::scenario(&job, app.given_settings(fit::heaviest_job(&app)))?, notes))
}
