//! The query that finds the hot keys where their values are not known: in a log, or in a profile that hides them.

use super::Given;
use super::salt::Input;
use crate::keys::{KeySet, NULL};
use crate::sim::plan::Kind;
use crate::workload::{Lookup, Workload};

/// Has `job` look up the `hot` values of `column` in the table that `input` has them from, unless they can be listed.
pub fn add(job: &mut Workload, given: &Given, input: Input, (column, hot): &(String, KeySet)) {
    let count = hot.listed().iter().filter(|&&code| code != NULL).count();
    let Some((table, own)) = given.job.source(input.node, column) else { return };
    if count == 0 || job.log.is_none() && !job.stand_ins.contains(column) && !job.stand_ins.contains(own) {
        return;
    }
    // Each join of a log is printed by itself.
    let is_log = job.log.is_some();
    let same = |known: &&mut Lookup| known.tested == *column && (!is_log || known.table == table.name);
    if let Some(known) = job.lookups.iter_mut().find(same) {
        known.count = known.count.max(count);
        return;
    }
    let scan =
        given.steps.iter().find(|(_, step)| matches!(&step.kind, Kind::Scan(scanned) if scanned.name == table.name));
    let filters = scan.map(|(_, step)| step.pushed.clone()).unwrap_or_default();
    job.lookups.push(Lookup {
        tested: column.clone(),
        table: table.name.clone(),
        column: own.to_owned(),
        filters,
        count,
    });
}
