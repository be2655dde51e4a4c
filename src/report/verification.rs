//! Predicted beside measured.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use super::columns::Value;
use super::document::{self, Align, Block, Table};
use super::folder::{self, Output, SaveError, Saved};
use super::ranking::{range, size};
use super::text::{grouped, percent};
use super::{Format, csv, json};
use crate::analysis::verify::{Measurement, Verification};
use crate::analysis::{Outcome, Status};
use crate::codegen::Code;
use crate::run::Run;
use crate::units::{Bytes, Seconds};

type Figure = (&'static str, fn(&Run) -> Value);

const FIGURES: [Figure; 8] = [
    ("wall_s", |run| run.times.wall.into()),
    ("job_s", |run| run.times.job.into()),
    ("core_s", |run| run.core_time().into()),
    ("longest_task_s", |run| run.longest_task().into()),
    ("tasks", |run| Value::Count(run.tasks().count() as u64)),
    ("shuffle_write_rows", |run| run.shuffled_rows().into()),
    ("shuffle_write_bytes", |run| run.shuffled_bytes().into()),
    ("spill_bytes", |run| run.spilled().into()),
];

#[derive(Serialize)]
struct VerificationJson<'a> {
    name: &'a str,
    skewsim_version: &'static str,
    spark_version: &'a str,
    executors: u32,
    executor_cores: u32,
    executor_memory_bytes: Bytes,
    costs: &'a str,
    scale: f64,
    mean_error: Value,
    predicted_winner: Option<&'a str>,
    measured_winner: Option<&'a str>,
    winner_holds: Option<bool>,
    notes: &'a [String],
    strategies: Vec<StrategyJson<'a>>,
}

#[derive(Serialize)]
struct StrategyJson<'a> {
    #[serde(flatten)]
    figures: indexmap::IndexMap<String, Value>,
    measured_runs_wall_s: &'a [Seconds],
    code: &'a Option<Code>,
}

pub fn print_verification(verification: &Verification, format: Format, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Table => document::terminal(&blocks(verification), out),
        Format::Markdown => document::markdown(&blocks(verification), out),
        Format::Json => json::write(&as_json(verification), out),
        Format::Csv => {
            let rows: Vec<_> = verification.outcomes().map(|(outcome, measured)| fields(outcome, measured)).collect();
            let header: Vec<String> = rows.iter().take(1).flatten().map(|(name, _)| name.clone()).collect();
            let rows = rows.into_iter().map(|row| row.into_iter().map(|(_, value)| value));
            csv::write(header.iter().map(String::as_str), rows, out)
        }
    }
}

pub fn save_verification(verification: &Verification, folder: &Path, stop: &AtomicBool) -> Result<Saved, SaveError> {
    let outputs = [("verify.csv", Format::Csv), ("verify.json", Format::Json)].map(|(name, format)| Output {
        name: name.to_owned(),
        content: Some(Box::new(move |out| print_verification(verification, format, out))),
    });
    folder::save(folder, &outputs, stop)
}

fn finished(measured: Option<&Measurement>) -> Option<&Run> {
    measured.map(|measured| &measured.run).filter(|run| run.failure.is_none())
}

/// Why a strategy has no measured figures.
fn trouble(outcome: &Outcome, measured: Option<&Measurement>) -> Option<String> {
    match (outcome.status, measured) {
        (_, Some(measured)) => measured.run.failure.as_ref().map(|failure| format!("it failed on Spark: {failure}")),
        (Status::Fails, None) => Some(format!("not run, as it is predicted to fail: {}", outcome.reason)),
        _ => Some(format!("it does not apply: {}", outcome.reason)),
    }
}

fn fields(outcome: &Outcome, measured: Option<&Measurement>) -> Vec<(String, Value)> {
    let status = if measured.is_some() && finished(measured).is_none() { Status::Fails } else { outcome.status };
    let reason = trouble(outcome, measured).unwrap_or_default();
    let texts = [
        ("strategy", &*outcome.strategy),
        ("status", status.name()),
        ("reason", &reason),
        ("parameters", &outcome.parameters),
    ];
    let sides = [("predicted", outcome.finished()), ("measured", finished(measured))];
    let figures = FIGURES.iter().flat_map(|(name, figure)| {
        sides.map(|(side, run)| (format!("{side}_{name}"), run.map_or(Value::Unknown, figure)))
    });
    texts.into_iter().map(|(name, text)| (name.to_owned(), text.into())).chain(figures).collect()
}

