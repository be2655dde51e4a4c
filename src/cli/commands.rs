//! What each command does.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::CommandFactory;

use super::Failure;
use super::args::{Cli, Command, FileArgs, JobArgs};
use super::console::{print, tell, tell_notes};
use crate::analysis::{self, Comparison, Options};
use crate::input::{self, Changes};
use crate::problem::Problem;
use crate::report::{BASELINE, Catalogue, Entry, Format, Report, SaveError, Saved, folder_name};
use crate::sim::costs::CostTable;
use crate::strategy;
use crate::units::counted;
use crate::workload::Workload;

pub(super) fn execute(command: Command) -> Result<(), Failure> {
    match command {
        Command::Run { job, print, files } => run(job, print.format, files),
        Command::Explain { job, print, files } => explain(job, print.format, &files),
        Command::Diagnose(args) => super::diagnose::diagnose(args),
        Command::Sweep(args) => super::sweep::execute(args),
        Command::Plan(args) => super::plan::execute(args),
        Command::Profile(args) => super::profile::profile(args),
        Command::Machines => print(|out| out.write_all(input::EXAMPLE_MACHINES.as_bytes())),
        Command::Verify(args) => super::verify::run(args),
        Command::Calibrate(args) => super::calibrate::run(args),
        Command::List { print: args } => print(|out| catalogue().print(args.format, out)),
        Command::New { name, from } => {
            let name = name.as_deref();
            let (scenario, notes) = match from {
                Some(log) => input::scenario_from_log(&log, name)?,
                None => (input::starter(name)?, Vec::new()),
            };
            tell_notes(&notes);
            print(|out| out.write_all(scenario.as_bytes()))
        }
        Command::Schema => print(|out| writeln!(out, "{}", input::schema().trim_end())),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skewsim", &mut script);
            print(|out| out.write_all(&script))
        }
    }
}

fn run(job: JobArgs, format: Format, files: FileArgs) -> Result<(), Failure> {
    let comparison = compare(job)?;
    let report = Report::new(&comparison);
    print(|out| report.print_ranking(format, out))?;
    save(files, &comparison.name, |folder, charts, stop| report.save(folder, charts, stop))
}

/// Has `write` save a command's files where the flags say, and tells the user what it did.
pub(super) fn save(
    files: FileArgs,
    name: &str,
    write: impl FnOnce(&Path, bool, &AtomicBool) -> Result<Saved, SaveError>,
) -> Result<(), Failure> {
    if files.no_files {
        return Ok(());
    }
    let folder = files.out.unwrap_or_else(|| Path::new("output").join(folder_name(name)));
    let interrupted = super::interrupt::defer();
    let saved = write(&folder, !files.no_charts, interrupted);
    if interrupted.load(Ordering::Relaxed) {
        return Err(Failure::Interrupted);
    }
    let saved = saved?;
    for path in &saved.set_aside {
        tell(format_args!("note: a file that skewsim did not write was in the way, and is now {}", path.display()));
    }
    tell(format_args!("wrote {} to {}", counted(saved.files.len(), "file"), folder.display()));
    Ok(())
}

fn explain(mut job: JobArgs, format: Format, files: &FileArgs) -> Result<(), Failure> {
    if files.out.is_some() {
        tell("note: `explain` writes no files, so --out has no effect");
    }
    if job.strategies.is_empty() {
        job.strategies.push(BASELINE.to_owned());
    }
    let wants_baseline = job.strategies.iter().any(|name| name == BASELINE);
    let comparison = compare(job)?;
    let report = Report::new(&comparison);
    let report = if wants_baseline || comparison.outcomes.len() == 1 { report } else { report.without_baseline() };
    print(|out| report.print_explanation(format, out))
}

fn compare(job: JobArgs) -> Result<Comparison, Problem> {
    let (job, options) = load(job)?;
    let comparison = analysis::compare(&job, &options)?;
    tell_notes(&comparison.notes);
    Ok(comparison)
}

pub(super) fn load(job: JobArgs) -> Result<(Workload, Options), Problem> {
    let changes = Changes {
        spark_version: job.spark_version,
        whole_run: job.whole_run,
        properties_file: job.properties_file,
        conf: job.conf,
        executors: job.num_executors,
        executor_cores: job.executor_cores,
        executor_memory: job.executor_memory,
        scales: job.scales,
    };
    let mut costs = input::load_costs(job.costs.as_deref())?;
    let loaded = input::load(&job.input, &changes)?;
    if loaded.log.is_some() {
        if job.costs.is_some() {
            tell("note: a log's own task times give its costs, so --costs has no effect");
        }
        costs = CostTable::of_log();
    }
    Ok((loaded, Options { strategies: job.strategies, salts: job.salts, seed: job.seed, costs }))
}

fn catalogue() -> Catalogue {
    let entry = |name: &str, summary: &str| Entry { name: name.to_owned(), summary: summary.to_owned() };
    Catalogue {
        scenarios: input::BUILT_INS.iter().map(|scenario| entry(scenario.name, scenario.summary())).collect(),
        strategies: strategy::ALL.iter().map(|strategy| entry(strategy.name(), strategy.summary())).collect(),
    }
}
