//! The tasks' work in the user's own code: computed columns, and UDFs with their Python workers.

use super::Execution;
use super::flow::Flow;
use crate::sim::costs::Cost;
use crate::sim::plan::{Kind, Step};
use crate::workload::{Derive, Engine, Filter, Purpose, Style, Udf, Work};

impl Execution<'_> {
    pub(super) fn derive(&self, flow: &mut Flow, derive: &Derive, step: &Step) {
        let count = f64::from(derive.count);
        let width = f64::from(self.job.width(step.node));
        flow.meter.charge(Cost::ColumnCompile, |_| width);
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
            self.start_workers(flow, if engine == Engine::Pickled { Cost::PythonWorker } else { Cost::PandasWorker });
        }
        match udf.purpose {
            Purpose::Test(Filter::Keys { .. }) => flow.recount(&step.relation, self.sim.seed),
            _ => flow.carry(&step.relation),
        }
    }

    /// Hands each task to a Python worker, which costs `start` if it has to be a new one.
    pub(super) fn start_workers(&self, flow: &mut Flow, start: Cost) {
        flow.meter.charge(Cost::PythonTask, |_| 1.0);
        if !self.conf.python_worker_reuse {
            flow.meter.charge(start, |_| 1.0);
        }
    }
}
