//! Works out which operators of a plan ran in which stage.
//!
//! Exchanges cut a plan into fragments. A stage ran a fragment if it updated any of the fragment's metrics, which
//! also places the operators that have no metric of their own.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::application::{Application, Stage};
use super::query::{AccumulatorId, Operator, metric};

/// An exchange's other metrics are updated by the stage that reads it.
const WRITE_METRICS: [&str; 3] = [metric::DATA_SIZE, metric::RECORDS_WRITTEN, metric::BYTES_WRITTEN];

#[derive(Default)]
struct Fragment {
    operators: Vec<usize>,
    reads: Vec<usize>,
}

/// The fragments that update each accumulator. There are several where an exchange is reused.
type Owners = HashMap<AccumulatorId, Vec<usize>>;

#[derive(Default)]
struct Cut {
    fragments: Vec<Fragment>,
    owners: Owners,
    readers: Owners,
}

fn cut(plan: &[Operator]) -> Cut {
    let mut cut = Cut::default();
    // The fragment that consumes each operator's rows. A cached plan is run on its own, so it has none.
    let mut above: Vec<Option<usize>> = vec![None; plan.len()];
    for (index, operator) in plan.iter().enumerate() {
        let is_top =
            operator.is_shuffle() || operator.name.contains("BroadcastExchange") || operator.name.contains("Subquery");
        let fragment = above[index].filter(|_| !is_top).unwrap_or_else(|| {
            cut.fragments.push(Fragment::default());
            cut.fragments.len() - 1
        });
        cut.fragments[fragment].operators.push(index);
        let reader = above[index].filter(|_| operator.is_shuffle());
        if let Some(reader) = reader {
            cut.fragments[reader].reads.push(index);
        }
        for (name, accumulator) in &operator.metrics {
            if !operator.is_shuffle() || WRITE_METRICS.contains(&&**name) {
                cut.owners.entry(*accumulator).or_default().push(fragment);
            } else if **name == *metric::RECORDS_READ {
                cut.readers.entry(*accumulator).or_default().extend(reader);
            }
        }
        for &input in &operator.inputs {
            above[input] = Some(fragment).filter(|_| operator.name != "InMemoryTableScan");
        }
    }
    cut
}

pub(super) fn place(application: &mut Application, accumulators: &[Vec<AccumulatorId>]) {
    let Application { jobs, stages, queries, .. } = application;
    let mut members = vec![Vec::new(); queries.len()];
    for job in jobs.iter() {
        if let Some(query) = job.query {
            members[query].extend(&job.stages);
        }
    }
    for (query, members) in queries.iter_mut().zip(members) {
        let Cut { fragments, owners, readers } = cut(&query.final_plan);
        query.stages_of = vec![Vec::new(); query.final_plan.len()];
        for index in members {
            let stage: &mut Stage = &mut stages[index];
            let updated: Vec<_> = stage.metrics.keys().chain(&accumulators[index]).collect();
            let copies_in = |owners: &Owners| -> BTreeSet<Vec<usize>> {
                updated.iter().filter_map(|&id| owners.get(id).cloned()).collect()
            };
            let ran = Some(copies_in(&owners)).filter(|ran| !ran.is_empty()).unwrap_or_else(|| copies_in(&readers));
            for &fragment in ran.iter().flatten().collect::<BTreeSet<_>>() {
                fragments[fragment].operators.iter().for_each(|&operator| query.stages_of[operator].push(index));
            }
            for &fragment in ran.iter().filter_map(|copies| copies.first()).collect::<BTreeSet<_>>() {
                stage.operators.extend(&fragments[fragment].operators);
                stage.reads.extend(&fragments[fragment].reads);
            }
        }
    }
}
