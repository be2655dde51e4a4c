//! Running the same function another way.

use super::{Given, Rewrite, Strategy, WhyNot, operators, some};
use crate::workload::{Engine, NodeId, Op, Udf, Work, Workload};

pub struct Port {
    name: &'static str,
    summary: &'static str,
    /// The simplest first.
    engines: &'static [Engine],
}

pub const BUILT_IN: Port =
    Port { name: "udf-builtin", summary: "Replace a UDF with built-in functions", engines: &[Engine::BuiltIn] };
pub const JVM: Port = Port { name: "udf-jvm", summary: "Rewrite a UDF in Java or Scala", engines: &[Engine::Jvm] };
pub const PANDAS: Port = Port {
    name: "udf-pandas",
    summary: "Use a pandas UDF, vectorised where that helps",
    engines: &[Engine::Pandas, Engine::PandasVectorised],
};
pub const PYARROW: Port =
    Port { name: "udf-pyarrow", summary: "Use an Arrow UDF with pyarrow.compute", engines: &[Engine::PyArrow] };
pub const ARROW: Port =
    Port { name: "udf-arrow", summary: "Send a Python UDF's rows over Arrow", engines: &[Engine::Arrow] };
pub const PICKLED: Port =
    Port { name: "udf-pickled", summary: "Pickle a Python UDF's rows", engines: &[Engine::Pickled] };

fn udfs(job: &Workload) -> Vec<(NodeId, &Udf)> {
    operators(job, |op| if let Op::Udf(udf) = op { Some(udf) } else { None })
}

/// Opaque work can change how its rows travel, but it stays the same Python function.
fn can_run(engine: Engine, udf: &Udf) -> bool {
    udf.work != Work::Opaque || udf.engine == engine || udf.engine.is_interpreted() && engine.is_interpreted()
}

impl Strategy for Port {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn concerns(&self, job: &Workload) -> bool {
        !udfs(job).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let sites = some(udfs(given.job), "the job has no UDF")?;
        if self.engines == [Engine::PyArrow] && !given.job.conf.version.is_from(4, 1) {
            return Err("Spark has no `arrow_udf` before 4.1".into());
        }
        let engines = self.engines.iter().filter(|&&engine| sites.iter().any(|(_, udf)| can_run(engine, udf)));
        let why_not = "its work is opaque; if it has such a form, say `work = \"arithmetic\"` or `\"text\"`";
        let rewrite = |&engine: &Engine| {
            let changed = sites.iter().filter(|(_, udf)| udf.engine != engine && can_run(engine, udf));
            let action = format!("runs the function as {engine}");
            let handicap = engine.is_interpreted().then_some("Python is still called for every row");
            let rewrite = Rewrite::new(given.job, action).handicapped(handicap);
            rewrite.reworking(changed.map(|&(node, udf)| (node, Op::Udf(Udf { engine, ..udf.clone() }))))
        };
        some(engines.collect(), why_not)?.into_iter().map(rewrite).collect()
    }
}
