//! Spark's driver: submits the stages that are ready, and plans again each time that one ends.

use std::collections::BTreeMap;

use super::costs::Cost;
use super::exec::{Broadcast, Execution, Findings, Meter, Product};
use super::plan::{self, Boundary, Kind, Plan, Progress, Reads, Steps};
use super::scheduler::{Notice, Scheduler, Span};
use super::{Failure, Simulator, noise};
use crate::run::{Decision, JoinFacts, Run, ShuffleFacts, SkewVerdict, Stage, Task, Times, Verdict};
use crate::spark::Conf;
use crate::units::{Bytes, Rows, Seconds, counted};
use crate::workload::Workload;

struct Driver<'a> {
    sim: &'a Simulator,
    steps: &'a Steps,
    conf: &'a Conf,
    initial: Plan,
    plan: Plan,
    progress: Progress,
    broadcasts: BTreeMap<usize, Broadcast>,
    /// How AQE reads each step's shuffle, in words.
    reads: BTreeMap<usize, String>,
    /// What each stage ends at.
    boundaries: Vec<Boundary>,
    scheduler: Scheduler,
    run: Run,
}

pub(super) fn run(sim: &Simulator, job: &Workload, steps: &Steps) -> Run {
    let conf = &job.conf;
    let plan = Plan::initial(steps, conf);
    let mut driver = Driver {
        sim,
        steps,
        conf,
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
        boundaries: Vec::new(),
        scheduler: Scheduler::new(conf.slots(), sim.costs[Cost::TaskLaunch]),
    };
    driver.note_join_choices();
    let outcome = driver.drive();
    driver.conclude(outcome)
}

