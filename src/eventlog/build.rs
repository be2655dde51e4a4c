//! Folds events, in the log's order, into an `Application`.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::application::{Application, Ending, Job, Stage, Task};
use super::column::Column;
use super::event::{Block, Event, JobEnd, JobStart, QueryChange, RddKind, StageInfo, TaskEvent};
use super::executors::Executors;
use super::lineage::{self, Listing};
use super::query::{AccumulatorId, Query};
use super::{names, placement};
use crate::problem::Problem;
use crate::units::{Bytes, Seconds};

#[derive(Default)]
pub(super) struct Builder {
    application: Application,
    /// The epoch millisecond of moment zero.
    origin: Option<i64>,
    master: Option<String>,
    has_second_start: bool,
    executors: Executors,
    running_jobs: BTreeMap<u32, usize>,
    running_tasks: HashMap<u64, (usize, Task)>,
    running_queries: BTreeSet<usize>,
    stages: HashMap<(u32, u32), usize>,
    queries: HashMap<u64, usize>,
    listings: HashMap<u32, Listing>,
    /// For each stage attempt, the accumulators that it updated.
    accumulators: Vec<Vec<AccumulatorId>>,
    blocks: HashMap<(u32, u32), (Bytes, Bytes)>,
}

fn since(origin: i64, time: i64) -> Seconds {
    Seconds(time.saturating_sub(origin).max(0) as f64 / 1e3)
}

fn later(a: Seconds, b: Seconds) -> Seconds {
    Seconds(a.0.max(b.0))
}

