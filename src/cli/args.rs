//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};
use clap_complete::Shell;

use crate::input::Scale;
use crate::report::Format;
use crate::spark::Version;

const EXAMPLES: &str = "\
Examples:
  skewsim list                     See the built-in scenarios and the strategies
  skewsim run hot-key-join         Compare every strategy on one of them
  skewsim new > job.toml           Start a scenario of your own
  skewsim explain job.toml         See what AQE does with it, and why

Exit status: 0 done (even if the job would fail in Spark), 2 bad input or usage, 1 anything else.";

const RUN_EXAMPLES: &str = "\
Examples:
  skewsim run hot-key-join
  skewsim run job.toml --strategy salted --strategy salted+aqe-skew --salts 32
  skewsim run job.toml --scale 3 --num-executors 40 --conf spark.sql.shuffle.partitions=800
  skewsim run job.toml --format markdown --no-files";

const EXPLAIN_EXAMPLES: &str = "\
Examples:
  skewsim explain hot-key-join
  skewsim explain job.toml --strategy aqe-tuned
  skewsim explain job.toml --conf spark.sql.adaptive.forceOptimizeSkewedJoin=true";

const NEW_EXAMPLES: &str = "\
Examples:
  skewsim new > job.toml
  skewsim new hot-key-join > job.toml
  skewsim new --from application_1700000000000_0042 > job.toml";

/// Simulates a skewed Apache Spark job, and says which remedy works, by how much and why.
#[derive(Debug, Parser)]
#[command(name = "skewsim", version, after_help = EXAMPLES, max_term_width = 100)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Compare strategies: print the ranking, and write CSV files, charts and a report
    #[command(after_help = RUN_EXAMPLES)]
    Run {
        #[command(flatten)]
        job: JobArgs,
        #[command(flatten)]
        print: PrintArgs,
        #[command(flatten)]
        files: FileArgs,
    },
    /// Show the physical plan before and after AQE, and why each rule did or did not fire
    #[command(after_help = EXPLAIN_EXAMPLES)]
    #[command(mut_arg("out", hide), mut_arg("no_files", hide), mut_arg("no_charts", hide))]
    Explain {
        #[command(flatten)]
        job: JobArgs,
        #[command(flatten)]
        print: PrintArgs,
        // Accepted so that `explain` can stand in for `run` on any command line.
        #[command(flatten)]
        files: FileArgs,
    },
    /// Read a real run's event log: where the time went, the cause of each slow stage, and the remedies
    Diagnose(super::diagnose::DiagnoseArgs),
    /// Run strategies over a grid of salts, settings, cluster sizes, scales or skews
    #[command(after_help = super::sweep::HELP)]
    Sweep(super::sweep::SweepArgs),
    /// Find the cheapest cluster, strategy and settings that meet a deadline
    #[command(after_help = super::plan::HELP)]
    Plan(super::plan::PlanArgs),
    /// Print the machine types and example prices that `plan` uses, as a file to edit
    #[command(after_help = "Example:\n  skewsim machines > machines.toml")]
    Machines,
    /// Run the fixes on real Spark, and print predicted beside measured
    #[command(after_help = super::verify::EXAMPLES, mut_arg("no_charts", hide), mut_arg("spark_version", hide))]
    #[command(mut_arg("whole_run", hide))]
    #[command(mut_arg("strategies", |flag| flag.help("A strategy to run beside as-is; repeat for more [default: the best two]")))]
    Verify(super::verify::VerifyArgs),
    /// Fit the costs to your Spark, from a short run or from event logs
    #[command(after_help = super::calibrate::EXAMPLES, mut_arg("no_charts", hide))]
    #[command(mut_arg("out", |flag| flag.help("Write costs.toml into DIR [default: output/calibration]")))]
    Calibrate(super::calibrate::CalibrateArgs),
    /// Measure a real table's keys and rows, for use in a scenario
    Profile(super::profile::ProfileArgs),
    /// List the built-in scenarios and the strategies
    List {
        #[command(flatten)]
        print: PrintArgs,
    },
    /// Print a commented scenario to start from
    #[command(after_help = NEW_EXAMPLES)]
    New {
        /// A built-in scenario to copy, or a name for the starter
        name: Option<String>,
        /// Fit the scenario to the slowest shuffle of this event log
        #[arg(long, value_name = "LOG", value_hint = ValueHint::AnyPath)]
        from: Option<String>,
    },
    /// Print the JSON Schema of a scenario, for editors
    Schema,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(skewsim completions bash)")]
    Completions { shell: Shell },
}

#[derive(Debug, Clone, Args)]
pub(super) struct JobArgs {
    /// A scenario file, the name of a built-in scenario, or a Spark event log
    #[arg(value_hint = ValueHint::FilePath)]
    pub input: String,

    /// A strategy to try; repeat for more, and write a+b to combine two [default: all that concern the
    /// job; as-is for explain]
    #[arg(long = "strategy", value_name = "NAME", value_delimiter = ',', help_heading = "Simulation")]
    pub strategies: Vec<String>,
    /// The number of salts [default: each strategy chooses]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(allow_negative_numbers = true, help_heading = "Simulation")]
    pub salts: Option<u32>,
    /// Give the largest table, or the one named, X times the rows and files
    #[arg(long = "scale", value_name = "[TABLE=]X", allow_negative_numbers = true, help_heading = "Simulation")]
    pub scales: Vec<Scale>,
    /// The seed of every random draw
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true, help_heading = "Simulation")]
    pub seed: u64,
    /// A cost file from `skewsim calibrate` [default: the built-in costs]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Simulation")]
    pub costs: Option<PathBuf>,
    /// Take a log as that of a whole run, even if it seems to have failed or to be incomplete
    #[arg(long, help_heading = "Simulation")]
    pub whole_run: bool,

    /// A Spark setting; repeat for more
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting, help_heading = "Spark")]
    pub conf: Vec<(String, String)>,
    /// Spark settings from a file such as spark-defaults.conf
    #[arg(long, value_name = "FILE", help_heading = "Spark")]
    pub properties_file: Option<PathBuf>,
    /// Executors, each with its own processors, disks and network. With dynamic allocation, the first count
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Spark")]
    pub num_executors: Option<String>,
    /// Slots in each executor
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Spark")]
    pub executor_cores: Option<String>,
    /// Heap of each executor, such as 16g
    #[arg(long, value_name = "SIZE", help_heading = "Spark")]
    pub executor_memory: Option<String>,
    /// Whose rules and defaults apply: 3.5, 4.0 to 4.3, or 4 for the newest [default: the input's, or 4]
    #[arg(long, value_name = "VERSION", help_heading = "Spark")]
    pub spark_version: Option<Version>,
}

#[derive(Debug, Args)]
pub(super) struct PrintArgs {
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct FileArgs {
    /// Write the files directly into DIR [default: output/<name>]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub out: Option<PathBuf>,
    /// Write no files
    #[arg(long)]
    pub no_files: bool,
    /// Write the data only: no chart and no report
    #[arg(long)]
    pub no_charts: bool,
}

fn hide(flag: clap::Arg) -> clap::Arg {
    flag.hide(true)
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write KEY=VALUE, such as spark.sql.shuffle.partitions=400")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
