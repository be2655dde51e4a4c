//! Charts fit for a slide, each as SVG and PNG.

mod axis;
mod canvas;
mod contrast;
mod font;
mod keys;
mod occupancy;
mod partitions;
mod rows;
mod strategies;
mod task_times;
mod theme;
mod timeline;

use std::io::{self, Write};
use std::sync::Arc;

use canvas::Canvas;
use rayon::prelude::*;

use super::figures::Report;
use super::folder::{Content, Output};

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

/// Every chart's files, without content unless they are `wanted`.
pub(super) fn outputs<'a>(report: &Report, wanted: bool) -> Vec<Output<'a>> {
    let files = CHARTS.par_iter().flat_map_iter(|&(chart, draw)| {
        let canvas = wanted.then(|| draw(report)).flatten().map(Arc::new);
        ENCODERS.map(|(extension, encode)| Output {
            name: format!("{chart}.{extension}"),
            content: canvas.clone().map(|canvas| Box::new(move |out: &mut dyn Write| encode(&canvas, out)) as Content),
        })
    });
    files.collect()
}
