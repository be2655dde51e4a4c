//! Each strategy's time along one axis of a sweep.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{Area, Canvas};
use super::plot::{LINE, Plot};
use super::theme::{BLUE, GREEN, GREY, LABEL, MUTED, ORANGE, PURPLE, SKY, VERMILION};
use crate::analysis::Status;
use crate::analysis::sweep::{Cell, Sweep};
use crate::report::BASELINE;
use crate::report::figures::titled;
use crate::units::Seconds;

/// With more points than this, a line has no dots.
const MOST_DOTS: usize = 40;
/// Of a line's points, no more than this are drawn.
const MOST_POINTS: usize = 500;

pub(super) fn draw(sweep: &Sweep, axis: usize) -> Option<Canvas> {
    let (best, fastest) = sweep.best?;
    let line = sweep.line(best, axis);
    let cell = |place: usize, strategy: usize| &sweep.points[line[place]].cells[strategy];
    let colours = colours(sweep);
    let mut key: Vec<_> =
        colours.iter().map(|&(strategy, colour)| (sweep.strategies[strategy].as_str(), colour)).collect();
    let is_other = |strategy: &usize| colours.iter().all(|(named, _)| named != strategy);
    let finishes = |&strategy: &usize| (0..line.len()).any(|place| cell(place, strategy).figures.is_some());
    let others: Vec<_> = (0..sweep.strategies.len()).filter(is_other).filter(finishes).collect();
    key.extend((!others.is_empty()).then_some(("never the winner", GREY)));

    let walls = || line.iter().flat_map(|&point| &sweep.points[point].cells).filter_map(Cell::wall);
    let (y, up) = Axis::times(Seconds(walls().reduce(f64::min)?), Seconds(walls().reduce(f64::max)?), "wall time");
    let (x, amounts, across) = Axis::swept(&sweep.axes[axis]);
    let name = titled(&sweep.name, sweep.shortfall.is_some());
    let subtitle = format!("{name}: wall time by {}{}", sweep.axes[axis].name, sweep.held(best, axis));
    let mut canvas = Canvas::new(&title(sweep), &subtitle);
    let mut plot = Plot::new(&mut canvas, &key, (x, &across), (y, &up));

    let places = (0..line.len()).step_by(line.len().div_ceil(MOST_POINTS)).chain([line.len() - 1]);
    let mut places: Vec<_> = places.collect();
    places.dedup();
    for (strategy, colour) in others.iter().map(|&other| (other, GREY)).chain(colours.iter().rev().copied()) {
        let pixel = |place: usize| Some(plot.place((amounts[place], cell(place, strategy).wall()?)));
        let pixels: Vec<_> = places.iter().map(|&place| pixel(place)).collect();
        for stretch in pixels.split(Option::is_none) {
            let stretch: Vec<_> = stretch.iter().flatten().copied().collect();
            canvas.line(&stretch, if colour == GREY { 2.0 } else { LINE }, colour);
            plot.keep_clear(if colour == GREY { &[] } else { &stretch });
        }
        for (&place, pixel) in places.iter().zip(pixels) {
            let failed = (cell(place, strategy).status == Status::Fails)
                .then(|| (plot.x.x(amounts[place], plot.area), plot.area.top));
            let Some(at) = pixel.or(failed) else { continue };
            canvas.tip(Area::around(at, 0.0, 0.0), tip(sweep, line[place], strategy));
            if pixel.is_some() && line.len() <= MOST_DOTS {
                canvas.dot(at, if colour == GREY { 3 } else { 6 }, colour);
            }
        }
    }
    failures(&mut canvas, sweep, &mut plot, places.iter().map(|&place| (line[place], amounts[place])));

    let knees = sweep.knees.iter().filter(|knee| knee.axis == axis).map(|knee| ("knee", knee.point, knee.strategy));
    let turns = line.iter().filter(|&&point| sweep.former_winner(point, axis).is_some());
    let turns = turns.filter_map(|&point| Some(("wins from here", point, sweep.points[point].winner?))).take(3);
    let knees = knees.filter(|&(.., strategy)| strategy == fastest || sweep.strategies[strategy] == BASELINE);
    let mut marked = Vec::new();
    for (what, point, strategy) in [("best", best, fastest)].into_iter().chain(knees).chain(turns) {
        let wall = sweep.points[point].cells[strategy].wall()?;
        let colour = colours.iter().find(|(named, _)| *named == strategy).map_or(GREY, |&(_, colour)| colour);
        if !marked.contains(&(point, strategy)) {
            let at = plot.place((amounts[sweep.place(point, axis)], wall));
            plot.mark(&mut canvas, at, colour, &format!("{what}: {}", Seconds(wall)));
            marked.push((point, strategy));
        }
    }
    Some(canvas)
}

