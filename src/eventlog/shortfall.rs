//! Whether a log holds a whole run, or one that failed, was stopped, is still running or has lost some of its events.

use super::application::{Application, Ending, Gaps, Job, Outcome, Stage};
use super::query::{Query, QueryEnding};
use crate::units::{Seconds, counted};
use crate::workload::Shortfall;

/// Repeats of one job differ by about this share, so a log that has lost fewer of its tasks still shows the run.
const MOST_UNLOGGED: f64 = 0.05;

/// A failure that less than this share of the task time follows is at the end of its run.
const LEAST_AFTER: f64 = 0.05;
/// A batch that is cancelled within so many seconds of a stream's orderly end was cancelled by that.
const STOPPING: f64 = 10.0;

/// A SQL query, a job outside any query, or a stream that did not succeed.
struct Setback {
    kind: Kind,
    /// Such as `stage 6` or `SQL query 2`.
    place: String,
    exception: Option<String>,
    /// If it never ended, the end of its last job.
    end: Seconds,
    task_time: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Failed,
    Cancelled,
    Unfinished,
}

impl Application {
    /// Why the log's times are not those of a whole run. `None` if they are.
    pub fn shortfall(&self) -> Option<Shortfall> {
        self.seeming_shortfall().filter(|_| !self.is_taken_as_whole)
    }

    fn seeming_shortfall(&self) -> Option<Shortfall> {
        let last = self.last_setback();
        if let Some(setback) = last.as_ref().filter(|setback| setback.kind == Kind::Failed) {
            return Some(Shortfall::Failed(setback.failure()));
        }
        if let Some(code) = self.exit_code.filter(|&code| code != 0) {
            return Some(Shortfall::Failed(format!("its exit code is {code}")));
        }
        let stop = last.map(|Setback { kind, place, .. }| match kind {
            Kind::Cancelled => format!("the run was stopped during {place}"),
            _ => format!("it ends during {place}"),
        });
        stop.or_else(|| self.gap().map(str::to_owned)).map(Shortfall::Incomplete)
    }

    /// What is wrong with the log or with its run, as sentences without their capitals and full stops.
    pub fn notes(&self) -> Vec<String> {
        let Gaps { cut_short, missing_part, compacted } = self.gaps;
        let (shortfall, unlogged_tasks) = (self.seeming_shortfall(), self.unlogged_tasks());
        let broken = format!("left out {} that could not be read", counted(self.broken_lines, "broken line"));
        let unlogged = format!(
            "the log has no end for {} of stages that succeeded; Spark drops events when \
             spark.scheduler.listenerbus.eventqueue.capacity is too low for them",
            counted(unlogged_tasks, "task"),
        );
        let failures = self.setbacks().filter(|setback| setback.kind != Kind::Unfinished).count();
        let survived = format!(
            "the run went on after {} failed or {} cancelled, so its times have only the work that was done until then",
            counted(failures, "action"),
            if failures == 1 { "was" } else { "were" }
        );
        let is_intact = self.broken_lines == 0 && self.gaps == Gaps::default();
        let notes = [
            (self.broken_lines > 0, broken.as_str()),
            (cut_short, "a part of the log is cut off or damaged, and its remainder is missing"),
            (missing_part, "a numbered part of the log is missing, so its jobs count as time on the driver"),
            (compacted, "the History Server has compacted the log, so the jobs that it removed count as start-up"),
            (unlogged_tasks > 0 && is_intact, &unlogged),
            (self.end.is_none(), "the log has no application end, so its times stop at its last event"),
            (failures > 0 && shortfall.is_none(), &survived),
            (self.settings.is_none(), "the log has no settings, so Spark's defaults are assumed"),
        ];
        let notes = notes.into_iter().filter(|&(applies, _)| applies).map(|(_, note)| note.to_owned());
        let lead = if self.is_taken_as_whole { "it is taken as a whole run, although " } else { "" };
        shortfall.iter().map(|shortfall| format!("{lead}{shortfall}")).chain(notes).collect()
    }

    /// The tasks that must have succeeded, since their stages did, but whose ends are not in the log.
    pub fn unlogged_tasks(&self) -> u64 {
        // A retry's tasks may be finished by an earlier attempt.
        let whole = self.stages.iter().filter(|stage| stage.ending == Ending::Succeeded && stage.attempt == 0);
        whole.map(|stage| u64::from(stage.planned_tasks).saturating_sub(stage.successes().count() as u64)).sum()
    }

