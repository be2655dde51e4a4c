//! Scales from amounts to pixels, with round ticks in the amounts' own units.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;
use plotters::style::text_anchor::HPos;

use super::canvas::{Area, BODY, Canvas};
use super::theme::{GRID, NOTE};
use crate::analysis::sweep;
use crate::report::text::grouped;
use crate::units::{Seconds, three_digits};

const TIME_UNITS: [(f64, &str); 5] = [(1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h"), (86_400.0, "days")];
const SIZE_UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/// Amounts that differ by this factor need a logarithmic scale.
const FAR_APART: f64 = 8.0;

pub(super) struct Axis {
    low: f64,
    high: f64,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From zero to `high`.
    pub fn time(Seconds(high): Seconds) -> Self {
        let high = high.max(1e-3);
        let (unit, name) = time_unit(if high < 2.5 { high } else { high / 2.5 });
        Self::linear(high, unit, 10, name)
    }

    /// From zero to `high` bytes.
    pub fn size(high: f64) -> Self {
        let high = high.max(8.0);
        let power = (((high / 2.0).log2() / 10.0) as usize).min(SIZE_UNITS.len() - 1);
        Self::linear(high, 1024f64.powi(power as i32), 8, SIZE_UNITS[power])
    }

    /// The indices of `count` things, each tick in the middle of its own.
    pub fn indices(count: usize) -> Self {
        let points = RangedCoordf64::from(0.0..count as f64).key_points(6).into_iter();
        let whole = points.filter(|point| (point - point.round()).abs() < 1e-6 && point.round() < count as f64);
        let ticks = whole.map(|index| (index + 0.5, grouped(index.round() as u64))).collect();
        Self { low: 0.0, high: count as f64, logarithmic: false, ticks }
    }

    pub fn log_time(Seconds(low): Seconds, Seconds(high): Seconds) -> Self {
        let marks = [1e-3, 1e-2, 0.1, 1.0, 10.0, 60.0, 600.0, 3600.0, 36_000.0].into_iter();
        let marks = marks.chain((0..12).map(|power| 864_000.0 * 10f64.powi(power)));
        Self::logarithmic(low, high, marks.map(|time| (time, exact_time(time))).collect())
    }

    pub fn log_count(low: f64, high: f64) -> Self {
        let label = |power: i32| {
            let suffix = ["", "k", "M", "bn", "tn"].get(power as usize / 3);
            suffix.map_or(format!("1e{power}"), |suffix| format!("{}{suffix}", 10u32.pow(power as u32 % 3)))
        };
        Self::logarithmic(low, high, (0..20).map(|power| (10f64.powi(power), label(power))).collect())
    }

    /// For times from `low` to `high`, with its caption. It is logarithmic if they are far apart.
    pub fn times(low: Seconds, high: Seconds, caption: &str) -> (Self, String) {
        if high.0 < FAR_APART * low.0 {
            return (Self::time(Seconds(1.08 * high.0)), caption.to_owned());
        }
        let clock =
            [1.0, 2.0, 5.0, 10.0, 20.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1200.0, 1800.0, 3600.0, 7200.0, 21_600.0];
        let marks =
            round_amounts(-3..0).chain(clock).chain([43_200.0]).chain(round_amounts(0..12).map(|days| days * 86_400.0));
        let marks = marks.map(|time| (time, exact_time(time))).collect();
        (Self::logarithmic(low.0 / 1.1, 1.2 * high.0, marks), format!("{caption} (log scale)"))
    }

    /// Like `times`, for any positive amounts.
    pub fn amounts(low: f64, high: f64, caption: &str, label: impl Fn(f64) -> String) -> (Self, String) {
        if high < FAR_APART * low {
            let ticks = RangedCoordf64::from(0.0..1.08 * high).key_points(8).into_iter();
            return (Self::ticked(0.0, 1.08 * high, false, ticks.map(|tick| (tick, label(tick)))), caption.to_owned());
        }
        let marks = round_amounts(-12..18).map(|amount| (amount, label(amount))).collect();
        (Self::logarithmic(low / 1.1, 1.2 * high, marks), format!("{caption} (log scale)"))
    }

    /// For a sweep's values, with the amount at which each stands and the caption.
    pub fn swept(swept: &sweep::Axis) -> (Self, Vec<f64>, String) {
        // A negative amount turns a setting off, and has no place on a scale.
        let amounts: Option<Vec<f64>> =
            swept.values.iter().map(|value| value.amount.filter(|&own| own >= 0.0)).collect();
        let amounts = amounts.unwrap_or_else(|| (0..swept.values.len()).map(|place| place as f64).collect());
        let (low, high) = (amounts[0], amounts[amounts.len() - 1]);
        let is_log = low > 0.0 && high >= FAR_APART * low;
        let (low, high) = if low < high { (low, high) } else { (low - 1.0, high + 1.0) };
        let ticks = amounts.iter().zip(&swept.values).map(|(&amount, value)| (amount, NOTE.fit(&value.text, 200.0)));
        let caption = format!("{}{}", swept.name, if is_log { " (log scale)" } else { "" });
        (Self::ticked(low, high, is_log, ticks), amounts, caption)
    }

    /// Of more ticks than have room, keeps those with the roundest labels.
    pub fn ticked(low: f64, high: f64, logarithmic: bool, ticks: impl Iterator<Item = (f64, String)>) -> Self {
        const CLOSEST: f64 = 0.055;
        let mut axis = Self { low, high, logarithmic, ticks: Vec::new() };
        let mut ticks: Vec<_> = ticks.collect();
        ticks.sort_by_cached_key(|(_, label)| {
            let digits = label.trim_matches(|c: char| !matches!(c, '1'..='9'));
            (digits.len(), !["1", "2", "5"].contains(&digits))
        });
        for tick in ticks {
            let room = CLOSEST.max((NOTE.width(&tick.1) + 30.0) / BODY.width());
            if axis.ticks.iter().all(|(kept, _)| (axis.share(*kept) - axis.share(tick.0)).abs() >= room) {
                axis.ticks.push(tick);
            }
        }
        axis
    }

    fn linear(high: f64, unit: f64, most_ticks: usize, name: &str) -> Self {
        let label = |tick: f64| if tick < 1e-9 { "0".to_owned() } else { format!("{} {name}", three_digits(tick)) };
        let ticks = RangedCoordf64::from(0.0..high / unit).key_points(most_ticks);
        let ticks = ticks.into_iter().map(|tick| (tick * unit, label(tick))).collect();
        Self { low: 0.0, high, logarithmic: false, ticks }
    }

    /// Starts on a mark, and reaches at least the next.
    fn logarithmic(low: f64, high: f64, marks: Vec<(f64, String)>) -> Self {
        let first = marks[..marks.len() - 1].iter().rposition(|(mark, _)| *mark <= low).unwrap_or(0);
        let (low, high) = (marks[first].0, high.max(marks[first + 1].0));
        let shown: Vec<_> = marks.into_iter().skip(first).take_while(|(mark, _)| *mark <= high).collect();
        let step = shown.len().div_ceil(10);
        Self { low, high, logarithmic: true, ticks: shown.into_iter().step_by(step).collect() }
    }

    /// How far along the axis an amount lies, from 0 to 1.
    pub fn share(&self, amount: f64) -> f64 {
        let amount = amount.max(self.low).min(self.high);
        if self.logarithmic {
            (amount / self.low).ln() / (self.high / self.low).ln()
        } else {
            (amount - self.low) / (self.high - self.low)
        }
    }

    pub fn x(&self, amount: f64, plot: Area) -> f64 {
        plot.left + self.share(amount) * plot.width()
    }

    pub fn y(&self, amount: f64, plot: Area) -> f64 {
        plot.bottom - self.share(amount) * plot.height()
    }

    pub fn grid_x(&self, canvas: &mut Canvas, plot: Area) {
        for (tick, _) in &self.ticks {
            canvas.fill(Area::around((self.x(*tick, plot), plot.centre().1), 2.0, plot.height()), GRID);
        }
    }

    pub fn grid_y(&self, canvas: &mut Canvas, plot: Area) {
        for (tick, _) in &self.ticks {
            canvas.fill(Area::around((plot.centre().0, self.y(*tick, plot)), plot.width(), 2.0), GRID);
        }
    }

    /// Takes 60 pixels under the plot.
    pub fn label_x(&self, canvas: &mut Canvas, plot: Area, caption: &str) {
        for (tick, label) in &self.ticks {
            canvas.text(label, (self.x(*tick, plot), plot.bottom + 20.0), HPos::Center, NOTE);
        }
        canvas.text(caption, (plot.centre().0, plot.bottom + 50.0), HPos::Center, NOTE);
    }

    pub fn label_y(&self, canvas: &mut Canvas, plot: Area) {
        for (tick, label) in &self.ticks {
            canvas.text(label, (plot.left - 12.0, self.y(*tick, plot)), HPos::Right, NOTE);
        }
    }
}

/// 1, 2 and 5 times these powers of ten.
fn round_amounts(powers: std::ops::Range<i32>) -> impl Iterator<Item = f64> {
    powers.flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)))
}

/// `1 min` and not `60 s`.
fn exact_time(time: f64) -> String {
    let (unit, name) = time_unit(time);
    format!("{} {name}", three_digits(time / unit))
}

fn time_unit(time: f64) -> (f64, &'static str) {
    TIME_UNITS.into_iter().rfind(|(unit, _)| time >= *unit).unwrap_or(TIME_UNITS[0])
}
