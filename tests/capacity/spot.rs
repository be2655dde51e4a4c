//! What spot machines save, and what their losses cost.

use skewsim::analysis::capacity::{Choice, Spot};
use skewsim::input::Machines;

use crate::machines::small_market;
use crate::plan::{by, planned};
use crate::{JOIN, WINDOW, job};

fn on_spot(step: &str, hot: f64, losses_per_hour: f64) -> (Choice, Spot) {
    let mut machines = Machines { losses_per_hour, ..small_market() };
    machines.types.truncate(1);
    let plan = planned(&job(step, hot), &machines, by(100.0), &["as-is"]);
    (plan.answers[0].choice.clone(), plan.spot.unwrap().unwrap())
}

#[test]
fn without_losses_only_the_price_changes() {
    let (choice, spot) = on_spot(JOIN, 0.0, 0.0);
    let machines = f64::from(choice.cluster.machines);
    assert!((spot.cost / choice.cost - (0.2 + 0.06 * machines) / (0.2 + 0.2 * machines)).abs() < 1e-9);
    assert!(spot.disturbed == 0.0 && (spot.times[1].1.0 / choice.time.0 - 1.0).abs() < 0.005);
}

#[test]
fn more_losses_take_longer_and_cost_more() {
    let [(choice, rare), (_, frequent)] = [0.05, 3.0].map(|rate| on_spot(JOIN, 0.0, rate));
    let hours = f64::from(choice.cluster.machines) * choice.figures.times.wall.0 / 3600.0;
    assert!((rare.disturbed - (1.0 - (-0.05 * hours).exp())).abs() < 1e-9);
    assert!(frequent.cost > rare.cost && frequent.in_time < rare.in_time);
    assert!(rare.times.iter().zip(&frequent.times).all(|(rare, frequent)| rare.1 < frequent.1));
}

#[test]
fn a_straggler_that_starts_again_makes_a_long_tail() {
    let [(_, calm), (_, stormy)] = [0.0, 1.0].map(|rate| on_spot(WINDOW, 0.4, rate));
    let [median, _, worst] = [0, 1, 2].map(|at| stormy.times[at].1.0 / calm.times[at].1.0);
    assert!(median < 1.15 && worst > 1.2, "{median} and {worst}");
}

#[test]
fn a_machine_with_no_spot_price_has_no_estimate() {
    let mut machines = small_market();
    machines.types.remove(0);
    let plan = planned(&job(JOIN, 0.0), &machines, by(100.0), &["as-is"]);
    assert_eq!(plan.spot, Some(Err("roomy has no spot price".to_owned())));
}
