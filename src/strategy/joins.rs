//! What the join remedies share: which joins shuffle, which of their keys are hot, and how to salt one.

use super::salt::{self, Input};
use super::{Given, MAX_HOT_KEYS, WhyNot, lookup};
use crate::data::Relation;
use crate::keys::{Code, KeySet};
use crate::sim::plan::{Kind, Step};
use crate::spark::join::{JoinType, Side};
use crate::units::{counted, three_digits};
use crate::workload::{Column, Join, NodeId, Op, Salt, Workload};

/// A join that Spark plans to shuffle.
pub struct Site<'a> {
    pub node: NodeId,
    pub join: &'a Join,
    pub title: String,
    pub inputs: [&'a Relation; 2],
    /// The steps that emit those.
    steps: [&'a Step; 2],
    pub output: &'a Relation,
    /// AQE turns it into a broadcast while it runs.
    pub is_switched: bool,
}

/// The side of a join whose keys are to be spread, and which keys need it.
pub struct Skewed<'a> {
    pub site: Site<'a>,
    pub side: Side,
    /// The largest share that one key has, of that side's rows or of the output.
    pub share: f64,
    pub column: String,
    pub hot: Vec<Code>,
}

pub fn shuffled<'a>(given: &Given<'a>) -> Result<Vec<Site<'a>>, WhyNot> {
    let steps = given.steps;
    let sites = steps.iter().filter_map(|(index, step)| {
        let Kind::Join { join, joined } = &step.kind else { return None };
        let facts = given
            .run
            .joins
            .iter()
            .find(|facts| facts.node == step.node)
            .filter(|facts| facts.planned.broadcast_side().is_none())?;
        Some(Site {
            node: step.node,
            join,
            title: steps.title(index),
            inputs: [0, 1].map(|side| steps.input(step, side)),
            steps: [0, 1].map(|side| &steps[step.inputs[side]]),
            output: &joined.relation,
            is_switched: facts.algorithm.broadcast_side().is_some(),
        })
    });
    let mut sites: Vec<Site> = sites.collect();
    sites.sort_by_key(|site| site.node);
    sites.dedup_by_key(|site| site.node);
    match (sites.is_empty(), given.run.joins.is_empty()) {
        (true, true) if given.job.log.is_some() => Err("no modelled stage has a shuffle join".into()),
        (true, true) => Err("the job has no join".into()),
        (true, false) => Err("every join is already a broadcast".into()),
        _ => Ok(sites),
    }
}

/// The joins that stay shuffled and may have one side spread, the most skewed first.
pub fn spreadable<'a>(given: &Given<'a>) -> Result<Vec<Skewed<'a>>, WhyNot> {
    let mut sites = shuffled(given)?;
    for (keep, why_not) in [
        ((|site| !site.is_switched) as fn(&Site) -> bool, "AQE already turns every join into a broadcast"),
        (|site| site.join.between.is_none(), "a range join has no key to spread"),
        (|site| !site.join.on.is_empty(), "a cross join has no key"),
        (
            |site| site.join.how != JoinType::Full,
            "a full outer join would repeat the unmatched rows of the copied side",
        ),
    ] {
        sites.retain(keep);
        if sites.is_empty() {
            return Err(why_not.into());
        }
    }
    let mut skewed: Vec<Skewed> = sites.into_iter().map(|site| skew(site, given.hot_share())).collect();
    skewed.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok(skewed)
}

/// Those that have a hot key.
pub fn with_hot_keys<'a>(given: &Given<'a>) -> Result<Vec<Skewed<'a>>, WhyNot> {
    let mut joins = spreadable(given)?;
    let most = joins[0].share;
    joins.retain(|join| !join.hot.is_empty());
    if joins.is_empty() {
        let share = three_digits((most * 100.0).max(0.01));
        return Err(WhyNot(format!("no key is hot on a side that may be spread: none has over {share}% of the rows")));
    }
    Ok(joins)
}

fn skew(site: Site, hot_share: f64) -> Skewed {
    let on = &site.join.on;
    let peak = |side: Side| site.inputs[side as usize].groups(on).peak();
    let sides = [Side::Right, Side::Left].into_iter().filter(|side| site.join.how.may_copy(side.other()));
    let side = sides.max_by(|&a, &b| peak(a).total_cmp(&peak(b))).unwrap_or(Side::Left);
    // A key is hot in the input, or in the output if a join explodes on it; but one row cannot be spread.
    let views = [site.inputs[side as usize], site.output];
    let shares = views.map(|rows| rows.groups(on).peak() / rows.rows.max(1.0));
    let share = if peak(side) < 2.0 { 0.0 } else { shares[0].max(shares[1]) };
    // A hot combination has a hot value in each column. The column with the rarest such values names it best.
    let top_share = |column: &String| views[0].key(column).counts.peak();
    let column = on.iter().min_by(|a, b| top_share(a).total_cmp(&top_share(b))).cloned().unwrap_or_default();
    let mut hot = Vec::new();
    for rows in views.into_iter().filter(|_| share >= hot_share) {
        hot.extend(
            rows.key(&column).counts.heaviest(rows.rows * hot_share, MAX_HOT_KEYS).into_iter().map(|(code, _)| code),
        );
    }
    hot.sort_unstable();
    hot.dedup();
    Skewed { site, side, share, column, hot }
}

impl Skewed<'_> {
    pub fn hot_keys(&self) -> KeySet {
        KeySet::Only(self.hot.clone())
    }
}

/// `2 hot keys`, over all of `joins`.
pub fn count_hot(joins: &[Skewed]) -> String {
    counted(joins.iter().map(|join| join.hot.len()).sum::<usize>(), "hot key")
}

pub fn titles<'a>(sites: impl IntoIterator<Item = &'a Site<'a>>) -> String {
    sites.into_iter().map(|site| site.title.as_str()).collect::<Vec<_>>().join(" and ")
}

impl<'a> Site<'a> {
    pub fn input(&self, job: &Workload, side: Side) -> Input<'a> {
        let (node, step) = (job[self.node].inputs[side as usize], self.steps[side as usize]);
        Input { reader: self.node, node, step, keys: &self.join.on }
    }
}

/// Joins on the keys and a salt. Rows get a random one, except that the `copied` side has each row once for every salt.
pub fn salt(
    job: &mut Workload,
    given: &Given,
    site: &Site,
    copied: Option<Side>,
    salts: u32,
    scope: Option<(String, KeySet)>,
) -> Result<(), WhyNot> {
    let node = job[site.node].clone();
    let all: Vec<Column> = node.inputs.iter().flat_map(|&input| job[input].columns.clone()).collect();
    let salt = Salt::new(Column::free_name("salt", &all), salts, scope);
    let mut inputs = Vec::new();
    for side in Side::BOTH {
        let input = site.input(given.job, side);
        inputs.push(if copied == Some(side) {
            job.push(Op::Salt(Salt { copy: true, ..salt.clone() }), &[input.node])?
        } else {
            salt.scope.iter().for_each(|scope| lookup::add(job, given, input, scope));
            salt::add(job, given, input, salt.clone())?
        });
    }
    let on = site.join.on.iter().cloned().chain([salt.column]).collect();
    let joined = job.push(Op::Join(Join { on, ..site.join.clone() }), &inputs)?;
    job.set_cost(joined, node.cost);
    Ok(job.replace(site.node, joined)?)
}
