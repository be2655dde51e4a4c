//! A table, column or key may be called anything, and stays text in every format.

use std::fs;

use crate::{listing, read, scenario, skewsim};

const MARKUP: &str = "<script>alert(1)</script>";

/// The name and text of each file with that ending, after every command that writes files has run.
fn written(name: &str, endings: &[&str]) -> Vec<(String, String)> {
    let home = scenario(name);
    let machines = format!("currency = {name:?}\nmachines.{name:?} = {{ cores = 2, memory = \"8g\", price = 1 }}");
    fs::write(home.path().join("machines.toml"), machines).unwrap();
    for command in ["run", "sweep --vary skew=0.1,0.5 --vary salts=2,4", "plan --deadline 1m --machines machines.toml"]
    {
        skewsim(&home, &format!("{command} job.toml --out out"));
    }
    let files = listing(&home.path().join("out")).into_iter();
    let files = files.filter(|file| endings.iter().any(|ending| file.ends_with(ending)));
    files.map(|file| (file.clone(), read(&home, &format!("out/{file}")))).collect()
}

#[test]
fn markup_is_escaped_in_charts_and_pages() {
    let files = written(MARKUP, &[".svg", ".html"]);
    assert!(files.iter().any(|(_, text)| text.contains("&lt;script&gt;alert(1)")));
    for (file, text) in files {
        assert!(!text.contains("<script>alert") && !text.contains("alert(1)</script>"), "{file}");
    }
}

#[test]
fn markup_is_escaped_in_markdown() {
    let explained = ("explain".to_owned(), skewsim(&scenario(MARKUP), "explain job.toml --format markdown"));
    for (file, text) in written(MARKUP, &["report.md", "sweep.md", "plan.md"]).into_iter().chain([explained]) {
        let prose: String = text.split("```").step_by(2).collect();
        assert!(prose.contains("&lt;script&gt;") && !prose.contains("<script>"), "{file}: {text}");
    }
}

#[test]
fn no_cell_is_a_formula() {
    let files = written("=1+1", &[".csv"]);
    assert!(files.iter().any(|(_, text)| text.contains("=1+1")));
    for (file, text) in files {
        for record in csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).records() {
            assert!(record.unwrap().iter().all(|cell| !cell.starts_with(['=', '+', '@'])), "{file}");
        }
    }
}

#[test]
fn other_scripts_are_kept() {
    for (file, text) in written("北京", &["stages.csv", "result.json", "keys.svg", "timeline.svg", "plan.csv", ".html"])
    {
        assert!(text.contains("北京"), "{file}");
    }
}
