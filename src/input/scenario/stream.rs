//! The steps that a stream may take.

use super::chain::Chain;
use super::field::Fault;
use super::format::{Function, How, Op, Step};
use crate::workload;

impl Chain<'_> {
    /// Refuses what Spark refuses on a stream (`UnsupportedOperationChecker`), and what the model lacks.
    pub fn check_streamed(&self, step: &Step) -> Result<(), Fault> {
        if let Some(with) = &step.with
            && self.tables.named(with)?.access.trigger.is_some()
        {
            return Err(
                with.refuse("a stream is modelled only as the table that the job starts from", "put it in `from`")
            );
        }
        if self.job.trigger(self.end).is_none() {
            return Ok(());
        }
        let mut earlier = std::iter::successors(Some(self.end), |&node| self.job[node].inputs.first().copied());
        let is_aggregated = earlier.any(|node| matches!(self.job[node].op, workload::Op::Aggregate(_)));
        let refused = match (*step.op, step.how.as_deref(), step.function.as_deref()) {
            (Op::Window, ..) => "numbers no rows of a stream",
            (Op::Sort, ..) if !is_aggregated => "sorts a stream only after an aggregate",
            (Op::Aggregate, ..) if is_aggregated => "runs a second aggregate on a stream only over time windows",
            (Op::Aggregate, _, Some(Function::CountDistinct)) => "counts no distinct values of a stream",
            (Op::Join, Some(How::Right | How::Full), _) => "keeps no unmatched rows of a table that a stream joins",
            _ => return Ok(()),
        };
        Err(step.op.refuse(format!("Spark {refused}"), "for a step inside foreachBatch, describe one batch as a table"))
    }
}
