//! One row per strategy, stage, task or decision.

use std::io::{self, Write};

use super::columns::{self, Column, MILLIONTHS, Value};
use super::figures::Report;
use super::text::spreadsheet_text;
use crate::run::Task;
use crate::units::Seconds;

const TASK_COLUMNS: &str = "strategy,stage,task,executor,start_s,end_s,shuffle_read_rows,shuffle_read_bytes,\
                            shuffle_write_rows,shuffle_write_bytes,spill_bytes,slot\n";

pub(super) fn summary(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let columns = columns::summary();
    let rows = report.strategies.iter().map(|strategy| {
        values(&columns, strategy)
            .chain([columns::settings(&strategy.outcome.settings), report.comparison.costs.as_str().into()])
    });
    write(names(&columns).chain(["settings", "costs"]), rows, out)
}

pub(super) fn stages(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let columns = &columns::stage();
    let rows = report.strategies.iter().flat_map(|strategy| {
        strategy.stages.iter().map(|figures| {
            let parents: Vec<_> = figures.stage.parents.iter().map(usize::to_string).collect();
            [strategy.name().into()].into_iter().chain(values(columns, figures)).chain([Value::Text(parents.join(" "))])
        })
    });
    write(["strategy"].into_iter().chain(names(columns)).chain(["parents"]), rows, out)
}

pub(super) fn decisions(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let rows = report.strategies.iter().flat_map(|strategy| {
        strategy.outcome.run.iter().flat_map(|run| &run.decisions).map(|decision| {
            [strategy.name(), &decision.subject, decision.verdict.rule(), &decision.verdict.to_string()]
                .map(Value::from)
        })
    });
    write(["strategy", "subject", "rule", "text"], rows, out)
}

/// There can be millions of tasks, so their numbers go straight into one reused line.
pub(super) fn tasks(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(TASK_COLUMNS.as_bytes())?;
    for strategy in &report.strategies {
        for figures in &strategy.stages {
            let mut line = Vec::new();
            let head: [Value; 2] = [strategy.name().into(), Value::Count(figures.stage.number as u64)];
            write_rows([head.map(cell)], &mut line)?;
            let head_length = line.trim_ascii_end().len();
            for (index, task) in figures.stage.tasks.iter().enumerate() {
                line.truncate(head_length);
                push_task(&mut line, index, task, figures.times.is_some());
                out.write_all(&line)?;
            }
        }
    }
    Ok(())
}

pub(super) fn write<'a>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = Value>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    write_rows([header], out)?;
    write_rows(rows.into_iter().map(|row| row.into_iter().map(cell)), out)
}

/// Goes through memory, because the `csv` crate's errors would hide a closed pipe from the caller.
fn write_rows(
    rows: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<[u8]>>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    writer.flush()?;
    out.write_all(writer.get_ref())
}

pub(super) fn names<T>(columns: &[Column<T>]) -> impl Iterator<Item = &'static str> {
    columns.iter().map(|&(name, _)| name)
}

pub(super) fn values<T>(columns: &[Column<T>], row: &T) -> impl Iterator<Item = Value> {
    columns.iter().map(move |(_, value)| value(row))
}

fn cell(value: Value) -> String {
    match value {
        Value::Unknown => String::new(),
        Value::Key(text) if text.parse().is_ok_and(f64::is_finite) => text,
        Value::Text(text) | Value::Key(text) => spreadsheet_text(&text),
        Value::Count(count) => count.to_string(),
        Value::Decimal(amount) => format!("{amount:.6}"),
        Value::Flag(flag) => flag.to_string(),
    }
}

fn push_task(line: &mut Vec<u8>, index: usize, task: &Task, scheduled: bool) {
    push_count(line, index as u64);
    if scheduled {
        push_count(line, task.executor.into());
        push_time(line, task.start);
        push_time(line, task.end);
    } else {
        line.extend_from_slice(b",,,");
    }
    for count in [task.read_rows.0, task.read_bytes.0, task.write_rows.0, task.write_bytes.0, task.spill.0] {
        push_count(line, count);
    }
    if scheduled {
        push_count(line, task.slot.into());
    } else {
        line.push(b',');
    }
    line.push(b'\n');
}

fn push_count(line: &mut Vec<u8>, count: u64) {
    line.push(b',');
    line.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
}

fn push_time(line: &mut Vec<u8>, time: Seconds) {
    let micros = (time.0 * MILLIONTHS as f64).round() as u64;
    push_count(line, micros / MILLIONTHS);
    // The added million keeps the fraction's leading zeros, and its 1 then becomes the point.
    let point = line.len();
    line.extend_from_slice(itoa::Buffer::new().format(MILLIONTHS + micros % MILLIONTHS).as_bytes());
    line[point] = b'.';
}
