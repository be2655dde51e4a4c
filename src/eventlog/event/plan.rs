//! Reads a nested plan straight into a flat list.

use super::json::{Json, members, unescaped};
use crate::eventlog::names;
use crate::eventlog::query::{AccumulatorId, MetricName, Operator, Plan, metric};

/// Deep enough for any plan seen, and shallow enough for a thread's stack.
const MAX_DEPTH: usize = 600;
const MAX_OPERATORS: usize = 100_000;

pub(super) fn read(json: &mut Json) -> Option<Plan> {
    let mut operators = Vec::new();
    node(json, &mut operators, &mut Vec::new(), 1).map(|_| operators.into())
}

/// Gives the node's index. `metrics` is room to work in.
fn node(
    json: &mut Json,
    operators: &mut Vec<Operator>,
    metrics: &mut Vec<(MetricName, AccumulatorId)>,
    depth: usize,
) -> Option<usize> {
    let (index, mut name) = (operators.len(), None);
    if depth > MAX_DEPTH || index >= MAX_OPERATORS {
        return None;
    }
    operators.push(Operator::default());
    members!(json {
        "nodeName" => name = Some(json.text()?),
        "simpleString" => {
            let text = unescaped(json.string()?);
            operators[index].text = text[..text.floor_char_boundary(Operator::MOST_TEXT)].to_owned()
        },
        "children" => operators[index].inputs = json.collect(|json| node(json, operators, metrics, depth + 1))?,
        "metadata" => json.skip()?,
        "metrics" => {
            metrics.clear();
            json.list(|json| one_metric(json).map(|metric| metrics.push(metric)))?;
            operators[index].metrics = metrics.clone()
        },
    });
    operators[index].name = names::operator(&name?);
    Some(index)
}

#[inline(always)]
fn one_metric(json: &mut Json) -> Option<(MetricName, AccumulatorId)> {
    let (mut name, mut id) = (None, None);
    members!(json {
        "name" => name = Some(MetricName::of(metric::plain(json.string()?))),
        "accumulatorId" => id = Some(json.number()?),
        "metricType" => json.skip()?,
    });
    name.zip(id)
}
