//! How task times vary from run to run, and the range that this and the model's own error give.

use rand::RngExt;
use rand_distr::StandardNormal;
use statrs::distribution::{ContinuousCDF, Normal};

use super::costs::{Cost, Costs};
use crate::run::{Stage, Times};
use crate::seed;
use crate::units::Seconds;

/// The pauses that make a task slow or quick last about this long, so a longer task averages them out.
const STEADY_AFTER: f64 = 0.25;
/// The share of real runs that a range should hold.
const COVERAGE: f64 = 0.8;

fn spread(seconds: f64, costs: &Costs) -> f64 {
    costs[Cost::TaskSpread] * (STEADY_AFTER / seconds.max(STEADY_AFTER)).sqrt()
}

/// Multiplies each time by a lognormal draw with a mean of 1. The draws follow the stage's name, so a stage
/// that two strategies share has the same luck in both.
pub fn vary(times: &mut [f64], stage: &str, costs: &Costs, seed: u64) {
    let mut rng = seed::stream(seed, stage, 0);
    for time in times {
        let sigma = spread(*time, costs);
        *time *= (sigma * (rng.sample::<f64, _>(StandardNormal) - sigma / 2.0)).exp();
    }
}

/// The bounds on a job's time: the model's `error`, and the luck of each stage's longest task.
pub fn range(job: Seconds, stages: &[Stage], error: Cost, costs: &Costs) -> [Seconds; 2] {
    let luck = stages.iter().map(Stage::longest_task).map(|longest| (longest.0 * spread(longest.0, costs)).powi(2));
    let sigma = (costs[error].powi(2) + luck.sum::<f64>() / job.0.powi(2).max(f64::MIN_POSITIVE)).sqrt();
    let factor = (Normal::standard().inverse_cdf(0.5 + COVERAGE / 2.0) * sigma).exp();
    [Seconds(job.0 / factor), Seconds(job.0 * factor)]
}

/// Adds an independent doubt, under which the job's time lies between `least` and `most`.
pub fn widened(times: Times, least: Seconds, most: Seconds) -> Times {
    let margin = |own: Seconds, other: Seconds| Seconds((own - times.job).0.hypot((other - times.job).0));
    Times { low: times.job - margin(times.low, least), high: times.job + margin(times.high, most), ..times }
}
