//! The event loop that owns the clock: tasks on slots, first come first served (`TaskSchedulerImpl`).

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// Where and when a task ran.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Span {
    pub slot: u32,
    pub start: f64,
    pub end: f64,
}

#[derive(Debug)]
struct Queued {
    times: Vec<f64>,
    spans: Vec<Span>,
    running: usize,
}

/// Times are never negative, so their bits sort as they do.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    time: u64,
    kind: Kind,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    TaskEnd { slot: u32, stage: u32 },
    Submitted { stage: u32 },
    Alarm { stage: u32 },
}

/// What the driver hears of.
#[derive(Debug, PartialEq)]
pub enum Notice {
    /// A stage's last task ended. The spans are in task order.
    TasksDone {
        stage: usize,
        spans: Vec<Span>,
    },
    Alarm {
        stage: usize,
    },
}

#[derive(Debug)]
pub struct Scheduler {
    now: f64,
    slots: u32,
    /// Slots from here on have not run a task yet.
    unused: u32,
    freed: VecDeque<u32>,
    /// The driver launches one task at a time, and each takes this long.
    launch: f64,
    driver_free: f64,
    stages: Vec<Queued>,
    /// Submitted stages that still have a task to launch.
    waiting: VecDeque<usize>,
    events: BinaryHeap<Reverse<Event>>,
}

impl Scheduler {
    pub fn new(slots: u32, launch: f64) -> Self {
        let (freed, stages, waiting, events) = Default::default();
        Self { now: 0.0, slots, unused: 0, freed, launch, driver_free: 0.0, stages, waiting, events }
    }

    pub fn now(&self) -> f64 {
        self.now
    }

    /// Queues tasks with these times from `at` on. Stages are numbered in the order of these calls.
    pub fn submit(&mut self, times: Vec<f64>, at: f64) {
        self.push(at, Kind::Submitted { stage: self.stages.len() as u32 });
        self.stages.push(Queued { spans: Vec::with_capacity(times.len()), times, running: 0 });
    }

    pub fn set_alarm(&mut self, stage: usize, at: f64) {
        self.push(at, Kind::Alarm { stage: stage as u32 });
    }

    /// Runs the clock on to the next thing that the driver must hear of.
    pub fn advance(&mut self) -> Option<Notice> {
        loop {
            self.launch_tasks();
            let Reverse(event) = self.events.pop()?;
            self.now = f64::from_bits(event.time);
            let stage = match event.kind {
                Kind::Alarm { stage } => return Some(Notice::Alarm { stage: stage as usize }),
                Kind::Submitted { stage } => {
                    self.waiting.push_back(stage as usize);
                    stage as usize
                }
                Kind::TaskEnd { slot, stage } => {
                    self.freed.push_back(slot);
                    self.stages[stage as usize].running -= 1;
                    stage as usize
                }
            };
            let queued = &mut self.stages[stage];
            if queued.running == 0 && queued.spans.len() == queued.times.len() {
                queued.times = Vec::new();
                return Some(Notice::TasksDone { stage, spans: std::mem::take(&mut queued.spans) });
            }
        }
    }

    fn launch_tasks(&mut self) {
        while let Some(&stage) = self.waiting.front() {
            let Some(&time) = self.stages[stage].times.get(self.stages[stage].spans.len()) else {
                self.waiting.pop_front();
                continue;
            };
            let Some(slot) = self.take_slot() else { return };
            let start = self.now.max(self.driver_free);
            self.driver_free = start + self.launch;
            self.stages[stage].spans.push(Span { slot, start, end: start + time });
            self.stages[stage].running += 1;
            self.push(start + time, Kind::TaskEnd { slot, stage: stage as u32 });
        }
    }

    fn take_slot(&mut self) -> Option<u32> {
        if self.unused == self.slots {
            return self.freed.pop_front();
        }
        self.unused += 1;
        Some(self.unused - 1)
    }

    fn push(&mut self, at: f64, kind: Kind) {
        self.events.push(Reverse(Event { time: at.max(self.now).to_bits(), kind }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn makespan(times: &[f64], slots: u32, launch: f64) -> f64 {
        let mut scheduler = Scheduler::new(slots, launch);
        scheduler.submit(times.to_vec(), 0.0);
        assert!(matches!(scheduler.advance(), Some(Notice::TasksDone { stage: 0, .. })));
        scheduler.now()
    }

    #[test]
    fn extra_slots_cannot_shorten_the_slowest_task() {
        for slots in [2, 4, 64] {
            assert_eq!(makespan(&[90.0, 10.0, 10.0, 10.0], slots, 0.0), 90.0);
        }
    }

    #[test]
    fn tasks_start_in_index_order_and_not_by_size() {
        assert_eq!(makespan(&[10.0, 10.0, 90.0], 2, 0.0), 100.0);
    }

    #[test]
    fn tiny_tasks_wait_for_the_driver() {
        assert_eq!(makespan(&[1.0; 100], 1000, 0.5), 50.5);
    }
}
