//! Imports point down the layers.

use std::fs;
use std::path::Path;

/// From the bottom up. A module may use only those before it.
const LAYERS: &[&str] = &[
    "memory", "problem", "seed", "units", "stats", "spark", "keys", "workload", "run", "data", "sim", "eventlog",
    "fit", "codegen", "profile", "strategy", "input", "analysis", "report", "cli", "lib", "main",
];

fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|ending| ending == "rs") => fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

#[test]
fn no_module_uses_one_above_it() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let layer = LAYERS.iter().position(|&layer| layer == name).unwrap_or_else(|| panic!("`{name}` has no layer"));
        let text = source(&path);
        for above in &LAYERS[layer + 1..] {
            assert!(!text.contains(&format!("crate::{above}::")), "`{name}` uses `{above}`");
        }
    }
}
