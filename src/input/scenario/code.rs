//! The steps that run the user's own code: `columns`, `udf`, and a filter's `udf`.

use super::chain::Chain;
use super::field::Fault;
use super::format::{self, Expression, Step};
use super::table;
use crate::input::limits;
use crate::workload::{Column, Derive, Engine, Filter, Op, Payload, Purpose, Style, Udf, Work};

impl Chain<'_> {
    pub fn derive(&self, step: &Step) -> Result<Op, Fault> {
        let count =
            step.count.as_ref().ok_or_else(|| step.op.refuse("the step makes no column", "add, say, `count = 200`"))?;
        let derive = Derive {
            count: count.count("count", limits::COLUMNS)? as u32,
            style: match step.style.as_deref() {
                None | Some(format::Style::Loop) => Style::Loop,
                Some(format::Style::Reduce) => Style::Reduce,
                Some(format::Style::TempViews) => Style::TempViews,
                Some(format::Style::Select) => Style::Select,
                Some(format::Style::WithColumns) => Style::WithColumns,
                Some(format::Style::Struct) => Style::Struct,
                Some(format::Style::Transform) => Style::Transform,
            },
            is_conditional: matches!(step.expression.as_deref(), Some(Expression::When)),
            overwrites: step.overwrite.as_deref() == Some(&true),
            of: self.columns().iter().find(|column| column.key.is_some()).map(|column| column.name.clone()),
            output: Column::free_name("added", self.columns()),
        };
        match (&step.style, derive.misfit(derive.style)) {
            (Some(style), Some(why)) => Err(style.blame(why.to_owned())),
            _ => Ok(Op::Derive(derive)),
        }
    }

    pub fn udf(&self, step: &Step) -> Result<Op, Fault> {
        let payload = table::payload(&step.payload, &step.compression)?;
        let payload = payload.unwrap_or(Payload { width: 8.0, compression: 1.0, by_key: None });
        let purpose = Purpose::Column { name: Column::free_name("udf", self.columns()), payload };
        self.called(step, purpose, Work::Opaque)
    }

    /// A filter, in a UDF if the step names one.
    pub fn tested(&self, step: &Step, filter: Filter) -> Result<Op, Fault> {
        match (&step.udf, &step.work, &filter) {
            (None, None, _) => Ok(Op::Filter(filter)),
            (None, Some(work), _) => Err(work.refuse("only a UDF has `work`", "add, say, `udf = \"python\"`")),
            (_, _, Filter::Keys { .. }) => self.called(step, Purpose::Test(filter), Work::Arithmetic),
            (_, _, Filter::Share(_)) => self.called(step, Purpose::Test(filter), Work::Opaque),
        }
    }

    fn called(&self, step: &Step, purpose: Purpose, usual: Work) -> Result<Op, Fault> {
        let engine = match step.udf.as_deref() {
            Some(format::Udf::Builtin) => Engine::BuiltIn,
            Some(format::Udf::Jvm) => Engine::Jvm,
            None | Some(format::Udf::Python) if self.job.conf.version.is_from(4, 2) => Engine::Arrow,
            None | Some(format::Udf::Python | format::Udf::Pickled) => Engine::Pickled,
            Some(format::Udf::Arrow) => Engine::Arrow,
            Some(format::Udf::Pandas) => Engine::Pandas,
            Some(format::Udf::PandasVectorised) => Engine::PandasVectorised,
            Some(format::Udf::Pyarrow) => Engine::PyArrow,
        };
        let work = step.work.as_deref().map_or(usual, |work| match work {
            format::Work::Arithmetic => Work::Arithmetic,
            format::Work::Text => Work::Text,
            format::Work::Opaque => Work::Opaque,
        });
        let of = match (&step.of, &purpose) {
            (_, Purpose::Test(Filter::Keys { column, .. })) => column.clone(),
            (Some(of), _) => of.read(|name| self.resolve(name))?,
            (None, _) => self.own_payload().unwrap_or_else(|| self.columns()[0].name.clone()),
        };
        Ok(Op::Udf(Udf { engine, work, of, purpose, is_cold: step.cold.as_deref() == Some(&true) }))
    }
}
