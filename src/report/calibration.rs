//! Fitted costs: what changed, and the cost file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use serde_json::json;

use super::columns::Value;
use super::document::{self, Align, Block, Table};
use super::folder::{self, Output, SaveError, Saved};
use super::text::{percent, times};
use super::{Format, csv, json};
use crate::analysis::calibrate::Calibration;
use crate::sim::costs::{COUNT, Costs, FILE_VERSION, NAMES};

pub const COST_FILE: &str = "costs.toml";
/// The table leaves out a price that accounts for less of the time.
const LEAST_SHARE: f64 = 0.02;

pub fn print_calibration(calibration: &Calibration, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let Calibration { costs, source, slowdown, shares, errors } = calibration;
    match format {
        Format::Table => document::terminal(&blocks(calibration), out),
        Format::Markdown => document::markdown(&blocks(calibration), out),
        Format::Json => {
            let costs: serde_json::Map<_, _> =
                NAMES.iter().zip(costs.0).map(|(&name, price)| (name.into(), json!(price))).collect();
            let errors = json!({ "built_in": errors[0], "fitted": errors[1] });
            json::write(&json!({ "source": source, "slowdown": slowdown, "mean_error": errors, "costs": costs }), out)
        }
        Format::Csv => {
            let default = Costs::default();
            let price = |price: f64| Value::Text(format!("{price:.3e}"));
            let rows =
                (0..COUNT).map(|at| [NAMES[at].into(), price(default.0[at]), price(costs.0[at]), shares[at].into()]);
            csv::write(["cost", "built_in", "fitted", "share_of_time"], rows, out)
        }
    }
}

pub fn save_calibration(calibration: &Calibration, folder: &Path, stop: &AtomicBool) -> Result<Saved, SaveError> {
    let file = Output { name: COST_FILE.to_owned(), content: Some(Box::new(|out| cost_file(calibration, out))) };
    folder::save(folder, &[file], stop)
}

fn cost_file(calibration: &Calibration, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# Costs for `skewsim --costs FILE`. One that is left out has its built-in value.")?;
    writeln!(out, "version = {FILE_VERSION}\nsource = {}\n\n[costs]", json!(calibration.source))?;
    let entries = Costs::entries();
    for (name, price) in NAMES.iter().zip(calibration.costs.0) {
        writeln!(out, "{:32}# {}", format!("{name} = {price:.3e}"), entries[*name].unit)?;
    }
    Ok(())
}

fn blocks(calibration: &Calibration) -> Vec<Block> {
    let Calibration { costs, source, slowdown, shares, errors } = calibration;
    let mut shown: Vec<usize> = (0..COUNT).filter(|&at| shares[at] >= LEAST_SHARE).collect();
    shown.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    let (default, entries) = (Costs::default(), Costs::entries());
    let row = |at: usize| {
        let (name, price) = (NAMES[at], costs.0[at]);
        vec![
            name.to_owned(),
            percent(shares[at]),
            times(price / default.0[at]),
            format!("{price:.2e}"),
            entries[name].unit.clone(),
        ]
    };
    let columns = vec![
        ("cost", Align::Left),
        ("of the time", Align::Right),
        ("to built-in", Align::Right),
        ("fitted", Align::Right),
        ("unit", Align::Wrap),
    ];
    let [before, after] = errors.map(percent);
    vec![
        Block::Title(format!("Costs fitted to {source}")),
        Block::Table(Table { columns, rows: shown.into_iter().map(row).collect(), marked: None }),
        Block::Paragraph(format!(
            "The processor's work takes {} the built-in time. The times that were fitted are off by {before} with the \
             built-in costs, and by {after} with these. `skewsim verify` checks them on a job that they have not seen.",
            times(*slowdown)
        )),
    ]
}
