//! The buckets that give a range join an equality.
//!
//! A greater value never has a smaller bucket. So a point within an interval is in one of the buckets from that of the
//! start to that of the end, and meets exactly one of the interval's copies.

use super::columns::Column;
use super::program::{Expr, Operator};
use super::translate::Translation;
use crate::spark::value::KeyType;
use crate::workload::{Bucket, Bucketed, NodeId, Op};

const POINT: &str = "Any width gives the same rows. That of a typical interval is the fastest.";
const INTERVAL: &str = "An interval is copied into each bucket that it reaches, so first cut an open-ended one down to \
    the values that occur. One that is empty or NULL matches nothing, and gets no bucket.";

impl Translation<'_> {
    pub fn bucket(&mut self, node: NodeId, input: usize, bucket: &Bucket) -> usize {
        let of = |column: &str, kind: Option<KeyType>| {
            let value = Expr::Column(column.to_owned());
            let number = match kind {
                Some(KeyType::Date) => Expr::call("unix_date", [value]),
                Some(KeyType::Timestamp) => Expr::call("unix_micros", [value]),
                // A cast to an instant would put the hour that a zone skips after the next one.
                Some(KeyType::TimestampNtz) => {
                    let seconds = value.binary(Operator::Minus, Expr::clock_epoch()).cast("decimal(20,6)");
                    seconds.binary(Operator::Times, Expr::Integer(1_000_000)).cast("bigint")
                }
                _ => value,
            };
            Expr::call("floor", [number.binary(Operator::Over, Expr::Integer(bucket.width))])
        };
        let (value, note) = match &bucket.of {
            Bucketed::Point(column) => (of(&self.names.get(column), self.kind_in(node, column)), POINT),
            Bucketed::Interval { between, .. } => {
                let kind = self.joined_kind(node, &between.column);
                let buckets = Expr::call("sequence", [of(&between.start, kind), of(&between.end, kind)]);
                let has_values =
                    Expr::Column(between.start.clone()).binary(Operator::Less, Expr::Column(between.end.clone()));
                (Expr::call("explode", [has_values.then(buckets, Expr::Null)]), INTERVAL)
            }
        };
        let column = Column::long(self.names.get(&bucket.column));
        let added = self.set(input, "bucketed", vec![(column, value)], Vec::new());
        self.program.steps[added].note = Some(note.to_owned());
        added
    }

    fn kind_in(&self, node: NodeId, column: &str) -> Option<KeyType> {
        self.job[node].columns.iter().find(|own| own.name == column)?.key
    }

    /// The type of `column` on the left of the join that reads `node`'s rows.
    fn joined_kind(&self, node: NodeId, column: &str) -> Option<KeyType> {
        self.readers(node).find_map(|reader| match &self.job[reader].op {
            Op::Join(_) => self.kind_in(self.job[reader].inputs[0], column),
            _ => self.joined_kind(reader, column),
        })
    }
}
