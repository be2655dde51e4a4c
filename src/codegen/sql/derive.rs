//! Many new columns in one `SELECT`.

use super::{Printer, expr};
use crate::codegen::filled;
use crate::codegen::program::{Derived, Expr};
use crate::workload::Style;

impl Printer<'_> {
    /// The select list, and the lines that follow it.
    pub fn derive(&mut self, input: usize, derived: &Derived) -> (Vec<String>, Vec<String>) {
        let (stem, from) = (&derived.stem, self.from(input));
        let numbers = || (1..=derived.count).map(|number| Expr::Integer(number.into()));
        let named = |value: &dyn Fn(Expr) -> String| -> Vec<String> {
            numbers().zip(derived.names()).map(|(number, name)| format!("{} AS {name}", value(number))).collect()
        };
        let (packed, unpacked) = match derived.style {
            _ if derived.is_summed => {
                let terms: Vec<String> = numbers().map(|number| expr(&derived.value(number))).collect();
                let added = |terms: &[String]| {
                    terms.chunks(2).map(|line| line.join(" + ")).collect::<Vec<_>>().join("\n      + ")
                };
                let lines: Vec<String> =
                    terms.chunks(derived.group()).map(|terms| format!("({})", added(terms))).collect();
                return (vec!["*".to_owned(), format!("{} AS {stem}", lines.join("\n    + "))], vec![from]);
            }
            Style::Struct => {
                let fields = |value: &dyn Fn(Expr) -> String| {
                    format!("struct(\n      {}\n    )", filled(&named(value), "      "))
                };
                let products = fields(&|number| expr(&derived.product(number)));
                let packed = match derived.condition() {
                    Some(test) => format!("IF({}, {products}, {})", expr(&test), fields(&|number| expr(&number))),
                    None => products,
                };
                (packed, vec![format!("{stem}.*")])
            }
            Style::Transform => {
                let value = expr(&derived.value(Expr::Verbatim(format!("{stem}_n"))));
                let packed = format!("transform(sequence(1, {}), {stem}_n -> {value})", derived.count);
                (packed, named(&|number| format!("element_at({stem}, {})", expr(&number))))
            }
            _ => return ([vec!["*".to_owned()], named(&|number| expr(&derived.value(number)))].concat(), vec![from]),
        };
        let kept = self.star(&self.steps[input].columns, std::slice::from_ref(stem));
        let inner = [format!("  SELECT *, {packed} AS {stem}"), format!("  {from}")];
        ([kept, unpacked].concat(), [&["FROM (".to_owned()], &inner[..], &[")".to_owned()]].concat())
    }
}
