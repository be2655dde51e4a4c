//! Joins without an equality, which compare every row of one side with every row of the other.

use super::Fix;
use crate::analysis::diagnosis::cause::Cause;
use crate::analysis::diagnosis::subject::{Subject, Symptom};
use crate::eventlog::{Operator, metric};
use crate::units::Rows;

/// Reading and passing on a row costs about as much as comparing this many pairs.
const PAIRS_PER_ROW: f64 = 100.0;
/// The most seconds that a pair is taken to cost, as with a regular expression for a condition.
const MOST_PER_PAIR: f64 = 1e-6;

/// The pairs that a join's tasks were given, and the rows that made them.
fn pairs(subject: &Subject, join: usize) -> Option<(f64, f64)> {
    let rows_of = |input: usize| {
        let is_broadcast = |&at: &usize| subject.plan[at].name == "BroadcastExchange";
        let source = subject.down_from(input).find(|&at| !subject.plan[at].is_wrapper());
        let broadcast = source.filter(is_broadcast).and_then(|at| subject.driver_metric(at, metric::OUTPUT_ROWS));
        let own = subject.rows_from(input);
        move |task: usize| broadcast.or(own.map(|rows| rows.get(task) as f64)).unwrap_or(0.0)
    };
    let &[left, right] = &subject.plan[join].inputs[..] else { return None };
    let (left, right) = (rows_of(left), rows_of(right));
    let sides = subject.loaded.iter().map(|&task| (left(task), right(task)));
    Some(sides.fold((0.0, 0.0), |(pairs, rows), (left, right)| (pairs + left * right, rows + left.max(right))))
}

pub(super) fn nested_loop(subject: &Subject) -> Option<Symptom> {
    let loops = |operator: &Operator| operator.name.ends_with("NestedLoopJoin") || operator.name == "CartesianProduct";
    let sized = subject.operators(loops).filter_map(|join| Some((join, pairs(subject, join)?)));
    let (join, (pairs, rows)) = sized.max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
    if pairs <= PAIRS_PER_ROW * rows {
        return None;
    }
    let emitted = subject.all_rows_from(join);
    let evidence = format!(
        "The join has no equality to match on, so each of {} rows meets {} others: {} pairs, for {} rows of output.",
        Rows::rounded(rows),
        Rows::rounded(pairs / rows),
        Rows::rounded(pairs),
        Rows::rounded(emitted),
    );
    let advice = if emitted >= pairs / 2.0 {
        "Most pairs are kept. Check that the join's condition is not missing or incomplete."
    } else {
        "Add an equality. For ranges, join on a bucket about as wide as a range, with each range copied to the buckets \
         that it touches. For an OR of equalities, join once for each."
    };
    let code = "bucket = lambda name: F.floor(F.col(name) / width)\n\
                left = events.withColumn(\"bucket\", bucket(\"ts\"))\n\
                right = ranges.withColumn(\"bucket\", F.explode(F.sequence(bucket(\"start\"), bucket(\"end\"))))\n\
                joined = left.join(right, \"bucket\").where(\"start <= ts AND ts < end\").drop(\"bucket\")";
    let seconds = (subject.work * pairs / (pairs + PAIRS_PER_ROW * rows)).min(MOST_PER_PAIR * pairs);
    let symptom = Symptom::new(Cause::NestedLoop, subject.share_of_span(seconds), evidence, advice);
    Some(symptom.at(join).with_fix(Fix::new("range-join", &["range-buckets"], code)))
}