fn as_json(verification: &Verification) -> VerificationJson<'_> {
    let (rehearsal, winners) = (&verification.rehearsal, verification.winners());
    let strategies = verification.outcomes().map(|(outcome, measured)| StrategyJson {
        figures: fields(outcome, measured).into_iter().collect(),
        measured_runs_wall_s: measured.map_or(&[], |measured| &measured.walls),
        code: &outcome.code,
    });
    VerificationJson {
        name: &rehearsal.job.name,
        skewsim_version: env!("CARGO_PKG_VERSION"),
        spark_version: &verification.release,
        executors: rehearsal.predicted.executors,
        executor_cores: rehearsal.predicted.executor_cores,
        executor_memory_bytes: rehearsal.predicted.executor_memory,
        costs: &rehearsal.predicted.costs,
        scale: rehearsal.scale,
        mean_error: verification.mean_error().map_or(Value::Unknown, Value::from),
        predicted_winner: winners.map(|[predicted, _]| predicted.strategy),
        measured_winner: winners.map(|[_, measured]| measured.strategy),
        winner_holds: verification.winner_holds(),
        notes: &rehearsal.notes,
        strategies: strategies.collect(),
    }
}

fn blocks(verification: &Verification) -> Vec<Block> {
    let predicted = &verification.rehearsal.predicted;
    let title = format!("{}: {}", predicted.name, super::figures::setup(predicted, &verification.release));
    let mut blocks = vec![Block::Title(title), Block::Table(table(verification))];
    blocks.extend(verdict(verification).map(Block::Paragraph));
    let troubles = verification
        .outcomes()
        .filter_map(|(outcome, measured)| Some((outcome.strategy.clone(), trouble(outcome, measured)?)));
    let troubles: Vec<_> = troubles.collect();
    if !troubles.is_empty() {
        blocks.extend([Block::Heading("Not measured".to_owned()), Block::Terms(troubles)]);
    }
    let notes = verification.rehearsal.notes.iter().map(|note| Block::Paragraph(format!("Note: {note}.")));
    blocks.into_iter().chain(notes).collect()
}

fn verdict(verification: &Verification) -> Option<String> {
    let [predicted, measured] = verification.winners()?.map(|pair| pair.strategy);
    let winner = match verification.winner_holds()? {
        _ if verification.pairs().count() == 1 => String::new(),
        _ if predicted == measured => format!(" {measured} is the fastest, as predicted."),
        true => format!(" {measured} is the fastest; {predicted} was predicted to be, and is within the noise of it."),
        false => format!(" {measured} is the fastest, but {predicted} was predicted to be."),
    };
    let error = verification.mean_error()?;
    let runs = match verification.runs {
        1 => "one run".to_owned(),
        2 => "the faster of two runs".to_owned(),
        runs => format!("the median of {runs} runs"),
    };
    let advice = if error > 0.15 && verification.rehearsal.predicted.costs == crate::sim::costs::BUILT_IN {
        " `skewsim calibrate` fits the costs to this Spark."
    } else {
        ""
    };
    Some(format!(
        "The predicted times are off by {} on average, against {runs}.{winner}{advice}",
        percent((error * 1e3).round() / 1e3)
    ))
}

fn table(verification: &Verification) -> Table {
    let row = |labels: [&str; 2], run: &Run, spread: (Seconds, Seconds), error: String| {
        let tasks = grouped(run.tasks().count() as u64);
        let figures = [run.times.wall.to_string(), range(spread), error, run.longest_task().to_string(), tasks];
        labels
            .map(str::to_owned)
            .into_iter()
            .chain(figures)
            .chain([size(run.shuffled_bytes()), size(run.spilled())])
            .collect()
    };
    let rows = verification.pairs().flat_map(|pair| {
        let (times, walls) = (pair.predicted.times, pair.measured.walls.iter().map(|wall| wall.0));
        let expected = times.wall_range();
        let seen = (Seconds(walls.clone().fold(f64::INFINITY, f64::min)), Seconds(walls.fold(0.0, f64::max)));
        [
            row([pair.strategy, "predicted"], pair.predicted, expected, format!("{:+.0}%", pair.error() * 100.0)),
            row(["", "measured"], &pair.measured.run, seen, String::new()),
        ]
    });
    let figures = ["time", "range", "error", "max task", "tasks", "shuffle", "spill"].map(|name| (name, Align::Right));
    let columns = [("strategy", Align::Wrap), ("", Align::Left)].into_iter().chain(figures).collect();
    Table { columns, rows: rows.collect(), marked: None }
}
