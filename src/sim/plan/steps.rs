//! The logical plan: a tree of steps, each of which runs within one stage.

use std::ops::{Index, RangeInclusive};
use std::sync::Arc;

use crate::data::{Joined, Relation};
use crate::keys::KeySet;
use crate::workload::{
    Aggregate, Bucket, Derive, Exchange, Filter, Insert, Join, Logged, NodeId, RowCost, Salt, Table, Udf,
};

/// A filter on one key column that is on its way down to a scan.
pub type Predicate = (String, KeySet);

#[derive(Debug, Clone)]
pub enum Kind {
    Scan(Arc<Table>),
    Filter(Filter),
    Project,
    Derive(Derive),
    Udf(Udf),
    Salt(Salt),
    Bucket(Bucket),
    Join {
        join: Join,
        joined: Arc<Joined>,
    },
    /// The map side of an aggregate. Its relation has a row for each *input* row; how many it emits
    /// depends on the tasks.
    Partial(Aggregate),
    /// `merges` says whether its input is a `Partial`.
    Final {
        aggregate: Aggregate,
        merges: bool,
    },
    /// Before a window's shuffle, keeps each task's first `top` rows of each group.
    Limit {
        by: Vec<String>,
        order: Option<String>,
        top: u32,
    },
    Window {
        by: Vec<String>,
        order: Option<String>,
    },
    Sort {
        by: Vec<String>,
    },
    Exchange(Exchange),
    Coalesce(u32),
    Union,
    Write {
        by: Vec<String>,
    },
    Insert(Insert),
    Logged(Logged),
    Application,
}

#[derive(Debug, Clone)]
pub struct Step {
    /// The operator that this is, or is a part of.
    pub node: NodeId,
    pub kind: Kind,
    pub inputs: Vec<usize>,
    /// The output, with only the columns that later steps read.
    pub relation: Relation,
    pub cost: RowCost,
    /// For a scan: the bytes of its files, for each byte of the planner's width of a whole row.
    pub stored_per_width: f64,
    /// For a scan: the filters whose other rows it does not even read.
    pub pushed: Vec<Predicate>,
    /// The filters that Spark moves down to it from later operators, or infers from a join.
    pub inherited: Vec<Predicate>,
    /// For a project: the old and the new name of each column that it hands on.
    pub names: Vec<(String, String)>,
}

/// Inputs come before the steps that read them, and the last step is the root.
#[derive(Debug, Clone)]
pub struct Steps(pub(super) Vec<Step>);

impl Steps {
    pub fn root(&self) -> usize {
        self.0.len() - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Step)> {
        self.0.iter().enumerate()
    }

    pub fn parent(&self, step: usize) -> Option<usize> {
        (step + 1..self.0.len()).find(|&later| self[later].inputs.contains(&step))
    }

    /// The last step of each query.
    pub fn results(&self) -> Vec<usize> {
        match &self[self.root()] {
            Step { kind: Kind::Application, inputs, .. } => inputs.clone(),
            _ => vec![self.root()],
        }
    }

    /// `step` and all the steps that feed it.
    pub fn under(&self, step: usize) -> RangeInclusive<usize> {
        self[step].inputs.first().map_or(step, |&first| *self.under(first).start())..=step
    }

    /// The end of the logged stage that `step`'s output flows into.
    pub fn logged_after(&self, step: usize) -> Option<&Logged> {
        let parent = self.parent(step)?;
        if let Kind::Logged(logged) = &self[parent].kind { Some(logged) } else { self.logged_after(parent) }
    }

    pub fn input(&self, step: &Step, side: usize) -> &Relation {
        &self[step.inputs[side]].relation
    }

    /// The name of the table whose rows flow into `step` from the left.
    pub fn leading_table(&self, step: usize) -> &str {
        match &self[step].kind {
            Kind::Scan(table) | Kind::Logged(Logged { table, .. }) => &table.name,
            _ => self.leading_table(self[step].inputs[0]),
        }
    }

    /// The step as a user would name it.
    pub fn title(&self, step: usize) -> String {
        let by = |what: &str, by: &[String]| match by {
            [] => format!("the global {what}"),
            _ => format!("the {what} by {}", by.join(", ")),
        };
        if let Some(logged) = self.logged_after(step).filter(|_| !matches!(self[step].kind, Kind::Logged(_))) {
            return logged.title.clone();
        }
        match &self[step].kind {
            Kind::Logged(logged) => logged.title.clone(),
            Kind::Application => "the application".to_owned(),
            Kind::Scan(table) => format!("the scan of {}", table.name),
            Kind::Filter(_)
            | Kind::Project
            | Kind::Derive(_)
            | Kind::Udf(_)
            | Kind::Salt(_)
            | Kind::Bucket(_)
            | Kind::Coalesce(_) => self.title(self[step].inputs[0]),
            Kind::Join { join, .. } => {
                let on = if join.on.is_empty() { String::new() } else { format!(" on {}", join.on.join(", ")) };
                format!("the join with {}{on}", self.leading_table(self[step].inputs[1]))
            }
            Kind::Partial(aggregate) | Kind::Final { aggregate, .. } => by("aggregate", &aggregate.by),
            Kind::Window { by: keys, .. } | Kind::Limit { by: keys, .. } => by("window", keys),
            Kind::Sort { by: keys } => by("sort", keys),
            Kind::Exchange(Exchange::Rebalance { by: keys }) => by("rebalance", keys),
            Kind::Exchange(exchange) => by("repartition", exchange.by()),
            Kind::Union => "the union".to_owned(),
            Kind::Write { .. } | Kind::Insert(_) => "the write".to_owned(),
        }
    }
}

impl Index<usize> for Steps {
    type Output = Step;

    fn index(&self, step: usize) -> &Step {
        &self.0[step]
    }
}
