//! Dynamic allocation: executors are asked for while tasks queue, and given back when idle (`ExecutorAllocationManager`).

use crate::spark::Conf;

/// Slots that join, or leave if negative.
#[derive(Debug, PartialEq)]
pub struct Change {
    pub slots: i32,
    pub at: f64,
}

#[derive(Debug)]
pub struct Allocation {
    executor_slots: u32,
    least: u32,
    most: u32,
    backlog_timeout: f64,
    idle_timeout: f64,
    /// The seconds from a request to the executor's first task.
    start_up: f64,
    /// The executors that are there or on their way.
    executors: u32,
    /// The size of the next request, which doubles while the backlog lasts. It is 0 until one has been seen.
    step: u32,
    /// The last moment at which every executor had work.
    all_needed: f64,
}

impl Allocation {
    pub fn new(conf: &Conf, start_up: f64) -> Self {
        let most = conf.executors;
        let least = conf.min_executors.min(most);
        Self {
            executor_slots: conf.executor_slots(),
            least,
            most,
            backlog_timeout: conf.backlog_timeout.0.max(0.1),
            idle_timeout: conf.executor_idle_timeout.0,
            start_up,
            executors: conf.first_executors().min(most),
            step: 0,
            all_needed: 0.0,
        }
    }

    pub fn slots(&self) -> u32 {
        self.executors * self.executor_slots
    }

    /// What to change, given the tasks that run and that wait, and the seconds until the next look.
    pub fn review(&mut self, now: f64, running: usize, backlog: usize) -> (Change, f64) {
        let executors_for =
            |tasks: usize| (tasks.div_ceil(self.executor_slots as usize) as u32).clamp(self.least, self.most);
        let (before, mut at) = (self.executors, now);
        if now - self.all_needed > self.idle_timeout && (backlog == 0 || running == 0) {
            self.executors = self.executors.min(executors_for(running));
        }
        let needed = executors_for(running + backlog);
        if backlog > 0 && self.executors == before {
            self.executors = self.executors.max(needed.min(before + self.step));
            at += self.start_up;
        }
        self.step = if backlog > 0 { (self.step * 2).clamp(1, self.most) } else { 0 };
        if needed >= self.executors {
            self.all_needed = now;
        }
        let slots = (self.executors as i32 - before as i32) * self.executor_slots as i32;
        (Change { slots, at }, self.backlog_timeout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_double_up_to_the_cluster_and_idle_executors_go() {
        let mut allocation = Allocation::new(&Conf { executors: 10, ..Conf::default() }, 5.0);
        let asked = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|now| allocation.review(now, 0, 100).0.slots);
        assert_eq!(asked, [0, 1, 2, 4, 3, 0]);
        assert_eq!([30.0, 70.0].map(|now| allocation.review(now, 1, 0).0.slots), [0, -9]);
    }
}
