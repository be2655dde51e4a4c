//! A scenario's `[job]`: a chain of steps, added to the graph one at a time.

use std::sync::Arc;

use super::field::{At, Fault, Names, count};
use super::format::{self, Step, WriteDistribution};
use super::table::{self, Tables};
use super::{jdbc, step};
use crate::input::limits;
use crate::problem::Problem;
use crate::spark::Conf;
use crate::spark::conf::MAX_PARTITIONS;
use crate::units::Seconds;
use crate::workload::{
    self, Aggregate, Column, Exchange, Expr, Function, Leeway, NodeId, Op, RowCost, Table, Workload,
};

pub fn build(name: String, conf: Conf, tables: &Tables, spec: &format::Job) -> Result<Workload, Fault> {
    step::check(&spec.steps, true, &mut 0)?;
    let from = tables.named(&spec.from)?;
    let mut job = Workload::new(name, conf, from.clone());
    let root = Chain { end: job.root(), job: &mut job, tables, from }.follow(&spec.steps)?;
    job.set_root(root);
    job.stand_ins.clone_from(&tables.stand_ins);
    Ok(job)
}

pub struct Chain<'a> {
    pub job: &'a mut Workload,
    pub tables: &'a Tables,
    /// The table that the chain starts from.
    pub from: &'a Arc<Table>,
    /// The operator that the next step reads.
    pub end: NodeId,
}

