//! A plan in Spark's words.

use std::collections::BTreeMap;

use super::physical::{Boundary, Partitioning, Plan};
use super::steps::{Kind, Steps};
use crate::keys::KeySet;
use crate::run::PlanNode;
use crate::spark::join::Algorithm;
use crate::units::{counted, three_digits};
use crate::workload::{Bucketed, Engine, Filter, Function, Origin, Purpose};

/// The plan as a tree. `reads` describes how AQE reads each step's shuffle.
pub fn tree(plan: &Plan, steps: &Steps, reads: &BTreeMap<usize, String>) -> PlanNode {
    subtree(plan, steps, reads, steps.root())
}

fn subtree(plan: &Plan, steps: &Steps, reads: &BTreeMap<usize, String>, step: usize) -> PlanNode {
    let mut inputs: Vec<PlanNode> =
        steps[step].inputs.iter().map(|&input| subtree(plan, steps, reads, input)).collect();
    let mut node = match label(plan, steps, step) {
        Some(label) => PlanNode { label, inputs },
        None => inputs.remove(0),
    };
    let choices = &plan.0[step];
    if let Some(spec) = &choices.shuffle {
        let keys = |keys: Vec<String>| format!("{}, {}", keys.join(", "), spec.partitions);
        node = node.over(match &spec.partitioning {
            Partitioning::Hash { keys: own, .. } => {
                format!("Exchange hashpartitioning({})", keys(own.iter().map(|key| key.column.clone()).collect()))
            }
            Partitioning::Range(own) => format!("Exchange rangepartitioning({})", keys(own.clone())),
            Partitioning::RoundRobin => format!("Exchange RoundRobinPartitioning({})", spec.partitions),
            Partitioning::Single => "Exchange SinglePartition".to_owned(),
        });
    }
    let above = [
        reads.get(&step).map(|read| format!("AQEShuffleRead {read}")),
        choices.broadcast.then(|| "BroadcastExchange".to_owned()),
        choices.sort.as_ref().map(|by| format!("Sort [{}]", by.join(", "))),
    ];
    above.into_iter().flatten().fold(node, PlanNode::over)
}

