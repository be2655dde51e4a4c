//! Finds the prices that explain measured times, and stays near the built-in ones where the times say little.
//!
//! Each price is the built-in one times a factor of its own and, for the processor's work, one that all share.
//! So a machine that is twice as slow doubles even the prices that no stage tested.

use std::sync::LazyLock;

use crate::sim::costs::{COUNT, Cost, Costs, NAMES};

/// The standard deviations of the logarithms of: the shared factor, and that of a disk or a network.
const SHARED_SPREAD: f64 = 1.0;
const DEVICE_SPREAD: f64 = 0.7;
/// Of the logarithm of a long stage's time about the model's. A stage that is several of these off counts for little.
const NOISE: f64 = 0.1;
/// A time of this many seconds counts half, as the clock's ticks and the JVM's pauses blur it.
const SHORT: f64 = 0.25;
const STEPS: usize = 12;
/// The most that one step changes a logarithm by, since the slopes hold only nearby.
const STRIDE: f64 = 0.5;
const SWEEPS: usize = 2000;

const DEVICES: [Cost; 4] = [Cost::ExecutorStart, Cost::DiskByte, Cost::NetworkByte, Cost::NetworkBlock];
/// Whether each cost is a time that the processor takes, and not a device's, a share or a spread.
static IS_SHARED: LazyLock<[bool; COUNT]> = LazyLock::new(|| {
    let entries = Costs::entries();
    std::array::from_fn(|cost| entries[NAMES[cost]].unit.starts_with("s ") && !is_device(cost))
});

/// A measured time, and the model's under some costs.
#[derive(Debug, Clone)]
pub struct Observation {
    pub measured: f64,
    pub predicted: f64,
    /// The share of `predicted` that each price accounts for.
    pub shares: [f64; COUNT],
}

/// The logarithm of each price's own factor, and last that of the shared one.
type Factors = [f64; COUNT + 1];

/// The fitted costs, and the factor that the processor's prices share. `own_spread` is the standard deviation of the
/// logarithm of a price's own factor.
pub fn fit(own_spread: f64, observe: impl Fn(&Costs) -> Vec<Observation>) -> (Costs, f64) {
    let (prior, mut factors) = (Costs::default(), [0.0; COUNT + 1]);
    for step in 0..STEPS {
        // Outliers show only once the bulk is fitted.
        factors = improved(&factors, &observe(&priced(&prior, &factors)), own_spread, step >= STEPS / 2);
    }
    (priced(&prior, &factors), factors[COUNT].exp())
}

fn is_device(cost: usize) -> bool {
    DEVICES.iter().any(|&device| device as usize == cost)
}

fn priced(prior: &Costs, factors: &Factors) -> Costs {
    let shared = |cost: usize| if IS_SHARED[cost] { factors[COUNT] } else { 0.0 };
    Costs(std::array::from_fn(|cost| prior.0[cost] * (factors[cost] + shared(cost)).exp()))
}

/// One Gauss-Newton step on the logarithms of the times, solved a factor at a time.
fn improved(factors: &Factors, observations: &[Observation], own_spread: f64, discount_outliers: bool) -> Factors {
    let mut normal = vec![[0.0; COUNT + 1]; COUNT + 1];
    let mut wanted = [0.0; COUNT + 1];
    for Observation { measured, predicted, shares } in observations {
        let shared: f64 = (0..COUNT).filter(|&cost| IS_SHARED[cost]).map(|cost| shares[cost]).sum();
        let slopes: Factors = std::array::from_fn(|at| shares.get(at).copied().unwrap_or(shared));
        let miss = (measured / predicted).ln();
        let outlying = if discount_outliers { (miss / (3.0 * NOISE)).powi(2) } else { 0.0 };
        let weight = measured / (measured + SHORT) / (1.0 + outlying) / NOISE.powi(2);
        for (row, slope) in slopes.iter().enumerate() {
            wanted[row] += weight * slope * miss;
            normal[row].iter_mut().zip(slopes).for_each(|(sum, other)| *sum += weight * slope * other);
        }
    }
    for (at, factor) in factors.iter().enumerate() {
        let spread = match at {
            COUNT => SHARED_SPREAD,
            _ if is_device(at) => DEVICE_SPREAD,
            _ => own_spread,
        };
        normal[at][at] += spread.powi(-2);
        wanted[at] -= factor * spread.powi(-2);
    }
    let mut step = [0.0; COUNT + 1];
    for at in (0..SWEEPS).flat_map(|_| (0..=COUNT).rev()) {
        let reached: f64 = normal[at].iter().zip(step).map(|(entry, step)| entry * step).sum();
        step[at] += (wanted[at] - reached) / normal[at][at];
    }
    let longest = step.iter().fold(STRIDE, |longest, step| step.abs().max(longest));
    std::array::from_fn(|at| factors[at] + step[at] * STRIDE / longest)
}

/// The mean relative error, with each observation weighed by its time.
pub fn error(observations: &[Observation]) -> f64 {
    let missed: f64 = observations.iter().map(|each| (each.predicted - each.measured).abs()).sum();
    missed / observations.iter().map(|each| each.measured).sum::<f64>()
}

impl Observation {
    /// For a time that is the sum of these amounts of work, each at its price.
    pub fn of_work(measured: f64, work: impl IntoIterator<Item = (usize, f64)>, costs: &Costs) -> Self {
        let mut times = [0.0; COUNT];
        work.into_iter().for_each(|(cost, units)| times[cost] += units * costs.0[cost]);
        let predicted = times.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Self { measured, predicted, shares: times.map(|time| time / predicted) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stages that scan and sort in varying amounts, timed under `real`. The first is `slowed` by something else.
    fn fitted(real: &Costs, slowed: f64) -> Costs {
        let stage = |number: u32, costs: &Costs| {
            let rows = f64::from(number) * 1e7;
            let work = [(Cost::ScanRow as usize, 4e8 - rows), (Cost::SortRow as usize, rows)];
            let measured = Observation::of_work(0.0, work, real).predicted * if number == 0 { slowed } else { 1.0 };
            Observation::of_work(measured, work, costs)
        };
        fit(0.25, |costs| (0..40).map(|number| stage(number, costs)).collect()).0
    }

    #[test]
    fn a_slower_processor_raises_untested_prices_too_but_not_the_disks() {
        let default = Costs::default();
        let costs = fitted(&Costs(default.0.map(|price| 3.0 * price)), 1.0);
        let ratio = |cost| costs[cost] / default[cost];
        assert!((ratio(Cost::ScanRow) - 3.0).abs() < 0.03 && (ratio(Cost::WindowRow) - 3.0).abs() < 0.15);
        assert_eq!([Cost::DiskByte, Cost::Crowding, Cost::RunSpread].map(ratio), [1.0; 3]);
    }

    #[test]
    fn one_price_is_told_from_another_despite_an_outlier() {
        let real = Costs::default().with(Cost::SortRow, 2.0 * Costs::default()[Cost::SortRow]);
        let costs = fitted(&real, 20.0);
        for cost in [Cost::ScanRow, Cost::SortRow] {
            assert!((costs[cost] / real[cost] - 1.0).abs() < 0.05, "{cost:?}: {}", costs[cost] / real[cost]);
        }
    }
}
