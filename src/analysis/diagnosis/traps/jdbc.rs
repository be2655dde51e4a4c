//! Reads from a database that leave the rows to one task, and writes that make a round trip for each row.

use super::{Fix, python};
use crate::analysis::diagnosis::cause::Cause;
use crate::analysis::diagnosis::overhead::SLOW_DISK;
use crate::analysis::diagnosis::subject::{Subject, Symptom, percent, time, waiting};
use crate::eventlog::{JdbcWrite, Task};
use crate::units::{Rows, counted};

/// A slow read of fewer rows waits for the database's own query, which more tasks would only repeat.
const LEAST_ROWS: u64 = 10_000;
/// Strides that fit the data differ by less than this from their mean.
const UNEVEN: f64 = 1.5;
/// Each partition is a connection, and a database serves only so many well.
const MOST_CONNECTIONS: f64 = 32.0;
/// From this size on, larger batches gain next to nothing.
const AMPLE_BATCH: u64 = 100;
/// Seconds of a round trip in a data centre. A row of a batch takes a few microseconds.
const ROUND_TRIP: f64 = 2e-4;

pub(super) fn read(subject: &Subject) -> Option<Symptom> {
    let (partitions, planned) = (subject.stage.jdbc_partitions?, subject.stage.planned_tasks);
    // Rows from a database come with no size. Those from files, a cache or a shuffle have one.
    let from_database = |task: &&Task| task.input_bytes.0 == 0 && task.read_rows.0 == 0;
    let tasks = || subject.stage.successes().filter(from_database);
    let task = tasks().max_by_key(|task| task.input_rows).filter(|task| task.input_rows.0 >= LEAST_ROWS)?;
    let (most, all) = (task.input_rows, tasks().map(|task| task.input_rows).sum::<Rows>());
    let connections = subject.slots.clamp(2.0, MOST_CONNECTIONS);
    let (cause, fair_share, evidence, advice) = if partitions == 1 {
        let evidence = format!(
            "One task reads all {most} rows over one connection, in {}, on 1 of {} slots.",
            task.duration(),
            subject.slots,
        );
        let advice = "Give the read a partitionColumn with its true bounds, and numPartitions. Choose an indexed \
                      number or date whose values are spread evenly. repartition() after the read does not help it.";
        (Cause::JdbcOneTask, 1.0 / connections, evidence, advice)
    } else if partitions == planned && most.get() >= UNEVEN * all.get() / f64::from(partitions) {
        let why = match task.index {
            0 => "The first stride has them: upperBound is far too high, lowerBound is too high, or they are NULL",
            last if last == partitions - 1 => {
                "The last stride has them: upperBound is too low, or lowerBound far too low"
            }
            _ => "The bounds are too wide, or the column's values bunch in that stride",
        };
        let evidence = format!(
            "Task {} of {partitions} reads {most} of the {all} rows ({}), in {}. {why}.",
            task.index,
            percent(most.get(), all.get()),
            task.duration(),
        );
        let advice = "Bounds only cut the strides, and filter nothing. Take them from the column's minimum and \
                      maximum. If they already are, partition by a column whose values are spread evenly.";
        (Cause::JdbcBounds, all.get() / f64::from(partitions) / most.get(), evidence, advice)
    } else {
        return None;
    };
    let code = format!(
        "source = lambda: spark.read.format(\"jdbc\").options(**connection)\n\
         low, high = source().load(query=f\"SELECT min(id) lo, max(id) hi FROM {{table}}\").first()\n\
         strides = dict(partitionColumn=\"id\", lowerBound=low, upperBound=high, numPartitions={})\n\
         df = source().load(dbtable=table, fetchsize=10000, **strides)",
        connections.max(partitions.into()),
    );
    let lost = subject.slack.min(task.duration().0 * (1.0 - fair_share));
    let operator = subject.operators(|operator| operator.name == "Scan JDBCRelation").next();
    let fix = Fix::new("jdbc-read", &["jdbc-bounds", "jdbc-fetch-size"], code);
    Some(Symptom { operator, ..Symptom::new(cause, lost, evidence, advice).with_fix(fix) })
}

pub(super) fn write(subject: &Subject) -> Option<Symptom> {
    let JdbcWrite { batch_size, transactions } = subject.context.application.query_of(subject.stage)?.jdbc_write?;
    let rows: Rows = subject.total(|task| task.output_rows);
    let elsewhere =
        python::waits(subject).map_or(subject.total(|task| task.input_bytes.get()) / SLOW_DISK, |waits| waits.1);
    let waited = (subject.total(waiting) - elsewhere).max(0.0);
    let (why, advice, seconds) = if rows.0 == 0 {
        return None;
    } else if batch_size < AMPLE_BATCH {
        let commits = if transactions { "" } else { ", each with its own commit" };
        let trips = Rows(rows.0.div_ceil(batch_size));
        (
            format!("batchsize={batch_size} makes that {trips} round trips{commits}"),
            "Raise batchsize, and leave isolationLevel at its default, which is one transaction for each task.",
            subject.total(waiting) * (1.0 - batch_size as f64 / AMPLE_BATCH as f64),
        )
    } else if waited >= ROUND_TRIP * rows.get() && rows.0 >= LEAST_ROWS {
        (
            format!("That is a round trip's time for each row, in spite of batches of {}", counted(batch_size, "row")),
            "Some drivers send a batch row by row unless told to rewrite it: MySQL's with \
             rewriteBatchedStatements=true. If that is set, look at the table's indexes and triggers.",
            waited,
        )
    } else {
        return None;
    };
    let evidence = format!(
        "Tasks wait for {} of their {} to write {rows} rows. {why}.",
        time(subject.total(waiting)),
        time(subject.work),
    );
    let code = "# For MySQL, the last option is rewriteBatchedStatements.\n\
                writer = df.write.format(\"jdbc\").mode(\"append\").options(**connection)\n\
                writer.save(dbtable=table, batchsize=1000, reWriteBatchedInserts=True)";
    let fix = Fix::new("jdbc-write", &["jdbc-batch-size", "jdbc-rewrite"], code);
    Some(Symptom::new(Cause::JdbcWrites, subject.share_of_span(seconds), evidence, advice).with_fix(fix))
}