/// The best strategy, the baseline and the other winners, each with its colour.
fn colours(sweep: &Sweep) -> Vec<(usize, RGBColor)> {
    let baseline = sweep.strategies.iter().position(|name| name == BASELINE);
    let mut free = [BLUE, GREEN, PURPLE, SKY, MUTED].into_iter();
    let winners = sweep.points.iter().filter_map(|point| point.winner);
    let few = (0..sweep.strategies.len()).filter(|_| sweep.strategies.len() <= 5);
    let mut colours: Vec<(usize, RGBColor)> = Vec::new();
    for strategy in sweep.best.map(|(_, best)| best).into_iter().chain(baseline).chain(winners).chain(few) {
        if colours.iter().all(|(known, _)| *known != strategy) {
            let colour = if Some(strategy) == baseline { Some(ORANGE) } else { free.next() };
            colours.extend(colour.map(|colour| (strategy, colour)));
        }
    }
    colours
}

pub(super) fn title(sweep: &Sweep) -> String {
    let best = sweep.best.and_then(|(point, at)| Some((point, at, sweep.points[point].cells[at].wall()?)));
    best.map_or("No strategy finishes".to_owned(), |(point, strategy, wall)| {
        format!("The best is {}: {} at {}", Seconds(wall), sweep.strategies[strategy], sweep.label(point))
    })
}

pub(super) fn tip(sweep: &Sweep, point: usize, strategy: usize) -> String {
    let cell = &sweep.points[point].cells[strategy];
    let (result, details) = match cell.figures {
        Some(run) => (run.times.wall.to_string(), format!("longest task {}, spill {}", run.longest_task, run.spilled)),
        None => (cell.status.name().to_owned(), cell.reason.clone()),
    };
    format!("{}: {result}\n{}\n{details}\n{}", sweep.strategies[strategy], sweep.label(point), cell.parameters)
}

/// A cross along the top wherever a strategy fails.
fn failures(canvas: &mut Canvas, sweep: &Sweep, plot: &mut Plot, points: impl Iterator<Item = (usize, f64)>) {
    let fails = |strategy: usize, point: usize| sweep.points[point].cells[strategy].status == Status::Fails;
    let (pen, mut names, mut reached) = (LABEL.coloured(VERMILION), Vec::new(), 0.0);
    for (point, amount) in points {
        let x = plot.x.x(amount, plot.area);
        for strategy in (0..sweep.strategies.len()).filter(|&strategy| fails(strategy, point)) {
            names.extend(Some(sweep.strategies[strategy].as_str()).filter(|name| !names.contains(name)));
            if x > reached {
                reached = x + canvas.text("✕", (x, plot.area.top), HPos::Center, pen);
            }
        }
    }
    if !names.is_empty() {
        plot.keep_clear(&[(plot.area.left, plot.area.top), (plot.area.right, plot.area.top)]);
        let text = format!("✕ fails: {}", names.join(", "));
        canvas.text_within(&text, (plot.area.right, plot.area.top - 28.0), HPos::Right, pen, 1000.0);
    }
}
