//! Names the work that fills a run when that is not a shuffle's, so that skew does not get the blame.

use crate::run::{Run, Verdict};
use crate::sim::costs::{Cost, Costs, NAMES};

/// A kind of work is the cause once it is this share of all.
const MOST: f64 = 0.4;

const KINDS: [(&str, &[Cost]); 8] = [
    (
        "sending rows to Python and running it",
        &[
            Cost::PythonTask,
            Cost::PythonDaemon,
            Cost::PythonWorker,
            Cost::PandasWorker,
            Cost::PickleRow,
            Cost::PickleByte,
            Cost::ArrowRow,
            Cost::ArrowByte,
            Cost::PythonCall,
            Cost::PythonTextRow,
            Cost::PythonTextByte,
            Cost::PandasTextRow,
            Cost::PandasTextByte,
            Cost::PyarrowTextRow,
            Cost::PythonQueueByte,
            Cost::PythonRddRow,
            Cost::PythonRddValue,
        ],
    ),
    (
        "reading columns, which only pruning and pushdown can save",
        &[Cost::ScanValue, Cost::UnbatchedValue, Cost::RddValue],
    ),
    (
        "listing and opening files",
        &[Cost::FileOpen, Cost::ColumnarFile, Cost::ScanColumn, Cost::ScanFooterColumn, Cost::ListTask, Cost::ListFile],
    ),
    ("creating files", &[Cost::WriteFile]),
    (
        "testing every pair of rows in a join that has no equality",
        &[Cost::NestedLoopPair, Cost::InterpretedPair, Cost::CartesianPair],
    ),
    ("round trips to the database", &[Cost::JdbcFetch, Cost::JdbcBatch, Cost::JdbcCommit]),
    ("inserting rows one by one", &[Cost::JdbcInsertRow]),
    ("opening and committing state partitions", &[Cost::StatePartition]),
];

/// What holds a finished run up, if it is one of these.
pub fn cause(run: &Run) -> Option<String> {
    let wall = run.times.wall;
    let decided = run.decisions.iter().find_map(|decision| match decision.verdict {
        Verdict::Analysed { time, .. } if time.0 > MOST * wall.0 => Some(format!("{} of the {wall}", decision.verdict)),
        Verdict::Strided { most, rows, .. }
            if most.get() * f64::from(run.slots) > 1.5 * rows.get() && run.longest_task().0 > MOST * wall.0 =>
        {
            Some(format!("in {}, {}", decision.subject, decision.verdict))
        }
        _ => None,
    });
    // Only the proportions count, so the default prices serve for any cluster.
    let costs = Costs::default();
    let priced =
        |cost: usize| run.stages.iter().filter_map(|stage| stage.work.get(NAMES[cost])).sum::<f64>() * costs.0[cost];
    let all = (0..NAMES.len()).map(priced).sum::<f64>().max(run.core_time().0 / 2.0);
    decided.or_else(|| {
        let share = |kind: &[Cost]| kind.iter().map(|&cost| priced(cost as usize)).sum::<f64>() / all;
        KINDS.iter().find(|(_, kind)| share(kind) > MOST).map(|(what, _)| format!("much of the {wall} goes to {what}"))
    })
}
