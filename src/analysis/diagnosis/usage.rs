//! How many slots there were, and how many were at work, over any stretch of time.

use rayon::prelude::*;

use crate::eventlog::{Application, Stage};
use crate::units::Seconds;

pub(super) struct Usage {
    pub slots: Curve,
    pub busy: Curve,
}

/// A count that changes in steps.
pub(super) struct Curve(Vec<Step>);

#[derive(Clone, Copy)]
struct Step {
    time: f64,
    level: f64,
    /// The integral up to `time`.
    area: f64,
}

impl Usage {
    pub fn of(application: &Application) -> Self {
        let attempts = application.stages.iter().flat_map(Stage::attempts);
        Self {
            slots: Curve::new(application.slot_spans()),
            busy: Curve::new(attempts.map(|task| (task.start, task.end, 1))),
        }
    }

    /// The share of the slots' time that went to tasks, if there were slots.
    pub fn busy_share(&self, spans: &[(Seconds, Seconds)]) -> Option<f64> {
        let area = |curve: &Curve| spans.iter().map(|&(from, to)| curve.area(from, to)).sum::<f64>();
        Some(area(&self.slots)).filter(|&slots| slots > 0.0).map(|slots| (area(&self.busy) / slots).min(1.0))
    }
}

impl Curve {
    fn new(spans: impl Iterator<Item = (Seconds, Seconds, u32)>) -> Self {
        let change = |time: Seconds, level: f64| Step { time: time.0, level, area: 0.0 };
        let changes = spans.flat_map(|(from, to, count)| [change(from, count.into()), change(to, -f64::from(count))]);
        let mut steps: Vec<Step> = changes.collect();
        steps.par_sort_unstable_by(|a, b| a.time.total_cmp(&b.time).then(a.level.total_cmp(&b.level)));
        let mut last = change(Seconds(0.0), 0.0);
        for step in &mut steps {
            (step.level, step.area) = (last.level + step.level, last.area_until(step.time));
            last = *step;
        }
        Self(steps)
    }

    fn steps_until(&self, time: Seconds) -> usize {
        self.0.partition_point(|step| step.time <= time.0)
    }

    pub fn area(&self, from: Seconds, to: Seconds) -> f64 {
        let until = |time| self.0[..self.steps_until(time)].last().map_or(0.0, |step| step.area_until(time.0));
        until(to) - until(from)
    }

    pub fn peak(&self, from: Seconds, to: Seconds) -> f64 {
        let steps = self.0.get(self.steps_until(from).saturating_sub(1)..self.steps_until(to)).unwrap_or_default();
        steps.iter().map(|step| step.level).fold(0.0, f64::max)
    }
}

impl Step {
    fn area_until(&self, time: f64) -> f64 {
        self.area + self.level * (time - self.time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_spans_add_up() {
        let curve =
            Curve::new([(0.0, 10.0, 2), (4.0, 6.0, 3)].map(|(a, b, n)| (Seconds(a), Seconds(b), n)).into_iter());
        assert_eq!(curve.area(Seconds(3.0), Seconds(5.0)), 7.0);
        assert_eq!(curve.area(Seconds(9.0), Seconds(20.0)), 2.0);
        assert_eq!([3.0, 5.0].map(|to| curve.peak(Seconds(1.0), Seconds(to))), [2.0, 5.0]);
    }
}
