//! An event log as a job.

use super::Changes;
use crate::problem::Problem;
use crate::workload::Workload;
use crate::{eventlog, fit};

pub(super) fn load(source: &str, changes: &Changes) -> Result<Workload, Problem> {
    let mut job = fit::workload(&eventlog::read(source)?, eventlog::name(source))?;
    job.conf.version = changes.spark_version.unwrap_or(job.conf.version);
    changes.apply(&mut job)?;
    Ok(job)
}

/// A scenario for the slowest stage of the log at `source` that can be modelled.
pub fn scenario_from_log(source: &str, name: Option<&str>) -> Result<String, Problem> {
    let app = eventlog::read(source)?;
    let job = fit::workload(&app, name.map_or_else(|| eventlog::name(source), str::to_owned))?;
    fit::scenario(&job, app.given_settings(fit::heaviest_job(&app)))
}
