//! Spark's driver: submits the stages that are ready, and plans again each time that one ends.

mod prelude;
mod record;

use std::collections::BTreeMap;

use prelude::Prelude;

use super::costs::Cost;
use super::exec::{self, Broadcast, Execution, Findings, Product};
use super::plan::{self, Boundary, Kind, Plan, Progress, Reads, Steps};
use super::replay::{self, Replay};
use super::scheduler::{Batch, Notice, Scheduler, Span};
use super::shuffle::Shuffle;
use super::{Failure, Simulator, timing};
use crate::run::{Decision, Run, Stage, Verdict};
use crate::spark::Conf;
use crate::units::{Rows, Seconds, counted};
use crate::workload::{LoggedStage, Workload};

/// A hot key's task matters to where it falls once it takes this share of the run.
const TELLING_SHARE: f64 = 0.03;

struct Driver<'a> {
    sim: &'a Simulator,
    job: &'a Workload,
    steps: &'a Steps,
    conf: &'a Conf,
    /// The last step of each query.
    results: Vec<usize>,
    initial: Plan,
    plan: Plan,
    progress: Progress,
    broadcasts: BTreeMap<usize, Broadcast>,
    /// How AQE reads each step's shuffle, in words.
    reads: BTreeMap<usize, String>,
    prelude: Prelude,
    submitted: Vec<Submitted>,
    replay: Option<Replay<'a>>,
    /// The number of the stage that each logged stage ran in.
    ran_in: BTreeMap<usize, usize>,
    scheduler: Scheduler,
    run: Run,
}

struct Submitted {
    /// `None` for a stage that keeps its recorded tasks.
    boundary: Option<Boundary>,
    /// The logged stages whose work it does, inputs first.
    logged: Vec<usize>,
    /// It has a hot key of unknown value, in other partitions than the log had.
    is_guessed: bool,
}

/// Also says whether the run rests on a guess of where a hot key falls.
pub(super) fn run(sim: &Simulator, job: &Workload, steps: &Steps) -> (Run, bool) {
    let (conf, log) = (&job.conf, job.log.as_deref());
    let plan = Plan::initial(steps, conf);
    let mut driver = Driver {
        sim,
        job,
        steps,
        conf,
        results: steps.results(),
        run: Run {
            executors: conf.executors,
            slots: conf.slots(),
            initial_plan: plan::tree(&plan, steps, &BTreeMap::new()),
            ..Run::default()
        },
        initial: plan.clone(),
        plan,
        progress: Progress::default(),
        broadcasts: BTreeMap::new(),
        reads: BTreeMap::new(),
        prelude: prelude::of(job, &sim.costs),
        submitted: Vec::new(),
        replay: log.map(|log| Replay::new(log, job)),
        ran_in: BTreeMap::new(),
        scheduler: replay::scheduler(job, &sim.costs).losing(sim.losses.clone()),
    };
    driver.run.decisions.extend(log.iter().flat_map(|log| &log.effects).map(|(effect, estimate)| Decision {
        subject: "the logged cluster".to_owned(),
        verdict: Verdict::Estimated { effect, estimate: estimate.clone() },
    }));
    driver.run.decisions.append(&mut driver.prelude.decisions);
    driver.note_join_choices();
    let outcome = driver.drive();
    let run = driver.conclude(outcome);
    let is_telling = |(stage, submitted): (&Stage, &Submitted)| {
        submitted.is_guessed && stage.longest_task().0 > TELLING_SHARE * run.times.job.0
    };
    let guessed = run.failure.is_none() && run.stages.iter().zip(&driver.submitted).any(is_telling);
    (run, guessed)
}

