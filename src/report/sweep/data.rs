//! A sweep as tidy data: one record for each strategy at each point.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::findings;
use crate::analysis::sweep::{self, Cell, Sweep};
use crate::report::columns::{self, Column, Value, known};
use crate::report::{csv, json};

struct Row<'a> {
    sweep: &'a Sweep,
    point: usize,
    strategy: usize,
    cell: &'a Cell,
}

#[derive(Serialize)]
struct SweepJson<'a> {
    name: &'a str,
    skewsim_version: &'static str,
    seed: u64,
    costs: &'a str,
    axes: Vec<&'a str>,
    verdict: String,
    findings: Vec<String>,
    notes: &'a [String],
    #[serde(serialize_with = "serialize_records")]
    points: &'a Sweep,
}

pub(super) fn csv(sweep: &Sweep, out: &mut dyn Write) -> io::Result<()> {
    let header: Vec<_> = records(sweep).take(1).flat_map(IndexMap::into_keys).collect();
    csv::write(header, records(sweep).map(IndexMap::into_values), out)
}

pub(super) fn json(sweep: &Sweep, out: &mut dyn Write) -> io::Result<()> {
    let result = SweepJson {
        name: &sweep.name,
        skewsim_version: env!("CARGO_PKG_VERSION"),
        seed: sweep.seed,
        costs: &sweep.costs,
        axes: sweep.axes.iter().map(|axis| axis.name.as_str()).collect(),
        verdict: findings::verdict(sweep),
        findings: findings::findings(sweep).into_iter().map(|(term, text)| format!("{term}: {text}")).collect(),
        notes: &sweep.notes,
        points: sweep,
    };
    json::write(&result, out)
}

fn serialize_records<S: Serializer>(sweep: &&Sweep, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(records(sweep))
}

fn records(sweep: &Sweep) -> impl Iterator<Item = IndexMap<&str, Value>> {
    let rows = sweep.points.iter().enumerate().flat_map(move |(point, at)| {
        at.cells.iter().enumerate().map(move |(strategy, cell)| Row { sweep, point, strategy, cell })
    });
    let (identity, figures, marks) = (identity(), columns::figures(), marks());
    rows.map(move |row| {
        let axes = sweep.values(row.point).into_iter().map(|(axis, value)| (axis.name.as_str(), typed(value)));
        let own = |&(name, value): &Column<_>| (name, value(&row));
        let figures = figures.iter().map(|&(name, value)| (name, known(&row.cell.figures, value)));
        axes.chain(identity.iter().map(own)).chain(figures).chain(marks.iter().map(own)).collect()
    })
}

/// A size keeps Spark's spelling, so that it can be given back.
fn typed(value: &sweep::Value) -> Value {
    match (value.text.parse::<u64>(), value.text.parse::<f64>()) {
        (Ok(count), _) => count.into(),
        (_, Ok(amount)) => amount.into(),
        _ => value.text.as_str().into(),
    }
}

fn identity<'a>() -> Vec<Column<Row<'a>>> {
    vec![
        ("strategy", |row| row.sweep.strategies[row.strategy].as_str().into()),
        ("status", |row| row.cell.status.name().into()),
        ("reason", |row| row.cell.reason.as_str().into()),
    ]
}

fn marks<'a>() -> Vec<Column<Row<'a>>> {
    vec![
        ("speedup", |row| known(&row.cell.speedup, |&speedup| speedup)),
        ("wins", |row| row.wins().into()),
        ("best", |row| (row.sweep.best == Some((row.point, row.strategy))).into()),
        ("knee", |row| row.sweep.knees.iter().any(|at| (at.point, at.strategy) == (row.point, row.strategy)).into()),
        ("winner_changes", |row| {
            let changes = |axis| row.sweep.former_winner(row.point, axis).is_some();
            (row.wins() && (0..row.sweep.axes.len()).any(changes)).into()
        }),
        ("warning", |row| row.sweep.points[row.point].warning.as_deref().unwrap_or_default().into()),
        ("parameters", |row| row.cell.parameters.as_str().into()),
        ("settings", |row| columns::settings(&row.cell.settings)),
    ]
}

impl Row<'_> {
    fn wins(&self) -> bool {
        self.sweep.points[self.point].winner == Some(self.strategy)
    }
}
