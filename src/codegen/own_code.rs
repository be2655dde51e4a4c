//! Stand-ins for the user's own code: columns made by the dozen, and UDFs.

use super::aggregate::number;
use super::columns::{Column, Content};
use super::program::{Action, Body, Derived, Expr, FIRST_NUMBER, Function, Operator};
use super::translate::Translation;
use crate::spark::value::KeyType;
use crate::workload::{Derive, Engine, NodeId, Purpose, Style, Udf, Work};

const DERIVED: &str = "These expressions stand for your own.";
const IN_ONE_CALL: &str = "These expressions stand for your own. In one call, none sees what another does to a column.";
const BUILT_IN: &str = "This expression stands for your function, written with Spark's own.";

impl Translation<'_> {
    pub fn derive(&mut self, input: usize, derive: &Derive) -> usize {
        let of = derive.of.as_ref().map(|of| self.column(input, &self.names.get(of)));
        let source = of.as_ref().or(self.columns[input].first()).map_or(Expr::Integer(1), |of| self.factor(of));
        let Derive { count, style, is_conditional, overwrites: is_summed, .. } = *derive;
        let stem = self.names.get(&derive.output);
        let added = self.add_derived(input, Derived { stem, count, style, source, is_conditional, is_summed });
        let is_chain = matches!(style, Style::Loop | Style::Reduce | Style::TempViews);
        self.program.steps[added].note = Some(if is_chain { DERIVED } else { IN_ONE_CALL }.to_owned());
        added
    }

    pub fn add_derived(&mut self, input: usize, derived: Derived) -> usize {
        let bundle = Column { name: derived.stem.clone(), content: Content::Bundle(derived.names()) };
        let columns = [&self.columns[input][..], &[bundle]].concat();
        self.add(&self.name_after(input, "widened"), Action::Derive(input, derived), columns)
    }

    /// A number for `column` whose multiples cannot overflow.
    pub fn factor(&self, column: &Column) -> Expr {
        match &column.content {
            Content::Key(key) if key.kind == KeyType::Long => {
                let is_small = key.counts.extent().unwrap_or_default().iter().all(|&end| i32::try_from(end).is_ok());
                if is_small { column.value() } else { column.value().cast("double") }
            }
            _ => number(column).cast("double"),
        }
    }

    pub fn udf(&mut self, node: NodeId, input: usize, udf: &Udf) -> usize {
        match &udf.purpose {
            Purpose::Test(filter) => {
                let (test, note) = self.test(node, input, filter);
                let test = if udf.engine == Engine::BuiltIn { test } else { self.hidden(udf.engine, test) };
                self.keep(input, "kept", test, note)
            }
            Purpose::Column { name, .. } => {
                let of = self.column(input, &self.names.get(&udf.of));
                let (body, argument, content) = match udf.work {
                    Work::Arithmetic => (Body::Rescale, number(&of).cast("double"), Content::Number),
                    Work::Opaque if udf.engine.is_interpreted() => (Body::Fingerprint, text(&of), Content::Other),
                    Work::Text | Work::Opaque => (Body::FirstNumber, text(&of), Content::Other),
                };
                let value = match (udf.engine, body) {
                    (Engine::BuiltIn, Body::Rescale) => argument
                        .binary(Operator::Times, Expr::Verbatim("1.5".to_owned()))
                        .binary(Operator::Plus, Expr::Integer(2)),
                    (Engine::BuiltIn, _) => {
                        Expr::call("regexp_extract", [argument, Expr::Text(FIRST_NUMBER.to_owned()), Expr::Integer(1)])
                    }
                    (engine, _) => self.call(engine, body, argument),
                };
                let column = Column { name: self.names.get(name), content };
                let added = self.set(input, "computed", vec![(column, value)], Vec::new());
                self.program.steps[added].note = (udf.engine == Engine::BuiltIn).then(|| BUILT_IN.to_owned());
                added
            }
        }
    }

    /// `test` within a UDF, where Spark cannot see it.
    fn hidden(&mut self, engine: Engine, test: Expr) -> Expr {
        let (argument, bound) = match &test {
            Expr::Binary(Operator::Less, sides) if let [argument, Expr::Integer(bound)] = &**sides => {
                (argument.clone(), *bound)
            }
            _ => (test.then(Expr::Integer(0), Expr::Integer(1)), 1),
        };
        self.call(engine, Body::IsBelow(bound), argument.cast("long"))
    }

    fn call(&mut self, engine: Engine, body: Body, argument: Expr) -> Expr {
        let known = self.program.functions.iter().find(|known| (known.engine, known.body) == (engine, body)).cloned();
        let function = known.unwrap_or_else(|| {
            let name = self.variables.fresh(match body {
                Body::Rescale => "rescale",
                Body::FirstNumber => "first_number",
                Body::Fingerprint => "fingerprint",
                Body::IsBelow(_) => "is_wanted",
            });
            let function = Function { name, engine, body };
            self.program.functions.push(function.clone());
            function
        });
        Expr::Udf(function, Box::new(argument))
    }
}

/// A string for any column. Bytes need not be UTF-8, which Python would refuse.
fn text(column: &Column) -> Expr {
    match &column.content {
        Content::Key(key) if key.kind == KeyType::String => column.value(),
        Content::Key(key) if key.kind == KeyType::Binary => Expr::call("hex", [column.value()]),
        Content::Payload => Expr::call("hex", [column.value()]),
        _ => column.value().cast("string"),
    }
}
