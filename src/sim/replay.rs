//! The order of a logged application: which stage may start when, and which slots are there.

use super::allocation::Allocation;
use super::costs::{Cost, Costs};
use super::scheduler::Scheduler;
use crate::spark::Conf;
use crate::stats::median;
use crate::workload::{Arrival, Log, Workload};

pub struct Replay<'a> {
    pub log: &'a Log,
    ends: Vec<Option<f64>>,
    /// The stages that wait for each stage, and how many each still waits for.
    followers: Vec<Vec<usize>>,
    unmet: Vec<usize>,
    /// The arrivals that are still to be scheduled, in the order of their stages.
    arrivals: std::vec::IntoIter<Arrival>,
}

impl<'a> Replay<'a> {
    pub fn new(log: &'a Log, job: &Workload) -> Self {
        let mut followers = vec![Vec::new(); log.stages.len()];
        for (stage, logged) in log.stages.iter().enumerate() {
            logged.after.iter().for_each(|&earlier| followers[earlier].push(stage));
        }
        Self {
            log,
            ends: vec![None; log.stages.len()],
            followers,
            unmet: log.stages.iter().map(|stage| stage.after.len()).collect(),
            arrivals: if job.allocates() { Vec::new() } else { arrivals(log, &job.conf) }.into_iter(),
        }
    }

    pub fn is_free(&self, stage: usize) -> bool {
        self.unmet[stage] == 0
    }

    /// When a free stage's job starts, if its own inputs were ready at `inputs_ready`.
    pub fn start(&self, stage: usize, inputs_ready: f64) -> f64 {
        let logged = &self.log.stages[stage];
        logged.after.iter().filter_map(|&earlier| self.ends[earlier]).fold(inputs_ready, f64::max) + logged.idle
    }

    /// Schedules the arrivals that follow the start of `stage`, or of an earlier one.
    pub fn began(&mut self, stage: Option<usize>, now: f64, scheduler: &mut Scheduler) {
        while let Some(&arrival) = self.arrivals.as_slice().first().filter(|arrival| arrival.after <= stage) {
            scheduler.change_slots(arrival.slots, now + arrival.delay);
            self.arrivals.next();
        }
    }

    /// Gives the stages that this one's end sets free.
    pub fn ended(&mut self, stage: usize, now: f64) -> Vec<usize> {
        self.ends[stage] = Some(now);
        let mut followers = std::mem::take(&mut self.followers[stage]);
        followers.retain(|&follower| {
            self.unmet[follower] = self.unmet[follower].saturating_sub(1);
            self.unmet[follower] == 0
        });
        followers
    }

    /// Sets the earliest waiting stage free. Merging two stages can leave each half waiting for the other.
    pub fn force(&mut self) -> Option<usize> {
        let stage = self.unmet.iter().position(|&unmet| unmet > 0)?;
        self.unmet[stage] = 0;
        self.followers.iter_mut().for_each(|followers| followers.retain(|&follower| follower != stage));
        Some(stage)
    }
}

pub fn scheduler(job: &Workload, costs: &Costs) -> Scheduler {
    let launch = costs[Cost::TaskLaunch];
    match job.log {
        _ if job.allocates() => Scheduler::dynamic(Allocation::new(&job.conf, costs[Cost::ExecutorStart]), launch),
        Some(_) => Scheduler::new(0, launch),
        None => Scheduler::new(job.conf.slots(), launch),
    }
}

/// The recorded arrivals; or for another number of executors, the first ones, and more at the same pace.
fn arrivals(log: &Log, conf: &Conf) -> Vec<Arrival> {
    let (before, slots) = (&log.conf, conf.executor_slots() as i32);
    if (before.executors, before.dynamic_allocation) == (conf.executors, conf.dynamic_allocation) {
        let resized = |own: i32| (own.abs() * slots / before.executor_slots() as i32).max(1) * own.signum();
        return log.arrivals.iter().map(|arrival| Arrival { slots: resized(arrival.slots), ..*arrival }).collect();
    }
    // Executors that were asked for along the way say nothing about how fast a fixed cluster starts.
    let known = if before.dynamic_allocation { 1 } else { before.executors as usize };
    let joined: Vec<&Arrival> = log.arrivals.iter().filter(|arrival| arrival.slots > 0).take(known).collect();
    let together = joined.windows(2).filter(|pair| pair[0].after == pair[1].after);
    let gap = median(together.map(|pair| pair[1].delay - pair[0].delay));
    let arrival = |executor: usize| match (joined.get(executor), joined.last()) {
        (Some(&&own), _) => Arrival { slots, ..own },
        (None, Some(&&last)) => {
            Arrival { slots, delay: last.delay + gap * (executor + 1 - joined.len()) as f64, ..last }
        }
        (None, None) => Arrival { after: None, delay: 0.0, slots },
    };
    (0..conf.executors as usize).map(arrival).collect()
}
