//! How each strategy's task times are spread, on a logarithmic scale.

use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{Area, Canvas};
use super::contrast;
use super::rows::{Rows, colour};
use super::theme::{GREY, INK, LABEL};
use crate::report::figures::{Report, Totals};
use crate::units::Seconds;

const BINS: usize = 90;

pub(super) fn draw(report: &Report) -> Option<Canvas> {
    let rows = Rows::new(report.finished().filter(|(_, totals)| totals.tasks > 0).map(|(strategy, _)| strategy), 130.0);
    let stages = || rows.iter().flat_map(|(strategy, _)| &strategy.stages).filter(|stage| stage.tasks() > 0);
    let shortest = stages().filter_map(|stage| Some(stage.times?.min.0)).reduce(f64::min)?;
    let longest = stages().filter_map(|stage| Some(stage.times?.max.0)).reduce(f64::max)?;
    let axis = Axis::log_time(Seconds(shortest), Seconds(longest));

    let subtitle = "a taller band is more tasks (log scale), and the dot is the longest task";
    let mut canvas = Canvas::new(&title(report)?, &format!("{}: {subtitle}", report.name()));
    axis.grid_x(&mut canvas, rows.plot);
    axis.label_x(&mut canvas, rows.plot, "task time (log scale)");
    rows.label(&mut canvas);

    let finished = rows.iter().filter_map(|(strategy, y)| Some((strategy, strategy.totals.as_ref()?, y)));
    let bands: Vec<_> = finished.map(|(strategy, totals, y)| (strategy, totals, y, histogram(totals, &axis))).collect();
    let fullest = bands.iter().flat_map(|(.., counts)| *counts).max()?;
    let bin_width = rows.plot.width() / BINS as f64;
    for (strategy, totals, y, counts) in bands {
        let first = counts.iter().position(|&count| count > 0).unwrap_or(0);
        let end = axis.x(totals.longest_task.0, rows.plot);
        canvas.fill(Area::spanning((rows.plot.left + first as f64 * bin_width, end), (y - 1.0, y + 1.0)), GREY);
        for (bin, count) in counts.into_iter().enumerate().filter(|&(_, count)| count > 0) {
            let weight = f64::from(count).ln() / f64::from(fullest.max(2)).ln();
            let half = (4.0 + weight * (0.4 * rows.height - 4.0)).round();
            let left = rows.plot.left + bin as f64 * bin_width;
            let area = Area::spanning((left, (left + bin_width - 1.0).min(end)), (y - half, y + half));
            canvas.fill(area, colour(strategy));
        }
        canvas.dot((end, y), 7, INK);
        canvas.text(&totals.longest_task.to_string(), (end + 16.0, y), HPos::Left, LABEL.bold(strategy.wins));
    }
    Some(canvas)
}

fn title(report: &Report) -> Option<String> {
    let longest = contrast::pair(report).into_iter().map(|(strategy, totals)| (strategy.name(), totals.longest_task));
    contrast::finding("longest task", &longest.collect::<Vec<_>>(), |time| time.0)
}

fn histogram(totals: &Totals, axis: &Axis) -> [u32; BINS] {
    let mut counts = [0; BINS];
    for task in totals.run.tasks() {
        counts[((axis.share(task.duration().0) * BINS as f64) as usize).min(BINS - 1)] += 1;
    }
    counts
}