impl Driver<'_> {
    fn drive(&mut self) -> Result<(), Failure> {
        let result = Boundary::Result(self.steps.root());
        self.submit_ready(result, self.sim.costs[Cost::Query])?;
        while let Some(notice) = self.scheduler.advance() {
            match notice {
                Notice::TasksDone { stage, spans } => self.tasks_done(stage, &spans)?,
                Notice::Alarm { stage } => {
                    self.progress.finished.push(self.boundaries[stage]);
                    if self.conf.adaptive && !self.progress.has_started(result) {
                        self.plan = self.plan.revised(self.steps, &self.progress, self.conf)?;
                    }
                    self.submit_ready(result, self.scheduler.now())?;
                }
            }
        }
        Ok(())
    }

    /// Submits every stage under `last` whose inputs have finished: broadcasts first, and otherwise left to right.
    fn submit_ready(&mut self, last: Boundary, now: f64) -> Result<(), Failure> {
        let mut ready = Vec::new();
        self.find_ready(last, &mut ready);
        ready.sort_by_key(|boundary| !matches!(boundary, Boundary::Broadcast(_)));
        ready.into_iter().try_for_each(|boundary| self.submit(boundary, now))
    }

    fn find_ready(&self, boundary: Boundary, ready: &mut Vec<Boundary>) {
        if self.progress.has_started(boundary) || ready.contains(&boundary) {
            return;
        }
        let inputs = self.plan.stage(self.steps, boundary).1;
        if inputs.iter().all(|input| self.progress.finished.contains(input)) {
            ready.push(boundary);
        }
        inputs.into_iter().for_each(|input| self.find_ready(input, ready));
    }

    fn submit(&mut self, boundary: Boundary, now: f64) -> Result<(), Failure> {
        let (sim, steps, conf) = (self.sim, self.steps, self.conf);
        let (own_steps, inputs) = self.plan.stage(steps, boundary);
        let reads = Reads::new(&self.plan, steps, boundary, &self.progress, conf)?;
        let is_sample = matches!(boundary, Boundary::Sample(_));
        if !is_sample {
            own_steps.iter().for_each(|&step| self.note_join(step));
            self.run.decisions.extend(reads.decisions.iter().cloned());
        }
        for (&step, read) in reads.shuffles.iter().filter(|(_, read)| !read.changes.is_empty()) {
            self.reads.insert(step, format!("{} ({})", read.changes.join(" and "), counted(read.tasks.len(), "task")));
        }
        let (plan, progress, broadcasts) = (&self.plan, &self.progress, &self.broadcasts);
        let mut execution =
            Execution { sim, steps, plan, progress, broadcasts, reads: &reads, conf, findings: Findings::default() };
        let (meter, product) = execution.stage(boundary)?;
        let findings = execution.findings;
        if !is_sample {
            self.run.decisions.extend(findings.decisions);
            self.run.files_written += findings.files_written.round() as u64;
        }

        let name = plan::stage_name(&self.plan, steps, boundary);
        let mut times = meter.times(conf);
        noise::vary(&mut times, &name, &sim.costs, sim.seed);
        let delivery = |input: &Boundary| {
            self.broadcasts
                .get(&input.step())
                .filter(|_| matches!(input, Boundary::Broadcast(_)))
                .map(|sent| sent.delivery)
        };
        self.scheduler.submit(times, now + sim.costs[Cost::Stage] + inputs.iter().filter_map(delivery).sum::<f64>());
        let number = self.run.stages.len();
        let parents = inputs.iter().map(|input| self.progress.started[input]).collect();
        let (start, tasks) = (Seconds(now), tasks(&meter));
        self.run.stages.push(Stage {
            number,
            name,
            parents,
            start,
            end: start,
            tasks,
            hot_key: findings.hot_key,
            work: meter.work(),
        });
        self.progress.started.insert(boundary, number);
        self.boundaries.push(boundary);
        match product {
            Product::Shuffle(shuffle) => drop(self.progress.shuffles.insert(boundary.step(), shuffle)),
            Product::Broadcast(broadcast) => drop(self.broadcasts.insert(boundary.step(), broadcast)),
            Product::Rows(rows) => self.run.result_rows = Rows::rounded(rows),
            Product::Sample => {}
        }
        Ok(())
    }

    fn tasks_done(&mut self, number: usize, spans: &[Span]) -> Result<(), Failure> {
        let (stage, now) = (&mut self.run.stages[number], self.scheduler.now());
        for (task, span) in stage.tasks.iter_mut().zip(spans) {
            (task.slot, task.executor) = (span.slot, span.slot % self.conf.executors);
            (task.start, task.end) = (Seconds(span.start), Seconds(span.end));
        }
        stage.end = Seconds(now);
        let mut ready = now;
        if let Boundary::Broadcast(step) = self.boundaries[number] {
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

    fn note_join_choices(&mut self) {
        for (step, choices) in self.initial.0.iter().enumerate() {
            if let Some((algorithm, reason)) = choices.join {
                self.run.decisions.push(Decision {
                    subject: self.steps.title(step),
                    verdict: Verdict::JoinChosen { algorithm, reason },
                });
            }
        }
    }

    fn note_join(&mut self, step: usize) {
        let (Some((algorithm, reason)), Some(planned)) = (self.plan.0[step].join, self.initial.algorithm(step)) else {
            return;
        };
        let verdicts = if self.conf.adaptive {
            let revisited = (planned.is_shuffled() || planned != algorithm).then_some(Verdict::JoinRevisited {
                planned,
                algorithm,
                reason,
            });
            revisited.into_iter().chain(self.plan.0[step].skew_verdicts.iter().cloned()).collect()
        } else {
            let outcome = SkewVerdict::Off { setting: "spark.sql.adaptive.enabled" };
            Vec::from_iter(algorithm.is_shuffled().then_some(Verdict::SkewJoin { side: None, outcome }))
        };
        self.run
            .decisions
            .extend(verdicts.into_iter().map(|verdict| Decision { subject: self.steps.title(step), verdict }));
    }

    fn conclude(mut self, outcome: Result<(), Failure>) -> Run {
        let wall = Seconds(self.scheduler.now());
        let mut run = std::mem::take(&mut self.run);
        run.final_plan = plan::tree(&self.plan, self.steps, &self.reads);
        run.joins = self.steps.iter().filter_map(|(step, _)| self.join_facts(step)).collect();
        match outcome {
            Ok(()) => {
                let job = busy_time(&run.stages);
                let [low, high] = noise::range(job, &run.stages, &self.sim.costs);
                run.times = Times { wall, job, low, high };
            }
            Err(Failure(reason)) => {
                run.failure = Some(reason);
                run.stages.retain(|stage| stage.end > stage.start);
            }
        }
        run
    }

    fn join_facts(&self, step: usize) -> Option<JoinFacts> {
        let Kind::Join { .. } = self.steps[step].kind else { return None };
        let shuffled = [0, 1].map(|side| {
            let shuffle = self.progress.shuffles.get(&self.steps[step].inputs[side])?;
            Some(ShuffleFacts {
                partitions: shuffle.partitions() as u32,
                total: shuffle.bytes(),
                largest: shuffle.largest().1,
            })
        });
        Some(JoinFacts {
            node: self.steps[step].node,
            algorithm: self.plan.algorithm(step)?,
            planned: self.initial.algorithm(step)?,
            shuffled,
        })
    }
}

/// The tasks' rows and bytes as whole numbers. Running totals are rounded, so that sums stay exact.
fn tasks(meter: &Meter) -> Vec<Task> {
    let mut tasks = vec![Task::default(); meter.tasks()];
    let mut fill = |amounts: &[f64], field: fn(&mut Task) -> &mut u64| {
        let mut carried = 0.0;
        for (task, amount) in tasks.iter_mut().zip(amounts) {
            *field(task) = Bytes::rounded(amount + carried).0;
            carried = (carried + amount - *field(task) as f64).clamp(-0.5, 0.5);
        }
    };
    fill(meter.read_rows.as_slice(), |task| &mut task.read_rows.0);
    fill(meter.read_bytes.as_slice(), |task| &mut task.read_bytes.0);
    fill(meter.write_rows.as_slice(), |task| &mut task.write_rows.0);
    fill(meter.write_bytes.as_slice(), |task| &mut task.write_bytes.0);
    fill(meter.spill.as_slice(), |task| &mut task.spill.0);
    tasks
}

/// The time during which at least one stage is running. Stages are in the order of their starts.
fn busy_time(stages: &[Stage]) -> Seconds {
    let (mut total, mut reached) = (0.0, 0.0_f64);
    for stage in stages {
        total += (stage.end.0 - stage.start.0.max(reached)).max(0.0);
        reached = reached.max(stage.end.0);
    }
    Seconds(total)
}
