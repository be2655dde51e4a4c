//! Expressions as PySpark `Column`s.

use super::hashed::HASHED;
use super::{Printer, reference, references, text, texts};
use crate::codegen::program::{Expr, Operator, Row};
use crate::codegen::{WIDTH, filled, sql};
use crate::workload::Engine;

/// A longer list of keys gets a line and a name of its own.
const INLINE_LIST: usize = 24;

fn rank(operator: Operator) -> u8 {
    match operator {
        Operator::Less | Operator::AtMost | Operator::AtLeast | Operator::Equal => 0,
        Operator::Or => 1,
        Operator::And => 2,
        Operator::Plus | Operator::Minus => 3,
        Operator::Times | Operator::Over => 4,
        Operator::Same => 5,
    }
}

impl Printer<'_> {
    /// An expression whose value is a `Column`.
    pub fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Column(name) => format!("F.col({})", reference(name)),
            Expr::Star => text("*"),
            Expr::Row(Row { frame, except, may_be_unstable, .. }) => {
                let rest =
                    if except.is_empty() { String::new() } else { format!(".drop({})", texts(except).join(", ")) };
                format!("*{}({frame}{rest})", HASHED[usize::from(*may_be_unstable)].name)
            }
            Expr::Null | Expr::Integer(_) | Expr::Boolean(_) | Expr::Text(_) | Expr::Verbatim(_) => {
                format!("F.lit({})", self.value(expr))
            }
            Expr::Udf(function, argument) if function.engine == Engine::Jvm => {
                format!("F.call_udf({}, {})", text(&function.name), self.expr(argument))
            }
            Expr::Udf(function, argument) => format!("{}({})", function.name, self.argument(argument)),
            // Before Spark 4, `F.rpad` and `F.substring` take only plain Python values after the first.
            Expr::Call("rpad", arguments) => format!("F.call_function(\"rpad\", {})", self.all(arguments, Self::expr)),
            Expr::Call(function @ ("substring" | "pmod" | "regexp_extract"), arguments) => {
                format!("F.{function}({})", self.all(arguments, Self::value))
            }
            Expr::Call(function, arguments) => format!("F.{function}({})", self.all(arguments, Self::argument)),
            Expr::CountDistinct(of) => format!("F.count_distinct({})", self.argument(of)),
            Expr::Cast(value, kind) => format!("{}.cast({})", self.subject(value), text(kind)),
            Expr::If(parts) => {
                let when = format!("F.when({}, {})", self.expr(&parts[0]), self.value(&parts[1]));
                if parts[2] == Expr::Null { when } else { format!("{when}.otherwise({})", self.value(&parts[2])) }
            }
            Expr::Binary(operator, sides) => {
                let (left, right) = (self.expr(&sides[0]), self.value(&sides[1]));
                let sign = match operator {
                    Operator::Same => return format!("{left}.eqNullSafe({right})"),
                    Operator::And => "&",
                    Operator::Or => "|",
                    Operator::Equal => "==",
                    _ => sql::sign(*operator),
                };
                operator.spelled(sign, sides, [left, right], rank)
            }
            Expr::In { column, values, negated } => {
                format!(
                    "{}F.col({}).isin({})",
                    if *negated { "~" } else { "" },
                    reference(column),
                    self.list(column, values)
                )
            }
            Expr::InFound { column, list, negated } => {
                format!("{}F.col({}).isin({})", if *negated { "~" } else { "" }, reference(column), list)
            }
            Expr::IsNull { column, negated } => {
                format!("F.col({}).{}()", reference(column), if *negated { "isNotNull" } else { "isNull" })
            }
            Expr::RowNumber { by, order } => {
                let groups =
                    if by.is_empty() { String::new() } else { format!(".partitionBy({})", references(by).join(", ")) };
                let order = if order.is_empty() { "F.lit(0)".to_owned() } else { references(order).join(", ") };
                format!("F.row_number().over(Window{groups}.orderBy({order}))")
            }
        }
    }

    /// The same, for a method to be called on.
    pub fn subject(&mut self, expr: &Expr) -> String {
        if matches!(expr, Expr::Binary(..)) { format!("({})", self.expr(expr)) } else { self.expr(expr) }
    }

    /// A join's condition, with a line for each of its parts if it is long.
    pub fn condition(&mut self, test: &Expr) -> String {
        fn parts(test: &Expr) -> Vec<&Expr> {
            if let Expr::Binary(Operator::And, sides) = test {
                sides.iter().flat_map(parts).collect()
            } else {
                vec![test]
            }
        }
        let line = self.expr(test);
        if line.len() + 8 <= WIDTH {
            return line;
        }
        parts(test).into_iter().map(|part| format!("({})", self.expr(part))).collect::<Vec<_>>().join("\n& ")
    }

    /// For where PySpark takes a Python value as a literal.
    fn value(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Null => "None".to_owned(),
            Expr::Verbatim(code) => code.clone(),
            Expr::Integer(number) => number.to_string(),
            Expr::Boolean(truth) => if *truth { "True" } else { "False" }.to_owned(),
            Expr::Text(value) => text(value),
            _ => self.expr(expr),
        }
    }

    /// For where PySpark takes a string as a column's name.
    fn argument(&mut self, expr: &Expr) -> String {
        if let Expr::Column(name) = expr { reference(name) } else { self.expr(expr) }
    }

    fn all(&mut self, exprs: &[Expr], spell: fn(&mut Self, &Expr) -> String) -> String {
        exprs.iter().map(|expr| spell(self, expr)).collect::<Vec<_>>().join(", ")
    }

    fn list(&mut self, column: &str, values: &[Expr]) -> String {
        let items: Vec<String> = values.iter().map(|value| self.value(value)).collect();
        let inline = items.join(", ");
        if inline.len() <= INLINE_LIST {
            return inline;
        }
        if let Some((name, _)) = self.lists.iter().find(|(_, listed)| *listed == items) {
            return name.clone();
        }
        let name = self.variables.fresh(&format!("{column}_values"));
        self.lines.push(match format!("{name} = [{inline}]") {
            line if line.len() <= WIDTH => line,
            _ => format!("{name} = [\n    {},\n]", filled(&items, "    ")),
        });
        self.lists.push((name.clone(), items));
        name
    }
}
