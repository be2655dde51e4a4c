//! Collecting a hot key's values into several lists. That changes the result, so the scenario has to allow it.

use super::two_phase::{first_phase, hot_scope, input_step};
use super::{Given, Rewrite, Strategy, WhyNot, operators, some};
use crate::units::{Bytes, counted};
use crate::workload::{Aggregate, Function, NodeId, Op, Workload};

pub struct TwoLevel;

/// A list of this size fits any executor beside its neighbours.
const CHUNK: Bytes = Bytes::mib(16);

fn lists(job: &Workload) -> Vec<(NodeId, &Aggregate)> {
    operators(job, |op| match op {
        Op::Aggregate(aggregate) if aggregate.function == Function::CollectList => Some(aggregate),
        _ => None,
    })
}

impl Strategy for TwoLevel {
    fn name(&self) -> &'static str {
        "two-level"
    }

    fn summary(&self) -> &'static str {
        "Collect a hot key's values into several lists"
    }

    fn concerns(&self, job: &Workload) -> bool {
        !lists(job).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let mut sites = some(lists(given.job), "the job collects no list")?;
        sites.retain(|(node, _)| given.job[*node].leeway.chunks);
        let (node, aggregate) = some(sites, "it changes the result, and no aggregate has `allow_chunks = true`")?[0];
        let rows = &input_step(given, node)?.relation;
        let per_chunk = CHUNK.get() / (8.0 + rows.width_of(aggregate.of.as_deref().unwrap_or_default()));
        let per_chunk = per_chunk.min(rows.rows * given.hot_share()).max(1.0);
        let peak = rows.groups(&aggregate.by).peak();
        if peak <= per_chunk {
            return Err("no key has a long list".into());
        }
        let scope = hot_scope(rows, &aggregate.by, per_chunk);
        let rewrite = |salts: u32| {
            let lists = counted(salts, "list");
            let mut rewrite =
                Rewrite::new(given.job, format!("collects each hot key into {lists}, a row for each")).choosing(lists);
            let chunks = first_phase(rewrite.plan(), given, node, aggregate, salts, scope.clone())?;
            rewrite.plan().replace(node, chunks)?;
            Ok(rewrite)
        };
        given.salt_counts([peak / per_chunk]).into_iter().map(rewrite).collect()
    }
}
