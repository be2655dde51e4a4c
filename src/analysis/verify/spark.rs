//! Real Spark, reached through PySpark and `driver.py`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Machine;
use super::experiment::{self, Experiment, Measurement, Timing};
use crate::problem::Problem;
use crate::spark::Version;
use crate::units::Bytes;

const DRIVER: &str = include_str!("driver.py");
const INSTALL: &str = "install it with `pip install pyspark`, and Java 17 or later; \
                       name another interpreter with --python PATH, or set SPARK_HOME";
/// How much of Spark's own log an error shows.
const LOG_LINES: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum SparkError {
    #[error(transparent)]
    Input(#[from] Problem),
    /// Spark is missing, or stopped.
    #[error(transparent)]
    Failed(Problem),
    #[error("error: interrupted")]
    Interrupted,
}

impl From<io::Error> for SparkError {
    fn from(error: io::Error) -> Self {
        Self::Failed(Problem::new(format!("cannot keep Spark's working files: {error}")))
    }
}

/// How to reach Spark.
#[derive(Debug, Clone, Default)]
pub struct Connection {
    pub python: PathBuf,
    /// `None` is local mode.
    pub master: Option<String>,
    /// A folder that every executor can write, as a path or a URI. Local mode needs none.
    pub data: Option<String>,
    /// Further arguments of spark-submit.
    pub submit: Vec<String>,
    /// Where to leave a copy of the event logs.
    pub keep_logs: Option<PathBuf>,
}

/// What a caller sees of a long run, and how it stops one.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub progress: &'a dyn Fn(&str),
    pub stop: &'a AtomicBool,
}

#[derive(Debug, Clone)]
pub struct Spark {
    connection: Connection,
    /// Such as `4.0.1`.
    pub release: String,
    pub version: Version,
    memory: Bytes,
}

#[derive(Deserialize)]
struct Installation {
    version: String,
    memory: Bytes,
}

impl Connection {
    /// The threads of local mode, with `None` for as many as suit; or `None` on a cluster.
    fn threads(&self) -> Result<Option<Option<u32>>, Problem> {
        let Some(master) = self.master.as_deref() else { return Ok(Some(None)) };
        let wrong =
            || Problem::new(format!("`{master}` is not a master")).hint("write one such as `local[4]` or `yarn`");
        match master.strip_prefix("local[").map(|rest| rest.trim_end_matches(']')) {
            None => Ok((master == "local").then_some(Some(1))),
            Some("*") => Ok(Some(Some(processors()))),
            Some(threads) => {
                threads.parse().ok().filter(|n| (1..=1024).contains(n)).map(|n| Some(Some(n))).ok_or_else(wrong)
            }
        }
    }

    fn check(&self) -> Result<(), Problem> {
        let own = ["--master", "--num-executors", "--executor-cores", "--executor-memory", "--deploy-mode"];
        if let Some(flag) = own.iter().find(|flag| self.submit.iter().any(|word| word.split('=').next() == Some(flag)))
        {
            return Err(Problem::new(format!("`{flag}` cannot go to spark-submit unseen"))
                .hint("give the master and the executors before `--`; the driver always runs on this machine"));
        }
        if self.threads()?.is_none() && self.data.is_none() {
            return Err(Problem::new("a cluster needs a place for the generated tables")
                .hint("name a folder that every executor can write, as in --data-dir hdfs:///tmp"));
        }
        Ok(())
    }
}

fn processors() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

