//! Arguments in, exit status out.

mod args;
mod calibrate;
mod commands;
mod console;
mod diagnose;
mod interrupt;
mod plan;
mod profile;
mod sweep;
mod verify;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::analysis::verify::SparkError;
use crate::problem::Problem;
use crate::report::SaveError;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Input(#[from] Problem),
    #[error("error: {0}\n  = help: choose another folder with --out DIR, or pass --no-files")]
    Save(#[from] SaveError),
    #[error("error: cannot write to standard output: {0}")]
    Print(io::Error),
    #[error(transparent)]
    Spark(#[from] SparkError),
    #[error("error: interrupted")]
    Interrupted,
    #[error("over budget: {}", .0.join("\nover budget: "))]
    OverBudget(Vec<String>),
}

/// Runs the process's command line. The status is 0 when done, 2 for bad input or usage, and 1 for anything else.
pub fn main() -> ExitCode {
    interrupt::watch();
    #[cfg(unix)]
    crate::memory::fit_threads_to_limit();
    let Err(failure) = commands::execute(args::Cli::parse().command) else {
        return ExitCode::SUCCESS;
    };
    console::tell(&failure);
    ExitCode::from(if matches!(failure, Failure::Input(_) | Failure::Spark(SparkError::Input(_))) { 2 } else { 1 })
}
