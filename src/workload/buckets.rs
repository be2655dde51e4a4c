//! A range join with an equality added: both sides name the stretch of values that they lie in.

use super::{Bucket, Bucketed, Column, Join, NodeId, Op, Workload};
use crate::problem::Problem;
use crate::spark::join::Side;

impl Workload {
    /// Gives the range join at `node` a bucket to join on, as wide as the mean interval. Returns that width.
    pub fn bucket_join(&mut self, node: NodeId) -> Result<i128, Problem> {
        let original = self[node].clone();
        let Op::Join(join @ Join { between: Some(between), .. }) = &original.op else {
            return Err(Problem::new("the join has no range"));
        };
        if join.how.keeps_unmatched(Side::Right) {
            return Err(Problem::new(format!(
                "a {} join would repeat an unmatched interval in each of its buckets",
                join.how
            )));
        }
        let [left, right] = [0, 1].map(|side| original.inputs[side]);
        let covers = self.source_key(left, &between.column).and_then(|key| key.counts.extent());
        let covers = covers.ok_or_else(|| Problem::new(format!("`{}` is always NULL", between.column)))?;
        let values = (covers[1] - covers[0] + 1) as f64;
        let width =
            (values * between.matches / self.leading_table(right).rows).clamp(1.0, values.min(1e18)).round() as i128;
        let column = Column::free_name("bucket", &[&self[left].columns[..], &self[right].columns].concat());
        let bucket = |of| Op::Bucket(Bucket { column: column.clone(), width, of });
        let inputs = [
            self.push(bucket(Bucketed::Point(between.column.clone())), &[left])?,
            self.push(bucket(Bucketed::Interval { between: between.clone(), covers }), &[right])?,
        ];
        let joined = self.push(Op::Join(Join { on: vec![column], ..join.clone() }), &inputs)?;
        self.set_cost(joined, original.cost);
        self.replace(node, joined).map(|()| width)
    }
}
