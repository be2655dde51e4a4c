//! One stage under examination, with the figures that every check needs.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::cause::Cause;
use super::traps::Fix;
use super::usage::Usage;
use crate::eventlog::{Application, Column, Operator, Stage, Task, metric};
use crate::spark::Conf;
use crate::units::{Bytes, Rows, Seconds, three_digits};

/// What is worked out once for all stages.
pub(super) struct Context<'a> {
    pub application: &'a Application,
    pub usage: &'a Usage,
    /// When each executor finished its first task. Tasks that start earlier also load classes and compile code.
    warm_from: Vec<f64>,
    /// With dynamic allocation, a stage could have had as many slots as any other.
    slots_on_demand: f64,
}

pub(super) struct Subject<'a> {
    pub context: &'a Context<'a>,
    pub stage: &'a Stage,
    pub plan: &'a [Operator],
    /// The successful tasks that had data, or all of them if none had any, as indexes. The longest is first.
    pub loaded: Vec<usize>,
    /// Seconds from the first task's launch to the stage's end.
    pub span: f64,
    pub slots: f64,
    /// Seconds of all attempts together.
    pub work: f64,
    /// The seconds that the stage would be shorter if no slot had been idle, other stages' tasks included.
    pub slack: f64,
    /// When the first of its tasks ended.
    first_end: f64,
}

/// What one check found in one stage.
pub(super) struct Symptom {
    pub cause: Cause,
    /// Roughly how many seconds shorter the stage would be without it.
    pub lost: f64,
    pub evidence: String,
    pub advice: String,
    pub fix: Option<Fix>,
    /// Whether it is reported however little time it cost.
    pub grave: bool,
    /// The task that shows it best, as an index.
    pub task: Option<usize>,
    /// The operator at fault, if it is not the one that takes the stage's input.
    pub operator: Option<usize>,
}

/// Tasks are compared within their wave, because a first wave is slow even in a healthy run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wave {
    ColdExecutor,
    First,
    Later,
}

impl Symptom {
    pub fn new(cause: Cause, lost: f64, evidence: String, advice: impl Into<String>) -> Self {
        Self { cause, lost, evidence, advice: advice.into(), fix: None, grave: false, task: None, operator: None }
    }

    pub fn with_fix(self, fix: Fix) -> Self {
        Self { fix: Some(fix), ..self }
    }

    pub fn at(self, operator: usize) -> Self {
        Self { operator: Some(operator), ..self }
    }
}

impl<'a> Context<'a> {
    pub fn new(application: &'a Application, usage: &'a Usage) -> Self {
        // Times are never negative, so their bits sort as they do.
        let warm_from: Vec<_> = application.executors.iter().map(|_| AtomicU64::new(f64::INFINITY.to_bits())).collect();
        application.stages.par_iter().flat_map_iter(|stage| &stage.tasks).for_each(|task| {
            let (first, middle) = (&warm_from[task.executor as usize], task.start.0.midpoint(task.end.0).to_bits());
            if middle < first.load(Relaxed) {
                first.fetch_min(middle, Relaxed);
            }
        });
        let warm_from = warm_from.into_iter().map(|first| f64::from_bits(first.into_inner())).collect();
        let is_dynamic = application.is_on("spark.dynamicAllocation.enabled");
        let slots_on_demand = if is_dynamic { application.peak_size().1.into() } else { 0.0 };
        Self { application, usage, warm_from, slots_on_demand }
    }
}

impl<'a> Subject<'a> {
    pub fn new(context: &'a Context<'a>, index: usize) -> Self {
        let stage = &context.application.stages[index];
        let tasks = &stage.tasks;
        let mut loaded: Vec<usize> = (0..tasks.len()).filter(|&at| tasks[at].succeeded()).collect();
        // A scan task with no rows still reads a file's footer, so rows count first.
        let sizes: [fn(&Task) -> u64; 2] = [|task| rows_in(task).0, |task| bytes_in(task).0];
        if let Some(size) = sizes.iter().find(|size| loaded.iter().any(|&at| size(&tasks[at]) > 0)) {
            loaded.retain(|&at| size(&tasks[at]) > 0);
        }
        if let Some(longest) = (0..loaded.len()).rev().max_by_key(|&at| tasks[loaded[at]].duration().0.to_bits()) {
            loaded[..=longest].rotate_right(1);
        }
        let (start, Usage { slots, busy, .. }) = (context.usage.launches[index], context.usage);
        let (span, slots) = ((stage.end - start).0, slots.peak(start, stage.end).max(context.slots_on_demand).max(1.0));
        Self {
            context,
            stage,
            plan: context.application.plan_of(stage),
            span,
            slots,
            work: stage.task_time().0,
            slack: (span - busy.area(start, stage.end) / slots).max(0.0),
            first_end: loaded
                .iter()
                .map(|&at| tasks[at].start.0.midpoint(tasks[at].end.0))
                .fold(f64::INFINITY, f64::min),
            loaded,
        }
    }

    pub fn conf(&self) -> Conf {
        let application = self.context.application;
        application.conf(self.stage.job.map(|job| &application.jobs[job]))
    }

