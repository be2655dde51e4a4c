//! The columns that each operator emits, and whether it finds those that it reads.

use super::{Bucketed, Expr, Filter, Function, Join, Op, Purpose, Table};
use crate::problem::Problem;
use crate::spark::join::JoinType;
use crate::spark::value::KeyType;

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub name: String,
    /// Set for a key column, whose counts are known.
    pub key: Option<KeyType>,
}

impl Column {
    fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), key: None }
    }

    /// `wanted`, with a number after it if one of `columns` has that name.
    pub fn free_name(wanted: &str, columns: &[Column]) -> String {
        let mut names = std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}{number}")));
        names.find(|name| columns.iter().all(|column| column.name != *name)).unwrap_or_default()
    }
}

pub(super) fn of_table(table: &Table) -> Vec<Column> {
    let keys = table.keys.iter().map(|(name, key)| Column { name: name.clone(), key: Some(key.kind) });
    keys.chain(table.payload.as_ref().map(|_| Column::plain(&table.payload_name()))).collect()
}

pub(super) fn output(op: &Op, inputs: &[&[Column]]) -> Result<Vec<Column>, Problem> {
    let columns = match (op, inputs) {
        (Op::Source(table), []) => of_table(table),
        (Op::Logged(logged), [] | [_]) => of_table(&logged.table),
        (Op::Application, _) => Vec::new(),
        (Op::Filter(filter), [input]) => filtered(filter, input)?,
        (Op::Coalesce(_) | Op::Insert(_), [input]) => input.to_vec(),
        (Op::Derive(derive), [input]) => {
            derive.of.as_ref().map(|of| find(input, of)).transpose()?;
            [input, &[Column::plain(&derive.output)][..]].concat()
        }
        (Op::Udf(udf), [input]) => match (find(input, &udf.of)?, &udf.purpose) {
            (_, Purpose::Column { name, .. }) => [input, &[Column::plain(name)][..]].concat(),
            (_, Purpose::Test(filter)) => filtered(filter, input)?,
        },
        (Op::Bucket(bucket), [input]) => {
            if let Bucketed::Point(column) = &bucket.of {
                key_type(input, column)?;
            }
            [input, &[Column { name: bucket.column.clone(), key: Some(KeyType::Long) }][..]].concat()
        }
        (Op::Project(outputs), [input]) => {
            let project = |(name, expr): &(String, Expr)| match expr {
                Expr::Column(source) => Ok(Column { name: name.clone(), key: find(input, source)?.key }),
                Expr::Computed { from, .. } => {
                    from.iter().try_for_each(|source| find(input, source).map(drop)).map(|()| Column::plain(name))
                }
            };
            outputs.iter().map(project).collect::<Result<_, _>>()?
        }
        (Op::Salt(salt), [input]) => {
            salt.of.iter().try_for_each(|column| find(input, column).map(drop))?;
            salt.scope.as_ref().map(|(column, _)| key_type(input, column)).transpose()?;
            [input, &[Column { name: salt.column.clone(), key: Some(KeyType::Int) }][..]].concat()
        }
        (Op::Join(join), [left, right]) => joined(join, left, right)?,
        (Op::Aggregate(aggregate), [input]) => {
            if aggregate.of.as_ref().map(|of| find(input, of)).transpose()?.is_none()
                && aggregate.function != Function::Count
            {
                return Err(Problem::new(format!("`{}` has no column to read", aggregate.function))
                    .hint("name one with `of`, or give the table a `payload`"));
            }
            [keys(input, &aggregate.by)?, vec![Column::plain(&aggregate.output)]].concat()
        }
        (Op::Window { by, order, .. }, [input]) => {
            keys(input, by)?;
            order.as_ref().map(|order| find(input, order)).transpose()?;
            [input, &[Column::plain(&Column::free_name("row_number", input))][..]].concat()
        }
        (Op::Sort { by } | Op::Exchange(super::Exchange::Range { by, .. }), [_]) if by.is_empty() => {
            return Err(Problem::new("an order needs a column").hint("name one with `by`"));
        }
        (Op::Sort { by } | Op::Write { by }, [input]) => keys(input, by).map(|_| input.to_vec())?,
        (Op::Exchange(exchange), [input]) => keys(input, exchange.by()).map(|_| input.to_vec())?,
        (Op::Union, [first, second]) if first == second => first.to_vec(),
        _ => return Err(Problem::new("the operator does not fit its inputs")),
    };
    no_repeats(columns)
}

fn filtered(filter: &Filter, input: &[Column]) -> Result<Vec<Column>, Problem> {
    if let Filter::Keys { column, .. } = filter {
        key_type(input, column)?;
    }
    Ok(input.to_vec())
}

fn joined(join: &Join, left: &[Column], right: &[Column]) -> Result<Vec<Column>, Problem> {
    if let Some(between) = &join.between {
        key_type(left, &between.column)?;
    } else if join.on.is_empty() && join.how != JoinType::Inner {
        return Err(Problem::new(format!("a {} join needs a key", join.how)).hint("name one with `on`"));
    }
    keys(left, &join.on)?;
    for name in &join.on {
        let (ours, theirs) = (key_type(left, name)?, key_type(right, name)?);
        if ours.common(theirs).is_none() {
            let hint = match (ours.min(theirs), ours.max(theirs)) {
                (KeyType::Decimal { .. }, KeyType::String) => {
                    "Spark casts both to double, which keeps about 15 digits, so longer keys match keys that they do not \
                     equal; cast the string to the decimal in your job, and give both that `type`"
                }
                _ => "give both the `type` that Spark casts them to",
            };
            return Err(Problem::new(format!("`{name}` is {ours} on the left and {theirs} on the right")).hint(hint));
        }
    }
    let brought = right.iter().filter(|column| !join.how.is_filter() && !join.on.contains(&column.name));
    Ok(left.iter().chain(brought).cloned().collect())
}

fn no_repeats(columns: Vec<Column>) -> Result<Vec<Column>, Problem> {
    match columns
        .iter()
        .enumerate()
        .find(|(index, column)| columns[..*index].iter().any(|seen| seen.name == column.name))
    {
        Some((_, column)) => Err(Problem::new(format!("column `{}` appears twice", column.name))),
        None => Ok(columns),
    }
}

fn find<'a>(columns: &'a [Column], name: &str) -> Result<&'a Column, Problem> {
    let found = columns.iter().find(|column| column.name == name);
    found.ok_or_else(|| Problem::unknown("column", name, columns.iter().map(|column| column.name.as_str())))
}

/// The type of the key column called `name`.
pub fn key_type(columns: &[Column], name: &str) -> Result<KeyType, Problem> {
    find(columns, name)?.key.ok_or_else(|| {
        Problem::new(format!("`{name}` is not a key column"))
            .hint("only a column under a table's `keys` has known counts")
    })
}

fn keys(columns: &[Column], names: &[String]) -> Result<Vec<Column>, Problem> {
    let found = names.iter().map(|name| Ok(Column { name: name.clone(), key: Some(key_type(columns, name)?) }));
    no_repeats(found.collect::<Result<_, Problem>>()?)
}
