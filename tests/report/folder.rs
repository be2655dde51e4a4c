//! A folder of results is whole and current, and other people's files in it are safe.

use std::sync::atomic::AtomicBool;
use std::{fs, thread};

use skewsim::analysis::{Options, compare};
use skewsim::input::{self, Changes};
use skewsim::report::Report;

use crate::{listing, read, scenario, skewsim};

const DATA: [&str; 4] = ["result.json", "stages.csv", "summary.csv", "tasks.csv"];
const CHARTS: [&str; 5] = ["keys", "partitions", "strategies", "task-times", "timeline"];

#[test]
fn run_writes_its_data_five_charts_and_a_report() {
    let home = scenario("orders");
    skewsim(&home, "run job.toml");
    let folder = home.path().join("output/job");
    assert!(DATA.iter().all(|name| folder.join(name).is_file()));
    let page = read(&home, "output/job/report.html");
    let [answer, chart, assumptions] = [" wins: ", "<figure>", "<h2>Assumptions"].map(|part| page.find(part).unwrap());
    assert!(answer < page.find("<table>").unwrap() && answer < chart && chart < assumptions);
    assert_eq!(page.matches("<figure>").count(), CHARTS.len());
    for chart in CHARTS {
        assert!(read(&home, "output/job/report.md").contains(&format!("]({chart}.png)")), "{chart}");
        assert!(read(&home, &format!("output/job/{chart}.svg")).starts_with("<svg"), "{chart}");
        assert!(fs::read(folder.join(format!("{chart}.png"))).unwrap().starts_with(b"\x89PNG"), "{chart}");
    }
}

#[test]
fn run_sweep_and_plan_share_a_folder_and_each_clears_only_its_own() {
    let home = scenario("orders");
    for command in ["run", "plan --deadline 1m", "sweep --vary salts=2,4 --vary cores=1,2"] {
        skewsim(&home, &format!("{command} job.toml"));
    }
    let before = listing(&home.path().join("output/job"));
    assert!(
        ["report.html", "plan.html", "sweep.html", "plan.csv", "sweep.csv"]
            .iter()
            .all(|name| before.contains(&name.to_string()))
    );
    skewsim(&home, "sweep job.toml --vary salts=2,4");
    let after = listing(&home.path().join("output/job"));
    assert_eq!(Vec::from_iter(before.iter().filter(|name| !after.contains(name))), ["sweep-map.png", "sweep-map.svg"]);
}

#[test]
fn no_files_writes_nothing() {
    let home = scenario("orders");
    skewsim(&home, "run job.toml --no-files");
    assert_eq!(listing(home.path()), ["job.toml", "keys.csv"]);
}

#[test]
fn charts_of_an_earlier_run_do_not_outlive_it() {
    let home = scenario("orders");
    skewsim(&home, "run job.toml --out out");
    skewsim(&home, "run job.toml --out out --no-charts --strategy naive");
    let left = listing(&home.path().join("out"));
    assert!(left.iter().all(|name| name.ends_with(".csv") || name.ends_with(".json") || name.starts_with("fix")));
    assert_eq!(read(&home, "out/summary.csv").lines().count(), 3);
}

#[test]
fn no_foreign_or_edited_file_is_lost() {
    let home = scenario("orders");
    skewsim(&home, "run job.toml --out out");
    for name in ["notes.txt", "summary.csv", "keys.svg"] {
        fs::write(home.path().join("out").join(name), "mine").unwrap();
    }
    skewsim(&home, "run job.toml --out out --no-charts");
    for name in ["notes.txt", "summary.csv.bak", "keys.svg"] {
        assert_eq!(read(&home, &format!("out/{name}")), "mine");
    }
    assert!(read(&home, "out/summary.csv").starts_with("strategy,status"));
}

#[test]
fn an_interrupt_leaves_the_earlier_results_as_they_were() {
    let home = scenario("orders");
    skewsim(&home, "run job.toml --out out");
    let folder = home.path().join("out");
    let before = (listing(&folder), read(&home, "out/tasks.csv"));
    let job = input::load("hot-sum", &Changes::default()).unwrap();
    let comparison = compare(&job, &Options::default()).unwrap();
    assert!(Report::new(&comparison).save(&folder, true, &AtomicBool::new(true)).is_err());
    assert_eq!((listing(&folder), read(&home, "out/tasks.csv")), before);
}

#[test]
fn charts_and_the_page_stay_small_at_a_hundred_thousand_tasks() {
    let home = scenario("orders");
    skewsim(&home, "run job.toml --out out --scale 6250 --num-executors 500 --strategy aqe-tuned");
    assert!(read(&home, "out/tasks.csv").lines().count() > 200_000);
    assert!(read(&home, "out/report.html").len() < 5_000_000);
    for file in CHARTS.iter().flat_map(|chart| ["svg", "png"].map(|format| format!("out/{chart}.{format}"))) {
        assert!(fs::metadata(home.path().join(&file)).unwrap().len() < 400_000, "{file}");
    }
}

#[test]
fn runs_into_one_folder_at_once_leave_one_whole_result() {
    let home = scenario("orders");
    let run = |seed: u32, out: &str| skewsim(&home, &format!("run job.toml --no-charts --seed {seed} --out {out}"));
    let contents = |out: &str| DATA.map(|name| read(&home, &format!("{out}/{name}")));
    let alone = [1, 2, 3, 4].map(|seed| (run(seed, "alone"), contents("alone")).1);
    for _ in 0..8 {
        thread::scope(|scope| (1..=4).for_each(|seed| drop(scope.spawn(move || run(seed, "shared")))));
        assert_eq!(listing(&home.path().join("shared")), listing(&home.path().join("alone")));
        assert!(alone.contains(&contents("shared")));
    }
}
