//! The shuffle bytes that each task reads, before and after.

use std::ops::Range;

use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{Area, BODY, Canvas};
use super::rows::colour;
use super::theme::{HEADING, INK, LABEL, NOTE, SUBTITLE};
use super::{contrast, tips};
use crate::report::figures::{Report, StrategyFigures};
use crate::report::text::{grouped_with, percent};
use crate::run::{Stage, Task};
use crate::units::Bytes;

/// Beyond this many tasks, a bar stands for several and shows the largest.
const MOST_BARS: usize = 200;
const GAP: f64 = 60.0;

pub(super) fn draw(report: &Report) -> Option<Canvas> {
    let pair = contrast::pair(report);
    // The second panel shows its worst read in any stage, so that moving the skew cannot pass for curing it.
    let stage = |at: usize, strategy| if at == 0 { straggling(strategy) } else { heaviest(strategy) };
    let panels: Vec<_> = pair.iter().enumerate().map(|(at, &(strategy, _))| (strategy, stage(at, strategy))).collect();
    let tallest = panels.iter().filter_map(|(_, stage)| stage.map(largest_read)).max()?;
    let axis = Axis::size(1.1 * tallest.get());

    let subtitle = format!("{}: compressed shuffle bytes that each task reads", report.name());
    let mut canvas = Canvas::new(&title(&panels)?, &subtitle);
    let left = BODY.left + 100.0;
    let width = (BODY.right - left + GAP) / panels.len() as f64 - GAP;
    for (at, &(strategy, stage)) in panels.iter().enumerate() {
        let left = left + at as f64 * (width + GAP);
        let plot = Area::spanning((left, left + width), (BODY.top + 110.0, BODY.bottom - 64.0));
        canvas.text_within(strategy.name(), (left, BODY.top + 22.0), HPos::Left, HEADING, width);
        match stage {
            Some(stage) => {
                axis.grid_y(&mut canvas, plot);
                describe(&mut canvas, stage, plot);
                bars(&mut canvas, strategy, stage, &axis, plot);
            }
            None => drop(canvas.text("No task reads a shuffle", plot.centre(), HPos::Center, SUBTITLE)),
        }
        if stage.is_some() && panels[..at].iter().all(|(_, stage)| stage.is_none()) {
            axis.label_y(&mut canvas, plot);
        }
        canvas.fill(Area { top: plot.bottom, bottom: plot.bottom + 2.0, ..plot }, INK);
    }
    Some(canvas)
}

fn title(panels: &[(&StrategyFigures, Option<&Stage>)]) -> Option<String> {
    if let [(_, Some(before)), (after, None)] = panels {
        return Some(format!("{} removes the shuffle, and its largest read of {}", after.name(), largest_read(before)));
    }
    if let [(_, Some(before)), (after, Some(merged))] = panels
        && largest_read(merged) > largest_read(before)
        && 2 * readers(merged).len() < readers(before).len()
    {
        let [many, few] = [before, merged].map(|stage| grouped_with(readers(stage).len() as u64, "task"));
        return Some(format!("{} reads the shuffle in {few} instead of {many}", after.name()));
    }
    let reads = panels.iter().map(|(strategy, stage)| (strategy.name(), stage.map_or(Bytes(0), largest_read)));
    contrast::finding("largest read", &reads.collect::<Vec<_>>(), |bytes| bytes.get())
}

fn straggling<'a>(strategy: &StrategyFigures<'a>) -> Option<&'a Stage> {
    let reading = strategy.stages.iter().filter(|stage| stage.read_bytes.0 > 0);
    let timed = reading.filter_map(|figures| Some((figures.stage, figures.times?.max.0)));
    timed.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(stage, _)| stage)
}

fn heaviest<'a>(strategy: &StrategyFigures<'a>) -> Option<&'a Stage> {
    let reading = strategy.stages.iter().filter(|stage| stage.read_bytes.0 > 0);
    reading.map(|figures| figures.stage).max_by_key(|stage| largest_read(stage))
}

fn largest_read(stage: &Stage) -> Bytes {
    stage.tasks.iter().map(|task| task.read_bytes).max().unwrap_or_default()
}

/// The indices of the tasks that read a shuffle. A union's stage also has tasks that scan a table, and those at either end are left out.
fn readers(stage: &Stage) -> Range<usize> {
    let reads = |task: &Task| task.read_bytes.0 > 0 || !stage.work.contains_key("scan_row");
    stage.tasks.iter().position(reads).unwrap_or(0)..stage.tasks.iter().rposition(reads).map_or(0, |last| last + 1)
}

fn describe(canvas: &mut Canvas, stage: &Stage, plot: Area) {
    let mut reads: Vec<_> = stage.tasks[readers(stage)].iter().map(|task| task.read_bytes).collect();
    let tasks = reads.len();
    let median = *reads.select_nth_unstable(tasks / 2).1;
    let mut figures = format!("{}, median {median}", grouped_with(tasks as u64, "task"));
    if let Some(key) = stage.hot_key.as_ref().filter(|key| key.share >= 0.01) {
        figures += &format!("; top key has {} of the rows", percent(key.share));
    }
    for (text, y) in [(stage.title(), 54.0), (figures, 80.0)] {
        canvas.text_within(&text, (plot.left, BODY.top + y), HPos::Left, NOTE, plot.width());
    }
}

fn bars(canvas: &mut Canvas, strategy: &StrategyFigures, stage: &Stage, axis: &Axis, plot: Area) {
    let reads = Vec::from_iter(readers(stage));
    let tasks = Axis::indices(reads.len());
    let per_bar = reads.len().div_ceil(MOST_BARS);
    let caption = if per_bar == 1 { "task".to_owned() } else { format!("task (each bar is the largest of {per_bar})") };
    tasks.label_x(canvas, plot, &caption);

    let largest = largest_read(stage);
    let mut peak = None;
    for (bar, group) in reads.chunks(per_bar).enumerate() {
        let heaviest = group.iter().map(|&index| (stage.tasks[index].read_bytes, index)).max();
        let Some((read, index)) = heaviest.filter(|(read, _)| read.0 > 0) else { continue };
        let [left, right] = [bar, bar + 1].map(|edge| tasks.x((edge * per_bar) as f64, plot));
        let inset = if right - left > 6.0 { ((right - left - 120.0) / 2.0).max(0.1 * (right - left)) } else { 0.0 };
        let top = axis.y(read.get(), plot).min(plot.bottom - 2.0);
        canvas.fill(Area::spanning((left + inset, right - inset), (top, plot.bottom)), colour(strategy));
        canvas.tip(Area::spanning((left, right), (top, plot.bottom)), tips::task(stage, index));
        if read == largest {
            peak.get_or_insert((left.midpoint(right), top));
        }
    }
    if let Some((x, top)) = peak {
        let (text, pen) = (largest.to_string(), LABEL.bold(true));
        let half = pen.width(&text) / 2.0;
        canvas.dot((x, top), 6, INK);
        canvas.text(&text, (x.clamp(plot.left + half, plot.right - half), top - 24.0), HPos::Center, pen);
    }
}
