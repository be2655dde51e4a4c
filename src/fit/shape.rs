//! Finds the stages whose reading of a shuffle is understood: a join of two, or any operators over one.

use super::partitions::{self, Partitions};
use super::{core_time, growth, tasks};
use crate::eventlog::{Application, Ending, Keys, Operator, Stage, metric};
use crate::spark::Conf;
use crate::spark::conf::MAX_PARTITIONS;
use crate::spark::join::{Hint, JoinType, Side};

/// Smaller stages keep their recorded tasks, so that an application of thousands is still quick to run.
const LEAST_SHARE: f64 = 0.002;
const MOST_READERS: usize = 32;

#[derive(Debug)]
pub struct Reader {
    pub stage: usize,
    pub title: String,
    /// The shuffle's key columns, as one name.
    pub key: String,
    /// It is a join whose condition is more than equal columns.
    pub has_condition: bool,
    /// The stages that wrote its shuffles, left to right.
    pub writers: Vec<usize>,
    pub work: Work,
    /// For each task index, that task's place in the order of launch.
    pub launch_order: Vec<usize>,
    pub partitions: Partitions,
    /// The files that one more task would write.
    pub files_per_task: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Work {
    /// `relied_on` says that a later operator of the stage needs the join's partitioning, and `combines` that
    /// this is an aggregate whose map side leaves few of the rows.
    Join { how: JoinType, hints: [Option<Hint>; 2], relied_on: bool, combines: bool },
    /// `sort_keys` is the number of columns that it sorts by.
    Grouped { origin: Origin, is_keyed: bool, sort_keys: usize },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    Planner,
    Columns,
    Count,
    Rebalance,
}

/// In the order of their stages.
pub fn readers(app: &Application, conf: &Conf) -> Vec<Reader> {
    let own: Vec<f64> = (0..app.stages.len()).map(|stage| core_time(app, stage)).collect();
    let (all, job_time) = (own.iter().sum::<f64>(), app.job_time().0);
    let mut times_read = vec![0; own.len()];
    app.stages.iter().flat_map(|stage| &stage.parents).for_each(|&parent| times_read[parent] += 1);
    let share = |index: usize| {
        let stage = &app.stages[index];
        let with_writers = own[index] + stage.parents.iter().map(|&parent| own[parent]).sum::<f64>();
        (with_writers / all).max(stage.duration().0 / job_time)
    };
    let mut stages: Vec<usize> = (0..own.len()).filter(|&stage| share(stage) >= LEAST_SHARE).collect();
    stages.retain(|&stage| app.stages[stage].parents.iter().all(|&parent| times_read[parent] == 1));
    stages.sort_by(|&a, &b| share(b).total_cmp(&share(a)));
    let mut readers: Vec<Reader> =
        stages.into_iter().filter_map(|stage| reader(app, stage, conf)).take(MOST_READERS).collect();
    readers.sort_by_key(|reader| reader.stage);
    readers
}

fn reader(app: &Application, index: usize, conf: &Conf) -> Option<Reader> {
    let stage = &app.stages[index];
    let (query, plan) = (app.query_of(stage)?, app.plan_of(stage));
    let writer = |&exchange: &usize| match query.stages_of[exchange][..] {
        [writer] if stage.parents.contains(&writer) && app.stages[writer].ending == Ending::Succeeded => Some(writer),
        _ => None,
    };
    let writers: Vec<usize> = stage.reads.iter().map(writer).collect::<Option<_>>()?;
    let is_whole =
        stage.ending == Ending::Succeeded && stage.attempt == 0 && stage.successes().count() == stage.tasks.len();
    let reads_only_shuffles = stage.operators.iter().all(|&at| !plan[at].inputs.is_empty() && plan[at].name != "Union");
    let is_local = stage.operators.iter().any(|&at| plan[at].is_adaptive_read() && plan[at].text.contains("local"));
    if !is_whole || !reads_only_shuffles || is_local || writers.len() != stage.parents.len() {
        return None;
    }
    let exchange = &plan[*stage.reads.first()?];
    let count = partition_count(exchange)?;
    let (work, main) = match stage.reads[..] {
        [_] => grouped(app, stage, count, conf)?,
        [left, right] if count == conf.planned_partitions() => join(app, stage, [left, right])?,
        _ => return None,
    };
    // A query with other settings than the application's would be planned wrongly.
    let own = app.conf(stage.job.map(|job| &app.jobs[job]));
    if (own.adaptive, own.advisory_size, own.skew_threshold) != (conf.adaptive, conf.advisory_size, conf.skew_threshold)
    {
        return None;
    }
    let keys = Keys::of(plan, stage.reads[0]);
    let key = Some(keys.columns.join(", ")).filter(|key| !key.is_empty());
    let on = key.as_ref().map(|key| format!(" on {key}")).unwrap_or_default();
    let launched = tasks::launched(stage);
    let mut launch_order: Vec<usize> = (0..launched.len()).collect();
    launch_order.sort_by_key(|&at| launched[at].index);
    Some(Reader {
        launch_order: Some(launch_order).filter(|order| order.len() == stage.tasks.len())?,
        stage: index,
        title: format!("the {}{on} in stage {}", plan[main].name, stage.id),
        key: key.filter(|_| !keys.are_computed).unwrap_or_else(|| "key".to_owned()),
        has_condition: plan[main].is_join() && (keys.are_computed || !plan[main].is_plain_join()),
        partitions: partitions::recover(app, stage, &writers, plan[main].is_join().then_some(main), count as usize)?,
        files_per_task: super::files::written(app, stage).per_task,
        writers,
        work,
    })
}

/// The last argument of `hashpartitioning(id#1, 200)` and its like.
fn partition_count(exchange: &Operator) -> Option<u32> {
    let (_, arguments) = exchange.text.split_once('(')?;
    let mut depth = 1;
    let end = arguments.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    })?;
    let count = arguments[..end].rsplit(", ").next()?.parse().ok();
    count.filter(|count| (2..=MAX_PARTITIONS).contains(count))
}

