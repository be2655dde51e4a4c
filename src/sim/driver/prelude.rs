//! What the driver does before a query's first stage: it builds the plan, and lists the files.

use crate::run::{Decision, Verdict};
use crate::sim::costs::{Cost, Costs};
use crate::sim::exec::past_narrow;
use crate::units::{Seconds, counted};
use crate::workload::{Derive, Files, NodeId, Op, Style, Table, Workload};

#[derive(Default)]
pub struct Prelude {
    /// The driver's own seconds.
    pub time: f64,
    pub listings: Vec<Listing>,
    pub decisions: Vec<Decision>,
}

/// A Spark job that lists a table's folders.
pub struct Listing {
    pub table: String,
    pub tasks: usize,
    /// That each task finds.
    pub files: f64,
}

pub fn of(job: &Workload, costs: &Costs) -> Prelude {
    let mut prelude = Prelude::default();
    if job.log.is_some() {
        return prelude;
    }
    prelude.time = costs[Cost::Query] + job.trigger(job.root()).map_or(0.0, |_| costs[Cost::MicroBatch]);
    prelude.time += costs[Cost::ResultColumn] * past_narrow(job.width(job.root()));
    if job.is_stateful() {
        prelude.time += costs[Cost::StatefulBatch];
    }
    job.tables().iter().for_each(|table| prelude.list(table, job, costs));
    for node in job.live() {
        if let Op::Insert(_) = &job[node].op {
            prelude.time += costs[Cost::JdbcWriteSetUp];
        }
        if let Op::Derive(derive) = &job[node].op {
            let work = analysis(derive, job, job[node].inputs[0]);
            let time = Seconds(work.iter().map(|&(cost, units)| costs[cost] * units).sum());
            let what = format!("{} with {}", counted(derive.count, "column"), derive.style);
            prelude.spend("the plan", Verdict::Analysed { what, time }, time);
        }
    }
    prelude
}

impl Prelude {
    fn spend(&mut self, subject: &str, verdict: Verdict, time: Seconds) {
        self.time += time.0;
        self.decisions.push(Decision { subject: subject.to_owned(), verdict });
    }

    /// Past a number of folders, Spark has tasks list them (`HadoopFSUtils.parallelListLeafFiles`).
    fn list(&mut self, table: &Table, job: &Workload, costs: &Costs) {
        let (files, folders, conf) = (table.files.count(), table.folders(), &job.conf);
        if !table.access.is_stored() || folders == 1 && matches!(table.files, Files::Tasks(_)) {
            return;
        }
        let (tasks, time) = if folders > conf.listing_threshold.into() {
            let tasks = folders.min(conf.listing_tasks.into()) as usize;
            self.listings.push(Listing { table: table.name.clone(), tasks, files: files as f64 / tasks as f64 });
            (tasks, folders as f64 * costs[Cost::ListFolder])
        } else {
            (0, folders as f64 * costs[Cost::ListFolder] + files as f64 * costs[Cost::ListFile])
        };
        let time = Seconds(time);
        self.spend(&format!("the scan of {}", table.name), Verdict::Listed { files, folders, tasks, time }, time);
    }
}

/// Every call on a DataFrame analyses its whole plan again. In a loop, both the plan's operators and their columns
/// grow with the calls, so the time grows with the cube of their number.
fn analysis(derive: &Derive, job: &Workload, input: NodeId) -> Vec<(Cost, f64)> {
    let (count, base) = (f64::from(derive.count), f64::from(job.width(input)));
    let calls = match derive.style {
        Style::Loop | Style::Reduce | Style::TempViews => derive.count,
        Style::Select | Style::WithColumns => 1,
        Style::Struct | Style::Transform => 2,
    };
    let (mut depth, mut cells) = (1.0, base);
    let mut sums = [0.0; 3];
    for call in 1..=calls {
        let width = base + (f64::from(derive.added()) * f64::from(call) / f64::from(calls)).ceil();
        (depth, cells) = (depth + 1.0, cells + width);
        sums = [sums[0] + width, sums[1] + depth, sums[2] + cells];
    }
    let mut work = vec![(Cost::PlanColumn, sums[0]), (Cost::PlanCell, sums[2])];
    work.extend(match derive.style {
        Style::TempViews => [(Cost::ViewCall, count), (Cost::ViewOperator, sums[1])],
        _ => [(Cost::PlanCall, calls.into()), (Cost::PlanOperator, sums[1])],
    });
    work.extend((derive.style != Style::TempViews).then_some((Cost::ColumnExpression, count)));
    work.extend(
        matches!(derive.style, Style::Select | Style::Struct | Style::Transform).then_some((Cost::ColumnAlias, count)),
    );
    work
}
