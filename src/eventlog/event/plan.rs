//! Reads a nested plan straight into a flat list.

use std::fmt;
use std::sync::Arc;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::QueryChange;
use crate::eventlog::names;
use crate::eventlog::query::{AccumulatorId, Operator, Plan, metric};

/// Deep enough for any plan seen, and shallow enough for a thread's stack.
const MAX_DEPTH: usize = 600;
const MAX_TEXT: usize = 4096;

/// Real plans pass serde_json's own limit of 128 levels, so `MAX_DEPTH` takes its place.
pub(super) fn parse_deep(line: &str) -> Option<QueryChange> {
    let mut json = serde_json::Deserializer::from_str(line);
    json.disable_recursion_limit();
    QueryChange::deserialize(&mut json).ok()
}

pub(super) fn flatten<'de, D: Deserializer<'de>>(json: D) -> Result<Plan, D::Error> {
    let mut flat = Flat::default();
    json.deserialize_map(Node { flat: &mut flat, depth: 0 })?;
    Ok(flat.operators.into())
}

#[derive(Default)]
struct Flat {
    operators: Vec<Operator>,
    metric_names: foldhash::HashSet<Arc<str>>,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Field {
    NodeName,
    SimpleString,
    Children,
    Metrics,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metric<'a> {
    #[serde(borrow)]
    name: std::borrow::Cow<'a, str>,
    accumulator_id: AccumulatorId,
}

impl Flat {
    fn shared(&mut self, name: &str) -> Arc<str> {
        self.metric_names.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.metric_names.insert(name.clone());
            name
        })
    }
}

struct Node<'a> {
    flat: &'a mut Flat,
    depth: usize,
}

impl<'de> Visitor<'de> for Node<'_> {
    /// The node's index.
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plan node")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<usize, A::Error> {
        let Self { flat, depth } = self;
        if depth > MAX_DEPTH {
            return Err(A::Error::custom("the plan is too deep"));
        }
        let index = flat.operators.len();
        flat.operators.push(Operator::default());
        while let Some(field) = map.next_key()? {
            match field {
                Field::NodeName => flat.operators[index].name = names::operator(&map.next_value::<String>()?),
                Field::SimpleString => {
                    let text: String = map.next_value()?;
                    flat.operators[index].text = text[..text.floor_char_boundary(MAX_TEXT)].to_owned();
                }
                Field::Children => flat.operators[index].inputs = map.next_value_seed(Inputs(Node { flat, depth }))?,
                Field::Metrics => {
                    let metrics: Vec<Metric> = map.next_value()?;
                    flat.operators[index].metrics =
                        metrics.iter().map(|m| (flat.shared(metric::plain(&m.name)), m.accumulator_id)).collect();
                }
                Field::Other => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(index)
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<usize, D::Error> {
        json.deserialize_map(self)
    }
}

struct Inputs<'a>(Node<'a>);

impl<'de> Visitor<'de> for Inputs<'_> {
    type Value = Vec<usize>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of plan nodes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<usize>, A::Error> {
        let Node { flat, depth } = self.0;
        std::iter::from_fn(|| list.next_element_seed(Node { flat, depth: depth + 1 }).transpose()).collect()
    }
}

impl<'de> DeserializeSeed<'de> for Inputs<'_> {
    type Value = Vec<usize>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Vec<usize>, D::Error> {
        json.deserialize_seq(self)
    }
}
