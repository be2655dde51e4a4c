//! Charts fit for a slide, each as SVG and PNG.

mod axis;
mod canvas;
mod capacity;
mod contrast;
pub(super) mod diagnosis;
mod font;
mod heat_map;
mod keys;
mod occupancy;
mod partitions;
mod plot;
pub(super) mod profile;
mod rows;
mod strategies;
mod sweep_lines;
mod task_times;
mod theme;
mod timeline;
mod tips;

use std::io::{self, Write};
use std::sync::Arc;

pub(super) use canvas::Canvas;
use rayon::prelude::*;

use super::PlanReport;
use super::figures::Report;
use super::folder::{Content, Output};
use crate::analysis::sweep::Sweep;

/// Gives `None` if the result has nothing to show in this chart.
type Chart = fn(&Report) -> Option<Canvas>;
type Encoder = fn(&Canvas, &mut dyn Write) -> io::Result<()>;

const CHARTS: [(&str, Chart); 5] = [
    ("strategies", strategies::draw),
    ("partitions", partitions::draw),
    ("timeline", timeline::draw),
    ("task-times", task_times::draw),
    ("keys", keys::draw),
];
const ENCODERS: [(&str, Encoder); 2] = [("svg", Canvas::write_svg), ("png", Canvas::write_png)];

/// One of a command's charts. It has no canvas if it is not wanted, or if there is nothing to show in it.
pub(super) struct Drawn {
    pub name: &'static str,
    pub canvas: Option<Arc<Canvas>>,
}

impl Drawn {
    fn new(name: &'static str, wanted: bool, draw: impl FnOnce() -> Option<Canvas>) -> Self {
        Self { name, canvas: wanted.then(draw).flatten().map(Arc::new) }
    }
}

pub(super) fn of_run(report: &Report, wanted: bool) -> Vec<Drawn> {
    CHARTS.par_iter().map(|&(name, draw)| Drawn::new(name, wanted, || draw(report))).collect()
}

/// Lines along the first axis that has several values, and a heat map if there is a second.
pub(super) fn of_sweep(sweep: &Sweep, wanted: bool) -> Vec<Drawn> {
    let mut axes = (0..sweep.axes.len()).filter(|&axis| sweep.axes[axis].values.len() > 1);
    let (across, up) = (axes.next().unwrap_or(0), axes.next());
    vec![
        Drawn::new("sweep-map", wanted, || heat_map::draw(sweep, [across, up?])),
        Drawn::new("sweep", wanted, || sweep_lines::draw(sweep, across)),
    ]
}

pub(super) fn of_plan(report: &PlanReport, wanted: bool) -> Vec<Drawn> {
    vec![
        Drawn::new("plan-frontier", wanted, || capacity::frontier(report)),
        Drawn::new("plan-growth", wanted, || capacity::growth(report)),
    ]
}

/// Every chart's files, without content for one that has no canvas.
pub(super) fn files<'a>(charts: &[Drawn]) -> Vec<Output<'a>> {
    let files = charts.iter().flat_map(|Drawn { name, canvas }| {
        ENCODERS.map(|(extension, encode)| Output {
            name: format!("{name}.{extension}"),
            content: canvas.clone().map(|canvas| Box::new(move |out: &mut dyn Write| encode(&canvas, out)) as Content),
        })
    });
    files.collect()
}
