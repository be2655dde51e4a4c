//! `skewsim plan`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::Failure;
use super::args::{FileArgs, JobArgs, PrintArgs};
use super::commands::{load, save};
use super::console::{Progress, print, tell_notes};
use crate::analysis::capacity::{self, Goal};
use crate::input::Machines;
use crate::report::PlanReport;
use crate::units::Seconds;

pub(super) const HELP: &str = "\
Examples:
  skewsim plan hot-key-join --deadline 5m
  skewsim plan job.toml --scale 3 --deadline 30m --growth 4%/month
  skewsim machines > machines.toml
  skewsim plan job.toml --budget 12.50 --machines machines.toml";

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("goal").args(["deadline", "budget"]).required(true).multiple(true))]
pub(super) struct PlanArgs {
    /// Find the cheapest choice that ends within this time, such as 30m
    #[arg(long, value_name = "TIME", value_parser = deadline, allow_hyphen_values = true)]
    deadline: Option<Seconds>,
    /// The most that one run may cost. Without a deadline, find the fastest choice within it
    #[arg(long, value_name = "AMOUNT", value_parser = positive, allow_hyphen_values = true)]
    budget: Option<f64>,
    /// The percentage of runs that must meet the deadline
    #[arg(long, value_name = "P", default_value = "90", value_parser = percentile)]
    percentile: f64,
    /// Machine types and prices, as `skewsim machines` prints them [default: example prices]
    #[arg(long, value_name = "FILE")]
    machines: Option<PathBuf>,
    /// For the cost of a month [default: 30, or a stream's micro-batches]
    #[arg(long, value_name = "N", value_parser = positive)]
    runs_per_month: Option<f64>,
    /// How fast the data grows, such as 4%/month or 3x/year, to say in which month each limit is reached
    #[arg(long, value_name = "RATE", value_parser = monthly_growth)]
    growth: Option<f64>,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    print: PrintArgs,
    #[command(flatten)]
    files: FileArgs,
}

pub(super) fn execute(args: PlanArgs) -> Result<(), Failure> {
    let machines = args.machines.as_deref().map_or_else(|| Ok(Machines::example()), Machines::read)?;
    let goal = Goal { deadline: args.deadline, budget: args.budget, percentile: args.percentile };
    let (input, properties, conf) = (input(&args.job), args.job.properties_file.clone(), args.job.conf.clone());
    let (job, options) = load(args.job)?;
    let progress = Progress::new("choices");
    let plan = capacity::plan(&job, &machines, goal, &options, &|done, total| progress.tell(done, total))?;
    tell_notes(&plan.notes);

    // A setting that the model ignores may hold a password, and a report is made to be handed on.
    let modelled = conf.iter().filter(|(name, _)| !job.conf.ignored.contains(name));
    // Spark refuses some sizes that are read here, such as `1.5g`.
    let spelt = job.conf.spelt();
    let flag = |(name, value): &(String, String)| {
        let own = spelt.iter().find(|(own, _)| own == name && value.trim().starts_with(|c: char| c.is_ascii_digit()));
        ("--conf", format!("{name}={}", own.map_or(value, |(_, spelt)| spelt)))
    };
    let flags = (properties.iter().map(|file| ("--properties-file", file.display().to_string())))
        .chain(modelled.map(flag))
        .collect();
    let runs_per_month = args.runs_per_month.unwrap_or(plan.usual_runs_per_month());
    let report = PlanReport { plan: &plan, runs_per_month, monthly_growth: args.growth, input, flags };
    print(|out| report.print(args.print.format, out))?;
    save(args.files, &plan.name, |folder, charts, stop| report.save(folder, charts, stop))
}

/// What `run` needs to load and simulate the same job, apart from Spark's settings.
fn input(job: &JobArgs) -> Vec<String> {
    let JobArgs { input, salts, scales, seed, costs, spark_version, .. } = job;
    // An address may hold a password or a token.
    let input = if input.contains("://") && input.contains(['@', '?']) { "LOG" } else { input };
    let scales = scales.iter().map(|scale| match &scale.table {
        Some(table) => ("--scale", format!("{table}={}", scale.factor)),
        None => ("--scale", scale.factor.to_string()),
    });
    let others = [
        salts.map(|salts| ("--salts", salts.to_string())),
        costs.as_ref().map(|file| ("--costs", file.display().to_string())),
        (*seed != 0).then(|| ("--seed", seed.to_string())),
        spark_version.map(|version| ("--spark-version", version.to_string())),
    ];
    let flags = scales.chain(others.into_iter().flatten()).flat_map(|(flag, value)| [flag.to_owned(), value]);
    [input.to_owned()].into_iter().chain(flags).chain(job.whole_run.then(|| "--whole-run".to_owned())).collect()
}

fn deadline(text: &str) -> Result<Seconds, String> {
    // `30` could as well mean minutes as seconds.
    if text.trim().parse::<f64>().is_ok() {
        return Err("give a unit, as in `90s`, `30m` or `1.5h`".to_owned());
    }
    Some(text.parse()?).filter(|time: &Seconds| time.0 > 0.0).ok_or_else(|| "it must be above zero".to_owned())
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_matches([' ', '$', '€', '£', '¥']).parse().ok();
    number.filter(|number: &f64| (1e-9..1e15).contains(number)).ok_or("write a number above zero, such as `12.50`")
}

fn percentile(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_start_matches(['p', 'P']).trim_end_matches('%').parse().ok();
    number.filter(|number| (1.0..=99.9).contains(number)).ok_or("write a percentage from 1 to 99.9, such as `95`")
}

/// The factor for one month.
fn monthly_growth(text: &str) -> Result<f64, &'static str> {
    const FORMS: &str = "write a rise and its period, such as `4%/month`, `60%/year` or `3x/year`";
    let text = text.to_lowercase().replace(' ', "");
    let (rise, months) = match text.split_once('/').ok_or(FORMS)? {
        (rise, "week") => (rise, 7.0 / 30.0),
        (rise, "month" | "mo") => (rise, 1.0),
        (rise, "quarter") => (rise, 3.0),
        (rise, "year" | "yr") => (rise, 12.0),
        _ => return Err(FORMS),
    };
    let factor = match (rise.strip_suffix('%'), rise.strip_suffix(['x', '×'])) {
        (Some(percent), _) => 1.0 + positive(percent)? / 100.0,
        (_, Some(factor)) => positive(factor)?,
        _ => return Err(FORMS),
    };
    if factor > 1.0 { Ok(factor.powf(1.0 / months)) } else { Err(FORMS) }
}
