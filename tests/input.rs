//! Scenarios, histograms and command-line changes, as users write them.

use skewsim::input::{self, Changes};

#[test]
fn every_recorded_scenario_loads() {
    for folder in ["tests/data/truth", "tests/data/recorded", "/tmp/probes", "/work/shared"] {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|ending| ending == "toml") {
                input::load(path.to_str().unwrap(), &Changes::default()).unwrap_or_else(|problem| panic!("{problem}"));
            }
        }
    }
}
