//! Reading a table: the tasks that its files make, the rows that each gets, and what can be skipped.

use std::sync::Arc;

use super::flow::{Flow, Layout, Slice};
use super::{Execution, Meter};
use crate::data::{Cuts, Placer, Relation};
use crate::run::{Decision, Verdict};
use crate::sim::Failure;
use crate::sim::costs::Cost;
use crate::sim::plan::Step;
use crate::spark::files;
use crate::units::{Bytes, Rows};
use crate::workload::{Files, Language, Origin, Table};

/// Whole numbers of rows, in proportion to the tasks' shares.
fn dealt(rows: f64, tasks: &[(u64, usize)]) -> Vec<f64> {
    let whole: f64 = tasks.iter().map(|&(share, _)| share as f64).sum();
    let own = tasks.iter().scan((0.0, 0.0), |(share, end), &(own, _)| {
        *share += own as f64;
        Some(-std::mem::replace(end, (rows * *share / whole).floor()) + *end)
    });
    own.collect()
}

impl Execution<'_> {
    pub(super) fn scan(&mut self, table: &Table, step: &Step) -> Result<Flow, Failure> {
        let subject = format!("the scan of {}", table.name);
        if !step.pushed.is_empty() {
            let verdict = Verdict::PushedDown {
                columns: step.pushed.iter().map(|(column, _)| column.clone()).collect(),
                read: Rows::rounded(step.relation.rows),
                stored: Rows::rounded(table.rows),
            };
            self.findings.decisions.push(Decision { subject: subject.clone(), verdict });
        }
        let mut flow = match &table.access.origin {
            Origin::Jdbc(read) => self.query(table, read, step)?,
            Origin::Files | Origin::Generated => self.read_files(table, step, subject),
        };
        if let Some(language) = table.access.rdd {
            let values =
                (table.keys.len() + table.payload.as_ref().map_or(0, |_| table.access.columns as usize)) as f64;
            flow.meter.charge(Cost::RddValue, |task| flow.rows[task] * values);
            if language == Language::Python {
                flow.meter.charge(Cost::PythonRddValue, |task| flow.rows[task] * values);
                self.start_workers(&mut flow, Cost::PythonWorker);
            }
        }
        Ok(flow)
    }

    fn read_files(&mut self, table: &Table, step: &Step, subject: String) -> Flow {
        // Folders are left out before the files are packed, and row groups only once a task has opened its file.
        let on_folders = step.pushed.iter().filter(|(column, _)| Some(column) == table.access.partitioned_by.as_ref());
        let listed = Relation::scanned(table, on_folders);
        let count = (table.files.count() as f64 * listed.rows / table.rows - 1e-9).ceil().max(1.0) as u64;
        let files = table.files.with_count(count);
        let tasks = files.tasks(self.conf);
        if let Files::Sized { size, .. } = files {
            let split = Bytes(files::split_size(&vec![size.0; count as usize], self.conf));
            let verdict = Verdict::FilesPacked { files: count, tasks: tasks.len(), split };
            self.findings.decisions.push(Decision { subject, verdict });
        }
        let rows = dealt(listed.rows, &tasks);
        let cuts = table.ordered_by().map(|column| Cuts::by_rows(&listed.key(column).counts, &rows));
        let mut flow = self.laid_out(table, step, cuts, rows);

        let access = &table.access;
        let (columns, raw) = match (access.rdd, step.relation.field(&table.payload_name())) {
            (Some(_), _) => {
                let pruned =
                    table.payload.as_ref().map_or(0.0, |all| all.width - step.relation.width_of(&table.payload_name()));
                (
                    access.columns,
                    flow.rows.iter().zip(&flow.raw).map(|(rows, raw)| raw + rows * pruned.max(0.0)).collect(),
                )
            }
            (None, Some(_)) => (access.selected_columns(), flow.raw.clone()),
            (None, None) => (1, flow.raw.clone()),
        };
        // The price of a row covers its keys and one more column.
        let further = f64::from(columns - 1);
        if access.origin == Origin::Generated {
            flow.meter.charge(Cost::RangeRow, |task| flow.rows[task]);
            flow.meter.charge(Cost::ColumnValue, |task| flow.rows[task] * further);
            return flow;
        }
        flow.meter.charge(Cost::FileOpen, |task| tasks[task].1 as f64);
        flow.meter.charge(Cost::ScanRow, |task| flow.rows[task]);
        flow.meter.charge(Cost::ScanByte, |task| raw[task]);
        if access.columns > 1 {
            flow.meter.charge(Cost::ScanFooterColumn, |task| tasks[task].1 as f64 * f64::from(access.columns - 1));
            flow.meter.charge(Cost::ScanValue, |task| flow.rows[task] * further);
        }
        flow
    }

    /// The scan's tasks, which hold `rows` before any are skipped. `cuts` are in the column that orders the table.
    pub(super) fn laid_out(&self, table: &Table, step: &Step, cuts: Option<Cuts>, mut rows: Vec<f64>) -> Flow {
        let placer =
            table.ordered_by().zip(cuts).map(|(column, cuts)| Placer::Ordered { column: column.clone(), cuts });
        if !step.pushed.is_empty() || table.access.jdbc().is_some() {
            let kept = step.relation.rows / rows.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            rows = match &placer {
                Some(placer) => {
                    placer.place(&Relation::scanned(table, &step.pushed), &|count| count.rows, self.sim.seed).rows
                }
                None => rows.iter().map(|rows| rows * kept).collect(),
            };
        }
        let layout = placer.filter(|placer| step.relation.has_all(&placer.columns())).map(|placer| Layout {
            placer: Arc::new(placer),
            tasks: (0..rows.len()).map(|task| Slice { partitions: task..task + 1, share: 1.0 }).collect(),
        });
        let mut flow = Flow::new(Vec::new(), Meter::new(rows.len(), &self.sim.costs, 1.0));
        (flow.clustered_on, flow.layout) = (layout.as_ref().map(|layout| layout.placer.columns()), layout);
        flow.set_rows(&step.relation, rows, self.sim.seed);
        flow
    }
}
