//! Columnar scans that read everything, because Spark cannot see what the job needs.

use super::{Fix, python};
use crate::analysis::diagnosis::cause::Cause;
use crate::analysis::diagnosis::subject::{Subject, Symptom, percent, time};
use crate::eventlog::{Operator, metric};
use crate::units::Rows;

/// The formats that can skip columns and row groups.
const COLUMNAR: [&str; 2] = ["Scan parquet", "Scan orc"];
/// With less of the time in the scan than this, the UDF itself is the trouble.
const LEAST_IN_SCAN: f64 = 0.1;
/// A job that keeps more of its rows than this has little to skip.
const MOST_KEPT: f64 = 0.5;

pub(super) fn udf_filter(subject: &Subject) -> Option<Symptom> {
    let scanning = subject.timer(metric::SCAN_TIME)?;
    let has_udf = |filter: &Operator| {
        filter.name == "Filter" && ["pythonUDF", "UDF("].iter().any(|udf| filter.text.contains(udf))
    };
    let passes_rows_on = |operator: &Operator| {
        operator.is_wrapper()
            || operator.name.ends_with("EvalPython")
            || ["Project", "Filter", "ColumnarToRow"].contains(&operator.name.as_str())
    };
    let (filter, scan) = subject.operators(has_udf).find_map(|filter| {
        let source = subject.down_from(filter).find(|&at| !passes_rows_on(&subject.plan[at]))?;
        COLUMNAR.contains(&subject.plan[source].name.as_str()).then_some((filter, source))
    })?;
    let (read, kept) = (subject.all_rows_from(scan), subject.all_rows_from(filter));
    let seconds = scanning + python::waits(subject).map_or(0.0, |(_, seconds)| seconds);
    if read == 0.0 || kept > MOST_KEPT * read || scanning < LEAST_IN_SCAN * seconds {
        return None;
    }
    let evidence = format!(
        "The scan reads {} rows in {} of task time, and a filter with a UDF then keeps {} ({}). Spark cannot push a \
         UDF into the scan.",
        Rows::rounded(read),
        time(scanning),
        Rows::rounded(kept),
        percent(kept, read),
    );
    let advice = "Write the filter with built-in functions, or put one before the UDF. The scan then skips data if the \
                  table is partitioned or sorted by that column. Select only the columns that you need.";
    let code = "df = spark.read.parquet(path).where(F.col(\"x\") < bound).select(*needed)";
    let fix = Fix::new("wide-scan", &["partition-table", "sort-table"], code);
    let lost = subject.share_of_span(seconds * (1.0 - kept / read));
    Some(Symptom::new(Cause::WideScan, lost, evidence, advice).at(filter).with_fix(fix))
}

/// A log does not show what RDD code uses. So this asks for a filter or for Python, and for few rows to come out.
pub(super) fn rdd(subject: &Subject) -> Option<Symptom> {
    let stage = subject.stage;
    let scanning = subject.timer(metric::SCAN_TIME)?;
    let scan = stage.scopes.iter().position(|scope| COLUMNAR.contains(&scope.as_str()))?;
    let filters = stage.scopes[scan..].iter().any(|scope| scope == "filter");
    if !subject.plan.is_empty() || !stage.cached.is_empty() || !(filters || stage.has_python_rdd) {
        return None;
    }
    let read: Rows = subject.total(|task| task.input_rows);
    if subject.total(|task| task.write_rows + task.output_rows).get() >= MOST_KEPT * read.get() {
        return None;
    }
    let evidence = format!(
        "{read} rows are read as an RDD{}, which neither prunes columns nor pushes filters down. The scan takes {} of \
         the tasks' {}; the rest goes to converting every value, and to the RDD's code.",
        if stage.has_python_rdd { " in Python" } else { "" },
        time(scanning),
        time(subject.work),
    );
    let advice = "Stay with the DataFrame, or at least select and filter before .rdd.";
    let code = "rows = spark.read.parquet(path).where(F.col(\"x\") < bound).select(*needed).rdd";
    let fix = Fix::new("wide-scan", &["dataframe"], code);
    Some(Symptom::new(Cause::WideScan, subject.share_of_span(subject.work - scanning), evidence, advice).with_fix(fix))
}
