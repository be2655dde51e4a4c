//! The time of the queries that find a fix's hot keys. Each runs by itself, before the work that needs its answer.

use super::Simulator;
use super::costs::{Cost, Costs};
use super::scheduler::{Batch, Notice, Scheduler};
use crate::run::{Decision, Run, Stage, Task};
use crate::stats;
use crate::units::Seconds;
use crate::workload::{Aggregate, Filter, Function, Logged, Lookup, Op, Table, Workload};

/// Adds the stages of `job`'s lookups to its finished `run`. A stream looks its keys up once, and not in each batch.
pub(super) fn add(sim: &Simulator, job: &Workload, run: &mut Run) {
    for lookup in job.lookups.iter().filter(|_| job.trigger(job.root()).is_none()) {
        if run.failure.is_some() {
            return;
        }
        let (query, at) = match job.log {
            Some(_) => repeated(sim, job, run, lookup),
            None => (counted(sim, job, lookup), Seconds(0.0)),
        };
        insert(run, query, at);
    }
}

/// A scenario's table is read again, and its rows are counted by key.
fn counted(sim: &Simulator, job: &Workload, lookup: &Lookup) -> Run {
    let table = job.tables().into_iter().find(|table| table.name == lookup.table);
    let mut query =
        Workload::new(job.name.clone(), job.conf.clone(), table.expect("a lookup names one of the job's tables"));
    let filters = lookup.filters.iter().cloned().map(|(column, keys)| Op::Filter(Filter::Keys { column, keys }));
    let (by, output) = (vec![lookup.column.clone()], format!("{} rows", lookup.column));
    let count = Aggregate { by, function: Function::Count, of: None, output, map_side: true };
    for op in filters.chain([Op::Aggregate(count)]) {
        query.append(op).expect("a lookup names the table's own keys");
    }
    sim.run(&query)
}

/// How long a count by key takes, as a share of the logged `stage` that shuffled `table`. Counting a row costs about
/// what shuffling its key would. The payload is not read, and the user's own code runs again in full.
fn counting_share(costs: &Costs, table: &Table, stage: &Stage) -> f64 {
    /// What a stage takes beyond this many times the default costs is taken for the user's own code.
    const SLOWEST_PACE: f64 = 3.0;
    const KEY_BYTES: f64 = 16.0;
    let per_byte = costs[Cost::ScanByte] + costs[Cost::ShuffleWriteByte] + costs[Cost::LocalFileByte];
    let key = costs[Cost::ScanRow] + costs[Cost::ShuffleWriteRow] + KEY_BYTES * per_byte;
    let payload = table.selected_payload().map_or(0.0, |payload| payload.width) * per_byte;
    let rows: f64 = stage.tasks.iter().map(|task| task.write_rows.0 as f64).sum();
    let saved = (SLOWEST_PACE * rows * payload / stage.core_time().0).min(payload / (key + payload));
    if saved.is_finite() { 1.0 - saved } else { 1.0 }
}

