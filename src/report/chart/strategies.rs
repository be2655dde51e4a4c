//! The strategies' times as ranked bars.

use plotters::style::WHITE;
use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{Area, BODY, Canvas};
use super::rows::{Rows, colour};
use super::theme::{INK, LABEL, NOTE, VERMILION};
use crate::analysis::Status;
use crate::report::figures::{Report, StrategyFigures, Totals};
use crate::report::text::times;
use crate::units::Seconds;

/// A bar over this many times the baseline's is cut, or it would flatten all the others.
const LONGEST_BAR: f64 = 4.0;

pub(super) fn draw(report: &Report) -> Option<Canvas> {
    let mut canvas = Canvas::new(&title(report), &format!("{}: {}", report.name(), report.setup()));
    let rows = Rows::new(report.strategies.iter().filter(|s| s.outcome.status != Status::NotApplicable), 330.0);
    rows.label(&mut canvas);

    let baseline = report.baseline().and_then(|baseline| baseline.totals.as_ref());
    let limit = baseline.map_or(f64::INFINITY, |totals| LONGEST_BAR * totals.run.times.wall_range().1.0);
    let ends = rows.iter().filter_map(|(strategy, _)| Some(strategy.totals.as_ref()?.run.times.wall_range().1.0));
    let longest = ends.reduce(f64::max).map(|longest| longest.min(limit));
    let axis = Axis::time(Seconds(longest.unwrap_or(0.0)));
    if longest.is_some() {
        axis.label_x(&mut canvas, rows.plot, "wall time, with the range that holds four real runs in five");
    }
    for (strategy, y) in rows.iter() {
        let row = Area::around((rows.plot.centre().0, y), rows.plot.width(), rows.height);
        canvas.tip(row, format!("{}\n{}", strategy.name(), strategy.outcome.reason));
        match &strategy.totals {
            Some(totals) => bar(&mut canvas, &rows, &axis, (strategy, totals), y, totals.run.times.wall.0 > limit),
            None => {
                let pen = LABEL.bold(true).coloured(VERMILION);
                let x = rows.plot.left + canvas.text("✕ fails", (rows.plot.left, y), HPos::Left, pen) + 14.0;
                let reason = &strategy.outcome.reason;
                let first = rows.iter().map(|(other, _)| other).find(|other| other.outcome.reason == *reason);
                let first = first.filter(|first| first.name() != strategy.name());
                let reason = first.map_or(reason.clone(), |first| format!("like {}", first.name()));
                canvas.text_within(&reason, (x, y), HPos::Left, NOTE, BODY.right - x);
            }
        }
    }
    canvas.fill(Area { left: rows.plot.left - 2.0, right: rows.plot.left, ..rows.plot }, INK);
    Some(canvas)
}

fn title(report: &Report) -> String {
    let Some((winner, totals)) = report.finished().find(|(strategy, _)| strategy.wins) else {
        let tried = report.comparison.outcomes.iter().filter(|outcome| outcome.run.is_some()).count();
        return format!("The job fails {}", if tried > 1 { "under every strategy tried" } else { "as it is" });
    };
    let (name, wall) = (winner.name(), totals.run.times.wall);
    let baseline = report.baseline().and_then(|baseline| baseline.totals.as_ref());
    match (baseline, winner.outcome.speedup) {
        _ if report.strategies.len() == 1 => format!("The job takes {wall} as it is"),
        _ if winner.is_baseline() => format!("No strategy clearly beats the job as it is, at {wall}"),
        (Some(before), Some(speedup)) => {
            format!("{name} is {} as fast: {wall} instead of {}", times(speedup), before.run.times.wall)
        }
        _ => format!("The job fails as it is, and takes {wall} with {name}"),
    }
}

fn bar(canvas: &mut Canvas, rows: &Rows, axis: &Axis, figures: (&StrategyFigures, &Totals), y: f64, cut: bool) {
    let (strategy, totals) = figures;
    let (wall, (low, high)) = (totals.run.times.wall, totals.run.times.wall_range());
    let [end, low, high] = [wall, low, high].map(|time| axis.x(time.0, rows.plot));
    let thickness = (0.62 * rows.height).min(80.0).round();
    canvas.fill(Area::spanning((rows.plot.left, end), (y - thickness / 2.0, y + thickness / 2.0)), colour(strategy));
    if cut {
        let (top, bottom) = (y - thickness / 2.0 - 1.0, y + thickness / 2.0 + 1.0);
        canvas.polygon([(end - 34.0, top), (end - 24.0, top), (end - 36.0, bottom), (end - 46.0, bottom)], WHITE);
    } else {
        canvas.fill(Area::spanning((low, high), (y - 1.0, y + 1.0)), INK);
        for x in [low, high] {
            canvas.fill(Area::around((x, y), 2.0, 12.0), INK);
        }
    }

    let mut x = high.max(end) + 14.0;
    x += canvas.text(&wall.to_string(), (x, y), HPos::Left, LABEL.bold(strategy.wins)) + 14.0;
    let speedup = strategy.outcome.speedup.filter(|_| !strategy.is_baseline()).map(times);
    let choice = Some(strategy.outcome.parameters.clone()).filter(|choice| !choice.is_empty());
    let details: Vec<_> = speedup.into_iter().chain(choice).collect();
    canvas.text_within(&details.join(" · "), (x, y), HPos::Left, NOTE, BODY.right - x);
}