    /// The way in which the log lacks a part of its run, although no action is seen to stop.
    fn gap(&self) -> Option<&'static str> {
        let Gaps { cut_short, missing_part, compacted } = self.gaps;
        let planned: f64 = self.stages.iter().map(|stage| f64::from(stage.planned_tasks)).sum();
        let skips_jobs = || self.jobs.windows(2).any(|pair| pair[1].id.abs_diff(pair[0].id) > 1);
        let is_running = || self.jobs.iter().any(|job| job.ending == Ending::Unfinished);
        if missing_part || compacted || self.start_epoch_ms.is_none() || cut_short && skips_jobs() {
            Some("a part of the run is not in the log")
        } else if self.end.is_none() && (!self.is_from_databricks || cut_short || is_running()) {
            Some("it has no application end, so the run is still going on or was killed")
        } else if self.unlogged_tasks() as f64 > MOST_UNLOGGED * planned {
            Some("the ends of many tasks are not in the log")
        } else {
            None
        }
    }

    /// The setback that the run did not get over. An application can catch a failure and try again, but that takes
    /// at least the task time that was lost. A little work after a failure is taken to be its cleaning up.
    fn last_setback(&self) -> Option<Setback> {
        let mut setbacks: Vec<Setback> = self.setbacks().collect();
        if setbacks.is_empty() {
            return None;
        }
        let starts = self.jobs.iter().map(|job| job.start.0).chain(self.queries.iter().map(|query| query.start.0));
        let last_start = starts.fold(0.0, f64::max);
        let mut time_from = vec![0.0; self.stages.len() + 1];
        for (at, stage) in self.stages.iter().enumerate().rev() {
            time_from[at] = time_from[at + 1] + stage.task_time().0;
        }
        setbacks.retain(|setback| {
            let time_after = time_from[self.stages.partition_point(|stage| stage.start < setback.end)];
            let least = if setback.kind == Kind::Failed { LEAST_AFTER * time_from[0] } else { 0.0 };
            // An end that is missing before other work began is an event that Spark dropped.
            last_start <= setback.end.0 || setback.kind != Kind::Unfinished && time_after < setback.task_time.max(least)
        });
        let is_running = setbacks.iter().any(|setback| setback.kind == Kind::Unfinished) && self.end.is_none();
        // One failure makes Spark cancel whatever else runs.
        let wanted = if is_running { Kind::Unfinished } else { Kind::Failed };
        // A stage's failure says more than that of the query or the stream around it.
        let rank = |setback: &Setback| (setback.kind == wanted, setback.task_time > 0.0);
        setbacks.into_iter().max_by(|a, b| rank(a).cmp(&rank(b)).then(a.end.0.total_cmp(&b.end.0)))
    }

    fn setbacks(&self) -> impl Iterator<Item = Setback> {
        let mut jobs_of = vec![Vec::new(); self.queries.len()];
        self.jobs.iter().filter_map(|job| Some((job.query?, job))).for_each(|(query, job)| jobs_of[query].push(job));
        let queries = self.queries.iter().zip(jobs_of).filter_map(|(query, jobs)| self.setback(Some(query), &jobs));
        let others = self.jobs.iter().filter(|job| job.query.is_none()).filter_map(|job| self.setback(None, &[job]));
        let streams = self.stream_ends.iter().filter(|end| end.has_failed).map(|end| Setback {
            kind: Kind::Failed,
            place: "a stream".to_owned(),
            exception: end.failure.clone(),
            end: end.at,
            task_time: 0.0,
        });
        // A stream with a backlog is always in a batch when it is stopped.
        let stops: Vec<f64> = self.stream_ends.iter().filter(|end| !end.has_failed).map(|end| end.at.0).collect();
        let is_stop = move |setback: &Setback| {
            let next = stops.get(stops.partition_point(|&at| at < setback.end.0 - STOPPING));
            setback.kind == Kind::Cancelled && next.is_some_and(|&at| at <= setback.end.0 + STOPPING)
        };
        streams.chain(queries).chain(others).filter(move |setback| !is_stop(setback))
    }

    fn setback(&self, query: Option<&Query>, jobs: &[&Job]) -> Option<Setback> {
        let ending = query.map_or(QueryEnding::Ended, |query| query.ending);
        let stages = |job: &&Job| Vec::from_iter(job.stages.iter().map(|&stage| &self.stages[stage]));
        let unsuccessful = || jobs.iter().filter(|job| job.ending != Ending::Succeeded);
        let open: Vec<&Stage> = unsuccessful().flat_map(stages).filter(|own| own.ending != Ending::Succeeded).collect();
        // An executor in the driver that runs out of memory shuts Spark down, which only cancels the job.
        let out_of_memory =
            |stage: &Stage| stage.task_errors.keys().find(|class| class.contains("OutOfMemory")).cloned();
        let is_failure = |job: &&Job| {
            job.ending == Ending::Failed && (!job.is_cancelled || open.iter().any(|own| out_of_memory(own).is_some()))
        };
        let kind = match ending {
            // AQE cancels the jobs that a query turns out not to need.
            QueryEnding::Succeeded => return None,
            _ if ending == QueryEnding::Failed || jobs.iter().any(is_failure) => Kind::Failed,
            _ if ending == QueryEnding::Cancelled || jobs.iter().any(|job| job.is_cancelled) => Kind::Cancelled,
            _ if ending == QueryEnding::Unfinished || unsuccessful().next().is_some() => Kind::Unfinished,
            _ => return None,
        };
        let has_failed = |stage: &Stage| stage.tasks.iter().any(|task| task.outcome == Outcome::Failed);
        let stage = open.iter().max_by_key(|stage| (has_failed(stage), stage.failure.is_some()));
        let place = match (stage, query) {
            (Some(stage), _) => format!("stage {}", stage.id),
            (None, Some(query)) => format!("SQL query {}", query.id),
            (None, None) => format!("job {}", jobs[0].id),
        };
        let of_stage = stage.and_then(|stage| {
            let commonest = || Some(stage.task_errors.iter().max_by_key(|(_, count)| **count)?.0.clone());
            out_of_memory(stage).or_else(|| stage.failure.clone()).or_else(commonest)
        });
        let own_end = query.map(|query| if ending == QueryEnding::Unfinished { query.start.0 } else { query.end.0 });
        let ends = jobs.iter().map(|job| job.end.0).chain(own_end);
        Some(Setback {
            kind,
            place,
            exception: of_stage.or_else(|| query?.failure.clone()),
            end: Seconds(ends.fold(0.0, f64::max)),
            task_time: jobs.iter().flat_map(stages).map(|stage| stage.task_time().0).sum(),
        })
    }
}

impl Setback {
    fn failure(&self) -> String {
        match &self.exception {
            Some(class) => format!("{} ended with {class}", self.place),
            None => format!("{} ended with an error", self.place),
        }
    }
}
