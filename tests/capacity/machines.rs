//! The file of machine types, and the clusters that it makes.

use std::path::Path;

use skewsim::analysis::capacity::Market;
use skewsim::input::Machines;
use skewsim::units::{Bytes, Seconds};

use crate::{JOIN, job};

const VERSION_1: &str = include_str!("machines-v1.toml");

pub fn small_market() -> Machines {
    Machines::from_toml(VERSION_1, Path::new("machines.toml")).unwrap()
}

#[test]
fn version_1_is_read() {
    let machines = small_market();
    assert_eq!((machines.example, &*machines.currency, machines.startup), (false, "EUR", Seconds(30.0)));
    assert_eq!((machines.losses_per_hour, machines.replacement), (0.2, Seconds(90.0)));
    let types =
        machines.types.iter().map(|own| (&*own.name, own.cores, own.memory, own.price, own.spot_price, own.most));
    let expected = [("small", 4, Bytes::gib(16), 0.2, Some(0.06), 20), ("roomy", 8, Bytes::gib(64), 0.47, None, 10)];
    assert_eq!(Vec::from_iter(types), expected);
}

#[test]
fn the_built_in_prices_say_that_they_are_examples() {
    assert!(Machines::example().example);
    assert!(crate::json("plan hot-sum --deadline 1h")["verdict"].as_str().unwrap().contains("at example prices"));
}

#[test]
fn a_bad_file_names_the_cause() {
    for (good, bad, cause) in [
        ("version = 1", "version = 2\nnovel = 1", "only version 1"),
        ("price = 0.2", "price = 0", "above zero"),
        ("price = 0.2", "price = \"$0.20\"", "expected a number"),
        ("price = 0.2", "prise = 0.2", "did you mean `price`"),
        ("memory = \"16g\"", "memory = 16", "give a unit"),
        ("cores = 4", "cores = 0.5", "whole number"),
        ("startup = \"30s\"", "startup = \"soon\"", "not a duration"),
        (VERSION_1, "", "[machines.NAME]"),
    ] {
        let problem = Machines::from_toml(&VERSION_1.replacen(good, bad, 1), Path::new("machines.toml")).unwrap_err();
        assert!(problem.to_string().contains(cause) && problem.to_string().contains("machines.toml"), "{problem}");
    }
}

#[test]
fn executors_and_their_overhead_fit_their_machine() {
    let (machines, job) = (small_market(), job(JOIN, 0.0));
    let market = Market::new(&machines, &job).unwrap();
    let shapes = market.shapes.iter().map(|shape| (shape.executors, shape.cores, shape.memory.0 >> 30));
    assert_eq!(Vec::from_iter(shapes), [(1, 4, 13), (1, 8, 52), (2, 4, 26)]);
}

#[test]
fn a_run_costs_its_machines_and_the_drivers_for_its_time_and_the_start() {
    let (machines, job) = (small_market(), job(JOIN, 0.0));
    let market = Market::new(&machines, &job).unwrap();
    let cluster = market.cluster(&market.shapes[1], 10);
    assert!((market.cost(cluster.price, Seconds(1770.0)) - (10.0 * 0.47 + 0.2) / 2.0).abs() < 1e-12);
}
