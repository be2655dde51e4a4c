//! Folds events, in the log's order, into an `Application`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use foldhash::HashMap;

use super::application::{Application, Ending, Gaps, Job, Stage, Task};
use super::column::Column;
use super::event::{Block, Event, Events, JobChange, Launch, QueryChange, StageInfo, TaskEnd};
use super::executors::Executors;
use super::lineage::{self, Listing};
use super::query::{AccumulatorId, Query, QueryEnding};
use super::refusal::{Refusal, STAGE_SHARE};
use super::{placement, weight};
use crate::units::{Bytes, Seconds};

#[derive(Default)]
pub(super) struct Builder {
    application: Application,
    /// The epoch millisecond of moment zero.
    origin: Option<i64>,
    /// Roughly the bytes that are held, and the tasks that they may come to.
    held: u64,
    max_tasks: u64,
    largest_stage: usize,
    next_part: u64,
    has_second_start: bool,
    executors: Executors,
    running_jobs: HashMap<u32, usize>,
    /// The running jobs that list each stage, by the stage's id and then the job's.
    needed_by: BTreeMap<(u32, u32), usize>,
    running_tasks: HashMap<u64, Running>,
    running_queries: BTreeSet<usize>,
    stages: HashMap<(u32, u32), usize>,
    queries: HashMap<u64, usize>,
    listings: HashMap<u32, Listing>,
    /// For each stage attempt, the accumulators that it updated.
    accumulators: Vec<Vec<AccumulatorId>>,
    blocks: HashMap<(u32, u32), (Bytes, Bytes)>,
}

struct Running {
    stage: usize,
    index: u32,
    executor: u32,
    speculative: bool,
    start: Seconds,
}

impl Running {
    fn ended(&self, end: Seconds, rest: &Task) -> Task {
        let Self { index, executor, speculative, start, .. } = *self;
        Task { index, executor, speculative, start, end: later(end, start), ..*rest }
    }
}

fn since(origin: i64, time: i64) -> Seconds {
    Seconds(time.saturating_sub(origin).max(0) as f64 / 1e3)
}

fn later(a: Seconds, b: Seconds) -> Seconds {
    Seconds(a.0.max(b.0))
}

impl Builder {
    pub(super) fn new(max_tasks: u64) -> Self {
        Self { max_tasks, ..Self::default() }
    }

    pub(super) fn take_all(&mut self, mut events: Events) -> Result<(), Refusal> {
        self.application.broken_lines += events.broken_lines;
        for event in &mut events.list {
            self.held += weight::of(event);
            self.take(event);
            let stages = self.application.stages.len();
            let others = weight::of_counts(stages, self.running_tasks.len(), self.executors.count(), self.blocks.len());
            if self.held + others > self.max_tasks.saturating_mul(weight::TASK) {
                return Err(Refusal::TooLarge(self.max_tasks));
            } else if self.largest_stage as u64 > self.max_tasks / STAGE_SHARE {
                return Err(Refusal::StageTooLarge(self.max_tasks / STAGE_SHARE));
            }
        }
        if self.has_second_start { Err(Refusal::SeveralApplications) } else { Ok(()) }
    }

    /// Events are large, so what is kept is taken out of them where they lie.
    fn take(&mut self, event: &mut Event) {
        match event {
            Event::LogStart { version, part } => {
                self.application.spark_version = version.take().or(self.application.spark_version.take());
                if let Some(part) = *part {
                    self.application.gaps.missing_part |= part > self.next_part;
                    (self.next_part, self.application.is_from_databricks) = (part + 1, true);
                }
            }
            Event::Environment(properties) => {
                self.application.settings = Some(take(&mut properties.settings));
                self.application.local = properties.has_local_master;
            }
            &mut Event::ApplicationStart(time) => {
                self.has_second_start |= *self.application.start_epoch_ms.get_or_insert(time) != time;
                self.origin.get_or_insert(time);
            }
            &mut Event::ApplicationEnd { time, exit_code } => {
                (self.application.end, self.application.exit_code) = (Some(self.moment(Some(time))), exit_code);
            }
            Event::ProfileAdded(profile) => self.executors.add_profile(take(profile)),
            Event::ExecutorAdded(change) => self.executors.add(change),
            Event::ExecutorRemoved(change) => self.executors.remove(change),
            Event::JobStart(start) => self.start_job(take(start)),
            Event::JobEnd(end) => self.end_job(end),
            Event::StageSubmitted(info) => drop(self.describe_stage(info)),
            Event::StageCompleted(info) => self.complete_stage(info),
            Event::TaskStart(launch) => {
                let running = self.place_task(launch);
                self.running_tasks.insert(launch.id, running);
            }
            Event::TaskEnd(event) => self.end_task(event),
            Event::BlockUpdated(block) => self.note_block(block),
            Event::QueryStart(change) => self.start_query(take(change)),
            Event::QueryReplanned(change) => {
                self.change_query(change.id, |query| std::mem::swap(&mut query.final_plan, &mut change.plan));
                self.held -= weight::of_plan(&change.plan);
            }
            Event::QueryMetrics(change) => {
                self.change_query(change.id, |query| query.driver_metrics.extend(change.updates.drain(..)));
            }
            Event::QueryEnd(change) => {
                let end = self.moment(change.time);
                self.change_query(change.id, |query| {
                    query.end = later(end, query.start);
                    (query.ending, query.failure) =
                        (change.ending.unwrap_or(QueryEnding::Ended), change.failure.take());
                });
                self.queries.get(&change.id).map(|index| self.running_queries.remove(index));
            }
            Event::Progress(report) => {
                self.application.streams.entry(take(&mut report.run)).or_default().push(report.batch);
            }
            Event::StreamEnd(end) => {
                end.at = self.moment(None);
                self.application.stream_ends.push(take(end));
            }
        }
    }

