//! What a sweep shows, in words.

use crate::analysis::sweep::{KNEE_GAIN, Knee, Point, Sweep};
use crate::analysis::{Status, qualified};
use crate::report::text::{grouped, grouped_with, percent};
use crate::units::Seconds;
use crate::workload::Shortfall;

/// Of each kind of finding.
const MOST: usize = 6;

pub(super) fn verdict(sweep: &Sweep) -> String {
    qualified(sweep.shortfall.as_ref(), best_point(sweep))
}

fn best_point(sweep: &Sweep) -> String {
    let Some((point, strategy)) = sweep.best else { return "No strategy finishes at any point.".to_owned() };
    let cell = &sweep.points[point].cells[strategy];
    let choice = if cell.parameters.is_empty() { String::new() } else { format!(" ({})", cell.parameters) };
    let (label, name) = (sweep.label(point), &sweep.strategies[strategy]);
    format!("The best point is {label}, where {name}{choice} takes {}.", wall(sweep, point, strategy))
}

/// Of a point that has no winner.
pub(super) fn status(point: &Point) -> Status {
    point.cells.iter().map(|cell| cell.status).min().unwrap_or(Status::Fails)
}

/// The knees, the changes of winner and the failures.
pub(super) fn findings(sweep: &Sweep) -> Vec<(String, String)> {
    if matches!(sweep.shortfall, Some(Shortfall::Failed(_))) {
        return Vec::new();
    }
    let columns = sweep.axes.iter().filter_map(|axis| Some((axis.name.clone(), format!("Of {}.", axis.column()?))));
    let leading =
        |strategy: usize| sweep.strategies[strategy] == "as-is" || sweep.best.is_some_and(|best| best.1 == strategy);
    let knees = sweep.knees.iter().filter(|knee| leading(knee.strategy)).map(|at| ("knee".to_owned(), knee(sweep, at)));
    let changes = (0..sweep.axes.len()).filter_map(|axis| Some(("winner".to_owned(), winners(sweep, axis)?)));
    let unfinished =
        [(Status::Fails, "fails"), (Status::NotApplicable, "no use")].into_iter().flat_map(|(status, term)| {
            // That a strategy does not apply is news only if nothing else does.
            let strategies =
                (0..sweep.strategies.len()).filter(move |_| status == Status::Fails || sweep.best.is_none());
            strategies
                .filter_map(move |strategy| Some((term.to_owned(), unfinished(sweep, strategy, status)?)))
                .take(MOST)
        });
    let mut warned = sweep.points.iter().enumerate().filter_map(|(at, point)| Some((at, point.warning.as_ref()?)));
    let warning = warned.next().map(|(first, warning)| {
        let count = grouped_with(warned.count() as u64 + 1, "point");
        ("warning".to_owned(), format!("At {count}, first at {}, {warning}.", sweep.label(first)))
    });
    columns.chain(knees).chain(changes).chain(unfinished).chain(warning).collect()
}

fn wall(sweep: &Sweep, point: usize, strategy: usize) -> Seconds {
    Seconds(sweep.points[point].cells[strategy].wall().unwrap_or(0.0))
}

fn value(sweep: &Sweep, point: usize, axis: usize) -> &str {
    &sweep.axes[axis].values[sweep.place(point, axis)].text
}

fn knee(sweep: &Sweep, &Knee { axis, strategy, point }: &Knee) -> String {
    let (name, margin) = (&sweep.strategies[strategy], percent(KNEE_GAIN - 1.0));
    let place = format!("{}={}", sweep.axes[axis].name, value(sweep, point, axis));
    let course = match &sweep.axes[axis] {
        own if own.is_scale() => "its time grows faster than the data".to_owned(),
        own if own.is_demand() => format!("its time climbs by over {margin}"),
        _ => format!("doubling gains under {margin}"),
    };
    format!(
        "{name}{} takes {} with {place}. Past that, {course}.",
        sweep.held(point, axis),
        wall(sweep, point, strategy)
    )
}

/// Who wins from where, along the line through the best point.
fn winners(sweep: &Sweep, axis: usize) -> Option<String> {
    let (best, _) = sweep.best?;
    let won = sweep.line(best, axis).into_iter().filter_map(|point| Some((point, sweep.points[point].winner?)));
    let mut turns: Vec<_> = won.collect();
    turns.dedup_by_key(|&mut (_, winner)| winner);
    let turn =
        |&(point, winner): &(usize, usize)| format!("{} from {}", sweep.strategies[winner], value(sweep, point, axis));
    let listed: Vec<_> = turns.iter().take(MOST).map(turn).collect();
    let more = if turns.len() > MOST { ", and so on" } else { "" };
    let (name, held) = (&sweep.axes[axis].name, sweep.held(best, axis));
    (turns.len() > 1).then(|| format!("Along {name}{held}: {}{more}.", listed.join(", then ")))
}

fn unfinished(sweep: &Sweep, strategy: usize, status: Status) -> Option<String> {
    let mut points = (0..sweep.points.len()).filter(|&point| sweep.points[point].cells[strategy].status == status);
    let first = points.next()?;
    let place = match points.count() + 1 {
        1 => format!("at {}", sweep.label(first)),
        count if count == sweep.points.len() => "at every point".to_owned(),
        count => format!("at {} points, first at {}", grouped(count as u64), sweep.label(first)),
    };
    Some(format!("{}, {place}: {}.", sweep.strategies[strategy], sweep.points[first].cells[strategy].reason))
}
