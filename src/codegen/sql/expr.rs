//! Expressions and literals in Spark SQL.

use super::identifiers;
use crate::codegen::names::identifier;
use crate::codegen::program::{Expr, Operator, Row};
use crate::codegen::{filled, is_legible};

pub fn sign(operator: Operator) -> &'static str {
    match operator {
        Operator::And => "AND",
        Operator::Or => "OR",
        Operator::Less => "<",
        Operator::AtMost => "<=",
        Operator::AtLeast => ">=",
        Operator::Equal => "=",
        Operator::Same => "<=>",
        Operator::Plus => "+",
        Operator::Minus => "-",
        Operator::Times => "*",
        Operator::Over => "/",
    }
}

fn rank(operator: Operator) -> u8 {
    match operator {
        Operator::Or => 0,
        Operator::And => 1,
        Operator::Less | Operator::AtMost | Operator::AtLeast | Operator::Equal | Operator::Same => 2,
        Operator::Plus | Operator::Minus => 3,
        Operator::Times | Operator::Over => 4,
    }
}

pub fn expr(value: &Expr) -> String {
    let all = |values: &[Expr]| values.iter().map(expr).collect::<Vec<_>>();
    let not = |negated: &bool| if *negated { "NOT " } else { "" };
    match value {
        Expr::Column(name) => identifier(name),
        Expr::Star => "*".to_owned(),
        Expr::Row(Row { listed: Some(columns), .. }) => all(columns).join(", "),
        Expr::Row(Row { except, .. }) if except.is_empty() => "*".to_owned(),
        Expr::Row(Row { except, .. }) => format!("* EXCEPT ({})", identifiers(except)),
        Expr::Null => "NULL".to_owned(),
        Expr::Verbatim(code) => code.clone(),
        Expr::Udf(function, argument) => format!("{}({})", function.name, expr(argument)),
        Expr::Integer(number) => number.to_string(),
        Expr::Boolean(truth) => truth.to_string(),
        Expr::Text(value) => text(value),
        Expr::Call(function, arguments) => format!("{function}({})", all(arguments).join(", ")),
        Expr::CountDistinct(of) => format!("count(DISTINCT {})", expr(of)),
        Expr::Cast(value, kind) => format!("CAST({} AS {})", expr(value), kind.to_uppercase()),
        Expr::If(parts) => format!("IF({})", all(&parts[..]).join(", ")),
        Expr::Binary(operator, sides) => operator.spelled(sign(*operator), sides, sides.each_ref().map(expr), rank),
        Expr::In { column, values, negated } => {
            format!("{} {}IN ({})", identifier(column), not(negated), filled(&all(values), "      "))
        }
        Expr::InFound { column, list, negated } => {
            format!("{}array_contains((SELECT * FROM {list}), {})", not(negated), identifier(column))
        }
        Expr::IsNull { column, negated } => format!("{} IS {}NULL", identifier(column), not(negated)),
        Expr::RowNumber { by, order } => {
            let groups = if by.is_empty() { String::new() } else { format!("PARTITION BY {} ", identifiers(by)) };
            let order = if order.is_empty() { "NULL".to_owned() } else { identifiers(order) };
            format!("row_number() OVER ({groups}ORDER BY {order})")
        }
    }
}

/// A string literal. Clients cut a script at semicolons and fill in `$` variables, so neither appears as itself.
pub fn text(value: &str) -> String {
    let escape = |c: char| match c {
        '\'' | '\\' => format!("\\{c}"),
        _ if is_legible(c) && !matches!(c, ';' | '$') => c.to_string(),
        _ => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    format!("'{}'", value.chars().map(escape).collect::<String>())
}