    /// An event without a time is taken to happen at the latest moment so far.
    fn moment(&mut self, time: Option<i64>) -> Seconds {
        let last = &mut self.application.last_event;
        let moment = time.map_or(*last, |time| since(*self.origin.get_or_insert(time), time));
        *last = later(*last, moment);
        moment
    }

    fn start_job(&mut self, event: JobChange) {
        let start = self.moment(event.time);
        for (stage, listing) in event.listings {
            self.listings.entry(stage).or_insert(listing);
        }
        let mut settings = event.properties.settings;
        let general = self.application.settings.as_ref();
        settings.retain(|name, value| general.and_then(|general| general.get(name)) != Some(value));
        let query = event.properties.query.and_then(|id| self.queries.get(&id).copied());
        let index = self.application.jobs.len();
        self.running_jobs.insert(event.id, index);
        self.needed_by.extend(event.stage_ids.iter().map(|&stage| ((stage, event.id), index)));
        let (stage_ids, listed_paths) = (event.stage_ids, event.properties.listed_paths);
        let job = Job { id: event.id, start, stage_ids, query, listed_paths, settings, ..Job::default() };
        self.application.jobs.push(job);
    }

    fn end_job(&mut self, event: &JobChange) {
        let end = self.moment(event.time);
        let Some(index) = self.running_jobs.remove(&event.id) else { return };
        let Application { jobs, stages, .. } = &mut self.application;
        let job = &mut jobs[index];
        for &stage in &job.stage_ids {
            self.needed_by.remove(&(stage, job.id));
        }
        if let (None, Some(&first)) = (event.time, job.stages.first()) {
            job.start = stages[first].start;
        }
        job.end = later(end, job.start);
        job.ending = if event.succeeded { Ending::Succeeded } else { Ending::Failed };
        job.is_cancelled = event.is_cancelled;
    }

    /// The index of a stage attempt, which is added when it is first mentioned.
    fn stage(&mut self, (id, attempt): (u32, u32), start: Seconds) -> usize {
        *self.stages.entry((id, attempt)).or_insert_with(|| {
            let Application { jobs, stages, .. } = &mut self.application;
            // Spark runs a shared stage for the oldest job that needs it.
            let job = self.needed_by.range((id, 0)..=(id, u32::MAX)).next().map(|(_, &job)| job);
            if let Some(job) = job {
                jobs[job].stages.push(stages.len());
            }
            stages.push(Stage { id, attempt, job, start, ..Stage::default() });
            self.accumulators.push(Vec::new());
            stages.len() - 1
        })
    }

    fn describe_stage(&mut self, info: &mut StageInfo) -> usize {
        let (start, given) = (self.moment(info.start), &mut info.stage);
        let index = self.stage((given.id, given.attempt), start);
        self.listings.entry(given.id).or_insert(take(&mut info.listing));
        for (&rdd, size) in given.cached.iter().zip(&info.cached) {
            let cached = self.application.cached.entry(rdd).or_default();
            cached.partitions = size.partitions;
            (cached.memory, cached.disk) = (cached.memory.max(size.memory), cached.disk.max(size.disk));
        }
        let stage = &mut self.application.stages[index];
        if info.start.is_some() {
            stage.start = start;
        }
        (stage.action, stage.scopes, stage.cached) =
            (take(&mut given.action), take(&mut given.scopes), take(&mut given.cached));
        (stage.planned_tasks, stage.jdbc_partitions) = (given.planned_tasks, given.jdbc_partitions);
        stage.has_python_rdd = given.has_python_rdd;
        index
    }

    fn complete_stage(&mut self, info: &mut StageInfo) {
        let index = self.describe_stage(info);
        let end = self.moment(info.end);
        self.application.completed_stage_attempts += 1;
        self.accumulators[index] = take(&mut info.accumulators);
        let (stage, given) = (&mut self.application.stages[index], &mut info.stage);
        stage.end = later(end, stage.start);
        (stage.ending, stage.failure, stage.totals) = (given.ending, given.failure.take(), take(&mut given.totals));
        stage.tasks.shrink_to_fit();
        stage.metrics.values_mut().for_each(Column::shrink_to_fit);
    }

    fn place_task(&mut self, launch: &Launch) -> Running {
        let start = self.moment(Some(launch.start));
        let executor = self.executors.index(launch.executor, launch.host) as u32;
        let Launch { index, speculative, .. } = *launch;
        Running { stage: self.stage(launch.stage, start), index, executor, speculative, start }
    }

