//! What every slot does over time, before and after, on one time axis.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{Area, BODY, Canvas};
use super::occupancy::{Occupancy, lane};
use super::theme::{GREY, HEADING, INK, LABEL, NOTE, PANEL, SERIES, pale};
use super::{contrast, plot, tips};
use crate::report::figures::{Report, StrategyFigures, Totals};
use crate::report::text::{grouped, grouped_with, percent};
use crate::run::Run;
use crate::units::Seconds;

const HEADER: f64 = 48.0;

/// The names of the stages that have a colour of their own. A stage that both runs have is alike in both.
struct Legend<'a> {
    names: Vec<&'a str>,
    has_others: bool,
}

pub(super) fn draw(report: &Report) -> Option<Canvas> {
    let pair = contrast::pair(report);
    let horizon = pair.iter().map(|(_, totals)| totals.run.times.wall.0).reduce(f64::max).filter(|&end| end > 0.0)?;
    let axis = Axis::time(Seconds(horizon));
    let panels: Vec<_> = pair.iter().map(|(_, totals)| Occupancy::new(totals.run, horizon)).collect();

    let shared = pair.iter().zip(&panels).any(|((_, totals), panel)| panel.lanes < totals.run.slots as usize);
    let key =
        if shared { "a line is several slots, and is pale where most of them are idle" } else { "a line is a slot" };
    let mut canvas = Canvas::new(&title(&pair)?, &format!("{}: tasks over time; {key}", report.name()));
    let legend = Legend::new(&pair);
    let top = legend.draw(&mut canvas);
    let height = (BODY.bottom - 64.0 - top) / pair.len() as f64;
    for (at, (&(strategy, totals), occupancy)) in pair.iter().zip(&panels).enumerate() {
        let top = top + at as f64 * height;
        let plot = Area { left: BODY.left + 84.0, top: top + HEADER, right: BODY.right - 20.0, bottom: top + height };
        canvas.fill(Area { right: axis.x(totals.run.times.wall.0, plot), ..plot }, PANEL);
        axis.grid_x(&mut canvas, plot);
        tasks(&mut canvas, totals.run, occupancy, &legend, &axis, plot);
        header(&mut canvas, strategy, totals, plot);
        if totals.run.times.wall.0 < 0.7 * horizon {
            let end = axis.x(totals.run.times.wall.0, plot);
            canvas.text(
                &format!("◀ done after {}", totals.run.times.wall),
                (end + 14.0, plot.centre().1),
                HPos::Left,
                LABEL,
            );
        }
        if at + 1 == pair.len() {
            axis.label_x(&mut canvas, plot, "time since the start");
        }
    }
    Some(canvas)
}

fn busy_share(totals: &Totals) -> String {
    let capacity = f64::from(totals.run.slots) * totals.run.times.wall.0;
    let share = if capacity > 0.0 { totals.core.0 / capacity } else { 0.0 };
    percent(if share < 0.01 { share } else { (share * 100.0).round() / 100.0 })
}

fn title(pair: &[(&StrategyFigures, &Totals)]) -> Option<String> {
    let ((first, totals), rest) = pair.split_first()?;
    let both = |(second, other): &(&StrategyFigures, &Totals)| {
        format!(" ({}), and {} ({})", first.name(), busy_share(other), second.name())
    };
    Some(format!("Slots are busy {} of the time{}", busy_share(totals), rest.first().map(both).unwrap_or_default()))
}

fn header(canvas: &mut Canvas, strategy: &StrategyFigures, totals: &Totals, plot: Area) {
    let y = plot.top - 19.0;
    let x = plot.left + canvas.text_within(strategy.name(), (plot.left, y), HPos::Left, HEADING, 560.0) + 16.0;
    let figures = format!("{}, {}", totals.run.times.wall, grouped_with(totals.tasks, "task"));
    canvas.text(&figures, (x, y + 1.0), HPos::Left, NOTE);
    let longest = format!("longest task: {}", totals.longest_task);
    let x = plot.right - canvas.text(&longest, (plot.right, y), HPos::Right, NOTE.coloured(INK));
    canvas.fill(Area::around((x - 26.0, y + 1.0), 32.0, 4.0), INK);

    let margin = plot.left - 10.0;
    canvas.text("slot 1", (margin, plot.top + 9.0), HPos::Right, NOTE);
    if totals.run.slots > 1 {
        canvas.text(&grouped(totals.run.slots.into()), (margin, plot.bottom - 10.0), HPos::Right, NOTE);
    }
}

fn tasks(canvas: &mut Canvas, run: &Run, occupancy: &Occupancy, legend: &Legend, axis: &Axis, plot: Area) {
    let lane_height = plot.height() / occupancy.lanes as f64;
    let lane_gap = if lane_height >= 6.0 { 1.0 } else { 0.0 };
    let area = |lane: usize, (start, end): (f64, f64)| {
        let top = plot.top + lane as f64 * lane_height;
        Area::spanning((axis.x(start, plot), axis.x(end, plot)), (top, top + lane_height - lane_gap))
    };
    let colours: Vec<_> = run.stages.iter().map(|stage| legend.colour(&stage.name)).collect();
    for strip in &occupancy.strips {
        let mut area = area(strip.lane, strip.span);
        if occupancy.exact && area.width() >= 4.0 {
            area.right -= 1.0;
        }
        canvas.fill(area, if strip.sparse { pale(colours[strip.stage]) } else { colours[strip.stage] });
    }
    for (stage, index) in tips::told(run) {
        let task = &stage.tasks[index];
        let area = area(lane(task.slot, run, occupancy.lanes), (task.start.0, task.end.0));
        canvas.tip(area, tips::task(stage, index));
    }
    if let Some(longest) = run.tasks().max_by(|a, b| a.duration().0.total_cmp(&b.duration().0)) {
        let area = area(lane(longest.slot, run, occupancy.lanes), (longest.start.0, longest.end.0));
        canvas.fill(Area::around(area.centre(), area.width().max(2.0), 4.0), INK);
    }
}

impl<'a> Legend<'a> {
    /// With more stages than colours, those that keep the slots busiest get them.
    fn new(pair: &[(&'a StrategyFigures, &Totals)]) -> Self {
        let mut stages: Vec<(usize, &str, f64)> = Vec::new();
        for figures in pair.iter().flat_map(|(strategy, _)| &strategy.stages) {
            let (name, core) = (figures.stage.name.as_str(), figures.times.map_or(0.0, |times| times.core.0));
            match stages.iter_mut().find(|(_, known, _)| *known == name) {
                Some((.., total)) => *total += core,
                None => stages.push((stages.len(), name, core)),
            }
        }
        let has_others = stages.len() > SERIES.len();
        stages.sort_by(|a, b| b.2.total_cmp(&a.2));
        stages.truncate(SERIES.len());
        stages.sort_by_key(|&(order, ..)| order);
        Self { names: stages.into_iter().map(|(_, name, _)| name).collect(), has_others }
    }

    fn colour(&self, name: &str) -> RGBColor {
        self.names.iter().position(|known| *known == name).map_or(GREY, |at| SERIES[at])
    }

    /// Returns the height at which it ends.
    fn draw(&self, canvas: &mut Canvas) -> f64 {
        let others = self.has_others.then_some(("other stages", GREY));
        plot::legend(canvas, &Vec::from_iter(self.names.iter().copied().zip(SERIES).chain(others)))
    }
}