impl<'a> Driver<'a> {
    fn drive(&mut self) -> Result<(), Failure> {
        match &mut self.replay {
            None => self.begin(self.prelude.time)?,
            Some(replay) => {
                replay.began(None, 0.0, &mut self.scheduler);
                let free = (0..replay.log.stages.len()).filter(|&stage| replay.is_free(stage)).collect();
                self.release(free)?;
            }
        }
        // The time of a stream, or of a job from a log, can come from several runs.
        let patience =
            self.sim.patience.filter(|_| self.replay.is_none() && self.job.trigger(self.job.root()).is_none());
        loop {
            let notice = self.scheduler.advance();
            if let Some(patience) = patience.filter(|patience| self.scheduler.now() > patience.0) {
                return Err(Failure(format!("it takes over {patience}")));
            }
            match notice {
                Some(Notice::TasksDone { stage, spans }) => self.tasks_done(stage, &spans)?,
                Some(Notice::Alarm { stage }) => self.stage_done(stage)?,
                None => match self.replay.as_mut().and_then(Replay::force) {
                    Some(stage) => self.release(vec![stage])?,
                    None => return Ok(()),
                },
            }
        }
    }

    /// Lists the folders of one more table, or else starts a scenario's query.
    fn begin(&mut self, now: f64) -> Result<(), Failure> {
        let Some(listing) = self.prelude.listings.pop() else { return self.submit_ready(self.steps.root(), now) };
        let (name, costs) = (format!("list {}", listing.table), &self.sim.costs);
        let meter = exec::listing(listing.tasks, listing.files, costs);
        let batch = timing::drawn(self.job, &meter, &name, costs, self.sim.seed);
        let stage = Stage { name, tasks: meter.tasks_done(), work: meter.work(), ..Stage::default() };
        self.launch(stage, batch, now, Submitted { boundary: None, logged: Vec::new(), is_guessed: false }, 0.0);
        Ok(())
    }

    fn stage_done(&mut self, number: usize) -> Result<(), Failure> {
        let now = self.scheduler.now();
        self.run.times.wall = Seconds(now);
        let ended = |replay: &mut Replay| {
            self.submitted[number].logged.iter().flat_map(|&stage| replay.ended(stage, now)).collect()
        };
        let freed = self.replay.as_mut().map(ended).unwrap_or_default();
        if let Some(boundary) = self.submitted[number].boundary {
            self.progress.finished.insert(boundary);
            let result = self.results[self.results.partition_point(|&result| result < boundary.step())];
            if self.conf.adaptive && !self.progress.has_started(Boundary::Result(result)) {
                self.plan = self.plan.revised(self.steps, result, &self.progress, self.conf)?;
            }
            self.submit_ready(result, now)?;
        } else if self.replay.is_none() {
            self.begin(now)?;
        }
        self.release(freed)
    }

    /// Submits what no longer waits for another logged stage.
    fn release(&mut self, mut stages: Vec<usize>) -> Result<(), Failure> {
        let Some(log) = self.job.log.as_deref() else { return Ok(()) };
        stages.sort_unstable();
        for stage in stages {
            let logged = &log.stages[stage];
            if logged.fit.is_some() {
                let holds = |&step: &usize| matches!(&self.steps[step].kind, Kind::Logged(own) if own.stage == stage);
                let result = self.results.iter().find(|&&result| self.steps.under(result).any(|step| holds(&step)));
                result.copied().map_or(Ok(()), |result| self.submit_ready(result, self.scheduler.now()))?;
                continue;
            }
            let meter = exec::recorded(self.job, log, logged, &self.sim.costs);
            let batch = timing::recorded(self.job, log, logged, &meter);
            let own = Stage { name: logged.name.clone(), tasks: meter.tasks_done(), ..Stage::default() };
            self.launch(own, batch, 0.0, Submitted { boundary: None, logged: vec![stage], is_guessed: false }, 0.0);
        }
        Ok(())
    }

    /// Submits every stage under `result` whose inputs have finished: broadcasts first, and otherwise left to right.
    fn submit_ready(&mut self, result: usize, now: f64) -> Result<(), Failure> {
        let mut ready = Vec::new();
        self.find_ready(Boundary::Result(result), &mut ready);
        ready.sort_by_key(|boundary| (!matches!(boundary, Boundary::Broadcast(_)), self.logged_in(*boundary)));
        ready.into_iter().try_for_each(|boundary| self.submit(boundary, now))
    }

