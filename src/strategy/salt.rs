//! What a salt is a hash of.
//!
//! It has to vary among one key's rows, and stay the same when a task runs again. A hash of columns that the job
//! reads anyway does both at no cost. Where those have too few values, the row's place in its task stands in. Spark
//! moves no filter past that, so the job's filters are then written before the salt. Where Spark may find further
//! filters by itself, as in dynamic partition pruning, the salt reads one more column, and the simulation pays for it.

use super::{Given, WhyNot};
use crate::keys::KeySet;
use crate::sim::plan::Step;
use crate::workload::{Filter, NodeId, Op, Purpose, RowCost, Salt, Table, Udf, Workload};

/// With this many values for each salt, a salt's share of a key's rows varies by about a quarter.
const VALUES_PER_SALT: f64 = 16.0;
/// Rows that differ take more compressed bytes than this in a shuffle, since LZ4 needs three for each repeat.
const LEAST_VARIED_ROW: f64 = 2.0;

/// One input of a join or an aggregate.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub reader: NodeId,
    pub node: NodeId,
    pub step: &'a Step,
    /// The columns that its reader shuffles it by.
    pub keys: &'a [String],
}

/// Adds a random `salt` over `input`, and chooses what that hashes.
pub fn add(job: &mut Workload, given: &Given, input: Input, mut salt: Salt) -> Result<NodeId, WhyNot> {
    let mut node = input.node;
    salt.of = input.keys.to_vec();
    let rows = &input.step.relation;
    if rows.rows_salted_by(&salt) >= 1.0 {
        let enough = VALUES_PER_SALT * f64::from(salt.salts.min(job.conf.planned_partitions()));
        let (read, unread): (Vec<_>, Vec<_>) =
            varying(given.job, input, salt.scope.as_ref()).into_iter().partition(|own| rows.field(&own.name).is_some());
        let values = |columns: &[Varying]| columns.iter().map(|column| column.values).product::<f64>();
        let key_values = rows.groups(input.keys).distinct();
        // A column with more values than the key has cannot merely follow the key.
        let row_id = read.iter().find(|own| own.values.is_finite() && own.values >= enough.max(2.0 * key_values));
        if let Some(row_id) = row_id {
            salt.of.push(row_id.name.clone());
        } else {
            salt.by_task = values(&read) < enough && !may_gain_filters(given.job, input);
            let further = (values(&read) < enough && !salt.by_task).then(|| {
                let wide = unread.into_iter().find(|own| own.values * values(&read) >= enough);
                wide.ok_or(
                    "a key's rows are alike in every column, and any other salt would keep filters from the scan",
                )
            });
            salt.of.extend(read.into_iter().chain(further.transpose()?).map(|column| column.name));
        }
    }
    for (column, keys) in input.step.inherited.iter().filter(|_| salt.by_task) {
        if job[node].columns.iter().any(|own| own.name == *column) {
            node = job.push(Op::Filter(Filter::Keys { column: column.clone(), keys: keys.clone() }), &[node])?;
        }
    }
    Ok(job.push(Op::Salt(salt), &[node])?)
}

struct Varying {
    name: String,
    /// A payload is taken to have any number.
    values: f64,
}

/// The columns in which one key's rows can differ, the payload last. Only the largest table's count, because what a
/// join brings from a smaller one is the same for all the rows of a key.
fn varying(job: &Workload, input: Input, scope: Option<&(String, KeySet)>) -> Vec<Varying> {
    let columns = job[input.node].columns.iter().filter(|column| !input.keys.contains(&column.name));
    let sources: Vec<_> = columns.filter_map(|own| Some((&own.name, job.source(input.node, &own.name)?))).collect();
    let tables = job.under(input.node).into_iter().filter_map(|node| match &job[node].op {
        Op::Source(table) => Some(table.rows),
        _ => None,
    });
    let most_rows = tables.fold(0.0, f64::max);
    let column = |(name, (table, own)): (&String, (&Table, &str))| {
        let values = match table.key(own) {
            _ if table.rows < most_rows => return None,
            Some(_) if input.step.relation.field(name).is_some() => input.step.relation.key(name).counts.distinct(),
            Some(key) => key.counts.distinct(),
            None if own == table.payload_name() && has_varied_payload(job, table, scope) => f64::INFINITY,
            None => return None,
        };
        Some(Varying { name: name.clone(), values: values.max(1.0) })
    };
    let mut columns: Vec<Varying> = sources.into_iter().filter_map(column).collect();
    columns.sort_by_key(|column| column.values.is_infinite());
    columns
}

/// A log shows only how well rows compress. Those that come to almost nothing are all alike.
fn has_varied_payload(job: &Workload, table: &Table, scope: Option<&(String, KeySet)>) -> bool {
    let Some(payload) = table.selected_payload() else { return false };
    if job.log.is_none() {
        return payload.width > 0.0;
    }
    let own = payload.by_key.iter().flat_map(|by_key| &by_key.widths);
    let own = own.filter(|(code, _)| scope.is_none_or(|(_, keys)| keys.contains(*code))).map(|&(_, width)| width);
    own.fold(payload.width, f64::min) / payload.compression >= LEAST_VARIED_ROW
}

/// Whether Spark may put a filter on `input` that is not among its step's inherited ones: one that it takes from the
/// other side of a join, a semi or anti join, or a test that the simulator leaves where it is.
fn may_gain_filters(job: &Workload, input: Input) -> bool {
    let own = job.under(input.node);
    let gives_filter = |node: NodeId| match &job[node].op {
        Op::Filter(Filter::Keys { column, .. }) => {
            let is_own = job[input.node].columns.iter().any(|own| own.name == *column);
            !is_own || job[node].cost != RowCost::default() || !job.under(node).contains(&input.reader)
        }
        Op::Filter(_) | Op::Udf(Udf { purpose: Purpose::Test(_), .. }) => true,
        Op::Join(join) => join.how.is_filter() && node != input.reader,
        _ => false,
    };
    job.log.is_none() && job.live().into_iter().filter(|node| !own.contains(node)).any(gives_filter)
}