impl Chain<'_> {
    pub fn follow(mut self, steps: &[Step]) -> Result<NodeId, Fault> {
        for step in steps {
            self.check_streamed(step)?;
            let leeway = Leeway {
                by: key_names(self.columns(), &step.allow_by)?,
                top: count(&step.allow_top, "allow_top", i32::MAX as u32)?,
                chunks: step.allow_chunks.as_deref() == Some(&true),
            };
            self.add(step)?;
            self.job.set_leeway(self.end, leeway);
            self.job.set_cost(self.end, RowCost { cpu: per_row(&step.cpu)?, wait: per_row(&step.wait)? });
        }
        Ok(self.end)
    }

    fn add(&mut self, step: &Step) -> Result<(), Fault> {
        let by = key_names(self.columns(), &step.by)?;
        let op = match *step.op {
            format::Op::Join => return self.join(step),
            format::Op::Filter => self.tested(step, self.filter(step)?)?,
            format::Op::Columns => self.derive(step)?,
            format::Op::Udf => self.udf(step)?,
            format::Op::Project => self.project(step)?,
            format::Op::Aggregate => self.aggregate(step, by)?,
            format::Op::Window => {
                let order = step.order.as_ref().map(|order| order.read(|name| self.resolve(name))).transpose()?;
                Op::Window {
                    by,
                    order: order.or_else(|| self.own_payload()),
                    top: count(&step.top, "top", i32::MAX as u32)?,
                }
            }
            format::Op::Sort => Op::Sort { by },
            format::Op::Coalesce => {
                let uncounted =
                    || step.op.refuse("the coalesce has no number of partitions", "add, say, `partitions = 8`");
                Op::Coalesce(count(&step.partitions, "partitions", MAX_PARTITIONS)?.ok_or_else(uncounted)?)
            }
            format::Op::Repartition => {
                let partitions = count(&step.partitions, "partitions", MAX_PARTITIONS)?;
                Op::Exchange(match step.range.as_deref() {
                    Some(true) => Exchange::Range { by, partitions },
                    _ => Exchange::Repartition { by, partitions },
                })
            }
            format::Op::Rebalance => Op::Exchange(Exchange::Rebalance { by }),
            format::Op::Write => match &step.jdbc {
                Some(spec) => Op::Insert(jdbc::insert(spec)?),
                None => {
                    self.distribute(step, by.clone())?;
                    Op::Write { by }
                }
            },
        };
        self.push(op, &step.op)
    }

    fn push<T>(&mut self, op: Op, cause: &At<T>) -> Result<(), Fault> {
        self.end = cause.read(|_| self.job.push(op, &[self.end]))?;
        Ok(())
    }

    pub fn columns(&self) -> &[Column] {
        &self.job[self.end].columns
    }

    fn plain_columns(&self) -> Vec<String> {
        self.columns().iter().filter(|column| column.key.is_none()).map(|column| column.name.clone()).collect()
    }

    pub fn own_payload(&self) -> Option<String> {
        self.resolve(&self.from.payload_name()).ok()
    }

    /// The column that `name` means. `payload`, or the name of a table, stands for that table's payload.
    pub fn resolve(&self, name: &str) -> Result<String, Problem> {
        let table = if name == "payload" { &self.from.name } else { name };
        let known = || self.columns().iter().map(|column| column.name.as_str());
        let meanings = [name.to_owned(), format!("{table}.payload")];
        let found = meanings.into_iter().find(|meaning| known().any(|column| column == meaning));
        found.ok_or_else(|| Problem::unknown("column", name, known()))
    }

    fn project(&self, step: &Step) -> Result<Op, Fault> {
        let payload = table::payload(&step.payload, &step.compression)?;
        let kept: Vec<String> = match &step.columns {
            Some(names) => names.read(|names| names.0.iter().map(|name| self.resolve(name)).collect())?,
            None => {
                let kept = self.columns().iter().filter(|column| column.key.is_some() || payload.is_none());
                kept.map(|column| column.name.clone()).collect()
            }
        };
        let mut outputs: Vec<_> = kept.into_iter().map(|name| (name.clone(), Expr::Column(name))).collect();
        if let Some(payload) = payload {
            // The new payload takes the name of the old, so that later steps read it by default.
            let name = self.from.payload_name();
            outputs.retain(|(kept, _)| *kept != name);
            outputs.push((name, Expr::Computed { payload, from: self.plain_columns() }));
        }
        if outputs.is_empty() {
            return Err(step.op.refuse("the project keeps no column", "name one in `columns`"));
        }
        Ok(Op::Project(outputs))
    }

    fn aggregate(&self, step: &Step, by: Vec<String>) -> Result<Op, Fault> {
        let function = match step.function.as_deref() {
            None | Some(format::Function::Sum) => Function::Sum,
            Some(format::Function::Count) => Function::Count,
            Some(format::Function::CountDistinct) => Function::CountDistinct,
            Some(format::Function::CollectList) => Function::CollectList,
            Some(format::Function::Avg) => Function::Avg,
        };
        let of = match (&step.of, function) {
            (Some(of), Function::Count) => {
                return Err(of.refuse("`count` reads no column", "remove `of`, or use `count_distinct`"));
            }
            (None, Function::Count) => None,
            (Some(of), _) => Some(of.read(|name| self.resolve(name))?),
            (None, _) => {
                self.own_payload().or_else(|| <[_; 1]>::try_from(self.plain_columns()).ok().map(|[only]| only))
            }
        };
        let grouped: Vec<Column> = self.columns().iter().filter(|column| by.contains(&column.name)).cloned().collect();
        let output = Column::free_name(&function.to_string(), &grouped);
        let map_side = step.map_side.as_deref() != Some(&false);
        Ok(Op::Aggregate(Aggregate { by, function, of, output, map_side }))
    }

    /// Adds the shuffle that a write asks for.
    fn distribute(&mut self, step: &Step, by: Vec<String>) -> Result<(), Fault> {
        let Some(distribution) = &step.distribution else { return Ok(()) };
        let exchange = match **distribution {
            WriteDistribution::None => return Ok(()),
            WriteDistribution::Rebalance => Exchange::Rebalance { by },
            _ if by.is_empty() => {
                return Err(distribution.refuse("there is no key to distribute by", "name one with `by`"));
            }
            WriteDistribution::Hash => Exchange::Repartition { by, partitions: None },
            WriteDistribution::Range => Exchange::Range { by, partitions: None },
        };
        self.push(Op::Exchange(exchange), distribution)
    }
}

/// The names in an `on` or a `by`, each of which must be among `columns`.
pub fn key_names(columns: &[Column], names: &Option<At<Names>>) -> Result<Vec<String>, Fault> {
    let Some(names) = names else { return Ok(Vec::new()) };
    if names.0.len() > limits::KEY_COLUMNS {
        return Err(names.blame(format!("a key has at most {} columns", limits::KEY_COLUMNS)));
    }
    // A profile that measured several columns together has them as one.
    let together = names.0.join(",");
    if workload::key_type(columns, &together).is_ok() {
        return Ok(vec![together]);
    }
    names.read(|names| names.0.iter().map(|name| workload::key_type(columns, name).map(|_| name.clone())).collect())
}

fn per_row(cost: &Option<At<String>>) -> Result<Seconds, Fault> {
    cost.as_ref().map_or(Ok(Seconds(0.0)), |cost| step::time(cost, limits::ROW_COST))
}