    pub fn task(&self, at: usize) -> &'a Task {
        &self.stage.tasks[at]
    }

    pub fn wave(&self, task: &Task) -> Wave {
        match task.start.0 {
            start if start < self.context.warm_from[task.executor as usize] => Wave::ColdExecutor,
            start if start < self.first_end => Wave::First,
            _ => Wave::Later,
        }
    }

    /// The seconds that a task may spend loading classes and compiling, whatever its data.
    pub fn warm_up(&self, task: &Task) -> f64 {
        match self.wave(task) {
            Wave::ColdExecutor => 5.0,
            Wave::First => 1.0,
            Wave::Later => 0.0,
        }
    }

    /// The sum over all attempts.
    pub fn total<T: std::iter::Sum>(&self, amount: impl Fn(&Task) -> T) -> T {
        self.stage.attempts().map(amount).sum()
    }

    /// One of the stage's own timers, in seconds.
    pub fn timer(&self, name: &str) -> Option<f64> {
        self.stage.total(name).map(|milliseconds| milliseconds as f64 / 1e3)
    }

    /// The stage's operators that pass a test, from the top down.
    pub fn operators(&self, test: impl Fn(&Operator) -> bool) -> impl Iterator<Item = usize> {
        self.stage.operators.iter().copied().filter(move |&at| test(&self.plan[at]))
    }

    /// An operator, its first input, and so on, as far as they run in this stage or are the shuffle that it reads.
    pub fn down_from(&self, operator: usize) -> impl Iterator<Item = usize> {
        let input = |&at: &usize| self.plan[at].inputs.first().copied().filter(|_| !self.stage.reads.contains(&at));
        std::iter::successors(Some(operator), input)
    }

    /// The rows that an operator gave each task, as the nearest operator that counts rows has them.
    pub fn rows_from(&self, operator: usize) -> Option<&'a Column> {
        self.down_from(operator).find_map(|at| {
            let name = if self.plan[at].is_shuffle() { metric::RECORDS_READ } else { metric::OUTPUT_ROWS };
            self.plan[at].metric(name).map(|_| self.column(at, name))
        })
    }

    /// The same over all the tasks with data.
    pub fn all_rows_from(&self, operator: usize) -> f64 {
        self.rows_from(operator).map_or(0.0, |rows| self.loaded.iter().map(|&at| rows.get(at) as f64).sum())
    }

    pub fn driver_metric(&self, operator: usize, name: &str) -> Option<f64> {
        let query = self.context.application.query_of(self.stage)?;
        query.driver_metric(&self.plan[operator], name).map(|value| value as f64)
    }

    /// The seconds that the stage would be shorter if its tasks took `seconds` less in all.
    pub fn share_of_span(&self, seconds: f64) -> f64 {
        if self.work > 0.0 { self.span * (seconds / self.work).min(1.0) } else { 0.0 }
    }

    pub fn reads_shuffle(&self) -> bool {
        !self.stage.parents.is_empty() || self.stage.tasks.iter().any(|task| task.read_bytes().0 > 0)
    }

    /// An operator's metric for each task. It is all zeros if the log does not have it.
    pub fn column(&self, operator: usize, name: &str) -> &'a Column {
        static ABSENT: LazyLock<Column> = LazyLock::new(Column::default);
        self.stage.column(&self.plan[operator], name).unwrap_or(&ABSENT)
    }

    /// The operators of this stage that an operator's rows pass through, nearest first, without wrappers.
    pub fn above(&self, operator: usize) -> impl Iterator<Item = usize> {
        let consumer =
            |input: &usize| self.stage.operators.iter().copied().find(|&at| self.plan[at].inputs.contains(input));
        std::iter::successors(consumer(&operator), consumer).filter(|&at| !self.plan[at].is_wrapper())
    }

    /// The exchange that a task got most of its rows from.
    pub fn main_read(&self, task: Option<usize>) -> Option<usize> {
        let rows = |&read: &usize| task.map(|task| self.column(read, metric::RECORDS_READ).get(task));
        self.stage.reads.iter().copied().rev().max_by_key(rows)
    }

    /// The operator that needs the rows of that exchange together, or else the one that makes the stage's rows.
    pub fn main_operator(&self, task: Option<usize>) -> Option<usize> {
        let Some(read) = self.main_read(task) else {
            return self.stage.operators.iter().copied().rfind(|&at| !self.plan[at].is_wrapper());
        };
        let keyed = self.above(read).find(|&at| self.plan[at].is_join() || groups(&self.plan[at]));
        keyed.or_else(|| self.above(read).find(|&at| self.plan[at].name == "Sort")).or(Some(read))
    }
}

/// Whether it works on all the rows of a key together.
pub(super) fn groups(operator: &Operator) -> bool {
    ["Aggregate", "Window", "Group"].iter().any(|word| operator.name.contains(word))
}

pub(super) fn rows_in(task: &Task) -> Rows {
    task.read_rows + task.input_rows
}

pub(super) fn bytes_in(task: &Task) -> Bytes {
    task.read_bytes() + task.input_bytes
}

/// The seconds in which a task's thread neither computed nor waited for anything that Spark times.
pub(super) fn waiting(task: &Task) -> f64 {
    (task.run - task.cpu - task.gc - task.fetch_wait - task.write_time).0.max(0.0)
}

/// `12 MiB and 800k rows`, or as much of that as the log has.
pub(super) fn data(bytes: Bytes, rows: Rows) -> String {
    let noun = if rows.0 == 1 { "row" } else { "rows" };
    match (bytes.0, rows.0) {
        (0, 0) => "no recorded input".to_owned(),
        (0, _) => format!("{rows} {noun}"),
        (_, 0) => bytes.to_string(),
        _ => format!("{bytes} and {rows} {noun}"),
    }
}

pub(super) fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", 100.0 * part / whole.max(f64::MIN_POSITIVE))
}

pub(super) fn fold(ratio: f64) -> String {
    format!("{}×", three_digits(ratio))
}

pub(super) fn time(seconds: f64) -> Seconds {
    Seconds(seconds.max(0.0))
}
