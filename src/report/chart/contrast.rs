//! Which two strategies a before-and-after chart shows, and how its title compares them.

use std::fmt::Display;

use crate::report::figures::{Report, StrategyFigures, Totals};

/// The baseline and then the winner. If the baseline wins or fails, `naive` or the runner-up takes its place.
/// Only runs that finish are given, so there may be one or none.
pub(super) fn pair<'a>(report: &'a Report) -> Vec<(&'a StrategyFigures<'a>, &'a Totals<'a>)> {
    let losers = report.finished().filter(|(strategy, _)| !strategy.wins);
    let before = losers.min_by_key(|(strategy, _)| (!strategy.is_baseline(), strategy.name() != "naive"));
    before.into_iter().chain(report.finished().find(|(strategy, _)| strategy.wins)).collect()
}

/// A title that compares an amount under each of the pair, and claims a cut only if there is a clear one.
pub(super) fn finding<T: Display>(what: &str, amounts: &[(&str, T)], size: impl Fn(&T) -> f64) -> Option<String> {
    match amounts {
        [(_, amount)] => Some(format!("The {what} is {amount}")),
        [(_, before), (name, after)] if size(after) < 0.8 * size(before) => {
            Some(format!("{name} cuts the {what} from {before} to {after}"))
        }
        [(first, before), (second, after)] => {
            Some(format!("The {what} is {before} with {first} and {after} with {second}"))
        }
        _ => None,
    }
}