/// `None` for a step that is only what lies above its input.
fn label(plan: &Plan, steps: &Steps, index: usize) -> Option<String> {
    let step = &steps[index];
    let columns = || step.relation.names().join(", ");
    Some(match &step.kind {
        Kind::Scan(table) => {
            let source = match table.access.origin {
                _ if table.access.rdd.is_some() => "ExistingRDD ",
                Origin::Files => "",
                Origin::Generated => "Range ",
                Origin::Jdbc(_) => "JDBCRelation ",
            };
            let pushed = step.pushed.iter().map(|(column, keys)| format!(", pushed {}", test(column, keys)));
            format!("Scan {source}{} [{}]{}", table.name, columns(), pushed.collect::<String>())
        }
        Kind::Derive(derive) => format!("Project {}", counted(derive.added(), "computed column")),
        Kind::Udf(udf) => {
            let operator = match udf.engine {
                Engine::BuiltIn | Engine::Jvm => "Project",
                Engine::Pickled => "BatchEvalPython",
                _ => "ArrowEvalPython",
            };
            let then = if matches!(udf.purpose, Purpose::Test(_)) { ", then Filter" } else { "" };
            format!("{operator} {} of {}{then}", udf.engine, udf.of)
        }
        Kind::Bucket(bucket) => match &bucket.of {
            Bucketed::Point(column) => format!("Project {} = floor({column} / {})", bucket.column, bucket.width),
            Bucketed::Interval { .. } => {
                format!("Generate a copy for each {} that the interval reaches", bucket.column)
            }
        },
        Kind::Limit { by, top, .. } if by.is_empty() => format!("TakeOrderedAndProject(limit={top})"),
        Kind::Limit { by, top, .. } => format!("WindowGroupLimit [{}], {top}, Partial", by.join(", ")),
        Kind::Coalesce(tasks) => format!("Coalesce {tasks}"),
        Kind::Insert(insert) => format!("SaveIntoDataSourceCommand JDBC, in batches of {}", insert.batch_size),
        Kind::Filter(Filter::Share(share)) => format!("Filter keeps {}%", three_digits(share * 100.0)),
        Kind::Filter(Filter::Keys { column, keys }) => format!("Filter {}", test(column, keys)),
        Kind::Project => format!("Project [{}]", columns()),
        Kind::Salt(salt) => {
            let scope = salt
                .scope
                .as_ref()
                .map(|(column, keys)| format!(" for {} of {column}", counted(keys.listed().len(), "key")));
            let how = if salt.copy { "Generate a copy for each" } else { "Project a random" };
            format!("{how} {} from 0 to {}{}", salt.column, salt.salts - 1, scope.unwrap_or_default())
        }
        Kind::Join { join, .. } => {
            let algorithm = plan.algorithm(index)?;
            let skew = if plan.0[index].split.is_empty() { "" } else { "(skew=true)" };
            let build = match algorithm {
                Algorithm::ShuffledHash(side)
                | Algorithm::BroadcastHash(side)
                | Algorithm::BroadcastNestedLoop(side) => format!(", build {side}"),
                Algorithm::SortMerge | Algorithm::Cartesian => String::new(),
            };
            let range = join.between.as_ref().map(|own| format!(", {} <= {} < {}", own.start, own.column, own.end));
            let range = range.unwrap_or_default();
            format!("{algorithm}{skew} [{}], {}{build}{range}", join.on.join(", "), join.how)
        }
        Kind::Partial(_) if plan.0[index].absorbed => return None,
        Kind::Partial(aggregate) | Kind::Final { aggregate, .. } => {
            let operator =
                if aggregate.function == Function::CollectList { "ObjectHashAggregate" } else { "HashAggregate" };
            let part = if matches!(step.kind, Kind::Partial(_)) { "partial_" } else { "" };
            let function = step.relation.field(&aggregate.output).map(|_| format!("{part}{}", aggregate.function));
            format!("{operator}(keys=[{}], functions=[{}])", aggregate.by.join(", "), function.unwrap_or_default())
        }
        Kind::Window { by, .. } => format!("Window [{}]", by.join(", ")),
        Kind::Sort { .. } | Kind::Exchange(_) => return None,
        Kind::Logged(logged) if step.inputs.is_empty() => {
            format!("Recorded tasks of {} [{}]", logged.table.name, columns())
        }
        Kind::Logged(logged) => format!("The rest of {}, at its recorded cost", logged.table.name),
        Kind::Application => "Application, apart from the stages that keep their recorded tasks".to_owned(),
        Kind::Union => "Union".to_owned(),
        Kind::Write { by } => format!("WriteFiles [{}]", by.join(", ")),
    })
}

fn test(column: &str, keys: &KeySet) -> String {
    let listed = counted(keys.listed().len(), "key");
    match keys {
        _ if *keys == KeySet::not_null() => format!("isnotnull({column})"),
        KeySet::Only(_) => format!("{column} IN ({listed})"),
        KeySet::Except(_) => format!("{column} NOT IN ({listed})"),
        KeySet::Below(bound) => format!("{column} < {bound}"),
        KeySet::NotBelow(bound) => format!("NOT {column} < {bound}"),
    }
}

/// A few words on what the stage that ends at `boundary` does.
pub fn stage_name(plan: &Plan, steps: &Steps, boundary: Boundary) -> String {
    let word = |&step: &usize| match &steps[step].kind {
        Kind::Scan(table) => Some(format!("scan {}", table.name)),
        Kind::Join { .. } => Some(format!("join {}", steps.leading_table(steps[step].inputs[1]))),
        Kind::Final { .. } => Some("aggregate".to_owned()),
        Kind::Window { .. } => Some("window".to_owned()),
        Kind::Sort { .. } => Some("sort".to_owned()),
        Kind::Write { .. } | Kind::Insert(_) => Some("write".to_owned()),
        _ => None,
    };
    let mut words: Vec<String> = Vec::new();
    for word in plan.stage(steps, boundary).0.iter().filter_map(word) {
        if !words.contains(&word) {
            words.push(word);
        }
    }
    if words.is_empty() {
        words.push(format!("read {}", steps.leading_table(boundary.step())));
    }
    match boundary {
        Boundary::Broadcast(_) => words.push("broadcast".to_owned()),
        Boundary::Sample(_) => words.push("sample".to_owned()),
        Boundary::Matches(_) => words.push("find matches".to_owned()),
        Boundary::Shuffle(_) | Boundary::Result(_) => {}
    }
    words.join(" + ")
}
