//! Rows that go through a Python worker.

use super::Fix;
use crate::analysis::diagnosis::cause::Cause;
use crate::analysis::diagnosis::overhead::SLOW_DISK;
use crate::analysis::diagnosis::subject::{Subject, Symptom, groups, percent, time, waiting};
use crate::eventlog::{Operator, metric};
use crate::units::Rows;

/// Seconds for a row that are put down to Python when other operators could have taken them, and no timer says.
const MOST_PER_ROW: f64 = 1e-4;

fn is_python(operator: &Operator) -> bool {
    ["Python", "InPandas", "InArrow"].iter().any(|word| operator.name.contains(word))
}

/// The stage's busiest Python operator, and the seconds that tasks wait for Python. A worker is another process, so
/// its time is missing from the task's processor time.
pub(super) fn waits(subject: &Subject) -> Option<(usize, f64)> {
    let rows = |&at: &usize| subject.all_rows_from(at);
    let operator = subject.operators(is_python).max_by(|a, b| rows(a).total_cmp(&rows(b)))?;
    let reading = subject.timer(metric::SCAN_TIME).unwrap_or(subject.total(|task| task.input_bytes.get()) / SLOW_DISK);
    let timed = subject.timer(metric::PYTHON_TIME).unwrap_or(0.0);
    let waited = subject.total(waiting);
    let seconds = (waited - reading).max(timed.min(waited));
    // Before Spark 4 another thread makes the worker's input, so costly operators below it look like waiting too.
    let is_costly = |at: usize| subject.plan[at].is_join() || groups(&subject.plan[at]);
    let is_shared = subject.down_from(operator).any(|at| !is_python(&subject.plan[at]) && is_costly(at));
    Some((operator, if is_shared { seconds.min(timed.max(MOST_PER_ROW * rows(&operator))) } else { seconds }))
}

pub(super) fn udf(subject: &Subject) -> Option<Symptom> {
    let (operator, seconds) = waits(subject)?;
    let rows = subject.all_rows_from(operator);
    let each = if rows > 0.0 { format!(", for {} rows", Rows::rounded(rows)) } else { String::new() };
    let evidence = format!(
        "Tasks wait for Python for {} of their {} ({}){each}.",
        time(seconds),
        time(subject.work),
        percent(seconds, subject.work),
    );
    let (advice, strategies): (_, &[_]) = match subject.plan[operator].name.as_str() {
        "BatchEvalPython" => (
            "Each row is pickled and sent to a Python worker. Use built-in functions or a JVM UDF. If it must be \
             Python, useArrow=True sends rows more cheaply, and a pandas UDF gains most on vectorised numbers.",
            &["udf-builtin", "udf-jvm", "udf-pandas", "udf-arrow"],
        ),
        _ => (
            "Use built-in functions or a JVM UDF. Rows already travel as Arrow, so Python gains only by working on \
             whole columns, with pandas arithmetic or pyarrow.compute; Series.apply gains little.",
            &["udf-builtin", "udf-jvm", "udf-pandas", "udf-pyarrow"],
        ),
    };
    let code = "# For example, in place of a UDF that picks a parameter out of a URL:\n\
                df = df.withColumn(\"campaign\", F.regexp_extract(\"url\", \"campaign=([^&]*)\", 1))";
    let symptom = Symptom::new(Cause::PythonUdf, subject.share_of_span(seconds), evidence, advice);
    Some(symptom.at(operator).with_fix(Fix::new("python-udf", strategies, code)))
}
