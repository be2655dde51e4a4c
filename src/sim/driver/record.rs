//! Writes down what the driver decided, and sums a run up.

use super::Driver;
use crate::run::{Decision, JoinFacts, Run, SkewVerdict, Stage, Times, Verdict};
use crate::sim::costs::Cost;
use crate::sim::plan::{self, Kind};
use crate::sim::{Failure, noise};
use crate::stats;
use crate::units::Seconds;
use crate::workload::Shortfall;

impl Driver<'_> {
    pub(super) fn note_join_choices(&mut self) {
        for (step, choices) in self.initial.0.iter().enumerate() {
            if let Some((algorithm, reason)) = choices.join {
                self.run.decisions.push(Decision {
                    subject: self.steps.title(step),
                    verdict: Verdict::JoinChosen { algorithm, reason },
                });
            }
        }
    }

    pub(super) fn note_join(&mut self, step: usize) {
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

    pub(super) fn conclude(&mut self, outcome: Result<(), Failure>) -> Run {
        let log = self.job.log.as_deref();
        let wall = self.run.times.wall + Seconds(log.map_or(0.0, |log| log.closing));
        let mut run = std::mem::take(&mut self.run);
        run.final_plan = plan::tree(&self.plan, self.steps, &self.reads);
        run.joins = self.steps.iter().filter_map(|(step, _)| self.join_facts(step)).collect();
        let outcome = match self.job.shortfall() {
            Some(failed @ Shortfall::Failed(_)) => Err(Failure(failed.to_string())),
            _ => outcome,
        };
        if self.job.allocates() {
            let highest = run.tasks().map(|task| task.executor + 1).max().unwrap_or(1);
            run.executors = highest.max(self.conf.first_executors());
            run.slots = run.executors * self.conf.executor_slots();
        }
        if let Some(log) = log {
            let files = |stage: &Stage| {
                Some(log.stages[stage.logged?].files.with(stage.tasks.iter().map(|task| task.read_rows.0)))
            };
            run.files_written = run.stages.iter().filter_map(files).sum();
        }
        run.is_partial = self.job.shortfall().is_some();
        match outcome {
            Ok(()) => {
                let job = busy_time(&run.stages);
                let [low, high] = noise::range(
                    job,
                    &run.stages,
                    if log.is_some() { Cost::LogSpread } else { Cost::RunSpread },
                    &self.sim.costs,
                );
                let modelled_driver = if log.is_some() { Seconds(0.0) } else { wall - job };
                run.times = Times { wall, job, low, high, modelled_driver };
            }
            Err(Failure(reason)) => {
                (run.failure, run.times) = (Some(reason), Times::default());
                run.stages.retain(|stage| stage.end > stage.start);
            }
        }
        run
    }

    fn join_facts(&self, step: usize) -> Option<JoinFacts> {
        let Kind::Join { .. } = self.steps[step].kind else { return None };
        let shuffled = [0, 1].map(|side| Some(self.progress.shuffles.get(&self.steps[step].inputs[side])?.facts));
        Some(JoinFacts {
            node: self.steps[step].node,
            algorithm: self.plan.algorithm(step)?,
            planned: self.initial.algorithm(step)?,
            shuffled,
        })
    }
}

/// The time during which at least one stage is running.
fn busy_time(stages: &[Stage]) -> Seconds {
    stats::union(stages.iter().map(|stage| (stage.start, stage.end))).into_iter().map(|(start, end)| end - start).sum()
}