/// A log's input has to be computed again, by its stage and all before that, and its counts are shuffled in place of
/// its rows. Also gives the moment from which those stages ran.
fn repeated(sim: &Simulator, job: &Workload, run: &Run, lookup: &Lookup) -> (Run, Seconds) {
    let logged = job.live().into_iter().find_map(|node| match &job[node].op {
        Op::Logged(Logged { stage, table, .. }) if table.name == lookup.table => Some((*stage, table)),
        _ => None,
    });
    let Some((logged, table)) = logged else { return Default::default() };
    let writers = run.stages.iter().filter(|stage| stage.logged == Some(logged));
    let Some(last) = writers.max_by(|a, b| a.core_time().0.total_cmp(&b.core_time().0)) else {
        return Default::default();
    };
    let mut is_needed = vec![false; last.number + 1];
    is_needed[last.number] = true;
    for number in (0..=last.number).rev() {
        if is_needed[number] {
            run.stages[number].parents.iter().for_each(|&parent| is_needed[parent] = true);
        }
    }
    let needed: Vec<&Stage> = run.stages.iter().filter(|stage| is_needed.get(stage.number) == Some(&true)).collect();
    let mut query = Run::default();
    for stage in &needed {
        let start = query.times.wall;
        let share = if stage.number == last.number { counting_share(&sim.costs, table, stage) } else { 1.0 };
        let mut again = again(sim, stage, share, run.slots, start);
        if stage.number == last.number {
            again
                .tasks
                .iter_mut()
                .for_each(|task| (task.write_rows, task.write_bytes, task.spill) = Default::default());
        }
        let parents = stage.parents.iter().filter_map(|&parent| needed.iter().position(|own| own.number == parent));
        query.times.wall = again.end;
        query.stages.push(Stage { number: query.stages.len(), parents: parents.collect(), ..again });
    }
    let wall = query.times.wall;
    (query.times.job, query.times.low, query.times.high) = (wall, Seconds(wall.0 / DOUBT), Seconds(wall.0 * DOUBT));
    let spans = stats::union(run.stages.iter().map(|stage| (stage.start, stage.end)));
    let first = spans.into_iter().map(|(start, _)| start).rfind(|&start| start <= needed[0].start);
    (query, first.unwrap_or_default())
}

/// The real time of a query on a log's input lies within this factor of the prediction.
const DOUBT: f64 = 2.0;

/// The stage's tasks at a `share` of their times, with the slots to themselves, from `start` on.
fn again(sim: &Simulator, stage: &Stage, share: f64, slots: u32, start: Seconds) -> Stage {
    let mut scheduler = Scheduler::new(slots, sim.costs[Cost::TaskLaunch]);
    let times = stage.tasks.iter().map(|task| task.duration().0 * share).collect();
    scheduler.submit(Batch { times, ..Batch::default() }, start.0 + sim.costs[Cost::Stage]);
    let spans = if let Some(Notice::TasksDone { spans, .. }) = scheduler.advance() { spans } else { Vec::new() };
    let tasks = stage.tasks.iter().zip(spans).map(|(task, span)| Task {
        slot: span.slot,
        start: Seconds(span.start),
        end: Seconds(span.end),
        ..*task
    });
    Stage { name: stage.name.clone(), start, end: Seconds(scheduler.now()), tasks: tasks.collect(), ..Stage::default() }
}

/// Makes room at a moment in which no stage runs, and puts the query there.
fn insert(run: &mut Run, query: Run, at: Seconds) {
    if query.failure.is_some() {
        (run.failure, run.times) = (query.failure, Default::default());
        return;
    }
    let shift = |stage: &mut Stage, by: Seconds| {
        (stage.start, stage.end) = (stage.start + by, stage.end + by);
        stage.tasks.iter_mut().for_each(|task| (task.start, task.end) = (task.start + by, task.end + by));
    };
    run.stages.iter_mut().filter(|stage| stage.start >= at).for_each(|stage| shift(stage, query.times.wall));
    let first = run.stages.len();
    let decisions = query.decisions.into_iter();
    run.decisions
        .extend(decisions.map(|own| Decision { subject: format!("{}, for the hot keys", own.subject), ..own }));
    for mut stage in query.stages {
        shift(&mut stage, at);
        (stage.number, stage.name) = (first + stage.number, format!("find hot keys: {}", stage.name));
        stage.parents.iter_mut().for_each(|parent| *parent += first);
        run.stages.push(stage);
    }
    let (times, more) = (&mut run.times, query.times);
    (times.wall, times.job, times.modelled_driver) =
        (times.wall + more.wall, times.job + more.job, times.modelled_driver + more.modelled_driver);
    (times.low, times.high, run.lookup_time) =
        (times.low + more.low, times.high + more.high, run.lookup_time + more.wall);
}
