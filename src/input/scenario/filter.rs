//! The `filter` step.

use super::chain::Chain;
use super::field::{At, Fault, Scalar, given, refuse_others};
use super::format::Step;
use crate::input::limits;
use crate::keys::{Code, Key, KeySet, NULL};
use crate::problem::Problem;
use crate::spark::value::KeyType;
use crate::workload::{self, Filter};

impl Chain<'_> {
    pub fn filter(&self, step: &Step) -> Result<Filter, Fault> {
        if let Some(keep) = &step.keep {
            let others = given!(step, only, except, not_null);
            refuse_others("a filter with `keep`", &others, &["keep", "column", "udf", "work", "cpu", "wait"])?;
            let share = keep.share("keep")?;
            return step.column.as_ref().map_or(Ok(Filter::Share(share)), |column| self.lowest(column, share));
        }
        let no_test = || {
            let hint = "give it `keep = 0.1`, or a `column` with `only`, `except` or `not_null = true`";
            step.op.refuse("the filter tests nothing", hint)
        };
        let column = step.column.as_ref().ok_or_else(no_test)?;
        let kind = column.read(|name| workload::key_type(self.columns(), name))?;
        let keys = match (&step.only, &step.except) {
            (Some(_), Some(except)) => {
                return Err(except.refuse("`only` already drops every other key", "keep one of the two"));
            }
            (Some(only), None) => KeySet::Only(self.codes("only", only, kind)?),
            (None, Some(except)) => KeySet::Except([vec![NULL], self.codes("except", except, kind)?].concat()),
            (None, None) if step.not_null.as_deref() == Some(&true) => KeySet::not_null(),
            (None, None) => return Err(no_test()),
        };
        if let Some(not_null) = step.not_null.as_ref().filter(|not_null| !***not_null) {
            return Err(not_null.refuse("as in SQL, `only` and `except` always drop NULL", "remove `not_null`"));
        }
        Ok(Filter::Keys { column: column.to_string(), keys })
    }

    /// The test `column < bound` that keeps as nearly `share` of the table's rows as whole keys can, and some.
    fn lowest(&self, column: &At<String>, share: f64) -> Result<Filter, Fault> {
        let counts = &self.ranged(column)?.counts;
        let (code, within) = counts.key_at(counts.count_of(NULL).rows + share * counts.rows());
        let [least, most] = counts.extent().unwrap_or_default();
        let bound = (code.max(least) + Code::from(within >= 0.5)).max(least + Code::from(share > 0.0));
        let keys = if bound > most { KeySet::not_null() } else { KeySet::Below(bound) };
        Ok(Filter::Keys { column: column.to_string(), keys })
    }

    /// The table's column behind one that a step takes ranges of.
    pub fn ranged(&self, column: &At<String>) -> Result<&Key, Fault> {
        let kind = column.read(|name| workload::key_type(self.columns(), name))?;
        let key = self.job.source_key(self.end, column).filter(|_| kind.is_countable());
        key.ok_or_else(|| {
            column.refuse(format!("`{}` is {kind}", **column), "a range needs a whole number, a date or a timestamp")
        })
    }

    fn codes(&self, field: &str, values: &At<Vec<At<Scalar>>>, kind: KeyType) -> Result<Vec<Code>, Fault> {
        let code = |Scalar(text): &Scalar| {
            let value = kind.parse(text).ok_or_else(|| format!("`{text}` is not a value of type {kind}"))?;
            self.tables.dictionary.code(kind, &value).ok_or_else(|| {
                Problem::new(format!("no row has the key `{text}`"))
                    .hint("spell it as the histogram does; a drawn key's values are 0, 1, 2 and so on")
            })
        };
        let codes = values.at_most(field, limits::LISTED_KEYS)?.iter().map(|value| value.read(code));
        let mut codes = codes.collect::<Result<Vec<_>, _>>()?;
        codes.sort_unstable();
        codes.dedup();
        Ok(codes)
    }
}
