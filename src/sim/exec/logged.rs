//! The work that a log recorded, on the cluster and at the scale in hand.

use super::flow::Flow;
use super::{Execution, Meter};
use crate::data::Relation;
use crate::sim::costs::Costs;
use crate::sim::plan::Kind;
use crate::spark::Conf;
use crate::workload::{Fit, Log, Logged, LoggedStage, LoggedTask, Workload};

/// A stage's recorded tasks. If its shuffle is modelled, their times leave out the writing of it.
pub fn recorded(job: &Workload, log: &Log, stage: &LoggedStage, costs: &Costs) -> Meter {
    let (count, factor) = stage.task_count(job.scale);
    let task = |task: usize| &stage.tasks[task % stage.tasks.len()];
    let amount = |of: fn(&LoggedTask) -> f64| move |index: usize| of(task(index)) * factor;
    let mut meter = Meter::new(count, costs, stage.fit.as_ref().map_or(1.0, |fit| fit.pace));
    let fetch = fetch_factor(&log.conf, &job.conf);
    meter.spend(amount(|task| task.cpu), |index| (task(index).wait + task(index).fetch * fetch) * factor);
    meter.read_rows.add(count, amount(|task| task.read_rows));
    meter.read_bytes.add(count, amount(|task| task.read_bytes));
    meter.spill.add(count, amount(|task| task.spill));
    if log.conf.executors == 1 && job.conf.executors > 1 {
        meter.use_network(|index| task(index).read_bytes * factor * job.conf.remote_share());
    }
    if stage.fit.is_none() {
        meter.write_rows.add(count, amount(|task| task.write_rows));
        meter.write_bytes.add(count, amount(|task| task.write_bytes));
    }
    meter
}

/// Fetch waits follow the share of a shuffle that is on other executors.
pub fn fetch_factor(before: &Conf, now: &Conf) -> f64 {
    if before.executors > 1 { now.remote_share() / before.remote_share() } else { 1.0 }
}

impl<'a> Execution<'a> {
    /// The fit of the logged stage that reads `step`'s output.
    pub(super) fn fit_after(&self, step: usize) -> Option<(&'a Log, &'a Fit)> {
        let log = self.job.log.as_deref()?;
        let reader = self.steps.logged_after(step)?;
        Some((log, log.stages[reader.stage].fit.as_ref()?))
    }

    pub(super) fn replay(&self, log: &Log, logged: &Logged, relation: &Relation) -> Flow {
        let stage = &log.stages[logged.stage];
        let meter = recorded(self.job, log, stage, &self.sim.costs);
        let written = stage.tasks.iter().cycle().take(meter.tasks()).map(|task| task.write_rows.max(1e-9));
        let mut flow = Flow::new(written.collect(), meter);
        flow.raw.clone_from(&flow.rows);
        flow.carry(relation);
        flow
    }

    /// What the unknown operators emit has other keys than what they read, and lies in no known order.
    pub(super) fn emit(&self, flow: &mut Flow, index: usize) {
        let step = &self.steps[index];
        (flow.layout, flow.clustered_on, flow.echoes) = (None, None, Vec::new());
        flow.carry(&step.relation);
        if let (Kind::Logged(logged), Some(log)) = (&step.kind, &self.job.log)
            && let stage @ LoggedStage { fit: Some(fit), .. } = &log.stages[logged.stage]
        {
            let each = stage.grown(self.job.scale)[1] / step.relation.rows.max(f64::MIN_POSITIVE);
            let tasks = flow.rows.len();
            flow.meter.write_rows.add(tasks, |task| flow.rows[task] * each * fit.written[0]);
            flow.meter.write_bytes.add(tasks, |task| flow.rows[task] * each * fit.written[1]);
        }
    }
}
