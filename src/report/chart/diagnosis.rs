//! The charts of real runs: their critical paths, and the charts that simulated runs have too.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;
use rayon::prelude::*;

use super::axis::Axis;
use super::canvas::{Area, BODY, Canvas};
use super::theme::{GREY, INK, LABEL, NOTE, SKY, VERMILION};
use super::{Drawn, partitions, strategies, task_times, timeline};
use crate::analysis::diagnosis::{Activity, Cause, Diagnosis, Finding, Review, Segment};
use crate::report::diagnosis::log_name;
use crate::report::figures::Report;
use crate::units::Seconds;

const MOST_STAGES: usize = 10;
const THICKEST_BAR: f64 = 72.0;
const THINNEST_BAR: f64 = 2.0;

type Draw<'a> = &'a (dyn Fn() -> Option<Canvas> + Sync);

/// Those that show only one run show the last.
pub(in crate::report) fn charts(review: &Review, runs: &Report, wanted: bool) -> Vec<Drawn> {
    let last = review.logs.last();
    let charts: [(&str, Draw); 5] = [
        ("critical-path", &|| critical_path(last?)),
        ("timeline", &|| timeline::draw(runs)),
        ("partitions", &|| partitions::draw(runs)),
        ("task-times", &|| task_times::draw(runs)),
        ("strategies", &|| strategies::draw(&Report::new(&last?.remedies.as_ref()?.comparison))),
    ];
    charts.par_iter().map(|&(name, draw)| Drawn::new(name, wanted, draw)).collect()
}

/// A line of the chart: one stage, the other stages, or one kind of waiting.
struct Row<'a> {
    label: String,
    remark: &'static str,
    colour: RGBColor,
    segments: Vec<&'a Segment>,
}

impl<'a> Row<'a> {
    /// `plain` is its colour if nothing is wrong with it.
    fn new(label: String, cause: Option<Cause>, plain: RGBColor, segments: Vec<&'a Segment>) -> Self {
        let (remark, colour) = cause.map_or(("", plain), |cause| (cause.name(), VERMILION));
        Self { label, remark, colour, segments }
    }
}

fn critical_path(log: &Diagnosis) -> Option<Canvas> {
    let longest =
        log.stages.iter().filter(|stage| stage.on_path.0 > 0.0).max_by(|a, b| a.on_path.0.total_cmp(&b.on_path.0))?;
    let total = log.observed.duration;
    let title = match log.findings.first() {
        Some(first) => format!("About {} of {total} goes to {}", first.lost, first.cause.label()),
        None => format!("Stage {} is the longest, at {} of {total}", longest.number(), longest.on_path),
    };
    let mut canvas = Canvas::new(&title, &format!("{}: the critical path, which sets the run's length", log_name(log)));
    let rows = rows(log);
    let height = ((BODY.height() - 64.0) / rows.len() as f64).floor();
    let reach = (0.3 * height).min(THICKEST_BAR / 2.0);
    let labels = rows.iter().map(|row| LABEL.width(&row.label)).fold(0.0, f64::max).min(480.0);
    let plot = Area::spanning(
        (BODY.left + labels + 18.0, BODY.right - 290.0),
        (BODY.top, BODY.top + height * rows.len() as f64),
    );
    let axis = Axis::time(total);
    axis.grid_x(&mut canvas, plot);
    axis.label_x(&mut canvas, plot, "time since the application began");
    for (at, row) in rows.iter().enumerate() {
        let y = plot.top + (at as f64 + 0.5) * height;
        canvas.text_within(&row.label, (plot.left - 18.0, y), HPos::Right, LABEL, labels + 1.0);
        let mut bars: Vec<_> =
            row.segments.iter().map(|each| (axis.x(each.start.0, plot), axis.x(each.end.0, plot))).collect();
        // Thousands of segments would each take a bar, and look like more time than they are.
        if bars.len() > 20 {
            bars = merged(&bars);
        }
        for (left, right) in bars {
            let bar = (left, right.max(left + THINNEST_BAR));
            canvas.fill(Area::spanning(bar, (y - reach, y + reach)), row.colour);
        }
        let time: Seconds = row.segments.iter().map(|segment| segment.duration()).sum();
        canvas.text(&time.to_string(), (plot.right + 112.0, y), HPos::Right, LABEL.coloured(INK));
        canvas.text(row.remark, (plot.right + 128.0, y), HPos::Left, NOTE.coloured(VERMILION));
    }
    Some(canvas)
}

/// Gathers slivers until they are worth a bar.
fn merged(bars: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut carried = 0.0;
    let whole = bars.iter().filter_map(|&(left, right)| {
        carried += right - left;
        (carried >= THINNEST_BAR).then(|| (right - std::mem::take(&mut carried), right))
    });
    whole.collect()
}

fn rows(log: &Diagnosis) -> Vec<Row<'_>> {
    let mut named: Vec<usize> =
        (0..log.stages.len()).filter(|&at| log.stages[at].on_path.0 > 0.005 * log.observed.duration.0).collect();
    named.sort_by(|&a, &b| log.stages[b].on_path.0.total_cmp(&log.stages[a].on_path.0));
    named.truncate(MOST_STAGES);
    named.sort_unstable();
    let in_row = |activity: Activity, stage: Option<usize>| {
        let row_of = |segment: &Segment| segment.stage.filter(|at| activity == Activity::Stage && named.contains(at));
        log.path.iter().filter(|segment| segment.activity == activity && row_of(segment) == stage).collect()
    };
    let mut rows = Vec::new();
    for activity in Activity::ALL {
        let (mut label, mut colour) = (activity.label(), GREY);
        if activity == Activity::Stage {
            (label, colour) = ("other stages", SKY);
            rows.extend(named.iter().map(|&at| {
                let stage = &log.stages[at];
                let label = format!("{}: {}", stage.number(), stage.name);
                Row::new(label, stage.causes.first().copied(), SKY, in_row(activity, Some(at)))
            }));
        }
        let segments: Vec<&Segment> = in_row(activity, None);
        let precedes = |finding: &&Finding| {
            let waits = segments.iter().filter(|segment| segment.stage.is_some_and(|at| finding.stages.contains(&at)));
            waits.map(|segment| segment.duration().0).sum::<f64>() >= finding.lost.0 / 2.0
        };
        let mut on_driver = log.findings.iter().filter(|finding| finding.cause.is_on_driver());
        let cause = on_driver.find(precedes).filter(|_| activity != Activity::Stage).map(|finding| finding.cause);
        rows.push(Row::new(label.to_owned(), cause, colour, segments));
    }
    rows.retain(|row| !row.segments.is_empty());
    rows
}
