//! Times each analysis through the library, with no process to start and nothing to print.
//!
//! `cargo bench --bench library -- JOB LOG TABLE KEY`; without arguments, it takes small inputs from the repository.

use std::hint::black_box;
use std::time::Instant;

use skewsim::analysis::capacity::{self, Goal};
use skewsim::analysis::diagnosis::Diagnosis;
use skewsim::analysis::{Options, compare, sweep};
use skewsim::eventlog;
use skewsim::input::{self, Changes, Machines};
use skewsim::problem::Problem;
use skewsim::profile::{self, Request};
use skewsim::units::{Bytes, Seconds};

const SMALL: [&str; 4] =
    ["hot-key-join", "tests/data/logs/spill.zstd", "tests/data/profile/pandas/default.csv", "number"];
const RUNS: usize = 3;

fn time<T>(what: &str, work: impl Fn() -> Result<T, Problem>) -> Result<(), Problem> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        black_box(work()?);
        times.push(start.elapsed());
    }
    times.sort();
    println!("{what:10} {:8.1} ms", times[RUNS / 2].as_secs_f64() * 1e3);
    Ok(())
}

fn main() -> Result<(), Problem> {
    let given: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [job, log, table, key] = std::array::from_fn(|at| given.get(at).map_or(SMALL[at], String::as_str));
    let (load, options) = (|| input::load(job, &Changes::default()), Options::default());
    time("run", || compare(&load()?, &options))?;
    time("sweep", || sweep::sweep(&load()?, vec!["executors=5..40:5".parse()?], &options, &|_, _| {}))?;
    let goal = Goal { deadline: Some(Seconds(1800.0)), budget: None, percentile: 90.0 };
    time("plan", || capacity::plan(&load()?, &Machines::example(), goal, &options, &|_, _| {}))?;
    time("diagnose", || {
        eventlog::read(log).map(|application| Diagnosis::new(log, &application).with_remedies(&application))
    })?;
    let request = Request {
        name: "table".to_owned(),
        paths: vec![table.into()],
        keys: vec![key.parse()?],
        types: Vec::new(),
        top: 1000,
        memory: Bytes::mib(256),
        hide_values: false,
        delimiter: None,
        null: None,
    };
    time("profile", || profile::measure(&request, &()))
}