fn is_shuffled_join(operator: &Operator) -> bool {
    operator.is_join() && !operator.name.contains("Broadcast")
}

/// The work, and the operator that names it.
fn grouped(app: &Application, stage: &Stage, count: u32, conf: &Conf) -> Option<(Work, usize)> {
    let (plan, read) = (app.plan_of(stage), stage.reads[0]);
    let operators = || stage.operators.iter().rev().map(|&at| (at, &plan[at]));
    if operators().any(|(_, operator)| is_shuffled_join(operator)) {
        return None;
    }
    let text = &plan[read].text;
    let is_keyed = !text.contains("RoundRobin");
    let origin = match () {
        _ if text.contains("REBALANCE") => Origin::Rebalance,
        _ if text.contains("_NUM") || text.contains("), false") || !is_keyed => Origin::Count,
        _ if text.contains("REPARTITION") => Origin::Columns,
        _ => Origin::Planner,
    };
    let sort = operators().find(|(_, operator)| operator.name == "Sort").filter(|_| origin == Origin::Planner);
    let sort_keys = sort.map_or(0, |(_, sort)| sort.text.matches(" NULLS ").count().max(1));
    let is_telling = |(_, operator): &(usize, &Operator)| {
        ["Aggregate", "Window", "InPandas"].iter().any(|part| operator.name.contains(part))
    };
    let main = operators().find(is_telling).or(sort).map_or(read, |(at, _)| at);
    (origin == Origin::Count || count == conf.planned_partitions())
        .then_some((Work::Grouped { origin, is_keyed, sort_keys }, main))
}

/// A join straight over its two shuffles.
fn join(app: &Application, stage: &Stage, reads: [usize; 2]) -> Option<(Work, usize)> {
    let plan = app.plan_of(stage);
    let at = stage.operators.iter().copied().find(|&at| is_shuffled_join(&plan[at]))?;
    let source = |mut input: usize| {
        while let ([next], true) = (&plan[input].inputs[..], plan[input].is_wrapper() || plan[input].name == "Sort") {
            input = *next;
        }
        input
    };
    let is_direct = plan[at].inputs.iter().map(|&input| source(input)).eq(reads);
    let by_planner = reads.iter().all(|&read| !plan[read].text.contains("REPARTITION"));
    let built = Side::BOTH.into_iter().find(|side| plan[at].text.contains(["BuildLeft", "BuildRight"][*side as usize]));
    let hints = Side::BOTH.map(|side| (built == Some(side)).then_some(Hint::ShuffleHash));
    let has_window = stage.operators.iter().any(|&at| plan[at].name.starts_with("Window"));
    let merges = growth::merges_groups(app, stage);
    let combines = merges && !has_window && leaves_few_rows(app, stage, at);
    let work = Work::Join { how: plan[at].join_type()?, hints, relied_on: has_window || merges, combines };
    (is_direct && by_planner && plan[at].name != "CartesianProduct").then_some((work, at))
}

/// Whether the first aggregate over a join emits a small share of its rows. One that collects lists keeps their bytes.
fn leaves_few_rows(app: &Application, stage: &Stage, join: usize) -> bool {
    const FEW: f64 = 0.2;
    let plan = app.plan_of(stage);
    let rows = |at: usize| stage.sum(&plan[at], metric::OUTPUT_ROWS);
    let above = stage.operators.iter().copied().filter(|&at| at < join && plan[at].is_aggregate()).max();
    let groups =
        above.filter(|&at| !plan[at].name.starts_with("Object") && !plan[at].text.contains("collect_")).and_then(rows);
    groups.zip(rows(join)).is_some_and(|(groups, joined)| groups <= FEW * joined)
}
