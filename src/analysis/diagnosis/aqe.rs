//! Why adaptive query execution left a stage as it was. Every obstacle is named, since removing one of several would
//! change nothing.

use super::cause::Cause;
use super::subject::{Subject, Symptom, groups};
use crate::eventlog::{Operator, metric};
use crate::run::SkewVerdict;
use crate::spark::join::{JoinType, Side};
use crate::spark::{Conf, map_status};
use crate::units::{Bytes, counted};

pub(super) fn obstacles(subject: &Subject, symptom: &Symptom) -> Vec<String> {
    let cause = symptom.cause;
    let is_its_job = cause.is_skew() || cause == Cause::TinyTasks && subject.reads_shuffle();
    if !is_its_job {
        return Vec::new();
    }
    let conf = subject.conf();
    let only = |reason: &str| vec![reason.to_owned()];
    if !subject.reads_shuffle() {
        return only("it acts on shuffles, and this stage reads none");
    } else if subject.context.application.release().is_none_or(|release| release.0 < 3) {
        return only("it came with Spark 3");
    } else if subject.stage.operators.is_empty() {
        return only("it acts on SQL and DataFrames, and this stage has no SQL plan");
    }
    let mut reasons = Vec::new();
    if !subject.plan.iter().any(|operator| operator.name == "AdaptiveSparkPlan") {
        reasons.push(
            if conf.adaptive { "Spark did not apply it to this query" } else { "spark.sql.adaptive.enabled is false" }
                .to_owned(),
        );
    }
    if cause == Cause::TinyTasks {
        reasons.extend(not_coalesced(subject, &conf));
    } else {
        reasons.extend(not_split(subject, symptom, &conf, reasons.is_empty()));
    }
    reasons
}

fn not_coalesced(subject: &Subject, conf: &Conf) -> Option<String> {
    if subject.stage.reads.iter().any(|&read| subject.plan[read].text.contains("REPARTITION_BY_NUM")) {
        Some("the job asks for this number of partitions".to_owned())
    } else {
        (!conf.coalesce).then(|| "spark.sql.adaptive.coalescePartitions.enabled is false".to_owned())
    }
}

fn not_split(subject: &Subject, symptom: &Symptom, conf: &Conf, ran: bool) -> Vec<String> {
    let plan = subject.plan;
    let (Some(read), Some(join)) = (subject.main_read(symptom.task), subject.main_operator(symptom.task)) else {
        return Vec::new();
    };
    let Some(how) = plan[join].join_type().filter(|_| !plan[join].name.contains("Broadcast")) else {
        let is_rebalance = plan[read].text.contains("REBALANCE");
        let reason =
            format!("it splits partitions for a shuffled join or a rebalance, and not for {}", plan[join].name);
        return Vec::from_iter((!is_rebalance).then_some(reason));
    };
    let side = if plan[join].inputs.get(1).is_some_and(|&right| read >= right) { Side::Right } else { Side::Left };
    let sizes = symptom.task.and_then(|task| Sizes::of(subject, read, task, conf));
    let split = split_partitions(subject, read);
    let mut reasons = Vec::new();
    match symptom.cause {
        Cause::JoinExplosion => reasons.push("it measures a join's input, and never its output".to_owned()),
        Cause::SkewedRecords => reasons.push("it measures bytes, and never rows".to_owned()),
        _ => {}
    }
    if split > 0 {
        let pieces =
            "but never cuts one map task's block, nor aims below spark.sql.adaptive.advisoryPartitionSizeInBytes";
        reasons.push(format!("it split {}, {pieces}", counted(split, "partition")));
        return reasons;
    }

    let mut verdicts = shape_obstacles(subject, join, (how, side), sizes.map(|sizes| sizes.largest), conf);
    verdicts.extend(sizes.and_then(|sizes| sizes.obstacle(conf)));
    if let Some(sizes) = sizes.filter(|_| verdicts.is_empty() && ran) {
        let (largest, target) = (sizes.largest, conf.advisory_size);
        reasons.push(if largest.get() < 1.2 * target.get() {
            format!("{largest} makes only one piece of the advisory size, {target}")
        } else {
            format!("{largest} is over its bounds, so nearly all of it must come from one map task, whose block cannot be cut")
        });
    }
    reasons.extend(verdicts.iter().map(|verdict| verdict.to_string().trim_start_matches("not split: ").to_owned()));
    reasons
}

