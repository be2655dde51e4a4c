//! `skewsim diagnose`.

use clap::{Args, ValueHint};

use super::Failure;
use super::args::{FileArgs, PrintArgs};
use super::commands::save;
use super::console::{print, tell};
use crate::analysis::diagnosis::{Budget, Diagnosis, Review};
use crate::eventlog;
use crate::problem::Problem;
use crate::report::DiagnosisReport;

const EXAMPLES: &str = "\
Examples:
  skewsim diagnose application_1700000000000_0042.zstd
  skewsim diagnose http://history.example.com:18080/history/application_1700000000000_0042
  skewsim diagnose before.zstd after.zstd
  skewsim diagnose nightly.zstd --fail-on skew,time=30m --no-files";

const FAIL_ON: &str = "\
Exit with status 1 if a budget is broken; repeat for more. Of two logs, the second is judged.

A cause: any, skew, skewed-bytes, skewed-records, join-explosion, few-partitions, tiny-tasks, spill, gc, fetch-wait, \
slow-host, failures or straggler.

A trap: column-loop, python-udf, wide-scan, small-files, file-listing, small-writes, huge-group, global-window, \
nested-loop, jdbc-one-task, jdbc-bounds, jdbc-writes, state-partitions or backlog.

A limit: time=30m, job-time=20m, task-time=8h, longest-task=5m, shuffle=500g, spill=10g or, with two logs, slower=10%.";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("out", |out| out.help("Write the files directly into DIR [default: output/<name>-diagnosis]")))]
pub(super) struct DiagnoseArgs {
    /// An event log: a file, a directory, a History Server URL, or - for standard input. Two are compared
    #[arg(required = true, value_name = "LOG", value_hint = ValueHint::AnyPath)]
    logs: Vec<String>,
    /// Exit with status 1 on a cause such as skew, or past a limit such as time=30m
    #[arg(long, value_name = "BUDGET", value_delimiter = ',', long_help = FAIL_ON)]
    fail_on: Vec<String>,
    /// Take a log as that of a whole run, even if it seems to have failed or to be incomplete
    #[arg(long)]
    whole_run: bool,
    #[command(flatten)]
    print: PrintArgs,
    #[command(flatten)]
    files: FileArgs,
}

pub(super) fn diagnose(args: DiagnoseArgs) -> Result<(), Failure> {
    let budgets: Vec<Budget> = args.fail_on.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
    if args.logs.len() != 2 && budgets.iter().any(Budget::needs_two_logs) {
        return Err(Problem::new("--fail-on: `slower` needs two logs").hint("give the baseline first").into());
    }
    let (mut logs, mut runs) = (Vec::new(), Vec::new());
    for (at, source) in args.logs.iter().enumerate() {
        let application = eventlog::Application { is_taken_as_whole: args.whole_run, ..eventlog::read(source)? };
        let diagnosis = Diagnosis::new(&eventlog::name(source), &application);
        // A baseline needs no remedies, and a list of many logs has no room for them.
        let is_in_focus = args.logs.len() <= 2 && at + 1 == args.logs.len();
        let diagnosis = if is_in_focus { diagnosis.with_remedies(&application) } else { diagnosis };
        diagnosis.notes.iter().for_each(|note| tell(format_args!("note: {}: {note}", diagnosis.name)));
        logs.push(diagnosis);
        runs.extend((!args.files.no_files).then(|| application.run()));
    }

    let review = Review::new(logs);
    let report = DiagnosisReport(&review);
    print(|out| report.print(args.print.format, out))?;
    let name = format!("{}-diagnosis", review.name());
    save(args.files, &name, |folder, charts, stop| report.save(&review.comparison(runs), folder, charts, stop))?;
    let breaches: Vec<String> = budgets.iter().flat_map(|budget| budget.breaches(&review)).collect();
    if breaches.is_empty() { Ok(()) } else { Err(Failure::OverBudget(breaches)) }
}
