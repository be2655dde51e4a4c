//! Rows that one task must hold together, because the query asks for it.

use super::Fix;
use crate::analysis::diagnosis::cause::Cause;
use crate::analysis::diagnosis::subject::{Subject, Symptom, bytes_in, data, rows_in};
use crate::eventlog::Operator;

/// Fewer rows than this are no work for one task.
const LEAST_ROWS: u64 = 10_000;

fn collects(operator: &Operator) -> bool {
    operator.is_aggregate() && ["collect_list(", "collect_set("].iter().any(|name| operator.text.contains(name))
}

/// Renames a hot task, or one that ran out of memory, if its work is to collect each key's values.
pub(super) fn huge_group(subject: &Subject, found: &[Symptom]) -> Option<Symptom> {
    let is_out_of_memory = subject.stage.task_errors.keys().any(|error| error.contains("OutOfMemory"));
    let signs = found.iter().filter(|symptom| match symptom.cause {
        Cause::SkewedBytes | Cause::SkewedRecords => true,
        cause => cause == Cause::Failures && is_out_of_memory,
    });
    let signs: Vec<&Symptom> = signs.collect();
    let task = signs.first()?.task;
    let operator = subject.main_operator(task).filter(|&at| collects(&subject.plan[at]))?;
    let evidence: String = signs.iter().map(|sign| format!("{} ", sign.evidence)).collect();
    let evidence = evidence + "A key's whole list is built in one task's memory, and cannot spill.";
    let advice = "Collect narrower values. If a key's list may come as several rows, collect in two levels, by key and \
                  chunk. More partitions or executors do not divide a group.";
    let code = "chunked = df.withColumn(\"chunk\", F.pmod(F.xxhash64(\"value\"), F.lit(64)))\n\
                lists = chunked.groupBy(\"key\", \"chunk\").agg(F.collect_list(\"value\").alias(\"values\"))";
    let lost = signs.iter().map(|sign| sign.lost).fold(0.0, f64::max);
    let symptom = Symptom::new(Cause::HugeGroup, lost, evidence, advice).at(operator);
    let grave = signs.iter().any(|sign| sign.grave);
    Some(Symptom { grave, task, ..symptom.with_fix(Fix::new("huge-group", &["prune", "two-level"], code)) })
}

pub(super) fn global_window(subject: &Subject) -> Option<Symptom> {
    let &[only] = &subject.loaded[..] else { return None };
    let read = subject.main_read(Some(only)).filter(|&read| subject.plan[read].text.contains("SinglePartition"))?;
    let window = subject.above(read).find(|&at| subject.plan[at].name == "Window")?;
    let task = subject.task(only);
    if rows_in(task).0 < LEAST_ROWS {
        return None;
    }
    let spill = if task.disk_spill.0 > 0 { format!(" It spills {} to disk.", task.disk_spill) } else { String::new() };
    let evidence = format!(
        "The window has no PARTITION BY, so one task takes {} for all {}, on 1 of {} slots.{spill}",
        task.duration(),
        data(bytes_in(task), rows_in(task)),
        subject.slots,
    );
    let advice = "Partition the window if the result allows it. If only the first rows are needed, filter on the row \
                  number or use a limit, so that each task sends only its own first rows.";
    let code = "window = Window.partitionBy(\"key\").orderBy(\"value\")\n\
                ranked = df.withColumn(\"place\", F.row_number().over(window))\n\
                top = df.orderBy(\"value\").limit(10)  # or only the first rows";
    let fix = Fix::new("top-k-window", &["partitioned-window", "top-k"], code);
    let lost = subject.slack.min(task.duration().0 * (1.0 - 1.0 / subject.slots));
    Some(Symptom::new(Cause::GlobalWindow, lost, evidence, advice).at(window).with_fix(fix))
}