impl Builder {
    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Version(version) => self.application.spark_version = Some(version),
            Event::Environment { settings, master } => {
                (self.application.settings, self.master) = (Some(settings), master);
            }
            Event::ApplicationStart(time) => {
                self.has_second_start |= *self.application.start_epoch_ms.get_or_insert(time) != time;
                self.origin.get_or_insert(time);
            }
            Event::ApplicationEnd(time) => self.application.end = Some(self.moment(Some(time))),
            Event::ExecutorAdded(change) => self.executors.add(&change),
            Event::ExecutorRemoved(change) => self.executors.remove(&change),
            Event::JobStart(start) => self.start_job(start),
            Event::JobEnd(end) => self.end_job(&end),
            Event::StageSubmitted(info) => drop(self.describe_stage(&info)),
            Event::StageCompleted(info) => self.complete_stage(&info),
            Event::TaskStart(event) => {
                let placed = self.place_task(&event);
                self.running_tasks.insert(event.id, placed);
            }
            Event::TaskEnd(event) => self.end_task(event),
            Event::BlockUpdated(block) => self.note_block(&block),
            Event::QueryStart(change) => self.start_query(change),
            Event::QueryReplanned(change) => self.change_query(change.id, |query| query.final_plan = change.plan),
            Event::QueryMetrics(QueryChange { id, updates, .. }) => self.change_query(id, |query| {
                query.driver_metrics.extend(updates.into_iter().map(|(metric, value)| (metric, value.0)));
            }),
            Event::QueryEnd(change) => {
                let end = self.moment(change.time);
                self.change_query(change.id, |query| query.end = later(end, query.start));
                self.queries.get(&change.id).map(|index| self.running_queries.remove(index));
            }
            Event::Progress(report) => self.application.streams.entry(report.run).or_default().push(report.batch),
            Event::Broken => self.application.broken_lines += 1,
        }
    }

    /// An event without a time is taken to happen at the latest moment so far.
    fn moment(&mut self, time: Option<i64>) -> Seconds {
        let last = &mut self.application.last_event;
        let moment = time.map_or(*last, |time| since(*self.origin.get_or_insert(time), time));
        *last = later(*last, moment);
        moment
    }

    fn start_job(&mut self, event: JobStart) {
        let start = self.moment(event.time);
        for info in &event.stages {
            self.listings.entry(info.id).or_insert_with(|| Listing::of(info));
        }
        let mut settings = event.properties.settings;
        let general = self.application.settings.as_ref();
        settings.retain(|name, value| general.and_then(|general| general.get(name)) != Some(value));
        let query = event.properties.query.and_then(|id| self.queries.get(&id).copied());
        self.running_jobs.insert(event.id, self.application.jobs.len());
        let (stage_ids, listed_paths) = (event.stage_ids, event.properties.listed_paths);
        let job = Job { id: event.id, start, stage_ids, query, listed_paths, settings, ..Job::default() };
        self.application.jobs.push(job);
    }

    fn end_job(&mut self, event: &JobEnd) {
        let end = self.moment(event.time);
        let Some(index) = self.running_jobs.remove(&event.id) else { return };
        let Application { jobs, stages, .. } = &mut self.application;
        let job = &mut jobs[index];
        if let (None, Some(&first)) = (event.time, job.stages.first()) {
            job.start = stages[first].start;
        }
        job.end = later(end, job.start);
        job.ending = if event.result.name == "JobSucceeded" { Ending::Succeeded } else { Ending::Failed };
    }

    /// The index of a stage attempt, which is added when it is first mentioned.
    fn stage(&mut self, (id, attempt): (u32, u32), start: Seconds) -> usize {
        *self.stages.entry((id, attempt)).or_insert_with(|| {
            let Application { jobs, stages, .. } = &mut self.application;
            // Spark runs a shared stage for the oldest job that needs it.
            let job = self.running_jobs.values().copied().find(|&job| jobs[job].stage_ids.contains(&id));
            if let Some(job) = job {
                jobs[job].stages.push(stages.len());
            }
            stages.push(Stage { id, attempt, job, start, ..Stage::default() });
            self.accumulators.push(Vec::new());
            stages.len() - 1
        })
    }

    fn describe_stage(&mut self, info: &StageInfo) -> usize {
        let start = self.moment(info.start);
        let index = self.stage((info.id, info.attempt), start);
        self.listings.entry(info.id).or_insert_with(|| Listing::of(info));
        let mut rdds: Vec<_> = info.rdds.iter().collect();
        rdds.sort_by_key(|rdd| rdd.id);
        let stage = &mut self.application.stages[index];
        if info.start.is_some() {
            stage.start = start;
        }
        stage.action = names::action(&info.name);
        stage.planned_tasks = info.tasks;
        stage.scopes = rdds.iter().filter_map(|rdd| rdd.scope()).collect();
        stage.scopes.dedup();
        stage.jdbc_partitions = rdds.iter().filter(|rdd| rdd.kind == RddKind::Jdbc).map(|rdd| rdd.partitions).max();
        stage.has_python_rdd = rdds.iter().any(|rdd| rdd.kind == RddKind::Python);
        rdds.retain(|rdd| rdd.is_cached());
        stage.cached = rdds.iter().map(|rdd| rdd.id).collect();
        for rdd in rdds {
            let cached = self.application.cached.entry(rdd.id).or_default();
            cached.partitions = rdd.partitions;
            (cached.memory, cached.disk) = (cached.memory.max(Bytes(rdd.memory.0)), cached.disk.max(Bytes(rdd.disk.0)));
        }
        index
    }

    fn complete_stage(&mut self, info: &StageInfo) {
        let index = self.describe_stage(info);
        let end = self.moment(info.end);
        self.application.completed_stage_attempts += 1;
        self.accumulators[index] = info.accumulators.iter().map(|accumulator| accumulator.id).collect();
        let stage = &mut self.application.stages[index];
        stage.end = later(end, stage.start);
        stage.ending = if info.failure.is_some() { Ending::Failed } else { Ending::Succeeded };
        stage.failure = info.failure.as_deref().and_then(names::exception);
        stage.totals = info.accumulators.iter().filter_map(|accumulator| accumulator.total).collect();
        stage.tasks.shrink_to_fit();
        stage.metrics.values_mut().for_each(Column::shrink_to_fit);
    }

    fn place_task(&mut self, event: &TaskEvent) -> (usize, Task) {
        let (start, end) = (self.moment(Some(event.start)), self.moment(Some(event.end)));
        let executor = self.executors.index(&event.executor, event.host) as u32;
        (self.stage(event.stage, start), Task { executor, start, end, ..event.task })
    }

    fn end_task(&mut self, event: TaskEvent) {
        self.running_tasks.remove(&event.id);
        event.blocks.iter().for_each(|block| self.note_block(block));
        let (stage, task) = self.place_task(&event);
        let stage = &mut self.application.stages[stage];
        for (accumulator, value) in event.metrics {
            stage.metrics.entry(accumulator).or_default().set(stage.tasks.len(), value);
        }
        if let Some(error) = event.error {
            *stage.task_errors.entry(error).or_default() += 1;
        }
        stage.tasks.push(task);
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
        let (settings, first_plan) = (properties.settings, plan.clone());
        let query = Query { id, start, settings, first_plan, final_plan: plan, ..Query::default() };
        self.application.queries.push(Query { columns: description.columns, jdbc_write, ..query });
    }

    fn change_query(&mut self, id: u64, change: impl FnOnce(&mut Query)) {
        if let Some(&index) = self.queries.get(&id) {
            change(&mut self.application.queries[index]);
        }
    }

    pub(super) fn finish(mut self) -> Result<Application, Problem> {
        if self.has_second_start {
            return Err(Problem::new("holds more than one application").hint("give each log on its own"));
        }
        if self.origin.is_none() && self.application.spark_version.is_none() {
            return Err(Problem::new("has no Spark event that can be read"));
        }
        self.close_unfinished();
        let mut application = self.application;
        let mut sizes: BTreeMap<u32, (Bytes, Bytes)> = BTreeMap::new();
        for ((rdd, _), (memory, disk)) in self.blocks {
            let size = sizes.entry(rdd).or_default();
            *size = (size.0 + memory, size.1 + disk);
        }
        for (rdd, (memory, disk)) in sizes {
            let cached = application.cached.entry(rdd).or_default();
            (cached.memory, cached.disk) = (cached.memory.max(memory), cached.disk.max(disk));
        }
        let local_master = self.master.is_some_and(|master| master == "local" || master.starts_with("local["));
        application.local = local_master || self.executors.are_local();
        self.executors.finish(&mut application, |time| since(self.origin.unwrap_or(time), time));
        lineage::link(&mut application, &self.listings);
        placement::place(&mut application, &self.accumulators);
        Ok(application)
    }

    fn close_unfinished(&mut self) {
        let Application { jobs, stages, queries, last_event, .. } = &mut self.application;
        for job in jobs.iter_mut().filter(|job| job.ending == Ending::Unfinished) {
            job.end = *last_event;
        }
        for stage in stages.iter_mut().filter(|stage| stage.ending == Ending::Unfinished) {
            stage.end = later(stage.job.map_or(*last_event, |job| jobs[job].end), stage.start);
        }
        for &query in &self.running_queries {
            queries[query].end = *last_event;
        }
        for (stage, task) in self.running_tasks.drain().collect::<BTreeMap<_, _>>().into_values() {
            let end = later(stages[stage].end, task.start);
            stages[stage].tasks.push(Task { end, ..task });
        }
    }
}