impl Spark {
    /// Finds PySpark, without starting a JVM.
    pub fn find(connection: Connection) -> Result<Self, SparkError> {
        connection.check()?;
        let python = connection.python.display();
        let missing =
            |why: &str| SparkError::Failed(Problem::new(format!("`{python}` has no PySpark: {why}")).hint(INSTALL));
        let scratch = scratch()?;
        let answer = driver(&connection, scratch.path())?.stdin(Stdio::null()).output();
        let answer = answer.map_err(|error| missing(&error.to_string()))?;
        let complaint = String::from_utf8_lossy(&answer.stderr);
        let Installation { version: release, memory } = serde_json::from_slice(&answer.stdout)
            .map_err(|_| missing(complaint.lines().last().unwrap_or("it says nothing")))?;
        let version = release.parse().map_err(|why: String| SparkError::Failed(why.into()))?;
        Ok(Self { connection, release, version, memory })
    }

    /// In local mode, the machine for a job of this many slots. Half of the memory is left for the files' cache.
    pub fn machine(&self, slots: u32) -> Option<Machine> {
        let threads = self.connection.threads().ok()??;
        Some(Machine {
            cores: threads.unwrap_or(processors().min(slots)),
            heap: Bytes::gib((self.memory.0 >> 31).max(1)),
        })
    }

    /// Runs every trial of every experiment `runs` times, in one JVM that has the first trial's heap.
    pub(in crate::analysis) fn measure(
        &self,
        experiments: &[Experiment],
        runs: u32,
        watch: Watch,
    ) -> Result<Vec<Vec<Measurement>>, SparkError> {
        let scratch = scratch()?;
        let [plan, log, logs, timings] =
            ["plan.json", "spark.log", "logs", "timings.json"].map(|name| scratch.path().join(name));
        let mut asked = self.plan(experiments, scratch.path())?;
        (asked["runs"], asked["logs"], asked["timings"]) = (json!(runs), json!(logs.to_str()), json!(timings.to_str()));
        fs::write(&plan, asked.to_string())?;
        let mut command = driver(&self.connection, scratch.path())?;
        follow(command.arg(&plan).stderr(File::create(&log)?), watch)?;
        let timings: Option<Vec<Vec<Vec<Timing>>>> =
            fs::read(timings).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let timings = timings.ok_or_else(|| stopped(&String::from_utf8_lossy(&fs::read(log).unwrap_or_default())))?;
        let mut applications = Vec::new();
        for session in (1..).map(|number| logs.join(number.to_string())).take_while(|folder| folder.exists()) {
            let path = event_log(&session)?;
            applications.push(crate::eventlog::read(&path.to_string_lossy()).map_err(SparkError::Failed)?);
            if let Some(folder) = &self.connection.keep_logs {
                fs::create_dir_all(folder)?;
                fs::copy(&path, folder.join(path.file_name().unwrap_or_default()))?;
            }
        }
        let measured = |(Experiment { trials, .. }, timings): (&Experiment, &Vec<Vec<Timing>>)| {
            trials.iter().zip(timings).map(|(trial, runs)| experiment::measured(trial, runs, &applications)).collect()
        };
        Ok(experiments.iter().zip(&timings).map(measured).collect())
    }

