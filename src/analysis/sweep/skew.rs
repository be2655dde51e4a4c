//! Makes a key column more or less skewed, with the same rows and the same NULLs.

use std::sync::Arc;

use crate::keys::{Count, Distribution, Drawn, KeySet, NULL, Shape};
use crate::problem::Problem;
use crate::workload::{Table, Workload};

const STEEPEST: f64 = 10.0;

/// `TABLE.COLUMN`.
pub(super) type Column = String;

/// The column that `name` gives in full or by its ending, or else the first that the job shuffles by.
pub(super) fn choose(job: &Workload, shuffled: &[Column], name: Option<&str>) -> Result<Column, Problem> {
    let tables = job.tables();
    let all: Vec<_> = tables.iter().flat_map(|table| table.keys.iter().map(|(key, _)| named(table, key))).collect();
    let found = match name {
        None => shuffled.first().ok_or_else(|| Problem::new("the job shuffles by no key column")),
        Some(name) => (shuffled.iter().chain(&all))
            .find(|column| *column == name || column.ends_with(&format!(".{name}")))
            .ok_or_else(|| Problem::unknown("key column", name, all.iter().map(String::as_str))),
    };
    found.cloned()
}

/// Gives the most frequent key that is not NULL this share of all rows. The other keys keep their proportions.
pub(super) fn set_top_share(job: &mut Workload, column: &str, share: f64) -> Result<(), Problem> {
    reshape(job, column, |counts| {
        let (rows, nulls) = (counts.rows(), counts.count_of(NULL));
        let most = 1.0 - nulls.rows / rows;
        if !(0.0..=most + 1e-9).contains(&share) {
            return Err(Problem::new(format!("a key of {column} can have from 0 to {most:.2} of the rows"))
                .hint("it is a share: write 0.3 or 30%"));
        }
        let top = counts.select(&KeySet::not_null()).most_frequent();
        let others = counts.select(&KeySet::Except(vec![NULL, top]));
        if others.rows() <= 0.0 {
            return Err(Problem::new(format!("{column} has no second key to take the other rows")));
        }
        let factor = (most - share).max(0.0) * rows / others.rows();
        let head = Distribution::from_ranges([(NULL, 1, nulls), (top, 1, Count::drawn(share * rows))]);
        Ok(others.map(|count| count.scaled(factor)).plus(&head))
    })
}

/// Draws the same keys by Zipf's law, the first most often.
pub(super) fn set_exponent(job: &mut Workload, column: &str, exponent: f64) -> Result<(), Problem> {
    if !(0.0..=STEEPEST).contains(&exponent) {
        return Err(Problem::new(format!("an exponent must be from 0 to {STEEPEST}")));
    }
    reshape(job, column, |counts| {
        let spans: Vec<_> = counts.spans().iter().filter(|span| span.start != NULL).collect();
        let Some(first) = spans.first().filter(|_| spans.windows(2).all(|pair| pair[0].end() == pair[1].start)) else {
            return Err(Problem::new(format!("the keys of {column} are listed, and follow no formula"))
                .hint("vary `skew`, the share of the top key"));
        };
        let (rows, distinct) = (counts.rows(), spans.iter().map(|span| span.keys).sum());
        let nulls = counts.count_of(NULL).rows / rows;
        Ok(Drawn { shape: Shape::Zipf { exponent }, distinct, hot: Vec::new(), nulls, offset: first.start }
            .counts(rows))
    })
}

fn named(table: &Table, key: &str) -> Column {
    format!("{}.{key}", table.name)
}

fn reshape(
    job: &mut Workload,
    column: &str,
    change: impl Fn(&Distribution) -> Result<Distribution, Problem>,
) -> Result<(), Problem> {
    for table in job.tables() {
        if let Some(at) = table.keys.iter().position(|(key, _)| named(&table, key) == column) {
            let mut changed = Table::clone(&table);
            changed.keys[at].1.counts = Arc::new(change(&table.keys[at].1.counts)?);
            job.change_table(&table.name, |_| changed.clone());
        }
    }
    Ok(())
}
