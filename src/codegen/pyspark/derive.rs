//! Many new columns, in each of the ways that people write them.

use super::{Printer, chain, text};
use crate::codegen::program::{Derived, Expr};
use crate::codegen::{WIDTH, sql};
use crate::workload::Style;

const GROUPS: &str = "# The terms are added in groups, as a deeply nested expression overflows Spark's stack.";

fn number() -> Expr {
    Expr::Verbatim("n".to_owned())
}

impl Printer<'_> {
    /// The statements that leave the wider `input` in `output`.
    pub fn derive(&mut self, output: &str, input: &str, derived: &Derived) -> String {
        let (stem, start) = (text(&derived.stem), format!("{output} = "));
        let (name, numbers) = (format!("f\"{}_{{n}}\"", derived.stem), format!("range(1, {})", derived.count + 1));
        let each = format!("for n in {numbers}");
        let value = self.expr(&derived.value(number()));
        let expressions = match format!("expressions = {{{name}: {value} {each}}}") {
            line if line.len() <= WIDTH => line,
            _ => format!("expressions = {{\n    {name}: {value}\n    {each}\n}}"),
        };
        let (star, zero) = (text("*"), format!("{input}.withColumn({stem}, F.lit(0))"));
        let unpacked = |packed: String, fields: String| {
            let calls = [("withColumn", vec![stem.clone(), packed]), ("select", vec![text("*"), fields])];
            chain(&start, input, &[&calls[..], &[("drop", vec![stem.clone()])]].concat())
        };
        let (first, items, call) = match derived.is_summed {
            true => (zero.as_str(), "expressions.values()", format!("withColumn({stem}, F.col({stem}) + value)")),
            false => (input, "expressions.items()", "withColumn(name, value)".to_owned()),
        };
        let statements = match (derived.style, derived.is_summed) {
            (Style::TempViews, _) => return temp_views(output, first, derived, &each),
            (Style::Loop, is_summed) => {
                let item = if is_summed { "value" } else { "name, value" };
                format!("{start}{first}\nfor {item} in {items}:\n    {start}{output}.{call}")
            }
            (Style::Reduce, true) => {
                format!("{start}reduce(\n    lambda frame, value: frame.{call},\n    {items},\n    {first},\n)")
            }
            (Style::Reduce, false) => {
                format!("{start}reduce(lambda frame, item: frame.withColumn(*item), {items}, {first})")
            }
            (_, true) if derived.count as usize > derived.group() => {
                let (count, group) = (derived.count, derived.group());
                // Given the constant that `sum` starts from, the optimiser would make one chain of the groups.
                let sums = format!("sums = [reduce(add, terms[n : n + {group}]) for n in range(0, {count}, {group})]");
                let call = chain(&start, input, &[("withColumn", vec![stem.clone(), "reduce(add, sums)".to_owned()])]);
                format!("{GROUPS}\nterms = list({items})\n{sums}\n{call}")
            }
            (_, true) => chain(&start, input, &[("withColumn", vec![stem.clone(), format!("sum({items})")])]),
            (Style::Select, _) => chain(
                &start,
                input,
                &[("select", vec![star, format!("*(value.alias(name) for name, value in {items})")])],
            ),
            (Style::WithColumns, _) => format!("{start}{input}.withColumns(expressions)"),
            (Style::Struct, _) => {
                let fields = |value: String| format!("F.struct([{value}.alias({name}) {each}])");
                let products = fields(self.subject(&derived.product(number())));
                let packed = match derived.condition() {
                    Some(test) => {
                        let others = fields(self.expr(&number()));
                        format!("F.when({}, {products}).otherwise({others})", self.expr(&test))
                    }
                    None => products,
                };
                return unpacked(packed, text(&format!("{}.*", derived.stem)));
            }
            (Style::Transform, _) => {
                let packed = format!("F.transform(F.sequence(F.lit(1), F.lit({})), lambda n: {value})", derived.count);
                return unpacked(packed, format!("*(F.element_at({stem}, n).alias({name}) {each})"));
            }
        };
        format!("{expressions}\n{statements}")
    }
}

/// Each view has a name of its own, since Spark refuses one that reads its namesake.
fn temp_views(output: &str, first: &str, derived: &Derived, each: &str) -> String {
    let source = Expr::Verbatim(sql::expr(&derived.source).replace('{', "{{").replace('}', "}}"));
    let value = sql::expr(&Derived { source, ..derived.clone() }.value(Expr::Verbatim("{n}".to_owned())));
    let (stem, view) = (&derived.stem, format!("{}_step_{{n}}", derived.stem));
    let (item, renamed) = match derived.is_summed {
        true => (
            format!("{stem} + {value} AS {stem}_next"),
            format!(".drop(\"{stem}\").withColumnRenamed(\"{stem}_next\", \"{stem}\")"),
        ),
        false => (format!("{value} AS {stem}_{{n}}"), String::new()),
    };
    let query = text(&format!("SELECT *, {item} FROM {view}"));
    let renamed = if renamed.is_empty() { renamed } else { format!("\n    {output} = {output}{renamed}") };
    format!(
        "{output} = {first}\n{each}:\n    {output}.createOrReplaceTempView(f\"{view}\")\n    {output} = spark.sql(f{query}){renamed}"
    )
}