    fn plan(&self, experiments: &[Experiment], scratch: &Path) -> Result<Value, Problem> {
        let Connection { master, data, submit, .. } = &self.connection;
        let conf = &experiments[0].job.conf;
        let is_local = self.connection.threads()?.is_some();
        let inside = |name: &str| scratch.join(name).display().to_string();
        let mut settings = vec![
            "spark.eventLog.enabled=true".to_owned(),
            "spark.eventLog.compress=false".to_owned(),
            "spark.eventLog.rolling.enabled=false".to_owned(),
            "spark.ui.showConsoleProgress=false".to_owned(),
            format!("spark.sql.warehouse.dir=file://{}", inside("warehouse")),
            "spark.sql.catalogImplementation=in-memory".to_owned(),
        ];
        let master = if is_local {
            settings.push(format!("spark.driver.memory={}", conf.executor_memory.spark_text()));
            // Otherwise the collection between two runs shrinks the heap, and each run pays to grow it again.
            settings.push("spark.driver.defaultJavaOptions=-XX:MaxHeapFreeRatio=100".to_owned());
            settings.extend(["spark.ui.enabled=false".to_owned(), format!("spark.local.dir={}", inside("local"))]);
            format!("local[{}]", conf.executor_cores)
        } else {
            settings.push(format!("spark.driver.memory={}", conf.driver_heap().spark_text()));
            settings.push(format!("spark.cores.max={}", conf.executors * conf.executor_cores));
            settings.push("spark.scheduler.minRegisteredResourcesRatio=1".to_owned());
            master.clone().unwrap_or_default()
        };
        let own = ["--master", &master, "--name", "skewsim"].into_iter();
        let own = own.chain(settings.iter().flat_map(|setting| ["--conf", setting]));
        // The scratch folder's name is random, so the folder that is removed afterwards is a new one.
        let data = match data {
            Some(data) => {
                format!("{}/{}", data.trim_end_matches('/'), scratch.file_name().unwrap_or_default().display())
            }
            None => format!("file://{}", inside("data")),
        };
        Ok(json!({
            "submit": submit.iter().map(String::as_str).chain(own).collect::<Vec<_>>(),
            "local": is_local,
            "data": data,
            "experiments": experiments.iter().map(Experiment::plan).collect::<Result<Vec<_>, _>>()?,
        }))
    }
}

fn scratch() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("skewsim-").rand_bytes(12).tempdir()
}

fn driver(connection: &Connection, scratch: &Path) -> io::Result<Command> {
    let script = scratch.join("driver.py");
    fs::write(&script, DRIVER)?;
    let mut command = Command::new(&connection.python);
    command.arg(script).env("PYTHONIOENCODING", "utf-8").env("TMPDIR", scratch);
    Ok(command)
}

/// Runs the driver and passes on its progress. The JVM shares its output, so that ends only when both have.
fn follow(command: &mut Command, watch: Watch) -> Result<(), SparkError> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut lifeline, output) = (child.stdin.take(), child.stdout.take());
    let (send, lines) = mpsc::channel();
    std::thread::spawn(move || {
        let mut all = output.into_iter().flat_map(|output| BufReader::new(output).split(b'\n').map_while(Result::ok));
        all.try_for_each(|line| send.send(String::from_utf8_lossy(&line).into_owned())).ok();
    });
    loop {
        if watch.stop.load(Ordering::Relaxed) && lifeline.take().is_some() {
            (watch.progress)("stopping Spark, and removing its data");
        }
        match lines.recv_timeout(Duration::from_millis(100)) {
            Ok(line) => {
                line.strip_prefix("skewsim: ").filter(|_| lifeline.is_some()).into_iter().for_each(watch.progress)
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    child.wait()?;
    if watch.stop.load(Ordering::Relaxed) { Err(SparkError::Interrupted) } else { Ok(()) }
}

/// The log in a session's folder. Hadoop leaves a hidden checksum beside it.
fn event_log(folder: &Path) -> io::Result<PathBuf> {
    let entries = fs::read_dir(folder)?.filter_map(Result::ok);
    let mut shown = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    shown.next().map(|entry| entry.path()).ok_or_else(|| io::Error::other("Spark wrote no event log"))
}

fn stopped(log: &str) -> SparkError {
    let is_frame =
        |line: &str| line.starts_with(char::is_whitespace) || line.is_empty() || line.starts_with("Traceback");
    let telling: Vec<&str> =
        log.lines().filter(|line| !is_frame(line)).map(|line| &line[..line.floor_char_boundary(300)]).collect();
    let problem = Problem::new(format!(
        "Spark stopped before it had finished. Its log ends:\n{}",
        telling[telling.len().saturating_sub(LOG_LINES)..].join("\n")
    ));
    SparkError::Failed(match log.contains("JAVA_GATEWAY_EXITED") {
        true => problem.hint("the JVM did not start; Spark needs Java 17 or later, on the PATH or in JAVA_HOME"),
        false => problem,
    })
}
