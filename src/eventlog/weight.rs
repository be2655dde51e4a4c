//! Roughly how many bytes the things in a log take, once they are kept and analysed.

use super::application::Settings;
use super::event::Event;
use super::query::Operator;

pub(super) const TASK: u64 = 256;
pub(super) const COLUMN: u64 = 128;
const STAGE: u64 = 8 * TASK;
/// A job, a query or an executor.
const RECORD: u64 = 4 * TASK;
/// An entry of a map, or a short text.
const ENTRY: u64 = 96;

/// What the event adds, apart from the things in [`of_counts`].
#[inline]
pub(super) fn of(event: &Event) -> u64 {
    let entries = |count: usize| count as u64 * ENTRY;
    match event {
        Event::TaskEnd(end) => TASK + end.error.as_ref().map_or(0, |error| error.len() as u64),
        Event::JobStart(job) => {
            let parents: usize =
                job.listings.iter().filter_map(|(_, stage)| stage.parents.as_ref()).map(Vec::len).sum();
            let stages = job.listings.len().max(job.stage_ids.len());
            RECORD + entries(stages) + 4 * parents as u64 + of_settings(&job.properties.settings)
        }
        Event::StageSubmitted(info) | Event::StageCompleted(info) => {
            let numbers = info.accumulators.len() + info.listing.parents.as_ref().map_or(0, Vec::len);
            entries(info.stage.scopes.len() / 2 + info.cached.len()) + 8 * numbers as u64
        }
        Event::QueryStart(query) => RECORD + of_plan(&query.plan) + of_settings(&query.properties.settings),
        Event::QueryReplanned(query) => of_plan(&query.plan),
        Event::QueryMetrics(query) => entries(query.updates.len()) / 2,
        Event::Progress(_) => ENTRY,
        Event::StreamEnd(end) => ENTRY + end.failure.as_ref().map_or(0, |class| class.len() as u64),
        Event::ProfileAdded(_) => RECORD,
        _ => 0,
    }
}

pub(super) fn of_counts(stages: usize, running_tasks: usize, executors: usize, blocks: usize) -> u64 {
    stages as u64 * STAGE + running_tasks as u64 * 2 * TASK + executors as u64 * RECORD + blocks as u64 * ENTRY
}

pub(super) fn of_plan(plan: &[Operator]) -> u64 {
    let own = |operator: &Operator| operator.name.len() + operator.text.len() + size_of_val(&operator.metrics[..]);
    plan.iter().map(|operator| TASK + own(operator) as u64).sum()
}

fn of_settings(settings: &Settings) -> u64 {
    settings.iter().map(|(name, value)| ENTRY + (name.len() + value.len()) as u64).sum()
}
