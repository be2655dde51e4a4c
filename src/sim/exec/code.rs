//! The tasks' work in the user's own code: computed columns, and UDFs with their Python workers.

use super::Execution;
use super::flow::Flow;
use crate::sim::costs::Cost;
use crate::sim::plan::{Kind, Step};
use crate::workload::{Derive, Engine, Filter, Purpose, Style, Udf, Work};

/// The columns of a row beyond the first few, which cost several times less than the rest.
pub fn past_narrow(columns: u32) -> f64 {
    const NARROW: u32 = 16;
    columns.saturating_sub(NARROW).into()
}

impl Execution<'_> {
    pub(super) fn derive(&self, flow: &mut Flow, derive: &Derive, step: &Step) {
        let count = f64::from(derive.count);
        let width = self.job.width(step.node);
        let widened = past_narrow(width) - past_narrow(width.saturating_sub(derive.added()));
        flow.meter.charge(Cost::WideValue, |task| flow.rows[task] * widened);
        let each = if derive.is_conditional { Cost::WhenValue } else { Cost::ColumnValue };
        flow.meter.charge(each, |task| flow.rows[task] * count);
        if derive.style == Style::Transform {
            // A higher-order function has no generated code, so Spark interprets it.
            flow.meter.charge(Cost::TransformValue, |task| flow.rows[task] * count);
        }
        flow.carry(&step.relation);
    }

    pub(super) fn call(&self, flow: &mut Flow, udf: &Udf, step: &Step) {
        let input = &self.steps[step.inputs[0]];
        let read = input.relation.width_of(&udf.of);
        let returned = if let Purpose::Column { payload, .. } = &udf.purpose { payload.width } else { 1.0 };
        let (rows, engine) = (flow.rows.clone(), udf.engine);
        let mut charge = |per_row: Cost, per_byte: Option<Cost>, bytes: f64| {
            flow.meter.charge(per_row, |task| rows[task]);
            per_byte.into_iter().for_each(|cost| flow.meter.charge(cost, |task| rows[task] * bytes));
        };
        match engine {
            Engine::BuiltIn => {}
            Engine::Jvm => charge(Cost::JvmUdfRow, None, 0.0),
            Engine::Pickled => charge(Cost::PickleRow, Some(Cost::PickleByte), read + returned),
            _ => charge(Cost::ArrowRow, Some(Cost::ArrowByte), read + returned),
        }
        if engine.is_interpreted() {
            charge(Cost::PythonCall, None, 0.0);
        }
        match (udf.work, engine) {
            (Work::Opaque, _) => {}
            (Work::Arithmetic, _) => charge(Cost::ColumnValue, None, 0.0),
            (Work::Text, Engine::BuiltIn | Engine::Jvm) => charge(Cost::JvmTextRow, Some(Cost::JvmTextByte), read),
            (Work::Text, Engine::PandasVectorised) => charge(Cost::PandasTextRow, Some(Cost::PandasTextByte), read),
            (Work::Text, Engine::PyArrow) => charge(Cost::PyarrowTextRow, Some(Cost::JvmTextByte), read),
            (Work::Text, _) => charge(Cost::PythonTextRow, Some(Cost::PythonTextByte), read),
        }
        // Neighbouring UDFs of one kind share an operator, and so a worker.
        let shares_worker = matches!(&input.kind, Kind::Udf(before) if before.engine == engine);
        if engine.is_python() && !shares_worker {
            // The rest of each row waits in a queue for Python's answer.
            let waiting = (input.relation.width() - read).max(0.0);
            flow.meter.charge(Cost::PythonQueueByte, |task| rows[task] * waiting);
            let start = if engine == Engine::Pickled { Cost::PythonWorker } else { Cost::PandasWorker };
            self.start_workers(flow, start, udf.is_cold);
        }
        match udf.purpose {
            Purpose::Test(Filter::Keys { .. }) => flow.recount(&step.relation, self.sim.seed),
            _ => flow.carry(&step.relation),
        }
    }

    /// Hands each task to a Python worker, which costs `start` if it has to be a new one.
    pub(super) fn start_workers(&self, flow: &mut Flow, start: Cost, is_cold: bool) {
        flow.meter.charge(Cost::PythonTask, |_| 1.0);
        let is_first = |task: usize| is_cold && task < self.conf.slots() as usize;
        flow.meter.charge(Cost::PythonDaemon, |task| is_first(task).into());
        flow.meter.charge(start, |task| (is_first(task) || !self.conf.python_worker_reuse).into());
    }
}
