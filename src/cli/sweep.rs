//! `skewsim sweep`.

use clap::Args;

use super::Failure;
use super::args::{FileArgs, JobArgs, PrintArgs};
use super::commands::{load, save};
use super::console::{Progress, print, tell_notes};
use crate::analysis::sweep::{self, Axis};
use crate::report::SweepReport;

pub(super) const HELP: &str = "\
NAME is salts, executors, cores, memory, any modelled Spark setting, scale or scale.TABLE, skew or skew.COLUMN (the \
top key's share of the rows), or exponent or exponent.COLUMN (of a Zipf key).
VALUES is a list such as 8,64,512, or a range: 1..20, 10..100:10 or 4g..64g:x2.

Examples:
  skewsim sweep hot-key-join --vary executors=5..640:x2
  skewsim sweep hot-key-join --strategy salted --vary salts=2..256:x2
  skewsim sweep job.toml --vary skew=0..40%:5% --vary scale=1,2,4,8";

#[derive(Debug, Args)]
pub(super) struct SweepArgs {
    /// What to vary, and its values; repeat for a grid
    #[arg(long, value_name = "NAME=VALUES", required = true)]
    vary: Vec<String>,
    #[command(flatten)]
    job: JobArgs,
    /// So that one `--vary` can take several axes, and still not swallow an input that follows it.
    #[arg(hide = true)]
    further: Vec<String>,
    #[command(flatten)]
    print: PrintArgs,
    #[command(flatten)]
    files: FileArgs,
}

pub(super) fn execute(args: SweepArgs) -> Result<(), Failure> {
    let axes = args.vary.iter().chain(&args.further).map(|text| text.parse::<Axis>());
    let axes = axes.collect::<Result<_, _>>().map_err(|problem| problem.within("--vary"))?;
    let (job, options) = load(args.job)?;
    let progress = Progress::new("points");
    let sweep = sweep::sweep(&job, axes, &options, &|done, total| progress.tell(done, total))?;
    tell_notes(&sweep.notes);
    let report = SweepReport(&sweep);
    print(|out| report.print(args.print.format, out))?;
    save(args.files, &sweep.name, |folder, charts, stop| report.save(folder, charts, stop))
}
