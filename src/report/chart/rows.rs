//! The layout of a chart with a row for each strategy.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::canvas::{Area, BODY, Canvas};
use super::theme::{BLUE, GREY, LABEL, ORANGE};
use crate::report::figures::StrategyFigures;

const MOST_ROWS: usize = 18;
const TALLEST_ROW: f64 = 220.0;

pub(super) struct Rows<'a> {
    strategies: Vec<&'a StrategyFigures<'a>>,
    pub plot: Area,
    pub height: f64,
}

impl<'a> Rows<'a> {
    /// Leaves `margin` pixels on the right. Of more strategies than fit, the last go, but never the baseline or winner.
    pub fn new(strategies: impl Iterator<Item = &'a StrategyFigures<'a>>, margin: f64) -> Self {
        let mut strategies: Vec<_> = strategies.collect();
        while strategies.len() > MOST_ROWS {
            let last = strategies.iter().rposition(|strategy| !strategy.wins && !strategy.is_baseline());
            strategies.remove(last.unwrap_or(MOST_ROWS));
        }
        let widths = strategies.iter().map(|strategy| LABEL.bold(true).width(strategy.name()));
        let names = widths.fold(0.0, f64::max).min(380.0);
        let height = ((BODY.height() - 64.0) / strategies.len() as f64).min(TALLEST_ROW).floor();
        let spare = (BODY.height() - 64.0 - height * strategies.len() as f64) / 2.0;
        let (top, bottom) = (BODY.top + spare, BODY.bottom - 64.0 - spare);
        let plot = Area { left: BODY.left + names + 18.0, top, right: BODY.right - margin, bottom };
        Self { strategies, plot, height }
    }

    /// Each strategy with the height of its row's middle.
    pub fn iter(&self) -> impl Iterator<Item = (&'a StrategyFigures<'a>, f64)> {
        let middles = (0..).map(|row| self.plot.top + (f64::from(row) + 0.5) * self.height);
        self.strategies.iter().copied().zip(middles)
    }

    pub fn label(&self, canvas: &mut Canvas) {
        let right = self.plot.left - 18.0;
        for (strategy, y) in self.iter() {
            canvas.text_within(strategy.name(), (right, y), HPos::Right, LABEL.bold(strategy.wins), right - BODY.left);
        }
    }
}

/// The winner and the baseline stand out, in the same colours in every chart.
pub(super) fn colour(strategy: &StrategyFigures) -> RGBColor {
    match strategy {
        _ if strategy.wins => BLUE,
        _ if strategy.is_baseline() => ORANGE,
        _ => GREY,
    }
}
