//! How frequent the keys are that a job shuffles by.

use super::KeyFrequency;
use crate::keys::{Key, NULL};
use crate::sim::plan::{Kind, Steps};
use crate::workload::{Table, Workload};

const TOP_KEYS: usize = 12;

/// Each table's columns that the job joins, groups, sorts or writes by, the most skewed first.
pub fn of_shuffle_keys(job: &Workload, steps: &Steps) -> Vec<KeyFrequency> {
    let used = steps.iter().flat_map(|(_, step)| match &step.kind {
        Kind::Join { join, .. } => &join.on[..],
        Kind::Final { aggregate, .. } => &aggregate.by,
        Kind::Window { by, .. } | Kind::Sort { by } | Kind::Write { by } => by,
        Kind::Exchange(exchange) => exchange.by(),
        _ => &[],
    });
    let used: Vec<&String> = used.collect();
    let mut keys = Vec::new();
    for table in job.tables() {
        keys.extend(
            table.keys.iter().filter(|(name, _)| used.contains(&name)).map(|(name, key)| frequency(&table, name, key)),
        );
    }
    let peak = |key: &KeyFrequency| key.top.first().map_or(0.0, |&(_, rows)| rows);
    keys.sort_by(|a, b| peak(b).total_cmp(&peak(a)));
    keys
}

impl KeyFrequency {
    /// The curve of classes of `(keys, rows of each)`, from the most frequent down.
    pub fn curve(classes: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        let (mut curve, mut rank) = (Vec::new(), 0.0);
        for (keys, rows) in classes {
            curve.push((rank + 1.0, rows));
            rank += keys;
            curve.extend((keys > 1.0).then_some((rank, rows)));
        }
        curve
    }
}

fn frequency(table: &Table, column: &str, key: &Key) -> KeyFrequency {
    let mut classes: Vec<_> = key.counts.classes().iter().filter(|class| class.count.rows > 0.0).collect();
    classes.sort_by(|a, b| b.count.rows.total_cmp(&a.count.rows));
    let curve = KeyFrequency::curve(classes.iter().map(|class| (class.keys, class.count.rows)));
    let least = classes.get(TOP_KEYS - 1).map_or(0.0, |class| class.count.rows);
    KeyFrequency {
        table: table.name.clone(),
        column: column.to_owned(),
        rows: table.rows,
        distinct: key.counts.distinct(),
        nulls: key.counts.count_of(NULL).rows,
        top: key.counts.heaviest(least, TOP_KEYS).into_iter().map(|(code, rows)| (key.label(code), rows)).collect(),
        curve,
    }
}
