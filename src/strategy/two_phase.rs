//! Aggregating by key and salt, and then by key.

use super::salt::{self, Input};
use super::{Given, MAX_HOT_KEYS, Rewrite, Strategy, WhyNot, lookup, operators};
use crate::data::Relation;
use crate::keys::KeySet;
use crate::sim::plan::{Kind, Step};
use crate::units::counted;
use crate::workload::{Aggregate, Column, Function, NodeId, Op, Salt, Workload};

pub struct TwoPhase;
pub struct TwoPhaseHot;

struct Site<'a> {
    node: NodeId,
    aggregate: &'a Aggregate,
    title: String,
    /// The hottest key's share of the input.
    share: f64,
    is_flattened: bool,
    hot: Option<(String, KeySet)>,
}

impl Strategy for TwoPhase {
    fn name(&self) -> &'static str {
        "two-phase"
    }

    fn summary(&self) -> &'static str {
        "Aggregate by key and salt, then by key"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        rewrites(given, false)
    }
}

impl Strategy for TwoPhaseHot {
    fn name(&self) -> &'static str {
        "two-phase-hot"
    }

    fn summary(&self) -> &'static str {
        "Aggregate in two phases, with a salt on the hot keys only"
    }

    /// A salt on every key multiplies the groups that the map side emits. With no map side, the two differ little.
    fn concerns(&self, job: &Workload) -> bool {
        let combines = |op: &Op| matches!(op, Op::Aggregate(own) if own.map_side && !own.by.is_empty()).then_some(());
        !operators(job, combines).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        rewrites(given, true)
    }
}

/// The first key column's values with `least` rows or more. Where too many are hot to list them, all are salted.
pub fn hot_scope(rows: &Relation, by: &[String], least: f64) -> Option<(String, KeySet)> {
    let column = by.first()?;
    let mut codes: Vec<_> =
        rows.key(column).counts.heaviest(least, MAX_HOT_KEYS).iter().map(|&(code, _)| code).collect();
    codes.sort_unstable();
    (codes.len() < MAX_HOT_KEYS).then(|| (column.clone(), KeySet::Only(codes)))
}

fn rewrites(given: &Given, hot_only: bool) -> Result<Vec<Rewrite>, WhyNot> {
    if given.job.is_stateful() {
        return Err("Spark refuses two aggregates on a stream, unless both are over time windows".into());
    }
    let mut sites = sites(given)?;
    sites.truncate(sites.iter().filter(|site| site.share >= given.hot_share()).count().max(1));
    if hot_only && sites[0].share < given.hot_share() {
        return Err("no key of an aggregate is hot".into());
    }
    let keys = if hot_only { "the hot keys of " } else { "" };
    let titles = sites.iter().map(|site| site.title.as_str()).collect::<Vec<_>>().join(" and ");
    let handicap = match sites[0].aggregate.function {
        Function::CollectList => Some("the second phase still brings a key's whole list to one task"),
        _ if sites[0].is_flattened => {
            Some("map-side aggregation already leaves one row per key per map task, so the salt only adds a stage")
        }
        _ => None,
    };
    let rewrite = |salts: u32| {
        let over = counted(salts, "salt");
        let action = format!("runs {keys}{titles} over {over} first, and then merges those results");
        let mut rewrite = Rewrite::new(given.job, action).choosing(over).handicapped(handicap);
        sites.iter().try_for_each(|site| divide(rewrite.plan(), given, site, salts, hot_only))?;
        Ok(rewrite)
    };
    let enough = (2.0 * sites[0].share * given.lanes()).max(4.0);
    given.salt_counts([enough, enough * 4.0]).into_iter().map(rewrite).collect()
}

/// The aggregates that can be done in two phases, the most skewed first.
fn sites<'a>(given: &Given<'a>) -> Result<Vec<Site<'a>>, WhyNot> {
    let mut sites: Vec<Site> = Vec::new();
    let mut why_not = match given.job.log {
        Some(_) => "a log does not show whether a function can be split, and Spark's own are split already",
        None => "the job has no aggregate",
    };
    for (index, step) in given.steps.iter() {
        let (Kind::Final { merges, .. }, Op::Aggregate(aggregate)) = (&step.kind, &given.job[step.node].op) else {
            continue;
        };
        if aggregate.function == Function::CountDistinct && aggregate.map_side {
            why_not = "Spark already counts distinct values in two phases, first by key and value";
        } else if sites.iter().all(|site| site.node != step.node) {
            let input = given.steps.input(step, 0);
            let share = input.groups(&aggregate.by).peak() / input.rows.max(1.0);
            sites.push(Site {
                node: step.node,
                aggregate,
                title: given.steps.title(index),
                share,
                is_flattened: *merges,
                hot: hot_scope(input, &aggregate.by, input.rows * given.hot_share()),
            });
        }
    }
    sites.sort_by(|a, b| b.share.total_cmp(&a.share));
    if sites.is_empty() { Err(why_not.into()) } else { Ok(sites) }
}

/// The step whose rows the aggregate at `node` reads.
pub fn input_step<'a>(given: &Given<'a>, node: NodeId) -> Result<&'a Step, WhyNot> {
    let is_first = |step: &Step| step.node == node && matches!(step.kind, Kind::Partial(_) | Kind::Final { .. });
    let (_, first) = given.steps.iter().find(|(_, step)| is_first(step)).ok_or("nothing reads the aggregate")?;
    Ok(&given.steps[first.inputs[0]])
}

/// Adds `aggregate` by its keys and a salt, over the input of the one at `node`.
pub fn first_phase(
    job: &mut Workload,
    given: &Given,
    node: NodeId,
    aggregate: &Aggregate,
    salts: u32,
    scope: Option<(String, KeySet)>,
) -> Result<NodeId, WhyNot> {
    let input = Input { reader: node, node: job[node].inputs[0], step: input_step(given, node)?, keys: &aggregate.by };
    let node = job[node].clone();
    let column = Column::free_name("salt", &job[input.node].columns);
    scope.iter().for_each(|scope| lookup::add(job, given, input, scope));
    let salt = Salt::new(column.clone(), salts, scope);
    let salted = match &aggregate.of {
        // No value may be counted under two salts.
        Some(of) if aggregate.function == Function::CountDistinct => {
            job.push(Op::Salt(Salt { of: vec![of.clone()], ..salt }), &node.inputs)?
        }
        _ => salt::add(job, given, input, salt)?,
    };
    let by = aggregate.by.iter().cloned().chain([column]).collect();
    let first = job.push(Op::Aggregate(Aggregate { by, ..aggregate.clone() }), &[salted])?;
    job.set_cost(first, node.cost);
    Ok(first)
}

fn divide(job: &mut Workload, given: &Given, site: &Site, salts: u32, hot_only: bool) -> Result<(), WhyNot> {
    let aggregate = site.aggregate;
    let first = first_phase(job, given, site.node, aggregate, salts, site.hot.clone().filter(|_| hot_only))?;
    let counts = matches!(aggregate.function, Function::Count | Function::CountDistinct);
    let function = if counts { Function::Sum } else { aggregate.function };
    let second = job.push(
        Op::Aggregate(Aggregate { function, of: Some(aggregate.output.clone()), ..aggregate.clone() }),
        &[first],
    )?;
    Ok(job.replace(site.node, second)?)
}
