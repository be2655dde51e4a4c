//! `skewsim calibrate`.

use clap::{Args, ValueHint};

use super::Failure;
use super::args::{FileArgs, PrintArgs};
use super::commands::save;
use super::console::{print, tell};
use super::verify::SparkArgs;
use crate::analysis::calibrate::{self, Calibration};
use crate::analysis::verify::{Spark, Watch};
use crate::eventlog::Application;
use crate::problem::Problem;
use crate::spark::Conf;
use crate::units::Bytes;
use crate::{eventlog, report};

pub(super) const EXAMPLES: &str = "\
Examples:
  skewsim calibrate
  skewsim calibrate --master yarn --data-dir hdfs:///tmp --num-executors 4 --executor-cores 4
  skewsim calibrate logs/application_*
  skewsim run job.toml --costs output/calibration/costs.toml";

/// The probes grow with the slots, so a large machine is not filled unless it is asked for.
const LOCAL_CORES: u32 = 8;
const CLUSTER: (u32, u32) = (2, 2);
const HEAP_PER_CORE: Bytes = Bytes::gib(3);

#[derive(Debug, Args)]
pub(super) struct CalibrateArgs {
    /// Event logs of the cluster's jobs [default: run probes on Spark for a few minutes]
    #[arg(value_name = "LOG", value_hint = ValueHint::AnyPath, conflicts_with_all = ["SparkArgs", "ClusterArgs"])]
    logs: Vec<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    spark: SparkArgs,
    #[command(flatten)]
    print: PrintArgs,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Real Spark")]
struct ClusterArgs {
    /// The executors to ask a cluster for [default: 2]
    #[arg(long, value_name = "N", requires = "master", value_parser = clap::value_parser!(u32).range(1..=100))]
    num_executors: Option<u32>,
    /// Slots in each executor [default: 2, or in local mode the processors, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=128))]
    executor_cores: Option<u32>,
    /// Heap of each executor [default: 3g for each core]
    #[arg(long, value_name = "SIZE")]
    executor_memory: Option<String>,
}

pub(super) fn run(args: CalibrateArgs) -> Result<(), Failure> {
    let calibration = match args.logs.is_empty() {
        true => probe(args.cluster, args.spark)?,
        false => calibrate::from_logs(args.logs.iter().map(|log| read(log)))?,
    };
    print(|out| report::print_calibration(&calibration, args.print.format, out))?;
    let mut written = None;
    save(args.files, "calibration", |folder, _, stop| {
        written = Some(folder.join(report::COST_FILE));
        report::save_calibration(&calibration, folder, stop)
    })?;
    if let Some(path) = written {
        tell(format_args!("use them with --costs {}", path.display()));
    }
    Ok(())
}

fn read(log: &str) -> Result<Application, Problem> {
    let application = eventlog::read(log)?;
    if let Some(shortfall) = application.shortfall() {
        tell(format_args!("note: {}: {shortfall}; only the stages that succeeded are used", eventlog::name(log)));
    }
    Ok(application)
}

fn probe(asked: ClusterArgs, spark: SparkArgs) -> Result<Calibration, Failure> {
    let mut conf = Conf::default();
    if let Some(memory) = &asked.executor_memory {
        conf.set("spark.executor.memory", memory).map_err(|problem| problem.within("--executor-memory"))?;
    }
    let runs = spark.runs;
    let spark = Spark::find(spark.connection(None, &[]))?;
    let machine = spark.machine(asked.executor_cores.unwrap_or(LOCAL_CORES));
    (conf.executors, conf.executor_cores) = match machine {
        Some(machine) => (1, machine.cores),
        None => (asked.num_executors.unwrap_or(CLUSTER.0), asked.executor_cores.unwrap_or(CLUSTER.1)),
    };
    if asked.executor_memory.is_none() {
        let heap = Bytes(HEAP_PER_CORE.0 * u64::from(conf.executor_cores));
        conf.executor_memory = machine.map_or(heap, |machine| heap.min(machine.heap));
    }
    conf.move_to(spark.version);
    let stop = super::interrupt::defer();
    Ok(calibrate::from_probes(&spark, &conf, runs, Watch { progress: &|step| tell(step), stop })?)
}
