//! Two joins and a union: a broadcast for the hot keys, and a shuffle for the rest.

use super::joins::{self, Skewed};
use super::{Given, Rewrite, Strategy, WhyNot, lookup};
use crate::spark::join::{Hint, Side};
use crate::workload::{Filter, Join, Op, Workload};

/// Each join that is treated computes its inputs twice, so the work doubles with every one in a chain.
const MAX_JOINS: usize = 2;

pub struct BroadcastHot;

impl Strategy for BroadcastHot {
    fn name(&self) -> &'static str {
        "broadcast-hot"
    }

    fn summary(&self) -> &'static str {
        "Broadcast only the hot keys' rows, and shuffle the rest"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let joins = joins::with_hot_keys(given)?;
        let rewrite = |count: usize| {
            let (titles, keys) =
                (joins::titles(joins[..count].iter().map(|join| &join.site)), joins::count_hot(&joins[..count]));
            let action = format!(
                "takes {keys} out of {titles} and joins them by broadcast, at the price of reading the inputs twice"
            );
            let mut rewrite = Rewrite::new(given.job, action).choosing(keys);
            joins[..count].iter().try_for_each(|join| divide(rewrite.plan(), given, join))?;
            Ok(rewrite)
        };
        (1..=joins.len().min(MAX_JOINS)).map(rewrite).collect()
    }
}

fn divide(job: &mut Workload, given: &Given, skewed: &Skewed) -> Result<(), WhyNot> {
    lookup::add(job, given, skewed.site.input(given.job, skewed.side), &(skewed.column.clone(), skewed.hot_keys()));
    let (node, join) = (job[skewed.site.node].clone(), skewed.site.join);
    let broadcast = Side::BOTH.map(|side| (side != skewed.side).then_some(Hint::Broadcast));
    let mut halves = Vec::new();
    for (keys, hints) in [(skewed.hot_keys(), broadcast), (skewed.hot_keys().complement(), join.hints)] {
        let filter = Op::Filter(Filter::Keys { column: skewed.column.clone(), keys });
        let inputs = [job.push(filter.clone(), &node.inputs[..1])?, job.push(filter, &node.inputs[1..])?];
        let half = job.push(Op::Join(Join { hints, ..join.clone() }), &inputs)?;
        job.set_cost(half, node.cost);
        halves.push(half);
    }
    let union = job.push(Op::Union, &halves)?;
    Ok(job.replace(skewed.site.node, union)?)
}
