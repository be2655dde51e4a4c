//! What stands out in a sweep: the winners, the best point and the knees.

use super::{Axis, Cell, Sweep};
use crate::analysis::compare::CLEAR_GAIN;

/// The factor by which a time must move for a knee to count it as moving.
pub const KNEE_GAIN: f64 = 1.1;

/// Where a strategy's time changes its course along an axis.
///
/// For a choice, such as executors, it is the value past which doubling no longer gains. For the data's scale or
/// skew, it is the last value before the time per row climbs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Knee {
    pub axis: usize,
    pub strategy: usize,
    pub point: usize,
}

pub(super) fn mark(sweep: &mut Sweep) {
    let baseline = sweep.strategies.iter().position(|name| name == "as-is");
    for point in 0..sweep.points.len() {
        let moved = (0..sweep.axes.len()).find(|&axis| sweep.place(point, axis) > 0);
        let former = moved.and_then(|axis| sweep.points[point - sweep.stride(axis)].winner);
        sweep.points[point].winner = winner(&sweep.points[point].cells, [former, baseline]);
    }
    let winners = sweep.points.iter().enumerate().filter_map(|(at, point)| Some((at, point.winner?)));
    let wall = |&(point, strategy): &(usize, usize)| sweep.points[point].cells[strategy].wall().unwrap_or(f64::MAX);
    sweep.best = winners.min_by(|a, b| wall(a).total_cmp(&wall(b)));
    let Some((best, _)) = sweep.best else { return };
    for (index, axis) in sweep.axes.iter().enumerate().filter(|(_, axis)| axis.is_numeric()) {
        let line = sweep.line(best, index);
        for strategy in 0..sweep.strategies.len() {
            let times = line.iter().zip(&axis.values).filter_map(|(&point, value)| {
                Some((point, (value.amount?, sweep.points[point].cells[strategy].wall()?)))
            });
            let (points, curve): (Vec<_>, Vec<_>) = times.unzip();
            sweep.knees.extend(knee(axis, &curve).map(|at| Knee { axis: index, strategy, point: points[at] }));
        }
    }
}

fn fastest(cells: &[Cell]) -> Option<(usize, f64)> {
    cells.iter().enumerate().filter_map(|(at, cell)| Some((at, cell.wall()?))).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The first of the `favoured` that is not clearly beaten, or else the fastest.
fn winner(cells: &[Cell], favoured: [Option<usize>; 2]) -> Option<usize> {
    let (fastest, least) = fastest(cells)?;
    let holds = |&at: &usize| cells[at].wall().is_some_and(|wall| wall < least * CLEAR_GAIN);
    favoured.into_iter().flatten().find(holds).or(Some(fastest))
}

/// `curve` is `(value, time)` in ascending order of value.
fn knee(axis: &Axis, curve: &[(f64, f64)]) -> Option<usize> {
    if !axis.is_demand() {
        return flattens(curve);
    }
    climbs(curve.iter().map(|&(value, time)| if axis.is_scale() { time / value } else { time })).filter(|&at| at > 0)
}

/// The first point that no later one clearly beats, if the time fell before it and the values go on well past it.
fn flattens(curve: &[(f64, f64)]) -> Option<usize> {
    let (&(_, first), &(last, _)) = (curve.first()?, curve.last()?);
    let stays = |at: usize| {
        let (value, time) = curve[at];
        let allowed = |later: f64| KNEE_GAIN.powf((later / value).log2().max(1.0));
        value > 0.0 && curve[at + 1..].iter().all(|&(later, then)| time < then * allowed(later))
    };
    (0..curve.len()).find(|&at| stays(at)).filter(|&at| last >= 1.5 * curve[at].0 && first > curve[at].1 * KNEE_GAIN)
}

/// The last amount before one that is clearly above the least so far.
fn climbs(mut amounts: impl Iterator<Item = f64>) -> Option<usize> {
    let mut least = amounts.next()?;
    amounts.position(|amount| {
        least = least.min(amount);
        amount > least * KNEE_GAIN
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(time: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
        (0..10).map(|power| f64::from(1 << power)).map(|value| (value, time(value))).collect()
    }

    #[test]
    fn the_knee_is_where_a_floor_is_reached() {
        assert_eq!(flattens(&curve(|executors| (1600.0 / executors).max(100.0))), Some(4));
    }

    #[test]
    fn neither_perfect_scaling_nor_a_flat_line_has_a_knee() {
        assert_eq!(flattens(&curve(|executors| 1600.0 / executors)), None);
        assert_eq!(flattens(&curve(|_| 100.0)), None);
    }

    #[test]
    fn a_climb_is_measured_from_the_lowest_point() {
        assert_eq!(climbs([12.0, 10.0, 10.5, 11.5].into_iter()), Some(2));
        assert_eq!(climbs([12.0, 10.0, 10.5].into_iter()), None);
    }
}