    fn logged_in(&self, boundary: Boundary) -> Vec<usize> {
        let stage =
            |step: usize| if let Kind::Logged(logged) = &self.steps[step].kind { Some(logged.stage) } else { None };
        self.plan.stage(self.steps, boundary).0.into_iter().filter_map(stage).collect()
    }

    fn logged_stages(&self, logged: &[usize]) -> Vec<&'a LoggedStage> {
        self.job.log.iter().flat_map(|log| logged.iter().map(|&stage| &log.stages[stage])).collect()
    }

    fn find_ready(&self, boundary: Boundary, ready: &mut Vec<Boundary>) {
        if self.progress.has_started(boundary) || ready.contains(&boundary) {
            return;
        }
        let inputs = self.plan.stage(self.steps, boundary).1;
        let is_free = |replay: &Replay| self.logged_in(boundary).into_iter().all(|stage| replay.is_free(stage));
        if inputs.iter().all(|input| self.progress.finished.contains(input)) && self.replay.as_ref().is_none_or(is_free)
        {
            ready.push(boundary);
        }
        inputs.into_iter().for_each(|input| self.find_ready(input, ready));
    }

    fn submit(&mut self, boundary: Boundary, now: f64) -> Result<(), Failure> {
        let (sim, job, steps, conf) = (self.sim, self.job, self.steps, self.conf);
        let (own_steps, inputs) = self.plan.stage(steps, boundary);
        let reads = Reads::new(&self.plan, steps, boundary, &self.progress, conf)?;
        let is_sample = matches!(boundary, Boundary::Sample(_) | Boundary::Matches(_));
        if !is_sample {
            own_steps.iter().for_each(|&step| self.note_join(step));
            self.run.decisions.extend(reads.decisions.iter().cloned());
        }
        for (&step, read) in reads.shuffles.iter().filter(|(_, read)| !read.changes.is_empty()) {
            self.reads.insert(step, format!("{} ({})", read.changes.join(" and "), counted(read.tasks.len(), "task")));
        }
        let (plan, progress, broadcasts) = (&self.plan, &self.progress, &self.broadcasts);
        let mut execution = Execution {
            sim,
            job,
            steps,
            plan,
            progress,
            broadcasts,
            reads: &reads,
            conf,
            boundary,
            findings: Findings::default(),
        };
        let (meter, product) = execution.stage()?;
        let findings = execution.findings;
        if !is_sample {
            self.run.decisions.extend(findings.decisions);
            self.run.files_written += findings.files_written.round() as u64;
        }

        let mut name = plan::stage_name(&self.plan, steps, boundary);
        let logged = self.logged_in(boundary);
        let (batch, as_recorded) = match self.logged_stages(&logged) {
            _ if job.log.is_none() => (timing::drawn(job, &meter, &name, &sim.costs, sim.seed), true),
            stages => {
                if !stages.is_empty() {
                    name = stages.iter().map(|stage| stage.name.as_str()).collect::<Vec<_>>().join(" + ");
                }
                timing::fitted(job, &stages, &meter)
            }
        };
        let delivery = |input: &Boundary| {
            self.broadcasts
                .get(&input.step())
                .filter(|_| matches!(input, Boundary::Broadcast(_)))
                .map(|sent| sent.delivery)
        };
        let delay = inputs.iter().filter_map(delivery).sum();
        let is_rehashed = own_steps.iter().any(|&step| self.is_rehashed(step));
        let submitted = Submitted { boundary: Some(boundary), logged, is_guessed: !as_recorded && is_rehashed };
        let parents = inputs.iter().map(|input| self.progress.started[input]).collect();
        let (tasks, hot_key, work) = (meter.tasks_done(), findings.hot_key, meter.work());
        self.progress.started.insert(boundary, self.run.stages.len());
        self.launch(Stage { name, parents, tasks, hot_key, work, ..Stage::default() }, batch, now, submitted, delay);
        for input in inputs.iter().filter(|input| matches!(input, Boundary::Shuffle(_)) && !is_sample) {
            self.progress.shuffles.entry(input.step()).and_modify(Shuffle::release);
        }
        match product {
            Product::Shuffle(shuffle) => drop(self.progress.shuffles.insert(boundary.step(), *shuffle)),
            Product::Broadcast(broadcast) => drop(self.broadcasts.insert(boundary.step(), broadcast)),
            Product::Rows(rows) => self.run.result_rows = Rows::rounded(rows),
            Product::Sample => {}
        }
        Ok(())
    }

    /// Whether `step` reads a logged hot key from a shuffle that is not partitioned as the log's was.
    fn is_rehashed(&self, step: usize) -> bool {
        self.steps[step]
            .inputs
            .iter()
            .filter_map(|input| self.progress.shuffles.get(input))
            .any(|shuffle| shuffle.is_guessed)
    }

    /// Hands a stage whose inputs were ready at `ready` to the scheduler. Its tasks wait `delay` for broadcasts.
    fn launch(&mut self, mut stage: Stage, batch: Batch, ready: f64, submitted: Submitted, delay: f64) {
        let (mut start, mut lead) = (ready.max(self.scheduler.now()), self.sim.costs[Cost::Stage]);
        stage.number = self.run.stages.len();
        if let (Some(replay), Some(&first)) = (&mut self.replay, submitted.logged.first()) {
            let logged = &replay.log.stages[first];
            // A pause of the driver's after a shuffle is not repeated after a broadcast that a rewrite adds.
            start = start.max(replay.start(first, if logged.tasks.is_empty() { ready } else { 0.0 }));
            lead = logged.lead;
            replay.began(submitted.logged.last().copied(), start + lead, &mut self.scheduler);
            stage.parents.extend(logged.parents.iter().filter_map(|parent| self.ran_in.get(parent)));
            stage.parents.sort_unstable();
            stage.parents.dedup();
            self.ran_in.extend(submitted.logged.iter().map(|&logged| (logged, stage.number)));
        }
        (stage.start, stage.end, stage.logged) = (Seconds(start), Seconds(start), submitted.logged.last().copied());
        let writes_shuffle = stage.tasks.iter().any(|task| task.write_bytes.0 > 0);
        self.scheduler.submit(Batch { parents: stage.parents.clone(), writes_shuffle, ..batch }, start + lead + delay);
        self.run.stages.push(stage);
        self.submitted.push(submitted);
    }

    fn tasks_done(&mut self, number: usize, spans: &[Span]) -> Result<(), Failure> {
        let tail = self.logged_stages(&self.submitted[number].logged).last().map_or(0.0, |stage| stage.tail);
        // Executors that come one by one fill up in turn, and a fixed cluster's are taken round-robin.
        let (conf, allocates) = (self.conf, self.job.allocates());
        let executor_of = |slot: u32| (if allocates { slot / conf.executor_slots() } else { slot }) % conf.executors;
        let (stage, now) = (&mut self.run.stages[number], self.scheduler.now() + tail);
        for (task, span) in stage.tasks.iter_mut().zip(spans) {
            (task.slot, task.executor) = (span.slot, executor_of(span.slot));
            (task.start, task.end) = (Seconds(span.start), Seconds(span.end));
        }
        stage.end = Seconds(now);
        let mut ready = now;
        if let Some(Boundary::Broadcast(step)) = self.submitted[number].boundary {
            ready += self.broadcasts[&step].build;
            // AQE waits for a broadcast stage for as long as it takes.
            let took = Seconds(ready) - stage.start;
            if let Some(limit) = self.conf.broadcast_timeout.filter(|&limit| took > limit && !self.conf.adaptive) {
                let table = self.steps.leading_table(step);
                return Err(Failure(format!(
                    "cannot broadcast {table}: it takes {took}, over the {limit} of spark.sql.broadcastTimeout"
                )));
            }
        }
        self.scheduler.set_alarm(number, ready);
        Ok(())
    }
}
