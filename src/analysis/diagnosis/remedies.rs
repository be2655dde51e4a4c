//! The strategies that would shorten a real run, simulated on a job fitted to its log.

use std::sync::Arc;

use super::{Cause, Finding};
use crate::analysis::compare::{CLEAR_GAIN, is_advisable};
use crate::analysis::{Comparison, Options, compare};
use crate::eventlog::Application;
use crate::fit;
use crate::problem::Problem;
use crate::units::{Rows, Seconds};

/// Of an application with more tasks, only the query at fault is simulated. This keeps a diagnosis quick.
const WHOLE_UP_TO: usize = 20_000;
/// A query with more tasks is left to `run`, since every strategy's tasks are held at once.
const MOST_TASKS: usize = 100_000;
/// A remedy that saves less than this share of what the best one does is not worth listing.
const OF_BEST: f64 = 0.25;

#[derive(Debug, Clone, PartialEq)]
pub struct Remedies {
    /// Spark's number for the SQL query, if that alone was simulated.
    pub query: Option<u64>,
    pub comparison: Comparison,
    /// The outcomes that clearly gain, as indexes with their savings, the greatest first.
    pub gains: Vec<(usize, Seconds)>,
}

/// `None` unless a finding is in a stage that reads a SQL shuffle, and has a cause that a strategy could touch.
pub(super) fn simulate(
    name: &str,
    application: &Application,
    findings: &[Finding],
) -> Result<Option<Remedies>, Problem> {
    let is_beyond =
        |cause: Cause| cause.is_trap() || [Cause::SlowHost, Cause::Failures, Cause::Straggler].contains(&cause);
    let touched = findings.iter().filter(|finding| !is_beyond(finding.cause));
    let stages = touched.flat_map(|finding| &finding.stages).map(|&at| &application.stages[at]);
    let stages: Vec<_> = stages.filter(|stage| !stage.reads.is_empty()).collect();
    let Some((worst, query)) = stages.first().and_then(|stage| Some((stage.id, application.jobs[stage.job?].query?)))
    else {
        return Ok(None);
    };

    // A run that stopped early has no time to shorten, but a query that it finished has.
    let is_whole = application.stages.iter().map(|stage| stage.tasks.len()).sum::<usize>() <= WHOLE_UP_TO
        && application.shortfall().is_none();
    let jobs = application.jobs.iter().filter(|job| job.query == Some(query));
    let tasks: usize = jobs.flat_map(|job| &job.stages).map(|&at| application.stages[at].tasks.len()).sum();
    if tasks > MOST_TASKS {
        return Err(Problem::new(format!(
            "the query has {} tasks, so use `skewsim run` on this log",
            Rows(tasks as u64)
        )));
    }
    let excerpt = (!is_whole).then(|| application.excerpt(query));
    if excerpt.as_ref().is_some_and(|excerpt| excerpt.shortfall().is_some()) {
        return Err(Problem::new(format!(
            "the log does not have the whole of SQL query {}",
            application.queries[query].id
        )));
    }
    let mut job = fit::workload(excerpt.as_ref().unwrap_or(application), name.to_owned())?;
    // The diagnosis has these notes already.
    job.log.iter_mut().for_each(|log| Arc::make_mut(log).notes.clear());
    let mut fitted = job.log.iter().flat_map(|log| &log.stages).filter(|stage| stage.fit.is_some());
    if !fitted.any(|fitted| stages.iter().any(|stage| stage.id == fitted.id)) {
        return Err(Problem::new(format!("the log does not show enough of stage {worst} to model it")));
    }
    let comparison = compare(&job, &Options::default())?;
    let query = (!is_whole).then_some(application.queries[query].id);
    Ok(Some(Remedies { query, gains: gains(&comparison), comparison }))
}

/// A saving is judged against the job time, so that a long start-up does not hide it.
fn gains(comparison: &Comparison) -> Vec<(usize, Seconds)> {
    let Some(as_is) = comparison.as_is().and_then(|as_is| as_is.finished()) else { return Vec::new() };
    let outcomes = comparison.outcomes.iter().enumerate().filter(|(_, own)| is_advisable(own, &comparison.outcomes));
    let savings = outcomes.filter_map(|(at, outcome)| Some((at, as_is.times.wall - outcome.finished()?.times.wall)));
    let mut gains: Vec<(usize, Seconds)> = savings.collect();
    let best = gains.first().map_or(0.0, |(_, saving)| saving.0);
    gains.retain(|(_, saving)| saving.0 > (as_is.times.job.0 * (1.0 - 1.0 / CLEAR_GAIN)).max(OF_BEST * best));
    // Strategies that make the very same run are one remedy, and the one with the fewest settings stands for it.
    let simplest = |alike: &[(usize, Seconds)]| {
        alike.iter().copied().min_by_key(|&(at, _)| comparison.outcomes[at].settings.len())
    };
    gains.chunk_by(|a, b| a.1 == b.1).filter_map(simplest).collect()
}