fn shape_obstacles(
    subject: &Subject,
    join: usize,
    (how, side): (JoinType, Side),
    largest: Option<Bytes>,
    conf: &Conf,
) -> Vec<SkewVerdict> {
    let plan = subject.plan;
    let off = (!conf.skew_join).then_some(SkewVerdict::Off { setting: "spark.sql.adaptive.skewJoin.enabled" });
    let foreign = plan[join].inputs.iter().find_map(|&input| foreign_input(plan, input));
    let mut verdicts: Vec<_> =
        off.into_iter().chain(foreign.map(|input| SkewVerdict::InputNotAShuffle { input })).collect();
    let Some(largest) = largest else { return verdicts };
    if !how.may_copy(side.other()) {
        verdicts.push(SkewVerdict::SideNotSplittable { how, largest });
    }
    if let Some(relying) = relying_operator(subject, join).filter(|_| !conf.force_skew_join) {
        verdicts.push(SkewVerdict::NeedsExtraShuffle { largest, needed_by: plan[relying].name.clone() });
    }
    verdicts
}

/// What a join reads, if that is anything but a shuffle that was planned for it.
fn foreign_input(plan: &[Operator], mut at: usize) -> Option<String> {
    while plan[at].is_wrapper() || ["Sort", "Project", "Filter"].contains(&plan[at].name.as_str()) {
        at = *plan[at].inputs.first()?;
    }
    match &plan[at] {
        exchange if exchange.is_shuffle() => (exchange.text.contains("REPARTITION")
            || exchange.text.contains("REBALANCE"))
        .then(|| "a repartition".to_owned()),
        other => Some(other.name.clone()),
    }
}

/// A later operator in the join's stage that needs whole keys. A partial aggregate does not: it is known by being
/// the last of its kind before the stage's own shuffle.
fn relying_operator(subject: &Subject, join: usize) -> Option<usize> {
    let plan = subject.plan;
    let above: Vec<usize> = subject.above(join).collect();
    let writes_shuffle = above.last().is_some_and(|&top| plan[top].is_shuffle());
    let partial =
        above.iter().copied().rfind(|&at| groups(&plan[at])).filter(|&at| writes_shuffle && plan[at].name != "Window");
    above
        .into_iter()
        .filter(|&at| Some(at) != partial)
        .find(|&at| groups(&plan[at]) || plan[at].is_join() && !plan[at].name.contains("Broadcast"))
}

fn split_partitions(subject: &Subject, read: usize) -> u64 {
    let plan = subject.plan;
    let reader = (0..read).rev().take_while(|&at| plan[at].is_wrapper()).find(|&at| plan[at].is_adaptive_read());
    let query = subject.context.application.query_of(subject.stage);
    reader.zip(query).map_or(0, |(reader, query)| query.split_partitions(&plan[reader]))
}

/// One side's shuffle, as far as the tasks that read it show it.
#[derive(Clone, Copy)]
struct Sizes {
    largest: Bytes,
    median: Bytes,
    partitions: usize,
    maps: usize,
}

impl Sizes {
    fn of(subject: &Subject, read: usize, task: usize, conf: &Conf) -> Option<Self> {
        let [local, remote] =
            [metric::LOCAL_BYTES_READ, metric::REMOTE_BYTES_READ].map(|name| subject.column(read, name));
        let size = |at: usize| local.get(at).saturating_add(remote.get(at));
        let stage = subject.stage;
        let sizes: Vec<u64> = (0..stage.tasks.len()).filter(|&at| stage.tasks[at].succeeded()).map(size).collect();
        let partitions = (conf.planned_partitions() as usize).max(sizes.len());
        // A task that reads several merged partitions has that many times the size of one.
        let median = map_status::median(&sizes) as f64 * sizes.len() as f64 / partitions as f64;
        let application = subject.context.application;
        let writer = application.query_of(stage)?.stages_of[read].first();
        let maps = writer.map_or(1, |&writer| application.stages[writer].planned_tasks.max(1) as usize);
        (size(task) > 0).then_some(Self {
            largest: Bytes(size(task)),
            median: Bytes::rounded(median),
            partitions,
            maps,
        })
    }

    fn obstacle(self, conf: &Conf) -> Option<SkewVerdict> {
        let Self { largest, median, partitions, maps } = self;
        let accurate_from = conf.accurate_block_threshold;
        let is_averaged = map_status::is_highly_compressed(partitions, conf)
            && conf.accurate_block_skewed_factor <= 0.0
            && largest.0 / (maps as u64) < accurate_from.0;
        if largest <= conf.skew_threshold {
            Some(SkewVerdict::UnderThreshold { largest, threshold: conf.skew_threshold })
        } else if largest.get() <= conf.skew_factor * median.get() {
            Some(SkewVerdict::UnderFactor { largest, median, factor: conf.skew_factor })
        } else {
            let reported = median + Bytes(largest.0 / partitions as u64);
            is_averaged.then_some(SkewVerdict::Hidden { actual: largest, reported, partitions, accurate_from })
        }
    }
}