    fn end_task(&mut self, event: &mut TaskEnd) {
        self.running_tasks.remove(&event.launch.id);
        event.blocks.iter().for_each(|block| self.note_block(block));
        let (running, end) = (self.place_task(&event.launch), self.moment(Some(event.end)));
        let stage = &mut self.application.stages[running.stage];
        let (columns, row) = (stage.metrics.len(), stage.tasks.len());
        for &(accumulator, value) in &event.metrics {
            self.held += stage.metrics.entry(accumulator).or_default().set(row, value) as u64;
        }
        self.held += (stage.metrics.len() - columns) as u64 * weight::COLUMN;
        if let Some(error) = event.error.take() {
            *stage.task_errors.entry(error).or_default() += 1;
        }
        if row == stage.tasks.capacity() {
            let most = usize::try_from(self.max_tasks / STAGE_SHARE + 1).unwrap_or(usize::MAX);
            stage.tasks.reserve_exact(growth(row, (stage.planned_tasks as usize).min(most)));
        }
        stage.tasks.push(running.ended(end, &event.task));
        self.largest_stage = self.largest_stage.max(stage.tasks.len());
    }

    /// Keeps a block's largest size, since eviction and unpersisting report zero.
    fn note_block(&mut self, block: &Block) {
        let (memory, disk) = self.blocks.entry((block.rdd, block.partition)).or_default();
        (*memory, *disk) = (block.memory.max(*memory), block.disk.max(*disk));
    }

    fn start_query(&mut self, QueryChange { id, root, time, description, plan, properties, .. }: QueryChange) {
        let root = root.and_then(|root| self.queries.get(&root.try_into().ok()?));
        let jdbc_write = description.jdbc_write.or_else(|| self.application.queries[*root?].jdbc_write);
        let (start, index) = (self.moment(time), self.application.queries.len());
        self.queries.insert(id, index);
        self.running_queries.insert(index);
        let query = Query { id, start, settings: properties.settings, final_plan: plan, ..Query::default() };
        self.application.queries.push(Query { columns: description.columns, jdbc_write, ..query });
    }

    fn change_query(&mut self, id: u64, change: impl FnOnce(&mut Query)) {
        if let Some(&index) = self.queries.get(&id) {
            change(&mut self.application.queries[index]);
        }
    }

    pub(super) fn finish(mut self, gaps: Gaps) -> Result<Application, Refusal> {
        if self.origin.is_none() && self.application.spark_version.is_none() {
            return Err(Refusal::NoEvent);
        }
        self.close_unfinished();
        let mut application = self.application;
        application.gaps = Gaps { missing_part: gaps.missing_part || application.gaps.missing_part, ..gaps };
        let mut sizes: BTreeMap<u32, (Bytes, Bytes)> = BTreeMap::new();
        for ((rdd, _), (memory, disk)) in self.blocks {
            let size = sizes.entry(rdd).or_default();
            *size = (size.0 + memory, size.1 + disk);
        }
        for (rdd, (memory, disk)) in sizes {
            let cached = application.cached.entry(rdd).or_default();
            (cached.memory, cached.disk) = (cached.memory.max(memory), cached.disk.max(disk));
        }
        application.local |= self.executors.are_local();
        self.executors.finish(&mut application, |time| since(self.origin.unwrap_or(time), time));
        lineage::link(&mut application, &self.listings);
        placement::place(&mut application, &self.accumulators);
        Ok(application)
    }

    fn close_unfinished(&mut self) {
        let Application { jobs, stages, queries, last_event, end, .. } = &mut self.application;
        for job in jobs.iter_mut().filter(|job| job.ending == Ending::Unfinished) {
            // Spark drops events when its queue is full. A job's last stage has the highest id.
            let last =
                job.stages.last().map(|&at| &stages[at]).filter(|last| job.stage_ids.iter().max() == Some(&last.id));
            (job.end, job.ending) = match last {
                Some(last) if end.is_some() && last.ending == Ending::Succeeded => {
                    (later(last.end, job.start), last.ending)
                }
                _ => (*last_event, Ending::Unfinished),
            };
        }
        for stage in stages.iter_mut().filter(|stage| stage.ending == Ending::Unfinished) {
            stage.end = later(stage.job.map_or(*last_event, |job| jobs[job].end), stage.start);
        }
        for &query in &self.running_queries {
            queries[query].end = *last_event;
        }
        let mut running: Vec<_> = take(&mut self.running_tasks).into_iter().collect();
        running.sort_unstable_by_key(|&(id, _)| id);
        for (_, task) in running {
            let stage = &mut stages[task.stage];
            if stage.tasks.len() == stage.tasks.capacity() {
                stage.tasks.reserve_exact(growth(stage.tasks.len(), 0));
            }
            stage.tasks.push(task.ended(stage.end, &Task::default()));
        }
    }
}

/// How many more tasks a full stage makes room for. Its plan is trusted only so far, and a little room is left over.
fn growth(held: usize, planned: usize) -> usize {
    if held < planned { (planned - held).min(8 + 15 * held) } else { 1 + held / 8 }
}
